"""Find the header among the opening rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from fairflag.errors import InputError, mention
from fairflag.io.names import NoSuchColumn, match_columns
from fairflag.io.table import Request
from fairflag.io.totals import TextRows
from fairflag.text import fold, quoted

OPENING_ROWS = 200  # Far more than any report has titles and notes above its table.
LONGEST_NAME = 1_000  # A longer cell is prose, and slow to fold.
FULL_SHARE = 2 / 3  # A header fills over this share of the fullest row's cells. A title does not.
# Below this many rows, a person's values may all be unique, so that they look like names.
FEWEST_ROWS_TO_TELL = 20


class Header(NamedTuple):
    """The columns' `names`, and the rows where the table has its `top` and its data `start`.

    It is `complete` if it has all that was asked for. Otherwise the highest `fit` is the nearest.
    """

    names: list[str]
    top: int
    start: int
    fit: tuple[int, ...]
    complete: bool


def find_header(rows: TextRows, request: Request) -> Header:
    """The first row that holds the `wanted` names, or else the one that looks most like a header.

    With `names` there is no header, and the data start at the first row that is as wide.
    """
    rows = rows[:OPENING_ROWS]
    if request.names:
        return _given_header(rows, request.names)
    wanted = {fold(name) for name in request.wanted}
    filled = [_count_filled(row) for row in rows]
    fullest = max(filled, default=0)
    widths = [len(row) for row in rows]
    best = Header([], top=0, start=0, fit=(-1,), complete=False)
    for place, row in enumerate(rows):
        cells = {fold(cell) for cell in set(row) if len(cell) < LONGEST_NAME}
        names_found = len(wanted & cells)
        is_full = filled[place] > FULL_SHARE * fullest
        # Fits are compared in this order, between separators and between sheets.
        rows_as_wide = widths[place:].count(len(row))
        fit = (names_found, len(row) > 1, rows_as_wide, len(row))
        complete = names_found == len(wanted) if wanted else is_full
        header = Header(list(row), top=place, start=place + 1, fit=fit, complete=complete)
        if complete:
            return header
        if (names_found or is_full) and names_found > best.fit[0]:
            best = header
    return best


def _given_header(rows: TextRows, names: Sequence[str]) -> Header:
    fitting = [
        place for place, row in enumerate(rows) if _used_width(row) <= len(names) <= len(row)
    ]
    half_full = (place for place in fitting if _count_filled(rows[place]) > len(names) / 2)
    start = next(half_full, 0)
    return Header(list(names), top=start, start=start, fit=(len(fitting),), complete=bool(fitting))


def check_header(header: Header, rows: TextRows, request: Request) -> None:
    """Refuse a header that lacks a wanted column, or holds one twice."""
    source = request.source
    if request.names and not header.complete:
        raise InputError(
            f"{mention('names')} gives {len(request.names)} columns, but no row of {source} has "
            "as many."
        )
    if not "".join(header.names).strip():
        raise InputError(f"{source} is empty.")
    try:
        match_columns(request.wanted, header.names, source)
    except NoSuchColumn as error:
        if request.names or not _may_be_a_person(header, rows, request.wanted):
            raise
        # The usual error lists the columns, which here could be somebody's values.
        message = (
            f"{source} has no column {quoted(error.name)}. If it has no header, name its "
            f"{len(header.names)} columns with {mention('names')}."
        )
        raise NoSuchColumn(message, error.name, header.names) from None


def _may_be_a_person(header: Header, rows: TextRows, wanted: Sequence[str]) -> bool:
    """Whether what was taken for a header could be the first row of data."""
    rows_below = rows[header.start :]
    cells_below = {pair for row in rows_below for pair in enumerate(row)}
    for place, name in enumerate(header.names):
        recurs = bool(name.strip()) and (place, name) in cells_below
        if recurs or re.match(r"\W*\d", name):
            return True
    if len(rows_below) >= FEWEST_ROWS_TO_TELL:
        return False
    names = [fold(name) for name in header.names]
    return not any(get_close_matches(fold(name), names, n=1, cutoff=0.8) for name in wanted)


def skipped_note(rows: TextRows, header: Header, word: str, numbers: Sequence[int]) -> list[str]:
    """Say so if anything stands above the table. `numbers` gives each row's line."""
    if not any(map(_count_filled, rows[: header.top])):
        return []
    return [f"The table starts on {word} {numbers[header.top]}. What is above was skipped."]


def _count_filled(row: Sequence[str]) -> int:
    """The cells that hold something. The first may be blank, as it is above a pandas index."""
    if not "".join(row).strip():
        return 0
    return 1 + sum(map(bool, map(str.strip, row[1:])))


def _used_width(row: Sequence[str]) -> int:
    """The row's length without the empty cells at its end."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)
