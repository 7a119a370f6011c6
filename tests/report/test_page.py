import shlex
from dataclasses import replace

import pages
import polars as pl
import pytest
from click.testing import CliRunner
from pages import AUDITS, HOSTILE, from_counts, html_of, parsed, result_of, rows_of, visible

import fairflag
from fairflag.cli import main
from fairflag.report.audit.page import audit_page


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
    _, *command = shlex.split(parsed(first).pre.text)
    CliRunner().invoke(main, [*command, "--report", str(tmp_path / "again.html")])
    assert (tmp_path / "again.html").read_text(encoding="utf-8") == first
    record = visible(first, "#record")
    reading = result.cells.reading
    assert all(fact in record for fact in (reading.digest, fairflag.__version__, *reading.notes))
    assert all(step in record for step, _ in reading.reconciliation)


@pytest.mark.parametrize("method", ["save_report", "save_csv"])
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


def test_the_heat_map_crosses_the_attributes_of_the_finding():
    result = result_of(pages.intersection)
    [finding] = result.findings
    cell = rows_of(parsed(html_of(pages.intersection)).select_one(".heat"))["East"]["F"]
    assert cell == f"{finding.flagged / finding.rows:.1%} {finding.flagged:,} of {finding.rows:,}"


def test_the_papers_settings_are_marked_and_explained():
    html, tests = html_of(pages.intersection), result_of(pages.intersection).descriptor_tests
    listed = [pages.words(item.text) for item in parsed(html).select(".settings li")]
    for text, setting in zip(listed, tests.settings, strict=True):
        assert setting.explanation in text
        assert setting.outcome in text.lower()
    assert "Shuffled flags" in visible(html, "svg.plot")


def test_a_long_scorecard_goes_on_after_the_first_page():
    names = [f"a{index:02}" for index in range(14)]
    result = from_counts(names, (*"x" * 14, 90, 910), (*"y" * 14, 40, 960))
    first, rest = parsed(audit_page(result)).find_all("th", string="Strongest gap")
    lines = [list(rows_of(heading.find_parent("table"))) for heading in (first, rest)]
    assert (len(lines[0]), sorted(lines[0] + lines[1])) == (12, names)
    assert all(f"{name} x against y" in pages.words(result) for name in names)


def test_a_notebook_gets_the_verdict_without_running_the_descriptor_tests():
    result = replace(result_of(pages.controlled))
    assert "Disparity found" in visible(result._repr_html_(), ".report")
    assert "descriptor_tests" not in vars(result)


@pytest.mark.slow
def test_a_page_lists_every_value_until_it_would_pass_its_size(monkeypatch):
    values = [value for values in result_of(pages.crowded).attributes.values() for value in values]
    listed = parsed(html_of(pages.crowded)).select(".values tbody tr")
    assert len(listed) == sum(value.rows >= 10 for value in values) + 1
    monkeypatch.setattr("fairflag.report.audit.page.MOST_BYTES", 300_000)
    lines = [(f"{'長' * 110}{n}", 3, 27) for n in range(3000)]
    html = audit_page(from_counts(["name"], *lines))
    assert 220_000 < len(html.encode()) <= 300_000
    assert "other values)" in html
