"""A comparison as one self-contained page, as its first part for a notebook, and as plots."""

from functools import partial
from typing import Any

from fairflag.arguments import check_choice
from fairflag.modelling.comparing.result import Comparison
from fairflag.report import page
from fairflag.report.comparison.summary import ComparisonSummary
from fairflag.report.comparison.tables import fairness_chart, trade_offs
from fairflag.report.provenance import provenance


def comparison_fragment(comparison: Comparison) -> str:
    """The headline and the tables, with styles that touch nothing else in a notebook."""
    return page.render("comparison/fragment.html", summary=ComparisonSummary(comparison))


def comparison_page(comparison: Comparison) -> str:
    """The whole report."""
    from fairflag.report.svg import inline_svg

    titles = {"curve": "What each ratio costs"} if comparison.curve else {}
    titles |= {kind: plot.title for kind, plot in trade_offs(comparison).items() if plot.points}
    height = 3.3 + 0.1 * len(comparison.methods)
    plots = {
        title: inline_svg(partial(plot_comparison, comparison, kind), title, height)
        for kind, title in titles.items()
    }
    record = provenance("compare", comparison.reading, comparison.reading.settings)
    summary = ComparisonSummary(comparison)
    return page.render("comparison/page.html", summary=summary, plots=plots, provenance=record)


def plot_comparison(comparison: Comparison, kind: str = "fairness", ax: Any = None) -> Any:
    """Draw each method's Fairness, or one of the trade-offs that the comparison has."""
    from fairflag.report import plots

    draw = {kind: partial(plots.plot_scatter, one) for kind, one in trade_offs(comparison).items()}
    draw["fairness"] = partial(plots.plot_ranges, fairness_chart(comparison))
    draw |= {"curve": partial(plots.plot_curve, comparison)} if comparison.curve else {}
    check_choice("The plot", kind, draw)
    return draw[kind](ax)
