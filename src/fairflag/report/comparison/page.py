"""A comparison as one self-contained page, as its first part for a notebook, and as plots."""

from functools import partial
from typing import Any

from fairflag.arguments import check_choice
from fairflag.modelling.comparing.result import Comparison
from fairflag.report import page
from fairflag.report.blocks import Curve
from fairflag.report.comparison.summary import summarise
from fairflag.report.comparison.tables import fairness_chart, trade_offs
from fairflag.report.provenance import provenance


def comparison_fragment(comparison: Comparison) -> str:
    """The headline and the tables, with styles that touch nothing else in a notebook."""
    return page.render("comparison/fragment.html", summary=summarise(comparison))


def comparison_page(comparison: Comparison) -> str:
    """The whole report."""
    from fairflag.report.svg import inline_svg

    height = 3.3 + 0.1 * len(comparison.methods)
    plots = {
        kind: (
            plot.title,
            inline_svg(partial(plot_comparison, comparison, kind), plot.title, height),
        )
        for kind, plot in trade_offs(comparison).items()
        if plot.points
    }
    return page.render(
        "comparison/page.html",
        summary=summarise(comparison),
        plots=plots,
        provenance=provenance("compare", comparison.reading, comparison.reading.settings),
    )


def plot_comparison(comparison: Comparison, kind: str = "fairness", ax: Any = None) -> Any:
    """Draw each method's Fairness, or one of the trade-offs that the comparison has."""
    from fairflag.report import plots

    charts = trade_offs(comparison)
    check_choice("The plot", kind, ["fairness", *charts])
    if kind == "fairness":
        return plots.plot_ranges(fairness_chart(comparison), ax)
    chart = charts[kind]
    return (
        plots.plot_curve(chart, ax) if isinstance(chart, Curve) else plots.plot_scatter(chart, ax)
    )
