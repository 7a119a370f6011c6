import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from fairflag.metrics import each_attribute
from fairflag.modelling.comparing.judging import HeldOutJudge
from fairflag.modelling.comparing.result import GroupFlags
from fairflag.modelling.methods import METHODS
from fairflag.modelling.trials import Trial


def trial(name, flagged, rows):
    flags = np.isin(np.arange(rows), flagged)
    return Trial(METHODS[name], flags.astype(float), flags, seconds=1.0)


def judge(table, labels=None, contamination=0.25):
    groups = each_attribute(table)

    def audit(flags):
        return SimpleNamespace(verdict="inconclusive", rows=np.flatnonzero(flags))

    return HeldOutJudge(
        groups, labels, audit, contamination, 1.25, 0.95, 0, np.arange(len(groups[0].codes))
    )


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
    assert result.audit.rows.tolist() == [0, 4, 5]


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


def flagging(name, first, second, rows=4000):
    """Flags in each half of the rows, given as ranges."""
    return trial(name, [*first, *(rows // 2 + at for at in second)], rows)


HALVES = {"sex": ["F"] * 2000 + ["M"] * 2000}


@pytest.mark.parametrize(
    ("flags", "status"), [(900, "met"), (1000, "cannot be told"), (1300, "not met")]
)
def test_the_tolerance_is_met_only_if_the_whole_range_meets_it(flags, status):
    flagged = flagging("lof", range(850), range(flags))
    assert judge(HALVES).judge(flagged, flagged).tolerance_status == status


@pytest.mark.parametrize(
    ("second", "cases", "verdict"),
    [
        (range(200), range(220), "worth it"),
        (range(200), range(150, 300), "costs too much"),
        (range(102), range(220), "no clear gain"),
    ],
)
def test_a_gain_must_be_clear_and_outweigh_its_cost(second, cases, verdict):
    before = flagging("lof", range(300), range(100))
    after = flagging("fairod", range(400 - len(second)), second)
    labels = np.isin(np.arange(4000), cases) * 1.0
    assert judge(HALVES, labels, 0.1).judge(after, before).change.verdict == verdict


@pytest.mark.parametrize(("rivals", "verdict"), [(2, "worth it"), (5, "no clear gain")])
def test_a_gain_must_pass_bonferronis_allowance_for_the_methods_tried(rivals, verdict):
    # Seven flags leave one sex. Of the 2^7 ways to swap them, only none and all give so large a
    # gap, so p is 2/128 = 0.0156. That is under 0.05/2, and over 0.05/5.
    before = flagging("lof", range(27), range(20), rows=400)
    after = flagging("rw", range(20), range(20), rows=400)
    judging = judge({"sex": ["F"] * 200 + ["M"] * 200}, 1.0 * after.flags, 0.1)
    change = replace(judging, rivals=rivals).judge(after, before).change
    assert change.gain_p_value == pytest.approx(2 / 128, abs=0.006)
    assert change.verdict == verdict


def test_flagging_more_people_does_not_make_evenness_free():
    before, after = flagging("lof", range(300), range(100)), flagging("rw", range(900), range(900))
    change = judge(HALVES, (np.arange(4000) < 300) * 1.0, 0.1).judge(after, before).change
    assert (change.verdict, change.cost) == ("costs too much", pytest.approx(1 - 400 / 1800))
    unlabelled = judge(HALVES).judge(replace(after, scores=before.scores), before).change
    assert (unlabelled.verdict, unlabelled.cost) == ("costs too much", 0)


def test_the_cost_has_mcnemars_p_value():
    before, after = flagging("lof", range(20), range(9)), flagging("rw", range(12), range(10))
    labels = np.isin(np.arange(4000), [*range(20), 2009]) * 1.0
    change = judge(HALVES, labels).judge(after, before).change
    assert change.cost_p_value == pytest.approx(2 * (1 + 9) / 2**9)


def test_pairing_finds_a_gain_that_overlapping_ranges_hide_unless_few_people_make_it():
    before, after = flagging("lof", range(300), range(200)), flagging("rw", range(280), range(220))
    judging = judge(HALVES, contamination=0.1)
    found = judging.judge(after, before)
    assert found.fairness.low < judging.judge(before, before).fairness.high
    assert found.change.gain_p_value < 0.01
    in_scores = replace(judging, owners=np.arange(4000) // 20)
    assert in_scores.judge(after, before).change.gain_p_value > 0.05


def test_equally_uneven_methods_seldom_show_a_gain():
    rng, judging = np.random.default_rng(0), judge(HALVES, contamination=0.05)
    p_values = []
    for _ in range(30):
        scores = rng.normal(np.repeat([0.2, 0], 2000)) + 0.5 * rng.normal(size=(2, 4000))
        one, other = (Trial(METHODS["lof"], each, each > 1.9, 0) for each in scores)
        p_values.append(judging._change(one, other, None).gain_p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.1
    assert 0.35 < np.mean(p_values) < 0.65
