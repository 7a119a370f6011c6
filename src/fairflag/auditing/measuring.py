"""Measure groups: their counts, ratios and intervals, as the objects that users see."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.auditing.estimates import (
    Estimate,
    Finding,
    Interval,
    Outcomes,
    PerRow,
    RatioAtCutoff,
    Status,
    ValueEstimate,
)
from fairflag.auditing.groups import Group, members_of, split_strata
from fairflag.auditing.ratios import Scale, exceeds
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import SearchSpace
from fairflag.cells import Tally
from fairflag.search.groups.conjunctions import enumerate_levels
from fairflag.search.groups.contrasts import Contrasts, Members, contrast


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


@dataclass(frozen=True, eq=False)
class Measurer:
    """Turns groups of one audit into estimates and findings."""

    space: SearchSpace
    null: NullDistribution
    tolerance: float

    def estimates(self, groups: list[Group], families: list[int]) -> list[Estimate]:
        """Measure groups, each at the critical score of the family that it was found in."""
        measured = self._measure(members_of(groups), self.null.critical[families])
        attributes = self.space.cells.attributes
        return [
            Estimate(group=worded.conditions(attributes), excepted=worded.excepted, **fields)
            for worded, fields in zip(map(Group.simplest, groups), measured, strict=True)
        ]

    def values(self, cleared: Mask) -> dict[str, tuple[ValueEstimate, ...]]:
        """Measure every value of every attribute. `cleared` has an entry for each slot."""
        cells, layout = self.space.cells, self.space.layout
        singles = next(enumerate_levels(layout, cells.rows, 0))
        members = singles.members(np.arange(len(singles)))
        measured = zip(self._measure(members, self.null.critical[0]), cleared, strict=True)
        return {
            attribute.name: tuple(
                self._value(attribute.name, value, *next(measured)) for value in attribute.values
            )
            for attribute in cells.attributes
        }

    def finding(self, group: Group, family: int) -> Finding:
        """Measure a significant group, with its parts, outcomes and nearby cut-offs."""
        space, cells, group = self.space, self.space.cells, group.simplest()
        members, contrasts = members_of([group]), space.compare([group])
        parts = [group.only(attribute) for attribute in group.named] if len(group.named) > 1 else []
        estimate, *measured_parts = self.estimates(
            [group, *parts], [family, *map(space.family_of, parts)]
        )
        judged, ratio = estimate.judged, self._scale.ratios(contrasts)[0]
        return Finding(
            **vars(estimate),
            beyond_tolerance=judged is not None and bool(exceeds(judged.low, self.tolerance)),
            p_value=self.null.p_value_of(contrasts.scores[0], family),
            excess=float(contrasts.inside.compared_flagged[0] * (1 - 1 / ratio)),
            parts=tuple(measured_parts),
            adds_to_parts=self._adds_to_parts(group) if parts else None,
            outcomes=_outcomes(cells.outcomes, group.holds) if cells.outcomes else None,
            cutoffs=tuple(
                RatioAtCutoff(
                    cutoff.threshold,
                    cutoff.share_flagged,
                    cutoff.chosen,
                    _defined(self._scale.ratios(self._contrast(members, cutoff.tally))[0]),
                )
                for cutoff in cells.cutoffs
            ),
        )

    @cached_property
    def _scale(self) -> Scale:
        return Scale.reported(self.space.cells)

    def _contrast(self, members: Members, tally: Tally) -> Contrasts:
        return contrast(members, tally.rows, tally.hits, self.space.cells.strata)

    def _measure(self, members: Members, critical: Floats) -> list[dict[str, Any]]:
        """The numeric fields of each group's `Estimate`."""
        cells = self.space.cells
        contrasts = self._contrast(members, Tally(cells.rows, cells.flagged))
        inside, outside, nothing = contrasts.inside, contrasts.outside, [None] * len(contrasts)
        intervals = _intervals(self._scale, contrasts, critical)
        inverted = Scale.judged(cells) is Scale.COMPLEMENT
        columns: dict[str, Any] = {
            "rows": map(int, inside.rows),
            "flagged": map(int, inside.flagged),
            "other_rows": map(int, outside.rows),
            "other_flagged": map(int, outside.flagged),
            "ratio": [interval and interval.ratio for interval in intervals],
            "ratio_low": [interval and interval.low for interval in intervals],
            "ratio_high": [interval and interval.high for interval in intervals],
            "raw_ratio": map(_defined, cells.design.ratio(*inside[:2], *outside[:2])),
            "uncompared": map(int, inside.rows - inside.compared_rows),
            "complement": _intervals(Scale.COMPLEMENT, contrasts, critical)
            if inverted
            else nothing,
            "per_row": _per_row(contrasts, self._contrast(members, cells.records))
            if cells.records
            else nothing,
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _value(
        self, name: str, value: str | None, fields: dict[str, Any], cleared: bool
    ) -> ValueEstimate:
        status: Status = "cleared" if cleared else "not_cleared"
        if fields["other_rows"] == 0:
            status = "constant"
        elif min(fields["rows"], fields["other_rows"]) < self.space.min_group:
            status = "too_small"
            unassessed = ("ratio", "ratio_low", "ratio_high", "raw_ratio", "complement")
            per_row = fields["per_row"] and replace(fields["per_row"], ratio=None)
            fields = fields | dict.fromkeys(unassessed) | {"per_row": per_row}
        elif fields["ratio"] is None:
            status = "no_comparison"
        return ValueEstimate({name: (value,)}, False, **fields, value=value, status=status)

    def _adds_to_parts(self, group: Group) -> bool:
        """Whether each condition matters among the people who meet all the others."""
        for attribute in group.named:
            strata = split_strata(self.space.cells.strata, group.without(attribute).holds)
            within = self.space.compare([group], strata)
            if within.surplus[0] <= 0 or within.scores[0] <= self.null.critical[0]:
                return False
        return True


def _intervals(scale: Scale, contrasts: Contrasts, critical: Floats) -> list[Interval | None]:
    ends = scale.lowest(contrasts, critical).tolist(), scale.highest(contrasts, critical).tolist()
    return [
        None if math.isnan(ratio) else Interval(ratio, low, high)
        for ratio, low, high in zip(scale.ratios(contrasts).tolist(), *ends, strict=True)
    ]


def _per_row(people: Contrasts, records: Contrasts) -> list[PerRow]:
    inside = records.inside.rows / np.maximum(people.inside.rows, 1)
    outside = records.outside.rows / np.maximum(people.outside.rows, 1)
    return list(
        map(PerRow, inside.tolist(), outside.tolist(), map(_defined, Scale.RATES.ratios(records)))
    )


def _outcomes(tally: Tally, holds: Mask) -> Outcomes:
    sides = (holds, ~holds)
    return Outcomes(
        *(int(counts[side].sum()) for side in sides for counts in (tally.rows, tally.hits))
    )
