from itertools import combinations
from unittest.mock import patch

import numpy as np
import pages
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pages import from_counts, html_of, page_of, parsed, result_of, rows_of

import fairflag
from fairflag.cli import main
from fairflag.report import privacy
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.scorecard import by_importance
from fairflag.report.audit.values import value_table
from fairflag.report.audit.view import AuditView
from fairflag.report.console import render, report_blocks
from fairflag.report.descriptor_wording import rounded
from fairflag.report.privacy import Disclosure

SIZES = st.sampled_from([0, 1, 4, 9, 10, 30, 200])
RATES = st.sampled_from([0, 0.1, 0.5, 1])


def exposed(people, groups, least=10):
    """The sets of fewer than `least` people about whom alone some combination of sums tells."""
    sums = np.array([np.ones(len(people)), *groups], float)
    small, rank = np.flatnonzero(people < least), np.linalg.matrix_rank(sums)
    return [
        cells
        for size in range(1, 5)
        for cells in map(list, combinations(small, size))
        if people[cells].sum() < least and np.linalg.matrix_rank(np.delete(sums, cells, 1)) < rank
    ]


@given(st.lists(SIZES.filter(bool), min_size=2, max_size=9), st.integers(0, 10**6))
def test_no_combination_of_released_sums_is_about_a_few_people(sizes, seed):
    random, people = np.random.default_rng(seed), np.array([*sizes, 50])
    groups = dict(enumerate(random.random((12, len(people))) < 0.4))
    disclosure = Disclosure(people, random.binomial(people, 0.3), 10)
    shown = disclosure.release({key: groups[key] for key in range(6)}, essential=[3, 1])
    shown += disclosure.release({key: groups[key] for key in range(6, 12)})
    assert not exposed(people, [groups[key] for key in shown])


@pytest.mark.parametrize(("strays", "is_safe"), [(0, True), (1, False), (9, False), (10, True)])
def test_a_sample_of_a_large_table_misses_no_few_people(strays, is_safe):
    """Three columns of 0 and 1 add up to 1, but for the strays."""
    random = np.random.default_rng(strays)
    kinds, others = random.integers(3, size=40_000), random.random((20, 40_000)) < 0.3
    kinds[random.choice(len(kinds), strays, replace=False)] = 3
    groups = dict(enumerate([*(kinds == kind for kind in range(3)), *others]))
    shown = Disclosure(np.ones(len(kinds)), others[0], 10).release(groups, first=list(groups))
    assert set(groups) - set(shown) == (set() if is_safe else {2})


def test_a_small_table_with_many_attributes_hides_nothing_needlessly():
    random = np.random.default_rng(0)
    columns = random.integers(5, size=(6, 200))
    groups = {(at, code): columns[at] == code for at in range(6) for code in range(5)}
    assert len(Disclosure(np.ones(200), random.random(200) < 0.3, 10).release(groups)) == 30


def test_groups_past_the_limit_are_the_smallest_and_are_not_shown(monkeypatch):
    monkeypatch.setattr(privacy, "MOST_GROUPS", 2)
    people = np.array([20, 50, 30, 40])
    assert Disclosure(people, people // 2, 10).release({at: [at] for at in range(4)}) == [1, 3]


def printed_groups(result):
    """The cells of every group whose flags the page gives, read from its tables and heat map."""
    cells, view, page = result.cells, AuditView(result), parsed(page_of(result, descriptors=True))
    columns = {
        attribute.name: np.array(attribute.values)[codes]
        for attribute, codes in zip(cells.attributes, cells.codes.T, strict=True)
    }

    def inside(group):
        return np.all([np.isin(columns[name], group[name]) for name in group], axis=0)

    def lines(name, labels):
        own = [columns[name] == label for label in labels]
        return [line if line.any() else ~np.any(own, axis=0) for line in own]

    for table in page.select("table.values"):
        rows = rows_of(table)
        yield from lines(table.th.text, [at for at in rows if rows[at]["Flagged"] != "hidden"])
    for finding, card in zip(result.findings, page.select("#findings .finding"), strict=True):
        counts, *details = card.select("table")
        if "hidden" not in counts.text:
            yield from map(inside, filter(None, (finding.group, finding.against)))
        for table in details[:1]:
            parts = zip(finding.parts, table.select("tbody tr"), strict=True)
            yield from (inside(part.group) for part, row in parts if "hidden" not in row.text)
    labels = {heading.text for heading in page.select("tbody th")}
    for group in (*result.minor_differences, *result.clearance.not_cleared):
        if view.label(group, rest=view.rest) in labels:
            yield from map(inside, filter(None, (group.group, group.against)))
    details = {row.span.text: row.small.text for row in page.select(".scorecard .label")}
    for line in result.scorecard:
        values = [line.gap.value, line.gap.against] if line.gap else []
        if details.get(f"{line.attribute.capitalize()}: {' against '.join(values)}"):
            yield from (inside({line.attribute: [value]}) for value in values)
    said, tests = page.select_one("#descriptors").text, result.descriptor_tests
    for each in [*tests.frontier.points, *(setting.result for setting in tests.settings)]:
        if any(form.format(each.descriptor) in said for form in ("“{}” covers", "Found: {}.")):
            yield each.descriptor.covers(cells)
    shaded = page.select(".heat tbody tr")
    if shaded:
        heat = heat_map(AuditView(result), by_importance(view))
        where = heat.title.partition(", where ")[2].partition(" is ")[0]
        among = inside({where: result.findings[0].group[where]}) if where else True
        across = lines(heat.column_name, heat.column_labels)
        for down, row in zip(lines(heat.row_name, heat.row_labels), shaded, strict=True):
            cells_shown = zip(across, row.select("td"), strict=True)
            yield from (among & down & line for line, cell in cells_shown if cell.small)


@patch("fairflag.report.svg.inline_svg", lambda plot: "")  # No count is read from a plot here.
@settings(max_examples=25)
@given(st.lists(st.tuples(SIZES, RATES), min_size=10, max_size=10))
def test_no_small_group_follows_from_a_page_of_nested_attributes(counts):
    lines = [
        (f"r{at // 4}", f"c{at // 2}", "FM"[at % 2], k := round(size * rate), size - k)
        for at, (size, rate) in enumerate([*counts, (300, 0.1), (40, 0.2)])
        if size
    ]
    result = from_counts(["region", "country", "sex"], *lines)
    assert not exposed(result.cells.rows, list(printed_groups(result)))


def test_a_region_less_a_country_is_not_one_person():
    lines = [("Europe", "NL", 40, 760), ("Europe", "DE", 15, 285), ("Africa", "Morocco", 10, 190)]
    lines += [("Africa", "Eritrea", 1, 0), ("Asia", "India", 8, 142), ("Asia", "Nepal", 0, 9)]
    result = from_counts(["region", "country"], *lines)
    hidden = AuditView(result).disclosure.hidden
    assert hidden == {"region": set(), "country": {"Morocco", "Eritrea", "India", "Nepal"}}
    for text in (pages.visible(page_of(result)), str(result)):
        assert "Eritrea" not in text and "Nepal" not in text


def test_a_finding_and_two_margins_are_not_one_person():
    lines = [("F", "A", 192, 442), ("F", "B", 26, 509), ("M", "A", 20, 365), ("M", "B", 1, 0)]
    result = from_counts(["sex", "origin"], *lines)
    assert AuditView(result).disclosure.shows(result.findings[0])
    assert not exposed(result.cells.rows, list(printed_groups(result)))


def test_a_few_missing_values_hide_no_large_cell_of_the_heat_map():
    lines = [(job, sex, 60 if job == "a" else 15, 90) for job in "abc" for sex in "FM"]
    result = from_counts(["job", "sex"], *lines, *((job, None, 1, 4) for job in "abc"))
    heat = heat_map(view := AuditView(result), by_importance(view))
    assert all(cell.detail for row in heat.cells for cell in row)
    assert {*heat.row_labels, *heat.column_labels} == {*"abcF", "M or (missing)"}


def test_fit_and_the_descriptor_commands_hide_a_group_of_two(tmp_path):
    sexes = ["F"] * 120 + ["M"] * 78 + ["Xenia"] * 2
    table = pl.DataFrame({"sex": sexes, "paid": np.random.default_rng(0).normal(size=200)})
    table.with_columns(alert=pl.col("sex") == "Xenia").write_csv(path := tmp_path / "in.csv")

    def run(command, *words):
        result = CliRunner().invoke(main, [command, str(path), "--protected", "sex", *words])
        assert result.exit_code == 0, result.output
        return pages.words(result.stdout)

    fitted = run("fit", "--method", "isolation-forest", "-o", str(tmp_path / "model"))
    assert "M or 1 other value 80 " in fitted
    for command in ("descriptor", "frontier"):
        assert "Xenia" not in fitted + run(command, "--flag", "alert", "--no-chance")
        assert "Xenia" in run(command, "--flag", "alert", "--no-chance", "--min-group", "1")


def test_a_zero_that_may_be_withheld_is_pointed_out_beside_its_finding():
    table = {"sex": [*"FFMM"], "alert": [1, 0, 1, 0], "n": [90, 0, 64, 38]}
    result = fairflag.audit(table, protected="sex", flag="alert", count="n")
    assert "may stand for a small one" in pages.visible(page_of(result), ".finding")
    assert "may stand for a small one" in pages.words(result)


@settings(max_examples=60)
@given(st.lists(st.tuples(SIZES.filter(bool), RATES), min_size=1, max_size=5))
def test_no_small_value_can_be_read_or_subtracted(values):
    lines = [(f"v{n}", k := round(size * rate), size - k) for n, (size, rate) in enumerate(values)]
    result = from_counts(["job"], *lines, ("large", 40, 360))
    table = value_table(AuditView(result), result.cells.attributes[0], most=100)
    shown = {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}
    values = result.attributes["job"]
    assert not any(value.value in shown for value in values if value.rows < 10)
    hidden = [v for v in values if v.rows < 10 or shown[v.value]["Flagged"] == "hidden"]
    if hidden:
        people = sum(value.rows for value in hidden)
        assert len(hidden) > 1
        assert people >= 10
        # A finding's four counts are given even where they show that nobody else was flagged.
        assert 0 < sum(value.flagged for value in hidden) < people or result.findings
        for row in (shown[value.value] for value in hidden if value.rows >= 10):
            assert row["Rate"] == row.get("Ratio", "") == row.get("95% range", "") == ""


def test_the_value_hidden_as_cover_is_not_the_one_that_a_finding_gives():
    result = from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7))
    html = page_of(result)
    shown = rows_of(parsed(html).select_one("table.values"))
    assert [row["Flagged"] for row in shown.values()] == ["300", "hidden", "518"]
    for text in (pages.visible(html), str(result)):
        assert "517" not in text
        assert "12.5%" not in text
    curve = result.plot(Figure().add_subplot(), kind="frontier").lines[-2].get_xydata()[:-1]
    assert 517 in [point.beta for point in result.descriptor_tests.frontier.points]
    assert 510 in curve
    assert not (curve % 10).any()


def test_a_descriptor_that_leaves_out_few_people_is_withheld():
    result = from_counts(["job"], ("a", 600, 5), ("b", 0, 8))
    assert any(test.outcome == "found" for test in result.descriptor_tests.settings)
    text = pages.visible(page_of(result, descriptors=True), "#descriptors")
    assert "It is not shown" in text
    assert "job is a" not in text


def test_plots_hide_what_the_page_hides():
    ax = result_of(pages.within).plot(Figure().add_subplot(), kind="values")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["sex is F"]


def test_a_comparison_counts_a_small_group_only_with_others():
    tables = parsed(html_of(pages.comparison)).find_all(
        "caption", string="Who gains or loses flags"
    )
    [moves] = [rows_of(caption.parent) for caption in tables]
    assert not any("script" in label for label in moves)
    assert any(label.endswith(" or 1 other value") for label in moves)
    assert all(int(row["People"]) >= 10 for row in moves.values())


def test_a_few_people_who_were_all_flagged_are_not_counted():
    lines = [("a", "x", 3, 0), ("a", "y", 50, 450), ("b", "y", 50, 450)]
    result = from_counts(["job", "band"], *lines, controls=["band"])
    assert result.clearance.always_flagged == 3
    for text in (pages.visible(page_of(result)), pages.words(result)):
        assert "flagged: 3 people" not in text


def test_the_terminals_descriptor_tests_hide_what_the_page_hides():
    result = from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7))
    text = pages.words(render(report_blocks(result.present("text", descriptors=True))))
    assert "517" in str(result.descriptor_tests.to_dict())
    assert "517" not in text
    assert "Perfect separation 0 0 None exists" in text


def test_rounding_the_frontier_does_not_take_it_below_the_chance_band():
    lines = [(f"v{n}", 3 + n % 2, 60) for n in range(8)]
    result = from_counts(["job"], *lines, ("rare", 1, 4))
    assert result.descriptor_tests.frontier.chance.p_value > 0.5
    drawn = rounded(result.descriptor_tests.frontier, result.min_group)[0]
    for point in drawn.points:
        assert point.alpha >= np.interp(point.beta, drawn.chance.beta, drawn.chance.low)


def test_a_descriptor_that_adds_a_few_people_to_a_shown_value_is_withheld():
    lines = [("a", "F", 60, 20), ("b", "F", 0, 500), ("b", "M", 0, 500), ("b", "X", 3, 2)]
    result = from_counts(["job", "sex"], *lines)
    assert "job is a, or sex is X" in str(result.descriptor_tests.settings[1].result.descriptor)
    assert "sex is X" not in pages.visible(page_of(result, descriptors=True), "#descriptors")


def test_a_pair_with_a_hidden_value_gives_no_figure():
    result = from_counts(["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7))
    assert f"{result.scorecard[0].gap.ratio:.3f}" == "2.901"
    assert "F against everyone else" in pages.words(result)
    assert "F against M" not in pages.words(result)
    given = from_counts(
        ["sex"], ("F", 300, 700), ("M", 517, 4483), ("X", 1, 7), reference={"sex": "M"}
    )
    assert not parsed(page_of(given)).select_one("table.values").find(string="reference")


def test_a_value_with_few_true_cases_has_no_rates_and_cannot_be_subtracted():
    outcomes = {
        "a": (200, 100, 90, 900),
        "b": (100, 80, 70, 700),
        "c": (20, 20, 20, 90),
        "d": (2, 1, 9, 99),
    }
    lines = [
        line
        for job, (tp, fn, fp, tn) in outcomes.items()
        for line in [(job, 1, tp, fn), (job, 0, fp, tn)]
    ]
    result = from_counts(["job", "fraud"], *lines, label="fraud")
    shown = rows_of(parsed(page_of(result)).select_one("#rates table"))
    assert list(shown) == ["job is a", "job is b"]
    assert (shown["job is a"]["Miss rate"], shown["job is a"]["Precision"]) == ("33.3%", "69.0%")


def test_a_rate_by_outcome_is_not_subtracted_across_attributes():
    """Both countries are large, but Eritrea has one true case."""
    outcomes = {("Africa", "Morocco"): (20, 20), ("Africa", "Eritrea"): (1, 0)}
    outcomes |= {("Asia", "India"): (30, 30), ("Asia", "Nepal"): (15, 15)}
    lines = [
        (*place, *counts)
        for place, cases in outcomes.items()
        for counts in [(1, *cases), (0, 30, 300)]
    ]
    result = from_counts(["region", "country", "fraud"], *lines, label="fraud")
    shown = rows_of(parsed(page_of(result)).select_one("#rates table"))
    assert "region is Africa" in shown and "country is Morocco" not in shown


@pytest.mark.parametrize("most_groups", [1_000, 8])
def test_a_small_period_is_not_the_whole_history_less_the_others(monkeypatch, most_groups):
    monkeypatch.setattr("fairflag.report.trend.MOST_GROUPS", most_groups)
    table = {"year": sorted([2020, 2021, 2022, 2023] * 2), "sex": [*"FM"] * 4}
    table |= {"n": [3, 900, 300, 900, 400, 900, 500, 900], "k": [1, 90, 60, 90, 80, 90, 100, 90]}
    result = fairflag.trend(table, by="year", protected="sex", count="n", flagged_count="k")
    assert [each.ratio is None for each in result.groups[0].by_period] == [True, *[False] * 3]
    [ratios] = result.present("text").sections[-1].blocks
    assert [row[1][:4] for row in ratios.rows] == ["n/a", "n/a", "2.00", "2.00"]
