import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fairflag import InputError
from fairflag.detectors import Detector


class Distance(Detector):
    def __init__(self, contamination=0.05):
        self.contamination = contamination

    def _fit(self, X, groups):
        self.groups_ = groups

    def _score(self, X):
        return np.asarray((X * X).sum(axis=1))


def claims(rows=200):
    rng = np.random.default_rng(0)
    return {
        "amount": [None, *rng.lognormal(8, 1, rows - 1).tolist()],
        "sex": ["f", "m"] * (rows // 2),
        "office": rng.choice(np.array(["north", "south", "NA", None]), rows).tolist(),
        "online": [*(rng.random(rows - 1) < 0.3).tolist(), None],
        "visits": [*rng.integers(0, 9, rows - 1).tolist(), None],
    }


FRAME = pd.DataFrame(claims())
FEATURES = ["amount", "office", "online", "visits"]
MODEL = Distance().fit(FRAME, sensitive_features="sex")
SCORES = MODEL.outlier_score(FRAME)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(claims()),
        pl.DataFrame(claims()).lazy(),
        pl.DataFrame(claims()).cast({"office": pl.Categorical}),
        pa.table(claims()),
        FRAME.convert_dtypes(),
        FRAME.astype(object),
        FRAME.astype({"office": "category"}),
    ],
)
def test_every_kind_of_frame_gives_the_same_scores(frame):
    np.testing.assert_array_equal(MODEL.outlier_score(frame), SCORES)
    refitted = Distance().fit(frame, sensitive_features="sex")
    np.testing.assert_array_equal(refitted.outlier_score(FRAME), SCORES)


def test_scoring_finds_its_columns_by_name():
    shuffled = FRAME[FEATURES[::-1]].assign(id=range(200), when=datetime.date(2020, 1, 1))
    shuffled = shuffled.rename(columns={"amount": " Amount"})
    np.testing.assert_array_equal(MODEL.outlier_score(shuffled), SCORES)
    assert MODEL.categorical_features_ == ["office"]


def test_numbers_may_arrive_as_text():
    text = pl.DataFrame(claims()).cast(pl.String)
    np.testing.assert_array_equal(MODEL.outlier_score(text), SCORES)
    with pytest.raises(InputError, match=r"'visits' holds 'many'. It needs a finite number"):
        MODEL.outlier_score(FRAME.assign(visits="many"))


@pytest.mark.parametrize("office", ["007", "TRUE", "2.50"])
def test_a_category_is_known_when_a_reader_took_it_for_a_number(office):
    frame = pl.DataFrame({"office": [office] * 90 + ["x"] * 10})
    model = Distance().fit(frame)
    guessed = pl.read_csv(f"office\n{office}\n".encode())
    assert model.outlier_score(guessed)[0] == model.outlier_score(frame)[0]


def test_a_category_counts_by_its_rarity_however_it_is_spelt():
    model = Distance().fit(pl.DataFrame({"job": ["a"] * 90 + ["b"] * 10}))
    common, spelt, rare, unseen = model.outlier_score(pl.DataFrame({"job": ["a", "A ", "b", "c"]}))
    assert unseen == common == spelt < rare


def jobs(rows=900):
    """Each job goes with its own hours, and the rarest is a tenth of the rows."""
    rng = np.random.default_rng(0)
    job = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    return pl.DataFrame({"job": np.array(list("abc"))[job], "hours": rng.normal(10 * job)})


def test_a_category_has_a_column_for_each_value():
    model = Distance().fit(jobs())
    one_hot = model.encoder_.one_hot(model._encode(jobs()))
    np.testing.assert_array_equal(one_hot[:, :3], jobs()["job"].to_dummies())
    assert one_hot.shape == (900, 4)


@pytest.mark.parametrize("instead", [None, "", "renamed"])
def test_a_blank_or_new_value_is_guessed_from_the_other_columns(instead):
    frame = jobs().with_columns(kind=pl.col("job").str.to_uppercase())
    model = Distance().fit(frame)
    changed = frame.with_columns(pl.col("job").replace({"b": instead, "c": instead}))
    np.testing.assert_array_equal(model.outlier_score(changed), model.outlier_score(frame))


def test_a_blank_is_a_value_in_a_tick_box_and_not_known_elsewhere():
    columns = {"urgent": ["yes"] * 70 + [None] * 30, "job": ["a"] * 50 + ["b"] * 30 + [None] * 20}
    urgent, job = Distance().fit(pl.DataFrame(columns)).encoder_.rarities
    assert (set(urgent), set(job)) == ({"yes", ""}, {"a", "b"})


@pytest.mark.parametrize(("column", "blank"), [("job", None), ("job", " "), ("hours", None)])
def test_a_wholly_blank_column_is_refused_but_not_in_a_few_rows(column, blank):
    model = Distance().fit(jobs())
    broken = jobs().with_columns(pl.lit(blank).alias(column))
    with pytest.raises(InputError, match=f"needs '{column}', but every row is empty"):
        model.predict(broken.head(10))
    assert len(model.predict(broken.head(9))) == 9


def test_a_column_that_was_mostly_blank_in_training_may_be_wholly_so():
    frame = jobs().with_columns(bonus=pl.when(pl.col("job") == "c").then("hours"))
    assert len(Distance().fit(frame).predict(frame.filter(job="a"))) > 400


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_columns_that_spell_out_a_group_between_them_are_left_out(container):
    rng = np.random.default_rng(0)
    race = rng.choice(4, 1000, p=[0.15, 0.6, 0.2, 0.05])
    X = np.column_stack([np.eye(4)[race][:, 1:], rng.random(1000) < 0.5, rng.normal(size=1000)])
    model = Distance().fit(container(X), sensitive_features=race == 0)
    assert model.excluded_features_ == ["0", "1", "2"]
    # Without the third, a quarter of those who are neither are not in the group.
    model = Distance().fit(container(X[:, [0, 1, 3, 4]]), sensitive_features=race == 0)
    assert model.excluded_features_ == []


def test_identifiers_are_not_remembered_and_move_no_score():
    frame = FRAME.assign(name=[f"person {number}" for number in range(200)])
    model = Distance().fit(frame, sensitive_features="sex")
    assert "person" not in repr(model.encoder_)
    np.testing.assert_allclose(model.outlier_score(frame.assign(name="new")), SCORES)


@pytest.mark.parametrize(
    "given",
    [
        "SEX",
        ["sex"],
        FRAME["sex"],
        FRAME[["sex"]],
        FRAME["sex"].tolist(),
        FRAME["sex"].to_numpy(),
        FRAME[["sex"]].to_numpy(),
        (FRAME["sex"] == "f").rename("female"),
        pl.Series(claims()["sex"]),
        {"gender": claims()["sex"]},
    ],
)
def test_the_protected_column_is_never_a_feature(given):
    model = Distance().fit(FRAME, sensitive_features=given)
    assert model.feature_names_in_.tolist() == FEATURES
    assert model.excluded_features_ == ["sex"]
    np.testing.assert_array_equal(model.groups_.crossed.codes, np.arange(200) % 2)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_one_hot_copies_of_the_groups_are_left_out_of_a_matrix(container):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, 600)
    proxy = np.where(rng.random(600) < 0.9, group, (group + 1) % 3)
    X = np.column_stack([rng.normal(size=600), np.eye(3)[group], proxy])
    model = Distance().fit(container(X), sensitive_features=group)
    assert model.excluded_features_ == ["1", "2", "3"]
    np.testing.assert_allclose(model.outlier_score(X[:, [0, 4]]), model.outlier_score(X))


def test_a_copy_that_fills_in_the_attributes_gaps_is_left_out():
    with_gaps = [None] * 6 + claims()["sex"][6:]
    assert Distance().fit(FRAME, sensitive_features=with_gaps).excluded_features_ == ["sex"]


def test_a_column_that_attributes_determine_together_is_left_out():
    race = np.arange(300) % 3
    X = np.column_stack([race == 0, race == 1, race == 2, np.arange(300) ** 0.5])
    model = Distance().fit(X, sensitive_features=X[:, :2])
    assert model.excluded_features_ == ["0", "1", "2"]


def test_groups_merge_spellings_keep_gaps_and_cut_many_numbers():
    given = {"sex": ["Female", "female ", None, "male"] * 50, "age": np.arange(200) // 2}
    sex, age = Distance().fit(FRAME[FEATURES], sensitive_features=given).groups_.attributes
    assert sex.sizes.tolist() == [100, 50, 50]
    assert age.sizes.tolist() == [40] * 5


@pytest.mark.parametrize(
    ("X", "given", "message"),
    [
        (FRAME, "gender", "has no column 'gender'"),
        (FRAME, ["sex", "race"], "has no column 'race'"),
        (FRAME, FRAME["sex"][:-1], "199 rows, but X has 200"),
        (FRAME, FRAME["sex"][::-1], "different pandas indexes"),
        (FRAME, np.arange(200).astype(str), "identifier"),
        (FRAME, [], "empty"),
        (np.ones((200, 2)), "sex", "no column names"),
        (FRAME[["sex"]], "sex", "no columns but the protected"),
        (FRAME[:0], None, "empty"),
        (FRAME.assign(amount=np.inf), None, "'amount' holds 'inf'"),
        (FRAME.assign(amount=[1e300, 0] * 100), None, "too large"),
        (FRAME.assign(when=pd.Timestamp(0)), None, "'when' holds"),
        (pl.DataFrame({"when": [datetime.date.min] * 2}), None, "'when' holds"),
        (FRAME[["amount", "amount"]], None, "2 columns named 'amount'"),
    ],
)
def test_bad_training_data_is_refused(X, given, message):
    with pytest.raises(InputError, match=message):
        Distance().fit(X, sensitive_features=given)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="has no column 'office'"):
        MODEL.predict(FRAME.drop(columns="office"))


@pytest.mark.parametrize("ages", [np.arange(600) % 62 + 18, np.random.default_rng(0).random(600)])
def test_numbers_that_are_cut_into_groups_are_no_feature_under_any_name(ages):
    noise = np.random.default_rng(1).normal(size=600)
    frame = pd.DataFrame({"noise": noise, "years": ages, "born": 2020 - ages})
    model = Distance().fit(frame, sensitive_features=ages)
    assert model.excluded_features_ == ["years", "born"]


def test_a_masked_value_is_a_gap():
    values = np.random.default_rng(0).normal(size=(50, 2))
    masked, gaps = np.ma.masked_greater(values, 1), np.where(values > 1, np.nan, values)
    model = Distance().fit(masked)
    np.testing.assert_array_equal(
        model.outlier_score(masked), Distance().fit(gaps).outlier_score(gaps)
    )
