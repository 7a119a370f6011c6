import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.search.groups.climbing import climb, start_masks
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.landscape import Landscape, climbing_rows
from fairflag.search.groups.permutations import Batch, permute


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
    codes = np.arange(700, dtype=np.int32)[:, None]
    sizes = np.array([700], np.int32)
    _, reached = climb_from_everyone(codes, sizes, np.zeros(1, np.int32), rows, flagged, 1)
    rates = flagged / rows
    assert reached == pytest.approx(max(naive.score(rates >= cut, rows, flagged) for cut in rates))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("sizes", [(2,) * 14, (3, 20, 100, 5), (70, 2, 8, 8, 4)])
def test_cells_counted_by_their_bits_score_as_if_counted_singly(sizes, sign):
    rng = np.random.default_rng(0)
    sizes = np.array(sizes, np.int32)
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


def test_a_climb_takes_one_more_person_among_millions():
    layout = SlotIndex.of(np.arange(3, dtype=np.int32)[:, None], np.array([3], np.int32))
    landscape = Landscape.of(layout, np.zeros(1, np.int32), np.array([1e6, 1e6, 1]), 1)
    masks = np.array([[[True, False, False]]])
    climb(landscape, Batch.of(np.array([200_000, 100_000, 1])), masks, np.array([[1]]))
    assert masks[0, 0].tolist() == [True, False, True]


@pytest.mark.parametrize("sizes", [(3, 4, 5), (70, 2, 8, 8)])
def test_each_climb_of_a_batch_ends_where_it_would_alone(sizes):
    rng = np.random.default_rng(0)
    sizes = np.array(sizes, np.int32)
    people = rng.integers(sizes, size=(5000, len(sizes)), dtype=np.int32)
    codes, rows = np.unique(people, axis=0, return_counts=True)
    layout = SlotIndex.of(codes, sizes)
    landscape = Landscape.of(layout, np.zeros_like(sizes), rows.astype(float), 10)
    batch = permute(rows, rng.binomial(rows, 0.2), np.zeros(len(rows), np.int32), 8, rng)
    starts = start_masks(layout, rng.integers(-1, sizes.sum(), (8, 3, 1)))
    signs = rng.choice([1, -1], (8, 3))
    scores, _ = climb(landscape, batch, starts.copy(), signs)
    for (lane, number), score in np.ndenumerate(scores):
        flags = Batch.of(batch.by_cell(len(rows))[:, lane])
        own = np.s_[lane : lane + 1, number : number + 1]
        alone, _ = climb(landscape, flags, starts[own].copy(), signs[own].copy())
        assert score == alone[0, 0]


def test_within_strata_a_cell_weighs_the_flags_expected_of_it():
    rows = np.array([100, 300, 50, 50])
    flagged = np.array([30, 10, 20, 40])  # The strata's rates are 0.1 and 0.6.
    weights, least = climbing_rows(rows, flagged, np.array([0, 0, 1, 1], np.int32), min_rows=10)
    assert weights / weights.sum() == pytest.approx([0.1, 0.3, 0.3, 0.3])
    assert least / weights.sum() == pytest.approx(10 / 500)
