"""Train the representations behind LFR and ARL, for every setting at once."""

from typing import NamedTuple

import jax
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
    prototype_shares,
    run_network,
)
from fairflag.detectors.networks.recipe import Recipe
from fairflag.detectors.training.batches import deal, pack_rows, take
from fairflag.detectors.training.loop import minimise
from fairflag.detectors.training.losses import mean_over, usage_gap
from fairflag.metrics import Groups

ADVERSARY_UNITS = 8


class Batch(NamedTuple):
    """`groups` is every code in order, so that its length is known when the loss is compiled."""

    rows: Inputs
    present: Array
    codes: Array
    groups: Array

    @property
    def members(self) -> Array:
        return (self.codes == self.groups[:, None]) * self.present


class Adversary(NamedTuple):
    """A classifier with one hidden layer. Each matrix ends with a column of biases."""

    hidden: Array
    output: Array


def train_prototypes(
    X: Matrix, groups: Groups, view: View, count: int, grid: list[float], recipe: Recipe
) -> list[Floats]:
    start = recipe.rng().normal(0, 0.3, (count, X.shape[1]))
    batches = _batches(X, groups, view, recipe)
    return minimise(prototype_loss, start, batches, grid, recipe, "Training LFR")


def train_encoders(
    X: Matrix, groups: Groups, view: View, grid: list[float], recipe: Recipe
) -> list[Network]:
    rng = recipe.rng()
    adversary = Adversary(
        rng.normal(0, 0.5, (ADVERSARY_UNITS, recipe.hidden[-1] + 1)),
        np.zeros((len(groups), ADVERSARY_UNITS + 1)),
    )
    start = initial_weights(X.shape[1], recipe.hidden, rng), adversary
    batches = _batches(X, groups, view, recipe)
    trained = minimise(adversarial_loss, start, batches, grid, recipe, "Training ARL")
    return [Network(view, weights) for weights, _ in trained]


def prototype_loss(prototypes: Array, batch: Batch, parity_weight: Array) -> Array:
    shares, errors = prototype_shares(prototypes, batch.rows, jnp)
    error = mean_over(errors, batch.present) / prototypes.shape[1]
    return (1 - parity_weight) * error + parity_weight * usage_gap(shares, batch.members)


def adversarial_loss(parameters: tuple[Weights, Adversary], batch: Batch, weight: Array) -> Array:
    """The adversary descends its own loss, while the encoder ascends it `weight` times as fast."""
    weights, adversary = parameters
    errors, code = run_network(weights, batch.rows, jnp)
    code = jax.lax.stop_gradient((1 + weight) * code) - weight * code
    logits = _affine(adversary.output, jnp.tanh(_affine(adversary.hidden, code)))
    surprise = -(batch.members * jax.nn.log_softmax(logits, axis=0)).sum(axis=0)
    return mean_over(errors / weights.decoder.shape[1] + surprise, batch.present)


def _affine(matrix: Array, inputs: Array) -> Array:
    return matrix[:, :-1] @ inputs + matrix[:, -1:]


def _batches(X: Matrix, groups: Groups, view: View, recipe: Recipe) -> Batch:
    order = np.lexsort((recipe.rng().random(X.shape[0]), groups.codes))
    hands = deal(order, recipe)
    return Batch(
        rows=pack_rows(X, hands, view),
        present=take(np.ones(X.shape[0]), hands),
        codes=take(groups.codes, hands),
        groups=np.tile(np.arange(len(groups), dtype=np.int32), (len(hands), 1)),
    )
