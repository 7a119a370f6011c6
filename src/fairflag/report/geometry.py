"""Where a plot's lines, points and labels go, in percentages of its frame.

A page stretches the frame to any width while its text keeps its size, so that it stays legible.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from fairflag.report.charts import Plot, Series

# The size of a label's letters, on a phone. Labels that are clear of each other there always are.
LETTER_WIDTH = 3.3
LINE_HEIGHT = 7
LABEL_GAP = 3  # Between a point and its label.
LONGEST_LABEL = 28
MOST_DOTS = 150  # On a longer line, dots would run together.


class Spot(NamedTuple):
    """A place in the frame, from its top left corner."""

    x: float
    y: float

    def __str__(self) -> str:
        return f"{self.x:.1f} {self.y:.1f}"


class PlacedLabel(NamedTuple):
    """The `text` for a `point`. It runs from `left` to `right`, at the height `y`."""

    text: str
    point: Spot
    left: float
    right: float
    y: float

    @property
    def is_before(self) -> bool:
        """It stands to the left of its point."""
        return self.left + self.right < 2 * self.point.x

    @property
    def anchor(self) -> Spot:
        """The end that is nearest to the point."""
        return Spot(self.right if self.is_before else self.left, self.y)

    def touches(self, other: "PlacedLabel") -> bool:
        shares_columns = self.left < other.right and other.left < self.right
        return shares_columns and abs(self.y - other.y) < LINE_HEIGHT

    def covers(self, point: Spot) -> bool:
        return self.left < point.x < self.right and abs(self.y - point.y) < LINE_HEIGHT / 2


def spot(plot: Plot, x: float, y: float) -> Spot:
    return Spot(100 * plot.x.place(x), 100 * (1 - plot.y.place(y)))


def marked_points(plot: Plot, series: Series) -> list[Spot]:
    """The points of a series that get a mark of their own."""
    points = _spots(plot, series.x, series.y)
    if series.style == "steps":
        return []
    if series.style in ("line", "dotted") and len(points) > MOST_DOTS:
        # No line reaches a point that has a gap on either side.
        padded = [None, *points, None]
        points = [each for at, each in enumerate(points) if not (padded[at] or padded[at + 2])]
    return [point for point in points if point]


def line_path(plot: Plot, series: Series) -> str:
    """The SVG path that joins a series' points, or that goes round its band."""
    if series.style == "band":
        lower = _spots(plot, series.x, series.low)
        upper = _spots(plot, series.x, series.high)
        return "M" + "L".join(str(point) for point in (*lower, *reversed(upper)) if point) + "Z"
    if series.style in ("points", "diamonds"):
        return ""
    moves = []
    for before, point in pairwise([None, *_spots(plot, series.x, series.y)]):
        if point is None:
            continue
        if before is None:
            moves.append(f"M{point}")
        elif series.style == "steps":
            moves.append(f"H{point.x:.1f}V{point.y:.1f}")
        else:
            moves.append(f"L{point}")
    # Thousands of steps can fall on a few hundred places.
    return "".join(move for before, move in pairwise(["", *moves]) if move != before)


def ranges_path(plot: Plot, series: Series) -> str:
    """The SVG path of the upright range through each point."""
    if series.style == "band":
        return ""
    ends = zip(_spots(plot, series.x, series.low), _spots(plot, series.x, series.high), strict=True)
    return "".join(f"M{low}L{high}" for low, high in ends if low and high)


def placed_labels(plot: Plot) -> list[PlacedLabel]:
    """Each point's label, moved up or down until it is clear of the other labels and points."""
    labelled = [
        (_shortened(text), point)
        for series in plot.series
        for text, point in zip(series.labels, _spots(plot, series.x, series.y), strict=False)
        if text and point
    ]
    points = [point for _, point in labelled]
    placed: list[PlacedLabel] = []
    for text, point in sorted(labelled, key=lambda each: each[1].y):
        options = list(_options(text, point))
        free = [label for label in options if not any(map(label.touches, placed))]
        clear = [label for label in free if not any(map(label.covers, points))]
        placed.append((clear or free or options)[0])
    return placed


def _options(text: str, point: Spot) -> Iterator[PlacedLabel]:
    """The places for a label inside the frame, from the nearest to its point."""
    width = LETTER_WIDTH * len(text)
    after = point.x + LABEL_GAP
    before = point.x - LABEL_GAP - width
    lefts = [left for left in (after, before) if 0 <= left <= 100 - width]
    lefts = lefts or [100 - width if point.x < 50 else 0]
    for lines in count():
        shift = lines * LINE_HEIGHT / 2
        if shift > 100:
            return
        for y in dict.fromkeys([point.y + shift, point.y - shift]):
            if 0 <= y <= 100:
                yield from (PlacedLabel(text, point, left, left + width, y) for left in lefts)


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 3]}..."


def _spots(plot: Plot, xs: Sequence[float], ys: Sequence[float]) -> list[Spot | None]:
    """None stands for a gap. There are no spots if there are no `ys`."""
    pairs = zip(xs, ys, strict=False)
    return [None if math.isnan(x) or math.isnan(y) else spot(plot, x, y) for x, y in pairs]
