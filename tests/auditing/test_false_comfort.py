"""Cases in which simpler rules reassure wrongly, or raise a false alarm."""

import math

import numpy as np
import polars as pl
import pytest
from populations import AGE, REGION, SEX, audit_counts, population

import fairflag

MILLION = 1_000_000


def test_female_or_poor_is_found_as_an_exception():
    shares = SEX | {"income": {"poor": 0.7, "rich": 0.3}} | REGION

    def rate(person):
        return 0.03 if person["sex"] == "female" or person["income"] == "poor" else 0.02

    result = audit_counts(population(MILLION, shares, rate))
    assert result.verdict == "disparity"
    (finding,) = result.findings
    assert finding.excepted
    assert finding.group == {"income": ("rich",), "sex": ("male",)}
    assert finding.ratio_low < 1.5 < finding.ratio_high
    assert [part.group for part in finding.parts] == [{"income": ("poor",)}, {"sex": ("female",)}]


def test_people_who_are_never_flagged_make_a_disparity_of_everyone_else():
    def rate(person):
        return 0.0 if (person["region"], person["sex"]) == ("east", "male") else 0.03

    shares = {"sex": {"female": 0.6, "male": 0.4}} | REGION | AGE
    result = audit_counts(population(MILLION, shares, rate))
    assert result.verdict == "disparity"
    (finding,) = result.to_dict()["findings"]
    assert finding["except"]
    assert finding["group"] == {"region": ["east"], "sex": ["male"]}
    assert finding["ratio"] == finding["ratio_high"] == "inf"
    assert 1.25 < finding["ratio_low"] < math.inf


@pytest.mark.parametrize("seed", range(20))
def test_a_one_percent_minority_at_one_and_a_half_is_never_cleared(seed):
    shares = {"origin": {"minority": 0.01, "majority": 0.99}} | SEX
    counts = population(
        100_000, shares, lambda p: 0.03 if p["origin"] == "minority" else 0.02, seed
    )
    assert audit_counts(counts).verdict in ("disparity", "inconclusive")


@pytest.mark.parametrize("seed", range(10))
def test_a_small_group_is_found_beside_a_large_mild_one(seed):
    def rate(person):
        small = (person["origin"], person["region"]) == ("minority", "west")
        return 0.02 * (3 if small else 1) * (1.15 if person["sex"] == "female" else 1)

    shares = {"origin": {"minority": 0.02, "majority": 0.98}} | SEX | REGION | AGE
    result = audit_counts(population(MILLION, shares, rate, seed))
    assert result.findings[0].group == {"origin": ("minority",), "region": ("west",)}
    assert result.minor_differences[0].group == {"sex": ("female",)}


@pytest.mark.slow
def test_a_mild_difference_lends_no_significance_to_chance_subgroups():
    shares = SEX | REGION | AGE | {"origin": {"a": 0.9, "b": 0.06, "c": 0.03, "d": 0.01}}
    results = [
        audit_counts(
            population(MILLION, shares, lambda p: 0.023 if p["sex"] == "female" else 0.02, seed)
        )
        for seed in range(100)
    ]
    assert all(result.p_value == 0.001 for result in results)
    assert sum(bool(result.findings) for result in results) <= 8


def test_a_low_recall_is_judged_by_its_own_ratio():
    counts = pl.DataFrame(
        {
            "sex": ["female", "female", "male", "male"] * 2,
            "flag": [1, 0] * 4,
            "fraud": [1] * 4 + [0] * 4,
            "people": [500, 9500, 1500, 8500, 100, 90_000, 100, 90_000],
        }
    )
    result = audit_counts(counts, label="fraud", metric="miss-rate")
    assert result.verdict == "disparity"
    (finding,) = result.findings
    assert (finding.group, finding.rows, finding.flagged) == ({"sex": ("female",)}, 10_000, 9500)
    assert finding.ratio == pytest.approx(95 / 85)
    assert finding.complement.ratio == pytest.approx(3)
    assert finding.beyond_tolerance


def test_segregated_strata_keep_their_ratio():
    rows = []
    for office, share, rate in (("one", 0.98, 0.02), ("two", 0.02, 0.06)):
        for origin, people, own in (("a", share, 1.5 * rate), ("b", 1 - share, rate)):
            size = round(people * 500_000)
            rows += [
                (office, origin, 1, round(size * own)),
                (office, origin, 0, round(size * (1 - own))),
            ]
    counts = pl.DataFrame(rows, ["office", "origin", "flag", "people"], orient="row")
    (finding,) = audit_counts(counts, controls=["office"]).findings
    assert finding.group == {"origin": ("a",)}
    assert finding.ratio == pytest.approx(1.5)
    assert finding.ratio_low < 1.5 < finding.ratio_high
    assert finding.raw_ratio < 1


def audit_customers(rows_each, rate_per_row, customers):
    """Two halves of the customers, with their own numbers of rows and rates for each row."""
    customer = np.repeat(np.arange(2 * customers), np.repeat(rows_each, customers))
    half = customer // customers
    flag = np.random.default_rng(0).random(len(half)) < np.array(rate_per_row)[half]
    frame = pl.DataFrame({"customer": customer, "half": half, "flag": flag})
    return fairflag.audit(frame, protected=["half"], flag="flag", unit="customer")


def test_twice_the_rate_per_row_is_not_cleared_by_a_mild_ratio_of_people():
    result = audit_customers((60, 60), (0.06, 0.03), 5000)
    first = result.attributes["half"][0]
    assert first.ratio_high < 1.25
    assert first.per_row.ratio == pytest.approx(2, rel=0.05)
    assert first.complement.ratio == pytest.approx((0.97 / 0.94) ** 60, rel=0.2)
    assert (result.verdict, result.clearance.cleared) == ("disparity", 0)
    assert result.clearance.above_per_row == 2


def test_twice_the_rate_per_row_is_not_cleared_by_equal_rates_of_people():
    result = audit_customers((3, 6), (0.0396, 0.02), 30_000)
    assert result.clearance.largest_ratio < 1.25
    assert (result.verdict, result.scorecard[0].more_people) == ("inconclusive", None)


def test_more_rows_for_each_person_are_shown_beside_the_ratio():
    (finding,) = audit_customers((12, 6), (0.01, 0.01), 20_000).findings
    assert finding.ratio == pytest.approx(1.94, rel=0.08)
    assert (finding.per_row.rows_per_person, finding.per_row.other_rows_per_person) == (12, 6)
    assert finding.per_row.ratio == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("women", [1.18, 2])
@pytest.mark.parametrize("column", ["gender", "sex"])
def test_a_large_effect_does_not_hide_a_box_beside_it(column, women):
    thirty = {f"v{index:02}": 1 / 30 for index in range(30)}

    def rate(person):
        in_box = person["region"] < "v05" and person["job"] < "v05"
        return 0.04 * (women if person[column] == "female" else 1) * (1.5 if in_box else 1)

    shares = {"region": thirty, "job": thirty, column: SEX["sex"]}
    groups = [
        finding.group for finding in audit_counts(population(2 * MILLION, shares, rate)).findings
    ]
    assert {"job": tuple(thirty)[:5], "region": tuple(thirty)[:5]} in groups


def test_a_stark_small_value_is_named_beside_a_large_one():
    people = np.array([2_500_000, 1_500_000, 995_000, 5_000])
    flagged = (people * 0.03 * np.array([1, 1.82, 1, 2.45])).astype(int)
    table = {"g": [*"abcd"] * 2, "flag": [1] * 4 + [0] * 4, "n": [*flagged, *people - flagged]}
    result = fairflag.audit(table, protected="g", flag="flag", count="n")
    assert [finding.group for finding in result.findings] == [{"g": ("b",)}, {"g": ("d",)}]
