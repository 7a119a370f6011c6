import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import IsolationForest

from fairflag import InputError, metrics
from fairflag.detectors import Deviation, DropColumns, ScoreColumn, Wrapped, load
from fairflag.errors import TradeOffWarning

FOREST = IsolationForest(n_estimators=15)


def people(gap):
    rng = np.random.default_rng(0)
    group = rng.random(4000) < 0.2
    columns = dict(zip("abc", rng.normal(size=(3, 4000)), strict=True))
    return pl.DataFrame({**columns, "proxy": rng.normal(gap * group)}), group


def test_it_is_the_plain_detector_without_the_column_that_skews_it(tmp_path):
    X, group = people(gap=4)
    DropColumns(FOREST, random_state=0).fit(X, sensitive_features=group).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.dropped_ == {"proxy": 1}
    assert 0.1 < model.share_changed_ < 0.5
    plain = Wrapped(FOREST, random_state=0).fit(X.drop("proxy"))
    np.testing.assert_array_equal(model.outlier_score(X.drop("proxy")), plain.outlier_score(X))
    assert metrics.fairness(model.base_.predict(X) == -1, group) < 0.4
    assert metrics.fairness(model.predict(X) == -1, group) > 0.7


def test_the_column_that_finds_the_cases_is_kept():
    X, group = people(gap=4)
    labels = (X["proxy"] > 5).to_numpy()
    with pytest.warns(TradeOffWarning, match=r"Leaving out 'proxy'.*would lose \d+% of the true"):
        model = DropColumns(FOREST, random_state=0).fit(X, sensitive_features=group, labels=labels)
    assert "proxy" not in model.dropped_


def test_without_outcomes_a_drop_that_changes_most_top_rows_is_refused():
    X, group = people(gap=4)
    rng = np.random.default_rng(1)
    X = pl.DataFrame({"a": rng.random(4000), "proxy": rng.laplace(0, 1 + 0.6 * group)})
    with pytest.warns(TradeOffWarning, match=r"Leaving out 'proxy'.*would change \d+% of the top"):
        model = DropColumns(Deviation(), random_state=0).fit(X, sensitive_features=group)
    assert (model.dropped_, model.share_changed_) == ({}, 0)


def test_an_even_detector_keeps_every_column():
    X, group = people(gap=0)
    assert DropColumns(FOREST, random_state=0).fit(X, sensitive_features=group).dropped_ == {}


def test_an_existing_score_is_refused():
    X, group = people(gap=4)
    with pytest.raises(InputError, match="cannot be refitted"):
        DropColumns(ScoreColumn("a")).fit(X, sensitive_features=group)
