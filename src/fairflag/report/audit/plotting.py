"""The plots of an audit, by name."""

from dataclasses import replace

from matplotlib.axes import Axes

from fairflag.auditing.result import AuditResult
from fairflag.errors import InputError
from fairflag.report import plots
from fairflag.report.audit.descriptors import summarise_descriptors
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.summary import summarise
from fairflag.report.audit.values import concern

MOST_VALUES = 30


def plot_audit(result: AuditResult, kind: str, ax: Axes | None) -> Axes:
    """Draw one of the report's pictures. They hide what the report hides."""
    summary = summarise(result)
    design = summary.design
    if kind == "findings":
        return plots.plot_ranges(summary.chart, ax)
    if kind == "values":
        ranked = sorted(design.values, key=lambda value: -concern(design, value))[:MOST_VALUES]
        rows = [row for v in ranked if (row := design.range_row(design.label(v), v, False))]
        title = (
            "Single values" if len(ranked) == len(design.values) else "The highest single values"
        )
        return plots.plot_ranges(replace(summary.chart, title=title, rows=rows), ax)
    if kind == "heat_map":
        if (heat := heat_map(design, summary.attributes)) is None:
            raise InputError(
                "A heat map needs two attributes, each with values large enough to show."
            )
        return plots.plot_heat_map(heat, ax)
    if kind == "frontier":
        tests = result.descriptor_tests
        return plots.plot_frontier(
            summarise_descriptors(design, tests).frontier, ax, tests.settings
        )
    raise InputError(
        f"There is no plot {kind!r}. Choose from: findings, values, heat_map, frontier."
    )
