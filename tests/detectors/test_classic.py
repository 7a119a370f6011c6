"""What the four classic detectors have in common."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.adult import NUMERIC
from fairflag import InputError
from fairflag.datasets.public import load_adult
from fairflag.detectors import Deviation, DistanceOutliers, IsoDepth, OddBall, load

SCORE_NEW_ROWS = [DistanceOutliers, IsoDepth, Deviation]
ALL = [OddBall, *SCORE_NEW_ROWS]


def cloud(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


@pytest.mark.parametrize("kind", ALL)
def test_scikit_learns_checks_pass(kind):
    check_estimator(kind(), on_skip=None)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("width", [2, 5, 40])
def test_planted_outliers_are_flagged(kind, width):
    points = cloud(400, width)
    points[:4, :2] = [[30, 0], [-30, 0], [0, 30], [0, -30]]
    labels = kind(contamination=0.05).fit_predict(points)
    assert (labels == -1).sum() == 20
    assert (labels[:4] == -1).all()


@pytest.mark.parametrize("kind", [OddBall, DistanceOutliers, IsoDepth])
def test_row_order_changes_no_flag_and_equal_rows_agree(kind):
    points = np.tile(cloud(300, 3), (2, 1))
    labels = kind().fit_predict(points)
    order = np.random.default_rng(1).permutation(600)
    assert np.array_equal(labels[:300], labels[300:])
    assert np.array_equal(kind().fit_predict(points[order]), labels[order])


@pytest.mark.parametrize("kind", ALL)
def test_units_and_protected_columns_change_no_flag(kind):
    points = cloud(300, 3)
    frame = pl.DataFrame(points * [1, 1e4, 0.01] + 7, ["a", "b", "c"], orient="row")
    frame = frame.with_columns(sex=np.where(np.arange(300) < 10, "F", "M"))
    labels = kind().fit_predict(frame, sensitive_features=["sex"])
    assert np.array_equal(labels, kind().fit_predict(points))


@pytest.mark.parametrize("kind", SCORE_NEW_ROWS)
@pytest.mark.parametrize("width", [2, 6])
def test_new_rows_are_flagged_as_often_as_training_rows(kind, width):
    rates = [
        (kind(0.1).fit(cloud(300, width, seed)).predict(cloud(500, width, seed + 50)) == -1).mean()
        for seed in range(10)
    ]
    assert np.mean(rates) == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("kind", SCORE_NEW_ROWS)
@pytest.mark.parametrize("width", [2, 6, 20])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_saved_detector_scores_a_row_the_same_alone(kind, width, store, tmp_path):
    points = cloud(130, width).clip(0)
    model = kind().fit(store(points[:120]))
    model.save(tmp_path / "model.fairflag")
    loaded = load(tmp_path / "model.fairflag")
    expected = model.outlier_score(store(points))[110:]
    assert [loaded.outlier_score([row])[0] for row in points[110:]] == pytest.approx(expected)
    assert loaded.outlier_score(sparse.csr_array(points[110:])) == pytest.approx(expected)


@pytest.mark.parametrize("kind", SCORE_NEW_ROWS)
@pytest.mark.parametrize("width", [2, 6, 20])
@pytest.mark.filterwarnings("ignore:overflow")
def test_an_absurdly_large_value_is_flagged(kind, width):
    assert kind().fit(cloud(100, width)).predict(np.full((1, width), 1e300)).tolist() == [-1]


@pytest.mark.parametrize("kind", ALL)
def test_equal_rows_hold_no_outlier(kind):
    assert (kind().fit_predict(np.ones((30, 2))) == 1).all()


@pytest.mark.parametrize(
    "model",
    [
        OddBall(contamination=0.9),
        OddBall(law="stars"),
        OddBall(graph="tree"),
        OddBall(n_neighbors=0),
        DistanceOutliers(epsilon=-1),
        DistanceOutliers(epsilon=np.nan),
        DistanceOutliers(pi=1),
        IsoDepth(n_directions=2.5),
        Deviation(n_iter=0),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    name = repr(model).split("(")[1].split("=")[0]
    with pytest.raises(InputError, match=f"^`?{name}`? must be"):
        clone(model).fit(cloud(20, 2))


@pytest.mark.slow
@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("kind", ALL)
def test_adult_needs_no_square_matrix(kind):
    frame = load_adult().select(NUMERIC)
    kind().fit(frame.head(100))  # Compiles, which is slow to trace.
    tracemalloc.start()
    try:
        labels = kind().fit_predict(frame)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (labels == -1).sum() == 1628
    assert peak < frame.height**2 / 2  # Half a byte for each pair of rows.
