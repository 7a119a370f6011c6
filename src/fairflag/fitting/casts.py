"""Read a table's features in the same way when fitting and when scoring."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from fairflag.errors import InputError
from fairflag.tables import as_numbers
from fairflag.tables.rows import VALUE, BadValue, Frame
from fairflag.tables.spelling import as_text, quoted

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
    if not columns:
        return frame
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
    text = values.alias("text")
    text = text.fill_nan(None) if text.dtype.is_float() else text
    # pandas writes whole numbers as 7.0 as soon as their column has a gap.
    return text.cast(pl.String).str.replace(r"^\s*(-?\d+)\.0\s*$", "$1").alias(values.name)


def check_last_row(rows: pl.DataFrame, source: str) -> None:
    """Refuse a note under a table, which would pass for a person of whom nothing is known."""
    for first, *others in rows.tail(1).iter_rows():
        if isinstance(first, str) and len(others) > 2 and not any(map(as_text, others)):
            raise InputError(
                f"The last row of {source} holds only {quoted(first)}, so it looks like a note. "
                "Delete it."
            )
