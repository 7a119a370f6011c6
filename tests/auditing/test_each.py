"""An audit repeated within each value of a column, under one error rate."""

import numpy as np
import polars as pl
import pytest

import fairflag

ROLES = {"protected": "sex", "count": "people", "flagged_count": "alerts"}


def towns(**alerts):
    rows = [
        (town, sex, 20_000, flags)
        for town, both in alerts.items()
        for sex, flags in zip("FM", both, strict=True)
    ]
    return pl.DataFrame(rows, schema=["town", "sex", "people", "alerts"], orient="row")


def test_each_value_has_its_own_verdict_and_the_worst_stands_for_all():
    table = towns(ash=(1000, 1000), elm=(400, 200), oak=(6000, 6000), yew=(0, 0))
    assert fairflag.audit(table, **ROLES).verdict == "within_tolerance"
    result = fairflag.audit(table, **ROLES, each="town")
    each = result.to_dict()["each"]
    assert [(part["value"], part["verdict"]) for part in each] == [
        ("ash", "within_tolerance"),
        ("elm", "disparity"),
        ("oak", "within_tolerance"),
        ("yew", "inconclusive"),
    ]
    assert each[1]["findings"][0]["ratio"] == each[1]["overall_gaps"][0]["ratio"] == 2
    assert (result.verdict, result.findings, result.beyond_tolerance) == ("disparity", (), True)
    assert result.settings["each"] == "town" and result.p_value < 0.01


def test_a_pass_takes_every_value():
    assert fairflag.audit(towns(a=(1000, 1000), b=(900, 910)), **ROLES, each="town").verdict == (
        "within_tolerance"
    )
    assert fairflag.audit(towns(a=(1000, 1000), b=(9, 10)), **ROLES, each="town").verdict == (
        "inconclusive"
    )


@pytest.mark.parametrize(
    "flags", [np.random.default_rng(0).binomial(20_000, 0.1, (20, 2)), [(2000, 2010)] * 20]
)
def test_the_critical_score_allows_for_every_value(flags):
    """Twenty independent tests, with about half of 5% among them, each need z near 3.2."""
    table = towns(**{f"t{number}": both for number, both in enumerate(flags)})
    result = fairflag.audit(table, **ROLES, each="town")
    deviate = np.sqrt(2 * result.each[0].audit.search.critical_scores["one condition"])
    assert deviate == pytest.approx(3.22, abs=0.17)
    assert np.sqrt(2 * result.search.critical_scores["one condition"]) == pytest.approx(
        2.24, abs=0.2
    )


def test_cells_and_follow_ups_refuse_it():
    table = towns(a=(10, 20), b=(30, 40))
    with pytest.raises(fairflag.InputError, match="needs the table"):
        fairflag.audit(fairflag.tabulate(table, **ROLES), each="town")
    with pytest.raises(fairflag.InputError, match="'each'"):
        fairflag.trend(table, **ROLES, by="town", each="town")


def test_a_part_can_be_printed_alone_and_says_which_it_is():
    result = fairflag.audit(towns(ash=(1000, 1000), elm=(400, 200)), **ROLES, each="town")
    printed = str(result.each[1].audit)
    assert printed.startswith("600 of 40,000 flagged")
    assert "This audit is of only one value of 'town': 'elm'." in printed
