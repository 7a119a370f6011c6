"""Arithmetic on dense and sparse matrices alike."""

import numpy as np
from scipy import sparse

from fairflag.arrays import Floats, Matrix


def dense(X: Matrix) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def stored_like(other: Matrix, X: Matrix) -> Matrix:
    return sparse.csr_array(X) if sparse.issparse(other) else dense(X)


def squared_distances(X: Matrix, point: Floats) -> Floats:
    """Each row's squared distance from one point."""
    if sparse.issparse(X):
        return np.asarray(np.maximum(X.power(2).sum(axis=1) - 2 * (X @ point) + point @ point, 0))
    offsets = X - point
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets))
