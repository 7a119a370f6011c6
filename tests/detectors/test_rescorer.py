from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest

from fairflag import InputError, metrics
from fairflag.detectors import FairRescorer, GroupThresholds, ScoreColumn, load
from fairflag.detectors.algorithms.forest import boosted_trees
from fairflag.detectors.algorithms.offsets import TailCurve, is_within
from fairflag.detectors.fair import shortlist_cut
from fairflag.errors import TradeOffWarning


def people(rows, seed):
    """Two attributes, of which only the intersection stands out."""
    rng = np.random.default_rng(seed)
    groups = rng.random((rows, 2)) < 0.4
    X = rng.normal(size=(rows, 4))
    X[:, :2] += 2 * groups
    X[:, 2] += 4 * groups.all(axis=1)
    return X, groups


def test_evens_out_intersections_on_unseen_rows():
    model = FairRescorer(IsolationForest(), random_state=0)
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


def scored(rows, seed, gap=1.0):
    """A model in use scores one group higher. `paid` is mostly 0, and tells the groups apart."""
    rng = np.random.default_rng(seed)
    group = rng.random(rows) < 0.3
    paid = rng.lognormal(5, 2, rows) * (rng.random(rows) < np.where(group, 0.1, 0.8))
    columns = {"paid": paid, "hours": rng.normal(group), "risk": rng.normal(gap * group)}
    return pl.DataFrame(columns), group


def rescored(X, group, **settings):
    model = FairRescorer(ScoreColumn("risk"), random_state=0, **settings)
    return model.fit(X, sensitive_features=group)


def test_a_wider_tolerance_is_used_and_keeps_more_of_the_bases_flags():
    X, group = scored(30_000, seed=0)
    new, new_group = scored(100_000, seed=1)
    kept = []
    for tolerance in (1, 1.25, 2):
        model = rescored(X, group, tolerance=tolerance)
        flags = model.predict(new) == -1
        assert 0.85 < 1 / metrics.fairness(flags, new_group) / tolerance < 1.08
        kept.append((flags & (model.base_.predict(new) == -1)).sum())
    assert kept == sorted(set(kept))


def test_the_tolerance_holds_on_intersections_whose_margins_are_even():
    rng = np.random.default_rng(0)
    groups = rng.random((20_000, 2)) < 0.5
    odd = groups[:, 0] ^ groups[:, 1]
    X = pl.DataFrame({"proxy": rng.normal(2 * odd), "risk": rng.normal(0.5 * odd)})
    model = rescored(X, groups, tolerance=1.25)
    assert metrics.fairness(model.base_.predict(X) == -1, groups) < 0.5
    assert metrics.fairness(model.predict(X) == -1, groups) > 0.8


def test_a_base_that_meets_the_tolerance_is_left_alone_and_nothing_is_inferred(tmp_path):
    X, group = scored(20_000, seed=0, gap=0.05)
    rescored(X, group, tolerance=1.25).save(tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.outlier_score(X), X["risk"])
    assert model.inferred_groups(X).size == 0
    assert rescored(X, group).inferred_groups(X).shape == (20_000, 2)


def test_a_trivial_change_keeps_the_flags():
    X, group = scored(10_000, seed=0)
    model = rescored(X, group)
    flagged = X.filter(model.predict(X) == -1)
    for column, change in product(X.columns, [-1e-3, 1e-3]):
        moved = flagged.with_columns(pl.col(column) + change * X[column].std())
        assert (model.predict(moved) == -1).mean() >= 0.99, (column, change)


def test_flags_are_even_at_half_and_twice_the_share_too():
    model = rescored(*scored(30_000, seed=0), shortlist=None)
    new, group = scored(100_000, seed=1)
    scores = model.outlier_score(new)
    for share in (0.025, 0.1):
        assert metrics.fairness(scores > np.quantile(scores, 1 - share), group) > 0.85


def test_no_quota_is_filled_with_ordinary_people_and_the_shortfall_is_said():
    X, group = scored(5000, seed=0, gap=-3.0)

    def lowest_rank_flagged(model):
        return (X["risk"] >= X["risk"].filter(model.predict(X) == -1).min()).mean()

    with pytest.warns(TradeOffWarning, match="leaves a ratio above.*outside the top 25%"):
        assert lowest_rank_flagged(rescored(X, group)) <= 0.25
    assert lowest_rank_flagged(rescored(X, group, shortlist=None)) > 0.5


def test_a_tie_is_on_the_shortlist_if_its_middle_rank_is():
    assert 1 <= shortlist_cut(np.repeat([0.0, 1, 2, 3], [40, 30, 25, 5]), 0.05, 5) < 2
    assert 0 <= shortlist_cut(np.repeat([0.0, 1], [95, 5]), 0.05, 5) < 1
    assert shortlist_cut(np.arange(100.0), 0.2, 5) == -np.inf


def test_one_stray_value_does_not_make_even_flags_uneven():
    groups = metrics.as_groups(["F"] * 500 + ["M"] * 500 + ["null"])
    flags = np.arange(1001) % 20 == 0
    assert is_within(1.25, flags, [groups])
    groups = metrics.as_groups(["F"] * 500 + ["M"] * 500 + ["X"] * 10)
    assert not is_within(1.25, np.r_[flags[:1000], [True] * 10], [groups])


def with_outcomes(seed, hint):
    """`tip` tells of the outcome, by `hint`, what the score does not."""
    X, group = scored(4000, seed)
    rng = np.random.default_rng([seed, 1])
    tip = rng.normal(size=4000)
    labels = X["risk"].to_numpy() - group + hint * tip + rng.normal(size=4000) > 2
    return X.with_columns(tip=tip), group, labels


def test_the_score_is_refitted_where_outcomes_show_that_it_helps(tmp_path):
    X, group, labels = with_outcomes(0, hint=2)
    model = FairRescorer(ScoreColumn("risk"), tolerance=1.25, random_state=0)
    new, new_group, cases = with_outcomes(1, hint=2)
    plain = model.fit(X, sensitive_features=group).predict(new) == -1
    model.fit(X, sensitive_features=group, labels=labels).save(tmp_path / "model")
    flags = load(tmp_path / "model").predict(new) == -1
    assert cases[flags].mean() > 1.5 * cases[plain].mean()
    assert metrics.fairness(flags, new_group) > 0.7
    np.testing.assert_array_equal(model.base_.outlier_score(new), new["risk"])


def test_outcomes_that_tell_nothing_or_are_mostly_unknown_change_nothing():
    X, group, labels = with_outcomes(0, hint=2)
    model = FairRescorer(ScoreColumn("risk"), tolerance=1.25, random_state=0)
    plain = model.fit(X, sensitive_features=group).outlier_score(X)
    noise = np.random.default_rng(0).permutation(labels)
    only_the_suspects = np.where(X["risk"] > 0.6, labels, np.nan)
    for outcomes, was_tried in ((noise, True), (only_the_suspects, False)):
        model.fit(X, sensitive_features=group, labels=outcomes)
        np.testing.assert_array_equal(model.outlier_score(X), plain)
        assert (model.refit_cases_ is not None) == was_tried


def test_the_default_model_file_holds_no_training_row_and_does_not_grow_with_them(tmp_path):
    sizes = []
    for rows in (2000, 8000):
        X, groups = people(rows, seed=0)
        FairRescorer(random_state=0).fit(X, sensitive_features=groups).save(tmp_path / "model")
        content = (tmp_path / "model").read_bytes()
        encoded = load(tmp_path / "model")._encode(X)
        assert not any(row.tobytes() in content for row in (*X[:100], *encoded[:100]))
        sizes.append(len(content))
    assert sizes[1] < 1.3 * sizes[0]


def test_group_thresholds_read_the_groups_and_keep_each_ones_order(tmp_path):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"sex": rng.choice(["F", "M"], 6000), "age": rng.integers(18, 80, 6000)})
    X = X.with_columns(risk=rng.normal(X["age"] / 30 + 0.5 * (X["sex"] == "F").cast(float)))
    model = GroupThresholds(ScoreColumn("risk"), contamination=0.1)
    model.fit(X, sensitive_features=["sex", "age"]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    scores = model.outlier_score(X)
    groups = metrics.as_groups(X["sex", "age"])
    assert metrics.fairness(scores > model.threshold_, groups) > 0.9
    assert metrics.top_overlap(scores, X["risk"], groups) == 1
    respelt = X.with_columns(pl.col("sex").str.to_lowercase(), pl.col("age").cast(str))
    np.testing.assert_array_equal(model.outlier_score(respelt), scores)
    unknown = model.predict(X.with_columns(sex=pl.lit("X"))) == -1
    assert metrics.top_k_agreement(unknown, X["risk"], int(unknown.sum())) == 1
    with pytest.raises(InputError, match="no column 'sex'"):
        model.predict(X.drop("sex"))
    with pytest.raises(InputError, match="needs 'sex'"):
        model.predict(X.with_columns(sex=None))
    with pytest.raises(InputError, match="holds the protected columns"):
        GroupThresholds().fit(np.eye(50), sensitive_features=np.arange(50) % 2)


def test_a_ratio_that_it_cannot_reach_is_said():
    X, group = scored(5000, seed=0)
    with pytest.warns(TradeOffWarning, match="leaves a ratio above 1.25"):
        rescored(X.select(pl.col("risk") > 1.9), group, tolerance=1.25)


def test_a_constant_score_flags_nobody_for_their_inferred_group():
    X, group = scored(1000, seed=0)
    with pytest.warns(UserWarning, match="same score"):
        assert (rescored(X.with_columns(risk=1), group).predict(X.with_columns(risk=1)) == 1).all()


def test_a_score_column_is_read_as_it_is_and_may_have_no_gaps(tmp_path):
    X, group = scored(1000, seed=0)
    ScoreColumn("Risk", low_is_outlier=True).fit(X).save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").outlier_score(X[["risk"]]), -X["risk"])
    gappy = X.with_columns(X["risk"].clone().scatter(3, None))
    with pytest.raises(InputError, match="'risk' has gaps"):
        rescored(X, group).predict(gappy)
    with pytest.raises(InputError, match="'risk' has gaps"):
        rescored(gappy, group)
    with pytest.raises(InputError, match="restates"):
        rescored(X.with_columns(risk=3.0 * group), group)
    with pytest.raises(InputError, match="tolerance"):
        rescored(X, group, tolerance=0.8)


def test_finds_the_telling_column_of_a_wide_sparse_matrix():
    rng = np.random.default_rng(0)
    group = rng.random(1000) < 0.3
    X = sparse.hstack(
        [sparse.random_array((1000, 300), random_state=rng), rng.normal(3 * group)[:, None]]
    )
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
    curve = TailCurve.of(np.array([1.0, 2, 2, 3]))
    expected = -np.log([7 / 8, 4 / 8, 1 / 8, 1 / 8]) + np.array([0, 0, 0, 10 / 0.5**0.5])
    np.testing.assert_allclose(curve(np.array([1.0, 2, 3, 13])), expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_give_scikit_learns_logits(classes):
    X, groups = people(500, seed=0)
    codes = np.minimum(groups.sum(axis=1), classes - 1)
    classifier = HistGradientBoostingClassifier(max_iter=2, max_leaf_nodes=5).fit(X, codes)
    forest, start = boosted_trees(classifier)
    np.testing.assert_allclose((forest.sums(X) + start).squeeze(), classifier.decision_function(X))
