"""The plots of an audit, by name."""

from dataclasses import replace
from typing import get_args

from fairflag.arguments import check_choice
from fairflag.auditing.result import AuditResult, PlotName
from fairflag.errors import InputError, mention
from fairflag.report.audit.heat_map import heat_map_of
from fairflag.report.audit.scorecard import Scorecard, scorecard_of
from fairflag.report.audit.values import concern
from fairflag.report.charts import Chart, RangeChart

MOST_VALUES_PLOTTED = 30


def audit_chart(result: AuditResult, kind: str) -> Chart:
    """One of the report's pictures. They hide what the report hides."""
    check_choice("kind", kind, get_args(PlotName))
    scorecard = scorecard_of(result)
    if kind == "frontier":
        from fairflag.report.audit.descriptors import frontier_step
        from fairflag.report.descriptors.frontier_plot import frontier_plot

        if not scorecard.view.disclosure.shows_total:
            raise InputError(
                "The frontier is hidden, as it would give away the flags of a small group. "
                f"{mention('hide_under', 1)} shows it."
            )
        tests = result.descriptor_tests
        return frontier_plot(tests.frontier, frontier_step(scorecard.view), tests.settings)
    if kind == "heat_map":
        heat = heat_map_of(scorecard)
        if heat is None:
            raise InputError("A heat map needs two attributes with values large enough to show.")
        return heat
    chart = _ranges(scorecard, kind)
    return replace(chart, rows=[row for row in chart.rows if row.range_text])


def _ranges(scorecard: Scorecard, kind: str) -> RangeChart:
    view = scorecard.view
    found = scorecard.comparisons.disparities
    not_cleared = view.result.clearance.not_cleared
    if kind == "findings" and found:
        rows = [view.range_row(each.estimate, tone="disparity") for each in found]
        return view.chart("The gaps found", rows)
    if kind == "findings" and not_cleared:
        rows = [view.range_row(each) for each in not_cleared]
        return view.chart("Not findings: the comparisons that are least certain", rows)
    ranked = sorted(view.values, key=lambda value: -concern(view, value))[:MOST_VALUES_PLOTTED]
    rows = [view.range_row(value) for value in ranked]
    if not view.disclosure.shows_total:  # Then no value can be set against everyone else.
        rows = [view.range_row(each.estimate) for each in scorecard.on_page_one()]
    title = "Single values" if len(ranked) == len(view.values) else "The highest single values"
    return view.chart(title, rows)
