"""Find, for every watched comparison, the run of periods that differs most from the others.

This is quick, and takes people to be independent. `change.py` then tests the candidates properly.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fairflag.arrays import Counts, Floats, Mask
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Contrasts
from fairflag.trends.watchlist import Watchlist

# Each side must be due this many flags, in a run and outside it, or the chi-squared tail is wrong.
FEWEST_FLAGS_DUE = 2

# With fewer periods than this, they are long ones or a before and an after, and one alone can last.
MANY_PERIODS = 8

# The search for a common ratio tries seven points, and then seven within a step of the best.
_GRID = np.linspace(-1, 1, 7)
_REFINEMENTS = 5
WIDEST_RATIO = 1e9  # Stands for an infinite one, whose logarithm could not be halved.


class Screening(NamedTuple):
    """What is known of each watched comparison before its proper test.

    Attributes
    ----------
    runs
        The start and stop of its most unusual run.
    shares
        The part of the error rate that this run may spend. NaN if no run can be tested.
    p_values
        Those of the plain test, which no allowance for a design or for noise would lower.
    balance
        f (1 - f), for the run that holds the share f of the information which is nearest to half.
    """

    runs: Counts
    shares: Floats
    p_values: Floats
    balance: Floats


def screen(watchlist: Watchlist) -> Screening:
    """Pick each comparison's run, and divide the error rate among all that were tried."""
    periods = len(watchlist.timeline)
    tried = runs_of(periods)
    oddness, balance = rate_runs(
        watchlist.sums, tried, watchlist.evidence.odds, watchlist.space.min_group
    )
    runs = tried[oddness.argmax(axis=1)]
    shares = _shares_of_runs(watchlist, testable_runs=(balance > 0).sum(axis=1))

    in_run = periods_in(runs, periods)
    score = score_of_difference(watchlist.pooled(in_run), watchlist.pooled(~in_run))
    deviates = np.sqrt(2 * score / recurrence_factor(watchlist.timeline.recurrence, periods))
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = np.fmin(2 * ndtr(-deviates) / shares, 1)  # Bonferroni's bound.
    return Screening(runs, shares, p_values, balance.max(axis=1))


def runs_of(periods: int) -> Counts:
    """Every run to the end, and runs of 2, 4, 8 ... periods that overlap by half.

    >>> runs_of(4).tolist()
    [[1, 3], [1, 4], [2, 4], [3, 4]]
    """
    if periods == 1:
        return np.array([[0, 1]])
    runs = {(start, periods) for start in range(1, periods)}
    for power in range(1, periods.bit_length()):
        length = 2**power
        step = length // 2
        runs |= {(start, start + length) for start in range(step, periods - length, step)}
    listed = np.array(sorted(runs))
    return listed[is_long_enough(listed, periods, shortest_stretch(periods))]


def shortest_stretch(periods: int) -> int:
    """The fewest periods for which a change must hold, in a history of so many."""
    return 2 if periods >= MANY_PERIODS else 1


def is_long_enough(runs: Counts, periods: int, shortest: int) -> Mask:
    """Which runs among so many `periods` could be a lasting change.

    A run from the first period is left out, since it is the opposite of one to the end.
    """
    start, stop = runs.T
    length = stop - start
    is_long = np.minimum(length, periods - length) >= shortest
    is_spike = (length == 1) & (stop < periods)
    return np.asarray(is_long & ~is_spike & (start > 0))


def periods_in(runs: Counts, periods: int) -> Mask:
    """Mark the periods of one run, or of each of several."""
    period = np.arange(periods)
    return np.asarray((runs[..., :1] <= period) & (period < runs[..., 1:]))


def rate_runs(sums: Floats, runs: Counts, odds: bool, min_group: int) -> tuple[Floats, Floats]:
    """How odd each run of each comparison is, and its balance, which is 0 if it is too thin.

    Under a steady ratio, a run holds the same share of each side's flags. The difference of the two
    shares has a variance in proportion to f (1 - f), where f is the run's share of the information.
    """
    each_period = Contrasts(sums.reshape(-1, sums.shape[-1]))
    joint = each_period.joint if odds else 0

    def sum_in_runs(amounts: Floats) -> tuple[Floats, Floats]:
        """Each comparison's sum in each run, and in all periods."""
        running = np.pad(amounts.reshape(sums.shape[:2]).cumsum(axis=1), ((0, 0), (1, 0)))
        return running[:, runs[:, 1]] - running[:, runs[:, 0]], running[:, -1:]

    with np.errstate(divide="ignore", invalid="ignore"):
        own = np.divide(*sum_in_runs(each_period.inside.hits - joint))
        other = np.divide(*sum_in_runs(each_period.outside.hits - joint))
        spread = each_period.inside.spread + each_period.outside.spread
        information = np.divide(*sum_in_runs(spread))

    rows_in, rate_in, rows_out, rate_out = Evidence(Contrasts(sums.sum(axis=1)), odds).tables.T
    fewest_flags = np.minimum(rows_in * rate_in, rows_out * rate_out)[:, None]
    is_testable = fewest_flags * np.minimum(information, 1 - information) >= FEWEST_FLAGS_DUE
    for side in (each_period.inside, each_period.outside):
        in_run, in_all = sum_in_runs(side.rows)
        is_testable &= np.minimum(in_run, in_all - in_run) >= min_group
    balance = np.where(is_testable, information * (1 - information), 0)
    oddness = np.divide(
        (own - other) ** 2, balance, out=np.full_like(balance, -1), where=is_testable
    )
    return oddness.round(12), balance  # Rounded, so that the first of equal runs wins.


def score_of_difference(first: Evidence, second: Evidence) -> Floats:
    """The log-likelihood ratio against one ratio for both. The best lies between their own."""
    ratios = np.nan_to_num([first.ratios, second.ratios], nan=1)
    ends = np.log(ratios.clip(1 / WIDEST_RATIO, WIDEST_RATIO))
    best = ends.mean(axis=0)
    reach = np.ptp(ends, axis=0) / 2
    for _ in range(_REFINEMENTS):
        tried = best[:, None] + reach[:, None] * _GRID
        misfits = first.misfits(np.exp(tried)) + second.misfits(np.exp(tried))
        best = np.choose(misfits.argmin(axis=1), tried.T)
        reach = reach / (len(_GRID) // 2)
    return np.asarray(misfits.min(axis=1).clip(0))


def recurrence_factor(recurrence: float, periods: int) -> float:
    """Someone with a lasting flag adds the same evidence in each period of a run that they are in.

    Someone who is in every period adds nothing to a difference, which caps the factor.
    """
    return max(min(recurrence, periods - 1), 1)


def _shares_of_runs(watchlist: Watchlist, testable_runs: Counts) -> Floats:
    """The audit chose its groups by totals, which say nothing of change, so they may have half."""
    is_testable = testable_runs > 0
    is_leading = np.arange(len(watchlist)) < len(watchlist.leading)
    shares = np.zeros(len(watchlist))
    for weights in (watchlist.shares, is_leading):
        half = np.where(is_testable, weights, 0.0)
        if half.any():
            shares += half / half.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        per_run = watchlist.with_duplicates(shares / shares.sum()) / testable_runs
    return np.where(is_testable, per_run, np.nan)
