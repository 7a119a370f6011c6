import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairflag import InputError
from fairflag.metrics import as_groups, each_attribute

COLUMNS = {"sex": ["m", "f", "f", None], "band": ["a", "a", "b", "a"]}


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_attributes_are_crossed_in_any_container(container):
    groups = as_groups(container(COLUMNS))
    assert groups.names == ("sex", "band")
    assert [groups.labels[code] for code in groups.codes] == list(
        zip(*COLUMNS.values(), strict=True)
    )


def test_an_array_holds_an_attribute_in_each_column():
    first, second = each_attribute(np.array([[0, 5], [1, 5], [0, 7]]))
    assert first.codes.tolist() == [0, 1, 0]
    assert second.labels == (("5",), ("7",))


def test_every_kind_of_gap_is_one_group_but_the_words_for_them_are_not():
    groups = as_groups([None, float("nan"), pd.NA, np.nan, "nan", "None"])
    assert dict(zip(groups.labels, groups.sizes, strict=True)) == {
        ("None",): 1,
        ("nan",): 1,
        (None,): 4,
    }


def test_taking_rows_drops_the_groups_left_empty():
    groups = as_groups(list("abcb")).take(np.array([3, 2]))
    assert groups.labels == (("b",), ("c",))
    assert [rows.tolist() for rows in groups.members] == [[0], [1]]


@pytest.mark.parametrize("given", [[], {}, None, "sex", {"a": [1], "b": [1, 2]}])
def test_what_is_not_a_table_of_groups_is_refused(given):
    with pytest.raises(InputError):
        as_groups(given)
