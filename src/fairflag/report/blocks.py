"""What summaries are made of: finished text, which the terminal and the page only lay out."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

Fact = tuple[str, str]


class Answer(NamedTuple):
    """One of a reader's first questions, answered in a few words and then in sentences."""

    question: str
    short: str
    text: str


@dataclass(frozen=True)
class Table:
    """Rows of text. The columns in `words` align left, and the others hold numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Collection[int] = (0,)

    @classmethod
    def of(cls, title: str, rows: Sequence[Mapping[str, str]], *words: str) -> "Table":
        """The table of these rows, each by heading. The first column and `words` align left."""
        longest_first = sorted(rows, key=len, reverse=True)
        header = list(dict.fromkeys(heading for row in longest_first for heading in row))
        left = [at for at, heading in enumerate(header) if at == 0 or heading in words]
        return cls(title, header, [[row.get(h, "") for h in header] for row in rows], words=left)

    def untitled(self) -> "Table":
        """The table for where a heading gives its title."""
        return replace(self, title="")

    def without(self, *titles: str) -> "Table":
        """The table less the named columns, for where space is short."""
        kept = [at for at, title in enumerate(self.header) if at == 0 or title not in titles]
        return replace(
            self,
            header=[self.header[at] for at in kept],
            rows=[[row[at] for at in kept] for row in self.rows],
            words=[place for place, at in enumerate(kept) if at in self.words],
        )


@dataclass(frozen=True)
class RangeRow:
    """A figure with its range, and optionally a second `marker` to set beside it."""

    label: str
    value: float
    low: float
    high: float
    text: str
    range_text: str
    marker: float | None = None
    marker_text: str = ""
    detail: str = ""
    alarming: bool = False


@dataclass(frozen=True)
class RangeChart:
    """Figures with their ranges, set against a `limit`.

    Ratios lie on a logarithmic scale, where half and double are equally far from 1.
    """

    title: str
    axis: str
    rows: Sequence[RangeRow]
    limit: float
    limit_name: str
    marker_name: str = ""
    note: str = ""
    logarithmic: bool = True

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The ends of the axis. A very long range runs off it, so that the rest stay legible."""
        if not self.logarithmic:
            return 0.0, 1.04
        points = [
            1,
            self.limit,
            *_drawable(x for row in self.rows for x in (row.value, row.marker)),
        ]
        ends = points + _drawable(x for row in self.rows for x in (row.low, row.high))
        low, high = max(min(ends), min(points) / 4), min(max(ends), max(points) * 4)
        margin = max((high / low) ** 0.08, 1.02)
        return low / margin, high * margin

    @cached_property
    def ticks(self) -> list[float]:
        """Round numbers along the axis, far enough apart to label on a phone."""
        if not self.logarithmic:
            return [0, 0.2, 0.4, 0.6, 0.8, 1]
        steps = (1, 5, 2, 3, 1.5, 7, 1.25, 8, 1.1, 9)
        ticks = [1.0]
        for tick in (step * 10.0**power for step in steps for power in range(-4, 9)):
            place = self.place(tick)
            if 0.02 < place < 0.98 and all(abs(place - self.place(t)) > 0.13 for t in ticks):
                ticks.append(tick)
        return sorted(ticks)

    def clip(self, value: float) -> float:
        """`value`, or the end of the axis that it lies beyond."""
        return min(max(value, self.bounds[0]), self.bounds[1])

    def place(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        low, high = self.bounds
        if self.logarithmic:
            return math.log(self.clip(value) / low) / math.log(high / low)
        return (self.clip(value) - low) / (high - low)


class Bars(NamedTuple):
    """Shares of a whole, each after its label. The last is what the others leave."""

    title: str
    rows: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Scatter:
    """Each method's Fairness, with its range, against another measure named by `axis`.

    That axis reaches down to `floor`, about what guessing gives, so that small gaps look small.
    """

    title: str
    axis: str
    floor: float
    points: Sequence[tuple[RangeRow, float]]


def _drawable(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value and math.isfinite(value)]
