"""Train FairOD from the base autoencoder's weights, at every point of the grid at once."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fairflag.arrays import Floats, Positions
from fairflag.detectors.networks.network import Array, Inputs, Network, Weights, run_network
from fairflag.detectors.networks.selection import Start
from fairflag.detectors.preprocessing.groups import least_size
from fairflag.detectors.training import losses
from fairflag.detectors.training.batches import EMPTY, deal, pack_rows, take
from fairflag.detectors.training.loop import minimise
from fairflag.metrics import Groups

# Ranks and flags are taken on log scores squashed into (0, 1), with the base threshold at 1/2.
BINS = 64
SHARPNESS = 100.0
# A wide flag gives the gradient many rows to draw on, and a narrow one measures the true parity.
NARROW_FLAG, WIDE_FLAG, WIDEST_FLAG = 0.002, 0.02, 0.12
# The terms' units, in which the paper's grid runs from full parity to hardly leaving BASE.
RECONSTRUCTION_UNIT, FIDELITY_UNIT = 0.005, 4.0
DUAL_SPEED, DUAL_DAMPING = 2.0, 10.0


class Batch(NamedTuple):
    """`codes` and `gains` are (attributes, rows), and `base` is squashed."""

    rows: Inputs
    present: Array
    codes: Array
    gains: Array
    base: Array


class Setting(NamedTuple):
    penalty: Array
    share: Array
    base_mean: Array
    log_threshold: Array
    log_spread: Array
    parity_weights: Array
    alpha: Array = 0.0
    gamma: Array = 0.0


@dataclass(frozen=True)
class Objective:
    """α·L_BASE + (1 − α)·L_SP + γ·L_GF. It is hashable, so each variant is compiled once."""

    parity: str
    fidelity: str | None

    def __call__(self, parameters: tuple[Weights, Array], batch: Batch, setting: Setting) -> Array:
        weights, duals = parameters
        scores, _ = run_network(weights, batch.rows, jnp)
        squashed = _squash(scores, setting, jnp)
        one_hot = batch.codes[:, None] == jnp.arange(len(duals))[:, None]
        members = one_hot.any(axis=0) * batch.present
        ranks, above = losses.soft_ranks(
            squashed, batch.codes, batch.present, len(duals), SHARPNESS, BINS
        )

        error = losses.mean_over(scores, batch.present)
        error += setting.penalty * losses.path_penalty(weights)
        loss = setting.alpha * RECONSTRUCTION_UNIT * error / setting.base_mean

        smooth = exact = scores
        if self.parity == "flags":
            margins, exact = _flags(squashed, above.sum(axis=0) / len(batch.codes), batch, setting)
            # A dual near its limit means that the rows near the cut cannot give parity.
            strain = jax.lax.stop_gradient(DUAL_SPEED * jnp.abs(duals).max())
            width = jnp.interp(strain, jnp.array([0.6, 1]), jnp.array([WIDE_FLAG, WIDEST_FLAG]))
            smooth = jax.nn.sigmoid(margins / width)
        disparities = losses.absolute_mean(
            losses.correlations(smooth, members, batch.present),
            losses.correlations(exact, members, batch.present),
            DUAL_SPEED * duals,
            DUAL_DAMPING,
        )
        loss += (1 - setting.alpha) * (setting.parity_weights * disparities).sum()

        weight = setting.gamma * FIDELITY_UNIT
        if self.fidelity == "ndcg":
            loss += weight * (len(duals) - losses.total_ndcg(ranks, batch.gains))
        elif self.fidelity == "correlation":
            loss -= weight * losses.correlations_within(squashed, batch.base, members).sum()
        return loss


def train_grid(start: Start, grid: list[dict[str, float]], objective: Objective) -> list[Network]:
    """One network for each α and γ in `grid`."""
    X, protected, recipe, base, base_scores = start
    sizes = [len(attribute) for attribute in protected.attributes]
    firsts = np.cumsum([0, *sizes[:-1]])
    logs = np.log(np.maximum(base_scores, 1e-6))
    setting = Setting(
        penalty=recipe.penalty,
        share=recipe.share,
        base_mean=base_scores.mean() + 1e-6,
        log_threshold=np.quantile(logs, 1 - recipe.share),
        log_spread=logs.std() + 1e-3,
        parity_weights=np.concatenate(
            [_parity_weights(attribute, recipe.share) for attribute in protected.attributes]
        ),
    )
    rising = np.argsort(base_scores)
    hands = deal(_by_group(rising, protected.crossed.codes), recipe)
    codes = [attribute.codes for attribute in protected.attributes]
    batches = Batch(
        rows=pack_rows(X, hands, base.view),
        present=take(np.ones(len(logs)), hands),
        codes=np.stack([take(c + first, hands) for c, first in zip(codes, firsts, strict=True)], 1),
        gains=np.stack(
            [dealt_gains(rising, column, hands, recipe.share) for column in codes], axis=1
        ),
        base=take(_squash(base_scores, setting, np), hands),
    )
    settings = [setting._replace(**point) for point in grid]
    initial = base.weights, np.zeros(sum(sizes))
    trained = minimise(objective, initial, batches, settings, recipe, "FairOD")
    return [Network(base.view, weights) for weights, _ in trained]


def _parity_weights(attribute: Groups, share: float) -> Floats:
    # The two one-hot columns of a binary attribute are one term.
    weight = 0.5 if len(attribute) == 2 else 1.0
    return np.where(attribute.sizes >= least_size(attribute, share), weight, 0.0)


def _flags(squashed: Array, above: Array, batch: Batch, setting: Setting) -> tuple[Array, Array]:
    """Each row's margin over the batch's smooth cut, and its narrow flag at the exact cut."""
    due = setting.share * batch.present.sum()
    margins = squashed - jnp.interp(-due, -above, jnp.linspace(0, 1, BINS, dtype=above.dtype))
    smooth = margins
    # Newton's method finds the exact cut, in a fraction of the time that a sort takes.
    for width in (3 * NARROW_FLAG, NARROW_FLAG):
        flags = jax.nn.sigmoid(margins / width) * batch.present
        slope = (flags * (1 - flags)).sum() + 1e-3
        margins -= width * jnp.clip((flags.sum() - due) / slope, -2, 2)
    return smooth, jax.nn.sigmoid(margins / NARROW_FLAG)


def _squash(scores: Array, setting: Setting, xp: Array) -> Array:
    logs = xp.log(xp.maximum(scores, 1e-6))
    return (1 + xp.tanh((logs - setting.log_threshold) / (2 * setting.log_spread))) / 2


def _by_group(rows: Positions, codes: Positions) -> Positions:
    """Sort rows by group, keeping their order within each."""
    return rows[np.argsort(codes[rows].astype(np.min_scalar_type(codes.max())), kind="stable")]


def _places(rows: Positions, codes: Positions) -> Positions:
    """How many of its own group come before each of `rows`, indexed like `codes`."""
    order, sizes = _by_group(rows, codes), np.bincount(codes)
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def dealt_gains(rising: Positions, codes: Positions, hands: Positions, share: float) -> Array:
    """Each row's gain 2^b − 1, over the ideal DCG of its group in its batch.

    Raw base scores as b would give one row nearly all the gain. Here b falls from 1 to 0 as a row
    leaves its group's top `share`, so what is kept is whom the base would flag in each group.
    """
    depth = (_places(rising[::-1], codes) + 0.5) / np.bincount(codes)[codes] / share
    gains = np.exp2(1 / (1 + depth**4)) - 1
    batch, seat = np.nonzero(hands != EMPTY)
    rows = hands[batch, seat]
    lists = batch * (codes.max() + 1) + codes[rows]
    discounts = 1 / np.log2(2 + _places(np.argsort(depth[rows]), lists))
    # A group with no top row in this batch has no order here worth keeping.
    ideals = np.maximum(np.bincount(lists, gains[rows] * discounts), 1)
    dealt = np.zeros(hands.shape, np.float32)
    dealt[batch, seat] = gains[rows] / ideals[lists]
    return dealt
