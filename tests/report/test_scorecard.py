"""Page one of an audit, and the user's own words on it."""

import shlex

import pages
import pytest
from click.testing import CliRunner
from pages import from_counts, html_of, page_of, parsed, visible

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
    return {row.span.text: row.select_one(".status").text for row in rows}


@pytest.mark.parametrize("protected", [["race"], ["race", "sex"]])
def test_a_reader_of_the_frisks_report_learns_the_gap_at_once(data_folder, protected):
    roles = {"flag": "frisked", "count": "stops", "controls": ["borough"]}
    result = fairflag.audit(data_folder / "nypd/frisks_2020.csv", protected=protected, **roles)
    html = page_of(result)
    said = visible(html, ".verdict")
    assert "Comparing people with the same borough" in said
    assert "BLACK were frisked 1.42 times as often as those whose race is WHITE" in said
    assert "raw 1.51" in visible(html, ".scorecard")
    assert "may be reversed" in pages.words(result)
    assert "reversed" not in visible(html, ".first-page")


@pytest.mark.parametrize("case", [*pages.AUDITS, pages.explanation, pages.trend])
def test_page_one_names_no_option(case):
    assert "--" not in visible(html_of(case), ".first-page")


def test_each_attribute_has_a_status_and_one_in_a_finding_gets_no_pass():
    assert set(statuses(html_of(pages.coin_flips)).values()) == {"Cannot tell"}
    assert statuses(html_of(pages.within)) == {"Sex: F against everyone else": "Within tolerance"}
    kinds = [(a, b) for a in "ab" for b in "cd"]
    lines = [(*kind, 3000 if kind in (kinds[0], kinds[3]) else 1000, 9000) for kind in kinds]
    x, y, *groups = statuses(page_of(from_counts(["x", "y"], *lines))).values()
    assert x == y == "Disparity only in combination"
    assert set(groups) == {"Disparity"}


def test_the_users_words_come_from_a_settings_file_and_change_no_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(CODED, encoding="utf-8")
    (tmp_path / "policy.toml").write_text(SETTINGS, encoding="utf-8")
    run = CliRunner().invoke(main, "audit in.csv --config policy.toml --report a.html")
    html = (tmp_path / "a.html").read_text(encoding="utf-8")
    said = "Stops where sex is male were searched 1.75 times as often as those where sex is female"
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
    assert list(statuses(html).values()) == ["Disparity"] * 4
    assert "x is a, y is c and z is e were flagged 3.08 times" in visible(html, ".headline")


def test_a_gap_in_rejections_is_not_read_as_one_in_approvals():
    lines = ("F", 900, 100), ("M", 980, 20)
    html = page_of(from_counts(["sex"], *lines, favourable=True, flag_word="approved"))
    assert "whose share not approved is 0.20 times as high" in visible(html, ".verdict")
    assert "0.20" in visible(html, ".figure") and "inverse" in visible(html, ".figure")
    assert "as often approved" not in visible(html, ".scorecard")
