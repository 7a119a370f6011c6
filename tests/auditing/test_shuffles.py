from dataclasses import replace

import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import audit_counts
from scipy import stats

from fairflag import tabulate
from fairflag.auditing.scanner import Scanner
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import PAIRS, SearchSpace
from fairflag.search.groups.permutations import Batch, permute
from fairflag.search.groups.scanning import LANES
from fairflag.tallies import Tally


@pytest.mark.parametrize(
    "table", [(30, 7, 100, 15), (50, 13, 100, 20), (12, 0, 200, 30), (500, 40, 2000, 120)]
)
def test_one_binary_attribute_agrees_with_exact_enumeration(table):
    rows_in, flagged_in, rows_all, flagged_all = table
    flagged_out = flagged_all - flagged_in
    people = [flagged_in, rows_in - flagged_in, flagged_out, rows_all - rows_in - flagged_out]
    counts = pl.DataFrame({"side": list("aabb"), "flag": [1, 0, 1, 0], "people": people})
    result = audit_counts(counts, confidence=0.995)
    exact = naive.exact_p_value(*table)
    assert result.search.deals == 9999
    assert result.p_value == pytest.approx(exact, abs=4 * (exact * (1 - exact) / 9999) ** 0.5)


@given(st.integers(0, 999), st.sampled_from([0, 1, 6]))
def test_at_most_one_row_in_twenty_passes_whichever_is_the_data(seed, digits):
    scores = (3 + np.random.default_rng(seed).exponential(size=(200, 4)) * [1, 2, 3, 4]).round(
        digits
    )
    passed = 0
    for row in range(len(scores)):
        null = NullDistribution(np.roll(scores, -row, axis=0), 0.95)
        significant = bool((null.scores[0] > null.critical).any())
        assert significant == (null.p_value <= 0.05)
        assert null.p_value == min(map(null.p_value_of, null.scores[0], range(4)))
        passed += significant
    assert passed <= 10


@pytest.mark.parametrize("controls", [[], ["office"]])
@pytest.mark.parametrize("rate", [0.02, 0.6, 0.97])
def test_a_shuffle_scores_as_it_would_if_it_were_the_data(rate, controls):
    rng = np.random.default_rng(0)
    sizes = {"a": 2, "b": 3, "c": 5, "d": 15, "e": 70, "office": 3}
    frame = pl.DataFrame({name: rng.integers(size, size=4000) for name, size in sizes.items()})
    roles = {"protected": list("abcde"), "controls": controls, "flag": rng.random(4000) < rate}
    cells = tabulate(frame.select(pl.all().cast(str) + "x"), **roles)
    scanner = Scanner(SearchSpace(cells, 10))
    batch = permute(cells.rows, scanner.rarer, cells.strata, LANES, rng)
    rarer = batch.by_cell(len(cells))[:, -1]
    tally = Tally(cells.rows, rarer if rate < 0.5 else cells.rows - rarer)
    fresh = SearchSpace(replace(cells, tally=tally), 10)
    scores = scanner.best_scores(batch)[-1]
    assert scores == pytest.approx(Scanner(fresh).best_scores(Batch.of(*[rarer] * LANES))[0])
    each = fresh.screened.scores * fresh.is_large_enough(fresh.screened)
    assert scores[:3] == pytest.approx([each[fresh.groups.span(depth)].max() for depth in range(3)])
    pairs = fresh.examine(fresh.values.comparisons(fresh.values.pairs))
    assert scores[PAIRS] == pytest.approx(max(scores[0], pairs.scores.max()))


def test_no_critical_score_is_below_that_of_one_planned_test():
    null = NullDistribution(np.linspace(0, 1, 1000)[:, None], 0.95)
    assert null.critical == pytest.approx([stats.chi2.ppf(0.95, 1) / 2], abs=1e-5)


def test_a_group_counts_for_no_more_than_the_search_found():
    """The shuffles score 1 to 99, so nine of them beat the data's 90.5."""
    null = NullDistribution(np.append(90.5, np.arange(1, 100))[:, None], 0.95)
    assert null.p_value_of(500, family=0) == null.p_value_of(90.5, family=0) == pytest.approx(0.1)
    assert null.p_value_of(80.5, family=0) == pytest.approx(0.2)
