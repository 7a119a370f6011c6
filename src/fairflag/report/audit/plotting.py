"""The plots of an audit, by name."""

from typing import get_args

from matplotlib.axes import Axes

from fairflag.arguments import check_choice
from fairflag.auditing.result import AuditResult, PlotName
from fairflag.errors import InputError
from fairflag.report import plots
from fairflag.report.audit.findings import title
from fairflag.report.audit.heat_map import heat_map
from fairflag.report.audit.scorecard import by_importance
from fairflag.report.audit.values import concern
from fairflag.report.audit.view import AuditView
from fairflag.report.descriptor_wording import rounded

MOST_VALUES = 30


def plot_audit(result: AuditResult, kind: str, ax: Axes | None) -> Axes:
    """Draw one of the report's pictures. They hide what the report hides."""
    check_choice("kind", kind, get_args(PlotName))
    view = AuditView(result)
    if kind == "frontier":
        tests = result.descriptor_tests
        return plots.plot_frontier(rounded(tests.frontier, result.min_group)[0], tests.settings, ax)
    if kind == "heat_map":
        if (heat := heat_map(view, by_importance(view))) is None:
            raise InputError("A heat map needs two attributes with values large enough to show.")
        return plots.plot_heat_map(heat, ax)
    ranked = sorted(view.values, key=lambda value: -concern(view, value))[:MOST_VALUES]
    heading = "Single values" if len(ranked) == len(view.values) else "The highest single values"
    rows = [view.range_row(view.label(value), value) for value in ranked]
    if kind == "findings" and result.findings:
        heading = "The groups found"
        rows = [view.range_row(title(view, f), f, "disparity") for f in result.findings]
    elif kind == "findings" and (groups := result.clearance.not_cleared):
        heading = "Not findings: the groups that could hide the most"
        rows = [view.range_row(view.label(group), group) for group in groups]
    return plots.plot_ranges(view.chart(heading, [row for row in rows if row.range_text]), ax)
