import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairflag.report import figures


def number(text):
    return float(text.replace(",", "").removesuffix("%"))


@given(st.sampled_from([1.0, 1.25, 1.333, 20.0]), st.floats(1e-9, 0.5), st.sampled_from([-1, 1]))
def test_a_ratio_stays_on_its_own_side_of_the_tolerance(tolerance, gap, side):
    shown = figures.ratio(tolerance + side * gap, (tolerance,))
    if shown != f"just {'over' if side > 0 else 'under'} {tolerance:g}":
        assert (number(shown) - tolerance) * side > 0
    assert len(shown.partition(".")[2]) <= 4


@given(st.floats(0.01, 3), st.floats(0, 1), st.sampled_from([1e-6, 1e-3, 1]))
def test_a_range_is_short_and_never_loses_a_landmark_to_rounding(middle, width, scale):
    for centre in (middle, 1, 1.25):
        low, high = centre * (1 - width * scale / 2), centre * (1 + width * scale)
        ends = figures.span(low, high, (1, 1.25)).split(" to ")
        assert [len(end.partition(".")[2]) for end in ends] == [2, 2]
        shown_low, shown_high = map(number, ends)
        assert all(shown_low <= at <= shown_high for at in (1, 1.25) if low <= at <= high)


@given(st.integers(1, 10**9), st.integers(1, 10**9))
def test_a_rate_reads_as_none_or_all_only_if_it_is(flagged, unflagged):
    assert 0 < number(figures.percent(flagged, flagged + unflagged)) < 100


@pytest.mark.parametrize(
    ("value", "text"),
    [(1.25, "1.25"), (0, "0.00"), (1234.5, "1,234"), (math.inf, "infinite"), (None, "n/a")],
)
def test_ordinary_ratios_are_short(value, text):
    assert figures.ratio(value, (1.25,)) == text


def test_a_p_value_is_neither_zero_nor_rounded_to_the_level():
    assert figures.p_value(0.0502, 0.95) == "0.0502"
    assert figures.p_value(0.00002, 0.999) == "0.00002"
    assert figures.p_value(0.05, 0.95) == "0.050"
