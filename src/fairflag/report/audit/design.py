"""How an audit's study design names its counts, its rate and its ratios."""

import math
from dataclasses import dataclass

from fairflag.auditing.estimates import Estimate, Interval
from fairflag.auditing.result import AuditResult
from fairflag.report import figures
from fairflag.report.audit.privacy import Disclosure
from fairflag.report.blocks import Fact, RangeRow
from fairflag.report.wording import describe_group, describe_people

HIDDEN = "hidden"


@dataclass(frozen=True)
class Terms:
    """The words for one metric: the share of `among` who were `verb`, and its complement."""

    rate: str
    among: str
    verb: str
    complement: str
    complement_verb: str
    excess: str


TERMS = {
    "flag-rate": Terms("flag rate", "", "flagged", "pass rate", "passed", "excess flags"),
    "false-positive-rate": Terms(
        "false-positive rate",
        "people who were not true cases",
        "wrongly flagged",
        "specificity",
        "rightly left unflagged",
        "excess wrong flags",
    ),
    "false-discovery-rate": Terms(
        "false-discovery rate",
        "flagged people with a known outcome",
        "wrongly flagged",
        "precision",
        "rightly flagged",
        "excess wrong flags",
    ),
    "miss-rate": Terms("miss rate", "true cases", "missed", "recall", "caught", "excess misses"),
}


def highest(estimate: Estimate) -> float:
    """The highest ratio that the group could have, or 0 if it was not assessed."""
    return estimate.judged.high if estimate.judged else 0


class Design:
    """An audit's result, with the wording that its design calls for and what may be shown."""

    def __init__(self, result: AuditResult) -> None:
        self.result, self.cells = result, result.cells
        self.terms = TERMS[self.cells.metric]
        self.disclosure = Disclosure(result)
        self.sampled = self.cells.population_sample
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

    @property
    def count_titles(self) -> list[str]:
        """The headings of `counts`. A sample of everyone gives shares, and no rate."""
        if self.sampled:
            return ["Flagged", "Sampled", "Share of flagged", "Share of sample"]
        return ["People", self.terms.verb.capitalize(), "Rate"]

    def counts(self, rows: int, flagged: int, shown: bool = True) -> list[str]:
        """One side of a comparison, under `count_titles`."""
        if not shown:
            return [HIDDEN, HIDDEN, "", ""] if self.sampled else [f"{rows:,}", HIDDEN, ""]
        if not self.sampled:
            return [f"{rows:,}", f"{flagged:,}", figures.percent(flagged, rows)]
        return [
            f"{flagged:,}",
            f"{rows - flagged:,}",
            figures.percent(flagged, self.result.flagged),
            figures.percent(rows - flagged, self.result.rows - self.result.flagged),
        ]

    @property
    def ratio_name(self) -> str:
        """What the ratio that the tolerance applies to is called."""
        if self.by_complement:
            return f"{self.terms.complement.capitalize()} ratio"
        return "Adjusted ratio" if self.cells.controls else "Ratio"

    @property
    def rate_ratio_name(self) -> str:
        """What a ratio of the audited rate is called, where it is not the one that is judged."""
        return f"{self.terms.rate} ratio" if self.by_complement else "ratio"

    def ratios(self, estimate: Estimate) -> list[Fact]:
        """The ratio that is judged, its range, and each figure that must stand beside it."""
        judged, per_row = estimate.judged, estimate.per_row
        facts = [
            (self.ratio_name, self.ratio(judged.ratio if judged else None)),
            (self.range_name, self.span(judged)),
        ]
        if self.by_complement:
            facts.append((self.rate_ratio_name.capitalize(), self.ratio(estimate.ratio)))
        if self.cells.controls:
            facts.append((f"Raw {self.rate_ratio_name}", self.ratio(estimate.raw_ratio)))
        if self.cells.records is not None:
            each, ratio = (per_row.rows_per_person, per_row.ratio) if per_row else (None, None)
            facts.append(("Rows per person", figures.decimal(each, 1)))
            facts.append(("Per-row ratio", self.ratio(ratio)))
        return facts

    @property
    def marker_name(self) -> str:
        """What the hollow marker of a chart of ratios stands for, if there is one."""
        if self.cells.records is not None:
            return "Per-row ratio"
        return (
            "Raw ratio, without controls" if self.cells.controls and not self.by_complement else ""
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
        if self.sampled:
            *_, of_flagged, of_sample = self.counts(estimate.rows, estimate.flagged)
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
        if self.sampled:
            return f"{own} of flags; {other} of the sample"
        return f"{figures.people(estimate.rows)}; {own} against {other}"
