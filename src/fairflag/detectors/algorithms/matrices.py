"""Distances, unique rows and nearest neighbours, for dense and sparse matrices alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.utils.extmath import row_norms

from fairflag.arrays import Floats, Mask, Matrix, Positions, dense
from fairflag.progress import advance
from fairflag.threads import core_count

_WIDEST_TREE = 15  # With more columns a k-d tree visits most points, and blocked products win.
_NEIGHBOURS_AT_ONCE = 2**20  # Bounds the memory of one block's distances.
_MOST_QUERIES_AT_ONCE = 2**14  # So that progress is reported even where neighbours are few.


class UniqueRows(NamedTuple):
    """The distinct rows in an order of their own, each row's place among them, and their counts."""

    points: Matrix
    places: Positions
    counts: Positions


def stored_like(other: Matrix, X: Matrix) -> Matrix:
    """X as a sparse matrix if `other` is one, and as a dense one if not."""
    return sparse.csr_array(X) if sparse.issparse(other) else dense(X)


def squared_distances(X: Matrix, point: Floats) -> Floats:
    """Each row's squared distance from one point."""
    if sparse.issparse(X):
        # ‖x − p‖² = ‖x‖² − 2 x·p + ‖p‖², which fills in no zeros but can round to below 0.
        expanded = X.power(2).sum(axis=1) - 2 * (X @ point) + point @ point
        return np.asarray(np.maximum(expanded, 0))
    offsets = X - point
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets))


def unique_rows(X: Matrix) -> UniqueRows:
    """What `numpy.unique` gives along the rows, for sparse matrices too."""
    _, first, places, counts = np.unique(
        _row_keys(X), return_index=True, return_inverse=True, return_counts=True
    )
    return UniqueRows(X[first], places, counts)


def rows_among(X: Matrix, points: Matrix) -> Mask:
    """Whether each row of X equals one of the points, which are as `unique_rows` gave them."""
    keys = _row_keys(stored_like(points, X))
    sorted_keys = _row_keys(points)
    closest = sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip")
    return np.asarray(closest == keys)


def nearest(points: Matrix, X: Matrix, count: int) -> Iterator[tuple[Positions, Floats, Positions]]:
    """Find the `count` nearest points to each row of X, a block of rows at a time.

    Yields the rows' numbers, their distances in ascending order, and the points' positions.
    """
    X = stored_like(points, X)
    count = min(count, points.shape[0])
    if sparse.issparse(points) or points.shape[1] > _WIDEST_TREE:
        search = _nearest_by_products
        index = points
        order = np.arange(X.shape[0])
    else:
        search = _nearest_by_tree
        index = _kd_tree(points)
        order = _kd_tree(X).indices  # Rows that are near each other, in turn, stay in the cache.
    block_size = max(1, min(_NEIGHBOURS_AT_ONCE // count, _MOST_QUERIES_AT_ONCE))
    for start in range(0, len(order), block_size):
        rows = order[start : start + block_size]
        distances, positions = search(index, X[rows], count)
        yield rows, distances, positions
        advance("Finding neighbours", start + len(rows), len(order))


def _kd_tree(points: Floats) -> Any:
    # Splitting at midpoints, and not at medians, suits skewed columns.
    return KDTree(points, leafsize=32, balanced_tree=False)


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
