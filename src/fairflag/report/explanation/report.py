"""The report of an explanation, which the terminal, notebook, page and workbook lay out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairflag.errors import mention
from fairflag.explaining.result import ColumnLead, Explanation, GapExplanation
from fairflag.report.audit.conclusion import meaning_of_probably
from fairflag.report.audit.records import label_of
from fairflag.report.audit.report import begin_report
from fairflag.report.audit.terms import allowed_for
from fairflag.report.audit.view import FIGURES_HIDDEN, AuditView, view_of
from fairflag.report.blocks import Form, Report, Section, Summary, TextTable
from fairflag.report.charts import RangeChart, RangeRow
from fairflag.report.explanation.remainder import Outcome, Remainder
from fairflag.report.explanation.tables import (
    MOST_ROWS,
    STRENGTHS,
    UNEXPLAINED,
    candidate_table,
    logistic_sentence,
    regression_table,
    share_bars,
)
from fairflag.report.wording import paragraph, text_of
from fairflag.text import counted, listed

MOST_STATED = 2
MOST_CHARTED = 5  # That many fit on page one.
MOST_SUGGESTED = 4
_RATIOS = ("ratio", "adjusted_ratio", "adjusted_low", "adjusted_high")


def explanation_report(result: Explanation, form: Form) -> Report:
    """What is said in this `form`."""
    view = view_of(result, result.audit, [gap.audited for gap in result.gaps])
    shown = [Remainder(view, result, gap) for gap in result.gaps if view.shows(gap.audited)]
    report = begin_report(view, "explain", form, result.settings)
    report.summary = _summary(view, shown)
    if adjusted := [each for each in shown if each.adjusted and each.side is shown[0].side]:
        report.charts = [_chart(view, adjusted)]
    report.cautions += _cautions(view, result)
    report.hints += _hints(result, shown)
    if result.features:
        if not allowed_for(view):  # It would say that the ratios are raw.
            report.scope = [fact for fact in report.scope if fact[0] != "Allowed for"]
        columns = listed(map(view.names.column, result.features), most=MOST_ROWS)
        report.scope.append(("Adjusted for", f"{columns}."))

    parts = [
        Section(f"{number}. {view.names.heading(gap.audited)}", _part(view, result, gap, form))
        for number, gap in enumerate(result.gaps, 1)
    ]
    report.sections.append(Section("Each gap", parts, link="Each gap"))
    if left_out := _left_out(view, result):
        report.sections.append(Section("Columns that were passed over", [left_out]))
    for gap in result.gaps:
        report.records += _records(result, gap)
    return report


def _summary(view: AuditView, shown: Sequence[Remainder]) -> Summary:
    if not shown:
        return Summary(
            title="The figures are hidden",
            conclusion=FIGURES_HIDDEN,
            sureness="Nothing can be said here of this gap.",
            next_step="Explain a gap between larger groups.",
            tone="inconclusive",
        )
    lead = shown[0]
    # Page one must not leave a reader thinking that all is explained while another gap is not.
    others = sorted(shown[1:], key=lambda each: not each.is_beyond_limit)
    conclusion = lead.conclusion()
    if lead.outcome == Outcome.NOT_NAMED:
        unadjusted = f"The {lead.subject} has not been adjusted for anything."
        conclusion = paragraph(unadjusted, _likely_columns(view, lead))
    elif others and others[0].is_beyond_limit and not lead.is_beyond_limit:
        conclusion += " Another gap stays beyond the limit."
    return Summary(
        title=lead.outcome.value,
        conclusion=conclusion,
        statements=[each.statement() for each in [lead, *others][:MOST_STATED]],
        sureness=paragraph(
            _sureness(lead),
            lead.thin_overlap(),
            meaning_of_probably(view),
        ),
        next_step=_next_step(view, lead),
        figures=[(each.heading, _in_short(view, each)) for each in shown[:MOST_CHARTED]],
        tone="disparity" if any(each.is_beyond_limit for each in shown) else "inconclusive",
    )


def _likely(leads: Sequence[ColumnLead]) -> list[str]:
    """The columns that go with both the group and the flag, and show no sign of following it."""
    return [
        lead.column
        for lead in leads
        if min(lead.with_group, lead.with_flag) >= STRENGTHS["weakly"] and not lead.warning
    ][:MOST_SUGGESTED]


def _likely_columns(view: AuditView, lead: Remainder) -> str:
    likely = _likely(lead.gap.candidates)
    if not likely:
        return "No column stands out as one that could account for it."
    go = "goes" if len(likely) == 1 else "go"
    return (
        f"Of the other columns, {view.names.columns(likely)} {go} with both the group and the "
        "decision, and so could account for part of it."
    )


def _sureness(lead: Remainder) -> str:
    if lead.outcome == Outcome.NOT_NAMED:
        return (
            "These are only leads. A column that was filled in after the decision would seem to "
            "explain any gap, and no test can tell it from a real reason."
        )
    if lead.adjusted is None:
        return "This neither explains the gap nor shows that it has no explanation."
    return (
        "This holds only if the columns were known before each decision. It shows what is "
        "associated with the gap, and not what produced it."
    )


def _next_step(view: AuditView, lead: Remainder) -> str:
    if lead.outcome == Outcome.NOT_NAMED:
        return (
            "Ask someone who knows the process which columns were known before the decision and "
            "are proper grounds for it. Then run this again, naming them."
        )
    if lead.gap.status == "no_overlap":
        return (
            "Review whether the columns that tell the sides apart are proper grounds for the "
            "decision, or stand in for the group."
        )
    if lead.gap.status == "no_columns":
        return "Get an extract that holds the facts on which the decisions were made."
    if lead.adjusted is None:
        return "Collect more records, or explain a gap between larger groups."
    largest = [each.column for each in lead.gap.columns[:2] if each.share_low > 0]
    grounds = ""
    if largest:
        grounds = (
            f"Review whether it is right to decide on {view.names.columns(largest)}: a column can "
            "stand in for the group."
        )
    if lead.outcome == Outcome.SMALL:
        return grounds or "Review whether the columns named are proper grounds for the decision."
    return paragraph(
        "Have a sample of like cases from both sides reviewed, to see why they were treated "
        "differently."
        if lead.adjusted.is_beyond(1)
        else f"To settle it, collect the records of more {view.words.people}.",
        grounds,
    )


def _in_short(view: AuditView, remainder: Remainder) -> str:
    raw = f"The raw ratio is {view.ratio(remainder.raw)}"
    if remainder.adjusted is None:
        return f"{raw}, and was not adjusted."
    ratio = view.ratio(remainder.adjusted.ratio)
    return f"{raw}, and the adjusted one {ratio} (probably {view.span(remainder.adjusted)})."


def _chart(view: AuditView, adjusted: Sequence[Remainder]) -> RangeChart:
    rows = []
    lines = []
    for each in adjusted:
        assert each.adjusted is not None
        row = RangeRow(
            each.heading,
            each.adjusted.ratio,
            each.adjusted.low,
            each.adjusted.high,
            text=view.ratio(each.adjusted.ratio),
            range_text=view.span(each.adjusted),
            marker=each.raw,
            marker_text=f"raw {view.ratio(each.raw)}",
            tone="disparity" if each.is_beyond_limit else "",
        )
        rows.append(row)
        lines.append([each.heading, view.ratio(each.raw), row.text, row.range_text])
    title = "Each gap, before and after adjusting"
    side = adjusted[0].side
    return replace(
        view.chart(title, rows[:MOST_CHARTED], side),
        caption=(
            f"Each dot is one group's {side.rate} divided by another's, among those who are alike "
            "in the columns named. At 1 they are equal."
        ),
        range_name="Adjusted ratio, and where it probably lies",
        marker_name="Raw ratio",
        table=TextTable(title, ["Comparison", "Raw", "Adjusted", view.range_name], lines),
    )


def _cautions(view: AuditView, result: Explanation) -> Iterator[str]:
    if result.features:
        yield "A column that goes with a gap may be a proxy for the group, and not a justification."
        yield (
            "What is unexplained may come from something that is not in the table, or from the "
            "group itself."
        )
    if result.more_gaps:
        yield f"Not explained: {counted(result.more_gaps, 'weaker gap')}."


def _hints(result: Explanation, shown: Sequence[Remainder]) -> Iterator[str]:
    if shown and shown[0].gap.candidates:
        likely = _likely(shown[0].gap.candidates) or [shown[0].gap.candidates[0].column]
        example = mention("features", [text_of(name) for name in likely])
        yield f"Name only the columns that were known before the decision, as in {example}."
    if result.more_gaps:
        yield f"{mention('group')} chooses the gap to explain."


def _part(view: AuditView, result: Explanation, gap: GapExplanation, form: Form) -> list[Any]:
    if not view.shows(gap.audited):
        return [[FIGURES_HIDDEN]]
    remainder = Remainder(view, result, gap)
    most = None if form == "workbook" else MOST_ROWS
    sentences = [remainder.statement().text, *remainder.details()]
    if gap.logistic:
        sentences.append(logistic_sentence(view, gap.logistic))
    elif gap.auc:
        sentences.append(
            "There is no plain logistic regression: its terms are too many, or they decide every "
            "case."
        )
    blocks: list[Any] = [sentences]
    if gap.columns:
        blocks += ["", share_bars(view, gap)]
    # The regressions of further gaps would fill a terminal, and say much the same.
    if gap.logistic and (form != "text" or gap is result.gaps[0]):
        blocks += ["", regression_table(view, gap.logistic, most)]
    if gap.candidates:
        blocks += ["", candidate_table(view, gap.candidates, most)]
    return blocks


def _left_out(view: AuditView, result: Explanation) -> str:
    listed_above = {lead.column for gap in result.gaps for lead in gap.candidates}
    reasons = [
        f"{view.names.column(name)} ({why})"
        for name, why in result.left_out.items()
        if name not in listed_above and why != "protected"
    ]
    return f"{listed(reasons, most=MOST_ROWS)}." if reasons else ""


def _records(result: Explanation, gap: GapExplanation) -> Iterator[Mapping[str, Any]]:
    named = {"group": label_of(gap.audited, result.audit)}
    ratios = named | {name: getattr(gap, name) for name in _RATIOS}
    if gap.status == "not_named":
        yield from (ratios | vars(lead) for lead in gap.candidates)
        return
    yield from (ratios | vars(column) for column in gap.columns)
    yield ratios | {
        "column": UNEXPLAINED,
        "share": gap.unexplained,
        "share_low": gap.unexplained_low,
        "share_high": gap.unexplained_high,
    }
