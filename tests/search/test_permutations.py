import numpy as np
import pytest
from hypothesis import given
from populations import tables
from scipy import stats

from fairflag.search.groups.permutations import permute


@given(tables(most_strata=4))
def test_permutations_keep_each_stratums_flags_and_fit_the_cells(table):
    batch = permute(table.rows, table.flagged, table.strata, 5, np.random.default_rng(0))
    permutations = batch.by_cell(len(table.rows)).T
    assert ((permutations >= 0) & (permutations <= table.rows)).all()
    for flags in permutations:
        assert (np.bincount(table.strata, flags) == np.bincount(table.strata, table.flagged)).all()


@pytest.mark.parametrize("scale", [1, 10_000])
def test_few_flags_and_many_are_both_hypergeometric(scale):
    rows = scale * np.array([30, 50, 20])
    flagged = scale * np.array([12, 0, 0])
    batch = permute(rows, flagged, np.zeros(3, np.int32), 20_000, np.random.default_rng(0))
    permutations = batch.by_cell(3).T
    law = stats.hypergeom(rows.sum(), flagged.sum(), rows[0])
    assert permutations[:, 0].mean() == pytest.approx(law.mean(), abs=4 * law.std() / 20_000**0.5)
    assert permutations[:, 0].var() == pytest.approx(law.var(), rel=0.04)


def test_every_pair_of_four_people_is_as_likely():
    people = np.ones(4, np.int64)
    flagged = np.array([1, 1, 0, 0])
    batch = permute(people, flagged, np.zeros(4, np.int32), 6000, np.random.default_rng(0))
    _, times = np.unique(batch.cells, axis=0, return_counts=True)
    assert times == pytest.approx([1000] * 6, abs=120)  # Four standard deviations.
