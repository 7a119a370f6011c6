"""`trend`, from data to a test of change and an alarm."""

from typing import Any

import numpy as np

from fairflag.arrays import Mask
from fairflag.auditing.measuring import Measurer, defined, intervals
from fairflag.auditing.procedure import run_audit
from fairflag.cells import Cells
from fairflag.designs.evidence import Evidence
from fairflag.errors import InputError
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import TrendSettings
from fairflag.tabulation.procedure import cells_of
from fairflag.trends.alarm import Crossing, first_crossings
from fairflag.trends.change import detectable_factor, p_value_of_change
from fairflag.trends.mix import MixRatios, SteadyTreatment
from fairflag.trends.result import Alarm, GroupTrend, PeriodRatio, RatioChange, Trend
from fairflag.trends.screening import periods_in, screen
from fairflag.trends.timeline import Series, Timeline
from fairflag.trends.watchlist import Watchlist

# Beside the audit's own groups, a reader can take in this many alarms, and as many changes.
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
    measurer = run.measurer
    level = 1 - settings.confidence
    timeline = Timeline(measurer.space)
    watchlist = Watchlist(timeline, run.leading_groups())

    people_recur = timeline.recurrence > 1
    crossings = {} if people_recur else first_crossings(watchlist, settings.tolerance, level)
    screening = screen(watchlist)
    screened = screening.p_values[watchlist.duplicate_of]
    candidates = [at for at in np.argsort(screened, kind="stable") if screened[at] <= level]

    shown = list(range(len(watchlist.leading)))
    shown += _telling(watchlist, list(crossings), shown)
    shown += _telling(watchlist, candidates, shown)

    treatment = SteadyTreatment(timeline)
    groups = {}
    for index in shown:
        crossing = crossings.get(index)
        is_added = index >= len(watchlist.leading)
        series = watchlist.series(index, turned=bool(is_added and crossing and crossing.turned))
        mix = treatment.ratios(series)
        in_run = periods_in(screening.runs[index], len(timeline))
        share = screening.shares[index]
        p_value = p_value_of_change(series, in_run, share)
        [whole] = measurer.estimates([series.group])
        groups[index] = GroupTrend(
            **vars(whole),
            changed=p_value <= level,
            p_value=p_value,
            detectable=defined(detectable_factor(series, screening.balance[index], level * share)),
            change=_change(series, mix, in_run) if p_value <= level else None,
            alarm=_alarm(measurer, watchlist, index, crossing) if crossing else None,
            by_period=_by_period(measurer, series, mix),
        )
    return Trend(
        audit=run.result,
        settings=run.result.settings
        | {"by": settings.by, "cut_each_period": settings.cut_each_period},
        changed=any(group.changed for group in groups.values()),
        p_value=float(screened.min(initial=1)),
        alarm=next((groups[index].alarm for index in crossings), None),
        people_recur=people_recur,
        watched=len(set(watchlist.duplicate_of)),
        periods=timeline.periods,
        groups=tuple(groups.values()),
    )


def _telling(watchlist: Watchlist, ranked: list[int], shown: list[int]) -> list[int]:
    """The first of the `ranked` comparisons, and any that tell of other attributes."""
    told = {name for index in ranked if index in shown for name in watchlist.group(index).named}
    added = []
    for index in ranked:
        named = watchlist.group(index).named
        if index not in shown and (index == ranked[0] or told.isdisjoint(named)):
            added.append(index)
            told.update(named)
    return added[:MOST_ADDED]


def _alarm(measurer: Measurer, watchlist: Watchlist, index: int, crossing: Crossing) -> Alarm:
    [burdened] = measurer.estimates([watchlist.group(index, crossing.turned)])
    return Alarm(
        period=watchlist.timeline.periods[crossing.period],
        group=burdened.group,
        excepted=burdened.excepted,
        against=burdened.against,
        complement=crossing.complement,
    )


def _change(series: Series, mix: MixRatios, in_run: Mask) -> RatioChange:
    both = Evidence.join([series.during(in_run), series.during(~in_run)])
    with np.errstate(divide="ignore", invalid="ignore"):
        whole_change = np.log(both.ratios[0] / both.ratios[1])
        change_by_mix = np.log(np.divide(mix.during(in_run), mix.during(~in_run)))
    is_finite = np.isfinite(whole_change) and np.isfinite(change_by_mix)

    is_shown = series.timeline.space.is_large_enough(both)
    within, elsewhere = np.where(is_shown, both.ratios, np.nan)
    periods = np.flatnonzero(in_run)
    return RatioChange(
        first=series.timeline.periods[periods[0]],
        last=series.timeline.periods[periods[-1]],
        ratio=defined(within),
        elsewhere=defined(elsewhere),
        mix_share=float(change_by_mix / whole_change) if is_finite else None,
    )


def _by_period(measurer: Measurer, series: Series, mix: MixRatios) -> tuple[PeriodRatio, ...]:
    evidence = series.by_period
    spans = intervals(evidence, measurer.null.lone_critical)
    with np.errstate(invalid="ignore"):
        at_fixed_mix = evidence.ratios * mix.corrections()
    is_assessed = measurer.space.is_large_enough(evidence)

    def describe(period: int, name: str) -> PeriodRatio:
        if not is_assessed[period]:
            return PeriodRatio(name)
        return PeriodRatio(
            period=name,
            ratio=defined(spans[period].ratio),
            ratio_low=defined(spans[period].low),
            ratio_high=defined(spans[period].high),
            ratio_at_fixed_mix=defined(at_fixed_mix[period]),
            rows=int(evidence.inside.rows[period]),
            flagged=int(evidence.inside.flagged[period]),
            other_rows=int(evidence.outside.rows[period]),
            other_flagged=int(evidence.outside.flagged[period]),
        )

    return tuple(describe(period, name) for period, name in enumerate(series.timeline.periods))
