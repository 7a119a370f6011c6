import naive_classic
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairflag.detectors import IsoDepth, isodepth


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), rows=st.integers(2, 90), span=st.sampled_from([2, 9, 10**4]))
def test_planar_depth_is_exact_with_repeats_and_straight_lines(seed, rows, span):
    random = np.random.default_rng(seed)
    points = random.integers(0, span, (rows, 2))
    queries = np.vstack([points[:4], random.integers(-1, span + 1, (3, 2))])
    expected = [naive_classic.planar_depth(query, points) for query in queries]
    assert IsoDepth().fit(points).depth(queries).tolist() == expected


@pytest.mark.parametrize("shape", [[[10, 0], [0, 10**6]], [[10**4, 10**4], [0, 10]]])
def test_planar_depth_is_exact_in_skewed_and_thin_clouds(shape):
    points = (np.random.default_rng(0).lognormal(size=(300, 2)) @ shape).astype(int)
    expected = [naive_classic.planar_depth(query, points) for query in points[:6]]
    assert IsoDepth().fit(points).depth(points[:6]).tolist() == expected


def test_decimals_and_shears_leave_planar_depth_alone():
    points = np.random.default_rng(1).integers(0, 12, (200, 2))
    moved = points @ [[0.1, 0.3], [0, 700]] + [0.7, 5]
    assert np.array_equal(IsoDepth().fit(moved).depth(moved), IsoDepth().fit(points).depth(points))


def test_depth_in_one_column_is_the_rank_from_the_nearer_end():
    model = IsoDepth().fit([[1], [2], [2], [3], [4], [9]])
    assert model.exact_
    assert model.depth([[0], [1], [2], [2.5], [9]]).tolist() == [0, 1, 3, 3, 1]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_directional_depth_is_the_least_over_its_directions(store):
    random = np.random.default_rng(2)
    points, new = random.integers(0, 4, (150, 4)) * 1.0, random.normal(1.5, 1, (20, 4))
    model = IsoDepth(n_directions=40).fit(store(points))
    queries = np.vstack([points, new])
    expected = [naive_classic.directional_depth(row, points, model.directions_) for row in queries]
    assert not model.exact_
    assert model.depth(queries).tolist() == expected


def test_a_plane_too_large_to_be_exact_is_approached_from_above(monkeypatch):
    points = np.random.default_rng(3).normal(size=(500, 2))
    exact = IsoDepth().fit(points).depth(points)
    monkeypatch.setattr(isodepth, "_MOST_EXACT_POINTS", 499)
    model = IsoDepth().fit(points)
    excess = model.depth(points) - exact
    assert not model.exact_
    assert excess.min() == 0
    assert excess.mean() < 0.2


def test_scores_rank_by_depth_first():
    points = np.random.default_rng(4).exponential(size=(300, 2))
    model = IsoDepth().fit(points)
    depths = model.depth(points)[np.argsort(-model.outlier_score(points))]
    assert (np.diff(depths) >= 0).all()
