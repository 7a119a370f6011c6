"""The report of an audit, which the terminal, the notebook, the page and the workbook lay out."""

from collections.abc import Iterator
from dataclasses import replace

from fairflag.auditing.result import AuditResult
from fairflag.report.audit import verdict
from fairflag.report.audit.cautions import cautions
from fairflag.report.audit.findings import findings_section
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.scorecard import MOST_LINES, Scorecard
from fairflag.report.audit.values import value_sections
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Fact, Form, Report, Section, Table, Verdict
from fairflag.report.wording import capitalised, flag_count, text_of
from fairflag.text import counted, listed


def audit_report(result: AuditResult, form: Form, descriptors: bool = False) -> Report:
    """What is said in this `form`. `descriptors` adds Davidson and Ravi's settings."""
    view = AuditView(result)
    scorecard, is_text = Scorecard(view), form == "text"
    said, chart = verdict.verdict(scorecard), scorecard.chart()
    sections = list(_sections(scorecard, form, descriptors))
    if chart.table and chart.table.rows[MOST_LINES:] and form in ("page", "notebook"):
        whole = replace(chart.table, title="", note="")
        sections.insert(0, Section("The whole scorecard", [whole], link="Scorecard"))
        chart = replace(
            chart, title=f"Scorecard: {MOST_LINES} of {len(scorecard.attributes):,} attributes"
        )
    said = said._replace(title=f"Verdict: {said.title.lower()}") if is_text else said
    searched = counted(result.search.groups, "group")
    names = listed((view.name(attribute.name) for attribute in view.cells.attributes), most=6)
    facts = [] if is_text else [("Searched", f"{searched}, made from {names}.")]
    report = report_on(view, "audit", form, said, sections, list(cautions(view)), facts)
    settings = result.settings | (
        {"descriptors": True} if descriptors and view.reading.source else {}
    )
    answers, hints = verdict.answers(view), verdict.hints(view)
    return replace(report, settings=settings, chart=chart, answers=answers, hints=hints)


def report_on(
    view: AuditView,
    verb: str,
    form: Form,
    said: Verdict,
    sections: list[Section],
    notes: list[str],
    facts: list[Fact],
) -> Report:
    """The report of an audit, or of a command that follows from one, with cautionary `notes`."""
    title, facts = view.design.naming.title, facts if form == "text" else _scope(view) + facts
    opening = title, flag_count(view.cells), view.reading, view.result.settings
    return Report(verb, *opening, said, sections, notes, facts, context=view)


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
