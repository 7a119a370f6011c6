"""Deal the training rows into equal batches, each a miniature of the whole."""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from fairflag.arrays import Matrix, Positions
from fairflag.detectors.algorithms.matrices import squared_distances
from fairflag.detectors.networks.network import Array, DenseRows, Inputs, Recipe, View

EMPTY = -1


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
    """Deal rows like cards into batches, padded with `EMPTY`. Those never reached are dropped.

    Neighbours in `order` go to different batches. With rows sorted by group and score, a batch's
    parity is then close to that of all the rows, and not mostly noise.
    """
    batch_size = recipe.batch_size
    count = -(-len(order) // batch_size)
    hands = np.full(count * batch_size, EMPTY)
    hands[: len(order)] = order
    return recipe.rng().permuted(hands.reshape(batch_size, count), axis=1).T[: recipe.steps]


def take(values: Array, hands: Positions, padding: Any = 0) -> Array:
    """Arrange one value for each row as the rows were dealt."""
    dtype = np.int32 if values.dtype.kind in "iu" else np.float32
    return np.where(hands == EMPTY, padding, values[hands]).astype(dtype)


def pack_rows(X: Matrix, hands: Positions, view: View) -> Inputs:
    """The dealt rows as the network sees them, with the batch as each field's first axis."""
    center, spread = view.center, view.spread
    if not sparse.issparse(X):
        values = np.empty((len(hands), X.shape[1], hands.shape[1]), np.float32)
        for batch, hand in zip(values, hands, strict=True):
            batch[:] = (X[hand] - center).T / spread
        return DenseRows(values, np.einsum("bfr,bfr->br", values, values))
    pieces = [X[hand[hand != EMPTY]].tocoo() for hand in hands]
    shape = len(hands), max(1, *(piece.nnz for piece in pieces))
    rows, columns = np.zeros((2, *shape), np.int32)
    values = np.zeros(shape, np.float32)
    for at, (piece, hand) in enumerate(zip(pieces, hands, strict=True)):
        rows[at, : piece.nnz] = np.flatnonzero(hand != EMPTY)[piece.row]
        columns[at, : piece.nnz] = piece.col
        values[at, : piece.nnz] = piece.data / spread
    centers = np.tile((center / spread).astype(np.float32), (len(hands), 1))
    norms = take(squared_distances(X, center) / spread**2, hands)
    return SparseRows(rows, columns, values, centers, norms)
