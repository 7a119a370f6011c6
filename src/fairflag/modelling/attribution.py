"""Share out the gap between two rows' scores among their columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats


def column_steps(
    score: Callable[[NDArray[Any]], Floats],
    rows: NDArray[Any],
    references: NDArray[Any],
    seed: int = 0,
) -> Floats:
    """Turn each reference into its row a column at a time, and note how far the score moves.

    A pair's steps add up to its row's score less its reference's, and their mean over many pairs
    estimates each column's Shapley value. To score a frame, pass matrices of row numbers, and
    gather each column's values in `score`.

    Parameters
    ----------
    score
        Scores each row of a matrix by itself. It is called once for each column, and once more.
    rows : (pairs, columns), or (rows, 1, columns) to pair each with every reference
    references : (pairs, columns)
    seed
        Fixes a random order of the columns for each reference, whatever the rows are.

    Examples
    --------
    >>> column_steps(lambda X: X @ [1.0, 10], np.array([[3, 1]]), np.array([[1, 2]])).tolist()
    [[2.0, -10.0]]
    """
    shape = np.broadcast_shapes(rows.shape, references.shape)

    def for_each_pair(part: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(part, shape).reshape(-1, shape[-1])

    # Permutation sampling of Shapley values (Štrumbelj and Kononenko, 2014).
    orders = for_each_pair(np.random.default_rng(seed).random(references.shape).argsort(axis=1))
    ends = for_each_pair(rows)
    hybrids = for_each_pair(references).astype(np.result_type(references, rows))
    scores = np.resize(score(references), len(hybrids)).astype(np.float64)
    steps = np.zeros(hybrids.shape)
    pairs = np.arange(len(hybrids))
    for columns in orders.T:
        # Where a pair agrees on a column, the score cannot move.
        moved = np.flatnonzero(hybrids[pairs, columns] != ends[pairs, columns])
        if moved.size:
            cells = (moved, columns[moved])
            hybrids[cells] = ends[cells]
            after = score(hybrids[moved])
            steps[cells] = after - scores[moved]
            scores[moved] = after
    return steps.reshape(shape)
