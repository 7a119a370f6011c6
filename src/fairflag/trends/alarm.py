"""An alarm that may be checked after every period: an e-process for each comparison.

While a ratio stays within the tolerance, a bet that it is higher gains nothing on average. So by
Ville's inequality, the chance that a stake of 1 ever grows to 1 / p is at most p.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats
from fairflag.auditing.groups import Group
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Contrasts
from fairflag.trends.watching import Watch

BETS = np.array([1.03, 1.1, 1.2, 1.4, 1.7, 2.2, 3, 6])  # Multiples of the tolerance.
_MOST_LOG = 300  # Capping the gains can only lower them, and keeps them finite.


class Ring(NamedTuple):
    """When a `group` was first surely burdened. With `complement`, among the unflagged."""

    period: int
    group: Group
    complement: bool


def first_alarms(watch: Watch, tolerance: float, level: float) -> dict[int, Ring]:
    """The comparisons that raise an alarm, earliest and then strongest first."""
    space, (count, periods, width), alarms = watch.space, watch.sums.shape, dict[int, Ring]()
    forward, grown = Contrasts(watch.sums.reshape(-1, width)), np.zeros((2, 2, count, periods))
    # The other side of the decision leads only where two rates add up to more than 1.
    common = (forward.rates.sum(axis=0) > 1).reshape(-1, periods).any(axis=1)
    common &= not space.evidence.odds
    for turned, contrasts in enumerate((forward, forward.swapped())):
        grown[0, turned] = _grow(contrasts, periods, space.evidence.odds, tolerance)
        unflagged = contrasts[np.repeat(common, periods)].complement()
        grown[1, turned, common] = _grow(unflagged, periods, space.evidence.odds, tolerance)
    grown *= level * watch.pooled(watch.shares)[:, None] / 4
    rings = np.argwhere((grown >= 1) & ((grown >= 1).cumsum(axis=3) == 1))
    order = np.lexsort((rings[:, 2], -np.log(grown[*rings.T]).round(6), rings[:, 3]))
    for side, turned, at, period in rings[order].tolist():
        group = watch.group(at, turned != space.cells.design.lower_is_worse)
        # That people with no recorded value are spared is a fault of the data, as in an audit.
        if (
            not space.values.is_missing[space.layout.slots[group.others][:, group.named]]
            .any(axis=1)
            .all()
        ):
            alarms.setdefault(at, Ring(period, group, bool(side)))
    return alarms


def _grow(contrasts: Contrasts, periods: int, odds: bool, tolerance: float) -> Floats:
    """A part of the stake enters in each period, so that a fair past cannot mask a late rise."""
    gains = np.exp(np.minimum(_log_gains(contrasts, odds, tolerance), _MOST_LOG))
    gains = gains.reshape(-1, periods, len(BETS))
    unspent = 12 / (np.arange(periods + 1) + 12)
    held, grown = np.zeros_like(gains[:, 0]), np.empty(gains.shape[:2])
    for period, stake in enumerate(-np.diff(unspent)):
        held = np.minimum((held + stake) * gains[:, period], np.exp(_MOST_LOG))
        grown[:, period] = held.mean(axis=1) + unspent[period + 1]
    return grown


def _log_gains(contrasts: Contrasts, odds: bool, tolerance: float) -> Floats:
    """The likelihood ratio of each bet against the tolerance, given the number of flags."""
    evidence = Evidence(contrasts, odds)
    if odds:
        ratios = np.tile(tolerance * np.append(1, BETS), (len(contrasts), 1))
        misfits = evidence.misfits(ratios)
        return misfits[:, :1] - misfits[:, 1:]
    rows_in, rate_in, rows_out, rate_out = evidence.tables.T[:, :, None]
    due = tolerance * rows_in / np.maximum(tolerance * rows_in + rows_out, 1e-300)
    own, flags = rows_in * rate_in, rows_in * rate_in + rows_out * rate_out
    return np.asarray(own * np.log(BETS) - flags * np.log1p(due * (BETS - 1)))
