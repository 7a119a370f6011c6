"""The report of an audit, which the terminal, the notebook, the page and the workbook lay out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fairflag.auditing.result import AuditResult
from fairflag.report.audit import verdict
from fairflag.report.audit.cautions import cautions
from fairflag.report.audit.findings import findings_section
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.scorecard import MOST_LINES, Scorecard
from fairflag.report.audit.values import value_sections
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Fact, Form, Report, Section, Table
from fairflag.report.wording import capitalised, flag_count, text_of
from fairflag.text import counted, listed


def audit_report(result: AuditResult, form: Form, descriptors: bool = False) -> Report:
    """What is said in this `form`. `descriptors` adds Davidson and Ravi's settings."""
    view = AuditView(result)
    scorecard, report = Scorecard(view), begin_report(view, "audit", form, result.settings)
    report.verdict, report.chart = verdict.verdict(scorecard), scorecard.chart()
    report.answers, report.hints = verdict.answers(view), verdict.hints(view)
    report.cautions += cautions(view)
    if form in ("page", "notebook") and (table := report.chart.table) and table.rows[MOST_LINES:]:
        whole = replace(table, title="", note="")
        report.sections.append(Section("The whole scorecard", [whole], link="Scorecard"))
        title = f"Scorecard: {MOST_LINES} of {len(scorecard.attributes):,} attributes"
        report.chart = replace(report.chart, title=title)
    report.sections += _sections(scorecard, form, descriptors)
    if form == "text":
        report.verdict = report.verdict._replace(title=f"Verdict: {report.verdict.title.lower()}")
    else:
        groups, names = counted(result.search.groups, "group"), map(view.name, result.attributes)
        report.scope.append(("Searched", f"{groups}, made from {listed(names, most=6)}."))
    if descriptors and view.reading.source:
        report.settings = result.settings | {"descriptors": True}
    return report


def begin_report(view: AuditView, verb: str, form: Form, settings: Mapping[str, Any]) -> Report:
    """The opening of an audit's report, or that of a command that follows from one."""
    title, scope = view.cells.naming.title, [] if form == "text" else _scope(view)
    return Report(verb, flag_count(view.cells), view.reading, settings, title, view, scope=scope)


def _scope(view: AuditView) -> list[Fact]:
    """What was audited, in no word of the command line's."""
    settings, flag = view.reading.settings, capitalised(view.words.flag)
    facts = [(capitalised(view.words.people), flag_count(view.cells))]
    if column := settings.get("flag") or settings.get("flagged_count"):
        values = listed((view.value(column, v) for v in settings.get("flagged", ())), "or", most=6)
        name = view.name(column)
        facts.append((flag, f"{name} is {values}." if values else f"as the column {name} says."))
    elif column := settings.get("score"):
        end, side = ("lowest", "less") if settings.get("low_is_outlier") else ("highest", "more")
        top = settings.get("top")
        cut = f"among the {end} {top}" if top else f"{settings['threshold']:.12g} or {side}"
        facts.append((flag, f"{view.name(column)} is {cut}."))
    if where := settings.get("where"):
        facts.append(("Only where", f"{listed(map(text_of, where), most=6)}."))
    return facts


def _sections(scorecard: Scorecard, form: Form, descriptors: bool) -> Iterator[Section]:
    view, result = scorecard.view, scorecard.view.result
    if result.findings:
        yield findings_section(view, scorecard.disparities, form)
    not_cleared = () if result.findings else result.clearance.not_cleared
    for heading, groups in [
        ("Real differences, at a ratio within the tolerance", result.minor_differences),
        ("Not cleared: the groups that could hide the most", not_cleared),
    ]:
        rows = [
            {"Group": view.label(group, rest=view.rest), **view.counts(group.rows, group.flagged)}
            | view.ratios(group)
            for group in filter(view.disclosure.shows, groups)
        ]
        yield from [Section(heading, [Table.of("", rows)])] if rows else ()
    if form in ("page", "workbook") and (heat := heat_map(view, scorecard.attributes)):
        yield Section(heat.title, [heat], heat.note, "Heat map")
    if form != "notebook":
        yield from value_sections(view, scorecard.attributes, form)
    if descriptors or form == "page":
        from fairflag.report.audit.descriptors import descriptor_section

        yield descriptor_section(view, form, descriptors)
