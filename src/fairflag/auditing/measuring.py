"""Measure groups: their counts, ratios and intervals, as the objects that users see."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.estimates import (
    Estimate,
    Finding,
    Interval,
    Outcomes,
    PerRow,
    RatioAtCutoff,
    Ratios,
    Status,
    ValueEstimate,
)
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import SearchSpace
from fairflag.search.groups.conjunctions import enumerate_levels
from fairflag.search.groups.contrasts import Contrasts, contrast

Compare = Callable[[Counts, Counts], Contrasts]
"""Makes some comparisons, given the rows and the flags in each cell."""


@dataclass(frozen=True, eq=False)
class Measurer:
    """Turns groups of one audit into estimates and findings, at their families' critical scores."""

    space: SearchSpace
    null: NullDistribution
    tolerance: float

    def estimates(self, groups: list[Group], families: list[int]) -> list[Estimate]:
        """Measure groups, each in its simplest wording."""
        space, estimates = self.space, []
        measured = self._measure(partial(space.compare_on, groups), families)
        for group, fields in zip(map(Group.simplest, groups), measured, strict=True):
            conditions = group.conditions(space.cells.attributes)
            if group.against >= 0:
                fields["against"] = dict.fromkeys(conditions, (space.values[group.against],))
            estimates.append(Estimate(group=conditions, excepted=group.excepted, **fields))
        return estimates

    def pairs(self, slots: Counts) -> list[Ratios]:
        """Measure the first slot of each row against the second."""
        compare = partial(self.space.margins.contrast, slots)
        measured = self._measure(compare, self.space.pair_family(slots))
        return [Ratios(*(fields[name] for name in Ratios.__match_args__)) for fields in measured]

    def values(self, cleared: Mask, references: list[int]) -> dict[str, tuple[ValueEstimate, ...]]:
        """Measure every value. `cleared` has an item for each slot, and `references` is slots."""
        space, cells, owner = self.space, self.space.cells, self.space.layout.attribute_of
        singles = next(enumerate_levels(space.layout, cells.rows, cells.flagged, 0))
        compare = partial(contrast, singles.members(np.arange(len(singles))), strata=cells.strata)
        own = np.concatenate(space.assessable)
        slots = np.column_stack([own, np.array(references)[owner[own]]])
        slots = slots[(slots[:, 1] >= 0) & (slots[:, 1] != own)]
        measured = zip(slots[:, 0].tolist(), self.pairs(slots), strict=True)
        against = {slot: ratios for slot, ratios in measured if ratios.interval}
        values: dict[str, list[ValueEstimate]] = {a.name: [] for a in cells.attributes}
        for slot, fields in enumerate(self._measure(compare, 0)):
            name, value = cells.attributes[owner[slot]].name, space.values[slot]
            fields["status"] = self._status(fields, cleared[slot])
            fields["against_reference"] = against.get(slot)
            values[name].append(ValueEstimate(group={name: (value,)}, value=value, **fields))
        return {name: tuple(estimates) for name, estimates in values.items()}

    def finding(self, group: Group, family: int) -> Finding:
        """Measure a significant group, with its parts, outcomes and nearby cut-offs."""
        space, cells = self.space, self.space.cells
        compare = partial(space.compare_on, [group])
        contrasts = compare(cells.rows, cells.flagged)
        parts = [group.only(attribute) for attribute in group.named] if len(group.named) > 1 else []
        whole, *alone = self.estimates([group, *parts], [family, *map(space.family_of, parts)])
        outcomes = None
        if cells.outcomes:
            reviewed = compare(cells.outcomes.rows, cells.outcomes.hits)
            outcomes = Outcomes(*(int(n[0]) for n in (*reviewed.inside[:2], *reviewed.outside[:2])))
        cutoffs = []
        for cut in cells.cutoffs:
            ratio = defined(space.scale.ratios(compare(cut.tally.rows, cut.tally.hits))[0])
            cutoffs.append(RatioAtCutoff(cut.threshold, cut.share_flagged, cut.chosen, ratio))
        return Finding(
            **vars(whole),
            beyond_tolerance=whole.is_beyond(self.tolerance),
            p_value=self.null.p_value_of(contrasts.scores[0], family),
            excess=self._excess(contrasts),
            parts=tuple(alone),
            adds_to_parts=self._adds_to_parts(group, contrasts.surplus[0]) if parts else None,
            outcomes=outcomes,
            cutoffs=tuple(cutoffs),
        )

    def _measure(self, compare: Compare, families: Any) -> list[dict[str, Any]]:
        """The numeric fields of an `Estimate`, for each comparison that `compare` makes."""
        cells, scale = self.space.cells, self.space.scale
        contrasts = compare(cells.rows, cells.flagged)
        inside, outside = contrasts.inside, contrasts.outside
        critical = np.full(len(contrasts), self.null.critical[families])
        own = self.intervals(contrasts, critical)
        complements: list[Interval | None] = [None] * len(contrasts)
        if (both := np.flatnonzero(scale.is_two_sided(contrasts, critical))).size:
            others = self.intervals(contrasts[both].complement(), critical[both])
            wider = contrasts.rates.sum(axis=0) > 1 + 1e-9
            # The other side counts where it is further from 1, or alone is surely too far.
            for at, other in zip(both, others, strict=True):
                alone = other.is_beyond(self.tolerance) and not own[at].is_beyond(self.tolerance)
                complements[at] = other if wider[at] or alone else None
        columns: dict[str, Any] = {
            "ratio": (defined(each.ratio) for each in own),
            "ratio_low": (defined(each.low) for each in own),
            "ratio_high": (defined(each.high) for each in own),
            "raw_ratio": map(defined, cells.design.ratio(*inside[:2], *outside[:2])),
            "complement": complements,
            "per_row": [None] * len(contrasts),
            "rows": map(int, inside.rows),
            "flagged": map(int, inside.flagged),
            "other_rows": map(int, outside.rows),
            "other_flagged": map(int, outside.flagged),
            "uncompared": map(int, inside.rows - inside.compared_rows),
        }
        if cells.records:
            records = compare(cells.records.rows, cells.records.hits)
            each = records.inside.rows / inside.rows, records.outside.rows / outside.rows.clip(1)
            ratios = map(defined, scale.ratios(records))
            columns["per_row"] = map(PerRow, *np.array(each).tolist(), ratios)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def intervals(self, contrasts: Contrasts, critical: Floats) -> list[Interval]:
        """Each ratio with its ends, which are all NaN where there is no comparison."""
        scale, both_ways = self.space.scale, Contrasts.join([contrasts, contrasts.swapped()])
        ratios = scale.ratios(contrasts)
        high, inverse = scale.highest(both_ways, np.tile(critical, 2)).reshape(2, -1)
        figures = np.where(np.isnan(ratios), np.nan, [ratios, 1 / inverse, high])
        return list(map(Interval, *figures.tolist()))

    def _status(self, fields: dict[str, Any], cleared: bool) -> Status:
        """A value's status. One that is too small loses the ratios in its `fields`."""
        if fields["other_rows"] == 0:
            return "constant"
        if min(fields["rows"], fields["other_rows"]) < self.space.min_group:
            per_row = fields["per_row"] and replace(fields["per_row"], ratio=None)
            fields.update(dict.fromkeys(Ratios.__match_args__), per_row=per_row)
            return "too_small"
        if fields["ratio"] is None:
            return "no_comparison"
        return "cleared" if cleared else "not_cleared"

    def _excess(self, contrasts: Contrasts) -> float:
        sides = contrasts.inside, contrasts.outside
        own, other = ((side.compared_rows[0], side.compared_flagged[0]) for side in sides)
        if ratio := self.space.scale.ratios(contrasts)[0]:
            return float(own[1] * (1 - 1 / ratio))
        population = self.space.cells.design.population
        return float(own[1] - population(*own) * other[1] / max(population(*other), 1))

    def _adds_to_parts(self, group: Group, surplus: float) -> bool:
        """Whether each condition matters among the people who meet all the others."""
        for attribute in group.named:
            strata = split_strata(self.space.cells.strata, group.without(attribute).holds)
            within = self.space.compare([group], strata)
            if within.surplus[0] * surplus <= 0 or within.scores[0] <= self.null.critical[0]:
                return False
        return True


def defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
