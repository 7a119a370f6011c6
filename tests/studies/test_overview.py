"""The overview of a table's columns."""

import datetime

import polars as pl
import pytest

from fairflag import InputError
from fairflag.settings.inputs import InputSettings
from fairflag.studies import overview as module
from fairflag.studies.overview import counted_in_full, overview

ROWS = 300


@pytest.fixture
def table():
    rows = range(ROWS)
    return pl.DataFrame(
        {
            "case": [f"C{row}" for row in rows],
            "sex": [["F", "F", "f ", "M", None][row % 5] for row in rows],
            "age": [999 if row % 10 == 0 else 20 + row % 47 for row in rows],
            "held": [row % 3 == 0 for row in rows],
            "day": [datetime.date(2020, 1, 1) + datetime.timedelta(row) for row in rows],
            "note": [f"seen at the desk on visit {row}" for row in rows],
            "^blank$": [None] * ROWS,
        }
    )


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_each_column_has_its_kind_and_values(table, form, tmp_path):
    data = table
    if form != "frame":
        data = tmp_path / f"cases.{form}"
        getattr(table, f"write_{form}")(data)

    seen = overview(data, InputSettings())

    kinds = [column.kind for column in seen.columns]
    assert kinds == ["identifier", "category", "number", "yes or no", "date", "text", "empty"]
    assert (seen.rows, seen.is_sample) == (ROWS, False)
    sex = seen.column("SEX")
    assert (sex.commonest, sex.distinct, sex.missing) == ((("F", 180), ("M", 60)), 2, 60)
    assert sex.seems_protected
    assert seen.column("age").extremes == ("20", "999")


def test_rules_and_missing_values_are_applied(table):
    settings = InputSettings(
        where=["held=true"], derive=["band=old if age>=50", "band=young"], missing=["age=999"]
    )
    kept = table.filter("held")

    seen = overview(table, settings)

    assert seen.rows == kept.height
    assert seen.column("age").missing == (kept["age"] == 999).sum()
    old = kept["age"].is_between(50, 998).sum()
    assert dict(seen.column("band").commonest) == {"old": old, "young": kept.height - old}


def test_a_large_table_is_sampled_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MOST_ROWS_HELD", 400)
    lines = [f"{'early' if row < 3000 else 'late'},{row % 10}" for row in range(4000)]
    path = tmp_path / "sorted.csv"
    path.write_text("\n".join(["period,turn", *lines[:50], ",", *lines[50:]]))

    seen = overview(path, InputSettings())

    assert (seen.rows, seen.is_sample) == (4000, True)
    assert 300 < seen.examined < 500
    assert 0.15 < dict(seen.column("period").commonest)["late"] / seen.examined < 0.35
    assert seen.column("turn").distinct == 10


def test_a_rare_value_that_the_sample_missed_is_found_by_counting_in_full(monkeypatch):
    monkeypatch.setattr(module, "MOST_ROWS_HELD", 20)
    table = pl.DataFrame({"action": ["pay"] * 2000 + ["refer", "Pay", "?", None]})
    settings = InputSettings(missing=["?"])
    sampled = overview(table, settings).column("action")
    assert sampled.distinct == 1

    whole = counted_in_full(table, settings, sampled)

    assert (whole.commonest, whole.missing) == ((("pay", 2001), ("refer", 1)), 2)


def test_a_nested_column_is_listed_without_values():
    seen = overview(pl.DataFrame({"tags": [["a"], None], "sex": ["F", "M"]}), InputSettings())
    assert [(column.kind, column.missing) for column in seen.columns] == [
        ("other", 1),
        ("category", 0),
    ]


def test_a_condition_on_an_unknown_column_is_refused(table):
    with pytest.raises(InputError, match="no column 'year'"):
        overview(table, InputSettings(where=["year=2020"]))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("sex age held\nF 30 1\nM  41 0\n", ["sex", "age", "held"]),
        ("full name\nAnn Ash\nBob Elm\n", ["full name"]),
        ("what was said\nno\nsent a letter\n", ["what was said"]),
    ],
)
def test_spaces_separate_columns_if_every_row_has_as_many(tmp_path, text, names):
    (tmp_path / "table.txt").write_text(text)
    described = overview(tmp_path / "table.txt", InputSettings())
    assert [column.name for column in described.columns] == names
