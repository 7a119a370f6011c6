"""How much a ratio swings from period to period, beyond what chance gives.

Campaigns, seasons and staff move a real ratio by a few percent each month. With enough people every
such swing is significant, so a change is measured against the swings too.

This is a random-effects meta-regression of the periods' log ratios. A short history says little of
how large its swings are, so a p-value is averaged over every size that the history leaves open.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from fairflag.arrays import Floats, Mask
from fairflag.trends.timeline import GapSeries

# The standard deviations of the log ratio that are weighed: from a thousandth to a factor of e.
SWINGS = np.geomspace(0.001, 1, 41)
# Their prior is exponential with this mean (Simpson and others, "Penalising model component
# complexity", 2017). So swings of 10% are no surprise, while those of 30% must be seen.
TYPICAL_SWING = 0.04
# A period shows the swings only if its log ratio is about normal, which takes some five flags on
# each side. In thinner ones chance swamps them anyway.
LARGEST_VARIANCE = 0.25

_LOG_PRIOR = np.log(SWINGS) - SWINGS / TYPICAL_SWING  # Each point's width is in proportion to it.


class Allowance(NamedTuple):
    """A variance is one of the `inflations` times that of chance, with these `probabilities`."""

    inflations: Floats = np.ones(1)
    probabilities: Floats = np.ones(1)

    def p_value(self, score: float) -> float:
        """The two-sided p-value of a log-likelihood ratio, which is half of a squared deviate."""
        return float(2 * ndtr(-np.sqrt(2 * score / self.inflations)) @ self.probabilities)

    def raised(self, critical: float) -> float:
        """The score that is now passed as seldom as `critical` was."""
        if len(self.inflations) == 1:
            return float(critical * self.inflations[0])
        wanted = Allowance().p_value(critical)
        highest = 2 * critical * self.inflations.max()
        return float(brentq(lambda score: self.p_value(score) - wanted, critical / 2, highest))


class Noise:
    """The swings of a `series` that are left around each stretch's own level.

    A common slope is fitted too, where periods can be spared, so that a gradual change is no noise.
    With only a before and an after, no swing can be seen and none is allowed for.
    """

    def __init__(self, series: GapSeries, stretches: Sequence[Mask]) -> None:
        self._series = series
        is_used = np.any(stretches, axis=0) & (series.variances <= LARGEST_VARIANCE)
        is_used &= series.timeline.space.is_large_enough(series.by_period)
        predictors = [stretch[is_used] for stretch in stretches if stretch[is_used].any()]
        spare_periods = is_used.sum() - len(predictors)
        if spare_periods > 1:
            predictors.append(np.flatnonzero(is_used))

        self._probabilities = None
        if spare_periods > 0:
            log_ratios = np.log(series.by_period.ratios[is_used])
            matrix = np.column_stack(predictors).astype(np.float64)
            likelihoods = restricted_likelihoods(log_ratios, series.variances[is_used], matrix)
            self._probabilities = softmax(likelihoods + _LOG_PRIOR)

    def allowance(self, stretches: Sequence[Mask]) -> Allowance:
        """For the log ratio of one stretch, or for the difference between those of two."""
        if self._probabilities is None:
            return Allowance()
        by_chance = sum(self._series.variance_during(stretch) for stretch in stretches)
        swings_kept = 0.0
        for stretch in stretches:
            # Pooling weighs periods by their precision, so the swings of large ones count most.
            weights = 1 / self._series.variances[stretch]
            if weights.any():
                swings_kept += np.sum(weights**2) / np.sum(weights) ** 2
        return Allowance(1 + swings_kept * SWINGS**2 / by_chance, self._probabilities)


def restricted_likelihoods(estimates: Floats, variances: Floats, predictors: Floats) -> Floats:
    """The log-likelihood of each of the `SWINGS`, whatever the regression's coefficients are.

    This is REML (Harville, 1977): (Σ log w - log |X'WX| - r'Wr) / 2, for the weights w and the
    residuals r.
    """
    weights = 1 / (variances + SWINGS[:, None] ** 2)
    weighted = weights[:, None, :] * predictors.T
    information = weighted @ predictors
    coefficients = np.linalg.solve(information, weighted @ estimates[:, None])[:, :, 0]
    residuals = estimates - coefficients @ predictors.T
    misfit = np.sum(weights * residuals**2, axis=1)
    log_determinant = np.linalg.slogdet(information).logabsdet
    return np.asarray((np.log(weights).sum(axis=1) - log_determinant - misfit) / 2)
