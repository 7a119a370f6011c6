"""Draw results on Matplotlib axes. Each function makes its own axes if it is given none."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, NullLocator

from fairflag.report.audit.heat_map import HeatMap
from fairflag.report.blocks import RangeChart, RangeRow
from fairflag.report.wording import capitalised

if TYPE_CHECKING:
    from fairflag.descriptors import Frontier, SettingTest
    from fairflag.modelling.comparing import Comparison

INK, BLUE, RED, GREY, PALE = "#1c2430", "#1f5a96", "#a8321f", "#5b6675", "#d9dee5"
HEAT = LinearSegmentedColormap.from_list("heat", ["#7fb0dc", "#ffffff", "#eb9a62"])
MOST_MARKS = 150
# Users' text must never be read as mathematics.
PLAIN: dict[str, Any] = {"parse_math": False}
DIAMOND: dict[str, Any] = {"marker": "D", "linestyle": "", "color": INK, "fillstyle": "none"}


def plot_ranges(chart: RangeChart, ax: Axes | None = None) -> Axes:
    """Draw each figure with its range, against the chart's limit."""
    ax = _prepared(ax, (7.5, 1.5 + 0.5 * len(chart.rows)))
    for line, row in enumerate(chart.rows):
        colour = RED if row.tone == "disparity" else BLUE
        ends = [chart.clip(row.low), chart.clip(row.high)]
        ax.plot(ends, [line, line], color=colour, linewidth=2)
        ax.plot(chart.clip(row.value), line, "o", color=colour, clip_on=False)
        for end, true_end, arrow in zip(ends, (row.low, row.high), "<>", strict=True):
            if end != true_end:
                ax.plot(end, line, arrow, color=colour, clip_on=False)
    marks = [(chart.clip(r.marker), at) for at, r in enumerate(chart.rows) if r.marker is not None]
    if marks:
        ax.plot(*np.transpose(marks), **DIAMOND, label=chart.marker_name)
    ax.axvline(chart.limit, color=INK, linestyle="--", linewidth=1, label=chart.limit_name)
    if chart.logarithmic:
        ax.axvline(1, color=GREY, linewidth=0.8)
        ax.set_xscale("log")
    ax.set_xticks(chart.ticks, [f"{tick:g}" for tick in chart.ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    labels = [
        f"{row.label} ({row.marker_text})" if row.marker_text and row.marker is None else row.label
        for row in chart.rows
    ]
    ax.set_yticks(range(len(labels)), _wrapped(labels, 36), **PLAIN)
    ax.set(xlim=chart.bounds, ylim=(max(len(chart.rows), 1) - 0.4, -0.6))
    ax.set_xlabel(chart.axis, **PLAIN)
    ax.set_title(chart.title, pad=24)
    _legend_above(ax, 2)
    return ax


def plot_series(chart: RangeChart, ax: Axes | None = None) -> Axes:
    """Draw a ratio for each period with its range, and an alarm at the row that has a tone."""
    ax, places = _prepared(ax, (7.5, 4)), np.arange(len(chart.rows))
    values, lows, highs, marks = np.clip(
        np.array([[row.value, row.low, row.high, row.marker] for row in chart.rows], float).T,
        *chart.bounds,
    )
    ax.vlines(places, lows, highs, color=BLUE, alpha=0.45)
    ax.plot(places, values, "o-", color=BLUE, markersize=3.5, linewidth=1, clip_on=False)
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.axhline(chart.limit, color=INK, linestyle="--", linewidth=1, label="Tolerance")
    if not np.isnan(marks).all():
        ax.plot(marks, **DIAMOND, markersize=4, label="At a fixed mix")
    for place in [at for at, row in enumerate(chart.rows) if row.tone][:1]:
        ax.axvline(place, color=RED, linewidth=1, label="Alarm")
    ax.set(yscale="log", ylim=chart.bounds, xlim=(-0.6, len(places) - 0.4), ylabel=chart.axis)
    ax.set_yticks(chart.ticks, [f"{tick:g}" for tick in chart.ticks])
    ax.yaxis.set_minor_locator(NullLocator())
    labelled = places[:: -(-len(places) // 5)]
    ax.set_xticks(labelled, _wrapped([chart.rows[at].label for at in labelled], 12), **PLAIN)
    _legend_above(ax, 3)
    return ax


def plot_bars(bars: Sequence[tuple[str, float]], ax: Axes | None = None) -> Axes:
    """Draw each share of a gap as a bar after its label. The last is what the others leave."""
    ax, places = _prepared(ax, (7.5, 1.5 + 0.4 * len(bars))), range(len(bars))
    labels, shares = zip(*bars, strict=True)
    drawn = ax.barh(places, shares, color=[*[BLUE] * places[-1], GREY])
    ax.bar_label(drawn, fmt="{:z.0%}", padding=3)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(places, _wrapped(labels, 24), **PLAIN)
    reach = 0.25 * (max(shares) - min(0, *shares))
    limits = min(shares) - reach if min(shares) < 0 else 0, max(shares) + reach
    ax.set(xlabel="Share of the gap", xticks=[], xlim=limits, ylim=(len(places) - 0.4, -0.6))
    return ax


def plot_heat_map(heat: HeatMap, ax: Axes | None = None) -> Axes:
    """Draw the crossed attributes, with each cell's figure written in it."""
    ax = _prepared(ax, (3 + 1.2 * len(heat.column_labels), 1.6 + 0.55 * len(heat.row_labels)))
    shades = np.array([[cell.heat for cell in row] for row in heat.cells], dtype=np.float64)
    image = ax.imshow(shades, cmap=HEAT, vmin=-1, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax).set_ticks(list(heat.key), labels=list(heat.key.values()))
    for row, column in np.ndindex(shades.shape):
        cell = heat.cells[row][column]
        text = f"{cell.text}\n{cell.detail}".strip()
        ax.text(column, row, text, ha="center", va="center", color=INK, fontsize="small")
        if cell.is_finding:
            ax.add_patch(Rectangle((column - 0.48, row - 0.48), 0.96, 0.96, fill=False))
    ax.set_xticks(range(shades.shape[1]), _wrapped(heat.column_labels, 14), **PLAIN)
    ax.set_yticks(range(shades.shape[0]), _wrapped(heat.row_labels, 28), **PLAIN)
    ax.set_xlabel(heat.column_name, **PLAIN)
    ax.set_ylabel(heat.row_name, **PLAIN)
    ax.set_title(heat.title, **PLAIN)
    return ax


def plot_frontier(
    frontier: "Frontier", settings: Sequence["SettingTest"] = (), ax: Axes | None = None
) -> Axes:
    """Draw the least α at each β against what shuffled flags give, and number the `settings`."""
    ax, points = _prepared(ax, (6, 4.2)), frontier.points
    if band := frontier.chance:
        ax.fill_between(band.beta, band.low, band.high, color=PALE, label="Shuffled flags")
    label = "These flags" if frontier.complete else "Best found"
    # The band is smooth, so steps between the points would seem to stray from it.
    style, every = "." if band else ".-", 1 + len(points) // MOST_MARKS
    corners = [*((point.beta, point.alpha) for point in points), (frontier.flagged, 0)]
    ax.step(*np.transpose(corners), style, where="post", color=BLUE, label=label, markevery=every)
    if beyond := [(point.beta, point.alpha) for point in points if point.beyond_chance]:
        marks = np.transpose(beyond[:: 1 + len(beyond) // MOST_MARKS])
        ax.plot(*marks, "o", color=RED, markersize=4, label="Better than chance")
    _number(ax, [(setting.beta, setting.alpha) for setting in settings], frontier)
    ax.set_xlabel(f"{capitalised(frontier.words.flagged)} left out (β)", **PLAIN)
    ax.set_ylabel(f"{capitalised(frontier.words.unflagged)} covered (α)", **PLAIN)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter("{x:,.0f}")
    _legend_above(ax, 2 if settings else 3)
    return ax


def plot_scatter(
    points: Sequence[tuple[RangeRow, float]], axis: str, floor: float, ax: Axes | None = None
) -> Axes:
    """Draw each method's Fairness, with its range, against the measure named by `axis`.

    That reaches down to `floor`, about what guessing gives, so that small gaps look small.
    """
    ax = _prepared(ax, (6, 4.6))
    for (row, across), shape in zip(points, cycle("osD^vP*X<>ph"), strict=False):
        (point,) = ax.plot(across, row.value, shape, markersize=7, label=row.label)
        ax.vlines(across, row.low, row.high, color=point.get_color(), linewidth=1, alpha=0.6)
    ax.set(xlabel=axis, ylabel="Fairness (1 is even)", ylim=(-0.02, 1.04))
    ax.update_datalim([(floor, 0), (1, 1)])
    ax.autoscale(axis="x")
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    legend = ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def plot_curve(comparison: "Comparison", ax: Axes | None = None) -> Axes:
    """Draw what the rescorer catches against the ratio that it leaves. The counts start at zero."""
    ax, base = _prepared(ax, (6, 4.6)), comparison.methods[0]
    inferred = sorted((point.ratio, point.caught) for point in comparison.curve)
    known = sorted((point.true_ratio, point.true_caught) for point in comparison.curve)
    ax.plot(*np.transpose(inferred), "o-", color=BLUE, label="Rescorer")
    ax.plot(*np.transpose(known), "s:", color=GREY, label="Thresholds within true groups")
    caught = base.accuracy.detected if base.accuracy else base.flagged
    ax.plot(1 / (base.fairness.value or np.nan), caught, "D", color=RED, label="Base")
    ax.axvline(comparison.tolerance, color=INK, linestyle="--", linewidth=1, label="Tolerance")
    top = ax.get_ylim()[1]
    ax.set_ylabel("Cases caught" if base.accuracy else "Flags kept")
    ax.set(xlabel="Highest flag rate over the lowest", xlim=(1, None), ylim=(0, 1.05 * top))
    ax.legend(frameon=False, loc="lower right")
    return ax


def _number(ax: Axes, points: Sequence[tuple[int, int]], frontier: "Frontier") -> None:
    """Mark the points, with one label for those that would be drawn on top of each other."""
    size = np.array([frontier.flagged, frontier.unflagged])
    clusters: dict[tuple[int, int], list[int]] = {}
    for at, point in enumerate(points):
        near = (other for other in clusters if (abs(np.subtract(point, other)) < size / 12).all())
        clusters.setdefault(next(near, point), []).append(at)
    for cluster in clusters.values():
        corner = tuple(np.max([points[at] for at in cluster], axis=0))
        numbers = ", ".join(str(at + 1) for at in cluster)
        ax.annotate(numbers, corner, (4, 3), textcoords="offset points", color=INK, weight="bold")
    if points:
        ax.plot(*np.transpose(points), **DIAMOND, label="Settings")


def _prepared(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _legend_above(ax: Axes, columns: int) -> None:
    spacing: dict[str, Any] = {"borderaxespad": 0, "handlelength": 1.4, "columnspacing": 1}
    ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **spacing)


def _wrapped(labels: Sequence[str], width: int) -> list[str]:
    return [textwrap.fill(label, width, max_lines=3, placeholder="...") for label in labels]
