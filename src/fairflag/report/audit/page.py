"""An audit as one self-contained page, and as the first part of it for a notebook."""

from collections.abc import Sequence
from functools import partial

from markupsafe import escape

from fairflag.auditing.result import AuditResult
from fairflag.report import page
from fairflag.report.audit import method
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.summary import AuditSummary, summarise
from fairflag.report.audit.values import ValueTable, legend, value_table
from fairflag.report.provenance import provenance

# The page stays under a megabyte if the tables of values take no more than this.
VALUE_BYTES = 700_000
MOST_ATTRIBUTES = 200


def audit_fragment(result: AuditResult) -> str:
    """The verdict and the findings, with styles that touch nothing else in a notebook."""
    summary = summarise(result)
    return page.render("audit/fragment.html", summary=summary, scope=method.scope(summary.design))


def audit_page(result: AuditResult) -> str:
    """The whole report."""
    from fairflag.report.audit.descriptors import summarise_descriptors
    from fairflag.report.plots import plot_frontier
    from fairflag.report.svg import inline_svg

    summary, tests = summarise(result), result.descriptor_tests
    design = summary.design
    # Before the heat map, which must allow for every count that the page gives away.
    descriptors = summarise_descriptors(design, tests)
    return page.render(
        "audit/page.html",
        summary=summary,
        scope=method.scope(design),
        heat=heat_map(design, summary.attributes),
        values=_value_tables(summary),
        legend=legend(design),
        descriptors=descriptors,
        frontier=inline_svg(
            partial(plot_frontier, tests.frontier, settings=tests.settings),
            "The descriptor frontier of these flags, against that of shuffled flags",
            height=3.7,
        ),
        method=method.method(design),
        limits=method.limits(design),
        provenance=provenance("audit", result.cells.reading, result.settings),
    )


def _value_tables(summary: AuditSummary) -> list[ValueTable]:
    """Every value, unless there are so many that the longest tables must be cut."""
    attributes = summary.attributes[:MOST_ATTRIBUTES]
    most = min(max(len(attribute.values) for attribute in attributes), VALUE_BYTES // 100)
    while True:
        tables = [value_table(summary.design, attribute, most) for attribute in attributes]
        size = sum(_bytes(row) for listing in tables for row in listing.table.rows)
        if size <= VALUE_BYTES or most == 1:
            return tables
        most = max(1, int(0.9 * most * VALUE_BYTES / size))


def _bytes(row: Sequence[str]) -> int:
    tags = 70 + 9 * len(row)
    return tags + len(escape("".join(row)).encode("utf-8", "backslashreplace"))
