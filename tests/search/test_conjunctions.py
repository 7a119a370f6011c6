import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.search import conjunctions
from fairflag.search.conjunctions import LANES, Layout, enumerate_levels
from fairflag.search.dealing import deal


@given(tables(), st.integers(1, 12))
def test_levels_hold_exactly_the_groups_that_are_large_enough(table, min_rows):
    layout = Layout.of(table.codes, table.sizes)
    levels = list(enumerate_levels(layout, table.rows, min_rows))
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


@given(tables())
def test_each_lane_gets_the_brute_force_best_score(table):
    deals = deal(table.rows, table.flagged, table.strata, LANES, np.random.default_rng(0))
    layout = Layout.of(table.codes, table.sizes)
    for depth, level in enumerate(enumerate_levels(layout, table.rows, 1), 1):
        contrasts = level.contrast(np.arange(len(level)), table.rows, table.flagged, table.strata)
        best, *_ = level.best_in_lanes(contrasts.yardsticks, deals.T.astype(np.int32, order="C"))
        groups = [holds for _, holds in naive.conjunctions(table.codes, table.sizes, depth)]
        for lane in (0, 17, LANES - 1):
            scores = [naive.score(holds, table.rows, deals[lane]) for holds in groups]
            assert best[lane] == pytest.approx(max(scores, default=0), abs=1e-8)


@given(tables(most_strata=4))
def test_lanes_score_strata_as_a_fresh_contrast_does(table):
    deals = deal(table.rows, table.flagged, table.strata, LANES, np.random.default_rng(0))
    for level in enumerate_levels(Layout.of(table.codes, table.sizes), table.rows, 1):
        groups = np.arange(len(level))
        yardsticks = level.contrast(groups, table.rows, table.flagged, table.strata).yardsticks
        best, *_ = level.best_in_lanes(yardsticks, deals.T.astype(np.int32, order="C"))
        scores = level.contrast(groups, table.rows, deals[5], table.strata).scores
        assert best[5] == pytest.approx(scores.max(initial=0), abs=1e-7)


@given(tables())
def test_batches_change_nothing(table):
    def everything():
        levels = enumerate_levels(Layout.of(table.codes, table.sizes), table.rows, 2)
        counts = table.rows, table.flagged, table.strata
        return [level.contrast(np.arange(len(level)), *counts).sums.tolist() for level in levels]

    whole = everything()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conjunctions, "_BATCH_VISITS", 7)
        assert everything() == whole
