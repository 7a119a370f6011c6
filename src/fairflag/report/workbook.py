"""Lay out a report as an Excel workbook: a sheet of sentences, and then a sheet for each table."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from fairflag.report.blocks import Report, Section, Table
from fairflag.report.figures import decimal
from fairflag.report.provenance import record
from fairflag.text import printable

_NOT_IN_NAMES = re.compile(r"[][:*?/\\']")


def workbook_bytes(report: Report) -> bytes:
    """The workbook as a file holds it. Figures are unrounded numbers, and all else is text."""
    source, verdict = record(report), report.verdict
    tables = list(_tables([report.chart, *report.sections, source], Section("", ())))
    said = [verdict.title, verdict.preface, *verdict.sentences, verdict.closing]
    said += [*(". ".join(answer) for answer in report.answers), *report.cautions]
    said += [f"{name}: {text}" for name, text in (*report.scope, *source.blocks[-1].items())]
    # A sheet's name is too short to say whom its table is about.
    contents = (f"Sheet {n}: {name}. {table.note}" for n, (name, table) in enumerate(tables, 1))
    lines = [[line.strip()] for line in (*said, *report.reading.notes, *contents) if line]
    with Workbook(content := BytesIO(), {"in_memory": True}) as book:
        _add_sheet(book, "Summary", Table("", [report.title or f"fairflag {report.verb}"], lines))
        for number, (name, table) in enumerate(tables, 1):
            _add_sheet(book, _NOT_IN_NAMES.sub(" ", f"{number} {printable(name)}")[:31], table)
    return content.getvalue()


def _tables(blocks: Iterable[Any], section: Section) -> Iterator[tuple[str, Table]]:
    for block in blocks:
        if isinstance(block, Section):
            yield from _tables(block.blocks, block)
        elif isinstance(table := getattr(block, "table", block), Table):
            name = table.header[0] if table.kind == "values" else section.title
            yield table.title or name, table


def _add_sheet(book: Any, name: str, table: Table) -> None:
    sheet, place = book.add_worksheet(name.strip()), 0
    for heading, *cells in zip(table.header, *table.rows, strict=True):
        figures = [getattr(cell, "numbers", {"": cell} if cell else {}) for cell in cells]
        for end in dict.fromkeys(end for numbers in figures for end in numbers):
            style = book.add_format({"num_format": _number_format(cells), "text_wrap": True})
            width = max(len(text) for text in (*heading.split(), *cells)) + 3
            sheet.set_column(place, place, min(max(width, 10), 90), style)
            sheet.set_row(0, None, book.add_format({"bold": True, "text_wrap": True}))
            values = [f"{heading} {end}".strip(), *(numbers.get(end, "") for numbers in figures)]
            for row, value in enumerate(values):
                _write(sheet, row, place, value)
            place += 1
    sheet.freeze_panes(1, 1)


def _write(sheet: Any, row: int, column: int, value: str | float) -> None:
    if not isinstance(value, str) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif text := printable(value) if isinstance(value, str) else decimal(value):
        text = text.encode(errors="backslashreplace").decode()
        # XlsxWriter takes a string in these tags for markup of its own, and does not escape it.
        sheet.write_string(row, column, text + " " * text.endswith("</r>"))


def _number_format(cells: Sequence[str]) -> str:
    """Show as many decimals as the page does."""
    written = " ".join(cell for cell in cells if hasattr(cell, "numbers"))
    decimals = max(map(len, re.findall(r"\.(\d+)", written)), default=0)
    return f"#,##0.{'0' * decimals}".rstrip(".") + "%" * ("%" in written) if written else "@"
