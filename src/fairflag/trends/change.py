"""Test whether a ratio in some run of periods differs from that in all the others."""

import numpy as np
from scipy.special import ndtr, ndtri

from fairflag.arrays import Counts, Floats
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Contrasts
from fairflag.trends.watching import Watch

FEWEST_DUE = 2  # Flags that each side must be due, in the run and outside it.
POWER = 0.8
_HALVINGS = 5


def runs_of(periods: int) -> Counts:
    """Every run to the end, and runs of 1, 2, 4 ... periods that overlap by half.

    >>> runs_of(3).tolist()
    [[1, 2], [1, 3], [2, 3]]
    """
    runs = {(start, periods) for start in range(min(periods - 1, 1), periods)}
    for length in (2**power for power in range(periods.bit_length())):
        starts = range(0, periods - length, max(length // 2, 1))
        runs |= {(start, start + length) for start in starts if start}
    return np.array(sorted(runs))


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def find_changes(watch: Watch, recurrence: float, level: float) -> tuple[Counts, Floats, Floats]:
    """Each comparison's most unusual run, its p-value, and the least factor likely to be found.

    A quick normal score picks the run, and a likelihood ratio tests it.
    """
    sums, odds, (count, periods, width) = watch.sums, watch.space.evidence.odds, watch.sums.shape
    runs, each, whole = runs_of(periods), Contrasts(sums.reshape(-1, width)), Contrasts(sums.sum(1))
    hits = (side.hits - each.joint * odds for side in (each.inside, each.outside))
    series = np.reshape([*hits, each.inside.spread + each.outside.spread], (3, count, periods))
    parts = np.pad(series.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    own, other, part = (parts[:, :, runs[:, 1]] - parts[:, :, runs[:, 0]]) / parts[:, :, -1:]
    tables = Evidence(whole, odds).tables
    fewest = (tables[:, ::2] * tables[:, 1::2]).min(axis=1, keepdims=True)
    balance = np.where(fewest * np.minimum(part, 1 - part) >= FEWEST_DUE, part * (1 - part), 0)
    runs = runs[np.where(balance > 0, (own - other) ** 2 / balance, -1).round(12).argmax(axis=1)]
    # Someone who recurs with a lasting flag adds the same evidence in each period.
    inflation = max(min(recurrence, periods - 1), 1)
    deviate = np.sqrt(2 * _least_misfit(*split(sums, runs), odds) / inflation)

    # The audit chose by totals, which say nothing of change, so its groups may have half.
    tried = (balance > 0).sum(axis=1)
    halves = np.array([watch.shares, np.arange(count) < len(watch.leading)]) * (tried > 0)
    shares = np.nansum(halves / halves.sum(axis=1, keepdims=True), axis=0)
    shares = np.where(tried > 0, watch.pooled(shares / shares.sum()) / tried, np.nan)
    error = np.log(Evidence(whole, odds).highest(0.5) / Evidence(whole, odds).lowest(0.5)) / 2
    error *= np.sqrt(inflation / balance.max(axis=1))
    detectable = np.exp(error * (ndtri(POWER) - ndtri(level * shares / 2)))
    return runs, np.fmin(2 * ndtr(-deviate) / shares, 1)[watch.twins], detectable


def split(sums: Floats, runs: Counts) -> tuple[Contrasts, Contrasts]:
    """Each comparison within its run of periods, and in the others."""
    periods = np.arange(sums.shape[1])
    within = (runs[:, :1] <= periods) & (periods < runs[:, 1:])
    inside, outside = (Contrasts(np.einsum("gp,gpc->gc", own, sums)) for own in (within, ~within))
    return inside, outside


def _least_misfit(inside: Contrasts, outside: Contrasts, odds: bool) -> Floats:
    """The log-likelihood ratio against one ratio for both. The best lies between their own."""
    first, second = Evidence(inside, odds), Evidence(outside, odds)
    ratios = np.nan_to_num([first.ratios, second.ratios], nan=1)
    ends = np.log(ratios.clip(1e-9, 1e9))
    middle, reach = ends.mean(axis=0), np.ptp(ends, axis=0) / 2
    for _ in range(_HALVINGS):
        tried = middle[:, None] + reach[:, None] * np.linspace(-1, 1, 7)
        misfits = first.misfits(np.exp(tried)) + second.misfits(np.exp(tried))
        middle, reach = np.choose(misfits.argmin(axis=1), tried.T), reach / 3
    return np.asarray(misfits.min(axis=1).clip(0))
