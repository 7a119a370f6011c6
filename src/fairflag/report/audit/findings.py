"""One finding in words: who, by how much, how surely, and what else bears on it."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import astuple

from fairflag.auditing.estimates import Finding, Interval, Outcomes
from fairflag.report import figures
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.blocks import Table
from fairflag.report.wording import capitalised, describe_people

MOST_VALUES_LISTED = 200
LONGEST_LABEL = 4000


class FindingSummary:
    """A finding's four counts, its figures, the sentences on them, and tables of detail."""

    def __init__(self, view: AuditView, finding: Finding) -> None:
        self.label, in_full = title(view, finding), title(view, finding, MOST_VALUES_LISTED)
        self.full_label = textwrap.shorten(in_full, LONGEST_LABEL, placeholder=" ...")
        self.sentence = statement(view, finding)
        shown, names = view.disclosure.shows(finding), ["This group", "Everyone else"]
        if finding.against:
            names[1] = "Compared with"
        elif _spared(view, finding):
            names.reverse()
        sides = (finding.rows, finding.flagged), (finding.other_rows, finding.other_flagged)
        rows = [{"": name, **view.counts(*sides[at], shown)} for at, name in enumerate(names)]
        self.counts = Table.of("", rows)
        self.rates = [flags / size for size, flags in sides if shown and view.design.has_rates]
        self.figures = [("p-value", figures.p_value(finding.p_value, view.result.confidence))]
        self.remarks, self.details = [sureness(view, finding)], list[Table]()
        if shown:
            excess = (view.words.excess.capitalize(), f"{abs(finding.excess):,.0f}")
            self.figures[:0] = [*view.ratios(finding).items(), excess]
            self.remarks += _remarks(view, finding)
            self.details += _details(view, finding)
        else:
            few = f"fewer than {view.words.headcount(view.result.min_group)}"
            self.remarks.append(f"Its figures are hidden: they would reveal those of {few}.")


def title(view: AuditView, finding: Finding, most: int = 5) -> str:
    """The group, or else the few who were spared."""
    if few := _spared(view, finding, most):
        return f"{few} were {view.words.verb} {view.spared} often"
    return view.label(finding, most)


def statement(view: AuditView, finding: Finding) -> str:
    """Who is burdened and by how much, in one sentence."""
    words, few, others = view.words, _spared(view, finding), view.others(finding)
    ratio = complement = None
    if view.disclosure.shows(finding):
        ratio = _times(view, finding.interval)
        complement = view.rests_on_complement(finding) and _times(view, finding.complement)
    if few:
        sentence = f"{few} were {words.verb} {view.spared} often than everyone else"
        if complement:
            sentence += f", and {words.complement_verb} {complement}"
        elif ratio:
            sentence += f", who were {words.verb} {ratio}"
    else:
        often = f"{ratio} as" if ratio else f"{view.burdened} often than"
        sentence = f"{view.subject(finding)} were {words.verb} {often} {others}"
        sentence += f", who were {words.complement_verb} {complement}" if complement else ""
    if view.design.stratified:
        sentence = f"comparing {words.people} with {view.same}, {sentence}"
    return capitalised(f"among {words.among}, {sentence}." if words.among else f"{sentence}.")


def sureness(view: AuditView, finding: Finding) -> str:
    """Whether the data put the ratio beyond the tolerance, or only beyond 1."""
    if not finding.beyond_tolerance:
        return f"The gap is real, but it may lie within {view.limit_name}."
    which = f" of the {view.complement_name}" if view.rests_on_complement(finding) else ""
    return f"The whole range{which} is {view.beyond} {view.limit_name}."


def arithmetic(view: AuditView) -> str:
    """How a reader can redo a ratio from the four counts."""
    verb, name = view.words.verb.capitalize(), "raw ratio" if view.design.stratified else "ratio"
    quotient = f"{verb} ÷ {view.words.people.capitalize() if view.design.has_rates else 'Sampled'}"
    return (
        f"To redo the {name}, work out {quotient} on both lines and divide the first by the second."
    )


def _times(view: AuditView, interval: Interval | None) -> str:
    ratio = interval.ratio if interval else 0
    return f"{view.ratio(ratio)} times as often" if 0 < ratio < math.inf else ""


def _spared(view: AuditView, finding: Finding, most: int = 3) -> str:
    """Those outside a group that is "everyone except these few". Empty for any other group."""
    own = view.design.population(finding.rows, finding.flagged)
    everyone = view.design.population(view.result.rows, view.result.flagged)
    is_list = [len(values) > 1 for values in finding.group.values()] == [True]
    if (finding.excepted or is_list) and 2 * own > everyone:
        return describe_people(finding.group, not finding.excepted, view.cells.attributes, most)
    return ""


def _remarks(view: AuditView, finding: Finding) -> Iterator[str]:
    words = view.words
    if finding.excepted:
        yield f"The burden is on the {view.subject(finding)}."
    if finding.other_flagged == 0:
        yield f"Nobody on the second line was {words.verb}, so the ratio is infinite."
    sides = (finding.rows, finding.flagged), (finding.other_rows, finding.other_flagged)
    if view.cells.reading.doubtful_zeros and any(flags in (0, size) for size, flags in sides):
        yield "A count here is 0, and may stand for a small one that the table withholds."
    if finding.complement:
        own, rest = view.shares(finding, complement=True)
        yield (
            f"The {words.complement} is {own} on the first line and {rest} on the second. The "
            f"{view.complement_name}, second over first, is {view.ratio(finding.complement.ratio)} "
            f"({view.span(finding.complement)})."
        )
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
        each, other = per_row.rows_per_person, per_row.other_rows_per_person
        yield f"They have {each:,.1f} rows each, against {other:,.1f}."
    if outcomes := finding.outcomes:
        yield _outcomes(view, outcomes)
    ratios = [cut.ratio for cut in finding.cutoffs if not cut.chosen and cut.ratio is not None]
    if ratios:
        ends = dict.fromkeys(view.ratio(end) for end in (min(ratios), max(ratios)))
        yield f"At nearby cut-offs of the score, the ratio is {' to '.join(ends)}."


def _outcomes(view: AuditView, outcomes: Outcomes) -> str:
    if min(outcomes.reviewed, outcomes.other_reviewed) < view.result.min_group:
        return "Too few flags have a known outcome to compare how often they proved right."
    sides = astuple(outcomes)[:2], astuple(outcomes)[2:]
    own, rest = (f"{figures.percent(right, of)} ({right:,} of {of:,})" for of, right in sides)
    return f"Of the flags with a known outcome, {own} proved right, against {rest}."


def _details(view: AuditView, finding: Finding) -> Iterator[Table]:
    hidden, shows = {view.ratio_name: HIDDEN}, view.disclosure.shows
    parts = [
        {"Group": view.label(p)} | (view.ratios(p) if shows(p) else hidden) for p in finding.parts
    ]
    if parts:
        yield Table.of("Each condition by itself", parts)
    cutoffs = [
        {
            "Cut-off": f"{cut.threshold:,.6g}" + (" (used)" if cut.chosen else ""),
            "Share flagged": figures.percent(cut.share_flagged),
            "Ratio": view.ratio(cut.ratio),
        }
        for cut in finding.cutoffs
    ]
    if len(cutoffs) > 1:
        yield Table.of("Had the score been cut elsewhere", cutoffs)
