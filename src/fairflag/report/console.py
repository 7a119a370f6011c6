"""Lay out sentences and tables as plain text, for a terminal, a pipe or `str`."""

import io
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fairflag.cells import Reading
from fairflag.errors import Speller, as_keyword, spell
from fairflag.report.blocks import Hints, Line, Report, Section, Statement, Summary, TextTable
from fairflag.report.charts import Chart
from fairflag.report.wording import capitalised, paragraph, text_of
from fairflag.settings.spelling import as_option
from fairflag.text import printable

WIDTH = 80
WIDEST = 100  # Longer lines are hard to read, however wide the terminal.
NARROWEST_WORDS = 12  # A column of words is not wrapped to less.
GUTTER = 2  # Before each column of a table.
BULLET = "  - "
INDENT = "  "
STYLES = {"disparity": "red", "within_tolerance": "blue", "inconclusive": "yellow", "": ""}

Block = str | list[str] | dict[str, str] | Line | Hints | TextTable | Section | Chart


def render(
    blocks: Iterable[Block],
    width: int = WIDTH,
    *,
    styled: bool = False,
    speller: Speller = as_keyword,
) -> str:
    """Wrap and align `blocks`. An empty string is a blank line, and nothing is read as markup.

    >>> print(render(["[b]Flags[/b]", TextTable("", ["sex", "People"], [["F", "1,200"]])]))
    [b]Flags[/b]
      sex  People
      F     1,200
    """
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=width, height=25, force_terminal=styled, force_jupyter=False
    )
    for block in blocks:
        for part in _flattened(block, speller):
            pieces = _table(part, width) if isinstance(part, TextTable) else [_paragraph(part)]
            for piece in pieces:
                console.print(piece, crop=False)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def show(blocks: Iterable[Block]) -> None:
    """Print `blocks` for a command, spelling out any character that its output's encoding lacks."""
    console = Console(file=sys.stdout)
    width = min(shutil.get_terminal_size().columns, WIDEST) if console.is_terminal else WIDTH
    styled = console.is_terminal and not console.legacy_windows
    text = render(blocks, width, styled=styled, speller=as_option)
    print(text.encode(console.encoding, "backslashreplace").decode(console.encoding), flush=True)


def read_back(opening: str, reading: Reading) -> Iterator[Block]:
    """The `opening` line, then where the rows came from and each assumption made about them."""
    yield Line(opening, "bold")
    if reading.source:
        yield Line(f"File: {text_of(reading.source)}", bullet=INDENT)
    if reading.reconciliation:
        steps = "; ".join(f"{label}: {number:,}" for label, number in reading.reconciliation)
        yield Line(f"{steps}.", bullet=INDENT)
    yield list(reading.notes)


def report_blocks(report: Report) -> Iterator[Block]:
    """A whole report, for `render` or `show`. Of a study with several parts, its summary."""
    if report.parts:
        yield from _study_blocks(report)
        return
    yield from read_back(report.opening, report.reading)
    for name, text in report.scope:
        yield Line(f"{name}: {text}", bullet=INDENT)
    yield ""
    yield from summary_blocks(report.summary)
    yield from _comment(report)
    for chart in report.charts:
        if chart.table:
            yield ""
            yield chart.table
    if report.answers:
        yield ""
        yield [f"{answer.question}: {answer.short}. {answer.text}" for answer in report.answers]
    yield from report.sections
    cautions = [report.limit, *report.cautions] if report.limit else report.cautions
    yield Section("Keep in mind", [cautions, Hints(report.hints)])


def _study_blocks(report: Report) -> Iterator[Block]:
    yield from read_back(report.opening, report.reading)
    yield ""
    # The leading gap follows at once under its part, and a terminal has no box to stand alone.
    yield from summary_blocks(replace(report.summary, statements=()))
    yield from _comment(report)
    for part, summary in zip(report.parts, report.overview, strict=True):
        yield ""
        yield Line(part.title, f"bold {STYLES[summary.tone]}")
        yield Line(paragraph(f"{summary.title}.", summary.conclusion), bullet=INDENT)
        yield [str(Statement(*figure)) for figure in summary.figures]
    yield Section("Keep in mind", [report.cautions, Hints(report.hints)])


def _comment(report: Report) -> Iterator[Block]:
    if report.comment:
        yield f"{report.commenter}: {' '.join(report.comment.split())}"


def summary_blocks(summary: Summary) -> Iterator[Block]:
    """What was found, how sure that is, and what to do next."""
    yield Line(summary.title, f"bold {STYLES[summary.tone]}")
    yield Line(summary.conclusion, "bold")
    yield [str(statement) for statement in summary.statements]
    if summary.sureness:
        yield f"How sure: {summary.sureness}"
    if summary.next_step:
        yield f"Next step: {summary.next_step}"


def _flattened(block: Block, speller: Speller) -> Iterator[Line | TextTable]:
    """Any block, as paragraphs and tables."""
    match block:
        case Line() | TextTable():
            yield block
        case str():
            yield Line(block)
        case list():
            yield from (Line(sentence, bullet=BULLET) for sentence in block)
        case Hints():
            yield from (Line(spell(hint, speller), bullet=BULLET) for hint in block.sentences)
        case dict():
            facts = "; ".join(f"{name.lower()} {text}" for name, text in block.items())
            yield Line(f"{capitalised(facts)}.", bullet=INDENT)
        case Section():
            yield Line("")
            yield Line(block.title, "bold")
            before = None
            for part in block.blocks:
                if _is_tabular(before) and part and (_is_tabular(part) or isinstance(part, str)):
                    yield Line("")
                if isinstance(part, str):
                    yield Line(part, bullet=INDENT if part else "")
                else:
                    yield from _flattened(part, speller)
                before = part
        case _ if block.table:
            yield block.table


def _is_tabular(block: Any) -> bool:
    return isinstance(getattr(block, "table", block), TextTable)


def _paragraph(line: Line) -> RenderableType:
    if not line.bullet:
        return _text(line.text, line.style)
    grid = Grid.grid()
    grid.add_column(no_wrap=True, width=len(line.bullet))
    grid.add_column(overflow="fold")
    grid.add_row(_text(line.bullet, line.style), _text(line.text, line.style))
    return grid


def _table(table: TextTable, width: int) -> Iterator[RenderableType]:
    """Words wrap and numbers never do. A table that cannot fit is printed a row at a time."""
    if table.title:
        yield _text(table.title, "bold")
    header = [printable(heading) for heading in table.header]
    rows = [[printable(cell) for cell in row] for row in table.rows]
    widest = [max((cell_len(row[at]) for row in rows), default=0) for at in range(len(header))]
    # A heading wraps at its spaces, if that is all that stands in the way.
    roomy = [max(cells, cell_len(heading)) for cells, heading in zip(widest, header, strict=True)]
    tight = [
        max(cells, *map(cell_len, heading.split() or [""]))
        for cells, heading in zip(widest, header, strict=True)
    ]
    least = [
        min(widest[at], NARROWEST_WORDS) if at in table.words else tight[at]
        for at in range(len(header))
    ]
    if _fits(tight, width):
        # Rich takes a millisecond for each row, so it lays out only the rows that may wrap.
        widths = roomy if _fits(roomy, width) else tight
        yield _grid(header, [], dict(enumerate(widths)), table)
        yield Text("\n".join(_padded(row, widths, table) for row in rows), no_wrap=True)
    elif _fits(least, width):
        numbers = {at: size for at, size in enumerate(tight) if at not in table.words}
        yield _grid(header, rows, numbers, table)
    else:
        yield from _row_by_row(header, rows)
    if table.note:
        yield _paragraph(Line(table.note, bullet=INDENT))


def _fits(widths: Sequence[int], width: int) -> bool:
    return sum(widths) + GUTTER * len(widths) <= width


def _padded(row: Sequence[str], widths: Sequence[int], table: TextTable) -> str:
    line = ""
    for at, cell in enumerate(row):
        padding = " " * (widths[at] - cell_len(cell))
        line += " " * GUTTER + (cell + padding if at in table.words else padding + cell)
    return line


def _grid(
    header: Sequence[str], rows: Sequence[Sequence[str]], widths: dict[int, int], table: TextTable
) -> Grid:
    """Columns that are given no width share what room is left."""
    grid = Grid.grid(padding=(0, 0, 0, GUTTER), pad_edge=True, collapse_padding=False)
    for at in range(len(header)):
        justify: Any = "left" if at in table.words else "right"
        grid.add_column(justify=justify, overflow="fold", width=widths.get(at))
    grid.add_row(*(Text(heading, "dim") for heading in header))
    for row in rows:
        grid.add_row(*map(Text, row))
    return grid


def _row_by_row(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[RenderableType]:
    if header[0]:
        yield _paragraph(Line(header[0], "dim", INDENT))
    for label, *cells in rows:
        pairs = zip(header[1:], cells, strict=True)
        figures = "; ".join(f"{heading}: {cell}" for heading, cell in pairs if cell)
        yield _paragraph(Line(f"{label}. {figures}", bullet=BULLET))


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
