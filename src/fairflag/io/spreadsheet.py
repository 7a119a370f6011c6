"""Write CSV files that a spreadsheet opens without running or garbling anything."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairflag.io.output import PathLike, atomic_path
from fairflag.text import printable

# Spreadsheets take the full-width forms as the start of a formula too.
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> spreadsheet_safe("=SUM(A1)"), spreadsheet_safe("Female")
    ("'=SUM(A1)", 'Female')
    """
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def save_csv(
    path: PathLike,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write `rows` atomically, and never over one of `inputs`."""
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    with (
        atomic_path(path, inputs) as scratch,
        scratch.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_safe, columns))
        writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # Where the list separator is a semicolon, what follows one starts a cell of its own.
    return ";".join(map(spreadsheet_safe, value.split(";")))
