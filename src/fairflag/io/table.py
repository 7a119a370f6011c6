"""An opened file or frame: its rows, its columns, and the way from a row back to its line."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from fairflag.io.names import locate
from fairflag.io.totals import Ending


@dataclass(frozen=True)
class Table:
    """A file, ready to stream. `open_table` makes one.

    Attributes
    ----------
    source
        The file as the user named it.
    header
        The columns' names as the file has them. `raw` and `rows` number any that repeat.
    raw
        Every row, blank ones too. Columns are text, but Parquet keeps its types.
    place
        Names a row of `raw`, such as "alerts.csv, line 7".
    notes
        Each assumption made in reading.
    diagnose
        Finds what is wrong with the file, once Polars has failed on it.
    digest
        Gives the SHA-256 of the file's bytes.
    size
        The number of those bytes.
    plain_utf8
        False for text that had a byte-order mark or another encoding.
    separator
        What divides the fields of a delimited file.
    endings
        The last row of each file, which may be a note or a total.
    paths, height
        Files have paths, and a frame in memory has a height.
    """

    source: str
    header: Sequence[str]
    raw: pl.LazyFrame
    place: Callable[[int], str]
    notes: Sequence[str] = ()
    diagnose: Callable[[], object] = lambda: None
    digest: Callable[[], str] = str
    size: int = 0
    plain_utf8: bool = True
    separator: str | None = None
    endings: Sequence[Ending] = ()
    paths: Sequence[str] = ()
    height: int | None = None
    is_parquet: bool = False
    is_text: bool = False

    @property
    def names(self) -> list[str]:
        return self.raw.collect_schema().names()

    @property
    def rows(self) -> pl.LazyFrame:
        """The rows that are not blank."""
        return self.raw.filter(self.filled())

    def filled(self, first: int = 0) -> pl.Expr:
        """Whether a row holds anything, in a frame that has its columns from the `first` on."""
        return pl.any_horizontal(
            pl.nth(place).str.contains(r"\S").fill_null(False)
            if dtype == pl.String
            else pl.nth(place).is_not_null()
            for place, dtype in enumerate(self.raw.collect_schema().dtypes(), first)
        )

    def match(self, wanted: Iterable[str]) -> list[str]:
        """The name in `rows` of each wanted column, whatever its case and spacing."""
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
