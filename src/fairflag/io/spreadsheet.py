"""Write CSV files that a spreadsheet opens without running or garbling anything."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from fairflag.io.output import PathLike, atomic_path
from fairflag.text import printable

# Spreadsheets take the full-width signs as the start of a formula too. Where the list separator
# is a semicolon, what follows one starts a cell of its own.
FORMULA = r"(^|;)(\s*[-=+@\uff1d\uff0b\uff0d\uff20])"
HARMLESS = r"^\s*([-+] ?[$€£¥]? ?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[$€£¥%]?|-+|\+)\s*$"


def defused(values: pl.Series) -> tuple[pl.Series, int]:
    """Put an apostrophe before text that a spreadsheet would run, and count where one was put.

    >>> defused(pl.Series(["=SUM(A1)", "-5", "Female"]))[0].to_list()
    ["'=SUM(A1)", '-5', 'Female']
    """
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values, 0
    text = values.alias("text").cast(pl.String)
    signed = text.str.contains(FORMULA).arg_true()
    formulas = signed.filter(~text.gather(signed).str.contains(HARMLESS))
    safe = text.scatter(formulas, text.gather(formulas).str.replace_all(FORMULA, "$1'$2"))
    return safe.alias(values.name), len(formulas)


def save_csv(
    path: PathLike,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write `rows` atomically, and never over one of `inputs`."""
    cells = [columns, *([row[column] for column in columns] for row in rows)]
    texts = [[None if cell is None else printable(str(cell)) for cell in row] for row in cells]
    frame = pl.DataFrame(texts, dict.fromkeys(columns, pl.String), orient="row")
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    with atomic_path(path, inputs) as scratch, scratch.open("wb") as file:
        safe = pl.DataFrame([defused(values)[0] for values in frame])
        file.write(safe.write_csv(include_header=False, line_terminator="\r\n").encode("utf-8-sig"))
