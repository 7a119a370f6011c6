import shlex
from dataclasses import replace

import pages
import polars as pl
import pytest
from click.testing import CliRunner
from pages import (
    AUDITS,
    HOSTILE,
    from_counts,
    html_of,
    page_of,
    parsed,
    result_of,
    rows_of,
    visible,
)

import fairflag
from fairflag.cli import main


@pytest.fixture
def extract(tmp_path):
    path = tmp_path / "the 'alerts'.csv"
    lines = [("F", "High", 90), ("F", "Low", 910), ("M", "High", 40), ("M", "Low", 960)]
    pl.DataFrame(lines, ["sex, stated", "risk", "n"], orient="row").write_csv(path)
    return path


def audit_of(path):
    roles = {"protected": ["sex, stated"], "flag": "risk", "flagged": ["High"], "count": "n"}
    return fairflag.audit(path, **roles, tolerance=1.5, seed=3)


def test_the_command_on_the_page_writes_the_same_page(extract, tmp_path):
    result = audit_of(extract)
    result.save_report(tmp_path / "first.html")
    first = (tmp_path / "first.html").read_text(encoding="utf-8")
    _, *command = shlex.split(parsed(first).select("#record dd")[-1].text)
    CliRunner().invoke(main, [*command, "--report", str(tmp_path / "again.html")])
    assert (tmp_path / "again.html").read_text(encoding="utf-8") == first
    record = visible(first, "#record")
    reading = result.cells.reading
    assert all(fact in record for fact in (reading.digest, fairflag.__version__, *reading.notes))
    assert all(step in record for step, _ in reading.reconciliation)


@pytest.mark.parametrize("method", ["save_report", "save_csv", "save_workbook"])
def test_the_input_is_never_written_over(extract, method):
    before = extract.read_bytes()
    with pytest.raises(fairflag.InputError, match="over the input"):
        getattr(audit_of(extract), method)(extract)
    assert extract.read_bytes() == before


@pytest.mark.parametrize("case", [*AUDITS, pages.comparison])
def test_a_page_holds_no_script_and_refers_to_nothing_outside(case):
    html = html_of(case)
    assert not parsed(html).select("script, img, iframe, [src], [onerror]")
    assert "http" not in html
    assert "@import" not in html


def test_users_text_stays_text():
    result = result_of(pages.hostile)
    for html, part in [(html_of(pages.hostile), "main"), (result._repr_html_(), ".report")]:
        assert not parsed(html).select("script, img")
        assert HOSTILE[0] in visible(html, part)
    text = visible(html_of(pages.hostile))
    assert all(value in text for value in [*HOSTILE[:-1], "\\x1b[31mred\\u202e", "<b>$x$</b>"])


def test_a_population_sample_shows_no_flag_rate():
    result = result_of(pages.sampled)
    html = html_of(pages.sampled)
    counts = [(3700, 4730), (2400, 2800), (1300, 1930), (900, 1050), (600, 900), (1500, 1950)]
    for text in (visible(html), str(result)):
        assert not [rate for k, n in counts if (rate := f"{k / n:.1%}") in text]
    assert not parsed(html).select(".bar")
    assert "900 flagged, 150 sampled" in visible(html, ".heat")


def test_a_notebook_gets_the_verdict_without_running_the_descriptor_tests():
    result = replace(result_of(pages.controlled))
    assert "Disparity found" in visible(result._repr_html_(), ".report")
    assert "descriptor_tests" not in vars(result)


def test_a_page_lists_every_value_until_it_would_pass_its_size(monkeypatch):
    values = [value for values in result_of(pages.crowded).attributes.values() for value in values]
    listed = parsed(html_of(pages.crowded)).select(".values tbody tr")
    assert len(listed) == sum(value.rows >= 10 for value in values) + 1
    monkeypatch.setattr("fairflag.report.audit.values.MOST_BYTES", 100_000)
    lines = [(f"{'長' * 110}{n}", 3, 27) for n in range(600)]
    html = page_of(from_counts(["name"], *lines))
    assert 80_000 < len(html.encode()) <= 150_000
    assert "other values)" in html


def test_the_descriptors_come_only_on_request_with_their_source_and_one_answer():
    assert "escriptor" not in visible(html_of(pages.intersection))
    found, chance = (
        visible(page_of(result_of(case), descriptors=True), "#descriptors")
        for case in (pages.intersection, pages.coin_flips)
    )
    assert "people better than chance" in found and "Better than chance" in found
    assert "no better than chance" in chance and "Better than chance" not in chance
    assert "Davidson and Ravi, “A Framework" in found and "β (beta) is the number" in found
    assert "Disparate impact" not in found + chance and "None exists" not in found + chance


@pytest.mark.parametrize("search", [fairflag.frontier, fairflag.find_descriptor])
def test_a_descriptor_and_a_frontier_have_a_page_and_a_summary(search):
    result = search(result_of(pages.controlled).cells, chance=True)
    summary = result.present("page").summary
    said = visible(result.to_html(), ".first-page")
    assert all(
        text and text in said for text in (summary.conclusion, summary.sureness, summary.next_step)
    )
    assert "Davidson and Ravi" in said


def test_nothing_technical_stands_above_the_signature(extract):
    signed, _, record = audit_of(extract).to_html().partition('<p class="sign-off">')
    assert str(extract.parent) not in signed and "--" not in visible(signed)
    assert str(extract.parent) in record


def test_the_papers_settings_come_on_request_and_chance_is_not_called_found():
    for case in (pages.intersection, pages.coin_flips):
        tests = result_of(case).descriptor_tests
        table = parsed(page_of(result_of(case), descriptors=True)).select_one("#descriptors table")
        rows = {title.partition(". ")[2]: row for title, row in rows_of(table).items()}
        for setting in tests.settings:
            result = setting.result
            row = rows.get(setting.title.replace("Disparate impact", "Four ninths of them"))
            assert (row is None) == ((result.unflagged_covered or 0) >= 0.99 * tests.unflagged)
            if row:
                assert row["It asks for one that"] == setting.explanation
                is_rare = bool(result.descriptor) and result.chance.found <= 1
                assert row["Result"].startswith("Found") == is_rare


def test_a_long_scorecard_goes_on_after_the_first_page():
    names = [f"a{index:02}" for index in range(14)]
    result = from_counts(names, (*"x" * 14, 90, 910), (*"y" * 14, 40, 960))
    page = parsed(page_of(result))
    assert page.select_one(".scorecard figcaption b").text == "Scorecard: the first 8 of 14 lines"
    assert sorted(rows_of(page.select_one("#scorecard table"))) == names
    assert all(f"{name} x against y" in pages.words(result) for name in names)


@pytest.mark.parametrize(
    "case", [*AUDITS, pages.rescoring, pages.score, pages.trend, pages.explanation, pages.frontier]
)
def test_every_chart_has_a_caption_that_says_what_it_shows(case):
    charts = parsed(html_of(case)).select("figure")
    assert charts
    assert all(len(chart.select_one("figcaption > span").text.split()) > 4 for chart in charts)
