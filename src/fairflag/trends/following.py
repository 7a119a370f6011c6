"""Follow one watched comparison, from its tests to the figures that users see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fairflag.arrays import Mask
from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Measurer, defined, intervals
from fairflag.designs.evidence import Evidence
from fairflag.trends.alarm import Crossing, spares_only_unrecorded
from fairflag.trends.change import detectable_factor, p_value_of_change
from fairflag.trends.mix import MixRatios, SteadyTreatment
from fairflag.trends.result import (
    Alarm,
    GroupTrend,
    PeriodRatio,
    RatioChange,
    Stretch,
    StretchStatus,
)
from fairflag.trends.screening import Screening, periods_in, shortest_stretch
from fairflag.trends.stretches import (
    direction_of,
    find_stretches,
    present_status,
    split_off_relapse,
    split_where_others_turned,
    stretch_criticals,
)
from fairflag.trends.watchlist import Watchlist


class Follower:
    """The comparison at this `index`, seen from its other side if `turned`.

    Most candidates need only their `p_value`, so the rest is worked out when it is asked for.
    """

    def __init__(
        self,
        measurer: Measurer,
        watchlist: Watchlist,
        screening: Screening,
        index: int,
        turned: bool = False,
    ) -> None:
        self._measurer = measurer
        self._watchlist = watchlist
        self._index = index
        self._turned = turned
        self._level = 1 - measurer.null.confidence
        self._share = float(screening.shares[index])
        self._balance = float(screening.balance[index])
        self._series = series = watchlist.series(index, turned)

        self._in_run = periods_in(screening.runs[index], len(series)) & series.is_judged
        self._elsewhere = series.is_judged & ~self._in_run
        self.p_value = p_value_of_change(series, self._in_run, self._elsewhere, self._share)
        self.changed = self.p_value <= self._level

    @property
    def group(self) -> Group:
        return self._series.group

    @cached_property
    def _own_stretches(self) -> list[Mask]:
        if self.changed:
            return find_stretches(self._series, self._share, self._level)
        return [self._series.is_judged]

    @property
    def last_turn(self) -> int | None:
        """The period with which its last lasting change began."""
        stretches = self._own_stretches
        return int(np.argmax(stretches[-1])) if len(stretches) > 1 else None

    def stretches(self, related_turns: Sequence[int]) -> tuple[Stretch, ...]:
        """The history, divided at each change. It is empty if no period can be judged."""
        series = self._series
        if not series.is_judged.any():
            return ()
        periods = self._own_stretches
        if len(periods) == 1:
            periods = split_where_others_turned(series, related_turns, self._level)
        periods = split_off_relapse(series, periods, self._share, self._level)

        family = self._measurer.space.family_of(series.group)
        criticals = stretch_criticals(series, periods, self._measurer.null.critical[family])
        predecessors = [None, *periods[:-1]]
        return tuple(map(self._stretch, periods, predecessors, criticals))

    def describe(
        self, stretches: tuple[Stretch, ...], treatment: SteadyTreatment, crossing: Crossing | None
    ) -> GroupTrend:
        """All that is known of the comparison."""
        series = self._series
        mix = treatment.ratios(series)
        [whole] = self._measurer.estimates([series.group])
        detectable = detectable_factor(series, self._balance, self._level * self._share)
        return GroupTrend(
            **vars(whole),
            latest=stretches[-1] if stretches else None,
            stretches=stretches,
            changed=self.changed,
            p_value=self.p_value,
            detectable=defined(detectable),
            change=self._change(mix) if self.changed else None,
            alarm=self._alarm(crossing) if crossing else None,
            by_period=self._by_period(mix),
        )

    def _stretch(self, periods: Mask, before: Mask | None, critical: float) -> Stretch:
        series = self._series
        names = series.timeline.periods
        first, last = np.flatnonzero(periods)[[0, -1]].tolist()
        bare = Stretch(
            first=names[first],
            last=names[last],
            left_out=tuple(names[period] for period in range(first, last) if not periods[period]),
            direction=None if before is None else direction_of(series, before, periods),
            lasting=before is None or bool(periods.sum() >= shortest_stretch(len(series))),
        )
        evidence = series.during(periods)
        if not self._measurer.space.is_large_enough(evidence)[0]:
            return bare
        [span] = intervals(evidence, critical)
        [other_side] = intervals(evidence.complement(), critical)
        is_other_side_wider = not evidence.odds and evidence.contrasts.rates.sum() > 1
        rate, other_rate = series.rates(periods)
        return replace(
            bare,
            status=self._status(evidence, periods, critical),
            ratio=defined(span.ratio),
            ratio_low=defined(span.low),
            ratio_high=defined(span.high),
            complement=other_side if is_other_side_wider else None,
            rate=defined(rate),
            other_rate=defined(other_rate),
            **_head_counts(evidence, 0),
        )

    def _status(self, evidence: Evidence, periods: Mask, critical: float) -> StretchStatus:
        measurer = self._measurer
        lone_critical = measurer.null.lone_critical
        status = present_status(self._series, periods, critical, lone_critical, measurer.tolerance)
        if status == "within":
            return status
        is_spared = (evidence.surplus[0] < 0) != measurer.space.cells.design.lower_is_worse
        burdened = self._watchlist.group(self._index, turned=self._turned != is_spared)
        return "open" if spares_only_unrecorded(measurer.space, burdened) else status

    def _alarm(self, crossing: Crossing) -> Alarm:
        [burdened] = self._measurer.estimates([self._watchlist.group(self._index, crossing.turned)])
        return Alarm(
            period=self._series.timeline.periods[crossing.period],
            group=burdened.group,
            excepted=burdened.excepted,
            against=burdened.against,
            complement=crossing.complement,
        )

    def _change(self, mix: MixRatios) -> RatioChange:
        series = self._series
        both = Evidence.join([series.during(self._in_run), series.during(self._elsewhere)])
        with np.errstate(divide="ignore", invalid="ignore"):
            whole_change = np.log(both.ratios[0] / both.ratios[1])
            by_mix = np.log(np.divide(mix.during(self._in_run), mix.during(self._elsewhere)))
        is_finite = np.isfinite(whole_change) and np.isfinite(by_mix)

        is_assessed = self._measurer.space.is_large_enough(both)
        within, elsewhere = np.where(is_assessed, both.ratios, np.nan)
        periods = np.flatnonzero(self._in_run)
        return RatioChange(
            first=series.timeline.periods[periods[0]],
            last=series.timeline.periods[periods[-1]],
            ratio=defined(within),
            elsewhere=defined(elsewhere),
            mix_share=float(by_mix / whole_change) if is_finite else None,
        )

    def _by_period(self, mix: MixRatios) -> tuple[PeriodRatio, ...]:
        series = self._series
        evidence = series.by_period
        spans = intervals(evidence, self._measurer.null.lone_critical)
        with np.errstate(invalid="ignore"):
            at_fixed_mix = evidence.ratios * mix.corrections()
        is_assessed = self._measurer.space.is_large_enough(evidence)
        rates = series.rates_by_period()

        def describe(period: int, name: str) -> PeriodRatio:
            if not is_assessed[period]:
                return PeriodRatio(period=name)
            return PeriodRatio(
                period=name,
                judged=bool(series.is_judged[period]),
                ratio=defined(spans[period].ratio),
                ratio_low=defined(spans[period].low),
                ratio_high=defined(spans[period].high),
                ratio_at_fixed_mix=defined(at_fixed_mix[period]),
                rate=defined(rates[period, 0]),
                other_rate=defined(rates[period, 1]),
                **_head_counts(evidence, period),
            )

        return tuple(describe(period, name) for period, name in enumerate(series.timeline.periods))


def _head_counts(evidence: Evidence, index: int) -> dict[str, Any]:
    return {
        "rows": int(evidence.inside.rows[index]),
        "flagged": int(evidence.inside.flagged[index]),
        "other_rows": int(evidence.outside.rows[index]),
        "other_flagged": int(evidence.outside.flagged[index]),
    }
