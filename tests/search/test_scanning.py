import naive
import numpy as np
import pytest
from hypothesis import given
from populations import tables

from fairflag.search.groups.conjunctions import SlotIndex, enumerate_levels
from fairflag.search.groups.permutations import permute
from fairflag.search.groups.scanning import LANES, Batch, scan_bits, scan_cells


def scans(table, count):
    """Each level with its permutations, and its leaders, on which both ways of counting agree."""
    permutations = permute(table.rows, table.flagged, table.strata, count, np.random.default_rng(0))
    batch = Batch.of(permutations.astype(np.int32))
    for level in enumerate_levels(SlotIndex.of(table.codes, table.sizes), table.rows, 1):
        contrasts = level.contrast(np.arange(len(level)), table.rows, table.flagged, table.strata)
        leaders = scan_cells(level, contrasts.tables, batch)
        assert np.array_equal(leaders, scan_bits(level, contrasts.tables, batch))
        yield level, permutations, leaders


@given(tables())
def test_each_permutation_gets_the_brute_force_best_score(table):
    for depth, (_, permutations, leaders) in enumerate(scans(table, LANES), 1):
        groups = [holds for _, holds in naive.conjunctions(table.codes, table.sizes, depth)]
        for lane in (0, 17, LANES - 1):
            scores = [naive.score(holds, table.rows, permutations[lane]) for holds in groups]
            assert leaders.score[lane] == pytest.approx(max(scores, default=0), abs=1e-8)


@given(tables(most_strata=4))
def test_permutations_in_strata_score_as_a_fresh_contrast_does(table):
    for level, permutations, leaders in scans(table, 3):
        fresh = level.contrast(np.arange(len(level)), table.rows, permutations[2], table.strata)
        assert leaders.score[2] == pytest.approx(fresh.scores.max(initial=0), abs=1e-7)
        if leaders.group[2] >= 0:
            assert leaders.flags[2] == fresh.inside.flagged[leaders.group[2]]
