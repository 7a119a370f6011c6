"""Deal the training rows into equal batches, each a miniature of the whole."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from fairflag.arrays import Matrix, Positions
from fairflag.detectors.algorithms.matrices import squared_distances
from fairflag.detectors.networks.network import Array, DenseRows, Inputs, Recipe, View

NO_ROW = -1  # Stands for a row in a batch's padding.


class SparseRows(NamedTuple):
    """A batch as its stored entries, padded with zeros. `center` is yet to be subtracted."""

    rows: Array
    columns: Array
    values: Array
    center: Array
    norms: Array

    def project(self, matrix: Array) -> Array:
        terms = matrix.T[self.columns] * self.values[:, None]
        sums = jax.ops.segment_sum(terms, self.rows, len(self.norms))
        return (sums - matrix @ self.center).T


def deal(order: Positions, recipe: Recipe) -> Positions:
    """Deal rows like cards into batches, padded with `NO_ROW`. Those never reached are dropped.

    Neighbours in `order` go to different batches. With rows sorted by group and score, a batch's
    parity is then close to that of all the rows, and not mostly noise.
    """
    batch_size = recipe.batch_size
    count = math.ceil(len(order) / batch_size)
    hands = np.full(count * batch_size, NO_ROW)
    hands[: len(order)] = order
    rounds = hands.reshape(batch_size, count)  # Each round gives one row to every batch.
    batches = recipe.rng().permuted(rounds, axis=1).T
    return batches[: recipe.steps]


def take(values: Array, hands: Positions, padding: Any = 0) -> Array:
    """Arrange one value for each row as the rows were dealt."""
    dtype = np.int32 if values.dtype.kind in "iu" else np.float32
    return np.where(hands == NO_ROW, padding, values[hands]).astype(dtype)


def pack_rows(X: Matrix, hands: Positions, view: View) -> Inputs:
    """The dealt rows as the network sees them, with the batch as each field's first axis."""
    if sparse.issparse(X):
        return _pack_sparse_rows(X, hands, view)
    values = np.empty((len(hands), X.shape[1], hands.shape[1]), np.float32)
    for batch, hand in zip(values, hands, strict=True):
        batch[:] = (X[hand] - view.center).T / view.spread
    return DenseRows(values, norms=np.einsum("bfr,bfr->br", values, values))


def _pack_sparse_rows(X: Matrix, hands: Positions, view: View) -> SparseRows:
    pieces = [X[hand[hand != NO_ROW]].tocoo() for hand in hands]
    most_entries = max(piece.nnz for piece in pieces)
    shape = (len(hands), max(1, most_entries))
    rows = np.zeros(shape, np.int32)
    columns = np.zeros(shape, np.int32)
    values = np.zeros(shape, np.float32)
    for at, (piece, hand) in enumerate(zip(pieces, hands, strict=True)):
        rows[at, : piece.nnz] = np.flatnonzero(hand != NO_ROW)[piece.row]
        columns[at, : piece.nnz] = piece.col
        values[at, : piece.nnz] = piece.data / view.spread
    centers = np.tile((view.center / view.spread).astype(np.float32), (len(hands), 1))
    norms = take(squared_distances(X, view.center) / view.spread**2, hands)
    return SparseRows(rows, columns, values, centers, norms)
