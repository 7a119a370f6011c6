"""What every trained detector promises, whichever method it is."""

from functools import cache

import jax
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fairflag import InputError
from fairflag.arrays import dense
from fairflag.datasets.synthetic import make_synth1
from fairflag.detectors import (
    ARL,
    DIR,
    LFR,
    RW,
    AutoEncoder,
    Ensemble,
    FairOD,
    FairRescorer,
    ScoreColumn,
    Wrapped,
    load,
)
from fairflag.detectors.base import threshold_for

FAIR = [FairOD, RW, DIR, LFR, ARL, FairRescorer]
ALL = [AutoEncoder, Wrapped, Ensemble, *FAIR]
X, _, GROUP = make_synth1()
QUICK = {
    "estimator": IsolationForest(n_estimators=8),
    "steps": 5,
    "gamma": 0.1,
    **dict.fromkeys(["alpha", "repair_level", "parity_weight", "adversary_weight"], (0.1, 0.9)),
}


class SuppliesGroups:
    """scikit-learn's checks know nothing of groups, so this puts the rows in two by turns."""

    def _read_protected(self, sensitive_features, table):
        return super()._read_protected(np.arange(table.shape[0]) % 2, table)


class SharesShapes:
    """JAX compiles for each shape, so this makes the checks' tables dense and equally wide."""

    def _fit(self, X, groups):
        super()._fit(widened(X), groups)

    def _score(self, X):
        return super()._score(widened(X))


def widened(X):
    return np.pad(dense(X), [(0, 0), (0, 10 - X.shape[1])]) if 1 < X.shape[1] < 10 else X


def checked(kind):
    mixins = [SharesShapes] * issubclass(kind, AutoEncoder) + [SuppliesGroups] * (kind in FAIR)
    return type(f"Checked{kind.__name__}", (*mixins, kind), {"__module__": __name__})


# Module-level names, so that the pickling check can find them.
CHECKED = list(map(checked, ALL))
globals().update({kind.__name__: kind for kind in CHECKED})


@cache
def fitted(kind):
    return kind(random_state=0).fit(X, sensitive_features=GROUP)


@pytest.fixture(params=ALL)
def model(request):
    return fitted(request.param)


@pytest.fixture
def quick_compilation():
    """The checks fit tiny tables of several shapes, and each shape is compiled afresh."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_compilation")
@pytest.mark.filterwarnings("ignore::fairflag.errors.TradeOffWarning")
@pytest.mark.parametrize("kind", CHECKED)
def test_passes_scikit_learns_checks(kind):
    quick = {name: value for name, value in QUICK.items() if name in kind().get_params()}
    results = check_estimator(kind(**quick), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_flags_the_share_asked_for_with_scikit_learns_signs(model):
    flagged = model.predict(X) == -1
    assert flagged.sum() == 120
    np.testing.assert_array_equal(flagged, model.outlier_score(X) > model.threshold_)
    np.testing.assert_array_equal(flagged, model.score_samples(X) < model.offset_)


def test_a_rows_score_does_not_depend_on_its_batch(model):
    scores = model.outlier_score(X)
    for rows in (slice(7, 8), slice(1000, 1777), slice(None, None, -1)):
        np.testing.assert_allclose(model.outlier_score(X[rows]), scores[rows], rtol=1e-12)
    assert (model.predict(X[scores > model.threshold_]) == -1).all()


@pytest.mark.parametrize("scaling", ["robust", "standard"])
def test_an_absurd_value_is_an_outlier(scaling):
    assert AutoEncoder(scaling=scaling).fit(X).predict([[1e300, -1e300]]).tolist() == [-1]


def test_sparse_rows_score_like_dense_ones(model):
    np.testing.assert_allclose(model.outlier_score(sparse.coo_array(X)), model.outlier_score(X))


@pytest.mark.parametrize("kind", [RW, LFR, ARL])  # The others' own tests train on sparse rows.
def test_trains_on_sparse_rows(kind):
    model = kind(random_state=0).fit(sparse.csr_array(X), sensitive_features=GROUP)
    assert (model.predict(X) == -1).sum() == 120


def test_a_saved_model_gives_the_same_scores(model, tmp_path):
    model.save(tmp_path / "model.fairflag")
    loaded = load(tmp_path / "model.fairflag")
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert loaded.threshold_ == model.threshold_
    np.testing.assert_array_equal(loaded.outlier_score(X + 1), model.outlier_score(X + 1))


def test_a_seed_repeats_the_fit_however_the_groups_are_spelt(model):
    again = clone(model).fit(X, sensitive_features=np.where(GROUP, "a", "b"))
    np.testing.assert_array_equal(again.outlier_score(X), model.outlier_score(X))


def test_works_in_a_pipeline(model):
    pipeline = make_pipeline(StandardScaler(), clone(model))
    pipeline.fit(X, **{f"{pipeline.steps[-1][0]}__sensitive_features": GROUP})
    assert (pipeline.predict(X) == -1).sum() == 120


@pytest.mark.parametrize("kind", FAIR)
def test_a_fair_detector_needs_two_groups(kind):
    with pytest.raises(InputError, match="sensitive_features"):
        kind().fit(X)
    with pytest.raises(InputError, match="same group"):
        kind().fit(X, sensitive_features=np.zeros(len(X)))


@pytest.mark.parametrize(
    ("kind", "plain"), [(RW, AutoEncoder()), (FairRescorer, Wrapped(Ensemble()))]
)
def test_base_is_the_plain_detector_with_the_same_seed(kind, plain):
    base, alone = fitted(kind).base_, plain.set_params(random_state=0).fit(X)
    assert base.threshold_ == alone.threshold_
    np.testing.assert_array_equal(base.outlier_score(X), alone.outlier_score(X))


@pytest.mark.parametrize("kind", FAIR)
def test_well_below_the_cut_the_order_is_the_bases(kind):
    model = fitted(kind)
    scores, own, base = model.outlier_score(X), model.fair_score(X), model.base_.outlier_score(X)
    order = np.argsort(-scores, kind="stable")
    np.testing.assert_array_equal(order[:240], np.argsort(-own, kind="stable")[:240])
    assert (np.diff(base[order[260:]]) <= 0).all()


@pytest.mark.parametrize(("tied", "flagged"), [(450, 0), (100, 100)])
def test_ties_that_miss_the_share_are_said(tied, flagged):
    rows = np.minimum(np.arange(1000.0), 1000 - tied)[:, None]
    with pytest.warns(UserWarning, match=f"{tied} rows have the same score.* So {flagged} of"):
        assert (ScoreColumn(0).fit_predict(rows) == -1).sum() == flagged


def test_a_failed_refit_leaves_no_half_fitted_model():
    model = Wrapped().fit(X)
    with pytest.raises(InputError, match="must be a detector"):
        model.set_params(estimator="forest").fit(X)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("scores", "share", "flagged"),
    [
        (np.arange(100.0), 0.05, 5),
        (np.arange(10.0), 0.01, 1),
        (np.repeat([0.0, 1, 2], [93, 6, 1]), 0.05, 7),
        (np.repeat([0.0, 1, 2], [50, 49, 1]), 0.05, 1),
        (np.repeat([0.0, 1], [10, 90]), 0.05, 0),
        (np.repeat([0.0, 1], [55, 45]), 0.05, 0),
        (1 + 1e-15 * np.arange(100), 0.05, 0),
    ],
)
def test_the_threshold_keeps_ties_together(scores, share, flagged):
    assert (scores > threshold_for(scores, share)).sum() == flagged
