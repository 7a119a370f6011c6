"""Who is flagged: by a flag, an array or a score."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from asking import answered
from hypothesis import given
from hypothesis import strategies as st
from naive_tables import top_cut

from fairflag import InputError, tabulate
from fairflag.columns import quantiles
from fairflag.columns.numerals import read_numbers
from fairflag.io import rows


def flagged(column, role="flag", **roles):
    """Whether each row is flagged, read from a table with one row in each cell."""
    table = {"row": np.arange(len(column)), "x": column}
    return tabulate(table, protected="row", **{role: "x"}, **roles).flagged.tolist()


def by_score(scores, **roles):
    return tabulate({"all": ["a"] * len(scores), "x": scores}, protected="all", score="x", **roles)


@pytest.mark.parametrize(
    "column",
    [[1, 0], [1.0, 0.0], [True, False], ["YES", " no"], ["y", "N"], ["1.000e+00", "0,0"]],
)
def test_flags_that_need_no_naming(column):
    assert flagged(column) == [1, 0]


def test_other_values_must_be_named():
    with pytest.raises(
        InputError, match=r"'1' \(2\) and '-1' \(1\).*Which mean flagged.*scikit-learn"
    ):
        flagged([1, -1, 1])
    assert flagged([1.0, -1.0, 1.0], flagged=-1) == [0, 1, 0]
    assert flagged(["High", "low", "Mid"], flagged=["high", "mid"]) == [1, 0, 1]
    assert flagged([True, False], flagged=False) == [0, 1]


@pytest.mark.parametrize(
    ("column", "roles", "message"),
    [
        (["a", "b"], {"flagged": ["a", "c"]}, "names 'c', which never occurs.*'a' .*'b'"),
        (["a", "b", None], {"flagged": "a"}, "Row 2 .* is empty"),
        (["a", "NA", "b"], {"flagged": "a"}, "Row 1 .* holds 'NA'"),
        (["a", "a", "X", "b", "b"], {"flagged": "a"}, "repeats the header"),
        (["a", "b", "Total"], {"flagged": "a"}, "Row 2 .* sum up others"),
        ([0, 0], {}, "Nobody is flagged"),
        ([1, 1], {}, "Everybody is flagged"),
    ],
)
def test_refused_flags(column, roles, message):
    with pytest.raises(InputError, match=message):
        flagged(column, **roles)


def test_a_majority_of_flags_may_be_reversed():
    table, roles = {"sex": [*"FMF"], "x": [1, 1, 0]}, {"protected": "sex", "flag": "x"}
    assert "may be reversed" in tabulate(table, **roles).reading.notes[-1]
    assert "reversed" not in str(tabulate(table, population_sample=True, **roles).reading.notes)


def test_arrays_must_line_up():
    frame = pd.DataFrame({"sex": [*"FMM"]}, index=[7, 8, 9])
    for flags in (pd.Series([1, 0, 0], frame.index), np.array([[1], [0], [0]]), (1, 0, 0)):
        assert tabulate(frame, protected="sex", flag=flags).flagged.tolist() == [1, 0]
    with pytest.raises(InputError, match="different pandas indexes"):
        tabulate(frame, protected="sex", flag=pd.Series([1, 0, 0], [9, 8, 7]))
    with pytest.raises(InputError, match="score array has 2 values, but the table has 3"):
        tabulate(frame, protected="sex", score=[1, 0], top=1)
    with pytest.raises(InputError, match=r"Row 1 .* is empty"):
        tabulate(frame, protected="sex", score=np.array([1, np.nan, 0]), top=1)


def test_a_threshold_is_at_or_beyond():
    assert flagged([1, 2, 3], "score", threshold=2) == [0, 1, 1]
    assert flagged([-1, 0, 1], "score", threshold=0, low_is_outlier=True) == [1, 1, 0]
    assert flagged(np.float32([0.6, 0.7, 0.8]), "score", threshold=0.7) == [0, 1, 1]


@pytest.mark.parametrize(("top", "size"), [("25%", 3), ("24%", 2), (0.2, 2), (4, 4), ("4", 4)])
def test_top_rounds_to_the_nearest(top, size):
    assert flagged(np.arange(10), "score", top=top) == [0] * (10 - size) + [1] * size


def test_top_keeps_a_tie_whole_and_says_so():
    cells = by_score([9, 9, 9, 5, 5, 1, 1, 1], top=4)
    assert "would be 4, and 5 are flagged" in cells.reading.notes[0]


@pytest.mark.parametrize(
    ("scores", "roles", "message"),
    [
        ([1, 2, 3], {"top": "1%"}, "flags nobody"),
        ([1, 2, 3], {"top": 3}, "flags everybody"),
        ([2, 2, 2], {"top": 1}, "Everybody is flagged"),
        ([1, 2, 3], {"threshold": 4}, "Nobody is flagged.*from 1 to 3"),
        (["1", "high", "3"], {"top": 1}, "Row 1 .* holds 'high'"),
        ([1, 2, np.inf], {"top": 1}, "Row 2 .* holds 'inf'"),
    ],
)
def test_refused_scores(scores, roles, message):
    with pytest.raises(InputError, match=message):
        by_score(scores, **roles)


@pytest.mark.parametrize("sign", [1, -1])
def test_nearby_cuts_run_from_fewest_flags_to_most(sign):
    cuts = by_score(sign * np.arange(1, 101), top=20, low_is_outlier=sign < 0).cutoffs
    assert [(cut.threshold * sign, cut.tally.hits[0], cut.chosen) for cut in cuts] == [
        (91, 10, False),
        (86, 15, False),
        (81, 20, True),
        (71, 30, False),
        (61, 40, False),
    ]
    assert [cut.share_flagged for cut in cuts] == [0.1, 0.15, 0.2, 0.3, 0.4]


def test_nearby_cuts_reach_past_a_large_tie():
    cuts = by_score([0] * 20 + [1] * 10 + [2] * 69 + [3], threshold=1.5).cutoffs
    assert [cut.threshold for cut in cuts] == [3, 1.5, 1]


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 5)), min_size=1
    ),
    st.data(),
)
def test_split_buckets_give_exact_order_statistics(pairs, data):
    frame = pl.DataFrame(pairs, ["x", rows.PEOPLE], orient="row").with_columns(pl.col("x") + 0.0)
    everyone = [value for value, people in pairs for _ in range(people)]
    size = data.draw(st.integers(1, len(everyone)))
    unseen = rows.Rows(rows.Rows.of(frame).frame, weighted=True)
    with patch.object(quantiles, "SAMPLE_ROWS", 3), patch.object(quantiles, "BUCKETS", 4):
        found = quantiles.Distribution(unseen, read_numbers(unseen, rows.Column("x", "x"), None))
        cut = top_cut(everyone, size)
        assert found.values_at([len(everyone) + 1 - size]) == [cut]
        assert found.people_below(cut) == sum(value < cut for value in everyone)


def test_reason_codes_that_are_equal_as_numbers_stay_apart():
    assert flagged(["1.1", "1.10", "0"], flagged="1.1") == [1, 0, 0]


@pytest.mark.parametrize("container", [list, lambda scores: pd.Series(scores, dtype=object)])
def test_python_floats_have_no_decimal_mark_to_doubt(container):
    assert flagged(container([1.125, 950, 3.0]), "score", top=1) == [0, 1, 0]


@pytest.mark.parametrize(("sign", "low"), [(1, False), (-1, True)])
def test_a_tie_that_would_flag_everybody_is_left_unflagged_by_the_answer(sign, low):
    table = {"sex": [*"FM"] * 200, "risk": [sign * 3] * 15 + [0] * 385}
    roles = {"protected": "sex", "score": "risk", "top": "5%", "low_is_outlier": low}
    assert answered(table, **roles).flagged.sum() == 15


@pytest.mark.parametrize(
    ("risks", "cut", "flagged", "rule"),
    [
        ([1, 5, 5, 9], {"above": 5}, 1, "above 5."),
        ([1, 5, 5, 9], {"above": 5, "low_is_outlier": True}, 1, "below 5."),
        ([1, 2, 3, 4, 5], {"above": "median"}, 2, "above its median, which is 3."),
        ([1, 2, 4, 9], {"above": "Median"}, 2, "above its median, which is 3."),
        ([1, 5, 5, 5, 9], {"above": "median"}, 1, "above its median, which is 5."),
        (np.float32([0.1, 0.3, 0.7]), {"above": 0.3}, 1, "above 0.3."),
    ],
)
def test_above_is_strict(risks, cut, flagged, rule):
    cells = tabulate(
        {"sex": ["F"] * len(risks), "risk": risks}, protected="sex", score="risk", **cut
    )
    assert cells.flagged.sum() == flagged
    assert cells.reading.notes[0].endswith(rule)


@pytest.mark.parametrize(("above", "message"), [(9, "Nobody is flagged"), ("mean", "or median")])
def test_above_is_refused_where_it_cannot_cut(above, message):
    with pytest.raises(InputError, match=message):
        tabulate({"sex": [*"FM"], "risk": [1, 9]}, protected="sex", score="risk", above=above)
