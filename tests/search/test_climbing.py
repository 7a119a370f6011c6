import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.search.groups.climbing import climb, start_masks
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.landscape import Landscape
from fairflag.search.groups.permutations import Batch


def climb_from_everyone(codes, sizes, ordered, rows, flagged, sign, min_rows=1):
    layout = SlotIndex.of(codes, sizes)
    landscape = Landscape.of(layout, ordered, rows.astype(float), min_rows)
    masks = start_masks(layout, np.array([[[-1]]], np.int32))
    scores, best = climb(landscape, Batch.of(flagged), masks, np.array([[sign]]))
    inside = np.unpackbits(best.view(np.uint8), bitorder="little")[landscape.merged]
    assert np.array_equal(inside, naive.box_holds(codes, sizes, masks[0, 0]))
    return masks[0, 0], scores[0, 0]


@given(tables(), st.sampled_from([1, -1]))
def test_no_change_to_one_attribute_beats_the_optimum(table, sign):
    def score(mask):
        holds = naive.box_holds(table.codes, table.sizes, mask)
        lead = (
            table.flagged[holds].sum() * table.rows.sum()
            - table.flagged.sum() * table.rows[holds].sum()
        )
        return naive.score(holds, table.rows, table.flagged) if sign * lead > 0 else 0.0

    optimum, reached = climb_from_everyone(*table[:5], sign)
    assert reached == pytest.approx(score(optimum), abs=1e-8)
    starts = np.cumsum(table.sizes) - table.sizes
    for start, size, ordered in zip(starts, table.sizes, table.ordered, strict=True):
        subsets = list(naive.subsets(size, ordered))
        assert tuple(optimum[start : start + size]) in subsets
        for subset in subsets:
            mask = optimum.copy()
            mask[start : start + size] = subset
            assert score(mask) <= reached + 1e-7


@given(tables(), st.integers(2, 30))
def test_both_sides_of_an_optimum_are_large_enough(table, min_rows):
    optimum, reached = climb_from_everyone(*table[:5], 1, min_rows)
    holds = naive.box_holds(table.codes, table.sizes, optimum)
    assert reached == pytest.approx(
        naive.score(holds, table.rows, table.flagged, min_rows), abs=1e-8
    )


def test_many_values_are_cut_at_the_best_flag_rate():
    rng = np.random.default_rng(0)
    rows = rng.integers(5, 50, 700)
    flagged = rng.binomial(rows, 0.2)
    codes, sizes = np.arange(700, dtype=np.int32)[:, None], np.array([700], np.int32)
    _, reached = climb_from_everyone(codes, sizes, np.zeros(1, np.int32), rows, flagged, 1)
    rates = flagged / rows
    assert reached == pytest.approx(max(naive.score(rates >= cut, rows, flagged) for cut in rates))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("sizes", [(2,) * 14, (3, 20, 100, 5), (70, 2, 8, 8, 4)])
def test_cells_counted_by_their_bits_score_as_if_counted_singly(sizes, sign):
    rng, sizes = np.random.default_rng(0), np.array(sizes, np.int32)
    people = rng.integers(sizes, size=(9000, len(sizes)), dtype=np.int32)
    codes, rows = np.unique(people, axis=0, return_counts=True)
    flagged = rng.binomial(rows, 0.3)
    optimum, reached = climb_from_everyone(codes, sizes, np.zeros_like(sizes), rows, flagged, sign)
    assert reached == pytest.approx(
        naive.score(naive.box_holds(codes, sizes, optimum), rows, flagged)
    )
    for slot in range(len(optimum)):
        holds = naive.box_holds(codes, sizes, optimum ^ (np.arange(len(optimum)) == slot))
        if sign * (flagged[holds].sum() * rows.sum() - flagged.sum() * rows[holds].sum()) > 0:
            assert naive.score(holds, rows, flagged) <= reached + 1e-7
