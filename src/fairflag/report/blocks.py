"""What reports are made of: finished text, which the terminal, page and workbook only lay out."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from fairflag.arguments import check_whole
from fairflag.cells import Reading
from fairflag.errors import InputError

Fact = tuple[str, str]
Form = Literal["text", "notebook", "page", "workbook"]


class Line(NamedTuple):
    """A paragraph in a terminal. Lines after the first hang under the text after `bullet`."""

    text: str
    style: str = ""
    bullet: str = ""


class Verdict(NamedTuple):
    """What a reader should take away, in the colour of the audit's verdict `tone`."""

    title: str
    sentences: Sequence[str]
    tone: str = ""
    preface: str = ""
    closing: str = ""


class Answer(NamedTuple):
    """One of a reader's first questions, answered in a few words and then in sentences."""

    question: str
    short: str
    text: str


@dataclass(frozen=True)
class Table:
    """Rows of text. The columns in `words` align left, and the others hold numbers.

    Given the `fullest` rate, a page draws the fourth column's rates as bars.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Collection[int] = (0,)
    kind: str = ""
    fullest: float = 0

    @classmethod
    def of(cls, title: str, rows: Iterable[Mapping[str, str]], *words: str, **more: Any) -> "Table":
        """The table of these rows, each by heading. The first column and `words` align left."""
        rows = list(rows)
        header = list(dict.fromkeys(h for row in sorted(rows, key=len, reverse=True) for h in row))
        left = [at for at, heading in enumerate(header) if at == 0 or heading in words]
        cells = [[row.get(heading, "") for heading in header] for row in rows]
        return cls(title, header, cells, words=left, **more)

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
    """A figure with its range, and optionally a second `marker` to set beside it.

    A row of a scorecard has a `status`, and takes the colour of the `tone` for that.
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
    tone: str = ""
    status: str = ""
    heading: str = ""


@dataclass(frozen=True)
class RangeChart:
    """Figures with their ranges, set against a `limit`. Text shows the `table` instead.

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
    table: Table | None = None

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The ends of the axis. A very long range runs off it, so that the rest stay legible."""
        if not self.logarithmic:
            return 0.0, 1.04
        points = _drawable(x for row in self.rows for x in (row.value, row.marker))
        points += [1, self.limit]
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
            if 0.02 < place < 0.98 and all(abs(place - self.place(t)) > 0.18 for t in ticks):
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


class Plot(NamedTuple):
    """A picture that ``plots.plot_<kind>`` draws from `data`. Text shows the `table` instead."""

    title: str
    kind: str
    data: Sequence[Any]
    inches: float = 3.4
    table: Table | None = None

    def draw(self, ax: Any = None) -> Any:
        return resolve_name(f"fairflag.report.plots:plot_{self.kind}")(*self.data, ax=ax)


class Section(NamedTuple):
    """Paragraphs, lists of sentences, facts by name, tables, pictures and further sections.

    Only a page shows the `lead`, and it lists the section under its `link`.
    """

    title: str
    blocks: Sequence[Any]
    lead: str = ""
    link: str = ""


@dataclass
class Report:
    """All that is said of the result of the command `verb`. Page one ends before the `sections`.

    `hints` name options, so only a terminal shows them. `context` is for the verb's template.
    """

    verb: str
    opening: str
    reading: Reading
    settings: Mapping[str, Any]
    title: str = ""
    context: Any = None
    verdict: Verdict = field(init=False)
    chart: RangeChart | None = None
    answers: list[Answer] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    scope: list[Fact] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    records: list[Mapping[str, Any]] = field(default_factory=list)

    def plot(self, index: int, ax: Any) -> Any:
        """Draw the picture of one part of the first section."""
        parts = self.sections[0].blocks
        title, (sentences, *plots), *_ = parts[check_whole("index", index, 0, len(parts) - 1)]
        if not plots:
            raise InputError(f"There is no chart for {title}. {' '.join(sentences)}")
        ax = plots[0].draw(ax)
        ax.set_title(title, pad=24, parse_math=False, wrap=True)
        return ax


def _drawable(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value and math.isfinite(value)]
