"""Open a sheet of a spreadsheet."""

import re
import zipfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree

import polars as pl
import python_calamine as calamine

from fairflag.errors import InputError
from fairflag.io.frames import to_series
from fairflag.io.headers import OPENING_ROWS, check_header, find_header, skipped_note
from fairflag.io.names import locate
from fairflag.io.table import Request, Table, unique_names
from fairflag.io.totals import Ending
from fairflag.text import as_text, counted, fold, listed, quoted

_FORMULA = rb'<c r="([A-Z]+)(\d+)"([^>/]*)><f\b[^<]*(?:</f>)?(?:<v>([^<]*))?'


def open_workbook(stream: IO[bytes], request: Request) -> Table:
    """Open the named sheet, or else the only one that has the wanted columns."""
    source, sheet = request.source, request.sheet
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheets = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        chosen = _named(sheet, sheets, source) if sheet else _fitting(book, sheets, request)
        filled, first_column = _cells(book, chosen)
    except calamine.CalamineError as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}.") from error
    where, numbers, rows = f"{source}, sheet {quoted(chosen)}", list(filled), list(filled.values())
    header = find_header(opening := _as_text(rows[:OPENING_ROWS]), request)
    check_header(header, opening, request._replace(source=f"{where},"))
    body, keys = rows[header.start :], unique_names(header.names)
    raw = pl.LazyFrame({key: to_series([row[at] for row in body]) for at, key in enumerate(keys)})
    notes = [f"The sheet {quoted(chosen)} was read."] if len(sheets) > 1 and not sheet else []
    notes += skipped_note(opening, header, "row", lambda row: numbers[row] + 1)
    used = range(len(keys)) if request.every_column else locate(request.wanted, header.names)
    with suppress(zipfile.BadZipFile, KeyError):  # Only xlsx has this markup.
        columns = [first_column + at for at in used]
        notes += _check_markup(stream, chosen, where, columns, numbers[header.top])

    def place(row: int) -> str:
        return f"{where}, row {numbers[header.start + row] + 1:,}"

    *others, last = _as_text([*body[:-1][:OPENING_ROWS], *body[-OPENING_ROWS:]]) or [[]]
    ending = Ending(header.names, last, others, lambda: place(len(body) - 1))
    return Table(source, header.names, raw, place, notes, endings=[ending])


def _named(sheet: str, sheets: Sequence[str], source: str) -> str:
    for name in sorted(sheets, key=lambda name: name != sheet):
        if fold(name) == fold(sheet):
            return name
    others = listed(map(quoted, sheets), most=30)
    raise InputError(f"{source} has no sheet {quoted(sheet)}. Its sheets: {others}.")


def _fitting(book: Any, sheets: Sequence[str], request: Request) -> str:
    if len(sheets) == 1:
        return sheets[0]
    headers = {
        name: find_header(_as_text(_cells(book, name, OPENING_ROWS)[0].values()), request)
        for name in sheets
    }
    fitting = [name for name, header in headers.items() if header.complete]
    if len(fitting) > 1 or not sheets:
        raise InputError(
            f"{request.source} has {len(fitting)} sheets that could hold the table: "
            f"{listed(map(quoted, fitting), most=30)}. Choose one with --sheet."
        )
    return fitting[0] if fitting else max(sheets, key=lambda name: headers[name].fit)


def _cells(book: Any, name: str, height: int | None = None) -> tuple[dict[int, list[Any]], int]:
    """The rows that hold something, by their place in the sheet, and their first column's place."""
    try:
        merges = (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    every_row = islice(sheet.iter_rows(preserve_errors=True, empty_as_none=True), height)
    rows = {
        at: list(map(_value, row)) for at, row in enumerate(every_row) if row.count(None) < len(row)
    }
    first = sheet.start[1] if sheet.start else 0
    # A value merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in merges:
        for at in range(top + 1, bottom + 1) if top in rows and left >= first else ():
            cell = slice(left - first, left - first + 1)
            rows.get(at, [])[cell] = rows[top][cell]
    return {at: row for at, row in rows.items() if row.count(None) < len(row)}, first


def _value(cell: Any) -> Any:
    if isinstance(cell, float):  # A workbook has no other kind of number.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if isinstance(cell, calamine.CellError):
        return cell.value
    return as_text(cell) if isinstance(cell, str) else cell


def _as_text(rows: Collection[Sequence[Any]]) -> list[list[str]]:
    return [[as_text(cell) or "" for cell in row] for row in rows]


def _check_markup(
    stream: IO[bytes], sheet: str, where: str, columns: Collection[int], top: int
) -> list[str]:
    """Refuse formulas that were never worked out, and note hidden rows. Calamine tells neither."""
    with zipfile.ZipFile(stream) as archive:
        book = archive.read("xl/workbook.xml")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheets = ElementTree.fromstring(book).iterfind("{*}sheets/*")
        [entry] = (found.attrib.values() for found in sheets if found.get("name") == sheet)
        [target] = (link.attrib["Target"] for link in links if link.get("Id") in entry)
        markup = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = re.findall(_FORMULA, markup)
    # Some programs store 0 for every formula, and ask the spreadsheet to work them out.
    are_stubs = b'fullCalcOnLoad="1"' in book and all(value == b"0" for *_, value in formulas)
    for letters, row, attributes, value in formulas:
        column = sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1])) - 1
        is_unknown = are_stubs or not (value or b't="str"' in attributes)
        if is_unknown and column in columns and int(row) > top:
            raise InputError(
                f"{where}, cell {(letters + row).decode()} holds a formula with no stored value. "
                "Open the workbook in a spreadsheet, let it calculate, and save it."
            )
    hidden = len(re.findall(rb'<row [^>/]*hidden="(?:1|true)"[^>/]*>', markup))
    note = f"The sheet hides {counted(hidden, 'row')}. Hidden rows are read like any others."
    return [note] if hidden else []
