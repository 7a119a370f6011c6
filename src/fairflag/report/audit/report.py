"""The report of an audit, which the terminal, the notebook, the page and the workbook lay out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.report.audit.cautions import audit_cautions
from fairflag.report.audit.conclusion import audit_hints, audit_summary
from fairflag.report.audit.each import parts_chart, parts_section
from fairflag.report.audit.findings import findings_section
from fairflag.report.audit.heat_map import heat_map_of
from fairflag.report.audit.impact import impact_section
from fairflag.report.audit.scorecard import MOST_LINES, Scorecard, scorecard_of
from fairflag.report.audit.terms import allowed_for, limit_sentences, scope_facts
from fairflag.report.audit.values import value_sections
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Form, Report, Section, TextTable
from fairflag.text import counted


def audit_report(result: AuditResult, form: Form, descriptors: bool = False) -> Report:
    """What is said in this `form`. `descriptors` adds Davidson and Ravi's tests."""
    scorecard = scorecard_of(result)
    view = scorecard.view
    report = begin_report(view, "audit", form, result.settings)
    report.summary = audit_summary(scorecard)
    report.charts = scorecard.charts()
    if scorecard.parts and form in ("page", "notebook"):
        report.charts += parts_chart(scorecard)
    report.cautions += audit_cautions(scorecard)
    report.hints += audit_hints(view)
    if form in ("page", "notebook") and len(scorecard.lines) > MOST_LINES:
        _continue_scorecard(report, len(scorecard.lines))
    report.sections += _sections(scorecard, form)
    if descriptors:
        from fairflag.report.audit.descriptors import descriptor_section

        report.sections.append(descriptor_section(scorecard, form))
        if view.reading.source:  # It is an option of the command, and no keyword.
            report.settings = result.settings | {"descriptors": True}
    if form == "text":
        report.summary = replace(report.summary, title=f"Verdict: {report.summary.title.lower()}")
    else:
        groups = counted(result.search.groups, "group")
        report.scope.append(
            ("Compared", f"{groups}, made from {view.names.columns(result.attributes)}.")
        )
    return report


def begin_report(view: AuditView, verb: str, form: Form, settings: Mapping[str, Any]) -> Report:
    """The opening of an audit's report, or that of a command that follows from one."""
    scope = list(scope_facts(view))
    if form == "text":  # It has just read the input back.
        scope = [("Allowed for", allowed_for(view))] if allowed_for(view) else []
    return Report(
        verb,
        view.opening,
        view.reading,
        settings,
        title=view.cells.naming.title,
        context=view,
        limit=limit_sentences(view),
        scope=scope,
    )


def _continue_scorecard(report: Report, lines: int) -> None:
    """Give all of a scorecard that is too long for page one."""
    chart = report.charts[0]
    assert chart.table is not None
    whole = replace(chart.table, title="", note="")
    report.sections.append(Section("The whole scorecard", [whole], link="Scorecard"))
    report.charts[0] = replace(chart, title=f"Scorecard: the first {MOST_LINES} of {lines:,} lines")


def _sections(scorecard: Scorecard, form: Form) -> Iterator[Section]:
    view = scorecard.view
    result = view.result
    if result.findings:
        yield findings_section(scorecard, form)
    if scorecard.parts:
        yield parts_section(scorecard, form)
    if result.impact_ratios:
        yield impact_section(view, form)
    yield from _listing(
        view, "Real differences, estimated to be within the limit", result.minor_differences
    )
    if not result.findings:
        yield from _listing(
            view, "The comparisons that are least certain", result.clearance.not_cleared
        )
    heat = heat_map_of(scorecard) if form in ("page", "workbook") else None
    if heat:
        yield Section(heat.title, [heat], link="Heat map")
    if form != "notebook":
        yield from value_sections(scorecard, form)


def _listing(view: AuditView, title: str, comparisons: Sequence[Estimate]) -> Iterator[Section]:
    rows = [
        {
            "Comparison": view.names.heading(each),
            **view.counts(each.rows, each.flagged, each.rate),
            **view.ratios(each),
        }
        for each in comparisons
        if view.shows(each) and each.interval
    ]
    if rows:
        yield Section(title, [TextTable.of("", rows)])
