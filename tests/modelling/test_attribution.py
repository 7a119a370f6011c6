import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fairflag.modelling.attribution import column_steps


def tangled(X):
    return X[:, 0] * X[:, 1] + np.maximum(X[:, 1], X[:, 2])


@given(st.integers(0, 1000))
def test_steps_add_up_and_an_unused_column_gets_none(seed):
    rows, references = np.random.default_rng(seed).integers(3, size=(2, 20, 4))
    steps = column_steps(tangled, rows, references, seed)
    np.testing.assert_allclose(steps.sum(axis=1), tangled(rows) - tangled(references))
    assert not steps[:, 3].any()


def test_the_mean_step_is_the_shapley_value():
    steps = column_steps(tangled, np.array([[2.0, 3, 1]]), np.zeros((4000, 3)))
    np.testing.assert_allclose(steps.mean(axis=0), [3, 5.5, 0.5], atol=0.15)


def test_a_rows_steps_do_not_depend_on_its_company():
    rows, references = np.random.default_rng(0).normal(size=(2, 8, 3))
    together = column_steps(tangled, rows[:, None], references)
    np.testing.assert_array_equal(together[5], column_steps(tangled, rows[5:6], references))
