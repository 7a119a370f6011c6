"""Train the plain autoencoder."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from fairflag.detectors.columns import Floats, Matrix
from fairflag.detectors.network import (
    Array,
    Network,
    Weights,
    initial_weights,
    run_network,
    squared_distances,
)
from fairflag.detectors.recipe import Recipe
from fairflag.detectors.training.batches import Rows, deal, pack_rows, take
from fairflag.detectors.training.loop import minimise
from fairflag.detectors.training.losses import mean_over, path_penalty


class Batch(NamedTuple):
    rows: Rows
    weights: Array


def untrained_network(X: Matrix, row_weights: Floats, recipe: Recipe) -> Network:
    """A network centred on the rows, which it sees with a mean square of 1 in each column."""
    center = np.asarray(X.T @ row_weights) / row_weights.sum()
    spread = float(np.sqrt(squared_distances(X, center).mean() / X.shape[1])) or 1.0
    return Network(center, spread, initial_weights(X.shape[1], recipe.hidden, recipe.rng()))


def train_autoencoder(X: Matrix, recipe: Recipe, row_weights: Floats | None = None) -> Network:
    if row_weights is None:
        row_weights = np.ones(X.shape[0])
    start = untrained_network(X, row_weights, recipe)
    hands = deal(recipe.rng().permutation(X.shape[0]), recipe)
    batches = Batch(pack_rows(X, hands, start), take(row_weights, hands))
    (weights,) = minimise(
        _loss, start.weights, batches, [recipe.penalty], recipe, "Training the autoencoder"
    )
    return Network(start.center, start.spread, weights)


def _loss(weights: Weights, batch: Batch, penalty: Array) -> Array:
    errors, _ = run_network(weights, batch.rows.project, batch.rows.norms, jnp)
    return mean_over(errors, batch.weights) + penalty * path_penalty(weights)
