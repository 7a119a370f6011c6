"""Test whether a ratio in some run of periods differs from that in all the others."""

import numpy as np
from scipy.special import ndtr, ndtri

from fairflag.arrays import Mask
from fairflag.trends.screening import recurrence_factor, score_of_difference
from fairflag.trends.timeline import Series

POWER = 0.8  # The usual meaning of "likely to be found".
ONE_STANDARD_ERROR = 0.5  # As a critical score, which is half of a squared deviate.


def p_value_of_change(series: Series, in_run: Mask, share: float) -> float:
    """The p-value of a run that may spend this `share` of the error rate."""
    [score] = score_of_difference(series.during(in_run), series.during(~in_run))
    deviate = np.sqrt(2 * score / recurrence_factor(series.timeline.recurrence, len(series)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.fmin(2 * ndtr(-deviate) / np.float64(share), 1))


def detectable_factor(series: Series, balance: float, level: float) -> float:
    """About the least change that is likely to be found at this `level`, in the best placed run."""
    whole = series.during(np.ones(len(series), np.bool_))
    inflation = recurrence_factor(series.timeline.recurrence, len(series))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        [width] = whole.highest(ONE_STANDARD_ERROR) / whole.lowest(ONE_STANDARD_ERROR)
        # Parts with the shares f and 1 - f differ with 1 / (f (1 - f)) times the whole's variance.
        error = np.log(width) / 2 * np.sqrt(inflation / np.float64(balance))
        return float(np.exp(error * (ndtri(POWER) - ndtri(level / 2))))
