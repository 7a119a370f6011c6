"""Stream a table's rows as they are, beside the features that a detector needs from them."""

from collections.abc import Iterator, Sequence

import polars as pl

from fairflag.io.table import Table
from fairflag.modelling.casts import (
    OPENING_ROWS,
    NumberReader,
    as_category,
    check_last_row,
    shows_decimal,
    without_blank_rows,
)
from fairflag.progress import advance

CELLS_IN_A_BATCH = 1_000_000
FEWEST_ROWS_IN_A_BATCH = 5_000


class Batches:
    """Pairs of a batch's own columns and its `features`, of which `numbers` are cast strictly."""

    def __init__(
        self, table: Table, features: Sequence[str], numbers: Sequence[str], reader: NumberReader
    ) -> None:
        self._table, self._features, self._reader = table, features, reader
        opening = table.raw.head(OPENING_ROWS).collect()
        self._own = opening.columns
        self._bare = {name: kind for name in numbers if (kind := reader.bare_type(opening[name]))}
        # The full reading replaces a column, so its text travels beside it under another name.
        self._copies = {name: f"\0{name}" for name in numbers if name not in self._bare}
        commas = (shows_decimal(",", opening[name]) for name in self._copies)
        self.decimal_comma = reader.comma_was_given or any(commas)

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        raw, copies = self._table.raw, self._copies
        kept = {copy: pl.nth(self._own.index(name)) for name, copy in copies.items()}
        rows = self._reader.read_fully(raw.with_columns(**kept), list(copies))
        size = max(FEWEST_ROWS_IN_A_BATCH, CELLS_IN_A_BATCH // len(self._own))
        done, total = 0, raw.select(pl.len()).collect().item()
        last = pl.DataFrame()
        for batch in map(without_blank_rows, rows.collect_batches(chunk_size=size)):
            own = pl.DataFrame([batch[copies.get(name, name)].alias(name) for name in self._own])
            yield own, pl.DataFrame([self._feature(batch[name]) for name in self._features])
            done, last = done + own.height, own if own.height else last
            advance("Scoring", done, max(1, total))
        check_last_row(last, self._table.source)

    def _feature(self, column: pl.Series) -> pl.Series:
        if column.name in self._bare:
            return self._reader.read_bare(column, self._bare[column.name])
        return column if column.name in self._copies else as_category(column)
