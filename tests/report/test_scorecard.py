"""Page one of an audit, and the user's own words on it."""

import shlex

import pages
import pytest
from click.testing import CliRunner
from pages import from_counts, html_of, page_of, parsed, rows_of, visible

import fairflag
from fairflag.cli import main

CODED = "X2,Y,n\n1,1,700\n1,0,300\n2,1,400\n2,0,600\n"
SETTINGS = """
protected = ["X2"]
flag = "Y"
count = "n"
title = "Searches in <b>2020</b>"
flag-word = "searched"
row-word = "stops"
column-labels = { X2 = "sex" }
value-labels = { X2 = { 1 = "male", 2 = "female" } }
"""


def statuses(html):
    rows = parsed(html).select(".scorecard .row")
    return {row.select_one(".label > span").text: row.select_one(".status").text for row in rows}


@pytest.mark.parametrize("protected", [["race"], ["race", "sex"]])
def test_a_reader_of_the_frisks_report_learns_the_gap_at_once(data_folder, protected):
    roles = {"flag": "frisked", "count": "stops", "controls": ["borough"]}
    result = fairflag.audit(data_folder / "nypd/frisks_2020.csv", protected=protected, **roles)
    html = page_of(result)
    said = visible(html, ".verdict")
    assert "Race: BLACK, compared with WHITE. For the same borough, frisked 1.42 times" in said
    assert "Raw rates: 57.9% and 38.4%" in said
    assert "raw 1.51" in visible(html, ".scorecard")
    assert "may be reversed" in pages.words(result)
    assert "reversed" not in visible(html)


@pytest.mark.parametrize("case", [*pages.AUDITS, pages.explanation, pages.trend])
def test_page_one_names_no_option(case):
    assert "--" not in visible(html_of(case), ".first-page")


def test_each_attribute_has_a_status_and_one_in_a_finding_gets_no_pass():
    assert set(statuses(html_of(pages.coin_flips)).values()) == {"Too few to tell"}
    assert statuses(html_of(pages.within)) == {"Sex: F, compared with M": "Within the limit"}
    kinds = [(a, b) for a in "ab" for b in "cd"]
    lines = [(*kind, 3000 if kind in (kinds[0], kinds[3]) else 1000, 9000) for kind in kinds]
    x, y, *groups = statuses(page_of(from_counts(["x", "y"], *lines))).values()
    assert x == y == "Within the limit by itself"
    assert set(groups) == {"Above the limit"}


def test_the_users_words_come_from_a_settings_file_and_change_no_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(CODED, encoding="utf-8")
    (tmp_path / "policy.toml").write_text(SETTINGS, encoding="utf-8")
    run = CliRunner().invoke(main, "audit in.csv --config policy.toml --report a.html")
    html = (tmp_path / "a.html").read_text(encoding="utf-8")
    said = "Sex: male, compared with female. Searched 1.75 times as often"
    assert said in pages.words(run.stdout) and said in visible(html, ".verdict")
    assert parsed(html).h1.text == "Searches in <b>2020</b>"
    assert not {"flagged", "people", "X2"} & set(visible(html, ".first-page").split())
    _, *command = shlex.split(parsed(html).select("#record dd")[-1].text)
    CliRunner().invoke(main, [*command, "--report", "b.html"])
    assert (tmp_path / "b.html").read_text(encoding="utf-8") == html
    roles = {"protected": "X2", "flag": "Y", "count": "n"}
    labelled = fairflag.audit("in.csv", **roles, value_labels={"X2": {1: "male"}}, flag_word="x")
    assert labelled.findings == fairflag.audit("in.csv", **roles).findings


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ({"value_labels": {"sex": {"F": "M"}}}, "two things one name"),
        ({"value_labels": {"sex": "women"}}, "needs a mapping"),
        ({"column_labels": {"sx": "Sex"}}, "no column 'sx'. Its columns, nearest first: 'sex'"),
        ({"value_labels": {"gender": {"F": "women"}}}, "value_labels`, the table has no column"),
        ({"value_labels": {"sex": {"M": "men", "W": "women"}}}, "nearest without a label is 'F'"),
        ({"title": 2020}, "needs text"),
    ],
)
def test_words_that_would_mislead_are_refused(words, cause):
    with pytest.raises(fairflag.InputError, match=cause):
        from_counts(["sex"], ("F", 140, 860), ("M", 100, 900), **words)


def test_an_intersection_is_stated_before_the_gaps_that_it_causes():
    kinds = [(a, b, c) for a in "ab" for b in "cd" for c in "ef"]
    lines = [(*kind, 4000 if kind == kinds[0] else 1000, 9000) for kind in kinds]
    html = page_of(from_counts(["x", "y", "z"], *lines))
    assert list(statuses(html).values()) == ["Above the limit"] * 4
    assert "X: a, y: c and z: e, compared with everyone else. Flagged 3.08" in visible(
        html, ".statement"
    )


def test_a_gap_in_rejections_is_not_read_as_one_in_approvals():
    lines = ("F", 900, 100), ("M", 980, 20)
    html = page_of(from_counts(["sex"], *lines, favourable=True, flag_word="approved"))
    said = visible(html, ".verdict")
    assert "Approved 0.92 times as often" in said
    assert "Seen the other way, the share not approved is 5.00 times as high" in said
    own, other = parsed(html).select(".ranges")
    assert [chart.select_one(".figure b").text for chart in (own, other)] == ["0.92", "5.00"]
    assert statuses(html) == {
        "Sex: F, compared with M": "Beyond the limit for the share not approved"
    }


def test_a_favourable_audit_plots_real_impact_ratios_and_names_the_rule(data_folder):
    path = data_folder / "law/law_school_clean.csv"
    result = fairflag.audit(path, protected="race", flag="pass_bar", favourable=True)
    html = page_of(result)
    assert visible(html, ".scorecard .figure b") == "0.78"
    assert "Impact ratio" in visible(html, ".scorecard")
    assert "This is the four-fifths rule" in visible(html, ".first-page")


def test_the_headline_the_scorecard_and_the_first_finding_give_one_figure():
    result = from_counts(
        ["race"], ("A", 600, 1400), ("B", 200, 1800), ("C", 220, 1780), ("D", 240, 1760)
    )
    assert result.findings[0].against is None and round(result.findings[0].ratio, 2) == 2.73
    html = page_of(result)
    for part in (".statement", ".scorecard .row", ".finding"):
        assert "3.00" in visible(html, part)
    counts = rows_of(parsed(html).select_one(".counts"))
    assert {name: row["Flagged"] for name, row in counts.items()} == {"A": "600", "B": "200"}
    assert "2.73" not in visible(html)


def test_comparisons_with_a_named_reference_lead_and_a_stronger_gap_follows():
    races = {"A": 1.02, "B": 1, "C": 0.98}
    lines = [
        (race, sex, round(flags * times), 9000)
        for race, times in races.items()
        for sex, flags in (("F", 1500), ("M", 500))
    ]
    summary = from_counts(["race", "sex"], *lines, reference={"race": "B"}).present("page").summary
    assert [each.subject for each in summary.statements] == [
        "Race: A, compared with B",
        "Race: C, compared with B",
        "Sex: F, compared with M",
    ]
    assert summary.conclusion.endswith("by sex.")
    assert summary.figures[0][1].endswith(
        "2,040 of 20,040, against 2,000 of 20,000. Within the limit."
    )


def test_a_real_gap_that_is_not_settled_is_called_real():
    summary = from_counts(["sex"], ("F", 1190, 8810), ("M", 1000, 9000)).present("page").summary
    assert summary.title == "Inconclusive"
    assert summary.conclusion.endswith(
        "of about 1.19. These data cannot show whether it is within the limit of 1.25."
    )
    assert summary.next_step.startswith("Collect about")


def test_more_people_are_not_said_to_clear_an_estimate_above_the_limit():
    summary = from_counts(["sex"], ("F", 40, 260), ("M", 30, 270)).present("page").summary
    assert summary.title == "Inconclusive"
    assert "more people would confirm a disparity" in summary.next_step


def test_a_value_that_is_not_recorded_is_no_side_of_a_headline():
    result = from_counts(["sex"], ("F", 100, 900), ("M", 100, 900), (None, 60, 90))
    summary = result.present("page").summary
    assert result.verdict == "disparity" and not summary.statements
    assert "only for people with no recorded sex" in summary.conclusion


def test_the_hit_rate_test_says_how_often_flags_proved_right():
    lines = [("F", 1, 100, 0), ("F", 0, 900, 0), ("M", 1, 300, 0), ("M", 0, 700, 0)]
    result = from_counts(["sex", "fraud"], *lines, label="fraud", metric="false-discovery-rate")
    said = visible(page_of(result), ".first-page")
    assert "The hit rate is 0.33 times as high" in said and "Hit rates: 10.0% and 30.0%" in said
    assert "This is the hit-rate test" in said


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "more than 1.25 times another's. This is fairflag's default"),
        (
            {"tolerance": 1.5},
            "more than 1.5 times another's. This limit was chosen by whoever made",
        ),
    ],
)
def test_page_one_says_what_the_limit_is_and_who_chose_it(settings, said):
    result = from_counts(["sex"], ("F", 140, 860), ("M", 100, 900), **settings)
    assert said in visible(page_of(result), ".first-page")


@pytest.mark.parametrize("case", pages.AUDITS)
def test_every_audit_says_what_was_found_how_sure_that_is_and_what_to_do(case):
    summary = pages.result_of(case).present("page").summary
    said = visible(html_of(case), ".verdict")
    for sentences in (summary.conclusion, summary.sureness, summary.next_step):
        assert sentences.endswith(".") and sentences in said
    assert summary.figures


def test_a_label_may_be_for_an_unused_column_or_for_a_value_that_was_left_out():
    table = {"race": ["Black", "White", "Asian"], "n": [500] * 3, "k": [50] * 3, "year": [1] * 3}
    roles = {"protected": "race", "count": "n", "flagged_count": "k", "where": "race!=Asian"}
    labels = {
        "column_labels": {"year": "Year"},
        "value_labels": {"race": {"Asian": "A", "White": "W"}},
    }
    assert "against W" in str(fairflag.audit(table, **roles, **labels))
    with pytest.raises(fairflag.InputError, match="nearest without a label is 'Black'"):
        fairflag.audit(table, **roles, value_labels={"race": {"Blak": "B"}})


def test_a_gap_whose_range_is_inside_the_limit_is_not_called_open_for_a_smaller_groups_sake():
    lines = ("F", 11_000, 89_000), ("M", 10_000, 90_000), ("X", 3, 27)
    result = from_counts(["sex"], *lines)
    summary = result.present("page").summary
    assert "cannot show whether all are within" in summary.conclusion
    assert statuses(page_of(result)) == {"Sex: F, compared with M": "Not settled as a whole"}
    assert summary.statements[0].text.endswith("Not settled as a whole.")


def test_gaps_in_combinations_get_a_sentence_of_their_own(data_folder):
    path = data_folder / "compas/compas-scores-two-years.csv"
    roles = {"protected": ["sex", "race", "age"], "score": "decile_score", "threshold": 5}
    said = pages.words(fairflag.audit(path, bins={"age": [25, 45]}, **roles))
    assert "were flagged, by race and by age. Another is by age, race and sex together." in said
    assert "Others are in combinations of age, race and sex." in pages.words(
        fairflag.audit(path, **roles)
    )


def test_the_gap_that_could_go_unseen_is_the_end_of_the_range_beside_it():
    counts = {"sex": ["F", "M"], "people": [67, 310], "alerts": [11, 68]}
    result = fairflag.audit(counts, protected="sex", count="people", flagged_count="alerts")
    end = f"{result.scorecard[0].gap.ratio_high:.2f}"
    assert result.clearance.largest_ratio < float(end)
    assert f" to {end})" in pages.words(result)
    assert f"A gap of up to {end} times could have gone unseen" in pages.words(result)


def test_a_parts_strongest_disparity_leads_with_the_burdened(data_folder):
    roles = {"protected": "origin", "count": "students", "flag": "selected"}
    result = fairflag.audit(data_folder / "duo/selections_2014.csv", each="risk_category", **roles)
    said = visible(page_of(result))
    assert "Origin: Outside Europe, compared with Europe" in said
    assert "Origin: Europe, compared with Netherlands" not in said
    assert "A count here is 0" in said


def test_a_gap_inside_strata_is_told_apart_from_an_overall_one(data_folder):
    roles = {"protected": ["race", "sex"], "flag": "frisked", "count": "stops"}
    result = fairflag.audit(data_folder / "nypd/stages_2020.csv", controls="precinct", **roles)
    assert "by sex. Another is by race within at least one precinct." in pages.words(result)


def test_advice_to_collect_more_people_allows_for_clusters(data_folder):
    path = data_folder / "nypd/stages_2020.csv"
    roles = {"protected": ["race", "sex"], "flag": "searched", "count": "stops"}
    advice = "More from the same precinct would count for less"
    assert advice in pages.words(fairflag.audit(path, cluster="precinct", **roles))
    assert advice not in pages.words(fairflag.audit(path, **roles))
