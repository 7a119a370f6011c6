from itertools import combinations

import naive_classic
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairflag.detectors import Deviation


@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(10, 50),
    width=st.integers(1, 4),
    store=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_the_exception_set_and_scores_follow_the_definition(seed, rows, width, store):
    points = np.random.default_rng(seed).standard_t(3, (rows, width)) + 2
    model = Deviation(0.2, n_iter=3, scaling=None, random_state=seed).fit(store(points))
    random = np.random.RandomState(seed)
    orders = [random.permutation(rows) for _ in range(3)]
    expected = naive_classic.exception_set(points, orders, round(0.2 * rows))
    assert model.exceptions_.tolist() == expected
    assert model.smoothing_factor_ == pytest.approx(
        naive_classic.smoothing_factor(points, expected)
    )
    rest = np.delete(points, expected, axis=0)
    factors = [naive_classic.smoothing_factor(np.vstack([row, rest]), [0]) for row in points]
    assert model.outlier_score(store(points)) == pytest.approx(factors)


@pytest.mark.parametrize("seed", range(5))
def test_enough_orders_find_the_best_of_all_sets(seed):
    points = np.random.default_rng(seed).standard_t(2, (15, 2))
    sets = [rows for size in (1, 2, 3) for rows in combinations(range(15), size)]
    best = max(sets, key=lambda rows: naive_classic.smoothing_factor(points, rows))
    model = Deviation(0.2, n_iter=200, scaling=None).fit(points)
    assert tuple(model.exceptions_) == best


def test_a_large_offset_costs_no_precision():
    points = np.random.default_rng(0).normal(size=(200, 2))
    near, far = (Deviation(scaling=None).fit(points + offset) for offset in (0, 1e9))
    assert np.array_equal(near.exceptions_, far.exceptions_)
