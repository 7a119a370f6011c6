import naive_classic
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairflag.detectors import DistanceOutliers


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(2, 120),
    width=st.sampled_from([1, 3, 20]),
    epsilon=st.sampled_from([0, 1, 1.5, 2, 5]),
    pi=st.sampled_from([0, 0.02, 0.1, 0.29, 0.99]),
    store=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_flags_are_the_definitions_with_ties_and_repeats(seed, rows, width, epsilon, pi, store):
    points = np.random.default_rng(seed).integers(0, 3, (rows, width)).astype(float)
    labels = DistanceOutliers(epsilon=epsilon, pi=pi, scaling=None).fit_predict(store(points))
    assert np.array_equal(labels == -1, naive_classic.distance_outliers(points, epsilon, pi))


@pytest.mark.parametrize("width", [4, 30])
def test_the_default_radius_flags_the_share_asked_for(width):
    points = np.random.default_rng(0).normal(5, 3, (400, width))
    model = DistanceOutliers(contamination=0.1, pi=0.02)
    flags = model.fit_predict(points) == -1
    scaled = points / points.std(axis=0)
    assert flags.sum() == 40
    assert np.array_equal(flags, naive_classic.distance_outliers(scaled, model.epsilon_, 0.02))


def test_a_new_row_counts_every_training_row_as_a_neighbour():
    model = DistanceOutliers(pi=0, scaling=None).fit([[0], [3], [10]])
    assert model.outlier_score([[0], [1], [14]]).tolist() == [3, 1, 4]
