import math

import numpy as np
import pytest

from fairflag.metrics import each_attribute
from fairflag.modelling.comparing.judging import Judge
from fairflag.modelling.comparing.result import GroupFlags
from fairflag.modelling.comparing.trial import Trial
from fairflag.modelling.methods import METHODS


def trial(name, flagged, rows):
    flags = np.isin(np.arange(rows), flagged)
    return Trial(METHODS[name], flags.astype(float), flags, seconds=1.0)


def judge(table, labels=None, contamination=0.25):
    return Judge(each_attribute(table), labels, np.flatnonzero, contamination, 1.25, 0.95, 0)


def test_moved_flags_and_lost_detections_on_a_worked_case():
    labels = np.array([1, 1, 0, 0, 1, np.nan, 0, 1])
    before, after = trial("autoencoder", [0, 1, 2], 8), trial("fairod", [0, 4, 5], 8)
    result = judge({"sex": list("FFFFMMMM")}, labels).judge(after, before)
    assert (result.against, result.flagged, result.added, result.removed) == (
        "autoencoder",
        3,
        2,
        2,
    )
    assert result.fairness.value == 0.5
    assert result.groups == (
        GroupFlags("sex", "F", rows=4, flagged=1, added=0, removed=2, in_fairness=True),
        GroupFlags("sex", "M", rows=4, flagged=2, added=2, removed=0, in_fairness=True),
    )
    found = result.accuracy
    assert (found.positives, found.detected, found.lost, found.gained) == (4, 2, 1, 1)
    assert (found.precision, found.auc) == (1, 0.75)
    assert result.audit.tolist() == [0, 4, 5]


def test_the_worst_attribute_leads_and_the_crossing_is_given_too():
    flags = trial("lof", [0, 1, 4, 6], 8)
    result = judge({"sex": list("FFFFMMMM"), "age": list("yyooyyoo")}).judge(flags, flags)
    assert {name: found.value for name, found in result.fairness_by.items()} == pytest.approx(
        {"sex": 1, "age": 1 / 3, "sex & age": 0}
    )
    assert result.fairness_attribute == "age"
    assert "by age" in result.desiderata[2].detail


def test_a_tiny_group_is_left_out_of_fairness_and_that_is_said():
    flags = trial("lof", range(0, 80, 4), 83)
    judging = judge({"race": ["a"] * 40 + ["b"] * 40 + ["c"] * 3})
    result = judging.judge(flags, flags)
    assert result.fairness.value == 1
    assert [group.in_fairness for group in result.groups] == [True, True, False]
    assert "1 of the 3 groups by race" in next(judging.notes())
    assert result.desiderata[2].status != "met"


def test_a_tiny_group_counts_once_it_is_flagged_far_more_than_its_due():
    flags = trial("lof", [*range(0, 80, 4), *range(80, 86)], 86)
    result = judge({"race": ["a"] * 40 + ["b"] * 40 + ["c"] * 6}).judge(flags, flags)
    assert (result.fairness.value, result.groups[2].in_fairness) == (0.25, True)


def test_small_groups_that_hold_many_rows_between_them_all_count():
    flags = trial("lof", range(0, 80, 4), 100)
    judging = judge({"race": ["a"] * 40 + ["b"] * 40 + ["c"] * 10 + ["d"] * 10})
    assert (judging.judge(flags, flags).fairness.value, list(judging.notes())) == (0, [])


def test_a_method_that_flags_nobody_is_not_called_even():
    flags = trial("lof", [], 8)
    result = judge({"sex": list("FFFFMMMM")}).judge(flags, flags)
    assert math.isnan(result.fairness.value)
    assert result.audit is None
