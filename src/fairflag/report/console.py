"""Lay out sentences and tables as plain text, for a terminal, a pipe or `str`."""

import io
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from fairflag.cells import Reading
from fairflag.report.blocks import Table
from fairflag.report.wording import text_of
from fairflag.text import printable

WIDTH = 80
WIDEST = 100
NARROWEST_WORDS = 12


@dataclass(frozen=True)
class Line:
    """A paragraph. Lines after the first hang under the text that follows `bullet`."""

    text: str
    style: str = ""
    bullet: str = ""


Block = str | Line | Table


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
    for note in reading.notes:
        yield Line(note, bullet="  - ")


def _pieces(block: Block, width: int) -> Iterator[RenderableType]:
    if isinstance(block, str):
        yield _text(block)
    elif isinstance(block, Line):
        grid = RichTable.grid()
        grid.add_column(no_wrap=True, width=len(block.bullet))
        grid.add_column(overflow="fold")
        grid.add_row(_text(block.bullet, block.style), _text(block.text, block.style))
        yield grid if block.bullet else _text(block.text, block.style)
    else:
        if block.title:
            yield _text(block.title, "bold")
        yield from _aligned(block, width)
        if block.note:
            yield Padding(_text(block.note), (0, 0, 0, 2), expand=False)


def _aligned(table: Table, width: int) -> Iterator[RenderableType]:
    """Words wrap and numbers never do. A table that cannot fit is printed a row at a time."""
    grid = RichTable.grid(padding=(0, 0, 0, 2), pad_edge=True, collapse_padding=False)
    needed = 0
    for at, title in enumerate(table.header):
        widest = max((len(row[at]) for row in table.rows), default=0)
        if at in table.words:
            grid.add_column(overflow="fold")
            needed += 2 + min(widest, NARROWEST_WORDS)
        else:
            widest = max(widest, *map(len, title.split() or [""]))
            grid.add_column(justify="right", width=widest if _crowded(table, width) else None)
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


def _crowded(table: Table, width: int) -> bool:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(2 + max(_text(cell).cell_len for cell in column) for column in columns) > width


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
