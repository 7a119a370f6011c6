"""An alarm that may be checked after every period: an e-process for each comparison.

Think of a bet that a ratio is above the tolerance. While it is not, the bet gains nothing on
average. So by Ville's inequality, the chance that a stake of 1 ever grows to 1 / p is at most p
(Ramdas, Grünwald, Vovk and Shafer, "Game-theoretic statistics and safe anytime-valid inference").
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fairflag.arrays import Floats, Mask
from fairflag.auditing.groups import Group
from fairflag.auditing.space import SearchSpace
from fairflag.designs.evidence import Evidence
from fairflag.trends.watchlist import Watchlist

# The stake is spread evenly over these multiples of the tolerance. Huge tables need the first, and
# small groups the last.
BETS = np.array([1.03, 1.1, 1.2, 1.4, 1.7, 2.2, 3, 6])
# Half of the stake is in play after this many periods, which is a year of months.
STAKE_HALF_LIFE = 12
# Either side may be burdened, among the flagged or among the others. They share the error rate.
_WAYS_TO_BE_BEYOND = 4
# Capping a gain can only lower it, and the product of two such caps is still a finite float.
_LARGEST_LOG_GAIN = 300


class Crossing(NamedTuple):
    """The `period` by which a comparison had surely been beyond the tolerance.

    With `turned`, its other side was the burdened one. With `complement`, among the unflagged.
    """

    period: int
    turned: bool
    complement: bool


def first_crossings(watchlist: Watchlist, tolerance: float, level: float) -> dict[int, Crossing]:
    """The comparisons that raise an alarm, earliest and then strongest first."""
    allowed = level * watchlist.with_duplicates(watchlist.shares) / _WAYS_TO_BE_BEYOND
    lower_is_worse = watchlist.space.cells.design.lower_is_worse

    found = []
    for complement in (False, True):
        for swapped in (False, True):
            evidence = watchlist.evidence.swapped() if swapped else watchlist.evidence
            # An alarm rings when the wealth reaches 1 / allowed.
            progress = _wealth(watchlist, evidence, tolerance, complement) * allowed[:, None]
            for index in np.flatnonzero((progress >= 1).any(axis=1)).tolist():
                period = int(np.argmax(progress[index] >= 1))
                strength = round(np.log(progress[index, period]), 6)  # So that duplicates tie.
                crossing = Crossing(period, swapped != lower_is_worse, complement)
                found.append(((period, -strength, index), crossing))

    crossings: dict[int, Crossing] = {}
    for (_, _, index), crossing in sorted(found, key=lambda pair: pair[0]):
        if not spares_only_unrecorded(watchlist.space, watchlist.group(index, crossing.turned)):
            crossings.setdefault(index, crossing)
    return crossings


def spares_only_unrecorded(space: SearchSpace, group: Group) -> bool:
    """That people with no recorded value are spared is a fault of the data, as in an audit."""
    slots_of_others = space.layout.slots[group.others][:, group.named]
    return bool(space.values.is_missing[slots_of_others].any(axis=1).all())


def _wealth(watchlist: Watchlist, evidence: Evidence, tolerance: float, complement: bool) -> Floats:
    """What a stake of 1 on each comparison has grown to after each period."""
    periods = len(watchlist.timeline)
    is_bet_on: Mask = np.ones(len(watchlist), np.bool_)
    if complement:
        # The unflagged show the wider gap only where two rates add up to more than 1.
        sums_of_rates = watchlist.by_comparison(evidence.contrasts.rates.sum(axis=0))
        is_bet_on = np.logical_and((sums_of_rates > 1).any(axis=1), not evidence.odds)
        evidence = evidence[np.tile(is_bet_on, periods)].complement()

    evidence = evidence.at_lowest()  # Any withheld counts are filled in against the alarm.
    is_recorded = watchlist.is_recorded[is_bet_on].T
    wealth = np.zeros((len(watchlist), periods))
    if evidence.effect is None:
        gains = np.exp(np.minimum(log_gains(evidence, tolerance), _LARGEST_LOG_GAIN))
        gains = gains.reshape(*is_recorded.shape, len(BETS))
        gains[~is_recorded] = 1  # No bet is made in a lapse.
        wealth[is_bet_on] = compound(gains).T
    else:
        p_values = _p_values(evidence, tolerance).reshape(is_recorded.shape)
        wealth[is_bet_on] = period_by_period(np.where(is_recorded, p_values, 1)).T
    return wealth


def in_reserve(periods: int) -> Floats:
    """The part of the stake that has not entered yet, before each period and after the last."""
    return STAKE_HALF_LIFE / (np.arange(periods + 1.0) + STAKE_HALF_LIFE)


def period_by_period(p_values: Floats) -> Floats:
    """What stands for the wealth where clusters may last from one period to the next.

    One harsh office would win the same bet again in every period. So each period is tested alone,
    at its own part of the stake. By Bonferroni's bound, that holds however periods are related.
    """
    entering = -np.diff(in_reserve(len(p_values)))
    return np.asarray(entering[:, None] / np.maximum(p_values, np.exp(-_LARGEST_LOG_GAIN)))


def _p_values(evidence: Evidence, tolerance: float) -> Floats:
    """One-sided, against a ratio that is at the tolerance."""
    misfits = evidence.misfits(np.full((len(evidence), 1), tolerance))[:, 0]
    return np.where(evidence.ratios > tolerance, ndtr(-np.sqrt(2 * misfits.clip(0))), 1)


def compound(gains: Floats) -> Floats:
    """The wealth by period and comparison, given each bet's gain in each.

    A part of the stake enters in each period, so that a fair past cannot mask a late rise.
    """
    reserve = in_reserve(len(gains))
    in_play = np.zeros(gains.shape[1:])
    wealth = np.empty(gains.shape[:2])
    for period, period_gains in enumerate(gains):
        entering = reserve[period] - reserve[period + 1]
        in_play = np.minimum((in_play + entering) * period_gains, np.exp(_LARGEST_LOG_GAIN))
        wealth[period] = in_play.mean(axis=1) + reserve[period + 1]
    return wealth


def log_gains(evidence: Evidence, tolerance: float) -> Floats:
    """The log-likelihood ratio of each of the `BETS` against the tolerance, for each comparison."""
    if evidence.odds:
        ratios = np.tile(tolerance * np.append(1, BETS), (len(evidence), 1))
        misfits = evidence.misfits(ratios)
        return misfits[:, :1] - misfits[:, 1:]

    # At the tolerance, each flag falls in the group with the chance q = t n1 / (t n1 + n0). At b
    # times the tolerance, x1 of k flags doing so is b^x1 / (1 + q (b - 1))^k times as likely.
    rows_in, rate_in, rows_out, rate_out = evidence.tables.T[:, :, None]
    flags_in = rows_in * rate_in
    flags = flags_in + rows_out * rate_out
    exposure = tolerance * rows_in + rows_out
    chance = np.divide(tolerance * rows_in, exposure, out=np.zeros_like(flags), where=exposure > 0)
    return np.asarray(flags_in * np.log(BETS) - flags * np.log1p(chance * (BETS - 1)))
