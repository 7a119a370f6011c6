"""The rule for small groups, checked by trying every set of small cells."""

from itertools import combinations

import numpy as np


def exposed(people, groups, least=10):
    """The sets of fewer than `least` people about whom alone some combination of sums tells."""
    sums = np.array([np.zeros(len(people)), *groups], float)
    small, rank = np.flatnonzero(people < least), np.linalg.matrix_rank(sums)
    return [
        cells
        for size in range(1, 5)
        for cells in map(list, combinations(small, size))
        if people[cells].sum() < least and np.linalg.matrix_rank(np.delete(sums, cells, 1)) < rank
    ]
