"""Impact ratios, the 2% rule, and what more people would do."""

import polars as pl
import pytest

import fairflag

ROLES = {"count": "applied", "flagged_count": "hired", "favourable": True}


def applicants(*rows):
    return pl.DataFrame(rows, schema=["sex", "race", "applied", "hired"], orient="row")


def test_crossed_ratios_are_against_the_most_selected_cell_of_some_size():
    table = applicants(
        ("F", "p", 1000, 300),
        ("M", "p", 1000, 400),
        ("F", "q", 500, 100),
        ("M", "q", 40, 30),
        (None, "q", 30, 9),
        ("M", None, 20, 6),
    )
    tables = fairflag.audit(table, protected=["sex", "race"], **ROLES).to_dict()["impact_ratios"]
    assert list(tables) == ["sex", "race", "sex & race"]
    assert [(row["value"], row["rows"], row["impact_ratio"]) for row in tables["sex & race"]] == [
        (["F", "p"], 1000, pytest.approx(0.75)),
        (["F", "q"], 500, 0.5),
        (["M", "p"], 1000, 1),
        (["M", "q"], 40, 1.875),
        (None, 50, None),
    ]
    assert (
        "impact_ratios"
        not in fairflag.audit(table, protected="sex", **ROLES | {"favourable": False}).to_dict()
    )


@pytest.mark.parametrize(("size", "passed_over"), [(800, ("r",)), (820, ())])
def test_a_value_under_2_percent_leads_neither_a_table_nor_a_finding(size, passed_over):
    table = applicants(("F", "p", 25_000, 7500), ("F", "q", 15_000, 4400), ("F", "r", size, 500))
    result = fairflag.audit(table, protected="race", **ROLES)
    [line] = result.scorecard
    leader = "p" if passed_over else "r"
    assert (line.passed_over, line.reference, line.gap.against) == (passed_over, leader, leader)
    assert [row.value for row in result.impact_ratios["race"] if row.impact_ratio == 1] == [leader]
    assert result.verdict == ("inconclusive" if passed_over else "disparity")


def test_more_people_would_confirm_a_gap_that_looks_too_wide():
    def audit(times):
        counts = {
            "sex": ["F", "M"],
            "people": [600 * times] * 2,
            "alerts": [40 * times, 30 * times],
        }
        return fairflag.audit(counts, protected="sex", count="people", flagged_count="alerts")

    [line] = audit(1).scorecard
    assert (line.more_people, audit(1).clearance.more_people) == (None, None)
    # The gap is 1.23 standard errors, and 80% power takes about 2.8.
    assert line.people_to_confirm == pytest.approx(1200 * ((2.8 / 1.23) ** 2 - 1), rel=0.1)
    assert audit(5).verdict == "disparity"
