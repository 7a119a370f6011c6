"""An opened file or frame: its rows, its columns, and the way from a row back to its line."""

from collections import Counter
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
    separator: str | None = None
    endings: Sequence[Ending] = ()  # The last row of each file, which may be a note or a total.
    paths: Sequence[str] = ()
    height: int | None = None  # Known for a frame in memory.
    is_parquet: bool = False
    is_text: bool = False

    @property
    def names(self) -> list[str]:
        return self.raw.collect_schema().names()

    def filled(self, first: int = 0) -> pl.Expr:
        """Whether a row holds anything, in a frame that has its columns from the `first` on."""
        return pl.any_horizontal(
            pl.nth(place).str.contains(r"\S").fill_null(False)
            if dtype == pl.String
            else pl.nth(place).is_not_null()
            for place, dtype in enumerate(self.raw.collect_schema().dtypes(), first)
        )

    def match(self, wanted: Iterable[str]) -> list[str]:
        """The name in `raw` of each wanted column, whatever its case and spacing."""
        names = self.names
        return [names[place] for place in locate(wanted, self.header, self.source)]


def unique_names(header: Sequence[str]) -> list[str]:
    """Name every column once, numbering those that are blank or repeat an earlier one."""
    taken, seen = set(header), Counter[str]()
    names = []
    for place, name in enumerate(header, 1):
        seen[name] += 1
        if not name.strip() or seen[name] > 1:
            name = f"{name.strip() or 'column'}_{place}"
            while name in taken:
                name += "_"
        names.append(name)
    return names


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows that hold nothing. The first column or two clear most tables."""
    blank = pl.int_range(frame.height, eager=True)
    for column in frame:
        cells = column.alias("cells").gather(blank)
        cells = cells.str.strip_chars().replace("", None) if cells.dtype == pl.String else cells
        if (blank := blank.filter(cells.is_null())).is_empty():
            return frame
    return frame.filter(~pl.int_range(pl.len()).is_in(blank.implode()))
