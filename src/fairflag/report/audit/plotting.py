"""The plots of an audit, by name."""

from dataclasses import replace
from typing import get_args

from matplotlib.axes import Axes

from fairflag.arguments import check_choice
from fairflag.auditing.result import AuditResult, PlotName
from fairflag.errors import InputError
from fairflag.report import plots
from fairflag.report.audit.descriptors import summarise_descriptors
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.summary import AuditSummary
from fairflag.report.audit.values import concern

MOST_VALUES = 30


def plot_audit(result: AuditResult, kind: str, ax: Axes | None) -> Axes:
    """Draw one of the report's pictures. They hide what the report hides."""
    check_choice("kind", kind, get_args(PlotName))
    summary = AuditSummary(result)
    view = summary.view
    if kind == "findings":
        return plots.plot_ranges(summary.chart, ax)
    if kind == "values":
        ranked = sorted(view.values, key=lambda value: -concern(view, value))[:MOST_VALUES]
        rows = [row for v in ranked if (row := view.range_row(view.label(v), v, False))]
        title = "Single values" if len(ranked) == len(view.values) else "The highest single values"
        return plots.plot_ranges(replace(summary.chart, title=title, rows=rows), ax)
    if kind == "heat_map":
        if (heat := heat_map(view, summary.attributes)) is None:
            raise InputError(
                "A heat map needs two attributes, each with values large enough to show."
            )
        return plots.plot_heat_map(heat, ax)
    tests = result.descriptor_tests
    return plots.plot_frontier(summarise_descriptors(view, tests).frontier, ax, tests.settings)
