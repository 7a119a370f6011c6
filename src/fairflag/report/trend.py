"""A trend in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairflag.auditing.estimates import Interval
from fairflag.report import figures
from fairflag.report.audit.disclosure import Key, sides
from fairflag.report.audit.records import label_of
from fairflag.report.audit.summary import begin_report
from fairflag.report.audit.verdict import TITLES
from fairflag.report.audit.view import WITHHELD, AuditView
from fairflag.report.blocks import Answer, Form, Plot, RangeRow, Report, Section, Table, Verdict
from fairflag.report.privacy import MOST_GROUPS, Disclosure, cells_by_value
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
    view, parts, columns = AuditView(result.audit), [], {}
    report = begin_report(view, "trend", form, result.settings)
    periods, people = [_period(view, result, each) for each in result.periods], view.words.people
    shown = _shown_periods(view, list(filter(view.disclosure.allows, result.groups)))
    for number, group in enumerate(result.groups, 1):
        named = {"group": label_of(group, result.audit)}
        report.records += [named | vars(each) for each in group.by_period]
        label, blocks = f"{number}. {view.label(group, rest=view.rest)}", list[Any]([WITHHELD])
        if view.disclosure.shows(group):
            rows = list(_rows(view, group, periods, shown))
            chart = replace(view.chart("", rows), axis=view.ratio_name)
            blocks = [[*_sentences(view, result, group)], Plot(label, "series", [chart], 2.9)]
            columns[label] = [row.text for row in rows]
        parts.append(Section(label, blocks))
    report.sections.append(Section("Each comparison", parts, link="Each comparison"))
    tables = []
    for start in range(0, len(columns), SIDE_BY_SIDE):
        names = list(columns)[start : start + SIDE_BY_SIDE]
        lines = zip(periods, *(columns[name] for name in names), strict=True)
        tables.append(Table("", ["Period", *names], list(lines)))
    if tables:
        title = f"{view.ratio_name} by period, with its {view.range_name}"
        report.sections.append(Section(title, tables, link="By period"))
    report.cautions += [
        "Each range is for one period, so a few of many will miss by chance. The tests allow for "
        f"that. No ratio is given that would tell of under {result.audit.min_group:,} {people}.",
        f"A change may lie in the system, in the {people}, or in how they were recorded.",
    ]
    if not view.design.by_unit:
        report.cautions.append(f"If the same {people} recur, an alarm may be false.")
        report.hints.append("--unit says whose each row is, so that this is checked.")
    first, second = _change_answer(view, result), Answer("Alarm", "None", NO_ALARM)
    if result.alarm:
        first, second = Answer("Alarm", "Raised", _alarm(view, result, result.alarm)), first
    elif result.people_recur:
        second = Answer("Alarm", "Not possible", RECURS.format(people=people))
    tone = "disparity" if result.alarm else "inconclusive"
    report.verdict = Verdict(f"{first.question}: {first.short.lower()}", [first.text], tone)
    whole = TITLES[result.audit.verdict], "That is the audit of all the periods together."
    report.answers += [second, Answer("The whole history", *whole)]
    cut = " The score was cut within each." if result.settings["cut_each_period"] else ""
    report.scope.append(("Periods", f"{len(periods):,}, from {periods[0]} to {periods[-1]}.{cut}"))
    return report


def _period(view: AuditView, result: Trend, period: str) -> str:
    return view.value(result.settings["by"].partition(":")[0], period)


def _sides(group: GroupTrend) -> list[Key]:
    """A period's total is not known, as the whole's is, so it is a side too."""
    return [*sides(group), ()][:2]


def _shown_periods(view: AuditView, groups: Sequence[GroupTrend]) -> set[tuple[Key, Any]]:
    """The sides and periods that may be shown beside the whole history and each run of change.

    A long history is taken in parts, as if each part's total were shown too.
    """
    history = view.cells.history
    assert history
    inside = {key: view.disclosure.inside(key)[history.cell] for g in groups for key in _sides(g)}
    spans = [(0, len(history.periods))] + [
        (history.periods.index(change.first), history.periods.index(change.last) + 1)
        for change in filter(None, (group.change for group in groups))
    ]
    step, shown = max(1, MOST_GROUPS // max(1, len(inside)) - len(spans)), set[tuple[Key, Any]]()
    for start in range(0, len(history.periods), step):
        part = (history.period >= start) & (history.period < start + step)
        period = history.period[part]
        runs = {span: np.flatnonzero((period >= span[0]) & (period < span[1])) for span in spans}
        times = runs | dict(zip(np.unique(period).tolist(), cells_by_value(period), strict=False))
        asked = {
            (key, time): entries[own[entries]]
            for key, own in ((key, members[part]) for key, members in inside.items())
            for time, entries in times.items()
        }
        tally, essential = history.tally, [(key, span) for key in inside for span in spans]
        disclosure = Disclosure(tally.rows[part], tally.hits[part], view.result.min_group)
        shown.update(disclosure.release(asked, essential=essential))
    return shown


def _change_answer(view: AuditView, result: Trend) -> Answer:
    tested = f"{_p(view, result.p_value)}, allowing for the search"
    if result.changed:
        group = min(result.groups, key=lambda group: group.p_value)
        whom = f"{view.people(group.group, group.excepted)}, against {view.others(group.against)},"
        return Answer("Change", "Found", f"The ratio for {whom} has changed ({tested}).")
    if not (factors := [group.detectable for group in result.groups if group.detectable]):
        return Answer("Change", "Not tested", UNTESTED)
    missed = f"One by a factor of {min(factors):.2f}, or more in a small group, could be missed."
    return Answer("Change", "None found", f"No change in any ratio was found ({tested}). {missed}")


def _alarm(view: AuditView, result: Trend, alarm: Alarm) -> str:
    who, others = view.people(alarm.group, alarm.excepted), view.others(alarm.against)
    beyond = f"{view.beyond} {view.limit_name}"
    what = view.complement_name if alarm.complement else "ratio"
    when = _period(view, result, alarm.period)
    return f"By {when}, the {what} for {who}, against {others}, had surely been {beyond}."


def _sentences(view: AuditView, result: Trend, group: GroupTrend) -> Iterator[str]:
    yield f"The ratio over all periods is {view.ratio(group.ratio)} ({view.span(group.interval)})."
    if change := group.change:
        first, last = (_period(view, result, end) for end in (change.first, change.last))
        run = f"in {first}" if first == last else f"from {first} to {last}"
        ratios = f"{view.ratio(change.ratio)} {run}, and {view.ratio(change.elsewhere)} otherwise"
        yield f"It changed ({_p(view, group.p_value)}): it is {ratios}."
        if change.mix_share is not None and (view.cells.attributes[1:] or view.design.stratified):
            share = f"{min(max(change.mix_share, 0), 1):.0%}"
            yield f"About {share} of that is only a shift in the mix of attributes and controls."
    elif group.detectable:
        yield (
            f"No change was found ({_p(view, group.p_value)}). A lasting one by a factor of "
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
    view: AuditView, group: GroupTrend, periods: list[str], shown: set[tuple[Key, Any]]
) -> Iterator[RangeRow]:
    mixed = group.change and abs(group.change.mix_share or 0) >= 0.1
    for at, each in enumerate(group.by_period):
        if not shown.issuperset((key, at) for key in _sides(group)):
            each = PeriodRatio(each.period)
        ratio, low, high = np.array([each.ratio, each.ratio_low, each.ratio_high], float).tolist()
        text = f"{view.ratio(ratio)} ({view.span(Interval(ratio, low, high))})"
        text = figures.Figure(text, ratio, low=low, high=high) if ratio >= 0 else figures.UNKNOWN
        marker = each.ratio_at_fixed_mix if mixed else None
        tone = "disparity" if group.alarm and group.alarm.period == each.period else ""
        yield RangeRow(periods[at], ratio, low, high, text, marker=marker, tone=tone)
