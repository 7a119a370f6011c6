"""The charts of a comparison: each method's Fairness, and what it trades for that."""

import math
from collections.abc import Callable
from typing import Any

from fairflag.arguments import check_choice
from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.charts import Axis, Guide, Plot, RangeChart, RangeRow, Series
from fairflag.report.comparison.tables import shown_groups, shows_curve
from fairflag.report.comparison.view import ComparisonView

_GUESSING_FIDELITY = 0.8  # An axis reaches down to about this, so that small gaps look small.


def fairness_chart(view: ComparisonView) -> RangeChart:
    """Each method's Fairness with its range, beside its noise ceiling."""
    rows = []
    for method in view.comparison.methods:
        found = view.estimate(method)
        if found:
            row = RangeRow(
                label=view.title(method),
                value=found.value,
                low=found.low,
                high=found.high,
                text=view.fairness(method),
                range_text=view.fairness_range(method),
                marker=found.ceiling if view.shown.shows_total else None,
            )
            rows.append(row)
    return RangeChart(
        title="How evenly each method flags",
        caption="Each dot is one method's Fairness. Further right is more even.",
        measure="Fairness: the lowest flag rate over the highest",
        rows=rows,
        limit=1 / view.comparison.tolerance,
        limit_name="The limit",
        marker_name="What an even detector would average here",
        range_name="Its probable range",
        logarithmic=False,
    )


def trade_offs(view: ComparisonView) -> dict[str, Plot]:
    """The rescorer's "curve", and Fairness against "accuracy" and "fidelity", where they exist."""
    plots = {}
    if shows_curve(view):
        plots["curve"] = _curve(view)
    if view.base.accuracy and view.shown.shows_total:
        plots["accuracy"] = _scatter(
            view,
            title="Fairness against true cases caught",
            axis="True cases caught",
            further_right="catches more",
            measure=lambda method: method.accuracy.detected if method.accuracy else math.nan,
            reaching=[0],
        )
    if len(shown_groups(view, view.base)) == len(view.base.groups):
        plots["fidelity"] = _scatter(
            view,
            title="Fairness against the order kept",
            axis="GroupFidelity (1 keeps each group's order)",
            further_right=f"ranks each group more as {view.title(view.base)} does",
            measure=lambda method: method.group_fidelity,
            reaching=[_GUESSING_FIDELITY, 1],
        )
    return {kind: plot for kind, plot in plots.items() if plot.series[0].x}


def plot_comparison(comparison: Comparison, kind: str, ax: Any) -> Any:
    """Draw each method's Fairness, or one of the trade-offs that the comparison has."""
    from fairflag.report.plots import draw

    view = ComparisonView(comparison)
    charts: dict[str, Plot | RangeChart] = {"fairness": fairness_chart(view), **trade_offs(view)}
    check_choice("The plot", kind, charts)
    return draw(charts[kind], ax)


def _scatter(
    view: ComparisonView,
    *,
    title: str,
    axis: str,
    further_right: str,
    measure: Callable[[MethodResult], float],
    reaching: list[float],
) -> Plot:
    methods = [method for method in view.comparison.methods if view.estimate(method)]
    across = list(map(measure, methods))
    points = Series(
        name="",
        x=across,
        y=[method.fairness.value for method in methods],
        low=[method.fairness.low for method in methods],
        high=[method.fairness.high for method in methods],
        labels=list(map(view.title, methods)),
    )
    return Plot(
        title=title,
        caption=(
            "Each dot is one method, and the line through it is the range of its Fairness. Higher "
            f"is more even, and further right {further_right}."
        ),
        x=Axis.of_numbers(axis, [*reaching, *across]),
        y=Axis.of_numbers("Fairness (1 is even)", [0, 1]),
        series=[points],
        guides=[Guide("The limit", y=1 / view.comparison.tolerance, dashed=True)],
    )


def _curve(view: ComparisonView) -> Plot:
    """What the rescorer catches against the ratio that it leaves. The counts start at zero."""
    base = view.base
    points = view.comparison.curve
    inferred = [point for point in points if math.isfinite(point.ratio)]
    known = [point for point in points if math.isfinite(point.true_ratio)]
    # Limits that the base already meets share one point, which has the first one's label.
    first_at = {(point.ratio, point.caught): point for point in reversed(inferred)}.values()
    series = [
        Series(
            name="Rescorer",
            x=[point.ratio for point in inferred],
            y=[point.caught for point in inferred],
            style="line",
            labels=[f"{point.tolerance:g}" if point in first_at else "" for point in inferred],
        ),
        Series(
            name="Thresholds within the true groups",
            x=[point.true_ratio for point in known],
            y=[point.true_caught for point in known],
            style="dotted",
            colour="quiet",
        ),
    ]
    if base.fairness.value > 0:
        caught = base.accuracy.detected if base.accuracy else base.flagged
        ratio = 1 / base.fairness.value
        series.append(Series("", [ratio], [caught], colour="alert", labels=[view.title(base)]))
    across = [1, view.comparison.tolerance, *(x for each in series for x in each.x)]
    up = [0, *(y for each in series for y in each.y)]
    return Plot(
        title="What each limit costs",
        caption=(
            "Each dot is the rescorer with as many flags, labelled with the limit that it aimed "
            "at. Further left is more even."
        ),
        x=Axis.of_numbers("Highest flag rate over the lowest", across),
        y=Axis.of_numbers("Cases caught" if base.accuracy else "Flags kept", up),
        series=series,
        guides=[Guide("The limit", x=view.comparison.tolerance, dashed=True)],
    )
