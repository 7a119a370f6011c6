"""Each disparity in full: its figures, the counts that give them, and what else bears on it."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fairflag.auditing.estimates import Estimate, Finding
from fairflag.report import figures
from fairflag.report.audit.comparisons import Compared, LimitStatus
from fairflag.report.audit.outcomes import hit_rates
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import FIGURES_HIDDEN, AuditView
from fairflag.report.audit.zeros import doubt_of_zeros
from fairflag.report.blocks import Form, Section, TextTable
from fairflag.report.wording import capitalised

# A finding's values are listed in full up to these limits. The JSON has any more.
MOST_VALUES_LISTED = 200
LONGEST_LIST = 4000


def findings_section(scorecard: Scorecard, form: Form) -> Section:
    """The disparities, in the order of page one."""
    view = scorecard.view
    found = scorecard.comparisons.disparities
    parts: list[Section | TextTable] = []
    if form == "workbook":
        parts.append(TextTable.of("", [_row(view, each) for each in found]))
    for number, each in enumerate(found, 1):
        if form == "workbook":
            details = _details(view, each)
            parts += [replace(table, title=f"Finding {number}. {table.title}") for table in details]
        else:
            heading = f"{number}. {view.names.heading(each.estimate)}"
            parts.append(Section(heading, list(_card(scorecard, each, form))))

    ratio = "raw ratio" if view.design.stratified else "ratio"
    divisor = capitalised(view.words.people) if view.design.has_rates else "Sampled"
    lead = (
        f"To redo the {ratio}, work out {capitalised(view.lead.verb)} ÷ {divisor} on both lines, "
        "and divide the first by the second."
    )
    if view.is_weighted:
        lead = f"The {ratio} is the first weighted rate divided by the second."
    if len(found) > 1:
        lead += " Groups can overlap, so do not add them up."
    return Section("Findings", parts, lead, "Findings")


def _card(scorecard: Scorecard, compared: Compared, form: Form) -> Iterator[Any]:
    view = scorecard.view
    estimate = compared.estimate
    if not view.shows(estimate):
        yield [f"{scorecard.status(compared)}.", FIGURES_HIDDEN]
        return
    if form != "text":
        yield view.statement(estimate).text
    yield _figures(view, compared)
    yield _counts(view, estimate)
    yield list(filter(None, _remarks(scorecard, compared)))
    if form == "text":
        return
    yield from _details(view, compared)
    in_full = view.names.heading(estimate, MOST_VALUES_LISTED)
    if in_full != view.names.heading(estimate):
        yield f"In full: {textwrap.shorten(in_full, LONGEST_LIST, placeholder=' ...')}."


def _own_finding(compared: Compared) -> Finding | None:
    """The audit's finding, if it has just the two sides that are shown."""
    finding = compared.finding
    shown = compared.estimate
    if finding and (finding.group, finding.other_rows) == (shown.group, shown.other_rows):
        return finding
    return None


def _figures(view: AuditView, compared: Compared) -> dict[str, str]:
    facts = {name: text for name, text in view.ratios(compared.estimate).items() if text}
    finding = _own_finding(compared)
    if finding and view.shows(compared.estimate):
        facts[capitalised(view.words.excess)] = figures.count(abs(finding.excess))
        facts["p-value"] = figures.p_value(finding.p_value, view.result.confidence)
    return facts


def _counts(view: AuditView, estimate: Estimate) -> TextTable:
    names = view.names.sides(estimate, most=2)
    own = names.own if names.column else capitalised(names.own)
    other = capitalised(names.other) if names.other == view.names.rest else names.other
    rows = [
        {"": own, **view.counts(estimate.rows, estimate.flagged, estimate.rate)},
        {
            "": other,
            **view.counts(estimate.other_rows, estimate.other_flagged, estimate.other_rate),
        },
    ]
    fullest = max(view.rates(estimate)) if view.design.has_rates and not view.words.events else 0
    return TextTable.of("", rows, kind="counts", bars=view.rate_name, fullest=fullest)


def _row(view: AuditView, compared: Compared) -> dict[str, str]:
    """A finding as one row of a workbook."""
    estimate = compared.estimate
    is_shown = view.shows(estimate)
    others = view.counts(estimate.other_rows, estimate.other_flagged, estimate.other_rate, is_shown)
    return {
        "Comparison": view.names.heading(estimate, MOST_VALUES_LISTED),
        **view.counts(estimate.rows, estimate.flagged, estimate.rate, is_shown),
        **{f"Others: {heading}": text for heading, text in others.items()},
        **_figures(view, compared),
    }


def _remarks(scorecard: Scorecard, compared: Compared) -> Iterator[str]:
    view = scorecard.view
    estimate = compared.estimate
    status = scorecard.status(compared)
    if compared.status == LimitStatus.BEYOND:
        # A status that speaks of two rates already says which of them is sure.
        ending = "" if view.needs_other_side(estimate) else ", even allowing for chance"
        yield f"{status}{ending}."
    else:
        yield f"{status}. The gap is real, but the range reaches back inside the limit."
    if scorecard.comparisons.is_about_unrecorded(estimate):
        yield "This gap concerns a value that was not recorded, which may stand for any group."
    yield doubt_of_zeros(view, [compared])
    yield hit_rates(scorecard, estimate)
    if estimate.per_row:
        own = estimate.per_row.rows_per_person
        other = estimate.per_row.other_rows_per_person
        yield f"They have {own:,.1f} rows each, against {other:,.1f}."
    finding = _own_finding(compared)
    if finding:
        yield from _remarks_of_the_search(view, finding)


def _remarks_of_the_search(view: AuditView, finding: Finding) -> Iterator[str]:
    if finding.adds_to_parts:
        yield "The combination adds to its parts: each condition matters, given the others."
    elif finding.adds_to_parts is not None:
        yield "The combination could not be shown to add anything to its parts."
    if finding.uncompared:
        yield (
            f"The adjusted ratio leaves out {view.words.headcount(finding.uncompared)} of this "
            f"group, with nobody of {view.names.alike} to be compared with."
        )
    nearby = [cut.ratio for cut in finding.cutoffs if not cut.chosen and cut.ratio is not None]
    if nearby and view.lead is view.audited:
        ends = dict.fromkeys([view.ratio(min(nearby)), view.ratio(max(nearby))])
        yield f"At nearby cut-offs of the score, the ratio is {' to '.join(ends)}."


def _details(view: AuditView, compared: Compared) -> Iterator[TextTable]:
    finding = compared.finding
    if finding is None or not view.shows(finding):
        return
    if finding.parts:
        rows = [
            {"Comparison": view.names.heading(part), **view.ratios(part)} for part in finding.parts
        ]
        yield TextTable.of("Each condition by itself", rows)
    if len(finding.cutoffs) < 2:
        return
    rows = []
    for cut in finding.cutoffs:
        row = {"Cut-off": f"{cut.threshold:,.6g}" + (" (used)" if cut.chosen else "")}
        if view.disclosure.shows_total:
            row[f"Share {view.words.flag}"] = figures.percent(cut.share_flagged)
        rows.append(row | {f"Ratio of the {view.audited.rate}": view.ratio(cut.ratio)})
    title = "Had the score been cut elsewhere"
    if not _own_finding(compared):
        title += f" ({view.names.heading(finding, most=2)})"
    yield TextTable.of(title, rows)
