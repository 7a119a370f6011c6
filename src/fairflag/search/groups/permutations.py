"""Permute the flags at random, as a system blind to the attributes would."""

from itertools import pairwise
from typing import Literal

import numpy as np

from fairflag.arrays import Counts, Indices

# Drawing a cell's count costs about as much as placing this many single flags.
_FLAGS_PER_CELL = 15
# Placing single flags takes a list of everyone.
_MOST_PEOPLE_LISTED = 10_000_000


def permute(
    rows: Counts, flagged: Counts, strata: Indices, count: int, rng: np.random.Generator
) -> Counts:
    """Return `count` permutations, one to a row, that keep each stratum's number of flags.

    Cells must be sorted by stratum.
    """
    starts = np.flatnonzero(np.diff(strata, prepend=-1))
    edges = pairwise([*starts.tolist(), len(rows)])
    totals = np.add.reduceat(rows, starts).tolist(), np.add.reduceat(flagged, starts).tolist()
    permuted = []
    for (start, stop), people, flags in zip(edges, *totals, strict=True):
        placing = min(flags, people - flags) + people / (8 * count)
        singly = placing < _FLAGS_PER_CELL * (stop - start) and people <= _MOST_PEOPLE_LISTED
        method: Literal["count", "marginals"] = "count" if singly else "marginals"
        permuted.append(rng.multivariate_hypergeometric(rows[start:stop], flags, count, method))
    return permuted[0] if len(permuted) == 1 else np.hstack(permuted)
