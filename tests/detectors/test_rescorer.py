import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from fairflag import InputError, metrics
from fairflag.detectors import FairRescorer
from fairflag.detectors.algorithms.forest import boosted_trees
from fairflag.detectors.rescorer import TailCurve


def people(rows, seed):
    """Two attributes, of which only the intersection stands out."""
    rng = np.random.default_rng(seed)
    groups = rng.random((rows, 2)) < 0.4
    X = rng.normal(size=(rows, 4))
    X[:, :2] += 2 * groups
    X[:, 2] += 4 * groups.all(axis=1)
    return X, groups


def test_evens_out_intersections_on_unseen_rows():
    model = FairRescorer(random_state=0)
    X, groups = people(10_000, seed=0)
    model.fit(X, sensitive_features=groups)
    assert metrics.fairness(model.predict(X) == -1, groups) > 0.95
    X, groups = people(50_000, seed=1)
    assert metrics.fairness(model.base_.predict(X) == -1, groups) < 0.2
    assert metrics.fairness(model.predict(X) == -1, groups) > 0.75
    assert (model.predict(X) == -1).mean() == pytest.approx(0.05, abs=0.008)


def test_groups_that_the_features_say_nothing_of_leave_the_ranking_alone():
    X, _ = people(5000, seed=0)
    group = np.random.default_rng(5).random(5000) < 0.2
    model = FairRescorer(random_state=0).fit(X, sensitive_features=group)
    assert metrics.top_k_agreement(model.outlier_score(X), model.base_.outlier_score(X), 250) > 0.8


def test_finds_the_telling_column_of_a_wide_sparse_matrix():
    rng = np.random.default_rng(0)
    group = rng.random(1000) < 0.3
    X = sparse.hstack([sparse.random_array((1000, 300), rng=rng), rng.normal(3 * group)[:, None]])
    model = FairRescorer(random_state=0).fit(X, sensitive_features=group)
    assert 300 in model.membership_.columns
    assert metrics.fairness(model.predict(X) == -1, group) > 0.85


def test_pools_tiny_groups_and_refuses_too_many():
    X, _ = people(3000, seed=0)
    group = np.minimum(np.arange(3000), 5)
    assert len(FairRescorer().fit(X, sensitive_features=group).offsets_) == 2
    with pytest.raises(InputError, match="100 groups"):
        FairRescorer().fit(X, sensitive_features=[f"g{row % 100}" for row in range(3000)])


def test_the_tail_curve_is_minus_the_log_of_the_share_above():
    curve = TailCurve.of(np.array([1.0, 2, 2, 3]), spread=2)
    expected = -np.log([7 / 8, 4 / 8, 1 / 8, 1 / 8]) + np.array([0, 0, 0, 5])
    np.testing.assert_allclose(curve(np.array([1.0, 2, 3, 13])), expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_give_scikit_learns_logits(classes):
    X, groups = people(500, seed=0)
    codes = np.minimum(groups.sum(axis=1), classes - 1)
    classifier = HistGradientBoostingClassifier(max_iter=2, max_leaf_nodes=5).fit(X, codes)
    forest, start = boosted_trees(classifier)
    np.testing.assert_allclose((forest.sums(X) + start).squeeze(), classifier.decision_function(X))
