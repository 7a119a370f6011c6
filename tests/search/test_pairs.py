from itertools import combinations

import naive
import numpy as np
import pytest
from hypothesis import given
from populations import tables

from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.pairs import Margins, pair_up
from fairflag.search.groups.permutations import Batch, permute
from fairflag.search.groups.scanning import LANES


def pairs_of(table):
    layout = SlotIndex.of(table.codes, table.sizes)
    pairs = np.concatenate([pair_up(np.unique(slots)) for slots in layout.slots.T])
    return layout, Margins.of(layout, table.strata), pairs


@given(tables(most_strata=4))
def test_a_pair_is_compared_as_if_nobody_else_were_there(table):
    layout, margins, pairs = pairs_of(table)
    contrasts = margins.contrast(pairs, table.rows, table.flagged)
    for at, slots in enumerate(pairs):
        own, other = ((layout.slots == slot).any(axis=1) for slot in slots)
        alone = (column[own | other] for column in (own, table.rows, table.flagged, table.strata))
        strata = list(naive.strata_tables(*alone))
        pair = contrasts[[at]]
        hits = np.array([pair.inside.hits[0], pair.outside.hits[0]])
        assert [*hits, *(hits - pair.joint)] == pytest.approx(naive.mantel_haenszel(strata))
        assert pair.inside.rows[0] == table.rows[own].sum()
        assert pair.outside.flagged[0] == table.flagged[other].sum()
        if not table.strata.any():
            expected = naive.score(own[own | other], *(c[own | other] for c in table[3:5]))
            assert pair.scores[0] == pytest.approx(expected, abs=1e-8)


@given(tables(most_strata=4))
def test_each_permutation_gets_the_best_score_of_a_fresh_contrast(table):
    _, margins, pairs = pairs_of(table)
    batch = permute(table.rows, table.flagged, table.strata, LANES, np.random.default_rng(0))
    rows = margins.add_up(Batch.of(table.rows))[:, 0]
    best = margins.best_scores(pairs, rows, margins.add_up(batch))[:5]
    permuted = batch.by_cell(len(table.rows)).T[:5]
    fresh = [margins.contrast(pairs, table.rows, flags).scores.max(initial=0) for flags in permuted]
    assert best == pytest.approx(fresh, abs=1e-7)


@pytest.mark.parametrize("values", [0, 1, 2, 48, 49, 300, 10_000])
def test_every_value_is_paired_and_few_values_with_all_others(values):
    pairs = pair_up(np.arange(values))
    assert len(pairs) <= max(1200, 2 * values)
    if values <= 48:
        assert list(map(tuple, pairs)) == list(combinations(range(values), 2))
    else:
        assert set(pairs[pairs[:, 0] == 0, 1]) == set(range(1, values))


@given(tables(most_strata=4))
def test_amounts_need_not_be_whole_numbers(table):
    _, margins, pairs = pairs_of(table)
    whole = margins.contrast(pairs, table.rows, table.flagged)
    scaled = margins.contrast(pairs, 1.5 * table.rows, 1.5 * table.flagged)
    assert scaled.inside.rows == pytest.approx(1.5 * whole.inside.rows)
    assert scaled.outside.hits == pytest.approx(1.5 * whole.outside.hits)


def test_even_among_very_many_values_each_meets_the_two_largest():
    assert set(pair_up(np.arange(10_000))[:, 0]) == {0, 1}
