import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.search.groups import conjunctions
from fairflag.search.groups.conjunctions import SlotIndex, enumerate_levels


@given(tables(), st.integers(1, 12))
def test_levels_hold_exactly_the_groups_that_are_large_enough(table, min_rows):
    layout = SlotIndex.of(table.codes, table.sizes)
    levels = list(enumerate_levels(layout, table.rows, table.flagged, min_rows))
    assert len(levels) == 3
    for depth, level in enumerate(levels, 1):
        expected = {
            tuple(layout.offsets[a] + value for a, value in conditions): list(np.flatnonzero(holds))
            for conditions, holds in naive.conjunctions(table.codes, table.sizes, depth)
            if table.rows[holds].sum() >= min_rows
        }
        members = level.members(np.arange(len(level)))
        cells = [list(part) for part in np.split(members.cells, members.starts[1:-1])]
        assert len(level) == len(expected)
        assert dict(zip(map(tuple, level.conditions), cells, strict=False)) == expected
        for own, rows, flagged in zip(cells, level.rows, level.flagged, strict=False):
            assert (rows, flagged) == (table.rows[own].sum(), table.flagged[own].sum())


@given(tables())
def test_batches_change_nothing(table):
    def everything():
        levels = enumerate_levels(
            SlotIndex.of(table.codes, table.sizes), table.rows, table.flagged, 2
        )
        counts = table.rows, table.flagged, table.strata
        return [level.contrast(np.arange(len(level)), *counts).sums.tolist() for level in levels]

    whole = everything()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conjunctions, "_RUN_VISITS", 7)
        assert everything() == whole
