"""People with no recorded value: never a side of a gap, and past a tenth no pass."""

import polars as pl
import pytest

import fairflag

ROLES = {"protected": "race", "count": "people", "flagged_count": "alerts"}


def table(blank, blank_alerts, alerts=(3000, 1500)):
    people = [60_000, 30_000, blank]
    return pl.DataFrame(
        {"race": ["p", "q", None], "people": people, "alerts": [*alerts, blank_alerts]}
    )


def test_past_a_tenth_the_attribute_is_not_cleared():
    assert fairflag.audit(table(10_000, 500), **ROLES).verdict == "within_tolerance"
    result = fairflag.audit(table(10_020, 501), **ROLES)
    [line] = result.scorecard
    assert (result.verdict, line.status, line.more_people) == ("inconclusive", "open", None)
    assert (line.unrecorded, line.unrecorded_share) == (10_020, pytest.approx(0.1002, abs=1e-4))
    left_out = fairflag.audit(table(10_020, 501), **ROLES, where="race!=")
    assert left_out.verdict == "within_tolerance"


@pytest.mark.parametrize("alerts", [(3000, 1560), (3000, 2100)])
def test_the_overturning_ratio_brings_the_whole_gap_to_the_tolerance(alerts):
    [line] = fairflag.audit(table(30_000, 1600, alerts), **ROLES).scorecard
    # As among the recorded, 20,000 of them are p and 10,000 are q.
    rate_of_p = 1600 / (20_000 + 10_000 * line.overturning_ratio)
    whole_p = (alerts[0] + 20_000 * rate_of_p) / 80_000
    whole_q = (alerts[1] + 10_000 * rate_of_p * line.overturning_ratio) / 40_000
    assert whole_q / whole_p == pytest.approx(1.25)


def test_a_few_unrecorded_can_overturn_nothing():
    assert fairflag.audit(table(200, 10), **ROLES).scorecard[0].overturning_ratio is None


def test_they_can_be_a_finding_but_not_the_gap_nor_the_first():
    result = fairflag.audit(table(8000, 2000, (3000, 2400)), **ROLES)
    gap = result.scorecard[0].gap
    assert (gap.value, gap.against) == ("q", "p")
    assert [finding.group["race"] for finding in result.findings] == [("q",), (None,)]
