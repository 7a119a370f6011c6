"""The text, page and plots of an explanation and of a trend."""

import pages
import pytest
from matplotlib.figure import Figure
from pages import html_of, parsed, result_of, rows_of

import fairflag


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
