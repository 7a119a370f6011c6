"""Protected values: spellings, gaps, ranges, identifiers and limits."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from naive_tables import counts, range_of

from fairflag import InputError, limits, tabulate
from fairflag.columns.attribute import Attribute
from fairflag.columns.by_row import read_groups


def grouped(values, name="x", **roles):
    flags = np.arange(len(values)) % 2
    return tabulate({name: values}, protected=name, flag=flags, **roles)


def sizes(values, **roles):
    return {value: rows for (value,), (rows, _) in counts(grouped(values, **roles)).items()}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", None, "", " ", np.nan, pd.NA, pd.NaT], {"a": 1, None: 6}),
        (pd.Series(["a", None, np.nan, pd.NA, 1], dtype=object), {"a": 1, "1": 1, None: 3}),
        (["NA", "None", "F", "T", "02134", "2134"], None),
        (
            ["a,b", "a&b", "a=b", '"a"', "x" * 300 + "1", "x" * 300 + "2", "<b>", "1.1", "1.10"],
            None,
        ),
        (["Female", "female ", "FEMALE", "Female", "Female."], {"Female": 5}),
        (["Café", "Cafe\u0301", "L'Aia", "L’Aia", "L'Aia"], {"Café": 2, "L'Aia": 3}),
        (pd.Categorical(["a", None], categories=["z", "a"]), {"a": 1, None: 1}),
        (pl.Series(["a", None], dtype=pl.Enum(["z", "a"])), {"a": 1, None: 1}),
        (pd.array([True, None], dtype="boolean"), {"True": 1, None: 1}),
        (pd.array([7, None], dtype="Int8"), {"7": 1, None: 1}),
        (pd.array([0.1, None], dtype="Float32"), {"0.1": 1, None: 1}),
        (np.array([7.0, np.nan]), {"7": 1, None: 1}),
        (np.ma.array([7, 8], mask=[False, True]), {"7": 1, None: 1}),
        (pd.Series(pd.to_datetime(["2024-01-31", None])), {"2024-01-31": 1, None: 1}),
        (pl.Series([datetime.date(2024, 1, 31), None]), {"2024-01-31": 1, None: 1}),
        ([None, None], {None: 2}),
    ],
)
def test_values(values, expected):
    assert sizes(values) == (expected or dict.fromkeys(values, 1))


def test_a_merge_is_stated():
    notes = grouped(["Female", "Female", "FEMALE", "Male"]).reading.notes
    assert notes == ("Spellings in 'x' were merged: 'FEMALE' as 'Female'.",)


def test_bands_come_in_their_natural_order():
    bands = pd.cut(pd.Series([150, 3, 30, None]), [0, 9, 100, 200])
    assert grouped(bands).attributes[0].values == ("(0, 9]", "(9, 100]", "(100, 200]", None)


def test_numbers_are_cut_only_past_twenty_values():
    assert grouped(np.arange(200) % 20).attributes[0].ordered == 0
    assert grouped(np.arange(210) % 21).attributes[0].ordered == 5
    assert len(sizes(np.arange(210) % 21, bins={"X": "none"})) == 21
    assert len(sizes([f"{number % 50:05}" for number in range(200)])) == 50


def test_chosen_cuts_are_round_and_stated():
    cells = grouped(np.random.default_rng(0).uniform(0, 1000, 5_000))
    assert cells.reading.notes[0].startswith("'x' was cut into ranges at 200, 400, 600 and 800.")
    assert cells.attributes[0].values[:2] == ("under 200", "200 to under 400")


def test_a_value_that_most_people_hold_has_its_own_range():
    assert sizes([0] * 900 + list(range(1, 101))) == {"under 1": 900, "1 and over": 100}


def test_given_cuts_put_each_number_in_its_range():
    ages, names = [*range(18, 80), None], ["under 25", "25 to 44", "45 to 99", "100 and over"]
    grouping, codes = read_groups(pl.Series("age", ages), [25, 45, 100])
    attribute = grouping.attribute
    assert [attribute.values[code] for code in codes] == [
        range_of(age, [25, 45, 100], names) for age in ages
    ]
    cells = grouped(ages, bins={"x": "25,45,100"})
    assert cells.attributes == (Attribute("x", (*names[:3], None), ordered=3),)


def test_words_among_numbers_keep_their_people():
    found = sizes([*map(str, range(50)), "90+", "90+", "NA", ""], bins={"x": [25]})
    assert found == {"under 25": 25, "25 and over": 25, "90+": 2, None: 2}


def test_bins_need_numbers():
    with pytest.raises(InputError, match=r"`bins` needs numbers.*2 values too rare"):
        grouped(["F", "M"], bins={"x": [1]})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("name", [f"person {number}" for number in range(50)]),
        ("name", pl.int_range(150_000, eager=True).cast(pl.String) + "a"),
        ("case", np.arange(500)),
        ("claim_id", np.arange(50) * 977),
        ("citizen", np.random.default_rng(0).integers(10**8, 10**9, 500)),
    ],
)
def test_identifiers_are_refused(name, values):
    with pytest.raises(InputError, match=f"'{name}' .* looks like an identifier"):
        grouped(values, name)


def test_amounts_that_all_differ_are_not_identifiers():
    assert len(sizes(np.arange(500) * 97 + 10_000)) == 5


def test_too_many_values():
    with pytest.raises(InputError, match="more than 10,000 values"):
        grouped([f"v{number // 2}" for number in range(2 * limits.MAX_VALUES + 2)])


def test_too_many_attributes():
    with pytest.raises(InputError, match="The limit is 2,000"):
        tabulate({}, protected=[f"x{place}" for place in range(2_001)], flag="alert")


def test_too_many_cells(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 99)
    table = {"a": np.arange(100) % 10, "b": np.arange(100) // 10, "alert": np.arange(100) % 2}
    with pytest.raises(InputError, match="more than 99 combinations"):
        tabulate(table, protected=["a", "b"], flag="alert")


def test_a_hundred_binary_columns_keep_their_rows_apart():
    matrix = np.random.default_rng(0).integers(0, 2, (300, 100))
    matrix[:150, :80] = 1
    frame = pd.DataFrame(matrix).add_prefix("x")
    cells = tabulate(frame, protected=frame.columns, flag=matrix[:, 99])
    in_name_order = frame[[attribute.name for attribute in cells.attributes]].to_numpy()
    assert cells.codes.tolist() == np.unique(in_name_order, axis=0).tolist()


def test_two_thousand_values_and_a_thousand_strata():
    number = np.arange(20_000)
    table = {"town": [f"t{n % 2_000}" for n in number], "office": number // 20}
    cells = tabulate(
        table, protected="town", controls="office", bins={"office": None}, flag=number % 7 == 0
    )
    assert (cells.sizes.tolist(), cells.strata.max() + 1) == ([2_000], 1_000)


def test_lone_surrogates_are_escaped_and_stay_apart():
    grouping, codes = read_groups(pd.Series(["a\udc80", "a\udc81", "a"], dtype=object))
    attribute = grouping.attribute
    assert (attribute.values, codes.tolist()) == (("a", r"a\udc80", r"a\udc81"), [1, 2, 0])


def test_an_open_lowest_band_comes_first():
    attribute = read_groups(pd.cut(pd.Series([30, -4]), [-float("inf"), 0, 65])).attribute
    assert attribute.values == ("(-inf, 0.0]", "(0.0, 65.0]")


def test_padded_ages_are_numbers():
    ages = np.arange(450) % 50 + 18
    assert sizes([f"{age:03}" for age in ages]) == sizes(ages)


def test_a_number_far_beyond_all_others_is_a_value_of_its_own():
    ages = [*range(20, 70)] * 10
    assert sizes([*ages, *[999] * 60]) == sizes(ages) | {"999": 60}
    assert sizes([*ages, *[-99] * 2]) == sizes(ages) | {"-99": 2}


def test_a_categorical_is_not_cut_and_keeps_its_order():
    assert len(sizes(pd.Categorical(np.arange(300) % 30))) == 30
    levels = pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True)
    assert grouped(levels).attributes[0].values == ("low", "mid", "high")


def test_postcodes_are_categories_and_a_null_among_ages_is_a_gap():
    table = {
        "postcode": [f"{code} AB" for code in range(1000, 1100)] * 3,
        "age": [*map(str, range(20, 79)), "(null)"] * 5,
        "alert": [0, 0, 1] * 100,
    }
    age, postcode = tabulate(table, protected=["age", "postcode"], flag="alert").attributes
    assert (len(postcode.values), age.values[age.ordered :]) == (100, (None,))


def test_numbers_under_a_name_such_as_postcode_are_not_cut():
    assert len(sizes(np.arange(20_000) % 2_000 + 1_000, name="Postcode")) == 2_000
