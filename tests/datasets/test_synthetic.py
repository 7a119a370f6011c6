import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairflag import InputError
from fairflag.datasets.synthetic import fairod_sample, make_synth1, make_synth2


def moments(values):
    return pytest.approx((values.mean(), values.std()), abs=0.05, rel=0.02)


@pytest.mark.parametrize("make", [make_synth1, make_synth2])
def test_groups_are_four_to_one_with_five_percent_outliers_in_each(make):
    X, y, group = make()
    assert np.bincount(2 * group + y).tolist() == [1824, 96, 456, 24]
    np.testing.assert_array_equal(make().X, X)
    assert not np.array_equal(make(seed=1).X, X)


def test_synth1_has_the_papers_distributions():
    X, y, group = make_synth1(200_000)
    assert moments(X[group == 0, 0]) == (180, 10)
    assert moments(X[group == 1, 0]) == (150, 10)
    assert moments(X[y == 0, 1]) == (1, 1)
    assert moments(X[y == 1, 1]) == (10, 3)


def test_synth2_has_the_papers_distributions():
    X, y, group = make_synth2(200_000)
    assert moments(X[(y == 0) & (group == 0)]) == (-1, 1.44)
    assert moments(X[(y == 0) & (group == 1)]) == (1, 1)
    assert moments(X[y == 1]) == (0, 8**0.5)


@given(st.lists(st.integers(80, 2000), min_size=4, max_size=4))
def test_the_sample_has_the_papers_shares_and_is_as_large_as_it_can_be(sizes):
    cell = np.repeat(np.arange(4), sizes)
    rows = fairod_sample(cell % 2, cell // 2)
    counts = np.bincount(cell[rows])
    assert len(set(rows)) == len(rows)
    np.testing.assert_allclose(counts, len(rows) * np.array([0.76, 0.04, 0.19, 0.01]), atol=1.5)
    assert (sizes - counts).min() <= 4


@pytest.mark.parametrize(
    ("y", "group"), [([0, 1], [0]), ([-1, 1], [0, 1]), ([0, 1] * 50, [0] * 100)]
)
def test_labels_that_cannot_be_sampled_are_refused(y, group):
    with pytest.raises(InputError):
        fairod_sample(y, group)
