"""What page one says under weights, clusters, strata, withheld counts and `each`."""

import numpy as np
import pytest
from naive_privacy import exposed
from pages import from_counts, page_of, parsed, rows_of, visible, words

import fairflag
from fairflag.report.audit.scorecard import scorecard_of

CANCELLING = [
    ("F", "North", 2000, 18_000),
    ("M", "North", 1000, 19_000),
    ("F", "South", 1000, 19_000),
    ("M", "South", 2000, 18_000),
]


def page_one(result):
    return visible(page_of(result), ".first-page")


def test_a_gap_inside_one_stratum_is_named_with_its_own_counts():
    result = from_counts(["sex", "office"], *CANCELLING, controls=["office"])
    said = page_one(result)
    assert "Sex: F, compared with M, where office is North. Flagged 2.00 times" in said
    assert "Sex: M, compared with F, where office is South. Flagged 2.00 times" in said
    assert "2,000 of 20,000, against 1,000 of 20,000" in said
    assert "Allowed for differences in office." in said
    assert "where office is North" in result.to_frame()["group"].to_list()[0] + str(result)


def test_gaps_that_vary_too_much_are_not_blamed_on_too_few_people():
    rng = np.random.default_rng(0)
    lines = [
        (sex, f"o{office}", flags := rng.binomial(150, rate), 150 - flags)
        for office in range(300)
        for sex, rate in zip("FM", (0.12, 0.06) if office % 2 else (0.06, 0.12), strict=True)
    ]
    result = from_counts(["sex", "office"], *lines, controls=["office"])
    assert result.verdict == "inconclusive"
    said = page_one(result)
    assert "Varies by office" in said and "Audit each office by itself" in said
    assert "Too few to tell" not in said


def test_a_control_that_was_cut_into_ranges_makes_people_only_similar():
    rng = np.random.default_rng(0)
    table = {"sex": rng.choice([*"FM"], 3000), "pay": rng.normal(size=3000)}
    table |= {"desk": rng.choice([*"ab"], 3000)}
    table["flag"] = rng.random(3000) < np.where(table["sex"] == "F", 0.3, 0.1)
    result = fairflag.audit(table, protected="sex", flag="flag", controls=["pay", "desk"])
    assert "For the same desk, and similar pay, flagged" in page_one(result)


def test_each_gives_one_table_and_one_chart_across_the_values():
    lines = [*CANCELLING, ("F", "Tiny", 1, 2)]
    result = from_counts(["sex", "office"], *lines, each="office")
    page = parsed(page_of(result))
    said = page_one(result)
    assert "Taken together, these people show no disparity" in said
    assert "Within each office. Disparity found in 2 of 3 (North and South)" in said
    assert "Within the limit on average" in said
    assert list(rows_of(page.select_one("#parts table"))) == ["North", "South"]
    assert "Tiny" not in page.text + str(result)


def test_a_tiny_part_is_not_the_whole_less_the_other_parts():
    lines = [*CANCELLING, ("F", "Tiny", 1, 2)]
    disclosure = scorecard_of(from_counts(["sex", "office"], *lines, each="office")).view.disclosure
    people = np.array([flagged + others for *_, flagged, others in lines])
    groups = [
        [
            all(line[["sex", "office"].index(name)] in values for name, values in key)
            for line in lines
        ]
        for key in disclosure.shown
    ]
    assert len(groups) > 4 and not exposed(people, groups)


def test_rates_are_weighted_and_counts_are_of_real_people():
    table = {"sex": np.repeat([*"FFMM"], [200, 200, 100, 300])}
    table["flag"] = np.repeat([1, 0, 1, 0], [200, 200, 100, 300])
    table["job"] = np.tile([*"ab"], 400)
    table["w"] = np.where(table["flag"], 1, 4)
    result = fairflag.audit(table, protected=["sex", "job"], flag="flag", weight="w")
    html = page_of(result)
    assert "2.60 times as often" in page_one(result)
    assert "Weighted rates: 20.0% and 7.7%" in page_one(result)
    assert "the sampling weights in w" in page_one(result)
    counts = rows_of(parsed(html).select_one(".counts"))
    assert counts["F"] == {"People": "400", "Flagged": "200", "Weighted rate": "20.0%"}
    assert "20.0% 100 of 200" in visible(html, ".heat")
    assert result.to_frame()["rate"][0] == pytest.approx(0.2, abs=1e-3)


def test_withheld_counts_give_the_span_of_the_ratio():
    table = {"area": [*"aabb"], "sex": [*"FMFM"], "n": [1000] * 4, "k": ["200", "100", "*", "*"]}
    roles = {"protected": "sex", "count": "n", "flagged_count": "k", "withheld": "1-9"}
    said = page_one(fairflag.audit(table, **roles))
    assert f"withheld counts alone could make it {201 / 109:.2f} to {209 / 101:.2f}" in said
    assert "each withheld count being anything from 1 to 9" in said


def test_clusters_are_said_to_be_allowed_for():
    rng = np.random.default_rng(0)
    table = {"sex": rng.choice([*"FM"], 900), "desk": rng.integers(30, size=900)}
    table["flag"] = rng.random(900) < 0.2
    result = fairflag.audit(table, protected="sex", flag="flag", cluster="desk")
    for said in (page_one(result), words(result)):
        assert "decisions going together within each desk (30 in all)" in said


def test_too_many_unrecorded_values_prevent_a_pass_and_page_one_says_what_would_overturn_it():
    result = from_counts(["sex"], ("F", 4000, 36_000), ("M", 4000, 36_000), (None, 2000, 18_000))
    said = page_one(result)
    assert "Too many not recorded" in said and "Sex is not recorded for 20.0% of the people" in said
    # Among the unrecorded, rates of 0.1556 and 0.0444 take the whole to 0.1111 and 0.0889.
    assert "were 3.50, the whole gap would be at the limit" in said
    assert "Find the missing sex" in said


def test_impact_ratios_are_crossed_and_say_whom_the_two_percent_rule_passed_over():
    races = {"A": (400, 600), "B": (280, 720), "Few": (14, 1), None: (10, 40)}
    lines = [(race, sex, *counts) for race, counts in races.items() for sex in "FM"]
    result = from_counts(["race", "sex"], *lines, favourable=True)
    section = parsed(page_of(result)).select_one("#impact-ratios")
    crossed = rows_of(section.select("table")[-1])
    assert (crossed["B, F"]["Impact ratio"], crossed["B, F"]["Below 0.8"]) == ("0.70", "yes")
    assert (crossed["A, M"]["Impact ratio"], crossed["A, M"]["Below 0.8"]) == ("1.00", "no")
    assert "People with no recorded race or sex: 100." in section.text
    assert "passes over the most selected of all (race: Few)" in page_one(result)
    assert "the lowest impact ratio is 0.70" in page_one(result)


def test_a_high_hit_rate_is_told_as_a_hit_rate_too():
    lines = [("F", 1, 600, 0), ("F", 0, 400, 0), ("M", 1, 900, 0), ("M", 0, 100, 0)]
    result = from_counts(["sex", "fraud"], *lines, label="fraud", metric="false-discovery-rate")
    assert "The hit rate is 0.67 times as high" in page_one(result)


def test_events_are_told_per_resident_and_may_outnumber_them():
    places = {"area": ["in", "in", "out", "out"], "sex": [*"FMFM"]}
    events = places | {"n": [300, 1200, 400, 900]}
    residents = places | {"people": [1000, 800, 20_000, 20_000]}
    roles = {"protected": "sex", "count": "n", "controls": "area", "row_word": "stops"}
    result = fairflag.audit(events, **roles, population=residents, population_count="people")
    said = page_one(result)
    assert "2,800 stops among 41,800 residents" in said
    assert "where area is in. There were 5.00 times as many stops per resident" in said
    assert "Rates: 1,500 per 1,000 and 300 per 1,000" in said
    assert "the ranges are too narrow" in said and "%" not in said.replace("95%", "")
    assert result.present("page").summary.statements[0].subject == "Sex: M, compared with F"
