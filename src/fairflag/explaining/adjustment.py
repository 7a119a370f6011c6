"""The adjusted ratio, the overlap that it rests on, and how far it could be an artefact."""

import numpy as np

from fairflag.arrays import Floats
from fairflag.auditing.estimates import Interval
from fairflag.explaining.sampling import People

# A member has counterparts unless they look more like one than this share of the others do.
COUNTERPART_QUANTILE = 0.995
_WIDEST_LOG_MARGIN = 50  # It keeps a hopeless range finite.


def adjusted_ratio(
    people: People, surprise: Floats, baseline: Floats, critical: float
) -> Interval | None:
    """The r that solves Σ surprise × (hit / r^member - baseline) = 0.

    `surprise` is being a member less the chance of it, and `baseline` is the chance of a hit for
    anyone else with the same columns. This is Robins's g-estimate of a constant ratio, and is right
    if either chance is. With one category and no model, it is Mantel and Haenszel's.
    """
    numerators = people.weight * surprise * people.hit * people.member
    denominators = people.weight * surprise * (baseline - people.hit * ~people.member)
    if min(numerators.sum(), denominators.sum()) <= 0:
        return None
    ratio = numerators.sum() / denominators.sum()

    # The sandwich error of the log ratio, from each person's influence on it.
    influence = numerators / numerators.sum() - denominators / denominators.sum()
    margin = people.margin(influence, critical)
    margin = min(margin, _WIDEST_LOG_MARGIN)
    return Interval(float(ratio), float(ratio * np.exp(-margin)), float(ratio * np.exp(margin)))


def overlap(people: People, chance: Floats) -> float:
    """The share of members who have counterparts, given everyone's `chance` of being a member."""
    members = people.member
    others = ~people.member
    edge = np.quantile(
        chance[others], COUNTERPART_QUANTILE, weights=people.weight[others], method="inverted_cdf"
    )
    return float(np.average(chance[members] <= edge, weights=people.weight[members]))


def e_value(ratio: float) -> float:
    """How strongly an unrecorded factor must go with both group and flag to produce a ratio.

    This is the formula of VanderWeele and Ding (2017).

    >>> round(e_value(2), 2), e_value(1)
    (3.41, 1.0)
    """
    ratio = max(ratio, 1 / ratio)
    return float(ratio + np.sqrt(ratio * (ratio - 1)))
