"""The report of a comparison, which the terminal, the page and the workbook lay out."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.blocks import Fact, Form, Line, Report, Section
from fairflag.report.comparison import tables
from fairflag.report.comparison.charts import fairness_chart, trade_offs
from fairflag.report.comparison.conclusion import comparison_limit, comparison_summary
from fairflag.report.comparison.view import ComparisonView
from fairflag.report.console import INDENT, WIDTH
from fairflag.report.fit import column_facts
from fairflag.report.wording import paragraph
from fairflag.settings.spelling import option_words
from fairflag.text import counted, listed, printable

_EACH_METHOD = (
    "Evening out one group can burden another, so each method's flags are audited afresh. D1 to D5 "
    "are the five aims that the authors of FairOD set for a detector."
)
_QUOTE_THE_LOWEST_RATE = ("D3", "D4", "D5")  # Of any group, however small.


def comparison_report(comparison: Comparison, form: Form) -> Report:
    """What is said in this `form`."""
    view = ComparisonView(comparison)
    reading = comparison.reading
    report = Report("compare", _opening(view), reading, reading.settings, view.naming.title)
    report.summary = comparison_summary(view)
    report.limit = comparison_limit(view)
    report.charts = [fairness_chart(view)]
    report.cautions.append("Even rates do not show that the flags are justified.")
    if view.leader:
        report.cautions += view.leader.notes

    report.sections += tables.side_by_side(view)
    plots = trade_offs(view) if form == "page" else {}
    if "curve" in plots:  # Its table is the last of those, and its labels need the whole width.
        last = report.sections[-1]
        report.sections[-1] = last._replace(blocks=[*last.blocks, plots.pop("curve")])
    if plots:
        report.sections.append(Section("The trade-off", list(plots.values()), link="The trade-off"))
    parts = [_method_section(view, method, form) for method in comparison.methods]
    report.sections.append(Section("Each method", parts, _EACH_METHOD, "Each method"))
    columns = dict(column_facts(comparison.features, comparison.left_out))
    if comparison.features:
        as_text = [f"{title}: {names}" for title, names in columns.items()]
        blocks = [as_text if form == "text" else columns]
        report.sections.append(Section("The columns", blocks, link="The columns"))
    if view.leader and view.leader.fit_settings and view.base.tolerance_status != "met":
        report.sections.append(_how_to_train(view, view.leader, form))
    if form != "text":
        report.scope = list(_scope(view))
    return report


def _opening(view: ComparisonView) -> str:
    rows = view.comparison.held_out_rows
    if not view.shown.shows_total:
        return f"{counted(rows, 'row was', 'rows were')} compared."
    return f"{view.base.flagged:,} of {rows:,} {view.flagged} by {view.title(view.base)}."


def _scope(view: ComparisonView) -> Iterator[Fact]:
    comparison = view.comparison
    yield "Rows", _opening(view)
    yield "Compared by", listed(map(view.column, comparison.protected), most=6) + "."
    yield "Methods", "; ".join(map(view.title, comparison.methods)) + "."
    if comparison.label:
        yield "True cases", f"As the column {view.column(comparison.label)} says."


def _method_section(view: ComparisonView, method: MethodResult, form: Form) -> Section:
    sentences = [_audit(view, method)]
    more = []
    if method is not view.base:
        sentences += filter(None, [_largest_moves(view, method)])
        more.append(tables.moves_table(view, method))
    if method is not view.leader:  # The leader's are on page one.
        sentences += method.notes
    if form == "text":
        return Section(view.title(method), [sentences])

    if len(method.fairness_by) > 1:
        more.append(tables.by_attribute(view, method))
    if form == "workbook":
        more = [replace(table, title=f"{view.title(method)}: {table.title}") for table in more]
    return Section(view.title(method), [sentences, *more, _desiderata(view, method)])


def _audit(view: ComparisonView, method: MethodResult) -> str:
    summary = view.shown.audit_summary(method)
    if summary is None:
        return "It flagged nobody, or everybody, so there is nothing to audit."
    first = str(summary.statements[0]) if summary.tone == "disparity" and summary.statements else ""
    return paragraph(summary.conclusion, first)


def _largest_moves(view: ComparisonView, method: MethodResult) -> str:
    """The group that loses most flags, and the one that gains most."""
    groups = sorted(tables.shown_groups(view, method), key=tables.net_change)
    sentences = []
    if groups and tables.net_change(groups[0]) < 0:
        fall = -tables.net_change(groups[0])
        sentences.append(f"Flags fall most, by {fall:,}, for {tables.group_name(view, groups[0])}.")
    if groups and tables.net_change(groups[-1]) > 0:
        rise = tables.net_change(groups[-1])
        sentences.append(
            f"Flags rise most, by {rise:,}, for {tables.group_name(view, groups[-1])}."
        )
    return paragraph(*sentences)


def _desiderata(view: ComparisonView, method: MethodResult) -> dict[str, str]:
    all_shown = len(tables.shown_groups(view, method)) == len(method.groups)
    checks = {}
    for check in method.desiderata:
        if check.name in _QUOTE_THE_LOWEST_RATE:
            is_shown = all_shown
        else:
            is_shown = check.name == "D2" or view.shown.shows_total
        detail = printable(check.detail) if is_shown else ""
        checks[f"{check.name} {check.title}"] = paragraph(f"{check.status.capitalize()}.", detail)
    return checks


def _how_to_train(view: ComparisonView, method: MethodResult, form: Form) -> Section:
    """The command or the call that trains the very method that was judged, on all the rows."""
    settings = method.fit_settings or {}
    reading = view.comparison.reading
    opening = f"This trains “{view.title(method)}” on all the rows."
    if not view.comparison.recommended:
        opening += " These data do not show that it is worth it."
    blocks: list[Any] = [opening]
    if reading.source:
        options = option_words({**settings, "output": "model.fairflag"}, "fit")
        words = [
            printable(shlex.quote(word)) for word in ("fairflag", "fit", *reading.paths, *options)
        ]
        blocks += _continued_lines(words) if form == "text" else [" ".join(words)]
    else:
        keywords = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        blocks.append(f"fairflag.fit(frame, {keywords})")
    return Section("To train it", blocks, link="To train it")


def _continued_lines(words: list[str]) -> list[Line]:
    """A command in lines that the terminal need not wrap, so that it can be pasted."""
    room = WIDTH - len(INDENT) - len(" \\")
    lines = [words[0]]
    for word, following in zip_longest(words[1:], words[2:], fillvalue=""):
        needed = len(word)
        if word.startswith("--") and not following.startswith("--"):
            needed += 1 + len(following)  # An option stays on the line of its value.
        if len(lines[-1]) + 1 + needed <= room:
            lines[-1] += f" {word}"
        else:
            lines[-1] += " \\"
            lines.append(word)
    return [Line(line, bullet=INDENT) for line in lines]
