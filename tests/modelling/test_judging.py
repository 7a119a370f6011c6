import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from fairflag.metrics import each_attribute
from fairflag.modelling.comparing.judging import HeldOutJudge
from fairflag.modelling.comparing.result import AddedFlags, GroupFlags
from fairflag.modelling.comparing.weighing import recommend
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
    assert "1 of the 3 groups by race" in next(judging.evenness.notes())
    assert result.desiderata[2].status != "met"


def test_a_tiny_group_counts_once_it_is_flagged_far_more_than_its_due():
    flags = trial("lof", [*range(0, 80, 4), *range(80, 86)], 86)
    result = judge({"race": ["a"] * 40 + ["b"] * 40 + ["c"] * 6}).judge(flags, flags)
    assert (result.fairness.value, result.groups[2].in_fairness) == (0.25, True)


def test_small_groups_that_hold_many_rows_between_them_all_count():
    flags = trial("lof", range(0, 80, 4), 100)
    judging = judge({"race": ["a"] * 40 + ["b"] * 40 + ["c"] * 10 + ["d"] * 10})
    assert (judging.judge(flags, flags).fairness.value, list(judging.evenness.notes())) == (0, [])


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


def cost_of(lost, gained, kept, **changes):
    """The base catches `kept` and `lost`. The other method evens the flags, with as many."""
    before = flagging("lof", range(1500), range(500))
    after = flagging("rw", range(1000), range(1000))
    cases = [*range(kept), *range(1000, 1000 + lost), *range(2500, 2500 + gained)]
    judging = judge(HALVES, np.isin(np.arange(4000), cases) * 1.0, 0.5)
    return replace(judging, **changes).judge(after, before)


def test_the_range_of_the_cost_is_that_of_a_ratio_of_paired_counts():
    # 180 against 200, with 60 that moved: exp(1.959964 * sqrt(60 / (180 * 200))) is 1.08330.
    change = cost_of(lost=40, gained=20, kept=160).change
    expected = (1 - 0.9 * 1.0833, 0.1, 1 - 0.9 / 1.0833)
    assert (change.cost_low, change.cost, change.cost_high) == pytest.approx(expected, abs=1e-4)
    # At 80%, the quantile is 1.281552, and the factor 1.05371.
    narrower = cost_of(lost=40, gained=20, kept=160, confidence=0.8).change
    assert narrower.cost_high == pytest.approx(1 - 0.9 / 1.05371, abs=1e-4)


def test_splits_that_disagree_widen_the_range():
    # One split keeps 160 of 160, and the other has 20 against 40. Their residuals from 0.9 are
    # +16 and -16, so the standard error is sqrt(2 * 2 * 16**2) / 180, and the factor 1.41685.
    change = cost_of(lost=40, gained=20, kept=160, turns=1 * (np.arange(4000) >= 160)).change
    assert change.cost_high == pytest.approx(1 - 0.9 / 1.41685, abs=1e-4)


@pytest.mark.parametrize(
    ("lost", "verdict"),
    # Of 400 cases, two ranges end at 24.9% and 25.2%. The other two start at 24.9% and 25.1%.
    [
        (84, "worth it"),
        (85, "too close to call"),
        (118, "too close to call"),
        (119, "costs too much"),
    ],
)
def test_a_cost_is_too_close_to_call_while_its_range_holds_the_limit(lost, verdict):
    assert cost_of(lost=lost, gained=0, kept=400 - lost).change.verdict == verdict


def test_without_outcomes_the_range_of_the_cost_is_binomial():
    before, after = (
        flagging("lof", range(200), range(200)),
        flagging("rw", range(40, 240), range(40, 240)),
    )
    change = judge(HALVES, contamination=0.1).judge(after, before).change
    expected = (0.2 - 1.96 * 0.02, 0.2, 0.2 + 1.96 * 0.02)  # The root of 0.2 * 0.8 / 400 is 0.02.
    assert (change.cost_low, change.cost, change.cost_high) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("gained", "expected"), [(20, "better"), (2, "unclear"), (0, "unclear")])
def test_added_flags_are_set_against_picking_at_random_among_the_unflagged(gained, expected):
    # 500 are added, of 2,000 whom the base passes. Two of two cases is a chance of 1 in 16.
    added = cost_of(lost=5, gained=gained, kept=50).added_flags
    assert added == AddedFlags(500, gained, gained / 2000, expected)


def test_of_methods_too_close_to_call_the_one_that_uses_groups_least_is_recommended():
    found = cost_of(lost=40, gained=20, kept=160)
    base = replace(found, change=None, tolerance_status="not met")

    def method(name, uses_groups, gain):
        change = replace(found.change, gain=gain, cost=0.1, cost_high=0.15, verdict="worth it")
        return replace(found, name=name, uses_groups=uses_groups, change=change)

    # The best is worth 0.5, or 0.45 at the end of its range. Within 0.05 of that is as good.
    others = [method("a", "inferred", 0.6), method("b", "never", 0.51), method("c", "never", 0.49)]
    assert recommend([base, *others]) == ["b", "a"]
    assert recommend([base, *others], unusable=["b"]) == ["a"]
    assert recommend([replace(base, tolerance_status="met"), *others]) == []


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
        p_values.append(judging.scales.gain_and_cost(one, other).gain_p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.1
    assert 0.35 < np.mean(p_values) < 0.65
