"""One finding in words: who, by how much, how surely, and what else bears on it."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from fairflag.auditing.estimates import Finding, Outcomes
from fairflag.report import figures
from fairflag.report.audit.design import HIDDEN, Design
from fairflag.report.blocks import Fact, Table
from fairflag.report.wording import capitalised, text_of
from fairflag.text import listed

MOST_VALUES_LISTED = 200
LONGEST_LABEL = 4000


@dataclass(frozen=True)
class FindingSummary:
    """A finding's four counts, its figures, the sentences on them, and tables of detail."""

    label: str
    full_label: str
    sentence: str
    counts: Table
    rates: list[float | None]
    figures: list[Fact]
    remarks: list[str]
    details: list[Table]


def summarise_finding(design: Design, finding: Finding) -> FindingSummary:
    """Everything that is said of one finding."""
    shown = design.disclosure.shows(finding)
    sides = [
        ["This group", *design.counts(finding.rows, finding.flagged, shown)],
        ["Everyone else", *design.counts(finding.other_rows, finding.other_flagged, shown)],
    ]
    facts = [("p-value", figures.p_value(finding.p_value, design.result.confidence))]
    remarks, details = [sureness(design, finding)], []
    if shown:
        excess = (design.terms.excess.capitalize(), f"{finding.excess:,.0f}")
        facts = [*design.ratios(finding), excess, *facts]
        remarks += _remarks(design, finding)
        details = [table for table in _details(design, finding) if table.rows]
    else:
        remarks.append(f"Its figures are hidden: they would reveal those of {_few(design)}.")
    return FindingSummary(
        design.label(finding),
        textwrap.shorten(
            design.label(finding, MOST_VALUES_LISTED), LONGEST_LABEL, placeholder=" ..."
        ),
        statement(design, finding, "these people"),
        Table("", ["", *design.count_titles], sides),
        _rates(finding) if shown and not design.sampled else [None, None],
        facts,
        remarks,
        details,
    )


def statement(design: Design, finding: Finding, who: str) -> str:
    """By how much the group, called `who`, is affected, in one sentence."""
    terms, judged = design.terms, finding.judged
    often = "more often than"
    if judged and math.isfinite(judged.ratio) and design.disclosure.shows(finding):
        often = f"{design.ratio(judged.ratio)} times as often as"
    if finding.complement:
        sentence = f"everyone else was {terms.complement_verb} {often} {who}"
    else:
        sentence = f"{who} were {terms.verb} {often} everyone else"
    if design.cells.controls:
        same = f"the same {listed(map(text_of, design.cells.controls), most=3)}"
        sentence = f"comparing people with {same}, {sentence}"
    return capitalised(f"among {terms.among}, {sentence}." if terms.among else f"{sentence}.")


def sureness(design: Design, finding: Finding) -> str:
    """Whether the data put the ratio above the tolerance, or only above 1."""
    if finding.beyond_tolerance:
        return f"The whole range is above the tolerance of {design.tolerance}."
    return f"The excess is real, but it may lie within the tolerance of {design.tolerance}."


def arithmetic(design: Design) -> str:
    """How a reader can redo a ratio from the four counts."""
    verb = design.terms.verb.capitalize()
    quotient = "Flagged ÷ Sampled" if design.sampled else f"{verb} ÷ People"
    name = f"raw {design.rate_ratio_name}" if design.cells.controls else design.rate_ratio_name
    return (
        f"To redo the {name}, work out {quotient} on both lines and divide the first by the second."
    )


def _rates(finding: Finding) -> list[float | None]:
    return [finding.flagged / finding.rows, finding.other_flagged / finding.other_rows]


def _remarks(design: Design, finding: Finding) -> Iterator[str]:
    terms = design.terms
    if finding.excepted:
        yield f"These are the {design.subject(finding)}."
    if finding.other_flagged == 0:
        yield f"Nobody outside this group was {terms.verb}, so its ratio is infinite."
    if finding.complement:
        own, rest = design.shares(finding)
        yield f"Its {terms.complement} is {own}, against {rest} for everyone else."
    if finding.adds_to_parts is not None:
        yield (
            "The combination adds to its parts: each condition matters, given the others."
            if finding.adds_to_parts
            else "The combination adds nothing significant to its parts."
        )
    if finding.uncompared:
        yield (
            f"The adjusted ratio leaves out {figures.people(finding.uncompared)} of this group, "
            "who had nobody with the same controls to be compared with."
        )
    if per_row := finding.per_row:
        yield (
            f"They have {per_row.rows_per_person:,.1f} rows each, against "
            f"{per_row.other_rows_per_person:,.1f} for everyone else."
        )
    if outcomes := finding.outcomes:
        yield _outcomes(design, outcomes)
    ratios = [cut.ratio for cut in finding.cutoffs if not cut.chosen and cut.ratio is not None]
    if ratios:
        ends = dict.fromkeys(design.ratio(end) for end in (min(ratios), max(ratios)))
        span = " to ".join(ends)
        yield f"At nearby cut-offs of the score, the {design.rate_ratio_name} is {span}."


def _outcomes(design: Design, outcomes: Outcomes) -> str:
    if min(outcomes.reviewed, outcomes.other_reviewed) < design.result.min_group:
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


def _details(design: Design, finding: Finding) -> Iterator[Table]:
    titles = [title for title, _ in design.ratios(finding)]
    parts = [
        [design.label(part), *(text for _, text in design.ratios(part))]
        if design.disclosure.shows(part)
        else [design.label(part), HIDDEN, *[""] * (len(titles) - 1)]
        for part in finding.parts
    ]
    yield Table("Each condition by itself", ["Group", *titles], parts)
    cutoffs = [
        [
            f"{cut.threshold:,.6g}" + (" (used)" if cut.chosen else ""),
            figures.percent(cut.share_flagged),
            design.ratio(cut.ratio),
        ]
        for cut in finding.cutoffs
    ]
    table = Table(
        "Had the score been cut elsewhere",
        ["Cut-off", "Share flagged", design.rate_ratio_name.capitalize()],
        cutoffs,
    )
    if len(cutoffs) > 1:
        yield table.without("Share flagged") if design.sampled else table


def _few(design: Design) -> str:
    return f"fewer than {figures.people(design.result.min_group)}"
