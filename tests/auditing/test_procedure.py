import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from populations import AGE, REGION, SEX, audit_counts, population

import fairflag
from fairflag.search.groups import conjunctions

SHARES = SEX | REGION | AGE


def young_women_at(ratio, size=40_000, seed=0):
    def rate(person):
        return 0.04 * (ratio if (person["sex"], person["age"]) == ("female", "young") else 1)

    return population(size, SHARES, rate, seed)


def without_input(result):
    document = result.to_dict()
    return {key: document[key] for key in document if key not in ("input", "settings")}


@pytest.mark.parametrize("seed", range(5))
def test_an_intersection_is_reported_once_without_its_echoes(seed):
    (finding,) = audit_counts(young_women_at(3, seed=seed)).findings
    assert (finding.group, finding.excepted) == ({"age": ("young",), "sex": ("female",)}, False)
    assert finding.adds_to_parts
    assert finding.beyond_tolerance
    other_rate = finding.other_flagged / finding.other_rows
    assert finding.ratio == pytest.approx(finding.flagged / finding.rows / other_rate)
    assert finding.excess == pytest.approx(finding.flagged - finding.rows * other_rate)


def test_two_separate_effects_are_each_reported():
    def rate(person):
        return (
            0.03
            * (1.8 if person["sex"] == "female" else 1)
            * (1.8 if person["age"] == "young" else 1)
        )

    groups = [finding.group for finding in audit_counts(population(200_000, SHARES, rate)).findings]
    assert {"sex": ("female",)} in groups
    assert {"age": ("young",)} in groups
    assert not any("region" in group for group in groups)


def test_a_free_box_is_found_in_its_simplest_wording():
    districts = {"district": {f"d{index:02}": 1 / 12 for index in range(12)}}

    def rate(person):
        return (
            0.08 if person["district"] in ("d02", "d05", "d09") and person["age"] != "old" else 0.04
        )

    (finding,) = audit_counts(population(100_000, SHARES | districts, rate)).findings
    assert finding.group == {"age": ("middle", "young"), "district": ("d02", "d05", "d09")}


def test_numbers_are_searched_as_ranges():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 80, 50_000)
    frame = pl.DataFrame(
        {"age": age, "flag": rng.random(len(age)) < np.where(age >= 50, 0.08, 0.04)}
    )
    result = fairflag.audit(
        frame, protected=["age"], flag="flag", bins={"age": [30, 40, 50, 60, 70]}
    )
    (finding,) = result.findings
    assert (finding.rows, finding.excepted) == ((age >= 50).sum(), False)


def test_everyone_but_one_value_gives_way_to_the_gap():
    counts = population(
        100_000, SHARES, lambda person: 0.02 if person["region"] == "west" else 0.05
    )
    (finding,) = audit_counts(counts).findings
    assert (finding.group, finding.against) == ({"region": ("north",)}, {"region": ("west",)})


def test_a_control_that_explains_a_disparity_removes_it():
    counts = pl.concat(
        population(
            200_000, {"origin": {"a": share, "b": 1 - share}}, lambda _, rate=rate: rate, seed
        ).with_columns(risk=pl.lit(risk))
        for seed, (risk, share, rate) in enumerate([("high", 0.7, 0.10), ("low", 0.2, 0.02)])
    )
    assert audit_counts(counts.drop("risk")).verdict == "disparity"
    assert audit_counts(counts, controls=["risk"]).verdict == "within_tolerance"


def test_a_group_with_nobody_to_compare_with_is_not_cleared():
    mixed = population(400_000, {"origin": {"a": 0.5, "b": 0.5}}, lambda _: 0.05)
    alone = population(50_000, {"origin": {"c": 1.0}}, lambda _: 0.5)
    counts = pl.concat([mixed.with_columns(office=1), alone.with_columns(office=2)])
    result = audit_counts(counts, controls=["office"])
    assert (result.verdict, result.clearance.no_comparison) == ("inconclusive", 1)
    values = [(value.status, value.uncompared) for value in result.attributes["origin"]]
    assert values == [("cleared", 0), ("cleared", 0), ("no_comparison", 50_000)]


def test_a_slight_ratio_in_ten_million_people_is_within_tolerance():
    counts = population(10_000_000, SHARES, lambda p: 0.021 if p["sex"] == "female" else 0.02)
    result = audit_counts(counts)
    assert (result.verdict, result.p_value) == ("within_tolerance", 0.001)
    assert 1.05 < result.clearance.largest_ratio < 1.25


def test_four_flags_in_sixty_people_are_inconclusive():
    counts = pl.DataFrame({"sex": list("ffmm"), "flag": [1, 0, 1, 0], "people": [2, 28, 2, 28]})
    result = audit_counts(counts)
    assert result.verdict == "inconclusive"
    assert result.clearance.largest_ratio > 5


@pytest.mark.parametrize(("sides", "status"), [("aaaa", "constant"), ("aabb", "too_small")])
def test_an_empty_set_of_groups_clears_nothing(sides, status):
    counts = pl.DataFrame(
        {"side": list(sides), "flag": [1, 0, 1, 0], "people": [9000, 90_000, 1, 3]}
    )
    result = audit_counts(counts)
    assert (result.verdict, result.p_value, result.clearance.groups) == ("inconclusive", 1, 0)
    assert {value.status for value in result.attributes["side"]} == {status}


def test_a_search_that_is_cut_short_never_clears(monkeypatch):
    counts = population(10_000_000, SHARES, lambda _: 0.02)
    assert audit_counts(counts).verdict == "within_tolerance"
    monkeypatch.setattr(conjunctions, "MOST_PARENT_CELLS", 0)
    result = audit_counts(counts)
    assert (result.verdict, result.complete, result.search.depth) == ("inconclusive", False, 1)


def test_a_proof_out_of_budget_says_so_and_changes_no_p_value():
    counts = young_women_at(1.2)
    proved, stopped = audit_counts(counts), audit_counts(counts, budget=0)
    assert (proved.complete, stopped.complete) == (True, False)
    assert stopped.search.best_box.bound >= proved.search.best_box.score
    assert stopped.p_value == proved.p_value


def test_outcomes_leave_out_unreviewed_flags():
    counts = pl.DataFrame(
        [
            ("f", 1, 1, 20), ("f", 1, 0, 80), ("f", 1, None, 200), ("f", 0, None, 2000),
            ("m", 1, 1, 30), ("m", 1, 0, 20), ("m", 1, None, 50), ("m", 0, None, 2000),
        ],
        ["sex", "flag", "fraud", "people"],
        orient="row",
    )  # fmt: skip
    (finding,) = audit_counts(counts, label="fraud").findings
    assert finding.flagged == 300
    assert list(vars(finding.outcomes).values()) == [100, 20, 50, 30, 0.2, 0.6]


def test_ratios_at_nearby_cutoffs_are_those_of_a_recount():
    rng = np.random.default_rng(0)
    woman = rng.random(20_000) < 0.5
    score = rng.normal(0.4 * woman)
    frame = pl.DataFrame({"woman": woman, "score": score})
    (finding,) = fairflag.audit(frame, protected=["woman"], score="score", top="5%").findings
    assert len(finding.cutoffs) >= 3
    for cutoff in finding.cutoffs:
        flags = score >= cutoff.threshold
        assert cutoff.ratio == pytest.approx(flags[woman].mean() / flags[~woman].mean())


def test_cores_change_nothing(monkeypatch):
    counts, documents = young_women_at(1.4), []
    for cores in (1, 5):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(cores))
        documents.append(audit_counts(counts).to_dict())
    assert documents[0] == documents[1]


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_row_order_column_order_and_counting_change_nothing(seed):
    counts = young_women_at(1.8, size=4000, seed=seed)
    rows = counts[np.repeat(np.arange(len(counts)), counts["people"])].sample(
        fraction=1, shuffle=True, seed=seed
    )
    by_row = fairflag.audit(rows.to_pandas(), protected=["age", "sex", "region"], flag="flag")
    assert without_input(by_row) == without_input(audit_counts(counts))


@settings(max_examples=60)
@given(st.integers(0, 9999), st.sampled_from(["plain", "controls", "population_sample"]))
def test_any_small_table_gives_a_coherent_result(seed, design):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([12, 80, 1500]))
    frame = pl.DataFrame({name: rng.integers(0, rng.integers(1, 5), size) for name in "abcz"})
    rates = rng.choice([0, 0.05, 0.3, 1], (4, 4))[frame["a"], frame["b"]]
    frame = frame.with_columns(flag=np.r_[True, False, (rng.random(size) < rates)[2:]])
    options = {"controls": {"controls": ["z"]}, "population_sample": {design: True}}.get(design, {})
    result = fairflag.audit(frame, protected=list("abc"), flag="flag", **options)

    json.dumps(result.to_dict(), allow_nan=False)
    assert (result.verdict == "disparity") == bool(result.findings)
    for finding in result.findings:
        conditions = [
            pl.col(name).cast(str).is_in(values) for name, values in finding.group.items()
        ]
        people = frame.filter(pl.all_horizontal(conditions) != finding.excepted)
        assert (finding.rows, finding.flagged) == (len(people), people["flag"].sum())
        others = frame.filter(pl.all_horizontal(conditions) == finding.excepted)
        for name, values in (finding.against or {}).items():
            others = frame.filter(pl.col(name).cast(str).is_in(values))
        assert (finding.other_rows, finding.other_flagged) == (len(others), others["flag"].sum())
        assert 1 < finding.ratio_low < finding.ratio <= finding.ratio_high
        assert result.p_value <= finding.p_value <= 0.05
    statuses = {line.status for line in result.scorecard}
    assert result.findings or "disparity" not in statuses
    assert result.verdict != "within_tolerance" or statuses == {"cleared"}
    assert str(result)
    for values in result.attributes.values():
        assert sum(value.rows for value in values) == size


@pytest.mark.parametrize(
    "setting",
    [
        {"tolerance": 0.8},
        {"tolerance": float("nan")},
        {"tolerance": float("inf")},
        {"confidence": 95},
        {"min_group": 0},
        {"min_group": 2.5},
        {"seed": -1},
        {"budget": -1},
        {"favourable": "no"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(fairflag.InputError, match=next(iter(setting))):
        audit_counts(young_women_at(1), **setting)


def test_hundreds_of_overflagged_postcodes_are_one_finding():
    rng = np.random.default_rng(0)
    postcode = rng.integers(0, 1000, 40_000)
    flag = rng.random(len(postcode)) < np.where(postcode < 300, 0.3, 0.05)
    frame = pl.DataFrame({"postcode": [f"p{code:03}" for code in postcode], "flag": flag})
    listed = (
        fairflag.audit(frame, protected=["postcode"], flag="flag").findings[0].group["postcode"]
    )
    assert len(set(listed) ^ {f"p{code:03}" for code in range(300)}) < 50


@pytest.mark.parametrize("flags", [0, 1])
def test_a_handful_of_people_do_not_pad_a_finding(flags):
    people = [400, 4600, 200, 4800, flags, 8 - flags]
    counts = pl.DataFrame({"sex": list("FFMMXX"), "flag": [1, 0] * 3, "people": people})
    assert [finding.group for finding in audit_counts(counts).findings] == [{"sex": ("F",)}]


def test_two_crossed_groups_are_not_restated_as_exceptions():
    def rate(person):
        return 0.15 if (person["sex"] == "female") == (person["side"] == "a") else 0.05

    counts = population(400_000, SEX | {"side": {"a": 0.5, "b": 0.5}}, rate)
    found = {(f.excepted, *f.group["sex"], *f.group["side"]) for f in audit_counts(counts).findings}
    assert found == {(False, "female", "a"), (False, "male", "b")}
