"""The autoencoder's settings, weights and score. One formula serves NumPy and JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairflag.arrays import Floats, Matrix, in_blocks
from fairflag.detectors.algorithms.matrices import squared_distances

Array = Any  # A NumPy or a JAX array.
Inputs = Any  # Some rows X, as their squared lengths `norms` and ``project(M)``, or M @ X.T.


# Rows are scored in blocks that fit in the processor's cache, so wide rows go fewer at a time.
_ROWS_IN_A_BLOCK = 1024
_WIDE_ROWS_IN_A_BLOCK = 128
_WIDEST_NARROW_ROW = 64


class Recipe(NamedTuple):
    """A network's shape and penalty, the share of rows to flag, and the schedule of Adam."""

    hidden: tuple[int, ...]
    penalty: float
    share: float
    steps: int
    batch_size: int
    learning_rate: float
    decay: bool
    seed: int

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def train(self, X: Matrix, row_weights: Floats | None = None) -> "Network":
        """Train a plain autoencoder. Nothing before this needs JAX."""
        from fairflag.detectors.training.autoencoders import train_autoencoder

        weights = np.ones(X.shape[0]) if row_weights is None else row_weights
        return train_autoencoder(X, weights, self)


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
        # LeCun's scale, which gives each unit an input of variance 1.
        layers=[rng.normal(0, inputs**-0.5, (units, inputs)) for inputs, units in pairwise(sizes)],
        biases=[rng.normal(0, 0.5, units) for units in hidden],
        decoder=rng.normal(0, 0.01, (hidden[-1] + 1, features)),
    )


class DenseRows(NamedTuple):
    """`values` is (features, rows): with rows last, the small products vectorise well."""

    values: Array
    norms: Array

    def project(self, matrix: Array) -> Array:
        return matrix @ self.values


class _ShiftedRows(NamedTuple):
    """Sparse rows from which `center` is yet to be subtracted."""

    values: Matrix
    center: Floats
    norms: Floats

    def project(self, matrix: Array) -> Array:
        return (self.values @ matrix.T - matrix @ self.center).T


def run_network(weights: Weights, rows: Inputs, xp: Any) -> tuple[Array, Array]:
    """Each row's squared reconstruction error, and the last hidden layer as (units, rows).

    The error is expanded as ‖x‖² − 2 h·Dx + h·DDᵀh, so no reconstruction is built, and sparse rows
    stay sparse. `xp` is numpy or jax.numpy.
    """
    first_layer = weights.layers[0]
    decoder = weights.decoder
    # One pass over the rows serves both the first layer and the term Dx.
    projected = rows.project(xp.concatenate([first_layer, decoder]))
    first_inputs = projected[: len(first_layer)]
    decoded_rows = projected[len(first_layer) :]
    hidden = xp.tanh(first_inputs + weights.biases[0][:, None])
    for layer, bias in zip(weights.layers[1:], weights.biases[1:], strict=True):
        hidden = xp.tanh(layer @ hidden + bias[:, None])
    code = xp.concatenate([hidden, xp.ones_like(hidden[:1])])  # The ones meet the decoder's bias.
    terms = code * ((decoder @ decoder.T) @ code - 2 * decoded_rows)
    return rows.norms + terms.sum(axis=0), hidden


def prototype_shares(prototypes: Array, rows: Inputs, xp: Any) -> tuple[Array, Array]:
    """Each row's softmax over its nearness to the prototypes, and the error of that mixture."""
    products = rows.project(prototypes)
    gram = prototypes @ prototypes.T
    # Minus the squared distance, without the row's own norm, which the softmax would cancel.
    nearness = (2 * products - xp.diag(gram)[:, None]) / prototypes.shape[1] ** 0.5
    shares = xp.exp(nearness - nearness.max(axis=0))
    shares = shares / shares.sum(axis=0)
    errors = rows.norms + (shares * (gram @ shares - 2 * products)).sum(axis=0)
    return shares, errors


@dataclass
class View:
    """How a network sees a row: as ``(row - center) / spread``."""

    center: Floats
    spread: float

    @classmethod
    def of(cls, X: Matrix, row_weights: Floats) -> "View":
        """The view in which the rows are centred, with a mean square of 1 over all columns."""
        center = np.asarray(X.T @ row_weights) / row_weights.sum()
        mean_square = squared_distances(X, center).mean() / X.shape[1]
        return cls(center, float(np.sqrt(mean_square)) or 1.0)

    def apply(self, X: Matrix, formula: Callable[[Inputs], Floats]) -> Floats:
        """Evaluate a formula that puts the rows last, and return its result with the rows first."""
        # Every block has one shape, so a row gets the same arithmetic in any company.
        is_narrow = sparse.issparse(X) or X.shape[1] <= _WIDEST_NARROW_ROW
        size = _ROWS_IN_A_BLOCK if is_narrow else _WIDE_ROWS_IN_A_BLOCK
        padded = in_blocks(lambda rows: formula(self._block(rows, size)).T, X, size)
        return padded[: X.shape[0]]

    def _block(self, rows: Matrix, size: int) -> Inputs:
        if sparse.issparse(rows):
            block = rows / self.spread
            center = self.center / self.spread
            block.resize(size, block.shape[1])
            return _ShiftedRows(block, center, squared_distances(block, center))
        block = np.zeros((rows.shape[1], size))
        block[:, : len(rows)] = (rows - self.center).T / self.spread
        return DenseRows(block, np.einsum("ij,ij->j", block, block))


@dataclass
class Network:
    """A trained autoencoder."""

    view: View
    weights: Weights

    def errors(self, X: Matrix) -> Floats:
        """Each row's squared reconstruction error."""
        return self.view.apply(X, lambda rows: run_network(self.weights, rows, np)[0]).clip(0)

    def hidden(self, X: Matrix) -> Floats:
        """Each row's last hidden layer."""
        return self.view.apply(X, lambda rows: run_network(self.weights, rows, np)[1])
