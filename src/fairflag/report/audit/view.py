"""An audit's groups, counts and ratios as text, under its design."""

import math

from fairflag.auditing.estimates import Estimate, Interval
from fairflag.auditing.result import AuditResult
from fairflag.report import figures
from fairflag.report.audit.privacy import Disclosure
from fairflag.report.blocks import RangeRow
from fairflag.report.wording import describe_group, describe_people, text_of
from fairflag.text import listed

HIDDEN = "hidden"


def highest(estimate: Estimate) -> float:
    """The highest ratio that the group could have, or 0 if it was not assessed."""
    return estimate.judged.high if estimate.judged else 0


class AuditView:
    """An audit's result, with the wording that its design calls for and what may be shown."""

    def __init__(self, result: AuditResult) -> None:
        self.result, self.cells = result, result.cells
        self.design, self.words = self.cells.design, self.cells.design.words
        self.disclosure = Disclosure(result)
        self.same = f"the same {listed(map(text_of, self.design.controls), most=5)}"
        self.tolerance = f"{result.tolerance:.12g}"
        self.confidence = f"{100 * result.confidence:.10g}%"
        self.range_name = f"{self.confidence} range"
        self.values = [value for values in result.attributes.values() for value in values]
        self.by_complement = any(value.complement for value in self.values)

    def label(self, estimate: Estimate, most: int | None = 5) -> str:
        """The group, for a table or a chart."""
        return describe_group(estimate.group, estimate.excepted, self.cells.attributes, most=most)

    def subject(self, estimate: Estimate) -> str:
        """The group, for a sentence."""
        return describe_people(estimate.group, estimate.excepted, self.cells.attributes)

    def ratio(self, value: float | None) -> str:
        """A ratio that never rounds across the tolerance."""
        return figures.ratio(value, (self.result.tolerance,))

    def span(self, interval: Interval | None) -> str:
        """A range whose ends never round across 1 or the tolerance, in either direction."""
        if interval is None:
            return figures.UNKNOWN
        landmarks = (1, self.result.tolerance, 1 / self.result.tolerance)
        low, high = (figures.ratio(end, landmarks) for end in (interval.low, interval.high))
        return f"{low} or more" if math.isinf(interval.high) else f"{low} to {high}"

    def counts(self, rows: int, flagged: int, shown: bool = True) -> dict[str, str]:
        """One side of a comparison, by heading. A sample of everyone gives shares, and no rate."""
        verb, everyone = self.words.verb.capitalize(), self.result
        if self.design.has_rates:
            known = {verb: f"{flagged:,}", "Rate": figures.percent(flagged, rows)}
            size = {self.words.people.capitalize(): f"{rows:,}"}
            return size | (known if shown else {verb: HIDDEN, "Rate": ""})
        known = {
            verb: f"{flagged:,}",
            "Sampled": f"{rows - flagged:,}",
            "Share of flagged": figures.percent(flagged, everyone.flagged),
            "Share of sample": figures.percent(rows - flagged, everyone.rows - everyone.flagged),
        }
        return known if shown else dict(zip(known, [HIDDEN, HIDDEN, "", ""], strict=True))

    @property
    def ratio_name(self) -> str:
        """What the ratio that the tolerance applies to is called."""
        if self.by_complement:
            return f"{self.words.complement.capitalize()} ratio"
        return "Adjusted ratio" if self.design.stratified else "Ratio"

    @property
    def rate_ratio_name(self) -> str:
        """What a ratio of the audited rate is called, where it is not the one that is judged."""
        return f"{self.words.rate} ratio" if self.by_complement else "ratio"

    def ratios(self, estimate: Estimate) -> dict[str, str]:
        """The ratio that is judged, its range, and each figure that must stand beside it."""
        judged = estimate.judged
        facts = {self.ratio_name: self.ratio(judged.ratio if judged else None)}
        facts[self.range_name] = self.span(judged)
        if self.by_complement:
            facts[self.rate_ratio_name.capitalize()] = self.ratio(estimate.ratio)
        if self.design.stratified:
            facts[f"Raw {self.rate_ratio_name}"] = self.ratio(estimate.raw_ratio)
        if per_row := estimate.per_row:
            facts["Rows per person"] = figures.decimal(per_row.rows_per_person, 1)
            facts["Per-row ratio"] = self.ratio(per_row.ratio)
        return facts if self.disclosure.shows(estimate) else dict.fromkeys(facts, "")

    def row(self, estimate: Estimate) -> dict[str, str]:
        """A group's counts and ratios, so far as they may be shown."""
        shown = self.disclosure.shows(estimate)
        return self.counts(estimate.rows, estimate.flagged, shown) | self.ratios(estimate)

    @property
    def marker_name(self) -> str:
        """What the hollow marker of a chart of ratios stands for, if there is one."""
        if self.design.by_unit:
            return "Per-row ratio"
        return (
            "Raw ratio, without controls"
            if self.design.stratified and not self.by_complement
            else ""
        )

    def range_row(self, label: str, estimate: Estimate, alarming: bool) -> RangeRow | None:
        """The group's line in a chart of ratios, unless it is hidden or has no comparison."""
        judged = estimate.judged
        if judged is None or not self.disclosure.shows(estimate):
            return None
        marker, text = None, ""
        if per_row := estimate.per_row:
            marker = per_row.ratio
            text = f"per row {self.ratio(marker)}, at {per_row.rows_per_person:,.1f} rows each"
        elif self.marker_name:
            marker, text = estimate.raw_ratio, f"raw {self.ratio(estimate.raw_ratio)}"
        return RangeRow(
            label=label,
            value=judged.ratio,
            low=judged.low,
            high=judged.high,
            text=self.ratio(judged.ratio),
            range_text=self.span(judged),
            marker=marker,
            marker_text=text,
            detail=self._in_brief(estimate),
            alarming=alarming,
        )

    def shares(self, estimate: Estimate) -> tuple[str, str]:
        """The two percentages behind the ratio that is judged."""
        if not self.design.has_rates:
            *_, of_flagged, of_sample = self.counts(estimate.rows, estimate.flagged).values()
            return of_flagged, of_sample
        own, other = (
            figures.percent(rows - flagged if self.by_complement else flagged, rows)
            for rows, flagged in [
                (estimate.rows, estimate.flagged),
                (estimate.other_rows, estimate.other_flagged),
            ]
        )
        return own, other

    def _in_brief(self, estimate: Estimate) -> str:
        own, other = self.shares(estimate)
        if not self.design.has_rates:
            return f"{own} of flags; {other} of the sample"
        return f"{self.words.headcount(estimate.rows)}; {own} against {other}"
