"""An audit's counts and ratios as text, under its design and the rule for small groups."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fairflag.auditing.estimates import Estimate, Interval, Ratios, inverse
from fairflag.auditing.result import AuditResult
from fairflag.cells import Reading
from fairflag.designs.weighted import WeightedSample
from fairflag.designs.withheld import WithheldCounts
from fairflag.presented import Presented
from fairflag.report import figures
from fairflag.report.audit.comparisons import AuditComparisons
from fairflag.report.audit.names import GroupNames
from fairflag.report.audit.sides import DecisionSide, decision_sides, reach_of
from fairflag.report.blocks import Statement, Tone
from fairflag.report.charts import RangeChart, RangeRow
from fairflag.report.privacy.groups import GroupDisclosure, sides_of, wider_rule_of
from fairflag.report.privacy.notes import without_totals
from fairflag.report.vocabulary import flag_count, words_for
from fairflag.report.wording import capitalised, paragraph

HIDDEN = "hidden"
FIGURES_HIDDEN = "The figures are hidden, as they would give away those of a small group."


def view_of(owner: Presented, audit: AuditResult, own: Sequence[Estimate] = ()) -> "AuditView":
    """The view that a result's text, page and workbook share, so that all hide the same figures.

    The audit's leading comparisons are released first, so that a report which follows from it
    cannot be subtracted from them. Then come the `owner`'s `own`, the most important first.
    """

    def new_view() -> AuditView:
        leading = sides_of(*AuditComparisons(audit).most_wanted())
        # A part's own audit has the setting too, but no parts.
        each = audit.settings.get("each") if audit.cells.parts else None
        disclosure = GroupDisclosure(
            audit.cells, audit.hide_under, leading, wider_rule_of(owner), each
        )
        return AuditView(audit, disclosure)

    view = owner.remembered("view", new_view)
    view.disclosure.release(own)
    return view


class AuditView:
    """An audit's result, with the wording that its design calls for and what may be shown.

    Attributes
    ----------
    lead, other_side
        The side of the decision that the report leads with, and the one that it shows apart.
    audited
        Whichever of those the audit's `ratio` is about.
    """

    def __init__(self, result: AuditResult, disclosure: GroupDisclosure) -> None:
        self.result = result
        self.disclosure = disclosure
        self.cells = result.cells
        self.design = result.cells.design
        self.is_weighted = isinstance(self.design, WeightedSample)
        # Whether the head counts are exact, and give the rates.
        self.has_plain_counts = not isinstance(self.design, WeightedSample | WithheldCounts)
        self.words = words_for(self.cells)
        self.names = GroupNames(result)
        self.lead, self.other_side = decision_sides(self.cells, result.tolerance)
        self.audited = self.other_side if self.lead.is_complement else self.lead
        self.values = [value for values in result.attributes.values() for value in values]

        self.confidence = f"{100 * result.confidence:.10g}%"
        self.range_name = f"{self.confidence} range"
        adjusted = "adjusted " if self.design.stratified else ""
        self.ratio_name = capitalised(f"{adjusted}{self.lead.ratio_name}")
        self.rate_name = capitalised(self.lead.rate) if self.lead.is_complement else "Rate"
        if self.is_weighted:
            self.rate_name = f"Weighted {self.rate_name.lower()}"
        elif self.design.stratified:
            self.rate_name = f"Raw {self.rate_name.lower()}"
        self.limit_name = f"the limit of {self.lead.limit_text}"

    def shows(self, comparison: Estimate) -> bool:
        """Whether figures made from the flag counts of this comparison may be shown."""
        return self.disclosure.shows(comparison)

    @property
    def opening(self) -> str:
        """How many were flagged, and of how many. Without the total, it counts those it can."""
        result = self.result
        if self.disclosure.shows_total:
            return paragraph(
                flag_count(self.cells, result.rows, result.flagged), self._of_the_total()
            )
        by_attribute = (
            [value for value in values if self.disclosure.shows_group(value.group)]
            for values in result.attributes.values()
        )
        shown = max(by_attribute, key=lambda values: sum(value.rows for value in values))
        rows = sum(value.rows for value in shown)
        if not rows:
            return f"The number {self.words.verb} is hidden, to protect a small group."
        counted = flag_count(self.cells, rows, sum(value.flagged for value in shown))
        more = "some" if self.disclosure.hides_sizes else self.words.headcount(result.rows - rows)
        return f"{counted} That leaves out {more}, to protect a small group."

    def _of_the_total(self) -> str:
        if isinstance(self.design, WithheldCounts):
            return "That takes each withheld count at the middle of its range."
        if not self.is_weighted:
            return ""
        weights = self.design.analysed(self.cells.tally)
        rate = self.lead.own_rate(weights.hits.sum() / weights.rows.sum())
        return f"Weighted, that is {figures.percent(rate)}."

    @property
    def reading(self) -> Reading:
        """How the input was read, less any count that would give a hidden total."""
        reading = self.result.reading
        return reading if self.disclosure.shows_total else without_totals(reading, self.disclosure)

    def context(self, comparison: Estimate | None = None) -> str:
        """Whom the comparisons are among, or this one, if not everyone. It opens a sentence."""
        parts = []
        if self.words.among and not self.lead.is_complement:
            parts.append(f"among {self.words.among}")
        if self.design.stratified and (comparison is None or self.is_adjusted(comparison)):
            parts.append(f"for {self.names.alike}")
        return ", and ".join(parts)

    def is_adjusted(self, comparison: Estimate) -> bool:
        """Whether it pools several strata, so that its ratio is not that of its raw rates."""
        return not set(self.design.controls).issubset(comparison.within or ())

    def rate_text(self, rate: float) -> str:
        return figures.per_thousand(rate) if self.words.events else figures.percent(rate)

    def ratio(self, value: float | None) -> str:
        """A ratio that never rounds across the limit, either way round."""
        return figures.ratio(value, (self.result.tolerance, 1 / self.result.tolerance))

    def span(self, interval: Interval | None) -> str:
        """A range whose rounding never hides that it holds 1 or the limit, either way round."""
        if interval is None:
            return figures.NOT_AVAILABLE
        landmarks = (1, self.result.tolerance, 1 / self.result.tolerance)
        return figures.span(interval.low, interval.high, landmarks)

    def burden(self, ratio: float) -> float:
        """A ratio of the audited rate, turned so that above 1 is worse for the group."""
        return inverse(ratio) if self.design.lower_is_worse else ratio

    def needs_other_side(self, ratios: Ratios) -> bool:
        """Whether the decision's other side reaches further beyond the limit than the lead."""
        tolerance = self.result.tolerance
        lead = self.lead.interval(ratios)
        other = self.other_side.interval(ratios)
        if lead is None:
            return other is not None
        return reach_of(other, tolerance) > reach_of(lead, tolerance)

    def rates(self, comparison: Estimate, side: DecisionSide | None = None) -> tuple[float, float]:
        """The group's rate and the others', on the leading side unless another is given."""
        side = side or self.lead
        return side.own_rate(comparison.rate or 0), side.own_rate(comparison.other_rate or 0)

    def raw_ratio(self, comparison: Estimate, side: DecisionSide) -> float | None:
        """The ratio that ignores any controls."""
        if not side.is_complement:
            return comparison.raw_ratio
        own, other = self.rates(comparison, side)
        return own * inverse(other) if own or other else None

    def counts(
        self, rows: int, flagged: int, rate: float | None, shown: bool = True
    ) -> dict[str, str]:
        """One side of a comparison, with its audited `rate`, by heading."""
        verb = capitalised(self.lead.verb)
        hits = self.lead.hits(rows, flagged)
        if not self.design.has_rates:
            known = {verb: figures.count(flagged), "Sampled": figures.count(rows - flagged)}
            return known if shown else dict.fromkeys(known, HIDDEN)
        people = capitalised(self.words.people)
        if shown:
            text = "" if rate is None else self.rate_text(self.lead.own_rate(rate))
            return {people: figures.count(rows), verb: figures.count(hits), self.rate_name: text}
        size = HIDDEN if self.disclosure.hides_sizes else figures.count(rows)
        return {people: size, verb: HIDDEN, self.rate_name: ""}

    def ratios(self, comparison: Estimate) -> dict[str, str]:
        """The ratio, its range, and each figure that must stand beside it, by heading."""
        if not self.shows(comparison):
            return {self.ratio_name: HIDDEN}
        interval = self.lead.interval(comparison)
        facts = {
            self.ratio_name: self.ratio(interval.ratio if interval else None),
            self.range_name: self.span(interval),
        }
        if self.design.stratified:
            facts["Raw ratio"] = self.ratio(self.raw_ratio(comparison, self.lead))
        if isinstance(self.design, WithheldCounts):
            facts["Over all withheld counts"] = self._withheld_span(comparison)
        if comparison.per_row:
            facts["Rows each"] = figures.decimal(comparison.per_row.rows_per_person, 1)
            facts["Per-row ratio"] = self.ratio(comparison.per_row.ratio)
        other = self.other_side.interval(comparison)
        if other and self.needs_other_side(comparison):
            facts[f"Ratio of the {self.other_side.rate}"] = self.ratio(other.ratio)
        return facts

    def statement(self, comparison: Estimate, ending: str = "") -> Statement:
        """Whom a comparison is about, its ratio with the range, and the rates behind that."""
        subject = self.names.heading(comparison, most=3)
        if not self.shows(comparison):
            return Statement(subject, paragraph(ending, FIGURES_HIDDEN))
        sentences = [self._ratio_sentence(comparison), self._raw_figures(comparison)]
        if self._withheld_span(comparison):
            span = self._withheld_span(comparison)
            sentences.append(f"The withheld counts alone could make it {span}.")
        other = self.other_side.interval(comparison)
        if other and self.needs_other_side(comparison):
            own, others = map(figures.percent, self.rates(comparison, self.other_side))
            times = self._times(self.other_side, other)
            sentences.append(f"Seen the other way, {times}: {own} and {others}.")
        return Statement(subject, paragraph(*sentences, ending))

    def brief_statement(self, comparison: Estimate, ending: str) -> Statement:
        """The same in a line or two, with the counts in place of the rates."""
        subject = self.names.heading(comparison, most=3)
        if not self.shows(comparison):
            return Statement(subject, paragraph(ending, FIGURES_HIDDEN))
        # Counts beside an adjusted ratio would not give it.
        counts = (
            "" if self.is_adjusted(comparison) else f"{capitalised(self.fractions(comparison))}."
        )
        return Statement(subject, paragraph(self._ratio_sentence(comparison), counts, ending))

    def _ratio_sentence(self, comparison: Estimate) -> str:
        lead = self.lead.interval(comparison)
        if not lead:
            return ""
        said = ", ".join(filter(None, [self.context(comparison), self._times(self.lead, lead)]))
        return f"{capitalised(said)}."

    def _withheld_span(self, comparison: Estimate) -> str:
        """What the ratio could be, chance aside. It is empty if no withheld count bears on it."""
        if comparison.withheld_span is None or self.lead.is_complement:
            return ""
        low, high = comparison.withheld_span
        return "" if math.isclose(low, high) else self.span(Interval(low, low, high))

    def _times(self, side: DecisionSide, interval: Interval) -> str:
        if math.isinf(interval.ratio):
            return (
                f"the others' {side.rate} is zero, so the ratio is infinite "
                f"(probably {self.span(interval)})"
            )
        return f"{side.times(self.ratio(interval.ratio))} (probably {self.span(interval)})"

    def _raw_figures(self, comparison: Estimate) -> str:
        if self.design.has_rates:
            own, other = map(self.rate_text, self.rates(comparison))
            name = self.rate_name
            if not (self.is_weighted or self.is_adjusted(comparison)):
                name = capitalised(self.lead.rate) if self.lead.is_complement else "Rate"
            about = "about " if self._withheld_span(comparison) else ""
            return f"{name}s: {about}{own} and {other}."
        if not self.disclosure.shows_total:
            return ""
        result = self.result
        of_flagged = figures.percent(comparison.flagged, result.flagged)
        sampled = comparison.rows - comparison.flagged
        of_sample = figures.percent(sampled, result.rows - result.flagged)
        return f"They are {of_flagged} of those {self.words.verb}, and {of_sample} of the sample."

    def fractions(self, comparison: Estimate, side: DecisionSide | None = None) -> str:
        """The four counts of a comparison, in a few words."""
        side = side or self.lead
        sizes = (comparison.rows, comparison.other_rows)
        flags = (comparison.flagged, comparison.other_flagged)
        if not self.design.has_rates:
            own, other = (
                f"{k:,} {side.verb} and {n - k:,}" for n, k in zip(sizes, flags, strict=True)
            )
            return f"{own} sampled, against {other} sampled"
        joint = "among" if self.words.events else "of"
        own, other = (
            f"{side.hits(n, k):,} {joint} {n:,}" for n, k in zip(sizes, flags, strict=True)
        )
        if self.is_weighted:
            return f"{own}, against {other}, before weighting"
        return f"{'about ' if self._withheld_span(comparison) else ''}{own}, against {other}"

    def chart(
        self, title: str, rows: Sequence[RangeRow], side: DecisionSide | None = None
    ) -> RangeChart:
        """Ratios against the limit, on the leading side unless another is given."""
        side = side or self.lead
        context = f", {self.context()}" if self.context() else ""
        return RangeChart(
            title=title,
            caption=(
                f"Each dot is one group's {side.rate} divided by another's{context}. "
                "At 1 they are equal."
            ),
            measure=capitalised(side.measure),
            rows=rows,
            limit=side.limit,
            limit_name=f"Limit of {side.limit_text}",
            range_name=f"{capitalised(side.ratio_name)}, and where it probably lies",
            marker_name=(
                "Ratio per row"
                if self.design.by_unit
                else f"Raw ratio, ignoring {self.names.columns(self.design.controls)}"
            ),
        )

    def range_row(
        self, comparison: Estimate, side: DecisionSide | None = None, tone: Tone = ""
    ) -> RangeRow:
        """A comparison's line in a chart of ratios. It is bare if hidden, or with no ratio."""
        side = side or self.lead
        label = self.names.heading(comparison)
        if not self.shows(comparison):
            return RangeRow(label, text=HIDDEN, tone=tone)
        drawn = side.interval(comparison)
        if drawn is None:
            return RangeRow(label, tone=tone)
        row = RangeRow(
            label,
            drawn.ratio,
            drawn.low,
            drawn.high,
            text=self.ratio(drawn.ratio),
            range_text=self.span(drawn),
            detail=self.fractions(comparison, side),
            tone=tone,
        )
        per_row = comparison.per_row
        if per_row and not side.is_complement:
            return replace(
                row, marker=per_row.ratio, marker_text=f"per row {self.ratio(per_row.ratio)}"
            )
        if self.is_adjusted(comparison):
            raw = self.raw_ratio(comparison, side)
            return replace(row, marker=raw, marker_text=f"raw {self.ratio(raw)}")
        return row
