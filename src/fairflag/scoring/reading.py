"""Stream a table's rows as they are, beside the features that a detector needs from them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import polars as pl

from fairflag.fitting.casts import as_category, check_last_row, with_numbers
from fairflag.progress import advance
from fairflag.tables import Table
from fairflag.tables.role_values import parse_decimal

CELLS_IN_A_BATCH = 1_000_000
OPENING_ROWS = 10_000


class Batches:
    """Pairs of a batch's own columns and its `features`, of which `numbers` are cast strictly.

    Settling the notation of a column takes passes over the whole file. A column that opens with
    bare numbers is spared them: only its odd cells go through the full reading, batch by batch.
    """

    def __init__(
        self,
        table: Table,
        features: Sequence[str],
        numbers: Sequence[str],
        decimal: str | None,
        missing: Sequence[str],
    ) -> None:
        self.table, self.features, self.numbers = table, features, numbers
        self._strict = partial(with_numbers, decimal=decimal, missing=missing)
        self._read_odd = lru_cache(maxsize=len(numbers))(self._read_cells)
        opening = table.raw.head(OPENING_ROWS).collect()
        self.own = opening.columns
        texts = [opening[name] for name in numbers if opening[name].dtype == pl.String]
        comma = bool(decimal) and parse_decimal(decimal) == ","
        self.decimal_comma = comma or any(_shows_decimal(",", values) for values in texts)
        self._bare = {text.name: kind for text in texts if not comma and (kind := _bare_type(text))}
        # The cast replaces a column, so its text travels beside it under another name.
        others = [name for name in numbers if name not in self._bare]
        self._copies = {name: f"\0{place}" for place, name in enumerate(others)}

    def __iter__(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        table, copies = self.table, self._copies
        kept = {copy: pl.nth(self.own.index(name)) for name, copy in copies.items()}
        marked = table.raw.with_columns(**kept, **{"\0": table.filled})
        rows = self._strict(marked, list(copies)).filter("\0")
        done, total = 0, table.raw.select(pl.len()).collect().item()
        own = pl.DataFrame()
        for batch in rows.collect_batches(chunk_size=max(100, CELLS_IN_A_BATCH // len(self.own))):
            own = pl.DataFrame([batch[copies.get(name, name)].alias(name) for name in self.own])
            yield own, pl.DataFrame([self._feature(batch[name]) for name in self.features])
            done += batch.height
            advance("Scoring", done, max(1, total))
        check_last_row(own, table.source)

    def _feature(self, values: pl.Series) -> pl.Series:
        name = values.name
        if name not in self._bare:
            return values if name in self._copies else as_category(values)
        text = values.alias("text").str.strip_chars()
        numbers = text.cast(self._bare[name], strict=False).cast(pl.Float64)
        odd = (~numbers.is_finite().fill_null(False) & text.is_not_null()).arg_true()
        if len(odd):
            cells = text.gather(odd)
            distinct = tuple(cells.unique().sort())
            numbers.scatter(odd, cells.replace_strict(distinct, self._read_odd(name, distinct)))
        return numbers.alias(name)

    def _read_cells(self, name: str, cells: tuple[str, ...]) -> pl.Series:
        # A last cell stands for the bare ones, and shows the notation that they were read in.
        witness = "0.5" if self._bare[name] == pl.Float64 else "100"
        return self._strict(pl.LazyFrame({name: [*cells, witness]}), [name]).collect()[name][:-1]


def _shows_decimal(mark: str, values: pl.Series) -> bool:
    """Whether a mark is followed by a count of digits that no group of thousands has."""
    return bool(values.alias("text").str.contains(rf"\d[{mark}](\d\d?|\d{{4,}})(\D|$)").any())


def _bare_type(values: pl.Series) -> type[pl.DataType] | None:
    """The type that reads the column's numbers with a plain cast, if one does."""
    text = values.alias("text").str.strip_chars()
    numerals = text.filter(text.str.contains(r"\d"))
    kind = pl.Float64 if _shows_decimal(".", values) else pl.Int64
    return kind if len(numerals) and not numerals.cast(kind, strict=False).has_nulls() else None
