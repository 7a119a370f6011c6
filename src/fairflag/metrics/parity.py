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

PERMUTATIONS = 2000
MOST_COUNTS = 10_000_000  # Permutations times groups, which bounds the memory.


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
    return float(_lowest_over_highest(flagged / rows)) if _comparable(flagged, rows) else math.nan


def estimate_fairness(
    flags: ArrayLike,
    sensitive_features: Any,
    *,
    min_group: int = 1,
    confidence: float = CONFIDENCE,
    seed: int = 0,
) -> FairnessEstimate:
    """`fairness`, with its interval and its noise ceiling.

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
    count = max(1, min(PERMUTATIONS, MOST_COUNTS // len(rows)))
    draws = np.random.default_rng(seed).multivariate_hypergeometric(rows, flagged.sum(), count)
    ceiling = float(_lowest_over_highest(draws / rows).mean())
    return FairnessEstimate(*worst_ratio(flagged, rows, confidence), ceiling)


def worst_ratio(
    hits: NDArray[Any], exposure: NDArray[Any], confidence: float
) -> tuple[float, float, float]:
    """The lowest of the rates ``hits / exposure`` over the highest, and its interval.

    Each ordered pair of rates gets an exact bound, given the pair's total. The least lower bound
    is below that of the truly worst pair, so it needs no correction for having looked at them all.
    The least upper bound does, and gets Bonferroni's.
    """
    check_number("confidence", confidence, lambda share: 0 < share < 1, "between 0 and 1")
    pairs = len(hits) * (len(hits) - 1)
    # Of the groups with equal hits, only the least and the most exposed can set a bound.
    order = np.lexsort((exposure, hits))
    steps = np.diff(hits[order], prepend=-1, append=-1) != 0
    ends = order[steps[:-1] | steps[1:]]
    first, second = ends[np.argwhere(~np.eye(len(ends), dtype=np.bool_)).T]
    mine, theirs, scale = hits[first], hits[second], exposure[second] / exposure[first]
    least = np.where(mine > 0, betaincinv(mine, theirs + 1, (1 - confidence) / 2), 0)
    most = np.where(theirs > 0, betaincinv(mine + 1, theirs, 1 - (1 - confidence) / pairs), 1)
    with np.errstate(divide="ignore"):
        low, high = (float((share / (1 - share) * scale).min()) for share in (least, most))
    return float(_lowest_over_highest(hits / exposure)), low, min(high, 1.0)


def _counts(flags: ArrayLike, sensitive_features: Any, least: int) -> tuple[Positions, Positions]:
    check_aligned(flags, sensitive_features)
    groups = as_groups(sensitive_features)
    large = groups.sizes >= least
    return groups.count(as_flags(flags, len(groups.codes)))[large], groups.sizes[large]


def _comparable(flagged: Positions, rows: Positions) -> bool:
    return len(rows) > 1 and bool(0 < flagged.sum() < rows.sum())


def _lowest_over_highest(rates: Floats) -> Floats:
    return np.asarray(rates.min(axis=-1) / rates.max(axis=-1))
