import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.search.groups.climbing import build_landscape, climb, start_masks
from fairflag.search.groups.conjunctions import SlotIndex


def climb_from_everyone(codes, sizes, ordered, rows, flagged, sign, min_rows=1):
    layout = SlotIndex.of(codes, sizes)
    landscape = build_landscape(
        layout, ordered, rows, flagged, np.zeros(len(rows), np.int32), min_rows
    )
    masks = start_masks(layout, np.array([[-1]], np.int32))
    permutations = flagged.astype(np.int32)[None]
    return masks[0], climb(landscape, permutations, np.array([0]), np.array([sign]), masks)[0]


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
def test_both_sides_of_a_optimum_are_large_enough(table, min_rows):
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
