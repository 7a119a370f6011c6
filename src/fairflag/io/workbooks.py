"""Open a sheet of a spreadsheet."""

from collections.abc import Sequence
from typing import IO

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from fairflag.errors import InputError
from fairflag.io.headers import OPENING_ROWS, check_header, find_header, skipped_note
from fairflag.io.table import Table, unique_names
from fairflag.io.totals import Ending
from fairflag.text import as_text, fold, listed, quoted


def open_workbook(
    stream: IO[bytes], source: str, wanted: Sequence[str], names: Sequence[str], sheet: str | None
) -> Table:
    """Open the named sheet, or else the only one that has the `wanted` columns."""
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [
            found.name for found in workbook.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet
        ]
        chosen = _named(sheet, sheets, source) if sheet else None
        chosen = chosen or _fitting(workbook, sheets, source, wanted, names)
        rows = _cells(workbook, chosen)
    except CalamineError as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}.") from error
    where = f"{source}, sheet {quoted(chosen)}"
    header = find_header(rows, wanted, names)
    check_header(header, wanted, names, where + ",")
    body = [row[: len(header.names)] for row in rows[header.start :]]
    schema = dict.fromkeys(unique_names(header.names), pl.String)
    raw = pl.LazyFrame([[cell or None for cell in row] for row in body], schema, orient="row")
    notes = [f"The sheet {quoted(chosen)} was read."] if len(sheets) > 1 and not sheet else []
    notes += skipped_note(rows, header, "row", lambda row: row + 1)

    def place(row: int) -> str:
        return f"{where}, row {header.start + row + 1:,}"

    last = max((row for row, cells in enumerate(body) if any(cells)), default=0)
    ending = Ending(header.names, body[last] if body else [], body[:last], lambda: place(last))
    return Table(source, header.names, raw, place, notes, endings=[ending])


def _named(sheet: str, sheets: Sequence[str], source: str) -> str:
    for name in sorted(sheets, key=lambda name: name != sheet):
        if fold(name) == fold(sheet):
            return name
    others = listed(map(quoted, sheets), most=30)
    raise InputError(f"{source} has no sheet {quoted(sheet)}. Its sheets: {others}.")


def _fitting(
    workbook: CalamineWorkbook,
    sheets: Sequence[str],
    source: str,
    wanted: Sequence[str],
    names: Sequence[str],
) -> str:
    if len(sheets) == 1:
        return sheets[0]
    headers = {
        name: find_header(_cells(workbook, name, OPENING_ROWS), wanted, names) for name in sheets
    }
    fitting = [name for name, header in headers.items() if header.complete]
    if len(fitting) > 1 or not sheets:
        raise InputError(
            f"{source} has {len(fitting)} sheets that could hold the table: "
            f"{listed(map(quoted, fitting), most=30)}. Choose one with --sheet."
        )
    return fitting[0] if fitting else max(sheets, key=lambda name: headers[name].fit)


def _cells(workbook: CalamineWorkbook, name: str, height: int | None = None) -> list[list[str]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    rows = [
        [cell.value if isinstance(cell, CellError) else as_text(cell) or "" for cell in row]
        for row in sheet.to_python(skip_empty_area=False, nrows=height, preserve_errors=True)
    ]
    # A value merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows
