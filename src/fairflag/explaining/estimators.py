"""The adjusted ratio, the overlap that it rests on, and each column's share of a gap."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats, Mask
from fairflag.auditing.estimates import Interval
from fairflag.explaining.sampling import People, spaced
from fairflag.modelling.attribution import column_steps

EXTREME = 0.995


def adjusted_ratio(
    member: Mask, hit: Mask, weight: Floats, chance: Floats, baseline: Floats, critical: float
) -> Interval | None:
    """The r that solves sum of (member - chance) (hit / r^member - baseline) = 0.

    `chance` is that of being a member, and `baseline` that of a hit for anyone else with the same
    columns. The estimate is right if either is. The range is a sandwich one, on the log scale.
    """
    surprise = weight * (member - chance)
    own, rest = surprise * hit * member, surprise * (baseline - hit * ~member)
    if min(own.sum(), rest.sum()) <= 0:
        return None
    error = np.linalg.norm(own / own.sum() - rest / rest.sum())
    reach = np.exp(min(np.sqrt(2 * critical) * error, 50) * np.array([0, -1, 1]))
    return Interval(*(own.sum() / rest.sum() * reach).tolist())


def overlap(people: People, chance: Floats) -> float:
    """The share of members who look no more like members than a few of the others do."""
    own, others = people.member, ~people.member
    edge = np.quantile(
        chance[others], EXTREME, weights=people.weight[others], method="inverted_cdf"
    )
    return float(np.average(chance[own] <= edge, weights=people.weight[own]))


def e_value(ratio: float) -> float:
    """How strongly an unrecorded factor must go with both group and flag to produce a ratio.

    >>> round(e_value(2), 2), e_value(1)
    (3.41, 1.0)
    """
    ratio = max(ratio, 1 / ratio)
    return float(ratio + np.sqrt(ratio * (ratio - 1)))


def column_gaps(
    chances: Callable[[NDArray[Any]], Floats],
    table: NDArray[Any],
    member: Mask,
    weight: Floats,
    pairs: int,
    rng: np.random.Generator,
) -> Floats:
    """Each column's part in the gap between the two sides' mean `chances`."""
    predicted = chances(table)
    # Rare flags hang on few rows, so those are drawn more often and weighted back.
    boost = predicted + np.average(predicted, weights=weight) + 1e-12
    sides = member, ~member
    own, other = (rng.permutation(spaced(weight * boost * side, pairs, rng)) for side in sides)
    steps = column_steps(chances, table[own], table[other], int(rng.integers(2**32)))
    parts = np.average(steps, axis=0, weights=1 / (boost[own] * boost[other]))
    # The whole gap is known exactly, so the pairs' luck goes back to the columns that moved.
    high, low = (np.average(predicted, weights=weight * side) for side in sides)
    moved = np.abs(steps).mean(axis=0)
    return np.asarray(parts + (high - low - parts.sum()) * moved / (moved.sum() or 1))
