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
from fairflag.report.blocks import TextTable
from fairflag.report.console import render, report_blocks, show

MUST_READ = {
    pages.intersection: [
        "960 of 12,000 flagged",
        "Region: East and sex: F, compared with everyone else",
        "adds to its parts",
        "does not establish the cause",
        "This is fairflag's default",
        "The hit rate, which is how often the decision proved right",
        "At nearby cut-offs",
    ],
    pages.coin_flips: [
        "cannot rule out one beyond the limit of 1.25",
        "This is not a pass",
        "could have gone unseen",
    ],
    pages.within: [
        "for the 2 groups checked",
        "There are real differences, but they are smaller",
        "people with no recorded sex",
        "1 value with fewer than 10 people, held by 7 people",
    ],
    pages.controlled: [
        "For the same risk, flagged 2.00 times",
        "raw ratio 5.83",
        "stands in for a group",
        "leaves out 37 people",
    ],
    pages.by_unit: ["12.0 rows each, against 6.0", "per-row ratio"],
    pages.sampled: ["3,700 of 4,730 flagged", "2.91 times", "64.9%", "38.8%"],
    pages.misses: ["missed 1.12 times", "the share caught is 0.33 times as high", "5.0% and 15.0%"],
}


@pytest.mark.parametrize("case", MUST_READ)
def test_the_terminal_and_the_page_say_what_the_design_calls_for(case):
    for text in (words(result_of(case)), visible(html_of(case))):
        assert [phrase for phrase in MUST_READ[case] if phrase.lower() not in text.lower()] == []


@pytest.mark.parametrize("case", AUDITS)
def test_the_text_opens_with_the_counts_and_fits_80_columns(case):
    result = result_of(case)
    text = str(result)
    rows = 2_000_000 if case is pages.within else result.rows  # Its other 7 are hidden.
    assert text.startswith(f"{result.flagged:,} of {rows:,} ")
    assert max(map(cell_len, text.splitlines())) <= 80


@pytest.mark.parametrize("case", [*AUDITS, pages.comparison])
def test_flags_are_never_called_fair_or_compliant(case):
    for text in (str(result_of(case)), visible(html_of(case))):
        assert not re.search(r"\b(fair|fairly|compliant|unbiased)\b", text, re.IGNORECASE)


def test_the_headline_says_whether_the_whole_range_is_above_the_limit():
    sure, unsure = (from_counts(["sex"], ("F", k, 1000 - k), ("M", 100, 900)) for k in (300, 140))
    assert "Rates: 30.0% and 10.0%. Above the limit. How sure" in words(sure)
    assert "Rates: 14.0% and 10.0%. Probably above the limit. How sure" in words(unsure)
    assert "real but may be within it" in words(unsure) and "may be within" not in words(sure)


def test_a_ratio_just_over_the_tolerance_is_not_rounded_onto_it():
    result = from_counts(["sex"], ("F", 125_040, 874_960), ("M", 100_000, 900_000))
    assert "1.2504 times as often" in words(result)


def test_an_infinite_ratio_is_explained():
    text = words(from_counts(["sex"], ("F", 50, 950), ("M", 0, 1000)))
    assert "compared with M. The others' flag rate is zero, so the ratio is infinite" in text


def test_a_union_is_told_after_the_single_values_that_carry_it():
    lines = [("F", "poor", 1500, 8500), ("F", "rich", 1500, 8500), ("M", "poor", 1500, 8500)]
    result = from_counts(["sex", "wealth"], *lines, ("M", "rich", 600, 9400))
    assert result.findings[0].excepted
    assert [each.subject for each in result.present("text").summary.statements] == [
        "Sex: F, compared with M",
        "Wealth: poor, compared with rich",
        "Everyone else, compared with sex: M and wealth: rich",
    ]


def test_nothing_is_cleared_where_no_group_can_be_assessed():
    text = words(from_counts(["sex", "land"], ("F", "NL", 2, 4), ("M", "NL", 1, 5)))
    assert "No attribute has two values that are large enough" in text
    assert "Everyone has the same land" in text


def test_a_group_with_no_comparison_is_named():
    lines = [("a", "x", 50, 450), ("b", "x", 50, 450), ("c", "y", 90, 110)]
    text = words(from_counts(["job", "band"], *lines, controls=["band"]))
    assert "could not be compared: job: c" in text


def test_a_gap_that_the_controls_explain_is_still_named():
    high, low = (
        [("M", "high", 800, 7200), ("F", "high", 200, 1800)],
        [("M", "low", 40, 1960), ("F", "low", 160, 7840)],
    )
    result = from_counts(["sex", "band"], *high, *low, controls=["band"])
    assert not result.findings
    assert "allowing for band takes the ratio from 2.33 to 1.00" in words(result)


def test_a_gap_that_shows_only_per_row_is_named():
    people = np.repeat(np.arange(2000), 10)
    flags = np.tile(np.arange(10), 2000) < np.where(people % 4 < 2, 1 + people % 2, 0)
    rows = pl.DataFrame({"id": people, "sex": np.where(people % 2, "F", "M"), "flag": flags})
    result = fairflag.audit(rows, protected=["sex"], flag="flag", unit="id")
    assert "“Sex: F, compared with M”. Per row, the ratio there is 2.00" in words(result)


def test_a_search_that_stopped_early_says_so():
    result = result_of(pages.coin_flips)
    box = replace(result.search.best_box, score=7.0, bound=41.21, proved=False)
    search = replace(result.search, best_box=box, cut_short=True, depth=2)
    text = words(replace(result, search=search))
    assert "did not suffice to prove" not in text
    asked = replace(result, search=search, settings=result.settings | {"budget": 9})
    assert "did not suffice to prove" in words(asked)
    assert "stopped early" in text
    assert "stopped" not in str(result)


def test_two_thousand_values_stay_short():
    result = from_counts(["zip"], *[(f"z{n}", 25 if n == 7 else 3, 27) for n in range(2000)])
    assert "Zip: z7" in (text := str(result))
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
    table = TextTable(
        "", ["Group", "People", "Range"], [["a long label", "1,234,567", "1.10 to 2.20"]]
    )
    for width in range(20, 50):
        assert "1,234,567" in render([table], width)
        assert "1.10 to 2.20" in words(render([table], width))


def test_printing_loads_neither_matplotlib_nor_jinja():
    code = (
        "import sys, fairflag.report.audit.report, fairflag.report.comparison.report;"
        "sys.exit(bool({'matplotlib', 'jinja2'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_group_that_is_not_cleared_despite_its_range_is_explained():
    always = [("a", "x", 10_000, 0), ("b", "x", 10_000, 0)]
    lines = [*always, ("a", "y", 115, 99_885), ("b", "y", 100, 99_900)]
    result = from_counts(["job", "band"], *lines, controls=["band"])
    assert max(group.ratio_high for group in result.clearance.not_cleared) < 1.25
    for text in (words(result), visible(result._repr_html_(), ".report")):
        assert "the gap shown is within the limit, but that is not yet known" in text
        assert "For some values of band, all people were flagged" in text


def test_a_control_that_decides_the_flag_is_named_as_the_cause():
    lines = [(job, "a", 200, 0) for job in "pq"] + [(job, "b", 0, 200) for job in "pq"]
    result = from_counts(["job", "kind"], *lines, controls=["kind"])
    assert "The decision follows from kind alone" in words(result)
    assert "Too few" not in words(result)
    apart = from_counts(["job", "kind"], ("p", "a", 20, 80), ("q", "b", 9, 80), controls=["kind"])
    assert "Too few people of different groups have the same kind" in words(apart)


def test_a_hint_is_spelled_as_a_keyword_or_as_an_option(capsys):
    result = from_counts(["job", "kind"], ("p", "a", 20, 80), ("q", "b", 9, 80), controls=["kind"])
    assert "Use fewer `controls`" in words(result)
    show(report_blocks(result.present("text")))
    assert "Use fewer --controls" in words(capsys.readouterr().out)
