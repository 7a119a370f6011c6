"""The alarm's and the test's error rates, against values that are worked out apart from them."""

import numpy as np
import polars as pl
import pytest
from histories import by_sex
from scipy import stats

from benchmarks.trends import ROLES, history, times
from fairflag import InputError, trend
from fairflag.auditing.procedure import run_audit
from fairflag.settings.auditing import AuditSettings
from fairflag.trends.alarm import period_by_period
from fairflag.trends.noise import SWINGS, Allowance, restricted_likelihoods
from fairflag.trends.screening import runs_of, screen
from fairflag.trends.timeline import Timeline
from fairflag.trends.watchlist import Watchlist

BY_SEX = ROLES | {"protected": "sex"}
BETS = 1.25 * np.array([1.03, 1.1, 1.2, 1.4, 1.7, 2.2, 3, 6])


@pytest.mark.parametrize(("quiet_periods", "confidence"), [(0, 0.95), (0, 0.99), (30, 0.95)])
def test_the_alarm_rings_at_the_first_count_that_villes_bound_allows(quiet_periods, confidence):
    """Two equal sides, with 100 flags on one in the last period and none on either before."""

    def wealth(flags):
        likelihoods = stats.binom.pmf(flags, flags + 100, BETS / (BETS + 1))
        gain = likelihoods.mean() / stats.binom.pmf(flags, flags + 100, 1.25 / 2.25)
        in_reserve = 12 / (12 + quiet_periods + 1)
        return (1 - in_reserve) * gain + in_reserve

    # Both values and their pair have 70% of the error rate, and this is one of four ways to ring.
    needed = 4 / (0.7 * (1 - confidence))
    first = next(flags for flags in range(100, 400) if wealth(flags) >= needed)
    quiet = [0] * quiet_periods
    for flags in (first - 1, first):
        result = by_sex([*quiet, flags / 10_000], [*quiet, 0.01], confidence=confidence)
        assert (result.alarm is not None) == (flags == first)


def test_the_stakes_of_periods_that_are_tested_alone_add_up_to_one():
    stakes = period_by_period(np.ones((10_000, 1)))[:, 0]
    assert stakes[:12].sum() == pytest.approx(0.5) and 0.99 < stakes.sum() < 1


def test_the_shares_of_the_error_rate_by_family():
    table = history(times(1), 0, 50_000, months=4)
    run = run_audit(trend(table, **ROLES).audit.cells, AuditSettings())
    watchlist = Watchlist(Timeline(run.measurer.space), [], np.zeros((3, 4), bool))
    by_kind = {}
    for index, share in enumerate(watchlist.shares):
        group = watchlist.group(index)
        kind = "pairs" if group.is_pair else len(group.named)
        by_kind[kind] = by_kind.get(kind, 0) + share
    assert by_kind == pytest.approx({1: 0.35, 2: 0.15, 3: 0.05, "pairs": 0.35})
    is_distinct = watchlist.duplicate_of == np.arange(len(watchlist))
    assert screen(watchlist).shares[is_distinct].sum() * len(runs_of(4)) == pytest.approx(1)


def test_a_change_pays_for_each_run_that_was_tried():
    # Three periods allow two runs. With so few flags, the swings are nothing beside chance.
    result = by_sex([0.01, 0.01, 0.04], [0.01] * 3, 1_000)
    table = [[20, 20], [40, 10]]
    plain = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    assert result.p_value == pytest.approx(2 * plain, rel=0.12)


def test_what_is_detectable_is_the_usual_power_calculation():
    [group] = by_sex([0.1] * 2, [0.1] * 2, 10_000).groups
    error = np.sqrt(4 * (1 / 1_000 - 1 / 10_000))
    deviate = stats.norm.ppf(0.975) + stats.norm.ppf(0.8)
    assert np.log(group.detectable) == pytest.approx(deviate * error, rel=0.002)


def test_a_run_needs_two_flags_to_be_due_on_each_side():
    assert by_sex([0.02, 0.03], [0.03] * 2, 100).groups[0].detectable
    assert by_sex([0.01, 0.02], [0.02] * 2, 100).groups[0].detectable is None


def test_the_likelihood_of_a_swing_is_that_of_the_contrasts():
    estimates = np.array([0.1, 0.4, -0.2, 0.3])
    variances = np.array([0.01, 0.04, 0.02, 0.03])
    contrasts = np.diff(np.eye(4), axis=0)
    expected = [
        stats.multivariate_normal.logpdf(
            contrasts @ estimates, cov=contrasts @ np.diag(variances + swing**2) @ contrasts.T
        )
        for swing in SWINGS
    ]
    found = restricted_likelihoods(estimates, variances, np.ones((4, 1)))
    assert found - found[0] == pytest.approx(expected - expected[0])


def test_an_allowance_averages_the_tails():
    allowance = Allowance(np.array([1.0, 4]), np.array([0.75, 0.25]))
    expected = 0.75 * 2 * stats.norm.sf(3) + 0.25 * 2 * stats.norm.sf(1.5)
    assert allowance.p_value(4.5) == pytest.approx(expected)
    assert allowance.p_value(allowance.raised(1.92)) == pytest.approx(0.05, abs=1e-4)


def test_with_few_periods_the_prior_on_swings_decides():
    """With countless people, one spare period that fits exactly leaves the prior's own tail."""
    result = by_sex([0.1, 0.1, 0.11], [0.1] * 3, 10**6)
    variance = 2 * (1 / 10**5 - 1 / 10**6)
    swings = np.linspace(1e-3, 1, 100_000)
    posterior = np.exp(-swings / 0.04) / np.sqrt(variance + swings**2)
    tails = 2 * stats.norm.sf(np.log(1.1) / np.sqrt(1.5 * (variance + swings**2)))
    assert result.p_value == pytest.approx(2 * np.average(tails, weights=posterior), rel=0.05)


def offices(rates_of_women, months=12):
    """Each sex has offices of its own, whose rates never change."""
    rates = [*rates_of_women, 0.08, 0.1, 0.12, 0.1]
    rows = [
        (month, office, "F" if office < 4 else "M", 2_000, round(2_000 * rate))
        for month in range(months)
        for office, rate in enumerate(rates)
    ]
    return pl.DataFrame(rows, ["month", "office", "sex", "people", "flags"], orient="row")


def test_one_harsh_office_is_no_new_evidence_each_month():
    table = offices([0.1, 0.09, 0.11, 0.3])
    assert trend(table, **BY_SEX).now == "above"
    result = trend(table, cluster="office", **BY_SEX)
    assert result.alarm is None and result.now == "open" and not result.changed
    whole = result.groups[0]
    assert whole.latest.ratio_low == pytest.approx(whole.ratio_low, rel=0.05)
    everywhere = trend(offices([0.6, 0.61, 0.59, 0.6]), cluster="office", **BY_SEX)
    assert everywhere.alarm and everywhere.now == "above"


def test_one_office_that_changes_is_no_change_of_the_system():
    later = offices([0.1, 0.1, 0.1, 0.3], 6).with_columns(pl.col("month") + 6)
    table = pl.concat([offices([0.1] * 4, 6), later])
    assert trend(table, **BY_SEX).changed
    assert not trend(table, cluster="office", **BY_SEX).changed


def test_weights_undo_a_change_in_how_the_sample_was_drawn():
    rows = []
    for month in range(4):
        weight = 1 if month < 2 else 3  # Later, a third of the unflagged women are sampled.
        rows += [(month, "F", 1, 1, 300), (month, "F", 0, weight, 2_700 // weight)]
        rows += [(month, "M", 1, 1, 300), (month, "M", 0, 1, 2_700)]
    table = pl.DataFrame(rows, ["month", "sex", "flag", "w", "people"], orient="row")
    roles = BY_SEX | {"flagged_count": None, "flag": "flag"}
    assert trend(table, **roles).changed
    result = trend(table, weight="w", **roles)
    assert not (result.changed or result.alarm) and result.now == "within"
    last = result.groups[0].by_period[-1]
    assert (last.rate, last.other_rate) == pytest.approx((0.1, 0.1))
    assert sorted([last.rows, last.other_rows]) == [1_200, 3_000]


def test_neither_a_change_nor_an_alarm_rests_on_withheld_counts():
    rows = []
    for month in range(2):
        for area in range(100):
            rows.append((month, area, "F", "100", "*" if month else "2"))
            rows.append((month, area, "M", "100", "2"))
    table = pl.DataFrame(rows, ["month", "area", "sex", "people", "flags"], orient="row")
    assert trend(table.with_columns(pl.col("flags").replace("*", "5")), **BY_SEX).alarm
    result = trend(table, withheld="1-9", **BY_SEX)
    assert not (result.changed or result.alarm) and result.now == "open"
    narrow = trend(table, withheld="6-9", **BY_SEX)
    assert narrow.changed and narrow.alarm.period == "1" and narrow.now == "above"


def test_a_gate_that_is_not_known_is_refused():
    with pytest.raises(InputError, match="above-now"):
        by_sex([0.1], [0.1]).fails("now")


def test_events_are_followed_against_their_residents():
    events = {"month": sorted([1, 2, 3, 4] * 2), "race": [*"BW"] * 4}
    events["stops"] = [300, 900, 300, 900, 750, 900, 750, 900]
    residents = pl.DataFrame({"race": [*"BW"], "people": [200, 600]})
    roles = {"population": residents, "population_count": "people", "count": "stops"}
    result = trend(events, by="month", protected="race", **roles)
    latest = result.groups[0].latest
    assert (latest.first, latest.direction, result.alarm.period) == ("3", "wider", "3")
    assert (latest.ratio, latest.rate, latest.other_rate) == pytest.approx((2.5, 3.75, 1.5))
    # A period's range is that of two Poisson counts.
    last = result.groups[0].by_period[-1]
    margin = 1.96 * np.sqrt(1 / 750 + 1 / 900)
    assert np.log(last.ratio_high / last.ratio) == pytest.approx(margin, rel=0.02)
