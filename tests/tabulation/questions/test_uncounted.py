"""A table of counts with no `count` raises a question, and tables of single people none."""

import itertools

import numpy as np
import polars as pl
import pytest
from asking import answered, flagged_of, questions_of

from fairflag import tabulate

ROLES = {"protected": ["sex", "race"], "flag": "held"}


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "sex": rng.choice([*"FM"], rows),
            "race": rng.choice([*"ABC"], rows),
            "held": rng.random(rows) < 0.3,
            "age": rng.integers(18, 80, rows),
        }
    )


@pytest.mark.parametrize("name", ["people", "x7"])
def test_counts_are_asked_about_whatever_they_are_called(name):
    single = people(5000)
    counts = single.group_by("sex", "race", "held").len(name)
    assert [question.column for question in questions_of(counts, **ROLES)] == [name]
    assert flagged_of(answered(counts, "Yes", **ROLES)) == (single["held"].sum(), 5000)
    assert flagged_of(answered(counts, "No", **ROLES)) == (6, 12)


@pytest.mark.parametrize(
    ("path", "roles", "column"),
    [
        ("nypd/stages_2020.csv", {"protected": "race", "flag": "frisked"}, "stops"),
        ("nypd/frisks_2020.csv", {"protected": "race", "flag": "frisked"}, "stops"),
        ("duo/selections_2014.csv", {"protected": "origin", "flag": "selected"}, "students"),
    ],
)
def test_published_tables_of_counts_are_noticed(data_folder, path, roles, column):
    assert column in [question.column for question in questions_of(data_folder / path, **roles)]


@pytest.mark.parametrize("rows", [30, 100, 3000])
def test_single_people_raise_no_question(rows):
    for seed in range(10):
        assert tabulate(people(rows, seed), **ROLES).rows.sum() == rows


def test_nor_does_a_planned_experiment_or_a_panel():
    cases = pl.DataFrame(
        itertools.product("FM", "ABC", [0, 1], "pqrs"), ["sex", "race", "held", "job"], orient="row"
    )
    assert tabulate(cases.with_row_index("line", 1), **ROLES).rows.sum() == 48
    panel = people(600).with_columns(desk=np.arange(600) // 12, month=np.arange(600) % 12)
    assert tabulate(panel, **ROLES).rows.sum() == 600
