"""Train the plain autoencoder."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.networks.network import (
    Array,
    Inputs,
    Network,
    View,
    Weights,
    initial_weights,
    run_network,
    squared_distances,
)
from fairflag.detectors.networks.recipe import Recipe
from fairflag.detectors.training.batches import deal, pack_rows, take
from fairflag.detectors.training.loop import minimise
from fairflag.detectors.training.losses import mean_over, path_penalty


class Batch(NamedTuple):
    rows: Inputs
    weights: Array


def train_autoencoder(X: Matrix, recipe: Recipe, row_weights: Floats | None = None) -> Network:
    if row_weights is None:
        row_weights = np.ones(X.shape[0])
    view = View.of(X, row_weights)
    # The farthest rows sit out, or a cluster of outliers would be the first thing learnt.
    distances = squared_distances(X, view.center)
    row_weights = row_weights * (distances <= np.quantile(distances, 1 - recipe.share))
    start = initial_weights(X.shape[1], recipe.hidden, recipe.rng())
    hands = deal(recipe.rng().permutation(X.shape[0]), recipe)
    batches = Batch(pack_rows(X, hands, view), take(row_weights, hands))
    (weights,) = minimise(
        _loss, start, batches, [recipe.penalty], recipe, "Training the autoencoder"
    )
    return Network(view, weights)


def _loss(weights: Weights, batch: Batch, penalty: Array) -> Array:
    errors, _ = run_network(weights, batch.rows, jnp)
    return mean_over(errors, batch.weights) + penalty * path_penalty(weights)
