import math
from functools import cache
from itertools import permutations

import naive_metrics as naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from fairflag import InputError
from fairflag.metrics import as_groups, each_attribute, estimate_fairness, fairness


def sample(*counts):
    """Flags and groups from (flagged, rows) for each group."""
    flags = np.concatenate([np.arange(rows) < flagged for flagged, rows in counts])
    return flags, np.repeat(np.arange(len(counts)), [rows for _, rows in counts])


@cache
def exact_interval(hits, trials, confidence):
    return binomtest(hits, trials).proportion_ci(confidence)


def test_it_is_the_lowest_rate_over_the_highest():
    assert fairness(*sample((1, 10), (1, 4), (1, 5))) == pytest.approx(0.1 / 0.25)


@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from("abcd")), min_size=2))
def test_it_matches_the_worst_pair(rows):
    flags, groups = zip(*rows, strict=True)
    assume(len(set(flags)) == 2 and len(set(groups)) > 1)
    assert fairness(flags, groups) == pytest.approx(naive.fairness(flags, groups))


def test_crossing_shows_what_each_attribute_hides():
    flags, table = [1, 0, 0, 1], {"sex": list("ffmm"), "age": list("yoyo")}
    assert [fairness(flags, groups) for groups in each_attribute(table)] == [1, 1]
    assert fairness(flags, table) == 0


def test_small_groups_can_be_left_out():
    assert fairness(*sample((2, 20), (4, 20), (0, 3)), min_group=10) == 0.5


@pytest.mark.parametrize("counts", [[(0, 5), (0, 5)], [(5, 5), (5, 5)], [(2, 9)]])
def test_nothing_to_compare_is_never_parity(counts):
    assert math.isnan(fairness(*sample(*counts)))
    assert math.isnan(estimate_fairness(*sample(*counts)).low)


def test_signs_and_wrong_lengths_are_refused():
    with pytest.raises(InputError, match="== -1"):
        fairness([1, -1], ["a", "b"])
    with pytest.raises(InputError, match="no gaps"):
        fairness(pd.Series([True, None], dtype="boolean"), ["a", "b"])
    with pytest.raises(InputError, match="each of the 3 rows"):
        fairness([1, 0], ["a", "b", "b"])


def test_the_interval_for_two_groups_is_the_exact_conditional_one():
    found = estimate_fairness(*sample((40, 800), (20, 200)))
    share = binomtest(40, 60).proportion_ci()
    assert [found.low, found.high] == pytest.approx([s / (1 - s) / 4 for s in share])


@given(
    st.lists(st.tuples(st.sampled_from([1, 2, 30]), st.integers(31, 900)), min_size=2, max_size=5)
)
@settings(max_examples=30)
def test_the_interval_for_many_groups_is_that_of_the_worst_pairs(counts):
    def bound(one, other, tail, side):
        share = exact_interval(one[0], one[0] + other[0], 1 - 2 * tail)[side]
        return share / (1 - share) * other[1] / one[1]

    pairs, found = list(permutations(counts, 2)), estimate_fairness(*sample(*counts))
    highs = [bound(*pair, 0.05 / len(pairs), 1) for pair in pairs]
    assert found.low == pytest.approx(min(bound(*pair, 0.025, 0) for pair in pairs))
    assert found.high == pytest.approx(min(1, *highs))


def test_a_group_with_no_flags_does_not_give_a_point_interval():
    found = estimate_fairness(*sample((0, 100), (30, 100)))
    assert found.value == found.low == 0 < found.high < 0.2


@pytest.mark.parametrize(
    "rates", [[0.05, 0.05], [0.03, 0.05], [0.05] * 6, [0.02, 0.02, 0.05, 0.05]]
)
def test_the_interval_covers_the_truth(rates, monkeypatch):
    monkeypatch.setattr("fairflag.metrics.parity.PERMUTATIONS", 1)
    rng, chances = np.random.default_rng(0), np.repeat(rates, 1000)
    groups = as_groups(np.repeat(np.arange(len(rates)), 1000))
    found = [estimate_fairness(rng.random(len(chances)) < chances, groups) for _ in range(300)]
    assert np.mean([f.low <= min(rates) / max(rates) <= f.high for f in found]) >= 0.94


def test_the_ceiling_is_the_mean_over_all_deals():
    # Two flags among two pairs: four of the six deals give one to each pair, and two give 0.
    assert estimate_fairness(*sample((2, 2), (0, 2))).ceiling == pytest.approx(4 / 6, abs=0.03)
