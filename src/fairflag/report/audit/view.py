"""An audit's groups, counts and ratios as text, under its design."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fairflag.auditing.estimates import Estimate, Interval, Ratios
from fairflag.auditing.result import AuditResult
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.disclosure import AuditDisclosure
from fairflag.report.blocks import RangeChart, RangeRow
from fairflag.report.vocabulary import words_for
from fairflag.report.wording import (
    Conditions,
    capitalised,
    describe_group,
    describe_people,
    text_of,
)
from fairflag.text import listed

HIDDEN = "hidden"
WITHHELD = ["Its figures are hidden, as they would give away those of a small group."]


class AuditView:
    """An audit's result, with the wording that its design calls for and what may be shown."""

    def __init__(self, result: AuditResult) -> None:
        self.result, self.cells = result, result.cells
        self.design, self.words = self.cells.design, words_for(self.cells)
        self.disclosure = AuditDisclosure(result)
        self.values = [value for values in result.attributes.values() for value in values]
        people, reading = capitalised(self.words.people), result.reading
        steps = tuple((step.replace("People", people, 1), n) for step, n in reading.reconciliation)
        self.reading = replace(reading, reconciliation=steps)
        self.attributes = list(map(self._labelled, self.cells.attributes))
        self.same = f"the same {listed(map(self.name, self.design.controls), most=5)}"
        self.rest, self.whose = "everyone else", "whose"
        if self.cells.naming.row_word:  # Rows such as stops or claims are not people.
            self.rest, self.whose = f"all other {self.words.people}", "where"
        self.confidence = f"{100 * result.confidence:.10g}%"
        self.range_name = f"{self.confidence} range"
        self.complement_name = f"ratio for the {self.words.complement}"
        name, self.limit, self.beyond = "ratio", result.tolerance, "above"
        if self.design.lower_is_worse:
            name, self.limit, self.beyond = "impact ratio", 1 / result.tolerance, "below"
        self.burdened, self.spared = ("more", "less")[:: -1 if self.design.lower_is_worse else 1]
        self.ratio_name = f"Adjusted {name}" if self.design.stratified else name.capitalize()
        self.limit_name = f"the tolerance of {self.limit:.{3 if self.limit < 1 else 12}g}"

    def name(self, column: str) -> str:
        """A column, by the user's label if it has one."""
        return text_of(self.cells.naming.column(column))

    def value(self, column: str, value: str | None) -> str:
        """A value, by the user's label if it has one."""
        return text_of(*self.cells.naming.values(column, [value]))

    def group(self, group: Conditions, excepted: bool = False, most: int | None = 5) -> str:
        """Conditions, for a table or a chart."""
        return describe_group(self._named(group), excepted, self.attributes, most=most)

    def people(self, group: Conditions, excepted: bool = False, most: int = 3) -> str:
        """Conditions, for a sentence."""
        named, people = self._named(group), self.words.people
        return describe_people(named, excepted, self.attributes, most, people, self.whose)

    def label(self, estimate: Estimate, most: int | None = 5, rest: str = "") -> str:
        """The group, with the value that it is against, or else with the `rest`."""
        against = [self.value(name, value) for name, (value,) in (estimate.against or {}).items()]
        group = self.group(estimate.group, estimate.excepted, most)
        return ", against ".join(filter(None, [group, *(against or [rest])]))

    def others(self, against: Conditions | None) -> str:
        """Those whom a group is compared with, for a sentence."""
        return f"those {self.whose} {self.group(against)}" if against else self.rest

    def ratio(self, value: float | None) -> str:
        """A ratio that never rounds across the tolerance."""
        return figures.ratio(value, (self.limit,))

    def span(self, interval: Interval | None) -> str:
        """A range whose rounding never hides that it holds 1 or the tolerance, either way round."""
        landmarks = (1, self.result.tolerance, 1 / self.result.tolerance)
        return figures.span(interval.low, interval.high, landmarks) if interval else figures.UNKNOWN

    def burden(self, ratio: float) -> float:
        """A ratio turned so that above 1 is worse for the group."""
        return (1 / ratio if ratio else math.inf) if self.design.lower_is_worse else ratio

    def rests_on_complement(self, ratios: Ratios) -> bool:
        """Whether those not flagged show a gap beyond the tolerance that the flagged do not."""

        def standing(side: Interval | None) -> list[bool]:
            ranges = [side, Interval(side.ratio, side.ratio, side.ratio)] if side else []
            return [each.is_beyond(self.result.tolerance) for each in ranges]

        return standing(ratios.complement) > standing(ratios.interval)

    def counts(self, rows: int, flagged: int, shown: bool = True) -> dict[str, str]:
        """One side of a comparison, by heading. A sample of everyone gives shares, and no rate."""
        verb, everyone = capitalised(self.words.verb), self.result
        if self.design.has_rates:
            rate = "Raw rate" if self.design.stratified else "Rate"
            known = {verb: figures.count(flagged), rate: figures.percent(flagged, rows)}
            size = {capitalised(self.words.people): figures.count(rows)}
            if not shown and self.design.metric == "false-discovery-rate":  # They were all flagged.
                size = dict.fromkeys(size, HIDDEN)
            return size | (known if shown else {verb: HIDDEN, rate: ""})
        known = {
            verb: figures.count(flagged),
            "Sampled": figures.count(rows - flagged),
            f"Share of {self.words.verb}": figures.percent(flagged, everyone.flagged),
            "Share of sample": figures.percent(rows - flagged, everyone.rows - everyone.flagged),
        }
        return known if shown else dict(zip(known, [HIDDEN, HIDDEN, "", ""], strict=True))

    def ratios(self, ratios: Ratios) -> dict[str, str]:
        """The ratio, its range, and each figure that must stand beside it."""
        facts = {self.ratio_name: self.ratio(ratios.ratio)}
        facts[self.range_name] = self.span(ratios.interval)
        if self.design.stratified:
            facts["Raw ratio"] = self.ratio(ratios.raw_ratio)
        if per_row := ratios.per_row:
            facts["Rows each"] = figures.decimal(per_row.rows_per_person, 1)
            facts["Per-row ratio"] = self.ratio(per_row.ratio)
        if ratios.complement and self.rests_on_complement(ratios):
            facts[capitalised(self.complement_name)] = self.ratio(ratios.complement.ratio)
        return facts

    def ratios_if_shown(self, group: Estimate) -> dict[str, str]:
        return self.ratios(group) if self.disclosure.shows(group) else {self.ratio_name: HIDDEN}

    def chart(self, title: str, rows: Sequence[RangeRow]) -> RangeChart:
        """Ratios against the tolerance."""
        is_mixed = any(row.marker_text.endswith(self.complement_name) for row in rows)
        axis = self.ratio_name if is_mixed else f"Times as often {self.words.verb}"
        key = f"{self.ratio_name} and its {self.range_name}"
        limit = self.limit, capitalised(self.limit_name.removeprefix("the "))
        marker = "Per-row ratio" if self.design.by_unit else "Raw ratio"
        return RangeChart(title, axis, rows, *limit, marker, key)

    def range_row(
        self, label: str, estimate: Estimate | None, tone: str = "", status: str = ""
    ) -> RangeRow:
        """The group's line in a chart of ratios. It is bare if hidden, or with no comparison."""
        if estimate is None or estimate.interval is None or not self.disclosure.shows(estimate):
            text = HIDDEN if estimate and estimate.interval else ""
            return RangeRow(label, text=text, tone=tone, status=status)
        drawn, verb, marker, text = estimate.interval, self.words.verb, None, ""
        if (turned := self.rests_on_complement(estimate)) and estimate.complement:
            drawn, verb = estimate.complement, self.words.complement_verb
            text = f"inverse {self.complement_name}"
        elif per_row := estimate.per_row:
            marker = per_row.ratio
            text = f"per row {self.ratio(marker)}, at {per_row.rows_per_person:,.1f} rows each"
        elif self.design.stratified:
            marker, text = estimate.raw_ratio, f"raw {self.ratio(estimate.raw_ratio)}"
        own, other = self.shares(estimate, complement=turned)
        detail = f"{own} of those {verb}, and {other} of the sample"
        if self.design.has_rates:
            raw = "raw: " if self.design.stratified else ""
            detail = f"{self.words.headcount(estimate.rows)}; {raw}{own} {verb} against {other}"
        figure = drawn.ratio, drawn.low, drawn.high, self.ratio(drawn.ratio), self.span(drawn)
        return RangeRow(label, *figure, marker, text, detail, tone, status)

    def shares(self, estimate: Estimate, *, complement: bool = False) -> tuple[str, str]:
        """The two percentages behind a ratio."""
        if not self.design.has_rates:
            *_, of_flagged, of_sample = self.counts(estimate.rows, estimate.flagged).values()
            return of_flagged, of_sample
        sides = (estimate.rows, estimate.flagged), (estimate.other_rows, estimate.other_flagged)
        own, other = (figures.percent(n - k if complement else k, n) for n, k in sides)
        return own, other

    def _named(self, group: Conditions) -> Conditions:
        naming = self.cells.naming
        return {naming.column(name): naming.values(name, own) for name, own in group.items()}

    def _labelled(self, attribute: Attribute) -> Attribute:
        """Ranges that have labels cannot be joined."""
        ((name, values),) = self._named({attribute.name: attribute.values}).items()
        is_labelled = values[: attribute.ordered] != attribute.values[: attribute.ordered]
        ranges = 0 if is_labelled else attribute.ordered
        return replace(attribute, name=name, values=tuple(values), ordered=ranges)
