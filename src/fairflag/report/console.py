"""Lay out sentences and tables as plain text, for a terminal, a pipe or `str`."""

import io
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from fairflag.cells import Reading
from fairflag.report.blocks import Line, Plot, Report, Section, Table
from fairflag.report.wording import capitalised, text_of
from fairflag.text import printable

WIDTH = 80
WIDEST = 100
NARROWEST_WORDS = 12
STYLES = {"disparity": "red", "within_tolerance": "blue", "inconclusive": "yellow"}

Block = str | list[str] | Line | Table | Section


def render(blocks: Iterable[Block], width: int = WIDTH, *, styled: bool = False) -> str:
    """Wrap and align `blocks`. An empty string is a blank line, and nothing is read as markup.

    >>> print(render(["[b]Flags[/b]", Table("", ["sex", "People"], [["F", "1,200"]])]))
    [b]Flags[/b]
      sex  People
      F     1,200
    """
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=width, height=25, force_terminal=styled, force_jupyter=False
    )
    for block in blocks:
        for piece in _pieces(block, width):
            console.print(piece, crop=False)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def show(blocks: Iterable[Block]) -> None:
    """Print `blocks` on standard output, spelling out any character that its encoding lacks."""
    console = Console(file=sys.stdout)
    width = min(shutil.get_terminal_size().columns, WIDEST) if console.is_terminal else WIDTH
    text = render(blocks, width, styled=console.is_terminal and not console.legacy_windows)
    print(text.encode(console.encoding, "backslashreplace").decode(console.encoding))


def read_back(opening: str, reading: Reading) -> Iterator[Block]:
    """The `opening` line, then where the rows came from and each assumption made about them."""
    yield Line(opening, "bold")
    if reading.source:
        yield Line(f"File: {text_of(reading.source)}", bullet="  ")
    if reading.reconciliation:
        steps = "; ".join(f"{label}: {number:,}" for label, number in reading.reconciliation)
        yield Line(f"{steps}.", bullet="  ")
    yield list(reading.notes)


def report_blocks(report: Report) -> Iterator[Block]:
    """A whole report, for `render` or `show`."""
    yield from read_back(report.opening, report.reading)
    yield from (Line(f"{name}: {text}", bullet="  ") for name, text in report.scope)
    title, sentences, tone, preface, closing = report.verdict
    yield ""
    yield Line(title, f"bold {STYLES.get(tone, '')}")
    yield from filter(None, [preface])
    yield from (Line(sentence, "bold", "  - " * (len(sentences) > 1)) for sentence in sentences)
    yield from filter(None, [closing])
    yield from ("", report.chart.table) if report.chart and report.chart.table else ()
    if answers := [f"{q}: {short[0].lower()}{short[1:]}. {a}" for q, short, a in report.answers]:
        yield from ("", answers)
    yield from report.sections
    yield Section("Keep in mind", [[*report.cautions, *report.hints]])


def _pieces(block: Any, width: int) -> Iterator[RenderableType]:
    match block:
        case str(text) | Line(text, bullet=""):
            yield _text(text, getattr(block, "style", ""))
        case Line(text, style, bullet):
            grid = RichTable.grid()
            grid.add_column(no_wrap=True, width=len(bullet))
            grid.add_column(overflow="fold")
            grid.add_row(_text(bullet, style), _text(text, style))
            yield grid
        case Table():
            yield from [_text(block.title, "bold")] if block.title else ()
            yield from _aligned(block, width)
            yield from _pieces(Line(block.note, bullet="  "), width) if block.note else ()
        case _:
            for part in _parts(block):
                yield from _pieces(part, width)


def _parts(block: Any) -> Iterator[Any]:
    match block:
        case Section(title, blocks):
            yield from ("", Line(title, "bold"))
            for before, part in pairwise([None, *blocks]):
                if isinstance(before, Table) and isinstance(part, Table | str):
                    yield ""
                yield Line(part, bullet="  ") if part and isinstance(part, str) else part
        case dict():
            facts = "; ".join(f"{name.lower()} {text}" for name, text in block.items())
            yield Line(f"{capitalised(facts)}.", bullet="  ")
        case Plot(table=table):
            yield from filter(None, [table])
        case _:
            yield from (Line(sentence, bullet="  - ") for sentence in block)


def _aligned(table: Table, width: int) -> Iterator[RenderableType]:
    """Words wrap and numbers never do. A table that cannot fit is printed a row at a time."""
    grid = RichTable.grid(padding=(0, 0, 0, 2), pad_edge=True, collapse_padding=False)
    needed, columns = 0, list(zip(table.header, *table.rows, strict=True))
    is_crowded = sum(2 + max(_text(cell).cell_len for cell in each) for each in columns) > width
    for at, (title, *cells) in enumerate(columns):
        widest = max(map(len, cells), default=0)
        if at in table.words:
            grid.add_column(overflow="fold")
            needed += 2 + min(widest, NARROWEST_WORDS)
        else:
            widest = max(widest, *map(len, title.split() or [""]))
            grid.add_column(justify="right", width=widest if is_crowded else None)
            needed += 2 + widest
    if needed > width:
        if table.header[0]:
            yield from _pieces(Line(table.header[0], "dim", "  "), width)
        for label, *cells in table.rows:
            pairs = zip(table.header[1:], cells, strict=True)
            figures = "; ".join(f"{title}: {cell}" for title, cell in pairs if cell)
            yield from _pieces(Line(f"{label}. {figures}", bullet="  - "), width)
        return
    grid.add_row(*(_text(title, "dim") for title in table.header))
    for row in table.rows:
        grid.add_row(*map(_text, row))
    yield grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
