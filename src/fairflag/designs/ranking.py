"""The area under the ROC curve, and its range under a design."""

import math
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats
from fairflag.designs.design import Design
from fairflag.tallies import Tally


class Area(NamedTuple):
    """The chance that somebody with a positive outcome outscores somebody without, and its ends."""

    auc: float
    low: float
    high: float


def area_under_curve(design: Design, tally: Tally, level: Counts, confidence: float) -> Area:
    """From the outcomes of some items at each `level`. Both outcomes must occur. A tie counts half.

    The variance is that of DeLong, DeLong and Clarke-Pearson (1988): the sum of each person's
    squared influence on the area. Under `cluster`, a cluster's influences are added up first.
    """
    from scipy.special import ndtri, stdtrit

    counts = design.analysed(tally)
    positives = np.bincount(level, counts.hits)
    negatives = np.bincount(level, counts.rows - counts.hits)
    negatives_below = (negatives.cumsum() - negatives / 2) / negatives.sum()
    positives_above = 1 - (positives.cumsum() - positives / 2) / positives.sum()
    auc = float(np.clip(positives @ negatives_below / positives.sum(), 0, 1))

    # Everyone in an item has the same outcome.
    of_positive = (negatives_below - auc) / positives.sum()
    of_negative = (positives_above - auc) / negatives.sum()
    influence: Floats = np.where(tally.hits > 0, of_positive[level], of_negative[level])
    variance = float(design.squared_weights(tally) @ influence**2)
    deviate = ndtri((1 + confidence) / 2)
    if tally.cluster is not None:
        sizes = np.bincount(tally.cluster, counts.rows)
        freedom = sizes.sum() ** 2 / (sizes @ sizes) - 1  # Kish's effective number, less one.
        if freedom < 1:
            return Area(auc, 0.0, 1.0)
        by_cluster = np.bincount(tally.cluster, counts.rows * influence)
        variance = max(variance, by_cluster @ by_cluster * (freedom + 1) / freedom)
        deviate = stdtrit(freedom, (1 + confidence) / 2)

    # Near 1 the variance shrinks with the area's own error. Wilson's interval allows for that.
    fewer = min(tally.hits.sum(), (tally.rows - tally.hits).sum())
    size = auc * (1 - auc) / variance if 0 < auc < 1 and variance else fewer
    pull = deviate**2 / size
    middle = (auc + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * auc * (1 - auc) + pull**2 / 4) / (1 + pull)
    return Area(auc, max(float(middle - reach), 0), min(float(middle + reach), 1))
