"""An opened file or frame: its rows, its columns, and the way from a row back to its line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from fairflag.io.names import locate
from fairflag.io.totals import Ending


class Request(NamedTuple):
    """The file that a user named as the `source`, and how to read it.

    Its header must hold the `wanted` columns, which tell it from title lines and settle the
    separator. Only those are used, unless `every_column` is. The rest are as in `tabulate`.
    """

    source: str
    wanted: Sequence[str] = ()
    every_column: bool = False
    names: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Table:
    """A file or a frame, ready to stream."""

    source: str
    header: Sequence[str]  # The names as the file has them. `raw` numbers any that repeat.
    raw: pl.LazyFrame  # Every row, blank ones too. A delimited file's columns are all text.
    place: Callable[[int], str]  # Names a row of `raw`, such as "alerts.csv, line 7".
    notes: Sequence[str] = ()
    diagnose: Callable[[], object] = lambda: None  # Finds the fault, once Polars has failed.
    digest: Callable[[], str] = str  # Gives the SHA-256 of the file's bytes.
    size: int = 0  # The number of those bytes.
    plain_utf8: bool = True  # False for text that had a byte-order mark or another encoding.
    separator: str | None = None  # Of a delimited file.
    endings: Sequence[Ending] = ()  # The last row of each file, which may be a note or a total.
    paths: Sequence[str] = ()  # The files and folders as they were given. A frame has none.
    height: int | None = None  # Known for a frame in memory.
    is_parquet: bool = False  # Or Feather. Both store text as codes, which group faster.
    is_text: bool = False  # A pass then costs much the same, whichever columns it reads.
    json_objects: pl.LazyFrame | None = None  # For JSON, the text of each row of `raw`.

    @property
    def names(self) -> list[str]:
        return self.raw.collect_schema().names()

    def filled(self, first: int = 0) -> pl.Expr:
        """Whether a row holds anything, in a frame that has its columns from the `first` on."""
        tests = []
        for place, dtype in enumerate(self.raw.collect_schema().dtypes(), first):
            if dtype == pl.String:
                tests.append(pl.nth(place).str.contains(r"\S").fill_null(False))
            else:
                tests.append(pl.nth(place).is_not_null())
        return pl.any_horizontal(tests)

    def match(self, wanted: Iterable[str]) -> list[str]:
        """The name in `raw` of each wanted column, whatever its case and spacing."""
        names = self.names
        return [names[place] for place in locate(wanted, self.header, self.source)]


def unique_names(header: Sequence[str]) -> list[str]:
    """Name every column once, numbering those that are blank or repeat an earlier one.

    >>> unique_names(["age", "", "age"])
    ['age', 'column_2', 'age_3']
    """
    taken = set(header)
    seen = set()
    names = []
    for number, name in enumerate(header, 1):
        if name.strip() and name not in seen:
            seen.add(name)
            names.append(name)
            continue
        numbered = f"{name.strip() or 'column'}_{number}"
        while numbered in taken:
            numbered += "_"
        names.append(numbered)
    return names


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows that hold nothing. The first column or two clear most tables."""
    blank_so_far = pl.int_range(frame.height, eager=True)
    for column in frame:
        # Polars would take a name such as ^a$ for a pattern.
        cells = column.alias("cells").gather(blank_so_far)
        if cells.dtype == pl.String:
            cells = cells.str.strip_chars().replace("", None)
        blank_so_far = blank_so_far.filter(cells.is_null())
        if blank_so_far.is_empty():
            return frame
    row_number = pl.int_range(pl.len())
    return frame.filter(~row_number.is_in(blank_so_far.implode()))
