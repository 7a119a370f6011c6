"""Test whether a ratio differs lastingly between two stretches of periods."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from fairflag.arrays import Mask
from fairflag.auditing.shuffles import critical_score
from fairflag.trends.noise import Noise
from fairflag.trends.screening import (
    WIDEST_RATIO,
    recurrence_factor,
    score_of_difference,
    shortest_stretch,
)
from fairflag.trends.timeline import GapSeries

POWER = 0.8  # The usual meaning of "likely to be found".
# The test without one period pays for the search by this power of its share. At 0, a spike passes
# in some small group beside a lucky neighbour. At 1, a change three periods old is often missed.
_SECOND_TEST_POWER = 1 / 3


def p_value_of_difference(
    series: GapSeries, first: Mask, second: Mask, others: Sequence[Mask] = ()
) -> float:
    """The p-value of one planned comparison of two stretches. The `others` help to show noise."""
    both = [series.during(first), series.during(second)]
    if not all(series.timeline.space.is_large_enough(each)[0] for each in both):
        return 1.0
    [score] = score_of_difference(*both)
    score /= recurrence_factor(series.timeline.recurrence, len(series))
    noise = Noise(series, [first, second, *others])
    return noise.allowance([first, second]).p_value(score)


def p_value_of_change(
    series: GapSeries, first: Mask, second: Mask, share: float, others: Sequence[Mask] = ()
) -> float:
    """The p-value of a lasting change, in a test that may spend this `share` of the error rate.

    A spike is no lasting change. So the difference must also hold without the period of the shorter
    stretch that does most for it.
    """
    shorter, longer = sorted([first & series.is_judged, second & series.is_judged], key=np.sum)
    if not share > 0 or shorter.sum() < shortest_stretch(len(series)):
        return 1.0
    p_value = min(p_value_of_difference(series, shorter, longer, others) / share, 1.0)
    if p_value == 1 or shorter.sum() == 1:
        return p_value

    [usual] = series.during(longer).ratios
    is_rise = series.during(shorter).ratios[0] > usual
    rest = shorter.copy()
    rest[_most_extreme(series, shorter, usual, is_rise)] = False
    if (series.during(rest).ratios[0] > usual) != is_rise:
        return 1.0
    without_it = p_value_of_difference(series, rest, longer, others) / share**_SECOND_TEST_POWER
    return min(max(p_value, without_it), 1.0)


def detectable_factor(series: GapSeries, balance: float, level: float) -> float:
    """About the least change that is likely to be found at this `level`, in the best placed run."""
    if not (balance > 0 and level > 0):
        return np.nan
    whole = series.is_judged
    is_early = np.cumsum(whole) <= whole.sum() / 2
    allowance = Noise(series, [whole & is_early, whole & ~is_early]).allowance([whole])
    to_pass = np.sqrt(2 * allowance.raised(critical_score(level / 2)))
    to_be_likely = ndtri(POWER) * np.sqrt(allowance.inflations @ allowance.probabilities)

    # Parts with the shares f and 1 - f differ with 1 / (f (1 - f)) times the whole's variance.
    variance = series.variance_during(whole) / balance
    variance *= recurrence_factor(series.timeline.recurrence, len(series))
    with np.errstate(over="ignore"):
        return float(np.exp((to_pass + to_be_likely) * np.sqrt(variance)))


def _most_extreme(series: GapSeries, stretch: Mask, usual: float, is_rise: bool) -> int:
    """The period of a stretch that fits the `usual` ratio worst, in the direction of the change."""
    finite = np.clip(usual, 1 / WIDEST_RATIO, WIDEST_RATIO)
    misfits = series.by_period.misfits(np.full((len(series), 1), finite))[:, 0]
    agrees = (series.by_period.ratios > usual) == is_rise
    periods = np.flatnonzero(stretch)
    return int(periods[np.argmax(np.where(agrees, misfits, -misfits)[periods])])
