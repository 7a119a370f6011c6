"""Open a sheet of a spreadsheet."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import polars as pl
import python_calamine as calamine
from xlsxwriter.utility import xl_rowcol_to_cell

from fairflag.errors import InputError, mention
from fairflag.io.frames import to_series
from fairflag.io.headers import OPENING_ROWS, Header, check_header, find_header, skipped_note
from fairflag.io.names import MOST_NAMES_LISTED, locate
from fairflag.io.sheet_markup import Markup, Merge, read_markup, with_huge_times_as_numbers
from fairflag.io.streams import Content
from fairflag.io.table import Request, Table, unique_names
from fairflag.io.totals import Ending
from fairflag.text import EXACT_INTEGERS, as_text, counted, fold, listed, quoted

# The rows that hold something, by their place in the sheet, which counts from 0.
RowsByNumber = dict[int, list[Any]]


@dataclass
class Sheet:
    """A sheet's filled `rows`, their `numbers` as a spreadsheet shows them, and its markup."""

    rows: list[list[Any]]
    numbers: list[int]
    first_column: int  # The empty columns to its left are not in `rows`.
    markup: Markup
    _columns: dict[int, list[pl.Series]] = field(default_factory=dict)

    def columns_from(self, start: int) -> list[pl.Series]:
        """The columns of the rows from `start` on. They are converted once."""
        if start not in self._columns:
            body = self.rows[start:]
            places = range(len(self.rows[0]))
            self._columns[start] = [to_series([row[place] for row in body]) for place in places]
        return self._columns[start]


class Workbook:
    """An xlsx, xls, xlsb or ods file. A sheet is read once, when it is first needed."""

    def __init__(self, content: Content, source: str) -> None:
        self._source = source
        self._load(content)
        self.sheet_names: list[str] = [
            sheet.name
            for sheet in self._book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        self._sheets: dict[str, Sheet] = {}
        self._openings: dict[str, list[list[str]]] = {}

    def table(self, request: Request) -> Table:
        """The named sheet, or else the only one that has the wanted columns."""
        name = self._named(request.sheet) if request.sheet else self._only_fitting(request)
        where = f"{self._source}, sheet {quoted(name)}"
        sheet = self._sheet(name)
        opening = _as_texts(sheet.rows[:OPENING_ROWS])
        header = find_header(opening, request)
        check_header(header, opening, request._replace(source=f"{where},"))
        _refuse_uncalculated(sheet, header, request, where)

        notes = []
        if len(self.sheet_names) > 1 and not request.sheet:
            notes.append(f"The sheet {quoted(name)} was read.")
        notes += skipped_note(opening, header, "row", sheet.numbers)
        if sheet.markup.hidden_rows:
            hidden = counted(sheet.markup.hidden_rows, "row")
            notes.append(f"The sheet hides {hidden}. Hidden rows are read like any others.")

        def place(row: int) -> str:
            return f"{where}, row {sheet.numbers[header.start + row]:,}"

        # Names that a user gives may be fewer than the sheet's columns.
        columns = zip(unique_names(header.names), sheet.columns_from(header.start), strict=False)
        body = sheet.rows[header.start :]
        *rows_above, last_row = body or [[]]
        some_rows_above = [*rows_above[:OPENING_ROWS], *rows_above[-OPENING_ROWS:]]
        [last_texts] = _as_texts([last_row])
        ending = Ending(
            header.names, last_texts, _as_texts(some_rows_above), lambda: place(len(body) - 1)
        )
        raw = pl.LazyFrame(dict(columns))
        return Table(self._source, header.names, raw, place, notes, endings=[ending])

    def _named(self, wanted: str) -> str:
        if wanted in self.sheet_names:
            return wanted
        for name in self.sheet_names:
            if fold(name) == fold(wanted):
                return name
        raise InputError(
            f"{self._source} has no sheet {quoted(wanted)}. Its sheets: {_list(self.sheet_names)}."
        )

    def _only_fitting(self, request: Request) -> str:
        """If no sheet has the wanted columns, this is the nearest, whose header is then refused."""
        if not self.sheet_names:
            raise InputError(f"{self._source} has no sheet of cells.")
        if len(self.sheet_names) == 1:
            return self.sheet_names[0]
        headers = {name: find_header(self._opening(name), request) for name in self.sheet_names}
        fitting = [name for name, header in headers.items() if header.complete]
        if len(fitting) > 1:
            raise InputError(
                f"{self._source} has {len(fitting)} sheets that could hold the table: "
                f"{_list(fitting)}. Choose one with {mention('sheet')}."
            )
        if fitting:
            return fitting[0]
        return max(self.sheet_names, key=lambda name: headers[name].fit)

    def _opening(self, name: str) -> list[list[str]]:
        if name not in self._openings:
            rows, _, _ = self._read(name, OPENING_ROWS)
            self._openings[name] = _as_texts(rows.values())
        return self._openings[name]

    def _sheet(self, name: str) -> Sheet:
        if name not in self._sheets:
            rows, first_column, merges = self._read(name)
            markup = read_markup(self._content, name)
            _fill_merges(rows, first_column, [*merges, *markup.merges])
            # A cell of spaces counted as something until it was tidied.
            rows = {place: row for place, row in rows.items() if _holds_something(row)}
            numbers = [place + 1 for place in rows]
            self._sheets[name] = Sheet(list(rows.values()), numbers, first_column, markup)
        return self._sheets[name]

    def _read(self, name: str, height: int | None = None) -> tuple[RowsByNumber, int, list[Merge]]:
        try:
            return _read_cells(self._book, name, height)
        except calamine.CalamineError as error:
            raise _unreadable(self._source, error) from error
        except BaseException as error:
            # Calamine gives up a whole row for one time that Python cannot hold. If that is far
            # below zero it panics, with an exception that cannot be imported.
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
        mended = with_huge_times_as_numbers(self._content, name)
        if mended is None:
            raise InputError(
                f"{self._source}, sheet {quoted(name)}, holds a time of over a billion days. "
                "Format that cell as a number, or save the workbook as xlsx."
            )
        self._load(mended)
        return _read_cells(self._book, name, height)

    def _load(self, content: Content) -> None:
        self._content = content
        try:
            with content.opened() as file:
                self._book = calamine.CalamineWorkbook.from_filelike(file)
        except calamine.CalamineError as error:
            raise _unreadable(self._source, error) from error


def _read_cells(book: Any, name: str, height: int | None) -> tuple[RowsByNumber, int, list[Merge]]:
    """Up to `height` rows, the place of their first column, and the merges that Calamine knows."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # Those of ods come from its markup.
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        ranges = []
    every_row = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
    rows = {}
    for place, row in enumerate(islice(every_row, height)):
        if _holds_something(row):
            rows[place] = [_plain_value(cell) for cell in row]
    first_column = sheet.start[1] if sheet.start else 0
    merges = [Merge(left, top, bottom) for (top, left), (bottom, _) in ranges]
    return rows, first_column, merges


def _holds_something(row: list[Any]) -> bool:
    return row.count(None) < len(row)


def _plain_value(cell: Any) -> Any:
    if isinstance(cell, float):  # A workbook has no other kind of number.
        return int(cell) if cell.is_integer() and abs(cell) < EXACT_INTEGERS else cell
    if isinstance(cell, calamine.CellError):
        return cell.value
    return as_text(cell) if isinstance(cell, str) else cell


def _fill_merges(rows: RowsByNumber, first_column: int, merges: Iterable[Merge]) -> None:
    """A value that is merged down over several rows belongs to each of them."""
    last_place = max(rows, default=0)
    for merge in merges:
        column = merge.column - first_column
        top_row = rows.get(merge.top, [])
        if not 0 <= column < len(top_row):
            continue  # The merged cell is empty, and lies outside the table.
        for place in range(merge.top + 1, min(merge.bottom, last_place) + 1):
            if place in rows:
                rows[place][column] = top_row[column]


def _refuse_uncalculated(sheet: Sheet, header: Header, request: Request, where: str) -> None:
    """Calamine reads a formula that was never worked out as an empty cell, or as 0."""
    used: Collection[int] = range(len(header.names))
    if not request.every_column:
        used = locate(request.wanted, header.names)
    top = sheet.numbers[header.top] - 1
    for row, column in sheet.markup.uncalculated:
        if row >= top and column - sheet.first_column in used:
            raise InputError(
                f"{where}, cell {xl_rowcol_to_cell(row, column)} holds a formula with no stored "
                "value. Open the workbook in a spreadsheet, let it calculate, and save it."
            )


def _as_texts(rows: Iterable[Sequence[Any]]) -> list[list[str]]:
    return [[as_text(cell) or "" for cell in row] for row in rows]


def _list(sheets: Iterable[str]) -> str:
    return listed(map(quoted, sheets), most=MOST_NAMES_LISTED)


def _unreadable(source: str, error: Exception) -> InputError:
    return InputError(f"Cannot read {source} as a workbook: {error}.")
