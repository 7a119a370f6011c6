import numpy as np
import pytest
from pyod.models import copod, ecod, iforest, knn, lof, mcd, ocsvm, pca
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM

from fairflag import InputError
from fairflag.detectors import DistanceOutliers, Wrapped, load

RNG = np.random.default_rng(0)
X, NEW = RNG.gamma(2, size=(300, 4)) * [1, -1, 1, 1], RNG.normal(0, 3, (25, 4))


class AgainstItsBatch(BaseEstimator):
    def fit(self, X):
        return self

    def score_samples(self, X):
        return X.mean() - 2 * X[:, 0]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator",
    [
        IsolationForest(n_estimators=10, random_state=0),
        IsolationForest(n_estimators=10, max_features=2, max_samples=50, random_state=0),
        LocalOutlierFactor(novelty=True),
        OneClassSVM(),
        OneClassSVM(kernel="poly", degree=2, coef0=1),
        EllipticEnvelope(random_state=0),
        DistanceOutliers(scaling=None),
        iforest.IForest(n_estimators=10, random_state=0),
        lof.LOF(),
        knn.KNN(),
        knn.KNN(method="median"),
        ocsvm.OCSVM(),
        mcd.MCD(random_state=0),
        ecod.ECOD(),
        copod.COPOD(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_saved_model_scores_as_the_library_scores_each_row(estimator, container, tmp_path):
    Wrapped(estimator, scaling=None).fit(container(X)).save(tmp_path / "model")
    original = clone(estimator).fit(X)
    sign = 1 if hasattr(original, "decision_scores_") else -1
    expected = [sign * original.decision_function(row[None])[0] for row in NEW]
    difference = load(tmp_path / "model").outlier_score(container(NEW)) - expected
    assert np.ptp(difference) < 1e-6 * np.ptp(expected)


@pytest.mark.parametrize(
    "estimator",
    [
        LocalOutlierFactor(metric="manhattan"),
        make_pipeline(StandardScaler(), LocalOutlierFactor()),
        make_pipeline(StandardScaler(), knn.KNN()),
        pca.PCA(),
    ],
)
def test_other_detectors_work_but_are_not_saved(estimator, tmp_path):
    model = Wrapped(estimator).fit(X)
    assert model.predict([X.mean(axis=0), [50, 50, -50, 50]]).tolist() == [1, -1]
    with pytest.raises(InputError, match=r"(?s)Cannot save.*These can be saved"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "estimator",
    [
        LocalOutlierFactor(metric="manhattan"),
        LocalOutlierFactor(p=1),
        lof.LOF(p=1),
        knn.KNN(metric="manhattan"),
        knn.KNN(p=1),
    ],
)
def test_another_metric_is_kept_although_the_training_rows_cannot_tell(estimator):
    line = np.column_stack([X[:, 0], np.zeros(len(X))])
    scores = Wrapped(estimator, scaling=None).fit(line).outlier_score(NEW[:, :2])
    novelty = {"novelty": True} if hasattr(estimator, "novelty") else {}
    expected = clone(estimator).set_params(**novelty).fit(line).decision_function(NEW[:, :2])
    assert abs(np.corrcoef(scores, expected)[0, 1]) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("estimator", [LocalOutlierFactor(), lof.LOF(metric="manhattan")])
def test_many_identical_rows_do_not_hide_outliers_from_lof(estimator):
    rng = np.random.default_rng(0)
    rows = np.r_[rng.normal(50, 10, 900), [50] * 80, rng.uniform(300, 900, 20)][:, None]
    flags = Wrapped(estimator, contamination=0.02).fit_predict(rows) == -1
    assert np.flatnonzero(flags).tolist() == list(range(980, 1000))


@pytest.mark.filterwarnings("ignore:n_neighbors")
def test_lof_takes_fewer_rows_than_it_has_neighbours():
    assert Wrapped(LocalOutlierFactor()).fit(X[:15]).predict([[90, 0, 0, 0]]).tolist() == [-1]


def test_a_detector_that_looks_at_its_batch_is_given_one_row_at_a_time():
    model = Wrapped(AgainstItsBatch(), scaling=None).fit(X)
    np.testing.assert_allclose(model.outlier_score(NEW), 2 * NEW[:, 0] - NEW.mean(axis=1))


def test_a_detector_that_cannot_score_is_refused():
    with pytest.raises(InputError, match="DBSCAN cannot score new rows"):
        Wrapped(DBSCAN()).fit(X)
    with pytest.raises(InputError, match=r"learns from labels.*ScoreColumn"):
        Wrapped(SVC()).fit(X)


def test_private_parts_of_scikit_learn_are_checked_as_they_are_read():
    from sklearn.ensemble import HistGradientBoostingClassifier

    from fairflag import InputError
    from fairflag.detectors.algorithms.forest import boosted_trees

    rows = np.random.default_rng(0).normal(size=(200, 2))
    model = HistGradientBoostingClassifier(max_iter=3).fit(rows, rows[:, 0] > 0)
    assert len(boosted_trees(model)[1]) == 1
    model.decision_function = lambda rows: np.ones(len(rows))
    with pytest.raises(InputError, match="release of scikit-learn"):
        boosted_trees(model)
    del model._predictors
    with pytest.raises(InputError, match="release of scikit-learn"):
        boosted_trees(model)
