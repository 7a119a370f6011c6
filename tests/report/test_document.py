"""One rule for small groups across several results."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_privacy import exposed
from pages import parsed, rows_of, visible

import fairflag
from fairflag.report.audit.scorecard import scorecard_of
from fairflag.report.privacy.document import under_one_rule

COUNTS = {"count": "n", "flagged_count": "k"}


def table_of(columns, *lines):
    return pl.DataFrame(lines, [*columns, "n", "k"], orient="row")


def together(table, *parts, command=fairflag.audit):
    return under_one_rule([command(table, **COUNTS, **part) for part in parts], table)


def shown_rows(part, table):
    """The rows of the table in each group whose flags a part shows."""
    conditions = [text.split("!=") for text in part.settings.get("where", ())]
    is_kept = np.all(
        [table["n"] > 0, *(table[name] != value for name, value in conditions)], axis=0
    )
    for key in scorecard_of(part).view.disclosure.shown:
        yield np.all([is_kept, *(table[name].is_in(values) for name, values in key)], axis=0)


def test_two_parts_that_differ_by_three_people_do_not_give_their_flags():
    table = table_of(["sex", "desk"], ("F", "a", 500, 91), ("M", "a", 500, 50), ("F", "b", 3, 2))
    parts = {"protected": "sex"}, {"protected": "sex", "where": "desk!=b"}
    whole, most = together(table, *parts)
    assert "93 of 503" in visible(whole.to_html())
    for text in (visible(most.to_html()), str(most)):
        assert "91" not in text and "141" not in text and "18.2%" not in text
    assert "91 of 500" in visible(fairflag.audit(table, **COUNTS, **parts[1]).to_html())


def test_an_attribute_of_one_part_is_not_subtracted_from_that_of_another():
    lines = [("Europe", "NL", 800, 40), ("Europe", "DE", 700, 90), ("Asia", "India", 900, 45)]
    lines += [("Africa", "Morocco", 200, 17), ("Africa", "Eritrea", 1, 1), ("Asia", "Nepal", 9, 2)]
    table = table_of(["region", "country"], *lines)
    parts = together(table, {"protected": "region"}, {"protected": "country"})
    people = table["n"].to_numpy()
    assert not exposed(people, [rows for part in parts for rows in shown_rows(part, table)])
    apart = [fairflag.audit(table, **COUNTS, protected=name) for name in ("region", "country")]
    assert exposed(people, [rows for part in apart for rows in shown_rows(part, table)])


@settings(max_examples=12)
@given(st.lists(st.sampled_from([0, 1, 4, 40]), min_size=8, max_size=8))
def test_nothing_about_a_few_people_follows_from_parts_of_any_shape(sizes):
    kinds = [(sex, job, desk) for sex in "FM" for job in "pq" for desk in "abc"]
    sizes = iter(sizes)
    people = [200 if desk == "a" else next(sizes) for *_, desk in kinds]
    lines = [(*kind, n, n // 3) for kind, n in zip(kinds, people, strict=True)]
    table = table_of(["sex", "job", "desk"], *lines)
    parts = together(
        table,
        {"protected": ["sex", "job"]},
        {"protected": "sex", "where": "desk!=b", "controls": "job"},
        {"protected": "job", "each": "desk"},
    )
    shown = [rows for part in parts for rows in shown_rows(part, table)]
    assert not exposed(table["n"].to_numpy(), shown)


def test_the_size_of_a_later_stage_does_not_give_a_hidden_count_of_flags():
    # Of each race, so many were stopped and let go, frisked in vain, and frisked with a find.
    stages = {"A": (500, 300, 90), "B": (600, 150, 50), "C": (40, 25, 12), "Rare": (3, 2, 1)}
    lines = [
        (race, frisked, found, people)
        for race, counts in stages.items()
        for (frisked, found), people in zip([(0, 0), (1, 0), (1, 1)], counts, strict=True)
    ]
    table = pl.DataFrame(lines, ["race", "frisked", "found", "n"], orient="row")
    roles = {"protected": "race", "count": "n"}
    frisks = fairflag.audit(table, **roles, flag="frisked")
    finds = fairflag.audit(table, **roles, flag="found", where="frisked=1")
    assert rows_of(parsed(finds.to_html()).select_one(".values"))["C"]["People"] == "37"
    for part in under_one_rule([frisks, finds], table):
        values = rows_of(parsed(part.to_html()).select_one(".values"))
        assert values["A"]["People"] in ("890", "390") and "37" not in str(values)
        assert "held by 3 people" not in str(part)


@pytest.mark.parametrize("role", ["each", "protected"])
def test_the_sizes_of_groups_that_a_flag_makes_do_not_give_a_hidden_count(role):
    # Frisks of women and of men are shown, so the total would give those of the other three.
    stages = {"F": (500, 40, 300, 90), "M": (600, 0, 150, 50), "X": (1, 0, 1, 1)}
    lines = [
        (sex, frisked, found, people)
        for sex, counts in stages.items()
        for (frisked, found), people in zip(product((0, 1), repeat=2), counts, strict=True)
    ]
    table = pl.DataFrame(lines, ["sex", "frisked", "found", "n"], orient="row")
    frisks = fairflag.audit(table, protected="sex", count="n", flag="frisked")
    grouping = {"protected": "sex", role: "frisked"}
    finds = fairflag.audit(table, **grouping, count="n", flag="found")
    frisks, finds = under_one_rule([frisks, finds], table)
    assert "390 of 930" in visible(frisks.to_html())
    for text in (visible(finds.to_html()), str(finds)):
        assert not re.search(r"\b(592|1,141)\b", text)


def test_a_comparison_of_the_flag_in_use_is_not_subtracted_from_its_audit():
    lines = [("F", "a", 500, 91), ("M", "a", 500, 50), ("F", "b", 3, 2)]
    rows = [(sex, desk, int(row < k)) for sex, desk, n, k in lines for row in range(n)]
    table = pl.DataFrame(rows, ["sex", "desk", "alert"], orient="row")
    table = table.with_columns(other=pl.col("alert").shift(20, fill_value=0))
    whole = fairflag.audit(table, protected="sex", flag="alert")
    most = fairflag.compare(
        table, protected="sex", flag=["alert", "other"], methods=[], where="desk=a"
    )
    assert "18.2%" in visible(most.to_html())
    whole, most = under_one_rule([whole, most], table)
    assert "93 of 503" in visible(whole.to_html())
    for text in (visible(most.to_html()), str(most)):
        assert not re.search(r"\b(91|141|18\.2%)", text)


def test_two_trends_are_not_subtracted_period_by_period():
    lines = [(sex, month, "a", 300, 30 + month) for sex in "FM" for month in range(6)]
    lines += [("F", month, "b", 4, 1) for month in range(6)]
    table = table_of(["sex", "month", "desk"], *lines)
    parts = (
        {"protected": "sex", "by": "month"},
        {"protected": "sex", "by": "month", "where": "desk!=b"},
    )
    whole, most = (
        part.remembered("periods", None) for part in together(table, *parts, command=fairflag.trend)
    )
    [comparison, *_] = fairflag.trend(table, **COUNTS, **parts[0]).groups
    assert all(whole.shows(comparison, month) for month in range(6))
    assert not any(most.shows(comparison, month) for month in range(6))


def test_the_new_york_stages_keep_the_comparison_that_the_reader_came_for(data_folder):
    path = data_folder / "nypd/stages_2020.csv"
    roles = {"protected": ["race", "sex"], "count": "stops", "reference": {"race": "WHITE"}}
    roles["derive"] = ["hit=yes if weapon=Y", "hit=yes if contraband=Y", "hit=no"]
    parts = [
        {"flag": "frisked", "each": "borough"},
        {"flag": "searched"},
        {"flag": "hit", "where": "frisked=Y"},
    ]
    results = under_one_rule([fairflag.audit(path, **roles, **part) for part in parts], path)
    frisks, searches, finds = (
        dict(result.present("page").summary.figures)["Race: BLACK, compared with WHITE"]
        for result in results
    )
    assert frisks.startswith("Frisked 1.51") and searches.startswith("Searched 0.96")
    assert "755 of 3,109, against 82 of 329" in finds


def test_the_results_themselves_are_left_as_they_were():
    table = table_of(["sex", "desk"], ("F", "a", 500, 91), ("M", "a", 500, 50), ("F", "b", 3, 2))
    most = fairflag.audit(table, **COUNTS, protected="sex", where="desk!=b")
    frontier = fairflag.frontier(table, **COUNTS, protected="sex")
    _, bound = under_one_rule([frontier, most], table)
    assert "141 of 1,000" in str(most) and "141" not in str(bound)


def test_another_table_is_refused():
    table = table_of(["sex"], ("F", 500, 91), ("M", 500, 50))
    results = [fairflag.audit(table, **COUNTS, protected="sex")] * 2
    with pytest.raises(fairflag.InputError, match="its own table"):
        under_one_rule(results, table.with_columns(n=100))
