"""Fairness: the lowest flag rate of any group over the highest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from fairflag.arguments import CONFIDENCE, check_number
from fairflag.arrays import Floats, Positions
from fairflag.io.frames import check_aligned
from fairflag.metrics.groups import as_groups
from fairflag.metrics.vectors import as_flags

PERMUTATIONS = 2000  # Enough to give the ceiling to two decimals.
_MOST_COUNTS = 10_000_000  # Permutations times groups, which bounds the memory.


@dataclass(frozen=True)
class FairnessEstimate:
    """Fairness on a sample, with what the sample's size allows one to say of it.

    Attributes
    ----------
    value
        The lowest flag rate over the highest. NaN where there is nothing to compare.
    low, high
        An interval for the Fairness that the detector has on the whole population.
    ceiling
        The mean Fairness of a perfectly even detector with as many flags on these rows. Chance
        keeps it below 1, and a value near it is as good as these rows can show.
    """

    value: float
    low: float
    high: float
    ceiling: float


def fairness(flags: ArrayLike, sensitive_features: Any, *, min_group: int = 1) -> float:
    """The lowest flag rate of any group over the highest: 1 is statistical parity.

    Groups with fewer than `min_group` rows are left out. The result is NaN, never 1, when there
    is only one group, or when nobody or everybody is flagged.

    Examples
    --------
    >>> fairness([1, 0, 0, 0, 1, 0], ["a", "a", "a", "a", "b", "b"])
    0.5
    """
    flagged, rows = _counts(flags, sensitive_features, min_group)
    if not _comparable(flagged, rows):
        return math.nan
    return float(_lowest_over_highest(flagged / rows))


def estimate_fairness(
    flags: ArrayLike,
    sensitive_features: Any,
    *,
    min_group: int = 1,
    confidence: float = CONFIDENCE,
    seed: int = 0,
) -> FairnessEstimate:
    """`fairness`, with its interval and its noise ceiling.

    The interval is a cautious one, made from exact bounds on each pair of groups. The ceiling is
    the mean Fairness of 2,000 shuffles of the flags.

    Examples
    --------
    >>> flags = [1] * 40 + [0] * 760 + [1] * 20 + [0] * 180
    >>> found = estimate_fairness(flags, ["a"] * 800 + ["b"] * 200)
    >>> print(f"{found.value:.2f} ({found.low:.2f} to {found.high:.2f}), {found.ceiling:.1f}")
    0.50 (0.29 to 0.90), 0.8
    """
    flagged, rows = _counts(flags, sensitive_features, min_group)
    if not _comparable(flagged, rows):
        return FairnessEstimate(math.nan, math.nan, math.nan, math.nan)
    # Permuting the flags gives each group a multivariate hypergeometric count.
    permutations = max(1, min(PERMUTATIONS, _MOST_COUNTS // len(rows)))
    rng = np.random.default_rng(seed)
    by_chance = rng.multivariate_hypergeometric(rows, flagged.sum(), permutations)
    ceiling = float(_lowest_over_highest(by_chance / rows).mean())
    value, low, high = worst_ratio(flagged, rows, confidence)
    return FairnessEstimate(value, low, high, ceiling)


def worst_ratio(
    hits: NDArray[Any], exposure: NDArray[Any], confidence: float
) -> tuple[float, float, float]:
    """The lowest of the rates ``hits / exposure`` over the highest, and its interval.

    Each ordered pair of rates gets an exact bound, given the pair's total. The least lower bound
    is below that of the truly worst pair, so it needs no correction for having looked at them all.
    The least upper bound does, and gets Bonferroni's.
    """
    check_number("confidence", confidence, lambda share: 0 < share < 1, "between 0 and 1")
    error_rate = 1 - confidence
    ordered_pairs = len(hits) * (len(hits) - 1)
    first, second = _pairs_that_can_bound(hits, exposure)
    own = hits[first]
    other = hits[second]
    # Given a pair's total, the first group's hits are binomial. These are Clopper and Pearson's
    # (1934) bounds on its share of the total.
    least_share = np.where(own > 0, betaincinv(own, other + 1, error_rate / 2), 0)
    most_share = np.where(other > 0, betaincinv(own + 1, other, 1 - error_rate / ordered_pairs), 1)
    # The odds of that share, over the ratio of the exposures, are the ratio of the rates.
    scale = exposure[second] / exposure[first]
    with np.errstate(divide="ignore"):
        low = (least_share / (1 - least_share) * scale).min()
        high = (most_share / (1 - most_share) * scale).min()
    return float(_lowest_over_highest(hits / exposure)), float(low), min(float(high), 1.0)


def _pairs_that_can_bound(
    hits: NDArray[Any], exposure: NDArray[Any]
) -> tuple[Positions, Positions]:
    """Ordered pairs of groups. Of those with equal hits, only the least and most exposed matter."""
    order = np.lexsort((exposure, hits))
    is_boundary = np.diff(hits[order], prepend=-1, append=-1) != 0
    extremes = order[is_boundary[:-1] | is_boundary[1:]]
    first, second = np.nonzero(~np.eye(len(extremes), dtype=np.bool_))
    return extremes[first], extremes[second]


def _counts(
    flags: ArrayLike, sensitive_features: Any, min_group: int
) -> tuple[Positions, Positions]:
    """The flags and the rows of each group that is large enough."""
    check_aligned(flags, sensitive_features)
    groups = as_groups(sensitive_features)
    flagged = groups.count(as_flags(flags, len(groups.codes)))
    is_large = groups.sizes >= min_group
    return flagged[is_large], groups.sizes[is_large]


def _comparable(flagged: Positions, rows: Positions) -> bool:
    return len(rows) > 1 and bool(0 < flagged.sum() < rows.sum())


def _lowest_over_highest(rates: Floats) -> Floats:
    return np.asarray(rates.min(axis=-1) / rates.max(axis=-1))
