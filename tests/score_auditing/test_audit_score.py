"""`audit_score`: its figures against plain arithmetic, and what its verdicts need."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fairflag import InputError, audit, audit_score
from fairflag.datasets.public import load_compas
from fairflag.score_auditing.sweeps import critical_of_chains

ROLES = {"protected": "sex", "score": "score"}
LABELLED = ROLES | {"label": "outcome"}


def people(size, seed=0, shift=0.0, spread=1.0, extra_odds=lambda score: 0):
    """Women's scores have this `shift` and `spread`, and their outcomes these extra log odds."""
    rng = np.random.default_rng(seed)
    is_woman = rng.random(size) < 0.4
    score = rng.normal(shift * is_woman, np.where(is_woman, spread, 1))
    outcome = rng.random(size) < expit(1.5 * score - 1 + is_woman * extra_odds(score))
    columns = {"sex": np.where(is_woman, "F", "M"), "score": score, "outcome": outcome}
    return pl.DataFrame(columns | {"office": rng.integers(4, size=size).astype(str)})


@pytest.mark.usefixtures("data_folder")
def test_compas_has_a_gap_at_every_decile_and_is_calibrated_by_race_but_not_by_sex():
    roles = {"protected": ["race", "sex"], "score": "decile_score", "label": "two_year_recid"}
    found = json.loads(json.dumps(audit_score(load_compas(), **roles).to_dict(), allow_nan=False))
    gap = found["gaps"][0]
    assert (gap["group"], gap["against"]) == (
        {"race": ["African-American"]},
        {"race": ["Caucasian"]},
    )
    ratios = {cut["threshold"]: round(cut["ratio"], 2) for cut in gap["by_cut"]}
    assert list(ratios) == list(range(2, 11))
    assert (found["verdict"], ratios[2], ratios[10]) == ("disparity", 1.24, 2.97)
    areas = {area["value"]: area["auc"] for area in found["auc"]["race"]}
    assert [round(areas[race], 3) for race in ("African-American", "Caucasian")] == [0.692, 0.693]
    race, sex = found["calibration"]
    assert (race["value"], race["against"]) == ("African-American", "Caucasian")
    assert (race["status"], race["pairs"][0]["status"]) == ("open", "cleared")
    assert (sex["status"], sex["value"], round(sex["ratio"], 2)) == ("differs", "Male", 1.26)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"low_is_outlier": True},
        {"controls": "office"},
        {"weight": "weight"},
        {"unit": "person"},
        {"cluster": "office"},
        {"label": "outcome", "metric": "false-positive-rate"},
        {"label": "outcome", "metric": "miss-rate"},
    ],
    ids=lambda design: " ".join(map(str, design.values())),
)
def test_each_cut_has_the_figures_of_an_audit_at_that_cut(design):
    table = people(3_000, shift=0.4).with_columns(
        weight=1 + pl.int_range(pl.len()) % 3,
        person=pl.format("{}{}", "sex", pl.int_range(pl.len()) // 3),
    )
    table = table.select(
        "sex", "score", *{"office", "weight", "person", "outcome"} & {*design.values()}
    )
    settings = ROLES | design | {"reference": {"sex": "M"}}
    [gap] = audit_score(table, **settings).gaps
    assert len(gap.by_cut) > 12
    for cut in gap.by_cut[2:-2:5]:
        women, men = audit(table, **settings, threshold=cut.threshold).attributes["sex"]
        assert (cut.rows, cut.flagged, cut.other_flagged) == (
            women.rows,
            women.flagged,
            men.flagged,
        )
        assert (cut.ratio, cut.rate) == pytest.approx((women.ratio, women.rate))
        assert cut.ratio_low < women.ratio_low < women.ratio_high < cut.ratio_high


def test_the_bound_for_many_cuts_holds_and_is_nearly_exact():
    shares = np.linspace(0.05, 0.95, 19)
    odds = shares / (1 - shares)
    critical = critical_of_chains(np.sqrt(odds[:-1] / odds[1:]), len(shares), 0.05)
    walks = np.random.default_rng(0).normal(size=(100_000, 20)).cumsum(axis=1) / np.sqrt(20)
    bridges = (walks[:, :-1] - shares * walks[:, -1:]) / np.sqrt(shares * (1 - shares))
    assert 0.04 < np.mean((bridges**2 / 2).max(axis=1) > critical) < 0.05


def test_curves_that_cross_are_found_where_the_median_shows_nothing():
    table = people(8_000, spread=1.3)
    result = audit_score(table, **ROLES)
    assert (result.verdict, result.gaps[0].crosses) == ("disparity", True)
    assert audit(table, **ROLES, above="median").verdict == "within_tolerance"


def test_even_scores_pass_only_with_enough_people():
    assert audit_score(people(1_000), **ROLES).verdict == "inconclusive"
    result = audit_score(people(60_000), **LABELLED)
    assert (result.verdict, result.calibration[0].status) == ("within_tolerance", "cleared")
    assert not any(map(result.fails, ["inconclusive", "disparity", "miscalibrated"]))


def test_a_gap_among_only_the_highest_scores_is_found():
    is_capped = (pl.col("sex") == "M") & (pl.col("score") > 2.6)
    table = people(60_000).with_columns(score=pl.when(is_capped).then(2.4).otherwise("score"))
    result = audit_score(table, **ROLES)
    assert result.verdict == "disparity"
    assert result.gaps[0].strongest > max(result.central_cuts)


def test_a_pass_must_hold_at_the_users_own_cut_however_rare():
    result = audit_score(people(60_000), **ROLES, top=40)
    assert result.verdict == "inconclusive"
    [own] = [cut for cut in result.gaps[0].by_cut if cut.threshold == result.chosen_cut]
    assert own.flagged + own.other_flagged == 40


@pytest.mark.parametrize("role", ["protected", "controls"])
def test_gaps_that_cancel_between_offices_are_no_pass(role):
    lift = pl.when((pl.col("sex") == "F") == (pl.col("office") < "2")).then(0.3).otherwise(-0.3)
    table = people(60_000).with_columns(pl.col("score") + lift)
    roles = {"protected": ["sex", "office"]} if role == "protected" else {"controls": "office"}
    result = audit_score(table, **ROLES | roles)
    assert result.verdict == "disparity"
    assert not any(gap.status == "disparity" for gap in result.gaps if "sex" in gap.group)


def test_an_attribute_that_is_often_unrecorded_is_not_cleared():
    is_known = pl.int_range(pl.len()) % 5 > 0
    result = audit_score(people(60_000).with_columns(sex=pl.when(is_known).then("sex")), **LABELLED)
    assert (result.verdict, result.calibration[0].status) == ("inconclusive", "open")


def test_a_calibrated_score_with_a_wide_gap_is_not_said_to_differ():
    table = people(400_000, shift=1.2).with_columns(pl.col("score").exp())
    assert not audit_score(table, **LABELLED, tolerance=1).miscalibrated
    # The same outcomes do differ within deciles, which is why bands that coarse would not do.
    deciles = table.with_columns(pl.col("score").rank() * 10 // (len(table) + 1))
    assert audit_score(deciles, **LABELLED, tolerance=1).miscalibrated


@pytest.mark.slow
def test_thin_controls_do_not_coarsen_the_levels_of_a_large_table():
    office = pl.format("office {}", pl.int_range(pl.len()) % 9_000)
    table = people(400_000, shift=2).with_columns(office=office)
    assert not audit_score(table, **LABELLED, controls="office", tolerance=1).miscalibrated


def test_miscalibration_that_changes_sign_is_found_in_a_tail():
    result = audit_score(people(12_000, extra_odds=lambda score: 0.2 - 0.8 * score), **LABELLED)
    [line] = result.calibration
    assert (line.status, line.significant, line.tail.significant) == ("differs", False, True)
    assert result.fails("miscalibrated") and not result.fails("disparity")


def test_outcomes_that_are_known_only_for_high_scores_clear_nothing():
    table = people(60_000).with_columns(outcome=pl.when(pl.col("score") > 0).then("outcome"))
    [line] = audit_score(table, **LABELLED).calibration
    assert line.status == "open" and line.ratio == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("sign", [1, -1])
def test_averages_and_areas_equal_those_of_the_rows_repeated_by_their_counts(sign):
    table = people(700, shift=0.5).with_columns(
        pl.col("score") * 40 + 1e9, n=1 + pl.int_range(pl.len()) % 4
    )
    rows = table[np.repeat(np.arange(len(table)), table["n"])]
    settings = LABELLED | {"reference": {"sex": "M"}, "low_is_outlier": sign < 0}
    counted = audit_score(table.drop("office"), **settings, count="n")
    weighted = audit_score(table.drop("office"), **settings, weight="n")
    women, men = (rows.filter(sex=sex) for sex in "FM")
    for result in (counted, weighted):
        own = result.values["sex"][0]
        assert own.median == women["score"].median()
        assert own.difference == pytest.approx(women["score"].mean() - men["score"].mean())
        exact = roc_auc_score(women["outcome"], sign * women["score"])
        assert result.auc["sex"][0].auc == pytest.approx(exact, abs=0.001)
    deviation = np.sqrt((women["score"].var() + men["score"].var()) / 2)
    own = counted.values["sex"][0]
    assert own.standardised_difference == pytest.approx(own.difference / deviation)


def test_a_median_lies_midway_between_two_far_apart_scores():
    table = {"sex": [*"FFMM"], "score": [1, 100, 2, 3], "n": [20, 20, 21, 20]}
    assert [each.median for each in audit_score(table, **ROLES, count="n").values["sex"]] == [
        50.5,
        2,
    ]


def test_the_adjusted_difference_compares_within_controls():
    table = people(4_000).with_columns(
        office=(pl.col("sex") == "F") ^ (pl.int_range(pl.len()) % 5 == 0)
    )
    table = table.with_columns(pl.col("score") + 5 * pl.col("office"))
    women, _ = audit_score(table, **ROLES, controls="office", reference={"sex": "M"}).values["sex"]
    assert women.difference == pytest.approx(3, abs=0.2)
    assert women.adjusted_difference == pytest.approx(0, abs=0.1)


def test_the_range_of_an_auc_is_delongs_and_widens_for_people_who_recur():
    table = people(2_000).with_columns(pl.col("score").round(0), person=pl.int_range(pl.len()))
    area = audit_score(table, **LABELLED).auc["sex"][1]
    men = table.filter(sex="M")
    positive, negative = (men.filter(outcome=kind)["score"].to_numpy() for kind in (True, False))
    wins = (np.sign(positive[:, None] - negative) + 1) / 2
    variance = wins.mean(axis=1).var() / len(positive) + wins.mean(axis=0).var() / len(negative)
    width = area.auc_high - area.auc_low
    assert (area.auc, width) == pytest.approx((wins.mean(), 3.92 * variance**0.5), rel=0.01)
    again = audit_score(pl.concat([table] * 9), **LABELLED, cluster="person").auc["sex"][1]
    assert again.auc_high - again.auc_low == pytest.approx(width, rel=0.15)


def test_a_large_tie_is_cut_just_above_and_cuts_are_round():
    table = people(5_000).with_columns((pl.col("score") - 1).clip(0) * 1_000)
    result = audit_score(table, **ROLES)
    first = result.gaps[0].by_cut[0]
    assert first.flagged + first.other_flagged == (table["score"] > 0).sum()
    assert all(float(f"{cut:.3g}") == cut for cut in result.thresholds)


def test_the_recorded_settings_repeat_it_and_the_order_of_rows_does_not_matter():
    table = people(2_000, shift=0.3)
    result = audit_score(table, **LABELLED)
    assert "threshold" not in result.to_dict()["settings"]
    assert audit_score(table.reverse(), **result.settings).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"score": None, "flag": "outcome"}, "Name the column of scores"),
        ({"count": "n", "withheld": "1-9"}, "`withheld` needs one cut"),
        ({"label": "outcome", "metric": "false-discovery-rate"}, "other people at each cut"),
        ({"population_sample": True}, "not a random sample"),
        ({"score": "n"}, "Everybody has the same 'n'"),
        ({"score": "sex", "protected": "office"}, "holds no number"),
    ],
)
def test_what_cannot_be_right_is_refused_by_name(settings, words):
    with pytest.raises(InputError, match=words):
        audit_score(people(200).with_columns(n=1), **ROLES | settings)


def test_a_score_that_misses_nobody_in_its_top_quarter_asks_for_a_stricter_cut():
    table = people(2_000).with_columns(outcome=pl.col("score") > 1.5)
    with pytest.raises(InputError, match="Give another cut"):
        audit_score(table, **LABELLED, metric="miss-rate")
    assert audit_score(table, **LABELLED, metric="miss-rate", top="5%").gaps


def test_a_gate_on_calibration_needs_a_label():
    with pytest.raises(InputError, match="Give `label`"):
        audit_score(people(200), **ROLES).fails("miscalibrated")
