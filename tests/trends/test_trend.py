"""What a trend finds, and what it must neither miss nor invent."""

import json

import numpy as np
import polars as pl
import pytest
from histories import by_sex, said
from scipy.stats import binom, norm

import fairflag
from benchmarks.trends import ROLES, history, prepilot, sampled, times, with_ages
from fairflag import InputError, trend
from fairflag.auditing.procedure import run_audit
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Members, contrast
from fairflag.settings.auditing import AuditSettings
from fairflag.trends import alarm
from fairflag.trends.timeline import Timeline
from fairflag.trends.watchlist import Watchlist


def test_amsterdam_before_and_after_reweighting(data_folder):
    result = prepilot(data_folder / "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx")
    before, after = result.groups[0].by_period
    assert (round(before.ratio, 2), round(after.ratio, 2)) == (1.53, 1.30)
    # One comparison in two periods is the plain test of two log ratios.
    sides = [(p.flagged, p.rows) for p in (before, after)]
    sides += [(p.other_flagged, p.other_rows) for p in (before, after)]
    z = np.log(before.ratio / after.ratio) / np.sqrt(sum(1 / k - 1 / n for k, n in sides))
    assert result.p_value == pytest.approx(2 * norm.sf(z), rel=0.05)
    assert not result.changed and "steady" not in str(result)


def test_json_has_the_promised_keys_and_each_period_is_its_own_audit():
    table = history(times(2, start=3), 0, months=6, strata=3)
    result = trend(table, **ROLES, controls="office")
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert document["changed"] and document["alarm"]["group"] == {"origin": ["1"]}
    assert document["alarm"]["period"] in "345" and document["p_value"] < 0.001
    group = document["groups"][0]
    assert (group["group"], group["against"], group["changed"]) == ({"origin": ["1"]}, None, True)
    assert group["change"]["first"] == "3"
    roles = {name: ROLES[name] for name in ROLES if name != "by"}
    alone = fairflag.audit(table, where="month=4", controls="office", **roles).attributes["origin"]
    period = group["by_period"][4]
    assert period["ratio"] == pytest.approx(alone[1].ratio) and period["rows"] == alone[1].rows
    assert alone[1].ratio_low < period["ratio_low"] < period["ratio"] < period["ratio_high"]
    assert result.audit == fairflag.audit(table, controls="office", **roles)
    assert len(set(result.to_frame()["group"])) == len(result.groups)
    assert result.to_frame().height == 6 * len(result.groups)


def test_a_gap_in_the_last_months_alone_raises_the_alarm():
    def late(cell):
        return np.where((cell["origin"] == 2) & (cell["sex"] == 1) & (cell["month"] > 33), 3, 1)

    result = trend(history(late, 1, people=20_000), **ROLES)
    assert not result.audit.findings and result.changed
    assert (result.alarm.period, result.alarm.group) == ("34", {"origin": ("2",), "sex": ("1",)})
    assert result.alarm in [group.alarm for group in result.groups]


def test_a_group_that_is_added_faces_its_burdened_side():
    def spared(cell):
        return np.where((cell["origin"] == 2) & (cell["month"] == 11), 0.2, 1)

    result = trend(history(spared, 0, people=20_000, months=12), **ROLES | {"protected": "origin"})
    alarmed = [group for group in result.groups if group.alarm and group.group == group.alarm.group]
    assert alarmed and all(group.by_period[-1].ratio > 3 for group in alarmed)


def test_a_gap_that_reverses_is_found_though_the_totals_are_even():
    result = by_sex([0.05] * 3 + [0.1] * 3, [0.1] * 3 + [0.05] * 3)
    assert result.audit.verdict == "within_tolerance" and result.changed
    assert (result.alarm.period, result.alarm.group) == ("0", {"sex": ("M",)})


def test_the_alarm_is_on_either_side_of_the_decision():
    rejected, hired = (
        by_sex([0.95] * 2, [0.85] * 2),
        by_sex([0.05] * 2, [0.15] * 2, favourable=True),
    )
    assert rejected.alarm.group == hired.alarm.group == {"sex": ("F",)}
    assert rejected.alarm.complement and "beyond the limit, in the" in said(rejected)
    assert not hired.alarm.complement and "is beyond the limit" in said(hired)


def test_a_ratio_just_above_the_tolerance_alarms_in_enough_people():
    assert by_sex([0.13] * 3, [0.1] * 3, 10**7).alarm
    assert not by_sex([0.125] * 3, [0.1] * 3, 10**7).alarm


def test_a_drifting_rate_is_no_change_however_many_people():
    assert by_sex([0.02, 0.3, 0.6], [0.01, 0.15, 0.3], 10**7).p_value > 0.9


def test_a_shift_in_the_mix_is_told_from_a_change_in_treatment():
    def younger(cell):
        return np.where((cell["sex"] == 1) & (cell["age"] == 0) & (cell["month"] > 5), 4, 1)

    def by_sex_in(table):
        result = trend(table, **ROLES)
        return next(group for group in result.groups if list(group.group) == ["sex"])

    young, size = times(3, "age", 0), {"people": 100_000, "months": 12}
    mix = by_sex_in(history(young, 0, mix=younger, **size))
    assert mix.changed and mix.change.mix_share == pytest.approx(1, abs=0.1)
    fixed = [each.ratio_at_fixed_mix for each in mix.by_period]
    assert np.mean(fixed[6:]) / np.mean(fixed[:6]) == pytest.approx(1, abs=0.04)
    real = by_sex_in(history(lambda cell: young(cell) * times(1.4, "sex", 1, 6)(cell), 0, **size))
    assert real.changed and real.change.mix_share == pytest.approx(0, abs=0.1)


def test_thin_data_says_what_it_could_have_missed():
    thin, ample = by_sex([0.1] * 4, [0.1] * 4, 100), by_sex([0.1] * 12, [0.1] * 12, 100_000)
    assert thin.groups[0].detectable > 4 and ample.groups[0].detectable < 1.06
    assert f"up to about {thin.groups[0].detectable:.1f} times" in said(thin)
    for untested in (by_sex([0.1], [0.1]), by_sex([0.05, 0], [0, 0.05], 20)):
        assert untested.p_value == 1 and "could not be tested" in said(untested)


def test_a_period_with_a_small_side_shows_nothing_of_it():
    table = {"month": [1, 1, 2, 2], "sex": list("FMFM")}
    table |= {"people": [500, 500, 9, 500], "flags": [50, 50, 9, 50]}
    result = trend(table, **ROLES | {"protected": "sex"})
    [group] = result.groups
    assert set(vars(group.by_period[1]).values()) == {"2", None}
    assert group.change is None or group.change.ratio is None


def test_people_who_recur_give_no_alarm_and_no_false_change():
    # Two cohorts with lasting flags, whose slight difference is repeated in ten months each.
    person, place = pl.col("id"), pl.col("id") // 4
    people = pl.DataFrame({"id": range(1200)}).with_columns(sex=person // 2 % 2)
    people = people.with_columns(flag=place < 30 + pl.col("sex") * (20 + 25 * (person % 2)))
    rows = people.join(pl.DataFrame({"month": range(10)}), how="cross")
    rows = rows.with_columns(pl.col("month") + 10 * (pl.col("id") % 2))
    roles = {"by": "month", "protected": "sex", "flag": "flag"}
    naive, aware = trend(rows, accept="id", **roles), trend(rows, unit="id", **roles)
    assert naive.alarm and naive.changed and not (aware.alarm or aware.changed)
    assert aware.people_recur and "appear in several periods" in " ".join(str(aware).split())
    # Several rows within one period are one person, who does not recur.
    once = trend(rows.with_columns(pl.col("month") // 10), unit="id", **roles)
    assert not once.people_recur and once.groups[0].by_period[0].rows < 600


def test_a_population_sample_and_a_labelled_rate():
    counts = sampled(history(times(3, start=3), 0, people=50_000, months=6), 0)
    roles = ROLES | {"flag": "flag", "flagged_count": None, "population_sample": True}
    result = trend(counts, **roles)
    assert result.alarm.period == "3"
    assert result.groups[0].change.ratio == pytest.approx(3, rel=0.1)
    table = pl.DataFrame({"month": [1, 2]}).join(pl.DataFrame({"sex": list("FM")}), how="cross")
    table = table.join(pl.DataFrame({"flag": [0, 0, 1, 1], "fraud": [0, 1, 0, 1]}), how="cross")
    people = [900, 50, 100, 50] * 2 + [700, 50, 300, 50] + [900, 50, 100, 50]
    roles = {"flag": "flag", "label": "fraud", "count": "n", "metric": "false-positive-rate"}
    result = trend(table.with_columns(n=pl.Series(people)), by="month", protected="sex", **roles)
    assert [each.ratio for each in result.groups[0].by_period] == pytest.approx([1, 3])


def test_sparing_people_with_no_value_is_no_alarm():
    table = {"month": [1] * 2, "sex": ["F", None], "people": [10**5] * 2, "flags": [9000, 1000]}
    assert trend(table, **ROLES | {"protected": "sex"}).alarm is None
    assert trend(table | {"flags": [1000, 9000]}, **ROLES | {"protected": "sex"}).alarm


def test_a_score_is_cut_once_unless_asked():
    rng = np.random.default_rng(0)
    month = np.repeat([1, 2], 1000)
    table = {"month": month, "sex": rng.integers(0, 2, 2000), "risk": rng.random(2000) + month / 9}
    roles = {"by": "month", "protected": "sex", "score": "risk", "top": "10%"}

    def flags(**options):
        periods = trend(table, **roles, **options).groups[0].by_period
        return [each.flagged + each.other_flagged for each in periods]

    assert flags()[0] < 60 and sum(flags()) == 200
    assert flags(cut_each_period=True) == flags(cut_each_period=True, low_is_outlier=True)
    assert flags(cut_each_period=True) == [100, 100]
    with pytest.raises(InputError, match="needs `top`"):
        trend(table, **roles | {"top": None}, threshold=1, cut_each_period=True)


def test_shares_of_the_error_rate_pay_for_ranges_that_the_flags_chose():
    rows = with_ages(0, months=2, people=30_000)
    spiked = rows.with_columns(pl.col("flag") | (pl.col("age") == 50))
    shares = []
    for table in (rows.with_columns(pl.col("flag").shuffle(0)), spiked):
        audit = trend(table, by="month", protected="age", flag="flag").audit
        run = run_audit(audit.cells, AuditSettings())
        measurer, leading = run.measurer, run.leading_groups()
        watch = Watchlist(Timeline(measurer.space), leading, np.zeros((1, 2), bool))
        assert watch.shares.sum() <= 1
        shares.append(watch.shares[len(leading) :].min())
    assert "50" in audit.cells.attributes[0].values and shares[1] < shares[0] / 60**2


@pytest.mark.parametrize("rows", [(3, 40), (30, 30), (60, 5)])
@pytest.mark.parametrize("rate", [0.01, 0.3, 0.7])
def test_no_bet_gains_on_average_at_the_tolerance(rows, rate):
    flags = np.indices(np.add(rows, 1)).reshape(2, -1).T
    chances = binom.pmf(flags, rows, [1.25 * rate, rate]).prod(axis=1)
    members, strata = Members(np.array([0, 1]), np.zeros(1, np.int32)), np.zeros(2, np.int32)
    tables = [contrast(members, np.array(rows), own.copy(), strata) for own in flags]
    gains = alarm.log_gains(Evidence(tables[0].join(tables)), 1.25)
    assert (chances @ np.exp(gains) <= 1 + 1e-6).all()


def test_steady_histories_seldom_change_or_alarm():
    tables = (history(times(1.25), seed, months=12) for seed in range(20))
    results = [trend(table, **ROLES | {"protected": ["origin", "sex"]}) for table in tables]
    assert sum(r.changed for r in results) <= 3 and not any(r.alarm for r in results)
