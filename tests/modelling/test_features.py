from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from extracts import FEATURES, extract_of, messy_claims

from fairflag import InputError

ROWS = 600
CLAIMS = messy_claims(ROWS)
DAYS = [date(2023, 1, 1) + timedelta(day % 300) for day in range(ROWS)]


def drawn(*values):
    return np.random.default_rng(1).choice(values, ROWS)


def between(low, high):
    return np.random.default_rng(2).integers(low, high, ROWS)


def fate(name, values, **options):
    """What becomes of one more column: its kind, or the reason for leaving it out."""
    frame = CLAIMS.with_columns(pl.Series(name, values))
    choice = extract_of(frame, {"protected": ["sex", "age"], **options}).selection
    return {**choice.kinds, **choice.left_out}[name]


def test_only_real_features_are_chosen_and_every_other_column_has_a_reason():
    choice = extract_of(CLAIMS, {"protected": ["SEX", "age"]}).selection
    assert choice.kinds == FEATURES
    assert choice.left_out == {
        "claim_id": "looks like an identifier",
        "sex": "protected",
        "age": "protected",
        "filed": "looks like a date or a time",
        "summary": "looks like free text",
        "fraud": "looks like an outcome or a decision",
    }


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", range(ROWS)),
        ("x", np.random.default_rng(0).permutation(ROWS) + 5000),
        ("x", between(10**8, 10**9)),
        ("x", [f"P{number // 3}" for number in range(ROWS)]),
        ("CustomerID", between(1, 200)),
    ],
)
def test_identifiers_are_left_out(name, values):
    assert fate(name, values) == "looks like an identifier"


@pytest.mark.parametrize(
    "style",
    ["%d/%m/%Y", "%m-%d-%y", "%d.%m.%Y", "%Y%m%d", "%Y-%m", "%d %B %Y", "%b %d, %Y", "%FT%H:%M"],
)
def test_dates_are_left_out_however_they_are_written(style):
    assert "date" in fate("x", [day.strftime(style) for day in DAYS])


def test_timestamps_and_columns_of_the_date_type_are_left_out():
    assert fate("x", between(1_700_000_000, 1_710_000_000)) == "looks like an identifier"
    assert fate("x", DAYS) == "holds Date values"


@pytest.mark.parametrize("name", ["policy no.", "customerid", "filing_date"])
def test_a_name_leaves_out_no_amount_but_raises_a_doubt(name):
    frame = CLAIMS.drop("age").with_columns(pl.Series(name, between(45_000, 45_300)))
    selection = extract_of(frame, {"protected": "sex"}).selection
    assert selection.kinds[name] == "number"
    assert selection.notes == [
        f"'{name}' is read as an amount. If it is an identifier or a date, ignore it."
    ]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("paid", between(1, 200_000), "number"),
        ("salary", between(38_000, 50_000), "number"),
        ("price_index", between(80, 400), "number"),
        ("total_time", between(20_000, 90_000), "number"),
        ("description", drawn(*"abcdefghijklmnopqrstuvwxyz"), "category"),
        ("salary", between(2000, 9000) * 1000, "number"),
        ("salary", between(400, 500) * 100.0, "number"),
        ("number_of_claims", between(0, 40), "number"),
        ("education-num", between(1, 17), "number"),
        ("processing_time", between(1, 500), "number"),
        ("prior_fraud_count", between(0, 4), "number"),
        ("y", np.random.default_rng(0).random(ROWS), "number"),
        ("price", [f"${number:,}.50" for number in between(1, 9000)], "number"),
        ("balance", [f"({n}.25)" if n % 2 else f"{n}.5" for n in between(1, 900)], "number"),
        ("^a.*$", between(0, 40), "number"),
        ("region_code", between(1, 12), "category"),
        ("shop_id", between(1, 12), "category"),
        ("band", drawn("10-20", "20-30", "30-40"), "category"),
        ("month", drawn("March", "May"), "category"),
        ("urgent", drawn("yes", ""), "category"),
        ("x", pl.Series(drawn("1", "2"), dtype=pl.Categorical), "category"),
    ],
)
def test_ordinary_columns_stay(name, values, kind):
    assert fate(name, values) == kind


def test_columns_that_restate_a_protected_one_are_left_out():
    assert fate("band", CLAIMS["age"].cast(int) // 15) == "restates 'age'"
    assert fate("born", 2024 - CLAIMS["age"].cast(int)) == "restates 'age'"
    assert (
        fate("title", np.where(CLAIMS["sex"] == "F", drawn("Ms", "Mrs"), "Mr")) == "restates 'sex'"
    )


def test_a_column_that_protected_ones_determine_together_is_left_out():
    race = drawn(0, 1, 2)
    frame = CLAIMS.with_columns(
        black=1 * (race == 0), hispan=1 * (race == 1), white=1 * (race == 2)
    )
    choice = extract_of(frame, {"protected": ["sex", "black", "age", "hispan"]}).selection
    assert choice.left_out["white"] == "restates 'black' and 'hispan' together"
    assert choice.kinds == FEATURES


def test_columns_that_spell_out_a_protected_one_are_left_out():
    race = drawn(0, 1, 2)
    frame = CLAIMS.with_columns(black=race == 0, hispan=race == 1, white=race == 2)
    selection = extract_of(frame, {"protected": ["black", "sex", "age"]}).selection
    assert selection.left_out["white"] == selection.left_out["hispan"]
    assert selection.left_out["white"] == "helps to spell out 'black'"
    assert selection.kinds == FEATURES


def test_a_small_group_with_no_column_of_its_own_does_not_hide_a_spelling_out():
    race = np.random.default_rng(0).choice(4, len(CLAIMS), p=[0.5, 0.1, 0.35, 0.05])
    frame = CLAIMS.with_columns(black=race == 0, hispan=race == 1, white=race == 2)
    selection = extract_of(frame, {"protected": ["black", "sex", "age"]}).selection
    assert selection.left_out["hispan"] == "helps to spell out 'black'"
    assert selection.kinds == FEATURES


def test_what_the_label_was_derived_from_is_no_feature_unless_it_is_named():
    settings = {"label": "big", "derive": ["big=1 if amount>50", "big=0"]}
    assert fate("amount", CLAIMS["amount"], **settings) == "a column with a role was made from it"
    assert fate("amount", CLAIMS["amount"], **settings, numeric="amount") == "number"


def test_a_near_copy_of_the_label_is_left_out():
    nearly = np.where(np.arange(ROWS) % 300, CLAIMS["fraud"], "1")
    assert fate("referred", nearly, label="fraud") == "nearly repeats the label"


def test_empty_constant_and_earlier_score_columns_are_left_out():
    assert fate("x", [" "] * ROWS) == "empty"
    assert fate("x", ["7"] * ROWS) == "the same on every row"
    assert "decision" in fate("fairflag_score", np.linspace(0, 1, ROWS))


def test_the_user_overrules_every_guess():
    assert fate("serial", range(ROWS), features=["serial"]) == "number"
    assert fate("hours", CLAIMS["hours"], features=["amount"]) == "not among the features named"
    assert fate("hours", CLAIMS["hours"], ignore="Hours") == "ignored, as asked"
    assert fate("zip", CLAIMS["zip"], numeric=["zip"]) == "number"
    assert fate("grade", between(1, 5), categorical=["grade"]) == "category"


@pytest.mark.parametrize("role", ["features", "numeric", "categorical"])
@pytest.mark.parametrize("column", ["sex", "fraud"])
def test_nobody_can_make_a_protected_column_or_the_label_a_feature(role, column):
    with pytest.raises(InputError, match=f"'{column}' cannot be a feature"):
        extract_of(CLAIMS, {"protected": "sex", "label": "fraud", role: [column]})


def test_a_feature_that_is_usually_protected_is_pointed_out():
    [note] = extract_of(CLAIMS, {"protected": "sex"}).reading.notes
    assert note.startswith("'age' is a feature")


def test_a_table_with_nothing_left_says_why():
    with pytest.raises(InputError, match=r"'claim_id' \(looks like an identifier\).*`features`"):
        extract_of(CLAIMS["claim_id", "sex"], {"protected": "sex"})
