"""Deal the flags out again at random, as a system blind to the attributes would."""

from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

# Drawing a cell's count costs about as much as placing this many single flags.
_FLAGS_PER_CELL = 15
# Placing single flags takes a list of everyone.
_MOST_PEOPLE_LISTED = 10_000_000


def deal(
    rows: NDArray[np.int64],
    flagged: NDArray[np.int64],
    strata: NDArray[np.int32],
    count: int,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Return `count` shuffles, one to a row, that keep each stratum's number of flags.

    Cells must be sorted by stratum.
    """
    starts = np.flatnonzero(np.diff(strata, prepend=-1))
    edges = pairwise([*starts.tolist(), len(rows)])
    totals = np.add.reduceat(rows, starts).tolist(), np.add.reduceat(flagged, starts).tolist()
    deals = []
    for (start, stop), people, flags in zip(edges, *totals, strict=True):
        placing = min(flags, people - flags) + people / (8 * count)
        singly = placing < _FLAGS_PER_CELL * (stop - start) and people <= _MOST_PEOPLE_LISTED
        method: Literal["count", "marginals"] = "count" if singly else "marginals"
        deals.append(rng.multivariate_hypergeometric(rows[start:stop], flags, count, method))
    return deals[0] if len(deals) == 1 else np.hstack(deals)
