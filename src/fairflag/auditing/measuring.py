"""Measure groups: their counts, ratios and intervals, as the objects that users see."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairflag.arrays import Counts, Mask
from fairflag.auditing.enumeration import Enumeration
from fairflag.auditing.estimates import (
    Estimate,
    Finding,
    Interval,
    Outcomes,
    PerRow,
    RatioAtCutoff,
    Ratios,
    ValueEstimate,
    ValueStatus,
    ratio_fields,
)
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.selection import Chosen
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import SINGLE, SearchSpace
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Contrasts, Side
from fairflag.tallies import Tally

NO_REFERENCE = -1

_Fields = dict[str, Any]
"""The numeric fields of an `Estimate`, before it is known whom they are about."""


@dataclass(frozen=True, eq=False)
class Measurer:
    """Turns groups of one audit into estimates and findings, at their families' critical scores."""

    space: SearchSpace
    null: NullDistribution
    tolerance: float

    def estimates(self, groups: list[Group], families: list[int] | None = None) -> list[Estimate]:
        """Measure groups, each in its simplest wording, and by default in its first family."""
        families = families or [self.space.family_of(group) for group in groups]
        return self._estimates(groups, self.null.critical[families])

    def _estimates(self, groups: list[Group], critical: ArrayLike) -> list[Estimate]:
        space = self.space
        measured = self._measure(space.listed(groups), critical)
        estimates = []
        for group, fields in zip(map(Group.simplest, groups), measured, strict=True):
            conditions = group.conditions(space.cells.attributes)
            if group.is_pair:
                fields["against"] = dict.fromkeys(conditions, (space.values.names[group.against],))
            if group.within is not None:
                stratum = space.cells.strata[group.within][0]
                fields["within"] = space.cells.stratum_values(stratum)
            estimates.append(Estimate(group=conditions, excepted=group.excepted, **fields))
        return estimates

    def pairs(self, slots: Counts) -> list[Ratios]:
        """Measure the first slot of each row against the second."""
        critical = self.null.critical[self.space.pair_family(slots)]
        measured = self._measure(self.space.values.comparisons(slots), critical)
        return [Ratios(**ratio_fields(fields)) for fields in measured]

    def values(self, cleared: Mask, references: list[int]) -> dict[str, tuple[ValueEstimate, ...]]:
        """Measure every value. `cleared` has an item for each slot, and `references` is slots."""
        cells = self.space.cells
        values = self.space.values
        against_reference = self._against_references(references)
        every_value = Enumeration(cells, values.layout, min_group=0, depth=1).comparisons()
        by_attribute: dict[str, list[ValueEstimate]] = {each.name: [] for each in cells.attributes}
        for slot, fields in enumerate(self._measure(every_value, self.null.critical[SINGLE])):
            name = cells.attributes[values.attribute_of[slot]].name
            status = self._status(fields, cleared[slot])
            estimate = ValueEstimate(
                group={name: (values.names[slot],)},
                value=values.names[slot],
                status=status,
                against_reference=against_reference.get(slot),
                **(_without_ratios(fields) if status == "too_small" else fields),
            )
            by_attribute[name].append(estimate)
        return {name: tuple(estimates) for name, estimates in by_attribute.items()}

    def finding(self, chosen: Chosen) -> Finding:
        """Measure a significant group, with its parts, outcomes and nearby cut-offs."""
        space = self.space
        group = chosen.group
        comparison = space.listed([group])
        evidence = space.examine(comparison)
        parts = [group.only(attribute) for attribute in group.named] if len(group.named) > 1 else []
        p_value = chosen.p_value
        if chosen.critical is None or p_value is None:
            families = [chosen.family, *map(space.family_of, parts)]
            whole, *alone = self.estimates([group, *parts], families)
            p_value = self.null.p_value_of(evidence.scores[0], chosen.family)
        else:
            whole, *alone = self._estimates([group, *parts], chosen.critical)
        return Finding(
            **vars(whole),
            beyond_tolerance=whole.is_beyond(self.tolerance),
            p_value=p_value,
            excess=self._excess(evidence),
            parts=tuple(alone),
            adds_to_parts=self._adds_to_parts(group, evidence.surplus[0]) if parts else None,
            outcomes=self._outcomes(comparison),
            cutoffs=self._at_cutoffs(comparison),
        )

    def _measure(self, comparisons: Comparisons, critical: ArrayLike) -> list[_Fields]:
        design = self.space.cells.design
        evidence = self.space.examine(comparisons)
        inside = evidence.inside
        outside = evidence.outside
        criticals = np.full(len(evidence), critical)
        spans = intervals(evidence, criticals)
        own, other = self._analysed_sides(comparisons, evidence, self.space.cells.tally)
        raw_ratios = design.ratio(own.rows, own.flagged, other.rows, other.flagged)
        columns: dict[str, Any] = {
            "ratio": [defined(span.ratio) for span in spans],
            "ratio_low": [defined(span.low) for span in spans],
            "ratio_high": [defined(span.high) for span in spans],
            "raw_ratio": map(defined, raw_ratios),
            "rate": _rates(own) if design.has_rates else [None] * len(evidence),
            "other_rate": _rates(other) if design.has_rates else [None] * len(evidence),
            "withheld_span": _withheld_spans(evidence),
            "complement": self._complements(evidence, spans, criticals),
            "hit_rate": self._hit_rates(evidence, criticals),
            "per_row": self._per_row(comparisons, evidence),
            "rows": map(round, inside.rows),
            "flagged": map(round, inside.flagged),
            "other_rows": map(round, outside.rows),
            "other_flagged": map(round, outside.flagged),
            "uncompared": map(round, inside.rows - inside.compared_rows),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _analysed_sides(
        self, comparisons: Comparisons, heads: Evidence | Contrasts, tally: Tally
    ) -> tuple[Side, Side]:
        """The counts that give each side's raw rate. Unless they are weighted, `heads` has them."""
        counts = self.space.cells.design.analysed(tally)
        sums = heads if counts is tally else comparisons.contrast(counts.rows, counts.hits)
        return sums.inside, sums.outside

    def _complements(
        self, evidence: Evidence, spans: list[Interval], critical: Any
    ) -> list[Interval | None]:
        """The decision's other side, where it is further from 1 or alone is surely too far."""
        complements: list[Interval | None] = [None] * len(evidence)
        two_sided = np.flatnonzero(evidence.is_two_sided(critical))
        if not two_sided.size:
            return complements
        is_wider = evidence.contrasts.rates.sum(axis=0) > 1 + 1e-9
        others = intervals(evidence[two_sided].complement(), critical[two_sided])
        for index, other in zip(two_sided, others, strict=True):
            is_alone_beyond = other.is_beyond(self.tolerance) and not spans[index].is_beyond(
                self.tolerance
            )
            if is_wider[index] or is_alone_beyond:
                complements[index] = other
        return complements

    def _hit_rates(self, evidence: Evidence, critical: Any) -> list[Interval | None]:
        """The hit-rate test is usually told by how often flags proved right, whichever is wider."""
        if self.space.cells.design.metric != "false-discovery-rate":
            return [None] * len(evidence)
        others_over_own = intervals(evidence.complement(), critical)
        return [None if math.isnan(span.ratio) else span.inverted() for span in others_over_own]

    def _per_row(self, comparisons: Comparisons, people: Evidence) -> list[PerRow | None]:
        records = self.space.cells.records
        if records is None:
            return [None] * len(people)
        rows = self.space.examine(comparisons, records)
        rows_each = rows.inside.rows / people.inside.rows
        other_rows_each = rows.outside.rows / people.outside.rows.clip(1)
        ratios = map(defined, rows.ratios)
        return list(map(PerRow, rows_each.tolist(), other_rows_each.tolist(), ratios))

    def _against_references(self, references: list[int]) -> dict[int, Ratios]:
        """Each assessable slot against its attribute's reference, where they can be compared."""
        values = self.space.values
        slots = np.concatenate(values.assessable)
        their_references = np.array(references)[values.attribute_of[slots]]
        has_another = (their_references != NO_REFERENCE) & (their_references != slots)
        pairs = np.column_stack([slots, their_references])[has_another]
        measured = zip(pairs[:, 0].tolist(), self.pairs(pairs), strict=True)
        return {slot: ratios for slot, ratios in measured if ratios.interval}

    def _status(self, fields: _Fields, cleared: bool) -> ValueStatus:
        if fields["other_rows"] == 0:
            return "constant"
        if min(fields["rows"], fields["other_rows"]) < self.space.min_group:
            return "too_small"
        if fields["ratio"] is None:
            return "no_comparison"
        return "cleared" if cleared else "not_cleared"

    def _outcomes(self, comparison: Comparisons) -> Outcomes | None:
        outcomes = self.space.cells.outcomes
        if outcomes is None:
            return None
        reviewed = comparison.contrast(outcomes.rows, outcomes.hits)
        own, other = self._analysed_sides(comparison, reviewed, outcomes)
        return Outcomes(
            rate=_rates(own)[0],
            other_rate=_rates(other)[0],
            reviewed=int(reviewed.inside.rows[0]),
            confirmed=int(reviewed.inside.flagged[0]),
            other_reviewed=int(reviewed.outside.rows[0]),
            other_confirmed=int(reviewed.outside.flagged[0]),
        )

    def _at_cutoffs(self, comparison: Comparisons) -> tuple[RatioAtCutoff, ...]:
        found = []
        for cut in self.space.cells.cutoffs:
            ratio = defined(self.space.examine(comparison, cut.tally).ratios[0])
            found.append(RatioAtCutoff(cut.threshold, cut.share_flagged, cut.chosen, ratio))
        return tuple(found)

    def _excess(self, evidence: Evidence) -> float:
        """The group's flags, less those that the other side's rate would give it."""
        flagged = evidence.inside.compared_flagged[0]
        ratio = evidence.ratios[0]
        if ratio:
            return float(flagged * (1 - 1 / ratio))
        # With no flags of its own, the group's ratio says nothing of the others' rate.
        population = self.space.cells.design.population
        other_flagged = evidence.outside.compared_flagged[0]
        people = population(evidence.inside.compared_rows[0], flagged)
        others = population(evidence.outside.compared_rows[0], other_flagged)
        return float(flagged - people * other_flagged / max(others, 1))

    def _adds_to_parts(self, group: Group, surplus: float) -> bool:
        """Whether each condition matters among the people who meet all the others."""
        space = self.space
        for attribute in group.named:
            strata = split_strata(space.cells.strata, group.without(attribute).holds)
            within = space.examine(space.listed([group], strata))
            points_the_same_way = within.surplus[0] * surplus > 0
            if not points_the_same_way or within.scores[0] <= self.null.critical[SINGLE]:
                return False
        return True


def intervals(evidence: Evidence, critical: ArrayLike) -> list[Interval]:
    """Each ratio with its ends, which are all NaN where there is no comparison."""
    ratios = evidence.ratios
    figures = [ratios, evidence.lowest(critical), evidence.highest(critical)]
    return list(map(Interval, *np.where(np.isnan(ratios), np.nan, figures).tolist()))


def defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _rates(side: Side) -> list[float | None]:
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = np.where(side.rows > 0, side.flagged / side.rows, np.nan)
    return list(map(defined, rates.tolist()))


def _withheld_spans(evidence: Evidence) -> list[tuple[float, float] | None]:
    """The lowest and the highest that each ratio could be, for want of withheld counts alone."""
    if evidence.extremes is None:
        return [None] * len(evidence)
    ends = zip(
        evidence.at_lowest().ratios.tolist(), evidence.at_highest().ratios.tolist(), strict=True
    )
    return [None if math.isnan(low) or math.isnan(high) else (low, high) for low, high in ends]


def _without_ratios(fields: _Fields) -> _Fields:
    """A value that is too small to assess keeps only its counts and rates."""
    per_row = fields["per_row"] and replace(fields["per_row"], ratio=None)
    ratios = ("ratio", "ratio_low", "ratio_high", "raw_ratio", "complement", "withheld_span")
    return fields | dict.fromkeys(ratios) | {"per_row": per_row, "hit_rate": None}
