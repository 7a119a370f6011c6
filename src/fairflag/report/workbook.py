"""Lay out a report as an Excel workbook: a sheet of sentences, and then a sheet for each table."""

import datetime
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from fairflag.report.blocks import Report, Section, TextTable
from fairflag.report.figures import Figure, decimal
from fairflag.report.provenance import assumptions, record_facts, record_section
from fairflag.text import printable

LONGEST_NAME = 31  # Of a sheet. Excel counts in UTF-16, where an emoji takes two.
NARROWEST_COLUMN = 10
WIDEST_COLUMN = 90
UNDATED = datetime.datetime(1980, 1, 1)  # The time of day would make every run's bytes differ.
_NOT_IN_NAMES = re.compile(r"[][:*?/\\']")


def workbook_bytes(report: Report) -> bytes:
    """The workbook as a file holds it. Figures are unrounded numbers, and all else is text."""
    tables = list(_all_tables(report))
    # A sheet's name is too short to say whom its table is about.
    contents = [f"Sheet {n}: {name}. {table.note}" for n, (name, table) in enumerate(tables, 1)]
    lines = [[line.strip()] for line in (*_sentences(report), *contents) if line]
    heading = report.title or f"fairflag {report.verb}"

    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": UNDATED})
        _add_sheet(book, "Summary", TextTable("", [heading], lines))
        for number, (name, table) in enumerate(tables, 1):
            _add_sheet(book, _sheet_name(f"{number} {name}"), table)
    return content.getvalue()


def _sentences(report: Report) -> Iterator[str]:
    """Page one and the record, and in a study those of each part."""
    yield report.byline
    yield from _page_one(report)
    for part in report.parts:
        yield part.title
        yield from _page_one(part)
        yield from _record(part)
    if not report.parts:
        yield from _record(report)


def _record(report: Report) -> Iterator[str]:
    yield from (f"{name}: {text}" for name, text in record_facts(report).items())
    yield from assumptions(report.reading)


def _page_one(report: Report) -> Iterator[str]:
    summary = report.summary
    yield summary.title
    yield summary.conclusion
    yield from map(str, summary.statements)
    facts = [("How sure", summary.sureness), ("Next step", summary.next_step)]
    yield from (f"{name}: {text}" for name, text in facts if text)
    yield report.limit
    yield from (". ".join(answer) for answer in report.answers)
    yield from report.cautions
    yield from (f"{name}: {text}" for name, text in report.scope)
    if report.comment:
        yield f"{report.commenter}: {' '.join(report.comment.split())}"


def _all_tables(report: Report) -> Iterator[tuple[str, TextTable]]:
    if not report.parts:
        yield from _tables([*report.charts, *report.sections, record_section(report)], "")
        return
    yield from _tables(report.sections, "")
    for number, part in enumerate(report.parts, 1):
        yield from ((f"Part {number}, {name}", table) for name, table in _all_tables(part))


def _tables(blocks: Iterable[Any], section_title: str) -> Iterator[tuple[str, TextTable]]:
    """Each table among the blocks, or that stands for a chart, with a name for it."""
    for block in blocks:
        if isinstance(block, Section):
            yield from _tables(block.blocks, block.title)
            continue
        table = getattr(block, "table", block)
        if isinstance(table, TextTable):
            name = table.header[0] if table.kind == "values" else section_title
            yield table.title or name, table


def _sheet_name(title: str) -> str:
    """As much of a title as Excel allows, without cutting a character in half."""
    name = _NOT_IN_NAMES.sub(" ", _storable(title))
    in_utf16 = name.encode("utf-16-le")[: 2 * LONGEST_NAME]
    return in_utf16.decode("utf-16-le", errors="ignore").strip()


def _add_sheet(book: Any, name: str, table: TextTable) -> None:
    sheet = book.add_worksheet(name)
    sheet.set_row(0, None, book.add_format({"bold": True, "text_wrap": True}))
    sheet.freeze_panes(1, 1)
    place = 0
    for heading, *cells in zip(table.header, *table.rows, strict=True):
        style = book.add_format({"num_format": _number_format(cells), "text_wrap": True})
        longest = max(map(len, (*heading.split(), *cells)), default=0)
        width = min(max(longest + 3, NARROWEST_COLUMN), WIDEST_COLUMN)
        for column in _split_column(heading, cells):
            sheet.set_column(place, place, width, style)
            for row, value in enumerate(column):
                _write(sheet, row, place, value)
            place += 1


def _split_column(heading: str, cells: Sequence[str]) -> Iterator[list[str | float]]:
    """A column with its heading, or one for each number that its cells hold, such as two ends."""
    contents = [_contents(cell) for cell in cells]
    for end in dict.fromkeys(end for content in contents for end in content):
        yield [f"{heading} {end}".strip(), *(content.get(end, "") for content in contents)]


def _contents(cell: str) -> dict[str, Any]:
    if isinstance(cell, Figure):
        return cell.numbers
    return {"": cell} if cell else {}


def _write(sheet: Any, row: int, column: int, value: str | float) -> None:
    if not isinstance(value, str) and math.isfinite(value):
        sheet.write_number(row, column, value)
        return
    text = _storable(value) if isinstance(value, str) else decimal(value)
    if text.endswith("</r>"):
        text += " "  # XlsxWriter would take it for markup of its own, and not escape it.
    if text:
        sheet.write_string(row, column, text)


def _storable(text: str) -> str:
    """Spell out control characters, and halves of a character such as a file's name may hold."""
    return printable(text).encode(errors="backslashreplace").decode()


def _number_format(cells: Sequence[str]) -> str:
    """Show as many decimals as the page does. A column without figures is text."""
    written = " ".join(cell for cell in cells if isinstance(cell, Figure))
    if not written:
        return "@"
    decimals = max(map(len, re.findall(r"\.(\d+)", written)), default=0)
    digits = f"#,##0.{'0' * decimals}" if decimals else "#,##0"
    return f"{digits}%" if "%" in written else digits
