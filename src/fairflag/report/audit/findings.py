"""One finding in words: who, by how much, how surely, and what else bears on it."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace
from typing import Any

from fairflag.auditing.estimates import Estimate, Finding, Interval, Outcomes
from fairflag.report import figures
from fairflag.report.audit.view import WITHHELD, AuditView
from fairflag.report.blocks import Form, Section, Table
from fairflag.report.wording import capitalised

MOST_VALUES_LISTED = 200
LONGEST_LABEL = 4000
DOUBTFUL = "A count here is 0, and may stand for a small one that the table withholds."


def findings_section(view: AuditView, gaps: Mapping[str, Estimate], form: Form) -> Section:
    """Every finding, each set beside the one of the scorecard's `gaps` that it repeats."""
    parts: list[Section | Table] = []
    for number, finding in enumerate(view.result.findings, 1):
        heading, gap = f"{number}. {title(view, finding)}", gap_of(finding, gaps)
        if form == "workbook":
            details = _details(view, finding) if view.disclosure.shows(finding) else ()
            parts += [replace(t, title=f"Finding {number}. {t.title}") for t in details]
        else:
            parts.append(Section(heading, list(_card(view, finding, gap, form))))
    if form == "workbook":
        parts.insert(0, Table.of("", [_record(view, finding) for finding in view.result.findings]))
    verb, name = capitalised(view.words.verb), "raw ratio" if view.design.stratified else "ratio"
    quotient = f"{verb} ÷ {capitalised(view.words.people) if view.design.has_rates else 'Sampled'}"
    lead = (
        f"To redo the {name}, work out {quotient} on both lines and divide the first by the "
        f"second.{' Groups can overlap, so do not add them up.' * (len(parts) > 1)}"
    )
    return Section("Findings", parts, lead, "Findings")


def gap_of(finding: Finding, gaps: Mapping[str, Estimate]) -> Estimate | None:
    """The one of the `gaps` that is about the same people."""
    gap = gaps.get(next(iter(finding.group)))
    return gap if gap and gap.group == finding.group and not finding.excepted else None


def title(view: AuditView, finding: Finding, most: int = 5) -> str:
    """The comparison, or else the few who were spared."""
    if few := _spared(view, finding, most):
        return f"{few} were {view.words.verb} {view.spared} often"
    return view.label(finding, most, view.rest)


def statement(view: AuditView, found: Estimate) -> str:
    """Who is burdened and by how much, in one sentence that ignores any controls."""
    words, few, others = view.words, _spared(view, found), view.others(found.against)
    times = complement = ""
    if view.disclosure.shows(found):
        times = _times(view, found.interval)
        complement = _times(view, found.complement) if view.rests_on_complement(found) else ""
    often = f"{times} as often as" if times else f"{view.burdened} often than"
    sentence = f"{view.people(found.group, found.excepted)} were {words.verb} {often} {others}"
    if few:
        sentence = f"{few} were {words.verb} {view.spared} often than {others}"
    if complement:  # By its noun, as "were not approved 0.75 times as often" reads two ways.
        sentence += (
            f", {'and their' if few else 'whose'} {words.complement} is {complement} as high"
        )
    elif few and times:
        sentence += f", who were {words.verb} {times} as often"
    return capitalised(f"{sentence}.")


def preface(view: AuditView) -> str:
    """Whom the statements are about, if not everyone."""
    words = view.words
    parts = [f"among {words.among}"] * bool(words.among)
    parts += [f"comparing {words.people} with {view.same}"] * view.design.stratified
    return capitalised(f"{', and '.join(parts)}:") if parts else ""


def doubts(view: AuditView, groups: Iterable[Estimate]) -> list[str]:
    """A warning, if a count behind these ratios may not be what it seems."""
    sides = [side for group in groups if view.disclosure.shows(group) for side in _sides(group)]
    is_doubtful = view.cells.reading.doubtful_zeros and any(k in (0, n) for n, k in sides)
    return [DOUBTFUL] if is_doubtful else []


def _card(view: AuditView, finding: Finding, gap: Estimate | None, form: Form) -> Iterator[Any]:
    shown, names = view.disclosure.shows(finding), ["This group", capitalised(view.rest)]
    if finding.against:
        names[1] = "Compared with"
    elif _spared(view, finding):
        names.reverse()
    sides = _sides(finding)
    rows = [{"": name, **view.counts(*sides[at], shown)} for at, name in enumerate(names)]
    fullest = max(flags / size for size, flags in sides) * view.design.has_rates
    if form != "text":
        yield f"{preface(view)} {statement(view, finding)}".strip()
    yield from (_figures(view, finding), Table.of("", rows, kind="counts", fullest=fullest))
    if not shown:
        yield WITHHELD
        return
    yield list(_remarks(view, finding, gap))
    if form != "text":
        yield from _details(view, finding)
        if len(full := title(view, finding, MOST_VALUES_LISTED)) > len(title(view, finding)):
            yield f"In full: {textwrap.shorten(full, LONGEST_LABEL, placeholder=' ...')}."


def _sides(group: Estimate) -> list[tuple[int, int]]:
    return [(group.rows, group.flagged), (group.other_rows, group.other_flagged)]


def _figures(view: AuditView, finding: Finding) -> dict[str, str]:
    excess = {capitalised(view.words.excess): figures.count(abs(finding.excess))}
    facts = view.ratios(finding) | excess if view.disclosure.shows(finding) else {}
    return facts | {"p-value": figures.p_value(finding.p_value, view.result.confidence)}


def _record(view: AuditView, finding: Finding) -> dict[str, str]:
    own, other = (view.counts(*side, view.disclosure.shows(finding)) for side in _sides(finding))
    other = {f"Others: {heading}": text for heading, text in other.items()}
    label = view.label(finding, MOST_VALUES_LISTED, view.rest)
    return {"Group": label, **own, **other, **_figures(view, finding)}


def _times(view: AuditView, interval: Interval | None) -> str:
    ratio = interval.ratio if interval else 0
    return f"{view.ratio(ratio)} times" if 0 < ratio < math.inf else ""


def _spared(view: AuditView, finding: Estimate, most: int = 3) -> str:
    """Those outside a group that is "everyone except these few". Empty for any other group."""
    own = view.design.population(finding.rows, finding.flagged)
    everyone = view.design.population(view.result.rows, view.result.flagged)
    is_list = [len(values) > 1 for values in finding.group.values()] == [True]
    if (finding.excepted or is_list) and 2 * own > everyone:
        return view.people(finding.group, not finding.excepted, most)
    return ""


def _remarks(view: AuditView, finding: Finding, gap: Estimate | None) -> Iterator[str]:
    words = view.words
    if gap and view.disclosure.shows(gap) and gap.other_rows != finding.other_rows:
        yield (
            f"The ratio is {view.ratio(finding.ratio)} against {view.others(finding.against)}, and "
            f"on the scorecard {view.ratio(gap.ratio)} against only {view.others(gap.against)}."
        )
    if finding.beyond_tolerance:
        which = f" of the {view.complement_name}" if view.rests_on_complement(finding) else ""
        yield f"The whole range{which} is {view.beyond} {view.limit_name}."
    else:
        yield f"The gap is real, but it may lie within {view.limit_name}."
    if finding.excepted:
        yield f"The burden is on the {view.people(finding.group, True)}."
    if finding.other_flagged == 0:
        yield f"Nobody on the second line was {words.verb}, so the ratio is infinite."
    yield from doubts(view, [finding])
    if finding.complement and (view.rests_on_complement(finding) or view.words.among):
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
        return "Too few outcomes are known to compare how often the decision proved right."
    sides = astuple(outcomes)[:2], astuple(outcomes)[2:]
    own, rest = (f"{figures.percent(right, of)} ({right:,} of {of:,})" for of, right in sides)
    return f"Of those {view.words.flag} with a known outcome, {own} proved right, against {rest}."


def _details(view: AuditView, finding: Finding) -> Iterator[Table]:
    parts = [{"Group": view.label(part)} | view.ratios_if_shown(part) for part in finding.parts]
    if parts:
        yield Table.of(f"Each condition by itself, against {view.rest}", parts)
    cutoffs = [
        {
            "Cut-off": f"{cut.threshold:,.6g}" + (" (used)" if cut.chosen else ""),
            f"Share {view.words.flag}": figures.percent(cut.share_flagged),
            "Ratio": view.ratio(cut.ratio),
        }
        for cut in finding.cutoffs
    ]
    if len(cutoffs) > 1:
        yield Table.of("Had the score been cut elsewhere", cutoffs)
