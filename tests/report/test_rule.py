"""Each bound of the rule for small groups, on both of its sides."""

import numpy as np
import pytest

from fairflag.report.privacy import Disclosure, suppression


def released(people, groups, flagged=None, **order):
    people = np.array(people)
    flagged = people / 2 if flagged is None else np.array(flagged)
    return Disclosure(people, flagged, 10).release(groups, **order)


@pytest.mark.parametrize(("people", "is_shown"), [(9, False), (10, True)])
def test_a_group_needs_just_so_many_people(people, is_shown):
    assert ("small" in released([500, 500, people], {"small": [2]})) == is_shown


@pytest.mark.parametrize("dense_entries", [0, 100_000])
@pytest.mark.parametrize(
    "few", [[9], [10], [1] * 9, [1] * 10, [4, 5], [4, 6], [1, 1, 7], [1, 1, 8]]
)
def test_so_does_what_a_group_leaves_of_the_total(monkeypatch, few, dense_entries):
    monkeypatch.setattr(suppression, "MOST_DENSE_ENTRIES", dense_entries)
    # Each of the few shares a large group with others, which keeps them from being merged.
    count = len(few)
    people = [*few, *[100] * (2 * count)]
    apart = {cell: [cell, count + cell] for cell in range(count)}
    groups = {**apart, "the rest": list(range(count, 3 * count))}
    assert ("the rest" in released(people, groups, first=list(groups))) == (sum(few) >= 10)


@pytest.mark.parametrize(("people", "is_shown"), [((4, 5), False), ((5, 5), True)])
def test_and_a_difference_between_two_groups(people, is_shown):
    groups = {"one": [0, 2], "other": [1, 2]}
    assert ("other" in released([*people, 100, 100], groups, first=list(groups))) == is_shown


def test_two_safe_remainders_may_not_differ_by_a_few_people():
    shown = released([6, 6, 3, 500], {"a": [0], "b": [1], "c": [2], "d": [3], "d and c": [2, 3]})
    assert shown == ["d and c"]


@pytest.mark.parametrize(("flags", "is_shown"), [((0, 0), False), ((6, 6), False), ((0, 1), True)])
def test_small_groups_are_not_shown_to_be_all_flagged_or_all_unflagged(flags, is_shown):
    groups = {"small": [0], "other small": [1], "large": [2]}
    counts = [6, 6, 500], groups, [*flags, 50]
    assert ("large" in released(*counts)) == is_shown
    assert "large" in released(*counts, essential=["large"])


def test_a_difference_between_small_groups_does_not_show_that_they_are_alike():
    groups = {"small": [0], "other small": [1], "one": [0, 2], "other": [1, 2]}
    assert released([6, 6, 500, 500], groups, [0, 0, 50, 50]) == ["one", "other"]


def test_cover_is_a_group_that_has_both_flagged_and_unflagged_people():
    groups = {"large": [0], "middling": [1], "never flagged": [2], "small": [3]}
    assert set(released([500, 100, 20, 3], groups, [50, 10, 0, 1])) == {"large", "never flagged"}


def test_what_comes_last_is_hidden_first():
    groups = {"unknown": [0], "a": [1], "b": [2], "small": [3]}
    assert released([500, 100, 20, 3], groups) == ["unknown", "a"]
    assert released([500, 100, 20, 3], groups, last=["unknown"]) == ["a", "b"]


def test_where_a_close_look_is_too_dear_a_group_is_refused(monkeypatch):
    monkeypatch.setattr(suppression, "MOST_HAT_ENTRIES", 0)
    assert released([500, 3], {"large": [0]}) == []
