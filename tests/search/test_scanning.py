import naive
import numpy as np
import pytest
from hypothesis import given
from populations import tables

from fairflag.search.groups.conjunctions import SlotIndex, enumerate_levels
from fairflag.search.groups.contrasts import plain_contrast
from fairflag.search.groups.permutations import permute
from fairflag.search.groups.scanning import (
    LANES,
    best_groups,
    count_bits,
    count_cells,
    flagged_bytes,
    flagged_sets,
)


def scans(table):
    """Each level with its permutations, and its leaders, on which both ways of counting agree."""
    batch = permute(table.rows, table.flagged, table.strata, LANES, np.random.default_rng(0))
    layout = SlotIndex.of(table.codes, table.sizes)
    cells = len(table.rows)
    digits = flagged_bytes(cells, batch)
    sets = flagged_sets(layout, batch)
    for level in enumerate_levels(layout, table.rows, table.flagged, 1):
        contrasts = level.contrast(np.arange(len(level)), table.rows, table.flagged, table.strata)
        leaders = best_groups(count_cells(digits, level), contrasts.tables)
        assert np.array_equal(leaders, best_groups(count_bits(sets, level), contrasts.tables))
        yield level, batch.by_cell(cells).T.copy(), leaders


@given(tables())
def test_each_permutation_gets_the_brute_force_best_score(table):
    for depth, (_, permutations, leaders) in enumerate(scans(table), 1):
        groups = [holds for _, holds in naive.conjunctions(table.codes, table.sizes, depth)]
        for lane in (0, 17, LANES - 1):
            scores = [naive.score(holds, table.rows, permutations[lane]) for holds in groups]
            assert leaders.score[lane] == pytest.approx(max(scores, default=0), abs=1e-8)


@given(tables(most_strata=4))
def test_permutations_in_strata_score_as_a_fresh_contrast_does(table):
    for level, permutations, leaders in scans(table):
        fresh = level.contrast(np.arange(len(level)), table.rows, permutations[2], table.strata)
        assert leaders.score[2] == pytest.approx(fresh.scores.max(initial=0), abs=1e-7)
        if leaders.group[2] >= 0:
            assert leaders.flags[2] == fresh.inside.flagged[leaders.group[2]]


@pytest.mark.parametrize("scale", [300, 70_000])
def test_a_cell_may_hold_more_flags_than_fit_in_a_byte(scale):
    rows = scale * np.array([3, 5, 4])
    flagged = scale * np.array([1, 2, 3])
    batch = permute(rows, flagged, np.zeros(3, np.int32), LANES, np.random.default_rng(0))
    layout = SlotIndex.of(np.arange(3, dtype=np.int32)[:, None], np.array([3], np.int32))
    singles = next(enumerate_levels(layout, rows, flagged, 1))
    (counted,) = count_cells(flagged_bytes(3, batch), singles)
    assert np.array_equal(counted, batch.by_cell(3))


@pytest.mark.parametrize("surplus", [100, -100])
@pytest.mark.parametrize("rate", [0.01, 0.5, 0.99])
def test_the_bound_lets_through_a_group_that_leads_by_one_flag(rate, surplus):
    # In so large a group the score is half the chi-squared, which is as tight as the bound gets.
    rows = np.full(2, 10**6)
    expected = round(rate * 10**6)
    tables = plain_contrast(rows, np.full(2, expected), 10**8, 100 * expected).tables
    flags = expected + np.array([surplus, surplus + np.sign(surplus)])
    leaders = best_groups(iter([np.tile(flags[:, None], LANES)]), tables)
    assert set(leaders.group) == {1}
