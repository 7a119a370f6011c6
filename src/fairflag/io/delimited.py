"""Open CSV and its relatives."""

import csv
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO, NamedTuple

import polars as pl

from fairflag.errors import InputError
from fairflag.io.field_checks import is_regular
from fairflag.io.headers import OPENING_ROWS, Header, check_header, find_header, skipped_note
from fairflag.io.quoting import requoted, split_rows
from fairflag.io.streams import check_utf8, scannable, text_lines
from fairflag.io.table import Request, Table, unique_names
from fairflag.io.totals import Ending

SEPARATORS = ",;\t|"
TAIL_BYTES = 1 << 16


class Dialect(NamedTuple):
    """The opening `rows` under one separator, the line on which each ends, and their header."""

    separator: str
    rows: list[list[str]]
    ends: list[int]
    header: Header


def open_delimited(stream: IO[bytes], request: Request) -> Table:
    """Open UTF-8 text whose separator is whichever gives a header with the wanted names."""
    source, (separator, rows, ends, header) = request.source, _find_dialect(stream, request)
    check_header(header, rows, request)
    skip = ends[header.start - 1] if header.start else 0
    body = [row for row in rows[header.start :] if any(cell.strip() for cell in row)]
    columns = header.names + [""] * _trailing_separators(body, len(header.names))
    try:
        if separator == " " or not is_regular(stream, separator, len(columns), skip):
            stream = requoted(stream, separator, len(columns), skip, source)
    except UnicodeDecodeError:
        check_utf8(stream, source)

    def place(row: int | None) -> str:
        return f"{source}, line {_line_of(stream, separator, skip, row):,}"

    stream.seek(max(0, stream.seek(0, os.SEEK_END) - TAIL_BYTES))
    lines = stream.read().decode(errors="replace").splitlines(keepends=True)[1:][-OPENING_ROWS:]
    *lines, tail = [line for line in lines if line.strip(f' \t\r\n"{separator}')] or ["\n"]
    *above, last = (next(split_rows(iter([line]), separator), []) for line in (*lines, tail))
    ending = Ending(columns, last, [*body[:-1], *above], lambda: place(None))
    is_short = len(last) < len(columns) and all(len(row) >= len(columns) for row in body[:-1])
    if is_short and not (tail.endswith(("\n", "\r")) or ending.fault or tail.count('"') % 2):
        raise InputError(
            f"{place(None)}: the last row has {len(last)} of {len(columns)} fields and no line "
            "end, so the file seems to be cut short. Copy or export it again."
        )
    raw = pl.scan_csv(
        scannable(stream),
        glob=False,
        has_header=False,
        separator=separator,
        skip_lines=skip,
        schema=dict.fromkeys(unique_names(columns), pl.String),
        missing_columns="insert",
    )
    notes = skipped_note(rows, header, "line", lambda row: ends[row - 1] + 1)
    table = Table(source, columns, raw, place, notes, lambda: check_utf8(stream, source))
    return replace(table, separator=separator, endings=[ending])


def _find_dialect(stream: IO[bytes], request: Request) -> Dialect:
    with text_lines(stream, errors="replace") as text:
        lines = list(islice(iter(lambda: text.readline(1 << 22), ""), OPENING_ROWS))
    dialects = []
    for separator in SEPARATORS + " ":
        reader, rows, ends = split_rows(iter(lines), separator), [], []
        with suppress(csv.Error):  # The rows before a broken one may still hold the header.
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        dialects.append(Dialect(separator, rows, ends, find_header(rows, request)))
    # A title such as "Alerts by sex" holds names too, so spaces separate only as a last resort.
    spaced = dialects.pop()
    best = max(dialects, key=lambda dialect: (dialect.header.complete, dialect.header.fit))
    may_be_spaced = request.names or (request.wanted and len(best.header.names) < 2)
    return spaced if may_be_spaced and not best.header.complete else best


def _trailing_separators(body: Sequence[Sequence[str]], width: int) -> int:
    """How many empty fields most rows have past the header's end."""
    extras = Counter(len(row) - width for row in body if not "".join(row[width:]).strip())
    return max(
        (extra for extra, rows in extras.items() if 2 * rows > len(body) and extra > 0), default=0
    )


def _line_of(stream: IO[bytes], separator: str, skip: int, row: int | None) -> int:
    """The line on which a row starts. None asks for the last row that holds something."""
    with text_lines(stream, errors="replace") as text:
        lines = enumerate(islice(text, skip, None), skip + 1)
        found, place, quotes = skip + 1, 0, 0
        for number, line in lines:
            if quotes % 2 == 0:
                if place == row:
                    return number
                place += 1
                found = number if line.strip(f' \t\n"{separator}') else found
            quotes += line.count('"')
    return found
