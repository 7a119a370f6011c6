"""The report of a trend, which the terminal, the notebook, the page and the workbook lay out."""

from collections.abc import Iterator
from typing import Any

from fairflag.errors import mention
from fairflag.report import figures
from fairflag.report.audit.records import label_of
from fairflag.report.audit.report import begin_report
from fairflag.report.audit.view import FIGURES_HIDDEN
from fairflag.report.blocks import Form, Report, Section, TextTable
from fairflag.report.trend.periods import Followed, PeriodCharts, period_table
from fairflag.report.trend.story import Story
from fairflag.report.trend.summary import (
    alarm_sentence,
    history_answers,
    lapse_sentence,
    present_chart,
    trend_summary,
)
from fairflag.report.trend.view import TrendView
from fairflag.report.wording import capitalised, paragraph
from fairflag.trends.result import GroupTrend, Trend

# The latest periods that each form lists. Its charts show them all, and so does a workbook.
MOST_LISTED = {"text": 12, "notebook": 12, "page": 60}
_SMALLEST_P_VALUE = 1e-4  # The tail of an approximation says no more than this.


def trend_report(result: Trend, form: Form) -> Report:
    """What is said in this `form`."""
    view = TrendView(result)
    stories = [Story(view, group) for group in view.ranked]
    report = begin_report(view.audit, "trend", form, result.settings)
    report.summary = trend_summary(view, stories)
    if stories:
        report.charts = [present_chart(view, stories)]
    report.answers += history_answers(view)
    report.cautions += _cautions(view)
    report.hints += _hints(view, form)
    report.scope.append(("Periods", _extent(view)))

    followed = [Followed(group, view.by_period(group)) for group in result.groups]
    charts = PeriodCharts(view, [each for each in followed if view.audit.shows(each.group)])
    parts = [
        Section(
            f"{number}. {view.audit.names.heading(each.group)}", _part(view, charts, each, form)
        )
        for number, each in enumerate(followed, 1)
    ]
    report.sections.append(Section("Each gap", parts, link="Each gap"))
    if tables := list(_tables(view, followed, form)):
        report.sections.append(Section("Period by period", tables, link="By period"))
    for group in result.groups:
        named = {"group": label_of(group, result.audit)}
        report.records += [named | {"period": each.period} | vars(each) for each in group.by_period]
    return report


def _extent(view: TrendView) -> str:
    periods = view.result.periods
    cut = "The score was cut within each." if view.result.settings["cut_each_period"] else ""
    return paragraph(f"{len(periods):,}, {view.span(periods[0], periods[-1])}.", cut)


def _cautions(view: TrendView) -> Iterator[str]:
    design = view.audit.design
    people = view.audit.words.people
    for lapse in view.result.lapses:
        if view.result.periods[-1] not in lapse.periods:  # Or the summary has said it.
            yield lapse_sentence(view, lapse)
    yield f"A change may lie in the system, in the {people}, or in how they were recorded."
    if view.audit.words.events:
        yield "Each rate is for one period, and takes the residents to be the same in all."
    if view.audit.words.events and not design.cluster:
        yield "If one person is in several events, these results are too sure."
    elif not (design.by_unit or design.cluster):
        yield f"If the same {people} appear in several periods, these results are too sure."


def _hints(view: TrendView, form: Form) -> Iterator[str]:
    design = view.audit.design
    if view.result.people_recur:
        yield f"For an alarm, name the people in {mention('cluster')}."
    elif not (design.by_unit or design.cluster):
        yield f"{mention('cluster')} says whose each row is, so that this is allowed for."
    if len(view.result.periods) > MOST_LISTED.get(form, len(view.result.periods)):
        yield f"Only the last {MOST_LISTED[form]} periods are listed. A workbook has them all."


def _part(view: TrendView, charts: PeriodCharts, followed: Followed, form: Form) -> list[Any]:
    group = followed.group
    if not view.audit.shows(group):
        return [[FIGURES_HIDDEN]]
    if not group.stretches:
        return [["No period could be judged."]]
    story = Story(view, group)
    sentences = [
        story.statement(with_course=True).text,
        paragraph(story.sureness(), _p_value(view, group)),
        story.mix(),
        alarm_sentence(view, group.alarm) if group.alarm else "",
    ]
    blocks: list[Any] = [list(filter(None, sentences))]
    if len(group.stretches) > 2:
        blocks += ["", _stretch_table(view, group)]
    if form in ("page", "notebook"):
        blocks.append(charts.ratios(followed))
        if view.audit.design.has_rates:
            blocks.append(charts.rates(followed))
        if len(followed.periods) > MOST_LISTED["page"]:  # Or the table gives every size.
            blocks.append(charts.sizes(followed))
    return blocks


def _p_value(view: TrendView, group: GroupTrend) -> str:
    # A stretch that follows another gap's turn, or a last period, has a test of its own.
    is_of_these_stretches = group.changed or len(group.stretches) == 1
    if not (is_of_these_stretches and group.detectable and view.shows_tests(group)):
        return ""
    written = f"= {figures.p_value(group.p_value, view.result.audit.confidence)}"
    if group.p_value < _SMALLEST_P_VALUE:
        written = f"< {_SMALLEST_P_VALUE:g}"
    return f"The test of a lasting change gives p {written}."


def _stretch_table(view: TrendView, group: GroupTrend) -> TextTable:
    rows = []
    for stretch in group.stretches:
        interval = view.interval(group, stretch)
        ratio = view.audit.ratio(interval.ratio if interval else None)
        when = capitalised(view.span(stretch.first, stretch.last))
        rows.append([when, ratio, view.audit.span(interval)])
    return TextTable("", ["Between changes", "Ratio", view.audit.range_name], rows)


def _tables(view: TrendView, followed: list[Followed], form: Form) -> Iterator[TextTable]:
    for number, (group, periods) in enumerate(followed, 1):
        if view.audit.shows(group):
            listed = periods[-MOST_LISTED.get(form, len(periods)) :]
            title = f"{number}. {view.audit.names.heading(group)}"
            if len(listed) < len(periods):
                title += f": the last {len(listed)} periods"
            yield period_table(view, title, listed)
