"""Values against each other: gaps, references, either side, clearing, and who is named."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import from_counts, words
from populations import AGE, REGION, SEX, audit_counts, population

import fairflag
from fairflag.auditing import clearance


def audit_values(*values, **options):
    """From (value, people, flag rate)."""
    lines = [(value, k := round(size * rate), size - k) for value, size, rate in values]
    return from_counts(["group"], *lines, **options)


def sides(line):
    return line.gap.value, line.gap.against


def test_two_values_that_are_each_near_everyone_else_are_far_from_each_other():
    result = audit_values(("a", 100_000, 0.0435), ("b", 800_000, 0.05), ("c", 100_000, 0.0575))
    (line,), (finding,) = result.scorecard, result.findings
    assert all(
        0.8 < value.ratio_low < value.ratio_high < 1.25 for value in result.attributes["group"]
    )
    assert (result.verdict, line.status, sides(line)) == ("disparity", "disparity", ("c", "a"))
    assert (finding.group, finding.against) == ({"group": ("c",)}, {"group": ("a",)})
    assert (finding.flagged, finding.other_rows, finding.other_flagged) == (5750, 100_000, 4350)
    assert finding.ratio == line.gap.ratio == pytest.approx(1.15 / 0.87)
    statuses = [value.status for value in result.attributes["group"]]
    assert statuses == ["not_cleared", "cleared", "not_cleared"]


@pytest.mark.parametrize("rates", [(0.3, 0.4), (0.7, 0.6), (0.05, 0.15), (0.95, 0.85)])
def test_a_gap_counts_with_either_outcome_as_the_flag(rates):
    result = audit_values(("a", 50_000, rates[0]), ("b", 50_000, rates[1]))
    assert (result.verdict, result.scorecard[0].status) == ("disparity", "disparity")
    (finding,), (low, high) = result.findings, sorted(rates)
    assert finding.beyond_tolerance
    assert finding.ratio == pytest.approx(high / low)
    assert finding.judged.ratio == pytest.approx(max(high / low, (1 - low) / (1 - high)))


def test_a_population_sample_has_only_the_one_ratio():
    result = audit_values(("a", 500_000, 0.91), ("b", 500_000, 0.90), population_sample=True)
    assert (result.verdict, result.scorecard[0].gap.complement) == ("within_tolerance", None)


def test_a_few_who_escape_where_nearly_everyone_is_flagged_are_neither_found_nor_cleared():
    assert audit_values(("a", 5000, 0.9996), ("b", 5000, 0.999)).verdict == "inconclusive"


@settings(max_examples=25)
@given(st.integers(0, 9999), st.sampled_from([[], ["region"]]))
def test_the_other_outcome_gives_the_same_clearing_and_favourable_the_same_verdict(seed, controls):
    rng = np.random.default_rng(seed)
    base, size = rng.choice([0.05, 0.5, 0.9]), rng.choice([3000, 300_000])
    lift = dict(zip(AGE["age"], rng.lognormal(0, 0.08, 3), strict=True))
    counts = population(size, SEX | AGE | REGION, lambda p: min(base * lift[p["age"]], 1), seed)
    result = audit_counts(counts, controls=controls)
    good = fairflag.audit(result.cells, favourable=True)
    other = audit_counts(counts.with_columns(flag=1 - pl.col("flag")), controls=controls)
    assert (good.verdict, good.p_value) == (result.verdict, result.p_value)
    assert other.clearance.largest_ratio == pytest.approx(result.clearance.largest_ratio)
    for lines in zip(result.scorecard, good.scorecard, other.scorecard, strict=True):
        assert len({line.status == "cleared" for line in lines}) == 1
        assert sides(lines[1]) == sides(lines[0])[::-1] or lines[0].gap.ratio == 1
    assert all(finding.ratio_high < 1 and finding.excess < 0 for finding in good.findings)


def test_a_favourable_flag_names_the_less_selected_against_the_most_selected():
    values = ("a", 20_000, 0.3), ("b", 60_000, 0.38), ("c", 2000, 0.4)
    result = audit_values(*values, favourable=True)
    (line,), (finding,) = result.scorecard, result.findings
    assert (finding.group, sides(line), line.reference) == ({"group": ("a",)}, ("a", "b"), "c")
    impact = [value.against_reference for value in result.attributes["group"]]
    assert [ratios and ratios.ratio for ratios in impact] == pytest.approx([0.75, 0.95, None])
    assert "Selected 0.79 times as often" in words(result)
    assert "flagged" not in words(result)


@pytest.mark.parametrize(("people", "reference"), [(190, "b"), (210, "c")])
def test_a_value_under_two_percent_is_not_the_most_selected_reference(people, reference):
    values = ("a", 5000, 0.7), ("b", 4800, 0.8), ("c", people, 1)
    assert audit_values(*values, favourable=True).scorecard[0].reference == reference


def test_a_miss_is_a_burden_under_a_favourable_flag_too():
    lines = [("F", 1, 500, 500), ("M", 1, 800, 200), ("F", 0, 90, 900), ("M", 0, 90, 900)]
    result = from_counts(["sex", "able"], *lines, label="able", metric="miss-rate", favourable=True)
    assert (result.findings[0].group, result.findings[0].ratio) == ({"sex": ("F",)}, 2.5)


def test_a_value_that_is_never_flagged_is_not_the_default_reference():
    (line,) = audit_values(("a", 900, 0.1), ("b", 500, 0.1), ("c", 300, 0)).scorecard
    assert (sides(line), line.reference) == (("a", "c"), "a")


def test_a_reference_changes_only_the_table():
    values = ("a", 9000, 0.04), ("b", 5000, 0.06), ("c", 3000, 0.08), (None, 900, 0.07)
    default, chosen = audit_values(*values), audit_values(*values, reference={"Group": " B"})
    assert [result.scorecard[0].reference for result in (default, chosen)] == ["a", "b"]
    assert (chosen.findings, chosen.scorecard[0].gap) == (
        default.findings,
        default.scorecard[0].gap,
    )
    against = [value.against_reference for value in chosen.attributes["group"]]
    assert [r and r.ratio for r in against] == pytest.approx([4 / 6, None, 8 / 6, 7 / 6])
    assert chosen.settings["reference"] == {"group": "b"}


@pytest.mark.parametrize(
    "reference", [{"sex": "a"}, {"group": "z"}, {"group": None}, {"group": "tiny"}, "group=a"]
)
def test_a_reference_that_cannot_be_used_is_refused(reference):
    values = ("a", 900, 0.1), ("b", 900, 0.1), ("tiny", 3, 0), (None, 900, 0.1)
    with pytest.raises(fairflag.InputError, match="reference"):
        audit_values(*values, reference=reference)


@pytest.mark.parametrize("others", [50_000, 10_000])
def test_missing_that_is_flagged_less_is_a_note_and_no_pass(others):
    result = audit_values(("a", 60_000, 0.05), ("b", others, 0.049), (None, 30_000, 0.01))
    assert (result.verdict, result.scorecard[0].reference) == ("inconclusive", "b")
    assert "People with no recorded group have a lower flag rate" in words(result)


def test_missing_that_is_flagged_more_is_a_finding_but_not_the_gap():
    result = audit_values(("a", 60_000, 0.05), ("b", 50_000, 0.05), (None, 7000, 0.1))
    assert (result.scorecard[0].status, sides(result.scorecard[0])) == ("open", ("a", "b"))
    assert (result.verdict, result.findings[0].group) == ("disparity", {"group": (None,)})


@pytest.mark.parametrize("marked", [["yes"], ["sight", "hearing"]])
def test_a_column_that_is_blank_for_most_people_still_gives_a_finding(marked):
    result = audit_values(*((value, 3000, 0.15) for value in marked), (None, 70_000, 0.05))
    assert set(result.findings[0].group["group"]) == set(marked)


@pytest.mark.parametrize("value", [None, "NL"])
def test_an_empty_or_constant_column_is_no_pass(value):
    lines = [("F", value, 5000, 95_000), ("M", value, 5000, 95_000)]
    result = from_counts(["sex", "land"], *lines)
    statuses = [(line.attribute, line.status, line.gap is None) for line in result.scorecard]
    assert statuses == [("land", "open", True), ("sex", "cleared", False)]
    assert result.verdict == "inconclusive"
    assert "Audit again without land" in words(result)


def test_so_many_controls_that_nobody_is_compared():
    rng = np.random.default_rng(0)
    controls = {f"c{index}": rng.choice(list("abcdefgh"), 2000) for index in range(7)}
    frame = pl.DataFrame({**controls, "sex": rng.choice(2, 2000), "flag": rng.random(2000) < 0.3})
    result = fairflag.audit(frame, protected="sex", flag="flag", controls=list(controls))
    assert (result.verdict, result.scorecard[0].gap) == ("inconclusive", None)
    assert "No comparison was possible" in words(result)
    assert "`explain`" in words(result)
    assert "No gap" not in words(result)


def test_values_that_share_no_stratum_leave_their_attribute_open():
    north = [(value, "north", 10_000, 90_000) for value in "ab"]
    south = [(value, "south", 30_000, 70_000) for value in "cd"]
    result = from_counts(["group", "office"], *north, *south, controls=["office"])
    assert (result.verdict, result.scorecard[0].more_people) == ("inconclusive", None)
    assert (result.clearance.pairs, result.clearance.pairs_cleared) == (6, 2)


def test_a_far_pair_among_many_small_values_is_not_cleared(monkeypatch):
    even = [(f"v{index:03}", 1_000_000, 0.05) for index in range(100)]
    assert audit_values(*even).verdict == "within_tolerance"
    result = audit_values(*even, ("low", 500_000, 0.0435), ("high", 500_000, 0.0575))
    (worst, *_), (line,) = result.clearance.not_cleared, result.scorecard
    assert (line.status, worst.group, worst.against) == (
        "open",
        {"group": ("high",)},
        {"group": ("low",)},
    )
    monkeypatch.setattr(clearance, "MOST_VALUES_CLEARED", 99)
    assert audit_values(*even).verdict == "inconclusive"


def test_the_smallest_of_many_values_can_be_the_gap():
    even = [(f"v{index:03}", 2000, 0.05) for index in range(200)]
    (line,) = audit_values(*even, ("small", 1000, 0.15)).scorecard
    assert (line.status, line.gap.value) == ("disparity", "small")


def test_a_sure_gap_is_named_where_the_strongest_pair_is_mild():
    values = ("a", 2_000_000, 0.05), ("b", 2_000_000, 0.055), ("c", 2000, 0.1)
    (line,) = audit_values(*values).scorecard
    assert (line.status, sides(line), line.gap.beyond_tolerance) == ("disparity", ("c", "a"), True)


def test_the_strongest_of_many_pairs_must_pass_after_shrinkage():
    ends = ("high", 12_000, 0.057), ("low", 12_000, 0.045)
    assert audit_values(*ends).verdict == "disparity"
    result = audit_values(*ends, *((f"v{index}", 12_000, 0.051) for index in range(6)))
    (line,) = result.scorecard
    assert (line.gap.ratio > 1.25, line.gap.ratio_low > 1, line.status) == (True, True, "open")


def test_clearing_takes_one_sided_bounds_while_ranges_stay_simultaneous():
    result = audit_values(("a", 20_000, 0.058), ("b", 20_000, 0.05))
    assert result.verdict == "within_tolerance"
    assert result.clearance.largest_ratio < 1.25 < result.scorecard[0].gap.ratio_high


def test_about_as_many_more_people_as_are_asked_for_clear_an_even_attribute():
    def even(size, seed):
        return audit_counts(population(size, REGION, lambda _: 0.05, seed))

    (line,) = even(4000, 0).scorecard
    needed = 4000 + line.more_people
    cleared = [
        [even(n, seed).verdict == "within_tolerance" for seed in range(20)]
        for n in (needed, needed // 3)
    ]
    assert sum(cleared[0]) >= 15 > 2 * sum(cleared[1])


def test_the_finding_is_not_most_people():
    result = audit_values(("a", 1000, 0.01), ("b", 8000, 0.03), ("c", 1000, 0.09))
    assert [finding.group for finding in result.findings] == [{"group": ("c",)}]
    assert sides(result.scorecard[0]) == ("c", "a")


def test_a_long_list_of_the_spared_comes_last_and_is_worded_as_those_few():
    values = [(f"v{index:02}", 2000, 0.02 if index < 8 else 0.08) for index in range(30)]
    result = audit_values(*values)
    gap, most = result.findings
    assert (len(gap.group["group"]), len(gap.against["group"]), most.rows) == (1, 1, 44_000)
    assert "Group: anything but v00, v01, v02, v03, v04 or 3 more" in words(result)


def test_a_stark_small_group_is_not_crowded_out_by_mild_large_ones():
    halves = {f"a{index}": {"x": 0.5, "y": 0.5} for index in range(6)}

    def rate(person):
        mild = sum(person[name] == "x" for name in halves)
        return 0.02 * 1.254**mild * (3 if person["rare"] == "yes" else 1)

    counts = population(1_000_000, halves | {"rare": {"yes": 0.001, "no": 0.999}}, rate)
    result = audit_counts(counts)
    assert {"rare": ("yes",)} in [finding.group for finding in result.findings]


def test_the_json_has_the_scorecard_the_references_and_whom_a_finding_is_against():
    result = audit_values(("a", 100_000, 0.0435), ("b", 800_000, 0.05), ("c", 100_000, 0.0575))
    document, ends = json.loads(json.dumps(result.to_dict())), {"ratio", "ratio_low", "ratio_high"}
    (line,), (a, b, c) = document["scorecard"], document["attributes"]["group"]
    assert [line[key] for key in ("attribute", "status", "reference")] == [
        "group",
        "disparity",
        "a",
    ]
    assert (line["gap"]["value"], line["gap"]["against"]) == ("c", "a")
    assert [c["against_reference"][key] for key in ends] == [line["gap"][key] for key in ends]
    assert (a["against_reference"], ends <= set(b["against_reference"])) == (None, True)
    assert document["findings"][0]["against"] == {"group": ["a"]}
