import math

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag.search.groups.intervals import highest_ratios, tilt_to_odds_ratios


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
