"""Charts as data. A page draws them itself, and `plots.draw` draws them with Matplotlib.

Each has a `title`, and a `caption` that says what it shows. Text and workbooks show its `table`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from fairflag.report.blocks import TextTable, Tone

Colour = Literal["main", "alert", "quiet"]

# The leading digits of a ratio's ticks, from the roundest.
ROUND_RATIOS = (1, 5, 2, 3, 1.5, 7, 1.25, 8, 1.1, 9)
TICK_GAP = 0.26  # Of an axis. Closer labels would touch on a phone.
MOST_TICKS = 5
SHORT_LABEL = 7  # As long as a month, 2020-01. Three such labels fit across a phone.
RANGE_REACH = 4  # A range runs off the axis this many times beyond the furthest point.


@dataclass(frozen=True)
class Axis:
    """A scale from `low` to `high`, with the label of each tick."""

    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    logarithmic: bool = False

    @classmethod
    def of_ratios(
        cls, title: str, points: Iterable[float | None], ends: Iterable[float | None] = ()
    ) -> "Axis":
        """A logarithmic scale, on which half and double are equally far from 1.

        It holds 1, the `points`, and the `ends` of their ranges unless those are very far out.
        Give several charts one axis, made from all their figures, so that they can be compared.

        >>> list(Axis.of_ratios("Ratio", [1.25, 3.2]).ticks.values())
        ['1×', '2×', '3×']
        """
        inner = [1, *_drawable(points)]
        outer = inner + _drawable(ends)
        low = max(min(outer), min(inner) / RANGE_REACH)
        high = min(max(outer), max(inner) * RANGE_REACH)
        margin = max((high / low) ** 0.08, 1.02)
        bare = cls(title, low / margin, high * margin, {}, logarithmic=True)

        places = {1.0: bare.place(1)}
        for tick in (digits * 10.0**power for digits in ROUND_RATIOS for power in range(-4, 9)):
            place = bare.place(tick)
            has_room = all(abs(place - other) > TICK_GAP for other in places.values())
            if has_room and 0.02 < place < 0.98:
                places[tick] = place
        ticks = {tick: f"{tick:g}×" for tick in sorted(places)}
        return cls(title, bare.low, bare.high, ticks, logarithmic=True)

    @classmethod
    def of_numbers(cls, title: str, values: Iterable[float], form: str = "{:,.10g}") -> "Axis":
        """An even scale that holds the `values`, with round ticks written in this `form`.

        >>> list(Axis.of_numbers("People", [0, 4300]).ticks.values())
        ['0', '1,000', '2,000', '3,000', '4,000']
        """
        finite = [value for value in values if math.isfinite(value)] or [0]
        low = min(finite)
        width = max(finite) - low or 1
        power = 10.0 ** math.floor(math.log10(width / MOST_TICKS))
        step = next(n * power for n in (1, 2, 5, 10, 20) if width / (n * power) < MOST_TICKS + 0.01)
        first = math.ceil(low / step - 1e-9)
        last = math.floor((low + width) / step + 1e-9)
        ticks = {n * step: form.format(n * step) for n in range(first, last + 1)}
        margin = 0.04 * width
        return cls(title, low - margin, low + width + margin, ticks)

    @classmethod
    def of_labels(cls, title: str, labels: Sequence[str]) -> "Axis":
        """Places 0, 1, 2 and so on, labelled at both ends and, given room, in the middle."""
        last = len(labels) - 1
        named = {0, last}
        if max(map(len, labels)) <= SHORT_LABEL:
            named.add(last // 2)
        margin = max(0.5, 0.02 * last)
        return cls(title, -margin, last + margin, {at: labels[at] for at in sorted(named)})

    def clip(self, value: float) -> float:
        """`value`, or the end of the axis that it lies beyond."""
        return min(max(value, self.low), self.high)

    def place(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        if self.logarithmic:
            return math.log(self.clip(value) / self.low) / math.log(self.high / self.low)
        return (self.clip(value) - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class RangeRow:
    """A figure with its range, and optionally a second `marker` to set beside it.

    A row of a scorecard has a `status`, and takes the colour of the `tone` for that. A `heading`
    starts a new group of rows.
    """

    label: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    text: str = ""
    range_text: str = ""
    marker: float | None = None
    marker_text: str = ""
    detail: str = ""
    tone: Tone = ""
    status: str = ""
    heading: str = ""


@dataclass(frozen=True, kw_only=True)
class RangeChart:
    """Labelled figures of one `measure`, with their ranges, set against a `limit`.

    They are ratios, or else, if the chart is not `logarithmic`, lie between 0 and 1.
    """

    title: str
    caption: str
    measure: str
    rows: Sequence[RangeRow]
    limit: float
    limit_name: str
    range_name: str
    marker_name: str = ""
    logarithmic: bool = True
    table: TextTable | None = None

    @cached_property
    def axis(self) -> Axis:
        if not self.logarithmic:
            return Axis.of_numbers(self.measure, [0, 1])
        points = [point for row in self.rows for point in (row.value, row.marker)]
        ends = [end for row in self.rows for end in (row.low, row.high)]
        return Axis.of_ratios(self.measure, [*points, self.limit], ends)


@dataclass(frozen=True)
class Series:
    """Points at `x` and `y`, with a gap where `y` is NaN. The key lists it if it has a `name`.

    Attributes
    ----------
    style
        A "line" and a "dotted" one join their points. "steps" hold each level until the next
        point, and mark none. A "band" is shaded from `low` to `high`, and has no `y`.
    low, high
        For any other style, an upright range through each point.
    labels
        What to write beside each point. It may be empty for some.
    """

    name: str
    x: Sequence[float]
    y: Sequence[float] = ()
    style: Literal["points", "diamonds", "line", "dotted", "steps", "band"] = "points"
    colour: Colour = "main"
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    labels: Sequence[str] = ()


class Guide(NamedTuple):
    """A line across a plot: upright at `x`, or level at `y`. A limit is `dashed`."""

    name: str
    x: float | None = None
    y: float | None = None
    colour: Colour = "quiet"
    dashed: bool = False


@dataclass(frozen=True, kw_only=True)
class Plot:
    """Series of points between two axes."""

    title: str
    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    table: TextTable | None = None


class Bar(NamedTuple):
    """One bar, with its figure as `text`. It may be negative."""

    label: str
    value: float
    text: str
    colour: Colour = "main"


@dataclass(frozen=True, kw_only=True)
class BarChart:
    """Labelled bars of one `measure`, which all start from zero."""

    title: str
    caption: str
    measure: str
    bars: Sequence[Bar]
    table: TextTable | None = None

    @cached_property
    def axis(self) -> Axis:
        return Axis.of_numbers(self.measure, [0, *(bar.value for bar in self.bars)])


class HeatCell(NamedTuple):
    """`heat` runs from -1 to 1, where the burden is. It is None for an empty or hidden cell."""

    text: str
    detail: str = ""
    heat: float | None = None
    is_finding: bool = False


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    """A figure for each pair of two attributes' values. `key` says what some heats stand for."""

    title: str
    caption: str
    row_name: str
    column_name: str
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    cells: Sequence[Sequence[HeatCell]]
    key: Mapping[float, str]

    @property
    def table(self) -> TextTable:
        lines = zip(self.row_labels, self.cells, strict=True)
        rows = [[label, *(cell.text for cell in cells)] for label, cells in lines]
        return TextTable("", [self.title, *self.column_labels], rows, self.caption)


Chart = RangeChart | Plot | BarChart | HeatMap


def _drawable(values: Iterable[float | None]) -> list[float]:
    """The values that have a place on a logarithmic scale."""
    return [value for value in values if value and math.isfinite(value)]
