"""Draw a chart on Matplotlib axes, for the `plot` method of a result."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator

from fairflag.arguments import check_whole
from fairflag.errors import InputError
from fairflag.report.blocks import Section
from fairflag.report.charts import Axis, BarChart, Chart, HeatMap, Plot, RangeChart, Series
from fairflag.report.geometry import MOST_DOTS, placed_labels

# The colours of report.css.
INK = "#1c2430"
PALE = "#d9dee5"
COLOURS = {"main": "#1f5a96", "alert": "#a8321f", "quiet": "#5b6675"}
HEAT = LinearSegmentedColormap.from_list("heat", ["#7fb0dc", "#ffffff", "#eb9a62"])

PLAIN: dict[str, Any] = {"parse_math": False}  # Users' text must never be read as mathematics.
DIAMOND: dict[str, Any] = {"marker": "D", "linestyle": "", "color": INK, "fillstyle": "none"}
LINES: dict[str, dict[str, Any]] = {
    "points": {"marker": "o", "linestyle": ""},
    "diamonds": DIAMOND,
    "line": {"marker": "o", "markersize": 3.5, "linewidth": 1},
    "dotted": {"marker": "s", "markersize": 3.5, "linestyle": ":"},
    "steps": {"drawstyle": "steps-post"},
}


def draw(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw on `ax`, or on new axes of a size that suits the chart, and return the axes."""
    match chart:
        case RangeChart():
            ax = _prepared(ax, width=7.5, height=1.5 + 0.5 * len(chart.rows))
            _draw_ranges(chart, ax)
        case Plot():
            ax = _prepared(ax, width=7, height=4.4)
            _draw_plot(chart, ax)
        case BarChart():
            ax = _prepared(ax, width=7.5, height=1.5 + 0.4 * len(chart.bars))
            _draw_bars(chart, ax)
        case HeatMap():
            width = 3 + 1.2 * len(chart.column_labels)
            ax = _prepared(ax, width=width, height=1.6 + 0.55 * len(chart.row_labels))
            _draw_heat_map(chart, ax)
    # Matplotlib parses a title for mathematics in order to wrap it, so that is done here.
    ax.set_title(textwrap.fill(chart.title, 70), pad=24, **PLAIN)
    _add_legend(ax)
    return ax


def draw_part(section: Section, index: int, ax: Axes | None) -> Axes:
    """Draw the first chart in one of the further sections that a section is made of."""
    part = section.blocks[check_whole("index", index, 0, len(section.blocks) - 1)]
    for block in part.blocks:
        if isinstance(block, Chart):
            return draw(block, ax)
    reasons = [sentence for block in part.blocks if isinstance(block, list) for sentence in block]
    raise InputError(" ".join([f"There is no chart for {part.title}.", *reasons]))


def _draw_ranges(chart: RangeChart, ax: Axes) -> None:
    axis = chart.axis
    markers = []
    for line, row in enumerate(chart.rows):
        colour = COLOURS["alert" if row.tone == "disparity" else "main"]
        ax.plot([axis.clip(row.low), axis.clip(row.high)], [line, line], color=colour, linewidth=2)
        ax.plot(axis.clip(row.value), line, "o", color=colour, clip_on=False)
        if row.low < axis.low:
            ax.plot(axis.low, line, "<", color=colour, clip_on=False)
        if row.high > axis.high:
            ax.plot(axis.high, line, ">", color=colour, clip_on=False)
        if row.marker is not None:
            markers.append((axis.clip(row.marker), line))
    if markers:
        ax.plot(*np.transpose(markers), **DIAMOND, label=chart.marker_name)
    ax.axvline(chart.limit, color=INK, linestyle="--", linewidth=1, label=chart.limit_name)
    if chart.logarithmic:
        ax.axvline(1, color=COLOURS["quiet"], linewidth=0.8)
    _set_axis(ax, "x", axis)
    _label_rows(ax, [row.label for row in chart.rows])


def _draw_plot(plot: Plot, ax: Axes) -> None:
    for series in plot.series:
        _draw_series(plot, series, ax)
    for guide in plot.guides:
        style: dict[str, Any] = {"color": COLOURS[guide.colour], "linewidth": 1}
        style |= {"linestyle": "--" if guide.dashed else "-", "label": guide.name}
        if guide.x is not None:
            ax.axvline(guide.x, **style)
        if guide.y is not None:
            ax.axhline(guide.y, **style)
    for label in placed_labels(plot):
        ax.annotate(
            label.text,
            (label.point.x / 100, 1 - label.point.y / 100),
            (label.anchor.x / 100, 1 - label.anchor.y / 100),
            xycoords="axes fraction",
            horizontalalignment="right" if label.is_before else "left",
            verticalalignment="center",
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": PALE},
            **PLAIN,
        )
    _set_axis(ax, "x", plot.x)
    _set_axis(ax, "y", plot.y)


def _draw_series(plot: Plot, series: Series, ax: Axes) -> None:
    low = np.clip(series.low, plot.y.low, plot.y.high)
    high = np.clip(series.high, plot.y.low, plot.y.high)
    if series.style == "band":
        ax.fill_between(series.x, low, high, color=PALE, label=series.name)
        return
    style = {"color": COLOURS[series.colour], **LINES[series.style]}
    if series.style in ("line", "dotted"):
        style["markevery"] = 1 + len(series.x) // MOST_DOTS
    heights = np.clip(series.y, plot.y.low, plot.y.high)
    ax.plot(series.x, heights, **style, label=series.name, clip_on=False)
    if len(low):
        ax.vlines(series.x, low, high, color=COLOURS[series.colour], alpha=0.45)


def _draw_bars(chart: BarChart, ax: Axes) -> None:
    bars = chart.bars
    colours = [COLOURS[bar.colour] for bar in bars]
    drawn = ax.barh(range(len(bars)), [bar.value for bar in bars], color=colours)
    ax.bar_label(drawn, [bar.text for bar in bars], padding=3)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.margins(x=0.2)  # Room for the figures.
    ax.set_xticks([])
    ax.set_xlabel(chart.measure, **PLAIN)
    _label_rows(ax, [bar.label for bar in bars])


def _draw_heat_map(heat: HeatMap, ax: Axes) -> None:
    shades = np.array([[cell.heat for cell in row] for row in heat.cells], dtype=np.float64)
    image = ax.imshow(shades, cmap=HEAT, vmin=-1, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax).set_ticks(list(heat.key), labels=list(heat.key.values()))
    for row, column in np.ndindex(shades.shape):
        cell = heat.cells[row][column]
        text = f"{cell.text}\n{cell.detail}".strip()
        ax.text(column, row, text, ha="center", va="center", color=INK, fontsize="small", **PLAIN)
        if cell.is_finding:
            ax.add_patch(Rectangle((column - 0.48, row - 0.48), 0.96, 0.96, fill=False))
    ax.set_xticks(range(len(heat.column_labels)), _wrapped(heat.column_labels, 14), **PLAIN)
    ax.set_yticks(range(len(heat.row_labels)), _wrapped(heat.row_labels, 28), **PLAIN)
    ax.set_xlabel(heat.column_name, **PLAIN)
    ax.set_ylabel(heat.row_name, **PLAIN)


def _prepared(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _set_axis(ax: Axes, side: str, axis: Axis) -> None:
    """Lay out the "x" or the "y" axis."""
    ax.set(**{f"{side}scale": "log" if axis.logarithmic else "linear"})
    drawn = ax.xaxis if side == "x" else ax.yaxis
    drawn.set_ticks(list(axis.ticks), _wrapped(list(axis.ticks.values()), 16), **PLAIN)
    drawn.set_minor_locator(NullLocator())
    drawn.set_label_text(axis.title, **PLAIN)
    ax.set(**{f"{side}lim": (axis.low, axis.high)})


def _label_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Name each row, with the first at the top."""
    ax.set_yticks(range(len(labels)), _wrapped(labels, 36), **PLAIN)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)


def _add_legend(ax: Axes) -> None:
    """Put a key above the axes, if anything on them has a name."""
    if not ax.get_legend_handles_labels()[0]:
        return
    spacing: dict[str, Any] = {"borderaxespad": 0, "handlelength": 1.4, "columnspacing": 1}
    legend = ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, **spacing)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _wrapped(labels: Sequence[str], width: int) -> list[str]:
    return [textwrap.fill(label, width, max_lines=3, placeholder="...") for label in labels]
