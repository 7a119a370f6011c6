"""`trend`, from data to a test of change and an alarm."""

from typing import Any

import numpy as np

from fairflag.arrays import Floats
from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Measurer, defined, intervals
from fairflag.auditing.procedure import run_audit
from fairflag.auditing.space import SearchSpace
from fairflag.cells import Cells
from fairflag.designs.evidence import Evidence
from fairflag.errors import InputError
from fairflag.search.groups.contrasts import Contrasts
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import TrendSettings
from fairflag.tabulation.procedure import cells_of
from fairflag.trends.alarm import first_alarms
from fairflag.trends.change import find_changes, split
from fairflag.trends.mix import expected_sums
from fairflag.trends.result import Alarm, Change, GroupTrend, PeriodRatio, Trend
from fairflag.trends.watching import Watch

MOST_ADDED = 3


@takes(TrendSettings)
def trend(data: Any, settings: TrendSettings) -> Trend:
    """Follow each gap from period to period, test for a change, and raise an alarm.

    Parameters
    ----------
    data
        A path or any data frame.
    settings

    Examples
    --------
    >>> counts = {"year": [2023, 2023, 2024, 2024], "sex": ["F", "M", "F", "M"]}
    >>> counts |= {"people": [2000] * 4, "alerts": [100, 100, 250, 100]}
    >>> result = trend(counts, by="year", protected="sex", count="people", flagged_count="alerts")
    >>> result.changed, result.alarm.period, [each.ratio for each in result.groups[0].by_period]
    (True, '2024', [1.0, 2.5])
    """
    if isinstance(data, Cells):
        raise InputError("A trend needs the table itself, since cells have no periods.")
    run = run_audit(cells_of(data, settings), settings)
    audit, measurer, leading = run.result, run.measurer, run.leading_groups()
    space, history, level = measurer.space, audit.cells.history, 1 - audit.confidence
    assert history
    watch, periods, recur = Watch(space, history, leading), history.periods, history.recurrence > 1
    runs, p_values, detectable = find_changes(watch, history.recurrence, level)
    changed = [at for at in np.argsort(p_values, kind="stable") if p_values[at] <= level]
    alarms = {} if recur else first_alarms(watch, audit.tolerance, level)

    shown = dict(enumerate(leading))
    for ranked in (list(alarms), changed):
        for at in _telling(watch, ranked, shown):
            shown[at] = alarms[at].group if at in alarms else watch.group(at)
    compare, groups = space.listed(list(shown.values())).contrast, {}
    due = expected_sums(compare, audit.cells, history)
    for (at, group), expected in zip(shown.items(), due, strict=True):
        turned = not np.array_equal(group.holds, watch.group(at).holds)
        sums = np.array([Contrasts(watch.sums[at]).swapped(turned).sums, expected])
        [whole], alarm = measurer.estimates([group], [space.family_of(group)]), None
        if ring := alarms.get(at):
            [who] = measurer.estimates([ring.group], [0])
            sides = who.group, who.excepted, who.against
            alarm = Alarm(periods[ring.period], *sides, ring.complement)
        groups[at] = GroupTrend(
            **vars(whole),
            changed=at in changed,
            p_value=float(p_values[at]),
            detectable=defined(detectable[at]),
            change=_change(space, periods, sums, *runs[at]) if at in changed else None,
            alarm=alarm,
            by_period=_by_period(measurer, periods, *sums),
        )
    return Trend(
        audit=audit,
        settings=audit.settings | {"by": settings.by, "cut_each_period": settings.cut_each_period},
        changed=bool(changed),
        p_value=float(p_values.min(initial=1)),
        alarm=next((groups[at].alarm for at in alarms), None),
        people_recur=recur,
        watched=len(set(watch.twins)),
        periods=periods,
        groups=tuple(groups.values()),
    )


def _telling(watch: Watch, ranked: list[int], shown: dict[int, Group]) -> list[int]:
    """The first of the `ranked` comparisons, and any that tell of other attributes."""
    told, added = {name for at in ranked if at in shown for name in shown[at].named}, []
    for at in (at for at in ranked if at not in shown):
        if told.isdisjoint(named := watch.group(at).named) or at == ranked[0]:
            added.append(at)
            told.update(named)
    return added[:MOST_ADDED]


@np.errstate(divide="ignore", invalid="ignore")
def _change(space: SearchSpace, periods: tuple[str, ...], sums: Floats, *run: int) -> Change:
    """`sums` are those that were seen, and those that the mix gives."""
    sides = Evidence(Contrasts.join(split(sums, np.array([run, run]))), space.evidence.odds)
    ratios = sides.ratios
    whole, mix = np.log(ratios[:2] / ratios[2:])
    within, without = map(defined, np.where(space.is_large_enough(sides), ratios, np.nan)[::2])
    share = float(mix / whole) if np.isfinite([whole, mix]).all() else None
    return Change(periods[run[0]], periods[run[1] - 1], within, without, share)


@np.errstate(divide="ignore", invalid="ignore")
def _by_period(
    measurer: Measurer, periods: tuple[str, ...], sums: Floats, expected: Floats
) -> tuple[PeriodRatio, ...]:
    odds = measurer.space.evidence.odds
    seen = Evidence(Contrasts(sums), odds)
    *mix, usual = Evidence(Contrasts(np.vstack([expected, expected.sum(axis=0)])), odds).ratios
    spans = intervals(seen, np.full(len(seen), measurer.null.lone_critical))
    counts = np.array([*seen.inside[:2], *seen.outside[:2]], int).T.tolist()
    assessed, ratios = measurer.space.is_large_enough(seen), list(map(PeriodRatio, periods))
    for at in np.flatnonzero(assessed):
        figures = map(defined, [*vars(spans[at]).values(), spans[at].ratio * usual / mix[at]])
        fields: list[Any] = [*figures, *counts[at]]
        ratios[at] = PeriodRatio(periods[at], *fields)
    return tuple(ratios)
