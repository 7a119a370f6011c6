"""Divide a history at its lasting changes, and say where its last stretch stands."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fairflag.arrays import Mask
from fairflag.designs.evidence import Evidence, exceeds
from fairflag.trends.change import p_value_of_change, p_value_of_difference
from fairflag.trends.noise import Noise
from fairflag.trends.result import Direction, StretchStatus
from fairflag.trends.screening import is_long_enough, rate_runs, shortest_stretch
from fairflag.trends.timeline import GapSeries

MOST_STRETCHES = 8  # More would be no story that a reader can follow. The latest are found first.
# A stretch is surely above the limit only if this last part of it is at least estimated to be.
RECENT_SHARE = 0.25


def find_stretches(series: GapSeries, share: float, level: float) -> list[Mask]:
    """The stretches of a ratio that is known to have changed, in order of time.

    This is circular binary segmentation (Olshen and others, 2004). Each further change must pass
    the test that the first one did, with the same `share` of the error rate.
    """
    cuts = {0, len(series)}
    pending = [(0, len(series))]
    while pending and len(cuts) <= MOST_STRETCHES:
        start, stop = pending.pop()
        run = _oddest_run(series, start, stop)
        if run is None:
            continue
        in_span = _between(series, start, stop)
        in_run = _between(series, *run)
        others = [each for each in _divided(series, cuts) if not (each & in_span).any()]
        is_first = len(cuts) == 2
        if is_first or p_value_of_change(series, in_run, in_span & ~in_run, share, others) <= level:
            cuts.update(run)
            pending += pairwise(sorted({start, *run, stop}))
    return _joined_where_alike(series, _divided(series, cuts), level)


def split_where_others_turned(series: GapSeries, turns: Sequence[int], level: float) -> list[Mask]:
    """Divide an unchanged history at the latest of the `turns` that it follows, if it follows any.

    A small group seldom proves a change by itself, and its distant past would then speak for its
    present. Where a related gap has shown the time of a change, a planned test is enough.
    """
    for turn in sorted(set(turns), reverse=True):
        before = _between(series, 0, turn)
        after = _between(series, turn, len(series))
        if p_value_of_change(series, before, after, share=1 / len(set(turns))) <= level:
            return [before, after]
    return [series.is_judged]


def split_off_relapse(
    series: GapSeries, stretches: list[Mask], share: float, level: float
) -> list[Mask]:
    """Make the last period a stretch of its own, if its gap is surely wider than those before it.

    One bad period is no lasting change, but it must not hide in a good average. One good period
    gets no such favour.
    """
    *earlier, latest = stretches
    if latest.sum() < 2 or not share > 0:
        return stretches
    last_period = _between(series, int(np.flatnonzero(latest)[-1]), len(series))
    rest = latest & ~last_period
    is_wider = direction_of(series, rest, last_period) == "wider"
    if is_wider and p_value_of_difference(series, rest, last_period, earlier) <= level * share:
        return [*earlier, rest, last_period]
    return stretches


def direction_of(series: GapSeries, before: Mask, after: Mask) -> Direction:
    """Whether the ratio has moved away from 1, on either side of it, or towards it."""
    ratios = np.concatenate([series.during(before).ratios, series.during(after).ratios])
    with np.errstate(divide="ignore"):
        width_before, width_after = np.abs(np.log(ratios))
    return "wider" if width_after > width_before else "narrower"


def stretch_criticals(series: GapSeries, stretches: list[Mask], critical: float) -> list[float]:
    """Each stretch's critical score: that given, raised for noise and for people who recur."""
    noise = Noise(series, stretches)
    criticals = []
    for stretch in stretches:
        repeats = min(series.timeline.recurrence, stretch.sum())
        criticals.append(noise.allowance([stretch]).raised(critical) * repeats)
    return criticals


def present_status(
    series: GapSeries, stretch: Mask, critical: float, lone_critical: float, tolerance: float
) -> StretchStatus:
    """Where a stretch stands, unless its own end says otherwise. A change may have gone unseen."""
    evidence = series.during(stretch)
    status = status_of(evidence, critical, tolerance)
    periods = np.flatnonzero(stretch)
    if status == "within":
        last_period = series.by_period[periods[-1:]]
        is_assessed = series.timeline.space.is_large_enough(last_period)[0]
        ends_above = is_assessed and status_of(last_period, lone_critical, tolerance) == "above"
        return "open" if ends_above else "within"
    if status == "above":
        start = periods[-math.ceil(RECENT_SHARE * len(periods))]
        recent = series.during(stretch & (np.arange(len(series)) >= start))
        if not exceeds(recent.swapped(evidence.surplus < 0).judged, tolerance)[0]:
            return "probably_above"
    return status


def status_of(evidence: Evidence, critical: float, tolerance: float) -> StretchStatus:
    """Where one comparison stands against the tolerance, whichever side is burdened."""
    strength = evidence.strength(np.array([critical]), tolerance)
    if strength.beyond[0]:
        return "above"
    if strength.above[0]:
        return "probably_above"
    both_ways = Evidence.join([evidence, evidence.swapped()])
    highest = both_ways.judged_bound(critical, upper=True)
    return "open" if exceeds(highest, tolerance).any() else "within"


def _between(series: GapSeries, start: int, stop: int) -> Mask:
    """The judged periods from `start` up to `stop`."""
    period = np.arange(len(series))
    return np.asarray((start <= period) & (period < stop) & series.is_judged)


def _divided(series: GapSeries, cuts: set[int]) -> list[Mask]:
    stretches = (_between(series, start, stop) for start, stop in pairwise(sorted(cuts)))
    return [stretch for stretch in stretches if stretch.any()]


def _oddest_run(series: GapSeries, start: int, stop: int) -> tuple[int, int] | None:
    """Of every run within a span, the one that differs most from the rest of it."""
    periods = np.flatnonzero(_between(series, start, stop))
    runs = np.column_stack(np.triu_indices(len(periods), k=0)) + np.array([0, 1])
    runs = runs[is_long_enough(runs, len(periods), shortest_stretch(len(series)))]
    if not len(runs):
        return None
    sums = series.by_period.contrasts.sums[periods]
    [oddness], _ = rate_runs(
        sums[None], runs, series.by_period.odds, series.timeline.space.min_group
    )
    if oddness.max() < 0:
        return None
    first, after_last = runs[oddness.argmax()]
    edges = [*periods.tolist(), stop]
    return edges[first], edges[after_last]


def _joined_where_alike(series: GapSeries, stretches: list[Mask], level: float) -> list[Mask]:
    """A run may differ from the rest as a whole, yet not from the periods just after it."""
    places = len(series) - 1  # Each cut could have been put at any of these.
    while len(stretches) > 1:
        p_values = []
        for cut in range(1, len(stretches)):
            others = stretches[: cut - 1] + stretches[cut + 1 :]
            before, after = stretches[cut - 1 : cut + 1]
            p_values.append(p_value_of_change(series, before, after, 1 / places, others))
        weakest = int(np.argmax(p_values))
        if p_values[weakest] <= level:
            break
        joined = stretches[weakest] | stretches[weakest + 1]
        stretches = [*stretches[:weakest], joined, *stretches[weakest + 2 :]]
    return stretches
