import sys

import numpy as np
import polars as pl
import pytest

from fairflag import InputError
from fairflag.datasets import public

pytestmark = pytest.mark.usefixtures("data_folder")


@pytest.mark.parametrize(
    ("part", "rows", "rich"), [("train", 32561, 7841), ("test", 16281, 3846), ("all", 48842, 11687)]
)
def test_adult_is_free_of_its_files_quirks(part, rows, rich):
    frame = public.load_adult(part)
    assert dict(frame["income"].value_counts().rows()) == {">50K": rich, "<=50K": rows - rich}
    assert set(frame["sex"]) == {"Female", "Male"}
    assert frame["hours-per-week"].dtype == pl.Int64
    assert frame["workclass"].has_nulls()


def test_credit():
    frame = public.load_credit()
    assert frame.shape == (30000, 24)
    assert frame["default"].sum() == 6636
    assert (frame["age"] <= 25).sum() == 3871
    assert frame["limit"].max() == 1_000_000


def test_compas_gives_propublicas_false_positives():
    innocent = public.load_compas().filter(race="African-American", two_year_recid=0)
    assert (innocent.height, (innocent["decile_score"] >= 5).sum()) == (1795, 805)


def test_compas_drops_the_names_and_repeated_columns_of_the_full_file(monkeypatch):
    expected = public.load_compas()
    header, *lines = expected.write_csv().splitlines()
    full = "\n".join([f"name,{header},decile_score", *(f"x,{line},0" for line in lines)])
    monkeypatch.setattr(public, "fetch", lambda _: full.encode())
    assert public.load_compas().equals(expected)


def test_german():
    frame = public.load_german()
    assert (frame.shape, frame["bad"].sum(), frame["age"].min()) == ((1000, 21), 300, 19)


def test_sweden_reads_a_blank_score_as_missing():
    frame = public.load_sweden("Foreign 1 Decimal")
    assert frame.shape == (6129, 5)
    assert (frame["Selection Method"] == "Random").sum() == 1047
    assert frame["Risk Score"].dtype == pl.Float64
    assert frame["Risk Score"].null_count() == 1202


def test_amsterdam():
    frame = public.load_amsterdam()
    assert (frame.shape, (frame["Value"] == 0).sum()) == ((480, 6), 45)


def test_duo_matches_a_separate_reshaping_of_its_table(data_folder):
    assert public.load_duo().equals(pl.read_csv(data_folder / "duo/selections_2014.csv"))


def test_duo_has_a_later_year_in_the_same_form():
    later = public.load_duo(2019)
    assert later.drop("students").equals(public.load_duo().drop("students"))
    assert later.filter(selected="yes", risk_category=1)["students"].sum() == 730


def test_ads():
    features, labels = public.load_ads()
    assert (features.shape, labels.sum()) == ((1966, 1555), 368)


@pytest.mark.parametrize(
    ("name", "shape", "outliers"),
    [
        ("lympho", (148, 18), 6),
        ("glass", (214, 9), 9),
        ("thyroid", (3772, 6), 93),
        ("satimage-2", (5803, 36), 71),
        ("pima", (768, 8), 268),
        ("shuttle", (49097, 9), 3511),
        ("http", (567498, 3), 2211),
        ("smtp", (95156, 3), 30),
    ],
)
def test_odds(name, shape, outliers):
    features, labels = public.load_odds(name)
    assert (features.shape, features.dtype) == (shape, np.float64)
    assert (labels.shape, labels.sum()) == (shape[:1], outliers)


def test_smtp_says_how_to_get_its_reader(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match="pip install h5py"):
        public.load_odds("smtp")


def test_reed():
    adjacency, people = public.load_reed()
    assert (adjacency.shape, adjacency.nnz) == ((962, 962), 2 * 18812)
    assert dict(people["gender"].value_counts().rows()) == {1: 504, 2: 361, None: 97}


@pytest.mark.parametrize(
    ("load", "choice"),
    [(public.load_adult, "train"), (public.load_odds, "pima"), (public.load_sweden, "Gender 1")],
)
def test_an_unknown_name_lists_the_choices(load, choice):
    with pytest.raises(InputError, match=choice):
        load("other")
