import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from fairflag.detectors.preprocessing.scaling import fit_scaler

METHODS = ["robust", "standard", "minmax", None]
values = st.just(np.nan) | st.integers(-1000, 1000).map(float)
tables = arrays(float, (12, 3), elements=values, fill=st.just(0.0))


def scaled(X, method):
    return fit_scaler(X, method).transform(X)


def test_a_small_case_worked_out():
    X = np.array([[0.0], [2], [np.nan], [8]])
    assert scaled(X, None).ravel().tolist() == [0, 2, 2, 8]
    assert scaled(X, "minmax").ravel().tolist() == [0, 0.25, 0.25, 1]
    np.testing.assert_allclose(scaled(X, "standard").ravel(), np.array([-3, -1, -1, 5]) / 3)
    # Each side is measured by its own reach, so 0 and 8 are equally far out: one step each.
    np.testing.assert_allclose(scaled(X, "robust").ravel(), [-1, 0, 0, 1])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_rare_yes_is_one_robust_unit_out_and_an_absurd_count_is_many(container):
    X = np.zeros((1000, 2))
    X[:20] = 1
    X[0, 1] = 10**6
    found = sparse.csr_array(scaled(container(X), "robust")).toarray()
    assert found[1] - found[-1] == pytest.approx([1, 1])
    assert found[0, 1] > 10


def test_among_many_columns_a_rare_yes_may_stand_further_out():
    X = np.zeros((1000, 400))
    X[:20] = 1
    found = scaled(X, "robust")
    assert found[0] - found[-1] == pytest.approx(np.full(400, (400 / 25) ** 0.5))


def test_robust_scaling_bends_amounts_and_leaves_a_bell_and_its_outliers_alone():
    bell = np.r_[np.random.default_rng(0).normal(size=2000), [7] * 40][:, None]
    np.testing.assert_allclose(scaled(bell, "robust"), scaled(bell, "standard"), atol=0.2)
    amounts = np.exp(2 * bell[:2000])
    bent, plain = scaled(amounts, "robust"), scaled(amounts, "standard")
    assert np.quantile(bent, 0.99) < 3 < bent.max() < 5 < 20 < plain.max()


@pytest.mark.parametrize("method", METHODS)
@given(X=tables)
def test_sparse_differs_from_dense_only_by_a_shift(method, X):
    difference = scaled(sparse.csr_array(X), method).toarray() - scaled(X, method)
    np.testing.assert_allclose(np.ptp(difference, axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@given(X=tables)
def test_order_is_kept_beyond_the_training_range(method, X):
    line = np.tile([[-1e9], [-1e6], [-1], [0], [1], [1e6], [1e9]], 3)
    assert (np.diff(fit_scaler(X, method).transform(line), axis=0) > 0).all()


@given(X=tables.filter(lambda X: np.ptp(np.nan_to_num(X)) > 0))
def test_units_do_not_matter(X):
    np.testing.assert_allclose(scaled(X * 1e6 + 5, "robust"), scaled(X, "robust"), atol=1e-6)
