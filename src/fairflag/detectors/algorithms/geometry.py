"""Distinct rows and nearest neighbours, for dense and sparse matrices alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.utils.extmath import row_norms

from fairflag.arrays import Floats, Mask, Matrix, Positions
from fairflag.detectors.algorithms.matrices import stored_like
from fairflag.progress import advance
from fairflag.threads import core_count

_WIDEST_TREE = 15  # With more columns a k-d tree visits most points, and blocked products win.
_NEIGHBOURS_AT_ONCE = 2**20


def distinct_rows(X: Matrix) -> tuple[Matrix, Positions, Positions]:
    """The distinct rows in an order of their own, each row's place among them, and their counts."""
    _, first, places, counts = np.unique(
        _row_keys(X), return_index=True, return_inverse=True, return_counts=True
    )
    return X[first], places, counts


def rows_among(X: Matrix, points: Matrix) -> Mask:
    """Whether each row of X equals one of the points, which are as `distinct_rows` gave them."""
    keys, known = _row_keys(stored_like(points, X)), _row_keys(points)
    return np.asarray(known.take(np.searchsorted(known, keys), mode="clip") == keys)


def nearest(points: Matrix, X: Matrix, count: int) -> Iterator[tuple[Positions, Floats, Positions]]:
    """Find the `count` nearest points to each row of X, a block of rows at a time.

    Yields the rows' numbers, their distances in ascending order, and the points' positions.
    """
    X = stored_like(points, X)
    count = min(count, points.shape[0])
    if sparse.issparse(points) or points.shape[1] > _WIDEST_TREE:
        search, order = _nearest_by_products, np.arange(X.shape[0])
        index = points
    else:
        # Splitting at midpoints suits skewed columns, and near rows in turn stay in the cache.
        search, order = _nearest_by_tree, KDTree(X, leafsize=32, balanced_tree=False).indices
        index = KDTree(points, leafsize=32, balanced_tree=False)
    step = max(1, _NEIGHBOURS_AT_ONCE // max(count, 64))
    for start in range(0, len(order), step):
        rows = order[start : start + step]
        yield rows, *search(index, X[rows], count)
        advance("Finding neighbours", start + len(rows), len(order))


def _nearest_by_tree(index: Any, X: Matrix, count: int) -> tuple[Floats, Positions]:
    distances, positions = index.query(X, np.arange(1, count + 1), workers=core_count())
    # The tree reports a distance that overflows as a missing neighbour, past the last point.
    return distances, np.minimum(positions, index.n - 1)


def _nearest_by_products(index: Any, X: Matrix, count: int) -> tuple[Floats, Positions]:
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(index)
    positions = search.kneighbors(X, return_distance=False)
    # Distances from dot products are rough, and not zero between equal rows, so measure again.
    distances = np.column_stack([row_norms(index[column] - X) for column in positions.T])
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(positions, order, 1)


def _row_keys(X: Matrix) -> NDArray[Any]:
    """One sortable value for each row, equal only between equal rows."""
    if not sparse.issparse(X):
        rows = np.ascontiguousarray(X + 0.0)  # Adding zero turns -0.0 into 0.0.
        return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    X = X.sorted_indices()
    X.eliminate_zeros()
    entries = np.column_stack([X.indices, X.data])
    return np.array([row.tobytes() for row in np.split(entries, X.indptr[1:-1])], dtype=object)
