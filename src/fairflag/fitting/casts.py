"""Read features as numbers or as categories, in the same way when fitting and when scoring."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from fairflag.tables import as_numbers
from fairflag.tables.rows import VALUE, BadValue, Frame

OPENING_ROWS = 1_000
_TRUTHS = {"true": "1", "false": "0", "True": "1", "False": "0", "TRUE": "1", "FALSE": "0"}


def with_numbers(
    frame: pl.LazyFrame,
    columns: Sequence[str],
    decimal: str | None,
    missing: Sequence[str],
    advice: str = "",
) -> pl.LazyFrame:
    """Cast `columns` strictly. The words in `missing` are gaps, as NA and its like always are.

    `advice` is added to the refusal of any other word.
    """
    swaps = {**_TRUTHS, **{word.strip(): "" for word in missing}}
    swapped = [
        pl.nth(place).str.strip_chars().replace(swaps)
        for place, values in enumerate(frame.head(OPENING_ROWS).collect())
        if values.name in columns
        and values.dtype == pl.String
        and (missing or values.str.strip_chars().is_in(list(swaps)).any())
    ]
    try:
        return as_numbers(frame.with_columns(swapped), columns, decimal)
    except BadValue as error:
        if "--decimal" in error.advice:
            raise
        at_fault = error.pick

        def pick(rows: Frame) -> Frame:
            text = nw.col(VALUE).cast(nw.String).str.strip_chars()
            return at_fault(rows.filter(~text.is_in(list(swaps))) if swapped else rows)

        mend = f"{error.advice} If that means no value, name it with --missing. {advice}"
        raise BadValue(error.name, "a word", mend.strip(), pick) from None


def as_category(values: pl.Series) -> pl.Series:
    """Values as the text that a CSV file of them would hold."""
    text = values.fill_nan(None) if values.dtype.is_float() else values
    # pandas writes whole numbers as 7.0 as soon as their column has a gap.
    return text.cast(pl.String).str.replace(r"^\s*(-?\d+)\.0\s*$", "$1")
