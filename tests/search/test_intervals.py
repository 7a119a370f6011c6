import math

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

from fairflag.search.groups.intervals import highest_ratios, misfits, tilt_to_odds_ratios


@st.composite
def two_by_two(draw):
    sides = [draw(st.integers(1, 400)) for _ in range(2)]
    return tuple(count for rows in sides for count in (rows, draw(st.integers(0, rows))))


@settings(max_examples=60)
@given(two_by_two(), st.sampled_from([1.92, 8.0]), st.booleans())
def test_the_upper_end_loses_exactly_the_critical_score(table, critical, odds):
    n1, a, n0, c = table
    highest = highest_ratios(np.array([[n1, a / n1, n0, c / n0]]), np.array([critical]), odds)[0]
    if c == 0 or (odds and a == n1):
        assert highest == math.inf
    else:
        assert naive.profile_misfit(table, highest, odds) == pytest.approx(critical, abs=1e-3)
        assert highest * (c * (n1 - a) if odds else c * n1) > (a * (n0 - c) if odds else a * n0)


@given(two_by_two())
def test_a_table_is_rebuilt_from_its_odds_ratio_and_margins(table):
    n1, a, n0, c = table
    with np.errstate(all="ignore"):
        ratio = np.float64(a * (n0 - c)) / (c * (n1 - a))
    tables = np.array([[n1, (a + c) / (n1 + n0), n0, (a + c) / (n1 + n0)]])
    tilt_to_odds_ratios(tables, np.array([ratio]))
    assert tables[0] == pytest.approx([n1, a / n1, n0, c / n0], abs=1e-7)


def test_an_end_is_right_to_eight_digits():
    # None of 10 against all of 1,000. The others' rate stays 1: the misfit is -10 log(1 - ratio).
    highest = highest_ratios(np.array([[10, 0, 1000, 1.0]]), np.array([1.92]), False)
    assert highest == pytest.approx([1 - math.exp(-1.92 / 10)], rel=1e-8)


def test_the_greatest_ratio_that_counts_can_give_has_a_finite_end():
    # All of 10 against 1 in two billion. That one flag is Poisson, and has a least likely mean.
    least_mean = brentq(lambda mean: mean - 1 - math.log(mean) - 1.92, 1e-6, 1)
    highest = highest_ratios(np.array([[10, 1, 2e9, 1 / 2e9]]), np.array([1.92]), False)
    assert highest == pytest.approx([2e9 / least_mean], rel=1e-4)


@pytest.mark.parametrize("odds", [False, True])
def test_misfits_are_the_likelihood_lost_at_each_ratio(odds):
    ratios = [0.8, 1.0, 3.0]
    found = np.zeros((1, 3))
    misfits(np.array([[50, 0.6, 80, 0.25]]), np.array([ratios]), odds, found)
    expected = [naive.profile_misfit((50, 30, 80, 20), ratio, odds) for ratio in ratios]
    assert found[0] == pytest.approx(expected, abs=1e-6)
