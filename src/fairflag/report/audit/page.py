"""An audit as one self-contained page, and as the first part of it for a notebook."""

from collections.abc import Callable
from functools import partial

from fairflag.auditing.result import AuditResult
from fairflag.report import page
from fairflag.report.audit import method
from fairflag.report.audit.disclosure import MOST_ATTRIBUTES
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.summary import AuditSummary
from fairflag.report.audit.values import legend, rates_table, value_table
from fairflag.report.privacy import MOST_GROUPS
from fairflag.report.provenance import provenance

MOST_BYTES = 950_000


def audit_fragment(result: AuditResult) -> str:
    """The verdict and the findings, with styles that touch nothing else in a notebook."""
    summary = AuditSummary(result)
    return page.render("audit/fragment.html", summary=summary, scope=method.scope(summary.view))


def audit_page(result: AuditResult) -> str:
    """The whole report."""
    from fairflag.report.audit.descriptors import summarise_descriptors
    from fairflag.report.plots import plot_frontier
    from fairflag.report.svg import inline_svg

    summary, tests = AuditSummary(result), result.descriptor_tests
    view = summary.view
    # Before the heat map, which must allow for every count that the page gives away.
    descriptors = summarise_descriptors(view, tests)
    render = partial(
        page.render,
        "audit/page.html",
        summary=summary,
        scope=method.scope(view),
        heat=heat_map(view, summary.attributes),
        legend=legend(view),
        descriptors=descriptors,
        frontier=inline_svg(
            partial(plot_frontier, descriptors.frontier, settings=tests.settings),
            "The descriptor frontier of these flags, against that of shuffled flags",
            height=3.7,
        ),
        method=method.method(view),
        limits=method.limits(view),
        provenance=provenance("audit", result.cells.reading, result.settings),
    )
    return _with_values(render, summary)


def _with_values(render: Callable[..., str], summary: AuditSummary) -> str:
    """List every value, or else cut the longest tables until the page is under a megabyte."""
    attributes = summary.attributes[:MOST_ATTRIBUTES]
    most = min(MOST_GROUPS, max(len(attribute.values) for attribute in attributes))
    while True:
        values = [value_table(summary.view, attribute, most) for attribute in attributes]
        html = render(values=values, rates=rates_table(summary.view, attributes, most))
        size = len(page.encoded(html))
        if size <= MOST_BYTES or most == 1:
            return html
        most = max(1, int(0.95 * most * MOST_BYTES / size))
