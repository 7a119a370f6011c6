"""The readings that `tabulate` makes, for callers that need them row by row."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairflag.arrays import Codes
from fairflag.columns.answers import NEGATIVE, POSITIVE, read_outcome
from fairflag.columns.attribute import Attribute
from fairflag.columns.grouping import group_column
from fairflag.columns.numerals import (
    NUMBER,
    holds_gap,
    is_code,
    is_number,
    read_numbers,
    with_numbers,
)
from fairflag.columns.options import parse_cuts, parse_decimal, parse_values
from fairflag.io.frames import to_series
from fairflag.io.rows import SAMPLE_ROWS, VALUE, Column, Rows


def numeric_columns(frame: pl.LazyFrame | pl.DataFrame) -> list[str]:
    """Name the columns that hold numbers, or text that is mostly numbers in its opening rows.

    Text with leading zeros, such as 02134, holds codes. A stray word does not turn amounts into
    categories: `as_numbers` refuses it.

    Examples
    --------
    >>> numeric_columns(pl.DataFrame({"paid": ["1,5", "NA"], "zip": ["02134", "10001"]}))
    ['paid']
    """
    schema = frame.collect_schema()
    texts = [name for name, dtype in schema.items() if dtype == pl.String]
    rows, columns = _keyed(frame.lazy().head(SAMPLE_ROWS), texts)
    figures = {}
    for key, _ in columns:
        numeral = is_number(key)
        figures[key] = (numeral.sum() > 9 * (~numeral & ~holds_gap(key)).sum()) & ~is_code(
            key
        ).any()
    found = rows.summarise(**figures) if texts else {}
    numerals = {name for key, name in columns if found[key]}
    return [name for name, dtype in schema.items() if dtype.is_numeric() or name in numerals]


def as_numbers(
    frame: pl.LazyFrame | pl.DataFrame, columns: Sequence[str], decimal: str | None = None
) -> pl.LazyFrame:
    """Cast columns to floats, strictly. Gaps become null, and any other text is an error.

    The check reads the columns once now. The frame that is returned still streams.

    Examples
    --------
    >>> frame = pl.DataFrame({"paid": ["1.250,5", " 3 ", "", "NA"]})
    >>> as_numbers(frame, ["paid"]).collect()["paid"].to_list()
    [1250.5, 3.0, None, None]
    """
    if not columns:
        return frame.lazy()
    rows, keyed = _keyed(frame.lazy(), columns)
    readings = read_numbers(rows, keyed, decimal and parse_decimal(decimal))
    for numbers in readings:
        if numbers.unread:
            gap = holds_gap(VALUE) if numbers.dtype == nw.String else nw.col(VALUE).is_null()
            numbers.refuse(rows, NUMBER.is_null() & ~gap, "It needs a finite number, or nothing.")
    added: pl.LazyFrame = with_numbers(rows.frame, readings).to_native()
    cast = {numbers.column.name: numbers.key for numbers in readings}
    return added.select(
        pl.col(cast.get(name, f"kept{place}")).alias(name)
        for place, name in enumerate(frame.collect_schema())
    )


def read_groups(
    values: Any, bins: Sequence[float] | str | None = None, decimal: str | None = None
) -> tuple[Attribute, Codes, list[str]]:
    """Group one column as an audit would. Gives the attribute, each row's code, and notes.

    `bins` are cut points, or ``"none"`` to keep numbers as categories.

    Examples
    --------
    >>> attribute, codes, notes = read_groups(pl.Series("sex", ["F", "m", "M ", "M", None]))
    >>> attribute.values, codes.tolist()
    (('F', 'M', None), [0, 1, 1, 1, 2])
    """
    rows, column = _alone(values, "protected")
    mark = parse_decimal(decimal) if decimal else None
    grouping = group_column(
        rows, column, rows.values(VALUE), () if bins is None else parse_cuts(bins), mark
    )
    codes = grouping.codes(rows.fetch(grouping.apply(rows.frame))[VALUE])
    return grouping.attribute, codes, list(grouping.notes)


def read_labels(
    values: Any, positive: Any = None, negative: Any = None
) -> tuple[NDArray[np.float64], list[str]]:
    """Read outcomes as an audit would: 1 is positive, 0 negative and NaN unknown. Gives notes too.

    Examples
    --------
    >>> read_labels(["Yes", "no", "", "pending"])[0].tolist()
    [1.0, 0.0, nan, nan]
    """
    rows, column = _alone(values, "label")
    named = (() if texts is None else parse_values(texts) for texts in (positive, negative))
    expression, notes = read_outcome(rows.values(VALUE), column, *named)
    outcome = rows.fetch(rows.frame.select(outcome=expression))["outcome"].to_numpy()
    return np.select([outcome == POSITIVE, outcome == NEGATIVE], [1.0, 0.0], np.nan), notes


def _alone(values: Any, role: str) -> tuple[Rows, Column]:
    name = str(getattr(values, "name", None) or f"<{role} array>")
    return Rows.of(to_series(values).to_frame(VALUE)).tidy(), Column(VALUE, name)


def _keyed(frame: pl.LazyFrame, names: Sequence[str]) -> tuple[Rows, list[Column]]:
    """Rename every column, since a user's name may be one that Polars reads as a pattern."""
    keys = {name: f"kept{place}" for place, name in enumerate(frame.collect_schema())}
    columns = [Column(keys[name], name) for name in names]
    renamed = Rows(nw.from_native(frame.rename(keys)))
    return renamed.tidy([column.key for column in columns]), columns
