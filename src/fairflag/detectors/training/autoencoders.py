"""Train the plain autoencoder, and the representations behind LFR and ARL."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.algorithms.matrices import squared_distances
from fairflag.detectors.networks import network
from fairflag.detectors.networks.network import Array, Inputs, Network, Recipe, View, Weights
from fairflag.detectors.networks.selection import Start
from fairflag.detectors.training.batches import deal, pack_rows, take
from fairflag.detectors.training.loop import minimise
from fairflag.detectors.training.losses import mean_over, path_penalty, usage_gap

ADVERSARY_UNITS = 8  # Twice the default code's, so that the adversary is not the weaker.


class WeightedBatch(NamedTuple):
    """`groups` is every code in order, so that its length is known when the loss is compiled."""

    rows: Inputs
    weights: Array
    codes: Array = None
    groups: Array = None

    @property
    def members(self) -> Array:
        """Each row's weight in its own group and 0 in the others, as (groups, rows)."""
        return jnp.where(self.codes == self.groups[:, None], self.weights, 0)


def train_autoencoder(X: Matrix, row_weights: Floats, recipe: Recipe) -> Network:
    """The network with the least weighted reconstruction error."""
    view = View.of(X, row_weights)
    # The farthest rows sit out, or a cluster of outliers would be the first thing learnt.
    distances = squared_distances(X, view.center)
    is_near = distances <= np.quantile(distances, 1 - recipe.share)
    row_weights = np.where(is_near, row_weights, 0)
    initial = network.initial_weights(X.shape[1], recipe.hidden, recipe.rng())
    hands = deal(recipe.rng().permutation(X.shape[0]), recipe)
    batches = WeightedBatch(pack_rows(X, hands, view), take(row_weights, hands))
    (weights,) = minimise(plain_loss, initial, batches, [recipe.penalty], recipe, "the autoencoder")
    return Network(view, weights)


def train_prototypes(start: Start, count: int, grid: list[float]) -> list[Floats]:
    """LFR's prototypes for each parity weight. They start near the centre of the rows."""
    initial = start.recipe.rng().normal(0, 0.3, (count, start.X.shape[1]))
    return minimise(prototype_loss, initial, _batches(start), grid, start.recipe, "LFR")


def train_encoders(start: Start, grid: list[float]) -> list[Network]:
    """ARL's encoder for each weight on its adversary."""
    rng = start.recipe.rng()
    hidden = start.recipe.hidden
    # The adversary has one hidden layer. Each of its matrices ends with a column of biases.
    inner = rng.normal(0, 0.5, (ADVERSARY_UNITS, hidden[-1] + 1))
    outer = np.zeros((len(start.groups.crossed), ADVERSARY_UNITS + 1))
    initial = network.initial_weights(start.X.shape[1], hidden, rng), inner, outer
    trained = minimise(adversarial_loss, initial, _batches(start), grid, start.recipe, "ARL")
    return [Network(start.base.view, weights) for weights, *_ in trained]


def plain_loss(weights: Weights, batch: WeightedBatch, penalty: Array) -> Array:
    errors, _ = network.run_network(weights, batch.rows, jnp)
    return mean_over(errors, batch.weights) + penalty * path_penalty(weights)


def prototype_loss(prototypes: Array, batch: WeightedBatch, parity_weight: Array) -> Array:
    """A_x·L_x + A_z·L_z, in Zemel and others, "Learning Fair Representations" (2013)."""
    shares, errors = network.prototype_shares(prototypes, batch.rows, jnp)
    error = mean_over(errors, batch.weights) / prototypes.shape[1]
    return (1 - parity_weight) * error + parity_weight * usage_gap(shares, batch.members)


def adversarial_loss(
    parts: tuple[Weights, Array, Array], batch: WeightedBatch, weight: Array
) -> Array:
    """The adversary descends its own loss, while the encoder ascends it `weight` times as fast."""
    weights, inner, outer = parts
    errors, code = network.run_network(weights, batch.rows, jnp)
    # Gradient reversal (Ganin and Lempitsky, 2015): the same value, with −weight times the slope.
    code = jax.lax.stop_gradient((1 + weight) * code) - weight * code
    logits = _affine(outer, jnp.tanh(_affine(inner, code)))
    cross_entropy = -(batch.members * jax.nn.log_softmax(logits, axis=0)).sum(axis=0)
    return mean_over(errors / weights.decoder.shape[1] + cross_entropy, batch.weights)


def _affine(matrix: Array, inputs: Array) -> Array:
    return matrix[:, :-1] @ inputs + matrix[:, -1:]


def _batches(start: Start) -> WeightedBatch:
    """Batches that each hold every group's share of the rows."""
    groups = start.groups.crossed
    rows = start.X.shape[0]
    shuffled_within_groups = np.lexsort((start.recipe.rng().random(rows), groups.codes))
    hands = deal(shuffled_within_groups, start.recipe)
    codes = np.tile(np.arange(len(groups), dtype=np.int32), (len(hands), 1))
    inputs = pack_rows(start.X, hands, start.base.view)
    return WeightedBatch(inputs, take(np.ones(rows), hands), take(groups.codes, hands), codes)
