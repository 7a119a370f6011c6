import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.search.groups.contrasts import Members, contrast


def random_group(table, seed):
    holds = np.random.default_rng(seed).random(len(table.rows)) < 0.4
    members = Members(np.array([0, holds.sum()]), np.flatnonzero(holds).astype(np.int32))
    return holds, contrast(members, table.rows, table.flagged, table.strata)


@given(tables(), st.integers(0, 99))
def test_one_stratum_scores_as_the_plain_table(table, seed):
    holds, contrasts = random_group(table, seed)
    expected = naive.score(holds, table.rows, table.flagged)
    assert contrasts.scores[0] == pytest.approx(expected, abs=1e-8)
    assert contrasts.swapped().scores[0] == pytest.approx(expected, abs=1e-8)


@given(tables(most_strata=5), st.integers(0, 99))
def test_sums_are_mantel_and_haenszels(table, seed):
    holds, contrasts = random_group(table, seed)
    strata = naive.strata_tables(holds, table.rows, table.flagged, table.strata)
    hits = np.array([contrasts.inside.hits[0], contrasts.outside.hits[0]])
    assert [*hits, *(hits - contrasts.joint)] == pytest.approx(naive.mantel_haenszel(strata))


@given(tables(most_strata=5), st.integers(0, 99))
def test_the_effective_table_has_the_cmh_chi_squared(table, seed):
    holds, contrasts = random_group(table, seed)
    strata = naive.strata_tables(holds, table.rows, table.flagged, table.strata)
    chi_squared_scale = contrasts.tables["chi_squared_scale"][0]
    compared = contrasts.inside.compared_rows[0] + contrasts.outside.compared_rows[0]
    chi_squared = chi_squared_scale * contrasts.surplus[0] ** 2 * (compared - 1) / max(compared, 1)
    assert chi_squared == pytest.approx(naive.cochran_mantel_haenszel(strata), abs=1e-8)


@given(tables(most_strata=5), st.integers(0, 99))
def test_the_complement_is_the_contrast_of_those_not_flagged(table, seed):
    _, contrasts = random_group(table, seed)
    _, unflagged = random_group(table._replace(flagged=table.rows - table.flagged), seed)
    assert contrasts.complement().sums == pytest.approx(unflagged.swapped().sums, abs=1e-9)


def test_the_table_for_odds_has_woolfs_pooled_variance():
    # Woolf's variances, 1/a + 1/b + 1/c + 1/d, are 1/125 and 1/45. Pooled, they give 1/170.
    rows = np.array([1000, 1000, 1000, 1000])
    flagged = np.array([500, 500, 100, 100])
    strata = np.array([0, 0, 1, 1], np.int32)
    contrasts = contrast(Members.of([np.array([True, False, True, False])]), rows, flagged, strata)
    rows_in, rows_out = contrasts.effective_rows_for_odds
    assert (1 / rows_in + 1 / rows_out) / (0.3 * 0.7) == pytest.approx([1 / 170], rel=1e-3)
