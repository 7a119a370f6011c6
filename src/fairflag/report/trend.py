"""A trend in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fairflag.auditing.estimates import Interval
from fairflag.errors import mention
from fairflag.report import figures
from fairflag.report.audit.conclusion import VERDICT_TITLES
from fairflag.report.audit.records import label_of
from fairflag.report.audit.report import begin_report
from fairflag.report.audit.view import FIGURES_HIDDEN, AuditView, view_of
from fairflag.report.blocks import Answer, Form, Report, Section, Summary, TextTable, Tone
from fairflag.report.charts import Axis, Guide, Plot, RangeRow, Series
from fairflag.report.privacy.periods import PeriodDisclosure
from fairflag.trends.result import Alarm, GroupTrend, PeriodRatio, Trend

SIDE_BY_SIDE = 3
UNTESTED = "There are too few cases or periods to test for a change."
RECURS = (
    "Some {people} appear in several periods, and one lasting decision would count as new evidence "
    "each time. Keep only the first period of each."
)
NO_ALARM = (
    "An alarm needs more evidence than one audit, as it can be checked again and again. Its "
    "silence does not show that the ratios are within the tolerance."
)


def trend_report(result: Trend, form: Form) -> Report:
    view, parts, columns = view_of(result, result.audit, result.groups), [], {}
    report = begin_report(view, "trend", form, result.settings)
    periods, people = [_period(view, result, each) for each in result.periods], view.words.people
    shown = result.remembered("periods", lambda: _shown_periods(view, result))
    for number, group in enumerate(result.groups, 1):
        named = {"group": label_of(group, result.audit)}
        report.records += [named | vars(each) for each in group.by_period]
        label, blocks = f"{number}. {view.names.heading(group)}", list[Any]([[FIGURES_HIDDEN]])
        if view.disclosure.shows(group):
            rows = list(_rows(view, group, periods, shown))
            blocks = [[*_sentences(view, result, group, shown)], _plot(view, label, rows)]
            columns[label] = [row.text for row in rows]
        parts.append(Section(label, blocks))
    report.sections.append(Section("Each comparison", parts, link="Each comparison"))
    tables = []
    for start in range(0, len(columns), SIDE_BY_SIDE):
        names = list(columns)[start : start + SIDE_BY_SIDE]
        lines = zip(periods, *(columns[name] for name in names), strict=True)
        tables.append(TextTable("", ["Period", *names], list(lines)))
    if tables:
        title = f"{view.ratio_name} by period, with its {view.range_name}"
        report.sections.append(Section(title, tables, link="By period"))
    report.cautions += [
        "Each range is for one period, so a few of many will miss by chance. The tests allow for "
        f"that. No ratio is given that would tell of under {result.audit.hide_under:,} {people}.",
        f"A change may lie in the system, in the {people}, or in how they were recorded.",
    ]
    if not view.design.by_unit:
        report.cautions.append(f"If the same {people} recur, an alarm may be false.")
        report.hints.append(f"{mention('unit')} says whose each row is, so that this is checked.")
    first, second = _change_answer(view, result, shown), Answer("Alarm", "None", NO_ALARM)
    if result.alarm:
        first, second = Answer("Alarm", "Raised", _alarm(view, result, result.alarm)), first
    elif result.people_recur:
        second = Answer("Alarm", "Not possible", RECURS.format(people=people))
    tone: Tone = "disparity" if result.alarm else "inconclusive"
    report.summary = Summary(
        title=f"{first.question}: {first.short.lower()}",
        conclusion=first.text,
        sureness="",
        next_step="",
        tone=tone,
    )
    whole = VERDICT_TITLES[result.audit.verdict], "That is the audit of all the periods together."
    report.answers += [second, Answer("The whole history", *whole)]
    cut = " The score was cut within each." if result.settings["cut_each_period"] else ""
    report.scope.append(("Periods", f"{len(periods):,}, from {periods[0]} to {periods[-1]}.{cut}"))
    return report


def _period(view: AuditView, result: Trend, period: str) -> str:
    return view.names.value(result.settings["by"].partition(":")[0], period)


def _shown_periods(view: AuditView, result: Trend) -> PeriodDisclosure:
    runs = [(group, _run(result, group)) for group in result.groups if group.change]
    return PeriodDisclosure(view.disclosure, result.groups, runs)


def _run(result: Trend, group: GroupTrend) -> range:
    assert group.change
    place = result.periods.index
    return range(place(group.change.first), place(group.change.last) + 1)


def _plot(view: AuditView, label: str, rows: Sequence[RangeRow]) -> Plot:
    places = range(len(rows))
    values, lows, highs = ([vars(row)[key] for row in rows] for key in ("value", "low", "high"))
    series = [Series("", places, values, "line", low=lows, high=highs)]
    if any(row.marker for row in rows):
        series.append(
            Series("At a fixed mix", places, [r.marker or np.nan for r in rows], "dotted")
        )
    guides = [Guide("", y=1), Guide("Limit", y=view.audited.limit, dashed=True)]
    guides += [Guide("Alarm", x=at, colour="alert") for at, row in enumerate(rows) if row.tone]
    return Plot(
        title=label,
        caption="Each period's ratio, with its range.",
        x=Axis.of_labels("Period", [row.label for row in rows]),
        y=Axis.of_ratios(view.ratio_name, [*values, view.audited.limit], [*lows, *highs]),
        series=series,
        guides=guides,
    )


def _change_answer(view: AuditView, result: Trend, shown: PeriodDisclosure) -> Answer:
    tested = "allowing for the search"
    if all(map(shown.shows_tests, result.groups)):
        tested = f"{_p(view, result.p_value)}, {tested}"
    if result.changed:
        group = min(result.groups, key=lambda group: group.p_value)
        whom = f"“{view.names.heading(group)}”"
        return Answer("Change", "Found", f"The ratio for {whom} has changed ({tested}).")
    if not (factors := [group.detectable for group in result.groups if group.detectable]):
        return Answer("Change", "Not tested", UNTESTED)
    missed = f"One by a factor of {min(factors):.2f}, or more in a small group, could be missed."
    return Answer("Change", "None found", f"No change in any ratio was found ({tested}). {missed}")


def _alarm(view: AuditView, result: Trend, alarm: Alarm) -> str:
    who = view.names.conditions(alarm.group)
    who = f"everyone except where {who}" if alarm.excepted else who
    others = view.names.conditions(alarm.against) if alarm.against else view.names.rest
    beyond = f"beyond {view.limit_name}"
    what = f"ratio of the {view.words.complement}" if alarm.complement else "ratio"
    when = _period(view, result, alarm.period)
    return f"By {when}, the {what} for {who}, against {others}, had surely been {beyond}."


def _sentences(
    view: AuditView, result: Trend, group: GroupTrend, shown: PeriodDisclosure
) -> Iterator[str]:
    tested = f" ({_p(view, group.p_value)})" if shown.shows_tests(group) else ""
    yield f"The ratio over all periods is {view.ratio(group.ratio)} ({view.span(group.interval)})."
    if group.change and not shown.shows_stretch(group, _run(result, group)):
        yield "It changed."
    elif change := group.change:
        first, last = (_period(view, result, end) for end in (change.first, change.last))
        run = f"in {first}" if first == last else f"from {first} to {last}"
        ratios = f"{view.ratio(change.ratio)} {run}, and {view.ratio(change.elsewhere)} otherwise"
        yield f"It changed{tested}: it is {ratios}."
        if change.mix_share is not None and (view.cells.attributes[1:] or view.design.stratified):
            share = f"{min(max(change.mix_share, 0), 1):.0%}"
            yield f"About {share} of that is only a shift in the mix of attributes and controls."
    elif group.detectable:
        yield (
            f"No change was found{tested}. A lasting one by a factor of "
            f"{group.detectable:.2f} or less could be missed, or a larger brief or recent one."
        )
    else:
        yield UNTESTED
    if group.alarm:
        yield f"Alarm. {_alarm(view, result, group.alarm)}"


def _p(view: AuditView, p_value: float) -> str:
    written = figures.p_value(p_value, view.result.confidence)
    return "p < 0.0001" if p_value < 1e-4 else f"p = {written}"


def _rows(
    view: AuditView, group: GroupTrend, periods: list[str], shown: PeriodDisclosure
) -> Iterator[RangeRow]:
    mixed = group.change and abs(group.change.mix_share or 0) >= 0.1
    for at, each in enumerate(group.by_period):
        if not shown.shows(group, at):
            each = PeriodRatio(each.period)
        ratio, low, high = np.array([each.ratio, each.ratio_low, each.ratio_high], float).tolist()
        text = f"{view.ratio(ratio)} ({view.span(Interval(ratio, low, high))})"
        text = (
            figures.Figure(text, ratio, low=low, high=high) if ratio >= 0 else figures.NOT_AVAILABLE
        )
        marker = each.ratio_at_fixed_mix if mixed else None
        tone: Tone = "disparity" if group.alarm and group.alarm.period == each.period else ""
        yield RangeRow(periods[at], ratio, low, high, text, marker=marker, tone=tone)
