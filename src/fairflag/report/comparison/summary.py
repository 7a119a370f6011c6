"""The report of a comparison, which leads with the recommended method or else the most even."""

import math
from dataclasses import replace

from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.audit.conclusion import audit_summary
from fairflag.report.audit.scorecard import scorecard_of
from fairflag.report.blocks import Answer, Form, Report, Section, Summary
from fairflag.report.comparison import moves, tables
from fairflag.report.comparison.tables import score
from fairflag.report.fit import column_facts
from fairflag.report.wording import text_of
from fairflag.text import counted, listed

CAUTIONS = [
    "Fairness is the name of one measure: the lowest group's flag rate over the highest, so 1 is "
    "even. It does not show that flags are justified, or lawful.",
    "The figures come from one split of the rows. Methods whose ranges overlap may swap places "
    "on another.",
]
EACH_METHOD = (
    "Evening out one group can burden another, so each method's flags are audited afresh. Groups "
    "too small to show are counted together with others. D1 to D5 are FairOD's desiderata."
)


def comparison_report(comparison: Comparison, form: Form) -> Report:
    base, *others = methods = comparison.methods
    measured = [method for method in others if not math.isnan(method.fairness.value)]
    best = max(measured, key=lambda method: method.fairness.value, default=base)
    best = comparison[comparison.recommended] if comparison.recommended else best
    hidden, trained = moves.hidden_values(comparison), comparison.training_rows
    where = f", on rows held out from the {trained:,} used for training" if trained else ""
    opening = f"{base.flagged:,} of {comparison.held_out_rows:,} flagged by {base.title}{where}."
    report = Report("compare", opening, comparison.reading, comparison.reading.settings)
    title = "Gain and cost, on unseen rows" if trained else "Gain and cost"
    report.summary = Summary(
        title=title, conclusion=_headline(comparison, best), sureness="", next_step=""
    )
    report.charts = [tables.fairness_chart(comparison)]
    report.cautions += [f"{method.title}: {note}" for method in methods for note in method.notes]
    report.cautions += CAUTIONS[: 2 if trained else 1]
    side_by_side = (make(comparison) for make in tables.SIDE_BY_SIDE)
    report.sections += [section for section in side_by_side if section.blocks[0].rows]
    if form == "page":
        plots = [plot for plot in tables.trade_offs(comparison).values() if plot.series[0].x]
        lead = "Each upright line through a point is the range of its Fairness."
        report.sections.append(Section("The trade-off", plots, lead, "The trade-off"))
    parts = [_method(method, base, hidden, form) for method in methods]
    report.sections.append(Section("Each method", parts, EACH_METHOD, "Each method"))
    report.scope = column_facts(comparison.features, comparison.left_out)
    if form != "text":
        report.sections.append(Section("The columns", [dict(report.scope)], link="The columns"))
        report.answers = _answers(comparison, best, parts[methods.index(best)].blocks[0])
        report.scope = [
            ("Rows", f"{trained:,} for training, and {comparison.held_out_rows:,} to judge by."),
            ("Protected", listed(map(text_of, comparison.protected), most=6) + "."),
            ("Features", f"{len(comparison.features):,}, listed under The columns."),
        ]
    return report


def _method(method: MethodResult, base: MethodResult, hidden: moves.Hidden, form: Form) -> Section:
    said, more = [f"Fresh audit: {_audit(method)}"], []
    if method is not base:
        said.append(f"Against {base.title}, {moves.largest_moves(method, hidden)}")
        more.append(moves.moves_table(method, hidden))
    if len(method.fairness_by) > 1:
        more.append(tables.by_attribute(method))
    # These checks quote the lowest rate of any group, however small.
    quiet, checks = ("D2", "D3", "D4", "D5") if any(hidden.values()) else (), {}
    for check in method.desiderata:
        detail = "" if check.name in quiet else check.detail
        checks[f"{check.name} {check.title}"] = f"{check.status.capitalize()}. {detail}"
    if form == "workbook":
        more = [replace(table, title=f"{method.title}: {table.title}") for table in more]
    return Section(method.title, [said] if form == "text" else [said, *more, checks])


def _headline(comparison: Comparison, best: MethodResult) -> str:
    base = comparison.methods[0]
    own, before = score(best.fairness.value), score(base.fairness.value)
    if (is_met := base.tolerance_status == "met") or best.change is None:
        text = f"{base.title} has a Fairness of {before}, where 1 is even."
        return f"{text} It meets the tolerance, so it needs no evening out." if is_met else text
    gain = f"a Fairness of {own} against {before} for {base.title}"
    if not best.change.gain_p_value < 1 - comparison.reading.settings["confidence"]:
        gain += ", a gap that may be chance"
    cost = f"changes {best.change.cost:.0%} of each group's top rows"
    if best.accuracy and base.accuracy:
        caught = counted(best.accuracy.detected, "true case")
        cost = f"catches {caught} against {base.accuracy.detected:,}"
    if not math.isclose(best.flagged, base.flagged, rel_tol=0.1):
        cost += f", with {counted(best.flagged, 'flag')} against {base.flagged:,}"
    if comparison.recommended:
        short = " It still misses the tolerance." if best.tolerance_status == "not met" else ""
        if not short and best.audit and best.audit.findings:
            short = " An audit of its flags still finds a disparity."
        return f"Recommended: {best.title}. It has {gain}, and {cost}.{short}"
    if not comparison.training_rows:
        return f"{best.title} has {gain}. It {cost}."
    if not best.fairness.value > base.fairness.value:
        return f"No method is worth it. None was more even than {base.title}, at {before}."
    return f"No method is worth it. The most even, {best.title}, has {gain}. It {cost}."


def _answers(comparison: Comparison, method: MethodResult, said: list[str]) -> list[Answer]:
    status = method.tolerance_status.capitalize()
    answers = [Answer(f"A ratio of {comparison.tolerance:g}", status, said[0])]
    if not method.change:
        return answers
    cost = f"{method.change.cost:.0%} of top rows", "Without outcomes, lost cases are unknown."
    if found := method.accuracy:
        text = f"Of {counted(found.positives, 'true case')} it catches {found.detected:,}."
        cost = f"{found.lost:,} lost, {found.gained:,} gained", text
    moved = f"{counted(max(method.added, method.removed), 'flag')} moved"
    return [Answer("Who gains or loses", moved, said[1]), Answer("Its cost", *cost), *answers]


def _audit(method: MethodResult) -> str:
    if method.audit is None:
        return "Nothing to audit. It flagged nobody, or everybody."
    summary = audit_summary(scorecard_of(method.audit))
    first = summary.statements[0] if method.audit.findings and summary.statements else ""
    return f"{summary.title}. {summary.conclusion} {first}".strip()
