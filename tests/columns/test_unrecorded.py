"""Which values mean "not recorded", and which only look so."""

import numpy as np
import polars as pl
import pytest

from fairflag import audit, tabulate
from fairflag.columns.by_row import read_groups


def unrecorded(*values, name="race", bins=None):
    return read_groups(pl.Series(name, list(values) * 2), bins).attribute.unrecorded


@pytest.mark.parametrize(
    "value",
    [
        *("Unknown", "UNKNOWN", "?", "(null)", "N/A", "NA", "-", "Prefer not to say", "Declined"),
        *("I don't wish to answer", "Race Not Available", "Z - Not stated", "Refused/Unknown"),
        *(
            "Information not provided by applicant in mail",
            "not_recorded",
            "Decline to self-identify",
        ),
        *("Onbekend", "keine Angabe", "Non renseigné", "No consta", "Okänd", "999", "-1"),
    ],
)
def test_words_and_marks_for_no_value(value):
    assert unrecorded("White", "Black", value) == {value}


@pytest.mark.parametrize(
    "values",
    [
        ("White", "Other", "Unknown or other", "None", "Not Hispanic", "Asian, unspecified"),
        ("NA", "ZA", "NL"),
        ("U", "R"),
        ("Missing limb", "Blind", "No disability"),
        ("-1", "1"),
        ("-2", "-1", "0", "1", "8"),
        ("1", "40", "77", "88", "99", "123"),
        ("1", "2", "3", "4", "5", "6", "9"),
    ],
)
def test_real_values_that_look_like_them(values):
    assert not unrecorded(*values)


def test_far_codes_among_bands_codes_and_letters():
    assert unrecorded("<25", "25-34", ">74", "8888", "9999") == {"8888", "9999"}
    assert unrecorded("1", "2", "9", name="sex") == {"9"}
    assert unrecorded("F", "M", "U", name="sex") == {"U"}


@pytest.mark.parametrize("bins", [None, [30, 60]])
def test_far_codes_stay_out_of_the_ranges(bins):
    ages = pl.Series("age", [*range(18, 90), 8888, 9999, -1] * 3)
    attribute = read_groups(ages, bins).attribute
    assert attribute.values[attribute.ordered :] == ("-1", "8888", "9999")
    assert attribute.unrecorded == {"-1", "8888", "9999"}


def test_it_is_no_reference_unless_the_column_is_accepted():
    table = {"race": ["White", "Black", "Asian", "Not stated"], "n": [3100, 1000, 800, 1200]}
    table["k"] = [930, 220, 280, 500]
    roles = {"protected": "race", "count": "n", "flagged_count": "k", "favourable": True}
    assert audit(table, **roles).scorecard[0].reference == "Asian"
    assert audit(table, accept="race", **roles).scorecard[0].reference == "Not stated"


def offices(people, codes):
    """Each office has its own rate and its own mix, and flags both groups alike."""
    rng = np.random.default_rng(0)
    office = rng.integers(codes, size=people)
    harshness = rng.random(codes)[office]
    columns = {"group": rng.random(people) < harshness, "flag": rng.random(people) < harshness / 2}
    return pl.DataFrame({"office": office * 3, **columns})


def test_a_control_keeps_its_values_apart_where_that_loses_little():
    result = audit(offices(20_000, 150), protected="group", flag="flag", controls="office")
    assert not result.cells.controls[0].ordered
    assert result.cells.strata.max() == 149
    assert not result.findings


@pytest.mark.parametrize(
    ("values", "fraction", "is_cut"), [(500, 0, False), (500, 0.5, True), (900, 0, True)]
)
def test_a_control_is_cut_where_too_few_would_be_compared(values, fraction, is_cut):
    table = offices(4_000, values).with_columns(pl.col("office") + fraction)
    [control] = tabulate(table, protected="group", flag="flag", controls="office").controls
    assert bool(control.ordered) == is_cut
