"""Read a table's features in the same way when fitting and when scoring."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import narwhals as nw
import polars as pl

from fairflag.columns.by_row import as_numbers
from fairflag.columns.options import parse_decimal
from fairflag.errors import InputError
from fairflag.io.rows import VALUE, BadValue, Frame
from fairflag.text import as_text, quoted

OPENING_ROWS = 10_000
Bare = type[pl.Int64] | type[pl.Float64]
_TRUTHS = {"true": "1", "false": "0", "True": "1", "False": "0", "TRUE": "1", "FALSE": "0"}


@dataclass
class NumberReader:
    """Casts columns strictly. The words in `missing` are gaps, as NA and its like always are.

    Settling a column's notation takes several passes over it. A column that opens with bare numbers
    is spared them: it is cast at once, and only its odd cells get the full reading.
    `advice` is added to the refusal of a word.
    """

    decimal: str | None
    missing: Sequence[str]
    advice: str = ""
    _odd_cells: dict[tuple[Bare, str], float | None] = field(default_factory=dict)

    @property
    def comma_was_given(self) -> bool:
        return self.decimal is not None and parse_decimal(self.decimal) == ","

    def bare_type(self, opening: pl.Series) -> Bare | None:
        """The type that reads a column's numbers with a plain cast, if one does."""
        if opening.dtype != pl.String:
            return pl.Float64
        text = opening.alias("text").str.strip_chars()
        if text.cast(pl.Int64, strict=False).count() == text.count() > 0:
            return pl.Int64
        numerals = text.filter(text.str.contains("[0-9]"))
        kind = pl.Float64 if shows_decimal(".", text) and not self.comma_was_given else pl.Int64
        return kind if len(numerals) and not numerals.cast(kind, strict=False).has_nulls() else None

    def read_bare(self, column: pl.Series, kind: Bare) -> pl.Series:
        """Read a column, or a batch of it, whose `bare_type` is `kind`."""
        values = column.alias("values")
        if values.dtype != pl.String:
            numbers = values.cast(pl.Float64).fill_nan(None).alias(column.name)
            infinite = numbers.alias("values").is_infinite().any()
            return self._read_alone(numbers) if infinite else numbers
        text = values.str.strip_chars()
        numbers = text.cast(kind, strict=False).cast(pl.Float64)
        odd = (~numbers.is_finite().fill_null(False) & text.is_not_null()).arg_true()
        if len(odd):
            numbers.scatter(odd, self._read_odd(text.gather(odd).to_list(), kind, column.name))
        return numbers.alias(column.name)

    def read_fully(self, frame: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
        """Read whole columns in any notation."""
        if not columns:
            return frame
        swaps = {**_TRUTHS, **{word.strip(): "" for word in self.missing}}
        swapped = [
            pl.nth(place).str.strip_chars().replace(swaps)
            for place, (name, dtype) in enumerate(frame.collect_schema().items())
            if name in columns and dtype == pl.String
        ]
        try:
            return as_numbers(frame.with_columns(swapped), columns, self.decimal)
        except BadValue as error:
            raise self._refusal(error, list(swaps)) from None

    def _read_odd(self, cells: list[str], kind: Bare, name: str) -> pl.Series:
        known = self._odd_cells
        if len(known) > OPENING_ROWS:
            known.clear()
        if new := sorted({cell for cell in set(cells) if (kind, cell) not in known}):
            # A last cell stands for the bare ones, and shows the notation that they were read in.
            numbers = self._read_alone(
                pl.Series(name, [*new, "0.5" if kind is pl.Float64 else "100"])
            )
            known.update(zip(((kind, cell) for cell in new), numbers, strict=False))
        return pl.Series([known[kind, cell] for cell in cells], dtype=pl.Float64)

    def _read_alone(self, column: pl.Series) -> pl.Series:
        return self.read_fully(column.to_frame().lazy(), [column.name]).collect().to_series()

    def _refusal(self, error: BadValue, swapped: list[str]) -> BadValue:
        def pick(rows: Frame) -> Frame:
            text = nw.col(VALUE).cast(nw.String).str.strip_chars()
            return error.pick(rows.filter(~text.is_in(swapped)))

        mend = f"{error.advice} If that means no value, name it with --missing. {self.advice}"
        advice = error.advice if "--decimal" in error.advice else mend.strip()
        return BadValue(error.name, "a word", advice, pick)


def shows_decimal(mark: str, text: pl.Series) -> bool:
    """Whether a mark is followed by a count of digits that no group of thousands has."""
    pattern = f"[0-9][{mark}]([0-9][0-9]?|[0-9]{{4,}})([^0-9]|$)"
    return text.dtype == pl.String and bool(text.alias("text").str.contains(pattern).any())


def as_category(column: pl.Series) -> pl.Series:
    """A column as text, which a detector reads as categories."""
    values = column.alias("values")
    values = values.fill_nan(None) if values.dtype.is_float() else values
    return values.cast(pl.String).alias(column.name)


def check_last_row(rows: pl.DataFrame, source: str) -> None:
    """Refuse a note under a table, which would pass for a person of whom nothing is known."""
    for first, *others in rows.tail(1).iter_rows():
        if isinstance(first, str) and len(others) > 2 and not any(map(as_text, others)):
            raise InputError(
                f"The last row of {source} holds only {quoted(first)}, so it looks like a note. "
                "Delete it."
            )


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows that hold nothing. The first column or two clear most tables."""
    blank = pl.int_range(frame.height, eager=True)
    for column in frame:
        cells = column.alias("cells").gather(blank)
        cells = cells.str.strip_chars().replace("", None) if cells.dtype == pl.String else cells
        if (blank := blank.filter(cells.is_null())).is_empty():
            return frame
    return frame.filter(~pl.int_range(pl.len()).is_in(blank.implode()))
