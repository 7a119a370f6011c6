import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from extracts import FEATURES, messy_claims
from sklearn.base import BaseEstimator

import fairflag
from fairflag.modelling.comparing import procedure

CLAIMS = messy_claims(4000)
ROLES = {"protected": ["sex"], "ignore": ["age"], "label": "fraud"}


class Spy(BaseEstimator):
    """Scores by the first feature, and remembers what it is trained on."""

    shapes = ()

    def fit(self, X, y=None):
        Spy.shapes += (X.shape,)
        return self

    def score_samples(self, X):
        return X[:, 0]


@pytest.fixture(scope="module")
def rescored():
    return fairflag.compare(CLAIMS, methods=["rescorer"], splits=2, **ROLES)


@pytest.mark.slow
def test_fairod_evens_out_held_out_flags():
    comparison = fairflag.compare(CLAIMS, splits=2, **ROLES)
    base, fair = comparison["autoencoder"], comparison["fairod"]
    assert fair.fairness.value > max(base.fairness.value, 0.5)
    assert fair.flagged == base.flagged + fair.added - fair.removed


def test_the_rescorer_removes_a_disparity_with_as_many_flags(rescored):
    base, fair = rescored.methods
    assert base.audit.findings[0].group == {"sex": ("F",)}
    assert fair.audit.verdict != "disparity"
    assert fair.fairness.value > fair.fairness.ceiling > base.fairness.high
    assert (fair.uses_groups, fair.flagged) == ("inferred", base.flagged)
    assert [method.desiderata[1].status for method in rescored.methods] == ["by construction"] * 2


def test_a_detector_sees_only_the_features_of_the_training_rows():
    comparison = fairflag.compare(CLAIMS, methods=[Spy()], test_share=0.25, **ROLES)
    assert Spy.shapes[-1] == (3000, len(FEATURES))
    assert (comparison.splits, comparison.training_rows) == (4, 3000)
    assert comparison.held_out_rows == comparison["Spy"].audit.rows == 4000


@pytest.mark.slow
def test_every_classic_detector_runs():
    comparison = fairflag.compare(CLAIMS.head(1500), methods="classic", splits=1, **ROLES)
    assert len(comparison.methods) == 6
    assert all(5 < method.flagged < 60 for method in comparison.methods)
    assert "cannot score new rows" in comparison["oddball"].notes[-1]


def test_the_recorded_settings_reproduce_the_result():
    def untimed(comparison):
        methods = tuple(replace(method, seconds=0) for method in comparison.methods)
        return replace(comparison, methods=methods).to_dict()

    roles = {"protected": ("sex", "age"), "bins": {"age": [40]}, "label": "fraud", "positive": 1}
    first = fairflag.compare(CLAIMS, methods="iforest", seed=4, **roles)
    settings = json.loads(json.dumps(first.to_dict()["reading"]["settings"]))
    assert untimed(fairflag.compare(CLAIMS, **settings)) == untimed(first)


def scored_claims(rows=8000):
    """The old model scores women higher, and the new one does not."""
    claims, rng = messy_claims(rows), np.random.default_rng(1)
    new = rng.normal(2.5 * (claims["fraud"] == "1"))
    old = new + 0.6 * (claims["sex"] == "F").to_numpy()
    return claims.with_columns(old=old, new=new, was=old > 2, now=np.where(new > 2, "in", "out"))


def test_an_existing_score_is_evened_out_and_no_other_method_sees_it():
    table = scored_claims().drop("new", "was", "now", "amount")
    found = fairflag.compare(
        table, score="old", test_share=0.5, methods=["rescorer", Spy()], **ROLES
    )
    assert Spy.shapes[-1][1] == len(FEATURES) - 1
    assert "infers the group" in " ".join(str(found).split())
    assert [method.desiderata[1].status for method in found.methods[:2]] == ["not checked"] * 2
    assert {method.flagged for method in found.methods} == {400}
    assert (found.recommended, found["old"].tolerance_status) == ("rescorer", "not met")
    assert {method.against for method in found.methods} == {"old"}
    (point,) = (point for point in found.curve if point.tolerance == 1.25)
    fair = found["rescorer"]
    assert (point.caught, 1 / point.ratio) == (
        fair.accuracy.detected,
        pytest.approx(fair.fairness.value),
    )
    assert found.curve[0].true_ratio < 1.5 < found.curve[-1].true_ratio
    assert found.plot("curve").get_ylabel() == "Cases caught"


@pytest.mark.parametrize(
    "settings",
    [
        {"methods": "rescorer", "base": "deviation", "tolerance": 1.5},
        {"methods": "group-thresholds", "score": ["old", "new"], "low_is_outlier": True},
        {"methods": "lof", "flag": "was", "seed": 3},
    ],
)
def test_fit_trains_the_method_that_was_judged(settings, monkeypatch):
    table = scored_claims(1000).drop("now")
    built = []
    run_trial = procedure.run_trial

    def spy(method, detector, *rows):
        built.append(detector)
        return run_trial(method, detector, *rows)

    monkeypatch.setattr(procedure, "run_trial", spy)
    comparison = fairflag.compare(table, splits=1, **settings, **ROLES)
    model = fairflag.fit(table, **comparison.methods[-1].fit_settings)
    assert repr(model.detector) == repr(built[-1])
    assert list(model.detector.feature_names_in_) == list(built[-1].feature_names_in_)
    assert comparison.methods[0].fit_settings is None or "base" in settings


def test_methods_are_trained_to_flag_the_share_that_an_existing_flag_does():
    table = scored_claims(1000).select("sex", "hours", was=pl.col("old").rank() > 800)
    found = fairflag.compare(table, protected="sex", flag="was", methods="deviation")
    assert (found["deviation"].fit_settings["contamination"], found["deviation"].flagged) == (
        0.2,
        200,
    )


def test_thresholds_by_group_do_not_meet_treatment_parity():
    table = scored_claims(1000).select("sex", "old")
    found = fairflag.compare(table, protected="sex", score="old", methods="group-thresholds")
    assert found["group-thresholds"].desiderata[1].status == "not met"
    assert "Many laws forbid that" in " ".join(str(found).split())


def test_two_scores_or_flags_are_compared_as_they_are_on_every_row():
    table = scored_claims().with_columns(pl.col("was").replace_strict({True: "in", False: "out"}))
    scores = fairflag.compare(table, score=["old", "new"], **ROLES)
    assert (scores.training_rows, scores.held_out_rows, scores.features) == (0, 8000, {})
    assert ([method.flagged for method in scores.methods], scores.recommended) == (
        [400, 400],
        "new",
    )
    flags = fairflag.compare(table, flag=["was", "now"], flagged="in", **ROLES)
    assert flags["was"].flagged == (table["old"] > 2).sum()
    assert flags["now"].removed == ((table["old"] > 2) & (table["new"] <= 2)).sum()
    again = fairflag.compare(table, **flags.reading.settings)
    assert again.to_dict() == flags.to_dict()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": "was"}, "is a flag"),
        ({"score": "gappy"}, "empty in 1 row"),
        ({"score": "fraud"}, "one role"),
        ({"flag": "now"}, "`flagged`"),
        ({"score": "old", "methods": "drop-columns"}, "cannot be refitted"),
    ],
)
def test_an_unusable_score_is_refused(settings, message):
    table = scored_claims(300)
    table = table.with_columns(gappy=table["old"].clone().scatter(5, None))
    with pytest.raises(fairflag.InputError, match=message):
        fairflag.compare(table, **ROLES | settings)


def test_the_digest_follows_the_data(rescored):
    changed = CLAIMS.with_columns(pl.col("amount").reverse())
    other = fairflag.compare(changed, methods="deviation", **ROLES)
    assert other.reading.digest != rescored.reading.digest


def test_the_result_as_json_a_frame_a_page_and_a_plot(rescored, tmp_path):
    fair = rescored["rescorer"]
    document = json.loads(json.dumps(rescored.to_dict(), allow_nan=False))
    assert document["methods"][1]["audit"]["verdict"] == fair.audit.verdict
    assert document["features"] == FEATURES
    assert rescored.to_frame()[1, "lost"] == fair.accuracy.lost
    rescored.save_report(tmp_path / "report.html")
    assert fair.title in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert fair.title in rescored._repr_html_()
    assert "flag rate" in rescored.plot().get_xlabel()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"protected": None}, "`protected="),
        ({"test_share": 1}, "test_share"),
        ({"contamination": 0.9}, "contamination"),
        ({"seed": -1}, "seed"),
        ({"seed": 0.5}, "seed"),
        ({"tolerance": 0}, "tolerance"),
        ({"label": [0, 1]}, "name of a column"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(fairflag.InputError, match=message):
        fairflag.compare(CLAIMS.head(200), methods="deviation", **ROLES | settings)


def test_a_table_of_one_group_is_refused():
    with pytest.raises(fairflag.InputError, match="one group"):
        fairflag.compare(CLAIMS.filter(sex="M"), methods="deviation", **ROLES)
