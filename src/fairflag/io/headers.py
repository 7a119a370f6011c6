"""Find the header among the opening rows of a text file or a sheet."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairflag.errors import InputError
from fairflag.io.names import match_columns
from fairflag.io.table import Request
from fairflag.io.totals import TextRows
from fairflag.text import fold, quoted

OPENING_ROWS = 200
LONGEST_NAME = 1_000


class Header(NamedTuple):
    """The columns' `names`, and the rows where the table has its `top` and its data `start`.

    It is `complete` if it has all that was asked for. Otherwise the highest `fit` is the nearest.
    """

    names: list[str]
    top: int
    start: int
    fit: tuple[float, ...]
    complete: bool


def find_header(rows: TextRows, request: Request) -> Header:
    """The first row that holds the `wanted` names, or else the one that looks most like a header.

    With `names` there is no header, and the data start at the first row that is as wide.
    """
    rows = rows[:OPENING_ROWS]
    if names := request.names:
        fitting = [place for place, row in enumerate(rows) if _width(row) <= len(names) <= len(row)]
        start = next((place for place in fitting if _filled(rows[place]) > len(names) / 2), 0)
        return Header(list(names), start, start, (len(fitting),), bool(fitting))
    keys = {fold(name) for name in request.wanted}
    fullest = max(map(_filled, rows), default=0)
    best = Header([], 0, 0, (-1,), False)
    widths = list(map(len, rows))
    for place, row in enumerate(rows):
        found = len(keys & {fold(cell) for cell in row if len(cell) < LONGEST_NAME})
        alike = widths[place:].count(len(row))
        full = _filled(row) > 2 / 3 * fullest
        header = Header(list(row), place, place + 1, (found, len(row) > 1, alike, len(row)), False)
        if found == len(keys) and (keys or full):
            return header._replace(complete=True)
        if (found or full) and found > best.fit[0]:
            best = header
    return best


def check_header(header: Header, rows: TextRows, request: Request) -> None:
    """Refuse a header that lacks a wanted column, or holds one twice."""
    source, wanted, names = request.source, request.wanted, request.names
    if names and not header.complete:
        raise InputError(f"--names gives {len(names)} columns, but no row of {source} has as many.")
    if not any(name.strip() for name in header.names):
        raise InputError(f"{source} is empty.")
    # An error lists the columns, so they must not be a person's values.
    below = {cell for row in rows[header.start :] for cell in enumerate(row) if cell[1].strip()}
    is_data = any(cell in below or re.match(r"\W*\d", cell[1]) for cell in enumerate(header.names))
    for name in wanted if is_data and not names else ():
        if fold(name) not in map(fold, header.names):
            raise InputError(
                f"{source} has no column {quoted(name)}. If it has no header, name its "
                f"{len(header.names)} columns with --names."
            )
    match_columns(wanted, header.names, source)


def skipped_note(
    rows: TextRows, header: Header, word: str, number: Callable[[int], int]
) -> list[str]:
    """Say so if anything stands above the table. `number` gives a row's line."""
    if not any(map(_filled, rows[: header.top])):
        return []
    return [f"The table starts on {word} {number(header.top)}. What is above was skipped."]


def _filled(row: Sequence[str]) -> int:
    """The cells that hold something. The first may be blank, as it is above a pandas index."""
    rest = sum(bool(cell.strip()) for cell in row[1:])
    return rest + bool(rest or (row and row[0].strip()))


def _width(row: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)
