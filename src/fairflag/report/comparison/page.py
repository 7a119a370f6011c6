"""A comparison as one self-contained page, and as the first part of it for a notebook."""

from functools import partial

from fairflag.modelling.comparing.result import Comparison
from fairflag.report import page
from fairflag.report.comparison.summary import summarise
from fairflag.report.comparison.tables import trade_offs
from fairflag.report.provenance import provenance


def comparison_fragment(comparison: Comparison) -> str:
    """The headline and the tables, with styles that touch nothing else in a notebook."""
    return page.render("comparison/fragment.html", summary=summarise(comparison))


def comparison_page(comparison: Comparison) -> str:
    """The whole report."""
    from fairflag.report.plots import plot_scatter
    from fairflag.report.svg import inline_svg

    height = 3.3 + 0.1 * len(comparison.methods)
    plots = [
        (scatter.title, inline_svg(partial(plot_scatter, scatter), scatter.title, height))
        for scatter in trade_offs(comparison).values()
        if scatter.points
    ]
    return page.render(
        "comparison/page.html",
        summary=summarise(comparison),
        plots=plots,
        provenance=provenance("compare", comparison.reading, comparison.reading.settings),
    )
