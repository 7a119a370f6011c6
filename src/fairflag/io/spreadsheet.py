"""Write CSV files that a spreadsheet opens without running or garbling anything."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from fairflag.io.output import PathLike, atomic_path
from fairflag.text import printable

# Spreadsheets take the full-width signs as the start of a formula too. Where the list separator
# is a semicolon, what follows one starts a cell of its own.
FORMULA = r"(^|;)(\s*[-=+@\uff1d\uff0b\uff0d\uff20])"
# A signed number or amount, or dashes alone, start as a formula does but run nothing.
HARMLESS = r"^\s*([-+] ?[$€£¥]? ?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[$€£¥%]?|-+|\+)\s*$"


def defused(values: pl.Series) -> tuple[pl.Series, int]:
    """Put an apostrophe before text that a spreadsheet would run, and count where one was put.

    >>> defused(pl.Series(["=SUM(A1)", "-5", "Female"]))[0].to_list()
    ["'=SUM(A1)", '-5', 'Female']
    """
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values, 0
    text = values.alias("text").cast(pl.String)
    # Each step looks only at the rows that the one before left, which are few.
    signed_rows = text.str.contains(FORMULA).arg_true()
    is_harmless = text.gather(signed_rows).str.contains(HARMLESS)
    formula_rows = signed_rows.filter(~is_harmless)
    escaped = text.gather(formula_rows).str.replace_all(FORMULA, "$1'$2")
    return text.scatter(formula_rows, escaped).alias(values.name), len(formula_rows)


def save_csv(
    path: PathLike,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write `rows` atomically, and never over one of `inputs`."""
    lines: list[Sequence[str | None]] = [[printable(column) for column in columns]]
    for row in rows:
        lines.append([_cell_text(row[column]) for column in columns])
    # The header is written as a row, so that it is defused too.
    frame = pl.DataFrame(lines, dict.fromkeys(columns, pl.String), orient="row")
    safe_columns = [safe for safe, _ in map(defused, frame)]
    text = pl.DataFrame(safe_columns).write_csv(include_header=False, line_terminator="\r\n")
    with atomic_path(path, inputs) as scratch:
        # Without the byte-order mark, Excel reads UTF-8 as the local code page.
        scratch.write_bytes(text.encode("utf-8-sig"))


def _cell_text(value: object) -> str | None:
    return None if value is None else printable(str(value))
