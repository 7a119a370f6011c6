"""Open CSV and its relatives."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

from fairflag.errors import InputError
from fairflag.io.headers import OPENING_ROWS, Header, check_header, find_header, skipped_note
from fairflag.io.quoting import is_regular, numbered_rows, requoted, split_rows
from fairflag.io.streams import Content, bounded_lines
from fairflag.io.table import Request, Table, unique_names
from fairflag.io.totals import Ending

SEPARATORS = ",;\t|"
SPACE = " "
FEWEST_SPACED_COLUMNS = 3  # Where no column is asked for. Two could be a column of full names.
TAIL_BYTES = 1 << 16  # Enough for the last row, and for some above it to compare it with.


class Dialect(NamedTuple):
    """The opening `rows` under one separator, the line on which each starts, and their header."""

    separator: str
    rows: list[list[str]]
    line_numbers: list[int]  # There is one more than there are rows, for whatever follows them.
    header: Header


class DelimitedFile:
    """UTF-8 text whose separator is whichever gives a header with the wanted names."""

    def __init__(self, content: Content, source: str) -> None:
        self._content = content
        self._source = source
        with content.as_text(errors="replace") as text:
            self._opening_lines = list(islice(bounded_lines(text, source), OPENING_ROWS))
        self._regular_forms: dict[tuple[str, int], Content] = {}

    def table(self, request: Request) -> Table:
        dialect = _find_dialect(self._opening_lines, request)
        header = dialect.header
        check_header(header, dialect.rows, request)
        opening_rows = [row for row in dialect.rows[header.start :] if "".join(row).strip()]
        columns = header.names + [""] * _trailing_separators(opening_rows, len(header.names))
        skip = dialect.line_numbers[header.start] - 1
        regular = self._regular_form(dialect.separator, skip)
        body = Body(regular, self._source, dialect.separator, skip, columns)
        has_line_end = self._content.last(1) in (b"\n", b"\r")
        return Table(
            self._source,
            columns,
            body.scan(),
            body.place,
            notes=skipped_note(dialect.rows, header, "line", dialect.line_numbers),
            diagnose=body.refuse_broken_row,
            separator=dialect.separator,
            endings=[body.checked_ending(opening_rows, has_line_end)],
        )

    def _regular_form(self, separator: str, skip: int) -> Content:
        """The text as Polars reads it rightly. Finding out takes a pass, so it is done once."""
        if (separator, skip) not in self._regular_forms:
            form = self._content
            # Polars would find an empty field between each two spaces.
            if separator == SPACE or not is_regular(form, separator, skip):
                form = requoted(form, separator, skip, self._source)
            self._regular_forms[separator, skip] = form
        return self._regular_forms[separator, skip]


@dataclass(frozen=True)
class Body:
    """The rows of regular text, which start after `skip` lines."""

    content: Content
    source: str
    separator: str
    skip: int
    columns: Sequence[str]

    def scan(self) -> pl.LazyFrame:
        rows = self.content.scan(
            pl.scan_csv,
            has_header=False,
            separator=self.separator,
            skip_lines=self.skip,
            schema=dict.fromkeys(unique_names(self.columns), pl.String),
            missing_columns="insert",
        )
        # Polars refuses a row with too many fields only if it reads every column. This step
        # changes nothing, but keeps a query from asking the file for fewer.
        return rows.map_batches(
            lambda batch: batch, projection_pushdown=False, slice_pushdown=True, streamable=True
        )

    def refuse_broken_row(self) -> None:
        """Name the first line that Polars would fail on, since its own error names none."""
        width = len(self.columns)
        with closing(numbered_rows(self.content, self.separator, self.skip, self.source)) as rows:
            for line_number, row in rows:
                if len(row) > width:
                    raise InputError(
                        f"{self.source}, line {line_number:,}: the row has {len(row)} fields, but "
                        f"the header has {width}. Put quotes around a value that holds "
                        f"{self.separator!r}."
                    )

    def checked_ending(self, opening_rows: Sequence[list[str]], has_line_end: bool) -> Ending:
        """The last row, unless it was cut short, or it or an opening row is too wide."""
        width = len(self.columns)
        *lines_above, last_line = self._last_lines() or [""]
        last_row = self._split(last_line)
        # Polars overlooks an empty extra field at the very end of a file.
        if any(len(row) > width for row in (*opening_rows, last_row)):
            self.refuse_broken_row()

        other_rows = opening_rows[:-1]  # In a short file, the last of them is the last row.
        rows_above = [*other_rows, *map(self._split, lines_above)]
        ending = Ending(self.columns, last_row, rows_above, lambda: self.place(None))

        is_only_short_row = len(last_row) < width and all(len(row) >= width for row in other_rows)
        is_whole = has_line_end or not last_row or self._is_followed_by_blank_line()
        is_end_of_long_value = last_line.count('"') % 2 == 1
        if is_only_short_row and not (is_whole or is_end_of_long_value or ending.fault):
            raise InputError(
                f"{self.place(None)}: the last row has {len(last_row)} of {width} fields and no "
                "line end, so the file seems to be cut short. Copy or export it again."
            )
        return ending

    def place(self, row: int | None) -> str:
        """Name the line on which a row starts. None asks for the last that holds something."""
        found = self.skip + 1
        rows_passed = 0
        quotes_passed = 0
        with self.content.as_text(errors="replace") as text:
            for line_number, line in islice(enumerate(text, 1), self.skip, None):
                is_start_of_row = quotes_passed % 2 == 0
                quotes_passed += line.count('"')
                if not is_start_of_row:
                    continue
                if rows_passed == row or not self._is_blank(line):
                    found = line_number
                if rows_passed == row:
                    break
                rows_passed += 1
        return f"{self.source}, line {found:,}"

    def _tail(self) -> list[str]:
        lines = self.content.last(TAIL_BYTES).decode(errors="replace").splitlines()
        return lines[1:]  # The first is the header, or only the end of a line.

    def _last_lines(self) -> list[str]:
        return [line for line in self._tail()[-OPENING_ROWS:] if not self._is_blank(line)]

    def _is_followed_by_blank_line(self) -> bool:
        return self._is_blank(self._tail()[-1])

    def _is_blank(self, line: str) -> bool:
        return not line.strip(f' \t\r\n"{self.separator}')

    def _split(self, line: str) -> list[str]:
        return next(split_rows([line], self.separator), [])


def _find_dialect(lines: Sequence[str], request: Request) -> Dialect:
    text = "".join(lines)
    # All separators that do not occur split the lines alike, so the first can stand for them.
    alike = [separator for separator in SEPARATORS if separator not in text][1:]
    dialects = [_split_by(each, lines, request) for each in SEPARATORS if each not in alike]
    best = max(dialects, key=lambda dialect: (dialect.header.complete, dialect.header.fit))
    is_one_column = len(best.header.names) < 2
    if is_one_column and not request.wanted and not request.names:
        spaced = _split_by(SPACE, lines, request)
        return spaced if _is_a_grid(spaced.rows) else best
    if best.header.complete:
        return best
    # A title such as "Alerts by sex" holds names too, so spaces separate only as a last resort.
    if request.names or is_one_column:
        return _split_by(SPACE, lines, request)
    return best


def _is_a_grid(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows are too alike in width to be one column of words."""
    widths = [len(row) for row in rows if "".join(row).strip()]
    return len(widths) > 1 and len(set(widths)) == 1 and widths[0] >= FEWEST_SPACED_COLUMNS


def _split_by(separator: str, lines: Sequence[str], request: Request) -> Dialect:
    reader = split_rows(lines, separator)
    rows = []
    line_numbers = [1]
    with suppress(csv.Error):  # The rows before a broken one may still hold the header.
        for row in reader:
            rows.append(row)
            line_numbers.append(reader.line_num + 1)
    return Dialect(separator, rows, line_numbers, find_header(rows, request))


def _trailing_separators(rows: Sequence[Sequence[str]], width: int) -> int:
    """How many empty fields most rows have past the header's end."""
    extras = Counter(len(row) - width for row in rows if not "".join(row[width:]).strip())
    for extra, count in extras.items():
        if extra > 0 and count > len(rows) / 2:
            return extra
    return 0
