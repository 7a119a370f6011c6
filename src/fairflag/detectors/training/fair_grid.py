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
from fairflag.detectors.training.batches import NO_ROW, deal, pack_rows, take
from fairflag.detectors.training.loop import minimise
from fairflag.metrics import Groups

# Ranks and flags are taken on log scores squashed into (0, 1), with the base threshold at 1/2.
BINS = 64
SHARPNESS = 100.0  # The paper's c, in the sigmoid that stands for "scores higher than".
SMALLEST_SCORE = 1e-6  # Keeps the logarithm finite.
# A wide flag gives the gradient many rows to draw on, and a narrow one measures the true parity.
NARROW_FLAG = 0.002
WIDE_FLAG = 0.02
WIDEST_FLAG = 0.12
# A dual this near its limit of 1 means that the rows near the cut cannot give parity.
STRAINED = 0.6
# The terms' units, in which the paper's grid runs from full parity to hardly leaving BASE.
RECONSTRUCTION_UNIT = 0.005
FIDELITY_UNIT = 4.0
# How fast the duals of `losses.absolute_mean` move beside the weights, and how they are damped.
DUAL_SPEED = 2.0
DUAL_DAMPING = 10.0


class RankedBatch(NamedTuple):
    """Rows with their groups and the base's view of them.

    `codes` is (attributes, rows). `peers` is each row's crossed group, within which `gains` say
    what its place is worth. `base` is squashed. Only rows that are `shortlisted` may be flagged.
    """

    rows: Inputs
    present: Array
    codes: Array
    peers: Array
    gains: Array
    base: Array
    shortlisted: Array


class GridPoint(NamedTuple):
    """One point of the grid, with what all points share: facts about the base's scores."""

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
    peer_groups: int

    def __call__(
        self, parameters: tuple[Weights, Array], batch: RankedBatch, setting: GridPoint
    ) -> Array:
        weights, duals = parameters
        groups = len(duals)
        scores, _ = run_network(weights, batch.rows, jnp)
        squashed = jnp.where(batch.shortlisted, _squash(scores, setting, jnp), 0)
        one_hot = batch.codes[:, None] == jnp.arange(groups)[:, None]
        members = jnp.where(one_hot.any(axis=0), batch.present, 0)
        ranks, above = losses.soft_ranks(
            squashed, batch.peers[None], batch.present, self.peer_groups, SHARPNESS, BINS
        )

        # L_BASE
        error = losses.mean_over(scores, batch.present)
        error += setting.penalty * losses.path_penalty(weights)
        loss = setting.alpha * RECONSTRUCTION_UNIT * error / setting.base_mean

        # L_SP is measured on `exact`, and its gradient flows through `smooth`.
        smooth = scores
        exact = scores
        if self.parity == "flags":
            margins, exact = _flags(squashed, above.sum(axis=0), batch, setting)
            strain = jax.lax.stop_gradient(DUAL_SPEED * jnp.abs(duals).max())
            widths = jnp.array([WIDE_FLAG, WIDEST_FLAG])
            smooth = jax.nn.sigmoid(margins / jnp.interp(strain, jnp.array([STRAINED, 1]), widths))
        disparities = losses.absolute_mean(
            losses.correlations(smooth, members, batch.present),
            losses.correlations(exact, members, batch.present),
            DUAL_SPEED * duals,
            DUAL_DAMPING,
        )
        loss += (1 - setting.alpha) * (setting.parity_weights * disparities).sum()

        # L_GF is within the crossed groups. Within each attribute's own groups it would fight
        # L_SP: to even out birthplace, the order among women has to change.
        weight = setting.gamma * FIDELITY_UNIT
        if self.fidelity == "ndcg":
            loss += weight * (self.peer_groups - losses.total_ndcg(ranks, batch.gains))
        elif self.fidelity == "correlation":
            is_peer = batch.peers == jnp.arange(self.peer_groups)[:, None]
            peers = jnp.where(is_peer, batch.present, 0)
            loss -= weight * losses.correlations_within(squashed, batch.base, peers).sum()
        return loss


def train_grid(start: Start, grid: list[dict[str, float]], objective: Objective) -> list[Network]:
    """One network for each α and γ in `grid`."""
    shared = _shared_setting(start)
    settings = [shared._replace(**point) for point in grid]
    duals = np.zeros(len(shared.parity_weights))
    initial = (start.base.weights, duals)
    trained = minimise(
        objective, initial, _batches(start, shared), settings, start.recipe, "FairOD"
    )
    return [Network(start.base.view, weights) for weights, _ in trained]


def _shared_setting(start: Start) -> GridPoint:
    share = start.recipe.share
    logs = np.log(np.maximum(start.base_scores, SMALLEST_SCORE))
    parity_weights = [_parity_weights(attribute, share) for attribute in start.groups.attributes]
    # The small terms keep a constant base from dividing by 0.
    return GridPoint(
        penalty=start.recipe.penalty,
        share=share,
        base_mean=start.base_scores.mean() + SMALLEST_SCORE,
        log_threshold=np.quantile(logs, 1 - share),
        log_spread=logs.std() + 1e-3,
        parity_weights=np.concatenate(parity_weights),
    )


def _batches(start: Start, setting: GridPoint) -> RankedBatch:
    """Batches that each mirror the whole table, by group and by base score."""
    rising = np.argsort(start.base_scores)
    hands = deal(_by_group(rising, start.groups.crossed.codes), start.recipe)
    codes = []
    groups_so_far = 0  # The groups of all attributes are numbered in one sequence.
    for attribute in start.groups.attributes:
        codes.append(take(attribute.codes + groups_so_far, hands))
        groups_so_far += len(attribute)
    return RankedBatch(
        rows=pack_rows(start.X, hands, start.base.view),
        present=take(np.ones(len(rising)), hands),
        codes=np.stack(codes, axis=1),
        peers=take(start.peers.codes, hands),
        gains=dealt_gains(rising, start.peers.codes, hands, start.recipe.share),
        shortlisted=take(start.shortlisted, hands),
        base=take(_squash(start.base_scores, setting, np), hands),
    )


def _parity_weights(attribute: Groups, share: float) -> Floats:
    # The two one-hot columns of a binary attribute are one term.
    weight = 0.5 if len(attribute) == 2 else 1.0
    return np.where(attribute.sizes >= least_size(attribute, share), weight, 0.0)


def _flags(
    squashed: Array, above: Array, batch: RankedBatch, setting: GridPoint
) -> tuple[Array, Array]:
    """Each row's margin over the batch's smooth cut, and its narrow flag at the exact cut."""
    due = setting.share * batch.present.sum()
    knots = jnp.linspace(0, 1, BINS, dtype=above.dtype)
    smooth_cut = jnp.interp(-due, -above, knots)  # Negated, since the counts must rise.
    smooth_margins = squashed - smooth_cut
    margins = smooth_margins
    # Newton's method finds the exact cut, in a fraction of the time that a sort takes.
    for width in (3 * NARROW_FLAG, NARROW_FLAG):
        flags = jax.nn.sigmoid(margins / width) * batch.present
        slope = (flags * (1 - flags)).sum() + 1e-3
        margins -= width * jnp.clip((flags.sum() - due) / slope, -2, 2)
    return smooth_margins, jax.nn.sigmoid(margins / NARROW_FLAG)


def _squash(scores: Array, setting: GridPoint, xp: Array) -> Array:
    """The logistic function of the log scores, measured from the base's threshold."""
    logs = xp.log(xp.maximum(scores, SMALLEST_SCORE))
    return (1 + xp.tanh((logs - setting.log_threshold) / (2 * setting.log_spread))) / 2


def _by_group(rows: Positions, codes: Positions) -> Positions:
    """Sort rows by group, keeping their order within each."""
    narrow_codes = codes[rows].astype(np.min_scalar_type(codes.max()))  # These sort by radix.
    return rows[np.argsort(narrow_codes, kind="stable")]


def _places(rows: Positions, codes: Positions) -> Positions:
    """How many of its own group come before each of `rows`, indexed like `codes`."""
    order = _by_group(rows, codes)
    sizes = np.bincount(codes)
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def dealt_gains(rising: Positions, codes: Positions, hands: Positions, share: float) -> Array:
    """Each row's gain 2^b − 1, over the ideal DCG of its group in its batch.

    Raw base scores as b would give one row nearly all the gain. Here b falls from 1 to 0 as a row
    leaves its group's top `share`, so what is kept is whom the base would flag in each group.
    """
    group_sizes = np.bincount(codes)[codes]
    depth = (_places(rising[::-1], codes) + 0.5) / group_sizes / share  # 1 at the group's own cut.
    relevance = 1 / (1 + depth**4)
    gains = np.exp2(relevance) - 1
    batch, seat = np.nonzero(hands != NO_ROW)
    rows = hands[batch, seat]
    lists = batch * (codes.max() + 1) + codes[rows]  # One ranked list for each batch and group.
    discounts = 1 / np.log2(2 + _places(np.argsort(depth[rows]), lists))
    # A group with no top row in this batch has no order here worth keeping.
    ideals = np.maximum(np.bincount(lists, gains[rows] * discounts), 1)
    dealt = np.zeros(hands.shape, np.float32)
    dealt[batch, seat] = gains[rows] / ideals[lists]
    return dealt
