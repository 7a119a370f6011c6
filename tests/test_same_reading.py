"""Every way into fairflag makes the same groups and the same numbers of the same columns."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from extracts import extract_of
from hypothesis import given, settings
from hypothesis import strategies as st

import fairflag
from fairflag import InputError, metrics
from fairflag.detectors import Detector
from fairflag.scoring import score_file, score_frame

ROWS = 400
ATTRIBUTES = {
    "spellings": ["F", "f", "F ", "M", "m.", "L'Aia", "L’Aia", "", None],
    "ages": list(range(18, 80)),
    "ages as text": [*map(str, range(18, 80)), "NA", "90+", " 20 "],
    "padded ages": [f"{age:03}" for age in range(18, 80)],
    "ages with a code": [*range(18, 80), *[999] * 5],
    "postcodes": [f"{code:05}" for code in range(2100, 2130)],
    "floats": [0.25, 1.5, 2.5, None],
    "births": [f"{day}/11/{year}" for day in (3, 25) for year in range(1950, 2000)],
}
NOTATIONS = {
    "plain": "{:.2f}".format,
    "thousands": "{:,.2f}".format,
    "money": " ${:,.2f} ".format,
    "european": lambda number: f"{number:,.2f}".translate(str.maketrans(",.", ".,")),
}


class Amount(Detector):
    """Scores a row by its one feature, as it was read."""

    scaling = None

    def __init__(self, contamination=0.05):
        self.contamination = contamination

    def _fit(self, X, groups):
        self.groups_ = groups

    def _score(self, X):
        return X[:, 0]


def sizes(groups):
    return {label: size for (label,), size in zip(groups.labels, groups.sizes, strict=True)}


@settings(max_examples=25)
@given(st.sampled_from(sorted(ATTRIBUTES)), st.sampled_from(sorted(NOTATIONS)), st.integers(0, 99))
def test_groups_and_numbers_agree(tmp_path_factory, attribute, notation, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("same")
    amounts = (1 + rng.permutation(ROWS) * 12.25).round(2)
    who = [ATTRIBUTES[attribute][at] for at in rng.integers(len(ATTRIBUTES[attribute]), size=ROWS)]
    frame = pl.DataFrame({"who": who, "paid": list(map(NOTATIONS[notation], amounts))})
    frame.write_csv(folder / "in.csv")

    cells = fairflag.tabulate(folder / "in.csv", protected="who", score="paid", top=40)
    audited = Counter(dict(zip(cells.attributes[0].values, cells.rows, strict=True)))
    extract = extract_of(folder / "in.csv", {"protected": "who"})
    fitted = Amount().fit(extract.features, sensitive_features=extract.protected)
    estimator = Amount().fit(frame.to_pandas(), sensitive_features="who")
    for groups in (fitted.groups_.crossed, estimator.groups_.crossed, metrics.as_groups(who)):
        assert sizes(groups) == audited

    score_file(estimator, folder / "in.csv", folder / "out.parquet")
    scored = pl.read_parquet(folder / "out.parquet"), score_frame(fitted, frame)
    for numbers in (extract.features["paid"], *(table["fairflag_score"] for table in scored)):
        np.testing.assert_array_equal(numbers, amounts)
    assert next(cut.threshold for cut in cells.cutoffs if cut.chosen) == np.sort(amounts)[-40]


def test_coin_flips_are_even_over_ages():
    rng = np.random.default_rng(0)
    assert metrics.fairness(rng.random(20_000) < 0.05, rng.integers(18, 80, 20_000)) > 0.75


SEX = pd.Series(["F", "M"] * 50)
FLAGS = pd.Series([1, 0] * 50)[::-1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: fairflag.tabulate({"sex": SEX, "flag": FLAGS}, protected="sex", flag="flag"),
        lambda: fairflag.tabulate({"sex": SEX}, protected="sex", flag=FLAGS),
        lambda: metrics.fairness(FLAGS, SEX),
        lambda: metrics.check_desiderata(FLAGS.to_numpy(), SEX, labels=FLAGS),
        lambda: metrics.as_groups({"sex": SEX, "other": FLAGS}),
        lambda: Amount().fit(FLAGS.to_frame("x"), sensitive_features={"sex": SEX}),
    ],
)
def test_pandas_indexes_that_differ_are_refused(call):
    with pytest.raises(InputError, match="different pandas indexes"):
        call()


def test_a_footer_is_refused_by_every_command(tmp_path):
    (path := tmp_path / "in.csv").write_text(
        "sex,paid,flag\n" + "F,1,0\nM,2,1\n" * 10 + "Source: finance,,\n", encoding="utf-8"
    )
    model = Amount().fit(pl.DataFrame({"paid": [1, 2, 3]}))
    for call in (
        lambda: fairflag.tabulate(path, protected="sex", flag="flag"),
        lambda: extract_of(path, {"protected": "sex"}),
        lambda: extract_of(pd.read_csv(path), {"protected": "sex"}),
        lambda: score_file(model, path, tmp_path / "out.csv"),
    ):
        with pytest.raises(InputError, match="'Source: finance', so it looks like a note"):
            call()


def test_a_curly_apostrophe_names_the_same_value_everywhere():
    table = {"town": ["L'Aia", "Delft"] * 5, "why": ["won't pay", "ok"] * 5}
    roles = {"protected": "town", "flag": "why", "flagged": "won’t pay", "chance": False}
    assert fairflag.find_descriptor(table, **roles).outcome == "found"
    assert fairflag.find_descriptor(table, **roles, exclude="town=L’Aia").outcome == "none exists"
