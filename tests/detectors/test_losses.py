import math

import jax
import jax.numpy as jnp
import naive_fairod as naive
import numpy as np
import pytest
from scipy import sparse

from fairflag.detectors.networks.network import (
    Network,
    View,
    Weights,
    initial_weights,
    prototype_shares,
)
from fairflag.detectors.training import losses

RNG = np.random.default_rng(0)
VALUES = np.array([1.0, 2, 3, 6, 99])
PRESENT = np.array([1.0, 1, 1, 1, 0])
MEMBERS = np.array([[1.0, 1, 0, 0, 0], [0, 0, 1, 1, 0]])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("hidden", [(3,), (2, 4)])
def test_the_expanded_error_is_the_squared_distance_to_the_reconstruction(container, hidden):
    X = RNG.normal(size=(9, 5)) * (RNG.random((9, 5)) < 0.5)
    weights = initial_weights(5, hidden, RNG)._replace(decoder=RNG.normal(size=(hidden[-1] + 1, 5)))
    view = View(RNG.normal(size=5), 2.0)
    expected = [naive.reconstruction_error((row - view.center) / 2, *weights) for row in X]
    np.testing.assert_allclose(Network(view, weights).errors(container(X)), expected)


def test_prototype_shares_and_errors():
    X, prototypes = RNG.normal(size=(6, 4)), RNG.normal(size=(3, 4))
    view = View(np.zeros(4), 1.0)
    shares, errors = zip(*(naive.mixture_error(row, prototypes) for row in X), strict=True)
    found = view.apply(X, lambda rows: np.vstack(prototype_shares(prototypes, rows, np))).T
    np.testing.assert_allclose(found.T, np.column_stack([shares, errors]))


def test_path_penalty():
    weights = Weights([np.array([[1.0, 2], [0, 3]])], [], np.array([[1.0, 1], [2, 0], [9, 9]]))
    assert losses.path_penalty(weights) == 2 * (5 * 2 + 9 * 4)


def test_correlation_with_each_group_ignores_padding():
    # Centred, the values are -2, -1, 0, 3, and the second group's column is -1/2, -1/2, 1/2, 1/2.
    found = losses.correlations(VALUES, MEMBERS, PRESENT)
    np.testing.assert_allclose(found, np.array([-3, 3]) / math.sqrt(14), rtol=1e-5)


def test_correlation_has_a_finite_gradient_when_nothing_varies():
    members = np.array([PRESENT, 0 * PRESENT])
    slope = jax.jit(jax.grad(lambda v: losses.correlations(v, members, PRESENT).sum()))
    assert np.isfinite(slope(jnp.ones(5))).all()


def test_correlation_within_groups():
    members = np.repeat(np.eye(2), 3, axis=1)
    values, others = np.array([[1.0, 2, 3, 1, 2, 3], [1, 3, 2, 9, 8, 7]])
    found = jax.jit(losses.correlations_within)(values, others, members)
    np.testing.assert_allclose(found, [0.5, -1], rtol=1e-5)


def test_the_binned_rank_converges_to_the_pairwise_formula():
    values, codes = RNG.random(120), RNG.integers(0, 3, (2, 120)) + np.array([[0], [3]])
    present = np.arange(120) < 100
    exact = [naive.pairwise_ranks(values[:100], row[:100], 20) for row in codes]
    soft_ranks = jax.jit(losses.soft_ranks, static_argnums=(3, 4, 5))
    errors = [
        np.abs(soft_ranks(values, codes, present, 6, 20, bins)[0][:, :100] - np.array(exact)).max()
        for bins in (16, 64, 256)
    ]
    # Interpolation's error falls with the square of the spacing.
    assert errors[1] < errors[0] / 10
    assert errors[2] < min(errors[1] / 10, 0.002)


def test_ndcg():
    gains, ideal = np.array([1.0, 3]), 3 + 1 / math.log2(3)
    found = losses.total_ndcg(np.array([1.0, 2]), gains / ideal)
    assert found == pytest.approx((1 + 3 / math.log2(3)) / ideal)
    assert found == pytest.approx(naive.ndcg([1, 2], gains))


def test_usage_gap():
    shares = np.array([[1.0, 0.5, 0, 0.5, 1], [0, 0.5, 1, 0.5, 0]])
    assert jax.jit(losses.usage_gap)(shares, MEMBERS) == pytest.approx(4 * 0.25)


@pytest.mark.parametrize(
    ("measured", "dual", "push", "climb"),
    [(0.01, 0.2, 0.3, 0.01), (-0.5, 0.2, -1, -0.5), (0.01, 1.5, 1, 0), (-0.01, 1.5, 1, -0.01)],
)
def test_the_dual_climbs_to_the_sign_of_the_mean_and_no_further(measured, dual, push, climb):
    slopes = jax.grad(losses.absolute_mean, (0, 2))(0.0, measured, dual, 10)
    np.testing.assert_allclose(slopes, [push, -climb], rtol=1e-5)
