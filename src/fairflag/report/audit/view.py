"""An audit's groups, counts and ratios as text, under its design."""

import math

from fairflag.auditing.estimates import Estimate, Interval, Ratios
from fairflag.auditing.result import AuditResult
from fairflag.report import figures
from fairflag.report.audit.disclosure import AuditDisclosure
from fairflag.report.blocks import RangeRow
from fairflag.report.wording import describe_group, describe_people, text_of
from fairflag.text import listed

HIDDEN = "hidden"


class AuditView:
    """An audit's result, with the wording that its design calls for and what may be shown."""

    def __init__(self, result: AuditResult) -> None:
        self.result, self.cells = result, result.cells
        self.design, self.words = self.cells.design, self.cells.design.words
        self.disclosure = AuditDisclosure(result)
        self.values = [value for values in result.attributes.values() for value in values]
        self.same = f"the same {listed(map(text_of, self.design.controls), most=5)}"
        self.tolerance = f"{result.tolerance:.12g}"
        self.confidence = f"{100 * result.confidence:.10g}%"
        self.range_name = f"{self.confidence} range"
        self.complement_name = f"{self.words.complement.replace(' ', '-')} ratio"
        name, self.limit, self.beyond = "ratio", result.tolerance, "above"
        if self.design.lower_is_worse:
            name, self.limit, self.beyond = "impact ratio", 1 / result.tolerance, "below"
        self.burdened, self.spared = ("more", "less")[:: -1 if self.design.lower_is_worse else 1]
        self.ratio_name = f"Adjusted {name}" if self.design.stratified else name.capitalize()
        self.limit_name = f"the tolerance of {self.limit:.{3 if self.limit < 1 else 12}g}"

    def label(self, estimate: Estimate, most: int | None = 5) -> str:
        """The group, for a table or a chart."""
        return label_of(estimate, self.result, most)

    def subject(self, estimate: Estimate) -> str:
        """The group, for a sentence."""
        return describe_people(estimate.group, estimate.excepted, self.cells.attributes)

    def others(self, estimate: Estimate) -> str:
        """Those whom the group is compared with, for a sentence."""
        return describe_people(estimate.against) if estimate.against else "everyone else"

    def ratio(self, value: float | None) -> str:
        """A ratio that never rounds across the tolerance."""
        return figures.ratio(value, (self.limit,))

    def span(self, interval: Interval | None) -> str:
        """A range whose ends never round across 1 or the tolerance, in either direction."""
        if interval is None:
            return figures.UNKNOWN
        landmarks = (1, self.result.tolerance, 1 / self.result.tolerance)
        low, high = (figures.ratio(end, landmarks) for end in (interval.low, interval.high))
        return f"{low} or more" if math.isinf(interval.high) else f"{low} to {high}"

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
        verb, everyone = self.words.verb.capitalize(), self.result
        if self.design.has_rates:
            known = {verb: f"{flagged:,}", "Rate": figures.percent(flagged, rows)}
            size = {self.words.people.capitalize(): f"{rows:,}"}
            if not shown and self.design.metric == "false-discovery-rate":  # They were all flagged.
                size = dict.fromkeys(size, HIDDEN)
            return size | (known if shown else {verb: HIDDEN, "Rate": ""})
        known = {
            verb: f"{flagged:,}",
            "Sampled": f"{rows - flagged:,}",
            "Share of flagged": figures.percent(flagged, everyone.flagged),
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
            facts["Rows per person"] = figures.decimal(per_row.rows_per_person, 1)
            facts["Per-row ratio"] = self.ratio(per_row.ratio)
        if ratios.complement and self.rests_on_complement(ratios):
            facts[self.complement_name.capitalize()] = self.ratio(ratios.complement.ratio)
        return facts

    def range_row(self, label: str, estimate: Estimate, alarming: bool) -> RangeRow | None:
        """The group's line in a chart of ratios, unless it is hidden or has no comparison."""
        turned = self.rests_on_complement(estimate)
        drawn = estimate.complement if turned else estimate.interval
        if drawn is None or not self.disclosure.shows(estimate):
            return None
        marker, text = None, ""
        if turned:
            text = self.complement_name
        elif per_row := estimate.per_row:
            marker = per_row.ratio
            text = f"per row {self.ratio(marker)}, at {per_row.rows_per_person:,.1f} rows each"
        elif self.design.stratified:
            marker, text = estimate.raw_ratio, f"raw {self.ratio(estimate.raw_ratio)}"
        own, other = self.shares(estimate)
        detail = f"{own} of flags; {other} of the sample"
        if self.design.has_rates:
            detail = f"{self.words.headcount(estimate.rows)}; {own} against {other}"
        written = self.ratio(drawn.ratio), self.span(drawn)
        return RangeRow(
            label, drawn.ratio, drawn.low, drawn.high, *written, marker, text, detail, alarming
        )

    def shares(self, estimate: Estimate, *, complement: bool = False) -> tuple[str, str]:
        """The two percentages behind a ratio."""
        if not self.design.has_rates:
            *_, of_flagged, of_sample = self.counts(estimate.rows, estimate.flagged).values()
            return of_flagged, of_sample
        sides = (estimate.rows, estimate.flagged), (estimate.other_rows, estimate.other_flagged)
        own, other = (figures.percent(n - k if complement else k, n) for n, k in sides)
        return own, other


def label_of(estimate: Estimate, result: AuditResult, most: int | None) -> str:
    """A group, with the value that it is against."""
    label = describe_group(estimate.group, estimate.excepted, result.cells.attributes, most=most)
    against = [text_of(value) for (value,) in (estimate.against or {}).values()]
    return ", against ".join([label, *against])
