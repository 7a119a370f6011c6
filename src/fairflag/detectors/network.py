"""The autoencoder's weights and its score. One formula serves NumPy and JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairflag.detectors.columns import Floats, Matrix

Array = Any  # A NumPy or a JAX array.


class Weights(NamedTuple):
    """Hidden layers as (units, inputs) matrices with biases, and the linear output layer.

    The decoder has a row for each unit of the last hidden layer, and then its bias.
    """

    layers: list[Array]
    biases: list[Array]
    decoder: Array


def initial_weights(features: int, hidden: Sequence[int], rng: np.random.Generator) -> Weights:
    """Random hidden layers under a small decoder, so that training starts near the mean."""
    sizes = [features, *hidden]
    return Weights(
        [rng.normal(0, inputs**-0.5, (units, inputs)) for inputs, units in pairwise(sizes)],
        [rng.normal(0, 0.5, units) for units in hidden],
        rng.normal(0, 0.01, (hidden[-1] + 1, features)),
    )


def run_network(
    weights: Weights, project: Callable[[Array], Array], norms: Array, xp: Any
) -> tuple[Array, Array]:
    """Each row's squared reconstruction error, and the last hidden layer as (units, rows).

    ``project(M)`` is ``M @ X.T``, and `norms` holds each row's squared length. The error is
    expanded as ‖x‖² − 2 h·Dx + h·DDᵀh, so no reconstruction is built and sparse rows stay sparse.
    """
    first, decoder = weights.layers[0], weights.decoder
    projected = project(xp.concatenate([first, decoder]))
    hidden = xp.tanh(projected[: len(first)] + weights.biases[0][:, None])
    for layer, bias in zip(weights.layers[1:], weights.biases[1:], strict=True):
        hidden = xp.tanh(layer @ hidden + bias[:, None])
    code = xp.concatenate([hidden, xp.ones_like(hidden[:1])])
    pull = (decoder @ decoder.T) @ code - 2 * projected[len(first) :]
    return norms + (code * pull).sum(axis=0), hidden


@dataclass
class Network:
    """A trained autoencoder, which sees each row as ``(row - center) / spread``."""

    center: Floats
    spread: float
    weights: Weights

    def errors(self, X: Matrix) -> Floats:
        """Each row's squared reconstruction error."""
        # Every block has one shape, so a row gets the same arithmetic in any company.
        size = 2048 if sparse.issparse(X) or X.shape[1] <= 64 else 128
        blocks = [self._errors(X[at : at + size], size) for at in range(0, X.shape[0], size)]
        return np.maximum(np.concatenate(blocks), 0)

    def _errors(self, rows: Matrix, size: int) -> Floats:
        count = rows.shape[0]
        if sparse.issparse(rows):
            block, offset = rows / self.spread, self.center / self.spread
            block.resize(size, block.shape[1])
            norms = squared_distances(block, offset)

            def project(matrix: Floats) -> Array:
                return (block @ matrix.T - matrix @ offset).T

        else:
            block = np.zeros((rows.shape[1], size))
            block[:, :count] = (rows - self.center).T / self.spread
            norms = np.einsum("ij,ij->j", block, block)

            def project(matrix: Floats) -> Array:
                return matrix @ block

        return np.asarray(run_network(self.weights, project, norms, np)[0][:count])


def squared_distances(X: Matrix, point: Floats) -> Floats:
    """Each row's squared distance from `point`."""
    if sparse.issparse(X):
        return np.asarray(X.power(2).sum(axis=1) - 2 * (X @ point) + point @ point)
    offsets = X - point
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets))
