"""What is left of one gap among people who are alike, in sentences."""

from dataclasses import replace
from enum import Enum

from fairflag.auditing.estimates import Interval
from fairflag.explaining.result import Explanation, GapExplanation
from fairflag.report.audit.conclusion import kind_of_gap
from fairflag.report.audit.sides import reach_of
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Statement
from fairflag.report.wording import paragraph
from fairflag.text import counted, fold, listed

NOTABLE_SHARE = 0.1  # A smaller share is seldom further from nothing than its range is wide.
FULL_OVERLAP = 0.9
MOST_NAMED = 4  # More columns than this are counted, since a list could not be read aloud.


class Outcome(Enum):
    """What adjusting did to a gap. Each value is the title of a report that leads with it."""

    NOT_NAMED = "Nothing is explained yet"
    NOT_ADJUSTED = "The gap could not be adjusted"
    REMAINS = "The gap remains"
    PARTLY_REMAINS = "Part of the gap remains"
    REVEALED = "A gap appears"
    REVERSED = "The gap changes sides"
    UNCLEAR = "It is unclear whether a gap remains"
    SMALL = "Little or none of the gap remains"


class Remainder:
    """One gap's `raw` and `adjusted` ratios, on the `side` of the decision that tells most."""

    def __init__(self, view: AuditView, result: Explanation, gap: GapExplanation) -> None:
        self._view = view
        self._result = result
        self.gap = gap
        self.heading = view.names.heading(gap.audited, most=3)
        own_attributes = set(map(fold, gap.group))
        self._columns = [name for name in result.features if fold(name) not in own_attributes]

        ratios = replace(
            gap.audited,
            ratio=gap.adjusted_ratio,
            ratio_low=gap.adjusted_low,
            ratio_high=gap.adjusted_high,
            complement=gap.adjusted_complement,
            hit_rate=None,
        )
        self.side = view.lead
        if view.needs_other_side(ratios):
            self.side = view.other_side
        self.adjusted = self.side.interval(ratios)
        self.raw = view.raw_ratio(gap.audited, self.side)
        self.outcome = self._outcome()

    @property
    def alike(self) -> str:
        """Who is compared, as it follows "among"."""
        columns = self._view.names.columns(self._columns)
        if len(self._columns) > MOST_NAMED:
            columns = f"the {counted(len(self._columns), 'column')} named"
        who = "that" if self._view.cells.naming.row_word else "who"
        return f"{self._view.words.people} {who} are alike in {columns}"

    @property
    def subject(self) -> str:
        """The gap, as it follows "the"."""
        return f"gap {kind_of_gap(self._view, self.gap.audited)} in {self.side.how_often}"

    @property
    def is_beyond_limit(self) -> bool:
        """The adjusted gap is real, and its estimate is beyond the limit."""
        is_real = self.adjusted is not None and self.adjusted.is_beyond(1)
        return is_real and reach_of(self.adjusted, self._view.result.tolerance).in_estimate

    def conclusion(self) -> str:
        """What adjusting shows, in sentences that stand alone."""
        view = self._view
        subject = f"the {self.subject}"
        if self.adjusted is None:
            return f"No adjusted figure is given for {subject}. {self.why_not_adjusted()}"
        ratios = f"from {view.ratio(self.raw)} to {view.ratio(self.adjusted.ratio)} times"
        return f"Among {self.alike}, {subject} goes {ratios}. {self._standing(self.adjusted)}"

    def statement(self) -> Statement:
        """The gap as the audit found it, then as adjusted, then what goes with it."""
        view = self._view
        audited = self.gap.audited
        is_real = audited.judged is not None and audited.judged.is_beyond(1)
        ending = "" if is_real else "That could be chance."
        if self.adjusted:
            times = self.side.times(view.ratio(self.adjusted.ratio))
            adjusted = f"Among those who are alike, {times} (probably {view.span(self.adjusted)})."
            ending = paragraph(ending, adjusted, self._largest_shares())
        return view.statement(audited, ending)

    def why_not_adjusted(self) -> str:
        return {
            "not_named": "Only columns that are named are adjusted for, and none was.",
            "no_overlap": (
                "The two sides do not overlap enough to compare: the columns tell them apart."
            ),
            "too_few": "Too few cases can be compared.",
            "no_columns": "The table has no other column to adjust for.",
        }.get(self.gap.status, "")

    def details(self) -> list[str]:
        """What a closer reader needs, after the `statement`."""
        sentences = [
            self._other_side(),
            self._standing(self.adjusted) if self.adjusted else self.why_not_adjusted(),
            self.thin_overlap(),
            self._agreement(),
            self._hidden_factor(),
            self._sampling(),
        ]
        return list(filter(None, sentences))

    def thin_overlap(self) -> str:
        if self.adjusted is None or self.gap.overlap is None or self.gap.overlap >= FULL_OVERLAP:
            return ""
        return (
            f"Only {self.gap.overlap:.0%} of the group have counterparts on the other side, and "
            "the adjusted figure rests on them."
        )

    def _outcome(self) -> Outcome:
        if self.adjusted is None:
            return Outcome.NOT_NAMED if self.gap.status == "not_named" else Outcome.NOT_ADJUSTED
        if not self.adjusted.is_beyond(1):
            could_be_beyond = reach_of(self.adjusted, self._view.result.tolerance).at_one_end
            return Outcome.UNCLEAR if could_be_beyond else Outcome.SMALL
        if not self.gap.columns or self.raw is None:  # The raw gap was too small to share out.
            return Outcome.REVEALED
        if (self.raw > 1) != (self.adjusted.ratio > 1):
            return Outcome.REVERSED
        is_raw_in_range = self.adjusted.low <= self.raw <= self.adjusted.high
        has_grown = (self.adjusted.ratio > self.raw) == (self.raw > 1)
        is_whole = has_grown or (is_raw_in_range and self.gap.unexplained > 1 - 2 * NOTABLE_SHARE)
        return Outcome.REMAINS if is_whole else Outcome.PARTLY_REMAINS

    def _standing(self, adjusted: Interval) -> str:
        reach = reach_of(adjusted, self._view.result.tolerance)
        if not adjusted.is_beyond(1):
            if reach.at_one_end:
                return "What is left could be chance, but could also be beyond the limit."
            return "What is left could be chance, and is within the limit."
        if reach.wholly:
            return "What is left is real, and beyond the limit."
        if reach.in_estimate:
            return "What is left is real, and probably beyond the limit."
        if reach.at_one_end:
            return "What is left is real. These data cannot show whether it is within the limit."
        return "What is left is real, but within the limit."

    def _largest_shares(self) -> str:
        notable = [
            f"{self._view.names.column(each.column)} ({each.share:.0%})"
            for each in self.gap.columns
            if each.share >= NOTABLE_SHARE and each.share_low > 0
        ]
        if not notable:
            return "No one column surely accounts for much of the gap." if self.gap.columns else ""
        if len(notable) == 1:
            return f"The largest part of the gap goes with {notable[0]}."
        return f"The largest parts of the gap go with {listed(notable[:3])}."

    def _other_side(self) -> str:
        view = self._view
        audited = self.gap.audited
        who = view.names.rest
        if audited.excepted:
            who = f"those where {view.names.conditions(audited.group)}"
        elif audited.against:
            who = f"those where {view.names.conditions(audited.against)}"
            references = {line.attribute: (line.reference,) for line in view.result.scorecard}
            if audited.against.items() <= references.items():
                who += ", which is the reference"
        return (
            f"The group holds {view.words.headcount(audited.rows)}. The other side holds "
            f"{audited.other_rows:,}: {who}."
        )

    def _agreement(self) -> str:
        """How the shares stand to the adjusted ratio."""
        gap = self.gap
        if not gap.columns:
            return "The raw gap is too small to share out among the columns." if gap.auc else ""
        if self._result.model:
            return (
                f"The shares are of what the saved {self._result.model} makes of the columns. The "
                "adjusted ratio is of the decisions themselves, so the two may differ."
            )
        if self.adjusted is None:
            return "The shares reach beyond the people who can be compared, so they are a guess."
        if gap.unexplained < 0:
            return "The columns alone would give a wider gap than there is."
        if gap.unexplained > 1:
            return "The columns hide part of the gap, so more than all of it is unexplained."
        return f"The adjusted ratio leaves {gap.unexplained:.0%} of the gap unexplained."

    def _hidden_factor(self) -> str:
        if not (self.adjusted and self.adjusted.is_beyond(1) and self.gap.e_value):
            return ""
        return (
            "Something that is not in the table could account for what is left, if it were "
            f"{self.gap.e_value:.1f} times as common on one side and made the decision that many "
            "times as likely. That figure is called the E-value."
        )

    def _sampling(self) -> str:
        everyone = self.gap.audited.rows + self.gap.audited.other_rows
        if not 0 < self.gap.people_used < everyone:
            return ""
        people = self._view.words.people
        return f"Of the {everyone:,} {people}, the largest classes were sampled and weighted back."
