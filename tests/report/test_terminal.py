import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pages
import polars as pl
import pytest
from pages import AUDITS, from_counts, html_of, result_of, visible, words
from rich.cells import cell_len

import fairflag
from fairflag.report.blocks import Table
from fairflag.report.console import render, report_blocks, show

MUST_READ = {
    pages.intersection: [
        "960 of 12,000 flagged",
        "region is East and sex is F",
        "adds to its parts",
        "does not establish the cause",
        "1.25 is a convention, not law",
        "proved right",
        "At nearby cut-offs",
    ],
    pages.coin_flips: [
        "cannot rule one out",
        "groups cleared",
        "A cleared group is within the tolerance",
        "ratio of up to",
        "is not a pass",
        "more people: about",
    ],
    pages.within: [
        "2 of 2 groups cleared",
        "1 group differs by more than chance, at a ratio within the tolerance",
        "1 value with fewer than 10 people, held by 7 people",
    ],
    pages.controlled: ["2.00 times", "raw ratio 5.83", "be a proxy", "leaves out 37 people"],
    pages.by_unit: ["12.0 rows each, against 6.0", "per-row ratio"],
    pages.sampled: ["3,700 of 4,730 flagged", "2.91 times", "64.9%", "38.8%"],
    pages.misses: ["recall is 3.00 times", "recall is 5.0% on the first line and 15.0%", "1.12"],
}


@pytest.mark.parametrize("case", MUST_READ)
def test_the_terminal_and_the_page_say_what_the_design_calls_for(case):
    for text in (words(result_of(case)), visible(html_of(case))):
        assert [phrase for phrase in MUST_READ[case] if phrase.lower() not in text.lower()] == []


@pytest.mark.parametrize("case", AUDITS)
def test_the_text_opens_with_the_counts_and_fits_80_columns(case):
    result = result_of(case)
    text = str(result)
    assert text.startswith(f"{result.flagged:,} of {result.rows:,} ")
    assert max(map(cell_len, text.splitlines())) <= 80


@pytest.mark.parametrize("case", [*AUDITS, pages.comparison])
def test_flags_are_never_called_fair_or_compliant(case):
    for text in (str(result_of(case)), visible(html_of(case))):
        assert not re.search(r"\b(fair|fairly|compliant|unbiased)\b", text, re.IGNORECASE)


def test_an_excess_that_may_be_within_the_tolerance_says_so():
    result = from_counts(["sex"], ("F", 140, 860), ("M", 100, 900))
    assert not result.findings[0].beyond_tolerance
    assert "may lie within the tolerance" in words(result)


def test_the_headline_says_whether_the_whole_range_is_above_the_tolerance():
    sure, unsure = (from_counts(["sex"], ("F", k, 1000 - k), ("M", 100, 900)) for k in (300, 140))
    assert "The gap is surely beyond the tolerance of 1.25. Scorecard" in words(sure)
    assert "but it may lie within the tolerance of 1.25. Scorecard" in words(unsure)


def test_a_ratio_just_over_the_tolerance_is_not_rounded_onto_it():
    result = from_counts(["sex"], ("F", 125_040, 874_960), ("M", 100_000, 900_000))
    assert "1.2504 times as often" in words(result)


def test_an_infinite_ratio_is_explained():
    text = words(from_counts(["sex"], ("F", 50, 950), ("M", 0, 1000)))
    assert "flagged more often than those whose sex is M" in text
    assert "Nobody on the second line was flagged" in text


def test_everyone_except_a_box_is_worded_as_the_few_and_as_an_or():
    lines = [("F", "poor", 1500, 8500), ("F", "rich", 1500, 8500), ("M", "poor", 1500, 8500)]
    text = words(from_counts(["sex", "wealth"], *lines, ("M", "rich", 900, 9100)))
    assert "People whose sex is M and wealth is rich were flagged less often" in text
    assert "burden is on the people whose sex is F, or whose wealth is poor" in text
    assert "everyone except" not in text


def test_nothing_is_cleared_where_no_group_can_be_assessed():
    text = words(from_counts(["sex", "land"], ("F", "NL", 2, 4), ("M", "NL", 1, 5)))
    assert "No group is large enough to assess" in text
    assert "Everyone has the same land" in text


def test_a_group_with_no_comparison_is_named():
    lines = [("a", "x", 50, 450), ("b", "x", 50, 450), ("c", "y", 90, 110)]
    text = words(from_counts(["job", "band"], *lines, controls=["band"]))
    assert "not cleared: job is c" in text


def test_a_gap_that_the_controls_explain_is_still_named():
    high, low = (
        [("M", "high", 800, 7200), ("F", "high", 200, 1800)],
        [("M", "low", 40, 1960), ("F", "low", 160, 7840)],
    )
    result = from_counts(["sex", "band"], *high, *low, controls=["band"])
    assert not result.findings
    assert "Where sex is M, the controls take the ratio from 2.33 to 1.00" in words(result)


def test_a_gap_that_shows_only_per_row_is_named():
    people = np.repeat(np.arange(2000), 10)
    flags = np.tile(np.arange(10), 2000) < np.where(people % 4 < 2, 1 + people % 2, 0)
    rows = pl.DataFrame({"id": people, "sex": np.where(people % 2, "F", "M"), "flag": flags})
    result = fairflag.audit(rows, protected=["sex"], flag="flag", unit="id")
    assert "sex is F and everyone else. Per row, the ratio there is 2.00" in words(result)


def test_a_search_that_stopped_early_gives_its_bound():
    result = result_of(pages.coin_flips)
    box = replace(result.search.best_box, score=7.0, bound=41.21, proved=False)
    search = replace(result.search, best_box=box, cut_short=True, depth=2)
    text = words(replace(result, search=search))
    assert "none can score above 41.3" in text
    assert "stopped early" in text
    assert "stopped" not in str(result)


def test_two_thousand_values_stay_short():
    result = from_counts(["zip"], *[(f"z{n}", 25 if n == 7 else 3, 27) for n in range(2000)])
    assert "zip is z7" in (text := str(result))
    assert len(text.splitlines()) < 60


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "utf-8"])
def test_any_stream_gets_the_users_text_as_text(encoding, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    show(report_blocks(result_of(pages.hostile).present("text")))
    text = stream.buffer.getvalue().decode(encoding)
    assert "[bold]" in text
    assert "\\x1b[31mred\\u202e" in text
    assert "\x1b" not in text
    assert ("日本語" if encoding == "utf-8" else "\\u65e5") in text


def test_a_table_too_wide_for_the_terminal_loses_no_figure():
    table = Table("", ["Group", "People", "Range"], [["a long label", "1,234,567", "1.10 to 2.20"]])
    for width in range(20, 50):
        assert "1,234,567" in render([table], width)
        assert "1.10 to 2.20" in words(render([table], width))


def test_printing_loads_neither_matplotlib_nor_jinja():
    code = (
        "import sys, fairflag.report.audit.summary, fairflag.report.comparison.summary;"
        "sys.exit(bool({'matplotlib', 'jinja2'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_group_that_is_not_cleared_despite_its_range_is_explained():
    always = [("a", "x", 10_000, 0), ("b", "x", 10_000, 0)]
    lines = [*always, ("a", "y", 3000, 97_000), ("b", "y", 1000, 99_000)]
    result = from_counts(["job", "band"], *lines, controls=["band"])
    assert max(group.ratio_high for group in result.clearance.not_cleared) < 1.25
    for text in (words(result), visible(result._repr_html_(), ".report")):
        assert "and everyone else. With controls, clearing takes more" in text
        assert "all were flagged: 20,000 people" in text
    assert "clearing takes more than" not in words(result_of(pages.coin_flips))
