"""The terms of the losses. `present` is 1 for a batch's rows and 0 for its padding."""

import jax
import jax.numpy as jnp

from fairflag.detectors.networks.network import Array, Weights

_LEAST_SPREAD = 1e-6  # Added under each square root, whose slope at 0 is infinite.


def mean_over(values: Array, weights: Array) -> Array:
    return (values * weights).sum() / weights.sum()


def path_penalty(weights: Weights) -> Array:
    """The error that unit noise on each hidden unit's inputs would add, times the units' number.

    It is the sum over paths through the network of their squared weights. A network that pays it
    reconstructs only what many columns agree on, so it cannot learn the outliers too.
    """
    paths = (weights.layers[0] ** 2).sum(axis=1)
    for layer in weights.layers[1:]:
        paths = layer**2 @ paths
    return len(paths) * (paths * (weights.decoder[:-1] ** 2).sum(axis=1)).sum()


def correlations(values: Array, members: Array, present: Array) -> Array:
    """Pearson's correlation of `values` with each row of the (groups, rows) one-hot `members`.

    It is 0, with a finite gradient, where the values or the membership do not vary.
    """
    centred = (values - mean_over(values, present)) * present
    sizes = members.sum(axis=1)
    spread = (centred**2).sum() * sizes * (1 - sizes / present.sum())
    return (members * centred).sum(axis=1) * jax.lax.rsqrt(spread + _LEAST_SPREAD)


def correlations_within(values: Array, others: Array, members: Array) -> Array:
    """Pearson's correlation of `values` with `others` inside each group."""
    sizes = jnp.maximum(members.sum(axis=1, keepdims=True), 1)

    def centred(column: Array) -> Array:
        means = (members * column).sum(axis=1, keepdims=True) / sizes
        return (column - means) * members

    left = centred(values)
    right = centred(others)
    spread = (left**2).sum(axis=1) * (right**2).sum(axis=1)
    return (left * right).sum(axis=1) * jax.lax.rsqrt(spread + _LEAST_SPREAD)


def soft_ranks(
    values: Array, codes: Array, present: Array, groups: int, sharpness: float, bins: int
) -> tuple[Array, Array]:
    """Each value's smooth rank in its group, from the top: 1/2 + Σₖ σ(sharpness·(vₖ − v)).

    Values lie in [0, 1], and `codes` is (attributes, rows). Each value is shared between its two
    nearest knots and only the knots are compared, so the work is linear in the rows. Also returns
    the smooth count of values above each knot, as (groups, bins).
    """
    # Share each value between the knots on either side of it.
    place = values * (bins - 1)
    lower = jnp.clip(place.astype(jnp.int32), 0, bins - 2)
    upper_share = place - lower
    slots = codes * bins + lower
    shares = jnp.stack([1 - upper_share, upper_share], axis=-1) * present[:, None]
    pairs = jnp.zeros((groups * bins, 2), values.dtype).at[slots].add(shares)
    counts = (pairs[:, 0] + jnp.roll(pairs[:, 1], 1)).reshape(groups, bins)
    # Rank the knots.
    knots = jnp.linspace(0, 1, bins, dtype=values.dtype)
    above = counts @ jax.nn.sigmoid(sharpness * (knots[:, None] - knots))
    # Interpolate each value's rank between those of its two knots.
    ends = jnp.stack([above.ravel(), jnp.roll(above.ravel(), -1)], axis=-1)[slots]
    ranks = 0.5 + ends[..., 0] + (ends[..., 1] - ends[..., 0]) * upper_share
    return ranks, above


def total_ndcg(ranks: Array, gains: Array) -> Array:
    """The sum of the groups' NDCG, given gains already divided by their group's ideal DCG."""
    return (gains / jnp.log2(1 + jnp.maximum(ranks, 1))).sum()


def usage_gap(shares: Array, members: Array) -> Array:
    """LFR's disparity: how far each group's mean use of each prototype is from everyone's."""
    sizes = members.sum(axis=1)
    totals = shares @ members.T
    overall = totals.sum(axis=1, keepdims=True) / sizes.sum()
    gaps = jnp.abs(totals / jnp.maximum(sizes, 1) - overall)
    return jnp.where(sizes > 0, gaps, 0).sum()


def absolute_mean(value: Array, measured: Array, dual: Array, gain: float) -> Array:
    """A term whose descent lowers |`measured` averaged over the batches|, by moving `value`.

    The absolute value in each batch would zero the median batch instead, and so over-flag any
    group too small to have a flag in most batches. Since |m| is the greatest λ·m for λ in [-1, 1],
    the parameter `dual` is trained uphill to be that λ, and `gain` damps its swings.
    """
    measured = jax.lax.stop_gradient(measured)
    sign = jax.lax.stop_gradient(jnp.clip(dual + gain * measured, -1, 1))
    # Past ±1 the dual stops climbing, or it would take as long again to come back.
    may_move = (jnp.abs(dual) < 1) | (dual * measured < 0)
    return sign * value - jnp.where(may_move, dual * measured, 0)
