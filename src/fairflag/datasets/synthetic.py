"""The two simulations of the FairOD paper, and its way of sampling a labelled set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Integers, Positions
from fairflag.errors import InputError

# The paper samples every set to groups of 4 to 1, with 5% outliers in each.
MAJORITY_RATIO = 4
OUTLIER_SHARE = 0.05


class Simulation(NamedTuple):
    """Features, labels (1 for an outlier) and groups (1 for the minority)."""

    X: Floats
    y: Integers
    group: Integers


def make_synth1(n_samples: int = 2400, *, seed: int | None = 0) -> Simulation:
    """Synth1: the first feature tells the groups apart, and only the second marks outliers.

    The first is N(180, 10) in the majority and N(150, 10) in the minority. The second is Exp(1),
    or N(10, 3) for outliers. The groups are 4 to 1, and 5% of each are outliers.

    Examples
    --------
    >>> X, y, group = make_synth1()
    >>> X.shape, int(y.sum()), int(group.sum())
    ((2400, 2), 120, 480)
    """
    rng = np.random.default_rng(seed)
    y, group = _labels_and_groups(n_samples, rng)
    proxy = rng.normal(np.where(group, 150, 180), 10)
    signal = np.where(y, rng.normal(10, 3, n_samples), rng.exponential(1, n_samples))
    return Simulation(np.column_stack([proxy, signal]), y, group)


def make_synth2(n_samples: int = 2400, *, seed: int | None = 0) -> Simulation:
    """Synth2: both features tell the groups apart, and both mark outliers.

    Inliers are normal around (-1, -1) with a standard deviation of 1.44 in the majority, and
    around (1, 1) with 1 in the minority. Each coordinate of an outlier is 2 Exp(1), with a random
    sign. The groups are 4 to 1, and 5% of each are outliers.

    Examples
    --------
    >>> X, y, group = make_synth2(1000, seed=1)
    >>> int(y[group == 0].sum()), int(y[group == 1].sum())
    (40, 10)
    """
    rng = np.random.default_rng(seed)
    y, group = _labels_and_groups(n_samples, rng)
    shape = (n_samples, 2)
    minority = group[:, None]
    inliers = rng.normal(np.where(minority, 1, -1), np.where(minority, 1, 1.44), shape)
    outliers = 2 * rng.exponential(1, shape) * rng.choice([-1, 1], shape)
    return Simulation(np.where(y[:, None], outliers, inliers), y, group)


def fairod_sample(
    y: ArrayLike,
    group: ArrayLike,
    *,
    ratio: float = MAJORITY_RATIO,
    outlier_share: float = OUTLIER_SHARE,
    seed: int | None = 0,
) -> Positions:
    """Draw the largest sample whose groups are 4 to 1, with 5% outliers in each.

    Returns row positions in random order, with no repeats.

    Parameters
    ----------
    y, group : arrays of 0 and 1, or of Booleans
        1 marks an outlier, and a member of the minority.
    ratio, outlier_share : float
        Majority rows for each minority row, and the share of each group that are outliers.

    Examples
    --------
    >>> y, group = np.tile([0, 0, 0, 1], 500), np.repeat([0, 1], 1000)
    >>> rows = fairod_sample(y, group)
    >>> np.bincount(group[rows]).tolist(), int(y[rows].sum())
    ([788, 197], 49)
    """
    y = np.asarray(y)
    group = np.asarray(group)
    if y.ndim != 1 or y.shape != group.shape or not np.isin([y, group], [0, 1]).all():
        raise InputError("y and group must be equally long, and hold only 0 and 1.")
    if ratio <= 0 or not 0 < outlier_share < 1:
        raise InputError("ratio must be positive, and outlier_share between 0 and 1.")
    # The majority's inliers and outliers, and then the minority's.
    pools = [np.flatnonzero((group == g) & (y == label)) for g in (0, 1) for label in (0, 1)]
    per_minority_row = np.outer([ratio, 1], [1 - outlier_share, outlier_share]).ravel()
    available = np.array([len(pool) for pool in pools])
    # The scarcest pool sets the size. The margin keeps a whole number from rounding down.
    minority = int((available / per_minority_row).min() + 1e-9)
    counts = np.rint(per_minority_row * minority).astype(int)
    if not counts.all():
        raise InputError("Too few rows: each group needs both outliers and inliers in the sample.")
    rng = np.random.default_rng(seed)
    drawn = [rng.choice(pool, n, replace=False) for pool, n in zip(pools, counts, strict=True)]
    return rng.permutation(np.concatenate(drawn))


def _labels_and_groups(rows: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
    check_whole("n_samples", rows, 100)  # With fewer, the minority would have no outlier.
    minority = round(rows / (MAJORITY_RATIO + 1))
    sizes = [rows - minority, minority]
    y = np.concatenate([np.arange(size) < round(OUTLIER_SHARE * size) for size in sizes])
    group = np.repeat([0, 1], sizes)
    order = rng.permutation(rows)
    return y[order].astype(np.int64), group[order]
