"""One finding in words: who, by how much, how surely, and what else bears on it."""

import math
import textwrap
from collections.abc import Iterator

from fairflag.auditing.estimates import Finding, Outcomes
from fairflag.report import figures
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.blocks import Table
from fairflag.report.wording import capitalised

MOST_VALUES_LISTED = 200
LONGEST_LABEL = 4000


class FindingSummary:
    """A finding's four counts, its figures, the sentences on them, and tables of detail."""

    def __init__(self, view: AuditView, finding: Finding) -> None:
        self.label, in_full = view.label(finding), view.label(finding, MOST_VALUES_LISTED)
        self.full_label = textwrap.shorten(in_full, LONGEST_LABEL, placeholder=" ...")
        self.sentence = statement(view, finding, f"these {view.words.people}")
        shown = view.disclosure.shows(finding)
        sides = {
            "This group": (finding.rows, finding.flagged),
            "Everyone else": (finding.other_rows, finding.other_flagged),
        }
        self.counts = Table.of("", [{"": s, **view.counts(*sides[s], shown)} for s in sides])
        self.rates = [k / n for n, k in sides.values() if shown and view.design.has_rates]
        self.figures = [("p-value", figures.p_value(finding.p_value, view.result.confidence))]
        self.remarks, self.details = [sureness(view, finding)], list[Table]()
        if shown:
            excess = (view.words.excess.capitalize(), f"{finding.excess:,.0f}")
            self.figures[:0] = [*view.ratios(finding).items(), excess]
            self.remarks += _remarks(view, finding)
            self.details += _details(view, finding)
        else:
            few = f"fewer than {view.words.headcount(view.result.min_group)}"
            self.remarks.append(f"Its figures are hidden: they would reveal those of {few}.")


def statement(view: AuditView, finding: Finding, who: str) -> str:
    """By how much the group, called `who`, is affected, in one sentence."""
    words, judged = view.words, finding.judged
    often = "more often than"
    if judged and math.isfinite(judged.ratio) and view.disclosure.shows(finding):
        often = f"{view.ratio(judged.ratio)} times as often as"
    if finding.complement:
        sentence = f"everyone else was {words.complement_verb} {often} {who}"
    else:
        sentence = f"{who} were {words.verb} {often} everyone else"
    if view.design.stratified:
        sentence = f"comparing {words.people} with {view.same}, {sentence}"
    return capitalised(f"among {words.among}, {sentence}." if words.among else f"{sentence}.")


def sureness(view: AuditView, finding: Finding) -> str:
    """Whether the data put the ratio above the tolerance, or only above 1."""
    if finding.beyond_tolerance:
        return f"The whole range is above the tolerance of {view.tolerance}."
    return f"The excess is real, but it may lie within the tolerance of {view.tolerance}."


def arithmetic(view: AuditView) -> str:
    """How a reader can redo a ratio from the four counts."""
    verb = view.words.verb.capitalize()
    quotient = "Flagged ÷ Sampled" if not view.design.has_rates else f"{verb} ÷ People"
    name = f"raw {view.rate_ratio_name}" if view.design.stratified else view.rate_ratio_name
    return (
        f"To redo the {name}, work out {quotient} on both lines and divide the first by the second."
    )


def _remarks(view: AuditView, finding: Finding) -> Iterator[str]:
    words = view.words
    if finding.excepted:
        yield f"These are the {view.subject(finding)}."
    if finding.other_flagged == 0:
        yield f"Nobody outside this group was {words.verb}, so its ratio is infinite."
    if finding.complement:
        own, rest = view.shares(finding)
        yield f"Its {words.complement} is {own}, against {rest} for everyone else."
    if finding.adds_to_parts is not None:
        yield (
            "The combination adds to its parts: each condition matters, given the others."
            if finding.adds_to_parts
            else "The combination adds nothing significant to its parts."
        )
    if finding.uncompared:
        yield (
            f"The adjusted ratio leaves out {words.headcount(finding.uncompared)} of this group, "
            "who had nobody with the same controls to be compared with."
        )
    if per_row := finding.per_row:
        yield (
            f"They have {per_row.rows_per_person:,.1f} rows each, against "
            f"{per_row.other_rows_per_person:,.1f} for everyone else."
        )
    if outcomes := finding.outcomes:
        yield _outcomes(view, outcomes)
    ratios = [cut.ratio for cut in finding.cutoffs if not cut.chosen and cut.ratio is not None]
    if ratios:
        ends = dict.fromkeys(view.ratio(end) for end in (min(ratios), max(ratios)))
        span = " to ".join(ends)
        yield f"At nearby cut-offs of the score, the {view.rate_ratio_name} is {span}."


def _outcomes(view: AuditView, outcomes: Outcomes) -> str:
    if min(outcomes.reviewed, outcomes.other_reviewed) < view.result.min_group:
        return "Too few flags have a known outcome to compare how often they proved right."
    own, rest = (
        f"{figures.percent(confirmed, reviewed)} ({confirmed:,} of {reviewed:,})"
        for confirmed, reviewed in [
            (outcomes.confirmed, outcomes.reviewed),
            (outcomes.other_confirmed, outcomes.other_reviewed),
        ]
    )
    return (
        f"Of its flags with a known outcome, {own} proved right, against {rest} of everyone else's."
    )


def _details(view: AuditView, finding: Finding) -> Iterator[Table]:
    if parts := [{"Group": view.label(part), **view.ratios(part)} for part in finding.parts]:
        filled = [row | {view.ratio_name: row[view.ratio_name] or HIDDEN} for row in parts]
        yield Table.of("Each condition by itself", filled)
    cutoffs = [
        {
            "Cut-off": f"{cut.threshold:,.6g}" + (" (used)" if cut.chosen else ""),
            "Share flagged": figures.percent(cut.share_flagged),
            view.rate_ratio_name.capitalize(): view.ratio(cut.ratio),
        }
        for cut in finding.cutoffs
    ]
    if len(cutoffs) > 1:
        yield Table.of("Had the score been cut elsewhere", cutoffs)
