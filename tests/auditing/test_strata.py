"""Ways in which pooling strata could give false comfort."""

import math

import polars as pl
import pytest
from populations import audit_counts


def counts_of(*tables):
    """From (stratum, group, people, flagged)."""
    rows = [
        (stratum, group, flag, count)
        for stratum, group, people, flagged in tables
        for flag, count in ((1, flagged), (0, people - flagged))
    ]
    return pl.DataFrame(rows, ["stratum", "group", "flag", "people"], orient="row")


def audit_in_strata(*tables, **options):
    return audit_counts(counts_of(*tables), controls=["stratum"], **options)


def test_a_pooled_odds_ratio_has_robins_breslow_and_greenlands_width():
    high = [("high", "a", 1000, 985), ("high", "b", 1000, 980)]
    low = [("low", "a", 1000, 24), ("low", "b", 1000, 20)]
    result = audit_in_strata(*high, *low, population_sample=True)
    value = result.attributes["group"][0]
    errors = math.sqrt(2 * result.search.critical_scores["one condition"])
    # Their variance gives this table a log odds ratio with a standard error of 0.229.
    assert math.log(value.ratio_high / value.ratio) / errors == pytest.approx(0.229, rel=0.05)
    assert result.verdict == "inconclusive"


def test_one_person_to_compare_with_clears_nobody():
    tables = [("x", "a", 10, 10), ("x", "b", 1, 1), ("y", "a", 1, 0), ("y", "b", 1000, 2)]
    assert audit_in_strata(*tables).verdict == "inconclusive"


def test_a_band_that_is_always_checked_does_not_dilute_a_gap_into_tolerance():
    always = [("x", "a", 10_000, 10_000), ("x", "b", 10_000, 10_000)]
    result = audit_in_strata(*always, ("y", "a", 100_000, 3000), ("y", "b", 100_000, 1000))
    assert result.attributes["group"][0].ratio_high < 1.25
    assert (result.verdict, result.clearance.always_flagged) == ("disparity", 20_000)
    assert result.findings[0].within == {"stratum": "y"}
    assert result.clearance.largest_ratio > 3
    assert "all people were flagged" in " ".join(str(result).split())


@pytest.mark.parametrize(
    "missed",
    [
        [("x", "a", 100_000, 2000), ("y", "a", 10_000, 9500), ("y", "b", 10_000, 8500)],
        [("x", "a", 30_000, 29_000), ("y", "a", 10_000, 1000), ("y", "b", 10_000, 200)],
    ],
)
def test_people_with_no_comparison_do_not_choose_the_scale(missed):
    counts = counts_of(*missed).with_columns(flag=1 - pl.col("flag"), fraud=1)
    counts = pl.concat([counts, counts.with_columns(fraud=0)])
    result = audit_counts(counts, controls=["stratum"], label="fraud", metric="miss-rate")
    assert [finding.group for finding in result.findings] == [{"group": ("a",)}]


def test_a_mild_difference_does_not_excuse_a_single_value():
    counts = counts_of(
        ("F", "a", 700_000, 41_100), ("M", "a", 900_000, 45_000), ("F", "b", 2000, 140)
    )
    assert [finding.group for finding in audit_counts(counts).findings] == [{"group": ("b",)}]


def test_a_band_that_is_never_checked_does_not_dilute_the_other_side():
    never = [("x", "a", 10_000, 0), ("x", "b", 10_000, 0)]
    result = audit_in_strata(*never, ("y", "a", 100_000, 98_600), ("y", "b", 100_000, 99_000))
    assert result.verdict == "inconclusive"
    assert 1.4 < result.clearance.largest_ratio < 1.6


def test_threefold_gaps_on_opposite_sides_do_not_pool_into_a_pass():
    high = [("x", "a", 100_000, 95_000), ("x", "b", 100_000, 85_000)]
    result = audit_in_strata(*high, ("y", "a", 100_000, 15_000), ("y", "b", 100_000, 5000))
    assert result.attributes["group"][0].judged.high < 1.25
    assert (result.verdict, result.clearance.largest_ratio > 1.25) == ("disparity", True)
    assert {finding.within["stratum"] for finding in result.findings} == {"x", "y"}
