"""The text, page and plots of an explanation and of a trend."""

import re

import pages
import polars as pl
import pytest
from histories import by_sex
from matplotlib.figure import Figure
from pages import html_of, parsed, result_of, rows_of
from populations import proxied

import fairflag
from benchmarks.trends import ROLES
from fairflag.report.charts import Plot


@pytest.mark.parametrize("case", [pages.explanation, pages.trend])
def test_users_text_stays_text(case):
    result = result_of(case)
    for html in (html_of(case), result._repr_html_()):
        assert not parsed(html).select("script, img") and parsed(html).select(".plot, .bars")
    assert "\x1b" not in str(result)
    figure = Figure()
    result.plot(figure.add_subplot())
    figure.draw_without_rendering()


def test_the_bars_are_the_shares():
    result = result_of(pages.explanation)
    widths = [bar.get_width() for bar in result.plot(Figure().add_subplot()).patches]
    assert widths == result.to_frame()["share"].to_list() and sum(widths) == pytest.approx(1)


def test_the_table_and_the_plot_hold_each_periods_ratio():
    result = result_of(pages.trend)
    ratios = [each.ratio for each in result.groups[0].by_period]
    rows = rows_of(parsed(html_of(pages.trend)).select_one("table")).values()
    written = [float(row["Ratio"]) for row in rows]
    assert written == pytest.approx(ratios, abs=0.005)
    assert result.plot(Figure().add_subplot()).lines[0].get_ydata().tolist() == ratios


def test_figures_that_would_give_a_small_group_away_are_hidden():
    table = {"sex": list("FMX") * 2, "month": [1] * 3 + [2] * 3}
    table |= {"people": [4000, 5000, 1] * 2, "flags": [913, 500, 1, 913, 500, 0]}
    roles = {"protected": "sex", "count": "people", "flagged_count": "flags"}
    group = {"group": {"sex": ["F", "X"]}, "against": {"sex": "M"}}
    result = fairflag.explain(table, features="month", **roles, **group)
    assert "hidden" in str(result) and f"{result.gaps[0].ratio:.2f}" not in str(result)
    with pytest.raises(fairflag.InputError, match="hidden"):
        result.plot()


def test_an_explanation_shows_a_gap_that_lies_in_the_rejections():
    table = {"sex": list("FM") * 2, "desk": [1, 1, 2, 2], "n": [1000] * 4, "k": [900, 980] * 2}
    roles = {"protected": "sex", "count": "n", "flagged_count": "k", "favourable": True}
    result = fairflag.explain(table, features="desk", **roles)
    assert "the rejection rate is 5.00 times as high" in pages.words(result)


def test_a_trends_charts_share_their_scales_and_have_captions():
    parts = result_of(pages.trend).present("page").sections[0].blocks
    plots = [block for part in parts for block in part.blocks if isinstance(block, Plot)]
    assert len(parts) > 1 and len(plots) == 2 * len(parts)
    for kind in (plots[::2], plots[1::2]):
        assert all(plot.y == kind[0].y and plot.caption for plot in kind)
        assert all(any(any(series.labels) for series in plot.series) for plot in kind)


@pytest.mark.parametrize("case", [pages.explanation, pages.trend])
def test_page_one_concludes_without_options_or_terms_of_art(case):
    summary = result_of(case).present("page").summary
    assert all([summary.conclusion, summary.sureness, summary.next_step, summary.figures])
    first_page = parsed(html_of(case)).select_one(".first-page").text
    assert not re.search(r"--\w|\bp [=<]|E-value|odds|tolerance|AUC", first_page)


def test_nothing_that_a_trend_says_moves_with_the_flags_of_a_tiny_period():
    def text(flagged):
        table = {"month": sorted([1, 2, 3, 4] * 2), "sex": [*"FM"] * 4}
        table["people"] = [1000, 300] * 3 + [1000, 9]
        table["flags"] = [251, 74, 252, 73, 253, 81 - flagged, 255, flagged]
        result = fairflag.trend(table, **ROLES | {"protected": "sex"})
        return result.present("text").summary, result.present("text").sections

    assert text(9) == text(2)


def test_a_long_history_lists_its_last_periods_and_charts_each_sides_size():
    result = by_sex([0.2] * 70, [0.1] * 70, 500)
    listed = {
        form: len(result.present(form).sections[-1].blocks[0].rows)
        for form in ("text", "page", "workbook")
    }
    assert listed == {"text": 12, "page": 60, "workbook": 70}
    assert "Each side's size" in parsed(result.to_html()).text


def test_rows_with_no_period_and_a_trend_with_no_gap_are_reported():
    table = {"month": [1, 1, 2, 2, None], "sex": [*"FMFMF"], "people": [500] * 5}
    table["flags"] = [50, 51, 52, 53, 54]
    assert "no lasting change" in str(fairflag.trend(table, **ROLES | {"protected": "sex"}))
    thin = fairflag.trend(table, **ROLES | {"protected": "sex", "min_group": 2_000})
    assert "No gap could be followed" in str(thin) and thin.now == "open"


def test_the_regression_names_no_rare_value():
    desk = pl.when(pl.int_range(pl.len()) < 9).then(pl.lit("Ms Rare")).otherwise("town")
    table = proxied(1.4, 600).with_columns(desk=desk)
    result = fairflag.explain(table, protected="sex", flag="flag", features="desk")
    assert "Ms Rare" in [term.value for term in result.gaps[0].logistic.terms]
    assert "desk: " in str(result) and "Ms Rare" not in str(result) + result.to_html()


@pytest.mark.parametrize(
    ("rates", "people", "title"),
    [
        ([0.4, 0.1, 0.4, 0.1], 3_000, "Little or none of the gap remains"),
        ([0.4, 0.1, 0.4, 0.1], 150, "It is unclear whether a gap remains"),
        ([0.6, 0.15, 0.4, 0.1], 3_000, "Part of the gap remains"),
        ([0.2, 0.2, 0.1, 0.1], 3_000, "The gap remains"),
        ([0.3, 0.075, 0.4, 0.1], 3_000, "The gap changes sides"),
    ],
)
def test_an_explanation_opens_with_what_is_left(rates, people, title):
    sizes = [people, people // 3, people // 3, people]
    table = {"sex": [*"FFMM"], "work": ["cash", "salary"] * 2, "n": sizes}
    table["k"] = [round(size * rate) for size, rate in zip(sizes, rates, strict=True)]
    roles = {"protected": "sex", "count": "n", "flagged_count": "k", "features": "work"}
    assert fairflag.explain(table, **roles).present("text").summary.title == title
