import numpy as np
import pytest

from fairflag import InputError
from fairflag.metrics import check_desiderata


def check(*tables, **keywords):
    """Check groups given as counts of (true flags, false flags, misses, true passes)."""
    flags = np.concatenate([np.repeat([1, 1, 0, 0], table) for table in tables])
    labels = np.concatenate([np.repeat([1, 0, 1, 0], table) for table in tables])
    groups = np.repeat(np.arange(len(tables)), [sum(table) for table in tables])
    found = check_desiderata(flags, groups, labels=labels, **keywords)
    return {item.name: item for item in found}


def test_values_on_a_worked_case():
    found = check((400, 600, 600, 8400), (600, 1400, 400, 7600))
    assert found["D1"].value == pytest.approx((1000 / 3000) / 0.1)
    assert found["D3"].value == pytest.approx(0.1 / 0.2)
    assert found["D4"].value == pytest.approx(0.4 / 0.6)
    assert found["D5"].value == pytest.approx((0.3 / 0.1) / (0.4 / 0.1))
    statuses = [item.status for item in found.values()]
    assert statuses == ["met", "not checked", "not met", "not met", "unclear"]


def test_precisions_in_step_with_base_rates_meet_all_at_once():
    found = check((400, 600, 600, 8400), (800, 200, 1200, 7800))
    assert {found[name].status for name in ("D1", "D3", "D4", "D5")} == {"met"}


def test_a_small_sample_meets_nothing():
    found = check((1, 1, 1, 7), (1, 1, 1, 7))
    assert {found[name].status for name in ("D1", "D3", "D4", "D5")} == {"unclear"}


def test_a_detector_worse_than_chance_fails_d1():
    assert check((1, 199, 300, 500), (1, 199, 300, 500))["D1"].status == "not met"


def test_a_group_with_no_outliers_keeps_d4_from_being_met():
    found = check((400, 600, 600, 8400), (400, 600, 600, 8400), (0, 100, 0, 900))
    assert found["D4"].status == "unclear"


@pytest.mark.parametrize(("blind", "status"), [([1, 0, 0, 1], "met"), ([1, 0, 0, 0], "not met")])
def test_d2_compares_with_the_flags_made_blind(blind, status):
    assert check_desiderata([1, 0, 0, 1], list("aabb"), blind_flags=blind)[1].status == status


def test_outcomes_known_only_for_flags_leave_the_proxy():
    scores = [2, 1, 2, 1]
    found = check_desiderata(
        [1, 0, 1, 0], list("aabb"), labels=[1, None, 0, None], scores=scores, base_scores=scores
    )
    assert found[0].status == found[4].status == "not checked"
    assert (found[3].status, found[3].value) == ("unclear", 1)


def test_four_fifths_is_not_taken_for_a_tolerance():
    with pytest.raises(InputError, match="ratio of 1 or more"):
        check((1, 1, 1, 7), (1, 1, 1, 7), tolerance=0.8)
