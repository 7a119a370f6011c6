"""Gaps that differ between strata are named, and never cleared."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairflag

ROLES = {"protected": "sex", "count": "people", "flagged_count": "alerts"}


def offices(people, rates, ratios, seed=None):
    """So many `people` of each sex to an office. Men have its rate, and women its ratio of that."""
    people, rates, ratios = np.broadcast_arrays(people, rates, ratios)
    sizes = np.repeat(people, 2)
    chances = np.column_stack([rates * ratios, rates]).ravel()
    rng = np.random.default_rng(seed)
    alerts = np.rint(sizes * chances).astype(int) if seed is None else rng.binomial(sizes, chances)
    names = np.repeat([f"o{number:03}" for number in range(len(people))], 2)
    columns = {"office": names, "sex": ["F", "M"] * len(people), "people": sizes, "alerts": alerts}
    return pl.DataFrame(columns)


def audit(table, **more):
    return fairflag.audit(table, **ROLES, controls="office", **more)


def named(result):
    found = result.findings
    return sorted((f.within["office"], f.group["sex"][0], round(f.ratio, 2)) for f in found)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (offices(20_000, [0.04, 0.08], [2, 0.5]), [("o000", "F", 2), ("o001", "M", 2)]),
        (offices([60_000, 15_000], [0.01, 0.4], [2, 1]), [("o000", "F", 2)]),
        (offices(2500, 0.04, [1] * 19 + [3]), [("o019", "F", 3)]),
    ],
)
def test_a_stratum_surely_beyond_the_tolerance_is_a_finding(table, expected):
    result = audit(table)
    assert (result.verdict, named(result)) == ("disparity", expected)
    [line] = result.scorecard
    assert (line.status, line.gap.within) == ("disparity", result.findings[0].within)
    assert line.gap.interval == result.findings[0].interval
    assert result.beyond_tolerance and result.p_value < 0.001


def test_a_stratums_range_allows_for_all_of_them():
    """A tenth of the error rate is shared by two sexes, twenty offices and two directions."""
    [finding] = audit(offices(10**6, 0.01, [1] * 19 + [2])).findings
    error = np.sqrt(0.98 / 20_000 + 0.99 / 10_000)
    deviate = np.log(finding.ratio_high / finding.ratio_low) / (2 * error)
    assert deviate == pytest.approx(stats.norm.isf(0.005 / 80), rel=0.005)


def test_one_gap_in_every_stratum_is_one_finding():
    [finding] = audit(offices(20_000, [0.02, 0.05, 0.1], 2)).findings
    assert (finding.within, finding.ratio) == (None, pytest.approx(2))


def test_a_favourable_flag_names_who_gets_fewer():
    result = audit(offices(20_000, [0.04, 0.08], [2, 0.5]), favourable=True)
    assert named(result) == [("o000", "M", 0.5), ("o001", "F", 0.5)]


def test_gaps_that_cancel_over_many_small_strata_prevent_a_pass():
    result = audit(offices(100, 0.05, np.tile([1.6, 1 / 1.6], 250), seed=0))
    assert (result.verdict, result.findings) == ("inconclusive", ())
    assert result.scorecard[0].varies_by_stratum and result.scorecard[0].more_people is None
    assert result.clearance.uneven and result.clearance.largest_ratio < 1.25


def test_one_stratum_that_is_probably_above_the_tolerance_prevents_a_pass():
    result = audit(offices([25_000, 25_000], [0.01, 0.4], [1.45, 1]))
    assert (result.verdict, result.scorecard[0].varies_by_stratum) == ("inconclusive", True)


@pytest.mark.parametrize("ratios", [np.ones(500), np.tile([1.1, 1 / 1.1], 10), [1.1, 1 / 1.1]])
def test_even_strata_and_harmless_variation_are_cleared(ratios):
    table = offices(1_000_000 // len(ratios), 0.05, ratios, seed=1)
    assert audit(table).verdict == "within_tolerance"


def test_an_intersection_whose_gaps_cancel_is_named():
    cells = [(o, s, a) for o in "NS" for s in "FM" for a in ("young", "old")]
    table = pl.DataFrame(cells, schema=["office", "sex", "age"], orient="row")
    # Each sex and each age has the same rate in both offices.
    alerts = [2000, 1000, 1000, 2000, 1000, 2000, 2000, 1000]
    table = table.with_columns(people=30_000, alerts=pl.Series(alerts))
    result = fairflag.audit(table, **ROLES | {"protected": ["sex", "age"]}, controls="office")
    assert {finding.within["office"] for finding in result.findings} == {"N", "S"}


def by_turns(count):
    """Of 100 women and 100 men, 9 and 5 are flagged in one office, and 5 and 9 in the next."""
    return offices(100, np.tile([0.05, 0.09], count // 2), np.tile([9 / 5, 5 / 9], count // 2))


# In each such office, women have 2 flags more or fewer than are due, and chance has this variance.
VARIANCE = stats.hypergeom.var(200, 14, 100)


@pytest.mark.parametrize(("count", "is_uneven"), [(240, False), (270, True)])
def test_variation_is_tested_at_half_of_the_error_rate_for_both_sexes(count, is_uneven):
    freedom = count * 2 * VARIANCE / (2 * VARIANCE + 1)
    p_value = stats.chi2.sf(freedom * 2**2 / VARIANCE, freedom)
    assert p_value == pytest.approx(0.05 / 2 / 2, rel=0.25)
    assert audit(by_turns(count)).scorecard[0].varies_by_stratum == (p_value < 0.0125) == is_uneven


@pytest.mark.parametrize(("factor", "is_uneven"), [(0.99, True), (1.01, False)])
def test_the_typical_ratio_of_a_stratum_is_set_against_the_tolerance(factor, is_uneven):
    deviation_of_log_odds = np.sqrt(2**2 - VARIANCE) / VARIANCE
    typical = np.exp((1 - 0.07) * deviation_of_log_odds)
    result = audit(by_turns(500), tolerance=factor * typical)
    assert result.scorecard[0].varies_by_stratum == is_uneven


def in_households(table, size):
    """Each of the table's people becomes a household that is flagged as one."""
    rows = table[np.repeat(range(len(table)), table["people"])]
    is_flagged = pl.int_range(pl.len()).over("office", "sex") < pl.col("alerts")
    rows = rows.with_columns(alerts=size * is_flagged, people=size)
    return rows.sample(fraction=1, shuffle=True, seed=0).with_row_index("household")


def test_a_stratums_range_allows_for_clusters():
    table = offices(3000, [0.04, 0.12], [3, 1 / 3])
    expected = audit(table).findings[0].interval
    found = audit(in_households(table, 6), cluster="household").findings[0].interval
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high), rel=0.04)


def test_households_alone_are_no_variation_between_strata():
    table = in_households(offices(np.full(60, 60), 0.1, 1, seed=0), 6)
    assert audit(table).scorecard[0].varies_by_stratum
    assert not audit(table, cluster="household").scorecard[0].varies_by_stratum


def test_a_finding_in_one_office_needs_no_allowance_for_the_other_offices():
    table = offices(2500, 0.04, [1] * 19 + [3])
    [finding] = audit(table, cluster="office").findings
    assert finding.interval == audit(table).findings[0].interval
