"""The rule for small groups over a history."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_privacy import exposed

import fairflag
from fairflag.report.privacy.groups import GroupDisclosure, sides_of
from fairflag.report.privacy.periods import PeriodDisclosure


def history_of(people):
    """A trend of so many `people` in each period and value, and each value against the first."""
    periods, values = np.nonzero(people)
    counts = np.asarray(people)[periods, values]
    table = {"period": periods, "job": np.array([*"abc"])[values], "n": counts, "k": counts // 3}
    result = fairflag.trend(table, by="period", protected="job", count="n", flagged_count="k")
    return result.audit


def pair(audit, own, other=None):
    [value] = [each for each in audit.attributes["job"] if each.value == own]
    return type(value)(**vars(value) | {"against": {"job": (other,)} if other else None})


def disclosure_of(audit, comparisons, stretches=(), hide_under=10):
    whole = GroupDisclosure(audit.cells, hide_under, sides_of(*comparisons))
    return whole, PeriodDisclosure(whole, comparisons, stretches)


def shown_periods(people, own="a", other="b", **settings):
    audit = history_of(people)
    comparison = pair(audit, own, other)
    _, periods = disclosure_of(audit, [comparison], **settings)
    return [periods.shows(comparison, period) for period in range(len(people))]


def test_a_small_period_is_not_the_whole_history_less_the_others():
    people = [[3, 900], [400, 900], [300, 900], [500, 900]]
    assert shown_periods(people) == [False, True, False, True]


def test_in_a_long_history_one_period_is_enough_cover():
    people = [[300 + period, 900] for period in range(60)]
    people[40][0] = 9
    people[37][0] = 20
    hidden = [period for period, is_shown in enumerate(shown_periods(people)) if not is_shown]
    assert hidden == [37, 40]


@pytest.mark.parametrize(("small_periods", "hidden"), [(9, 10), (10, 10)])
def test_small_periods_cover_each_other_once_they_hold_enough_people(small_periods, hidden):
    people = [[1 if period < small_periods else 300, 900] for period in range(40)]
    assert shown_periods(people).count(False) == hidden


def test_cover_is_sought_beyond_the_nearest_periods():
    people = [[0, 900]] * 30 + [[300, 900]] * 3
    people[0] = [2, 900]
    assert shown_periods(people)[30:].count(False) == 1


def test_a_few_people_of_another_value_hide_the_total_and_not_the_comparison():
    audit = history_of([[70, 700, 4]] * 12)
    against_the_rest = pair(audit, "a")
    between = pair(audit, "a", "b")
    _, periods = disclosure_of(audit, [against_the_rest, between])
    assert all(periods.shows(between, period) for period in range(12))
    assert not any(periods.shows(against_the_rest, period) for period in range(12))
    assert periods.shows_tests(between) and not periods.shows_tests(against_the_rest)


def test_a_stretch_that_leaves_out_a_few_people_is_not_shown():
    audit = history_of([[3, 900], [400, 900], [300, 900], [500, 900]])
    comparison = pair(audit, "a", "b")
    stretches = [[1, 2, 3], [2, 3]]
    _, periods = disclosure_of(audit, [comparison], [(comparison, each) for each in stretches])
    assert [periods.shows_stretch(comparison, each) for each in stretches] == [False, True]
    assert [periods.shows(comparison, period) for period in range(4)] == [False, False, True, True]


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 30])] * 3), min_size=3, max_size=8))
def test_nothing_about_a_few_people_follows_from_periods_and_stretches(people):
    people = np.array([*[(30, 30, 30)] * 2, *((a, b + 1, c) for a, b, c in people)])
    audit = history_of(people)
    comparisons = [pair(audit, "a", "b"), pair(audit, "c")]
    stretch = list(range(len(people) // 2, len(people)))
    stretches = [(each, stretch) for each in comparisons]
    whole, periods = disclosure_of(audit, comparisons, stretches, hide_under=4)

    period, value = np.nonzero(people)
    sides = [[value == 0, value == 1], [value == 2, value >= 0]]
    shown = [value >= 0] if whole.shows_total else []
    for comparison, own in zip(comparisons, sides, strict=True):
        spans = [[at] for at in range(len(people)) if periods.shows(comparison, at)]
        if periods.shows_stretch(comparison, stretch):
            spans.append(stretch)
        if whole.shows(comparison):
            spans.append(range(len(people)))
        shown += [side & np.isin(period, span) for side in own for span in spans]
    assert not exposed(people[period, value], shown, least=4)


def test_no_p_value_tracks_the_flags_of_a_hidden_period():
    table = {"month": np.repeat(range(6), 2), "sex": [*"FM"] * 6, "n": [1000, 300] * 5 + [1000, 9]}
    texts = []
    for flags in ([75, 0], [66, 9]):
        table["k"] = [250, 75] * 4 + [250, flags[0], 250, flags[1]]
        result = fairflag.trend(table, by="month", protected="sex", count="n", flagged_count="k")
        texts.append(str(result))
    assert "p =" not in texts[0] + texts[1]


def test_a_few_people_with_no_period_are_not_the_whole_less_the_periods():
    table = {"month": [1, 1, 2, 2, 3, 3, None], "job": [*"abababa"], "n": [300, 900] * 3 + [3]}
    table["k"] = [30, 90] * 3 + [1]
    audit = fairflag.trend(table, by="month", protected="job", count="n", flagged_count="k").audit
    comparison = pair(audit, "a", "b")
    _, periods = disclosure_of(audit, [comparison])
    assert [periods.shows(comparison, month) for month in range(3)].count(False) == 1


def test_a_history_of_too_few_people_shows_nothing():
    audit = history_of([[3, 3]] * 2)
    comparison = pair(audit, "a", "b")
    for comparisons in ([], [comparison]):
        whole, periods = disclosure_of(audit, comparisons, hide_under=50)
        assert not whole.shown
    assert not periods.shows(comparison, 0)
