"""Rules that are written for a user must do, on the table, what the user asked."""

import polars as pl
import pytest

from fairflag import InputError
from fairflag.settings.inputs import InputSettings
from fairflag.studies.overview import overview
from fairflag.studies.recoding import NONE, SEVERAL, Recoding, before_recoding, joining_rules


def joined(table):
    frame = pl.DataFrame(table)
    rules = joining_rules(frame, InputSettings(), "race", list(table))
    column = overview(frame, InputSettings(derive=rules)).column("race")
    return dict(column.commonest), column.missing


def test_a_second_tick_is_never_dropped():
    table = {"r_a": ["Y", "yes", "N", "N"], "r_b": [1, 0, 1, 0], "r_c": [True, False, False, False]}
    assert joined(table) == ({SEVERAL: 1, "a": 1, "b": 1, NONE: 1}, 0)


def test_an_empty_cell_is_no_only_in_a_column_that_never_says_no():
    assert joined({"a": [1, None, None], "b": [None, 1, None]}) == ({"a": 1, "b": 1, NONE: 1}, 0)
    assert joined({"a": [1, 0, None], "b": [0, 0, None]}) == ({"a": 1, NONE: 1}, 1)
    assert joined({"a": [1, 0, None], "b": [None, None, 1]}) == ({"a": 1, "b": 1, NONE: 1}, 0)
    assert joined({"a": [1, 0, None, 0], "b": [None, None, None, 1]})[1] == 1


def test_a_name_that_is_taken_is_refused():
    with pytest.raises(InputError, match="already has a column 'A'"):
        joining_rules({"a": [1, 0], "b": [0, 1]}, InputSettings(), "A", ["a", "b"])


def test_a_recoding_is_read_back_and_leaves_other_settings_alone():
    values = ["held if seen", "a=b", "x", "y"]
    others = {
        "derive": ["hit=1 if kind=x"],
        "missing": ["999"],
        "value_labels": {"n": {"1": "one"}},
    }
    recoding = Recoding("kind", {"held if seen": "x", "a=b": "Equal"}, ["y"])

    keywords = recoding.applied_to(others, values)

    assert Recoding.read("kind", values, keywords) == recoding
    settings = InputSettings(derive=keywords["derive"], missing=keywords["missing"])
    assert overview({"kind": values}, settings).column("kind").commonest == (("x", 2), ("a=b", 1))
    assert (
        overview({"kind": values}, before_recoding(settings, "kind")).column("kind").distinct == 4
    )
    assert Recoding("kind").applied_to(keywords, values) == others
