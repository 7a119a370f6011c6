import naive_fairod as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairflag.detectors.networks.network import Recipe, View
from fairflag.detectors.training.batches import NO_ROW, deal, pack_rows
from fairflag.detectors.training.fair_grid import dealt_gains
from fairflag.detectors.training.loop import minimise


def recipe(batch_size, steps=1000):
    return Recipe((2,), 0, 0.05, steps, batch_size, learning_rate=0.1, decay=True, seed=0)


@given(rows=st.integers(1, 300), batch_size=st.integers(1, 64))
def test_every_row_is_dealt_once_and_every_batch_gets_its_share(rows, batch_size):
    hands = deal(np.arange(rows), recipe(batch_size))
    assert sorted(hands[hands != NO_ROW]) == list(range(rows))
    assert np.ptp(((hands != NO_ROW) & (hands < rows // 5)).sum(axis=1)) <= 1
    assert (hands != NO_ROW).any(axis=1).all()


def test_only_the_batches_that_will_be_reached_are_kept():
    assert deal(np.arange(1000), recipe(10, steps=7)).shape == (7, 10)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_packed_rows_project_as_the_view_sees_them(container):
    rng = np.random.default_rng(0)
    X, matrix = rng.normal(size=(13, 4)) * (rng.random((13, 4)) < 0.4), rng.normal(size=(2, 4))
    view, hands = View(rng.normal(size=4), 3.0), deal(np.arange(13), recipe(5))
    packed = pack_rows(container(X), hands, view)
    for at, hand in enumerate(hands):
        batch, real = type(packed)(*(field[at] for field in packed)), hand != NO_ROW
        seen = (X[hand[real]] - view.center) / 3
        np.testing.assert_allclose(batch.project(matrix)[:, real], matrix @ seen.T, atol=1e-5)
        np.testing.assert_allclose(batch.norms[real], (seen**2).sum(axis=1), atol=1e-5)


def test_the_base_order_has_an_ndcg_of_one_in_each_group_of_each_batch():
    rng = np.random.default_rng(0)
    scores, codes = rng.lognormal(0, 9, 1000), rng.integers(0, 2, 1000)
    hands = deal(np.lexsort((scores, codes)), recipe(250))
    for hand, gains in zip(hands, dealt_gains(np.argsort(scores), codes, hands, 0.05), strict=True):
        for members in (codes[hand] == 0, codes[hand] == 1):
            ranks = 1 + np.argsort(np.argsort(-scores[hand][members]))
            assert naive.ndcg(ranks, gains[members]) == pytest.approx(1)
            assert (gains[members] / np.log2(1 + ranks)).sum() == pytest.approx(1)
            assert gains[members].max() < 0.5  # No one row holds the gain, however extreme.


def test_the_rate_falls_along_a_cosine():
    # On a straight slope, each step of Adam is as long as its rate.
    (end,) = minimise(lambda x, *_: x, 0.0, np.zeros(1), [0.0], recipe(1, steps=3), "a slope")
    assert end == pytest.approx(-0.1 * (1 + 0.75 + 0.25), rel=1e-4)
