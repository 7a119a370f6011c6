"""Read numbers from text, strictly, in the notation that the column itself shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.columns.dates import year_of
from fairflag.columns.spelling import GAP_PATTERN
from fairflag.errors import InputError
from fairflag.io.rows import VALUE, Column, Frame, Rows
from fairflag.text import MARGINS, quoted

_SPACE = "[ \t\r\n\u00a0\u202f]*"
_CURRENCY = f"{_SPACE}[$€£¥]?{_SPACE}"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands} '’\u00a0\u202f][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = f"{_CURRENCY}{digits}{_CURRENCY}"
    signed = f"(?:[-+−]?{_CURRENCY}|[$€£¥][-−]){digits}(?:[eE][-+]?[0-9]+|{_SPACE}%)?{_CURRENCY}"
    return f"^{_SPACE}(?:{signed}|[(]{amount}[)]|{amount}-){_SPACE}$"


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMERAL = "|".join(_NUMBER.values())


@dataclass(frozen=True)
class Numbers:
    """How a column is read as numbers, and what that gives. Anything not finite becomes null.

    `plain` text needs only a cast, and if `trimmed` has no margins to strip first.
    `unread` counts the rows that became null, empty ones too.
    `low` is above `high` if there are no numbers. With `years`, the text holds dates, and each is
    read as its year. The number `apart` is a code among amounts, and so becomes null too.
    """

    column: Column
    dtype: Any
    decimal: str = "."
    plain: bool = True
    unread: int = 0
    low: float = 0.0
    high: float = 0.0
    whole: bool = True
    years: bool = False
    apart: float | None = None
    trimmed: bool = False

    @property
    def key(self) -> str:
        """The column that `with_numbers` adds."""
        return f"{self.column.key}_number"

    @property
    def notes(self) -> list[str]:
        note = f"Numbers in {quoted(self.column.name)} were read with a decimal comma: 1.234,5."
        return [note] if self.decimal == "," else []

    def stored(self, number: float) -> float:
        """A number as this column would hold it. In single precision, 0.7 is below 0.7."""
        return float(np.float32(number)) if self.dtype == nw.Float32 else number

    def typed(self, number: float) -> float:
        """The reverse of `stored`."""
        return float(str(np.float32(number))) if self.dtype == nw.Float32 else number

    def refuse(self, rows: Rows, fault: nw.Expr, advice: str) -> None:
        """Raise if any row has the `fault`, an expression in `VALUE` and its number."""
        if self.low > self.high:  # It may hold names, which no message should show.
            raise InputError(f"The column {quoted(self.column.name)} holds no number. {advice}")
        alone = replace(self, column=Column(VALUE, self.column.name))
        rows.refuse(self.column, lambda frame: with_numbers(frame, [alone]).filter(fault), advice)


NUMBER = nw.col(f"{VALUE}_number")


def read_numbers(
    rows: Rows, columns: Sequence[Column], decimal: str | None, *, whole: bool = False
) -> list[Numbers]:
    """Work out how to read each column. `whole` says that its numbers have no fractions."""
    schema = rows.frame.collect_schema()
    readings = [Numbers(column, schema[column.key]) for column in columns]
    texts = [numbers for numbers in readings if numbers.dtype == nw.String]
    marks = _decimal_marks(rows.head(), texts, decimal, whole)
    first_try = measure(rows, [_in_notation(numbers, marks) for numbers in readings])
    # Whatever the opening rows left open or got wrong is settled by the whole column.
    doubtful = [
        replace(numbers, plain=False)
        for numbers in first_try
        if numbers.dtype == nw.String and (numbers.unread or marks[numbers.key] is None)
    ]
    marks = _decimal_marks(rows, doubtful, decimal, whole)
    for numbers in doubtful:
        if marks[numbers.key] is None:
            _refuse_ambiguous(rows, numbers)
    second_try = measure(rows, [_in_notation(numbers, marks) for numbers in doubtful])
    return list({numbers.key: numbers for numbers in (*first_try, *second_try)}.values())


def guess_numbers(rows: Rows, column: Column, decimal: str | None) -> Numbers | None:
    """How the opening rows read, if they settle it. That stands if it leaves no row unread."""
    numbers = Numbers(column, rows.frame.collect_schema()[column.key], trimmed=True)
    if numbers.dtype != nw.String:
        return numbers
    marks = _decimal_marks(rows.head(), [numbers], decimal, whole=False)
    return _in_notation(numbers, marks) if marks[numbers.key] else None


def with_numbers(frame: Frame, readings: Sequence[Numbers]) -> Frame:
    """Add each column's numbers under their `key`."""
    # Polars alone has a cast that gives null for bad text, many times faster than a pattern.
    lenient = frame.implementation.is_polars()
    frame = frame.with_columns(_castable(numbers, lenient) for numbers in readings)
    keys = [numbers.key for numbers in readings]
    if lenient:
        frame = nw.from_native(
            frame.to_native().with_columns(pl.col(keys).cast(pl.Float64, strict=False))
        )
    else:
        frame = frame.with_columns(nw.col(keys).cast(nw.Float64))
    # Adding zero turns -0.0, which some engines group apart, into 0.0.
    return frame.with_columns(
        nw.when(_is_amount(numbers)).then(nw.col(numbers.key) + 0.0).alias(numbers.key)
        for numbers in readings
    )


def is_number(key: str) -> nw.Expr:
    """Whether a text is a number in either notation."""
    return _matches(key, NUMERAL)


def _is_amount(numbers: Numbers) -> nw.Expr:
    number = nw.col(numbers.key)
    return number.is_finite() & (numbers.apart is None or number != numbers.apart)


def _castable(numbers: Numbers, lenient: bool) -> nw.Expr:
    value = nw.col(numbers.column.key)
    if numbers.years:
        return year_of(numbers.column.key).alias(numbers.key)
    if numbers.dtype != nw.String:
        return value.alias(numbers.key)
    if lenient and numbers.plain:
        return (value if numbers.trimmed else value.str.strip_chars()).alias(numbers.key)
    # Accountants write -3 as (3) or 3-.
    minus_last = _matches(numbers.column.key, f"-{_SPACE}$")
    minus_first = value.str.replace_all("-", "").str.replace_all("^", "-")
    bare = (
        nw.when(minus_last)
        .then(minus_first)
        .otherwise(value)
        .str.replace_all("[−(]", "-")
        .str.replace_all("%", "e-2")
        .str.replace_all(f"[^-+0-9eE{numbers.decimal}]", "")
        .str.replace_all(",", ".")
    )
    valid = _matches(numbers.column.key, _NUMBER[numbers.decimal])
    return nw.when(valid).then(bare).alias(numbers.key)


def _matches(key: str, pattern: str) -> nw.Expr:
    return nw.col(key).fill_null("").str.contains(pattern)


def _count(condition: nw.Expr) -> nw.Expr:
    return condition.cast(nw.Int64).sum()


def _in_notation(numbers: Numbers, marks: Mapping[str, str | None]) -> Numbers:
    mark = marks.get(numbers.key) or "."
    return replace(numbers, decimal=mark, plain=numbers.plain and mark == ".")


def measure(rows: Rows, readings: Sequence[Numbers]) -> list[Numbers]:
    """Fill in what each reading gives on these rows."""
    if not readings:
        return []
    figures = {}
    for numbers in readings:
        number = nw.col(numbers.key)
        figures[f"{numbers.key}_unread"] = _count(number.is_null())
        figures[f"{numbers.key}_low"] = number.min()
        figures[f"{numbers.key}_high"] = number.max()
        figures[f"{numbers.key}_fraction"] = (number % 1).abs().max()
    found = rows.having(with_numbers(rows.frame, readings)).summarise(**figures)
    return [
        replace(
            numbers,
            unread=int(found[f"{numbers.key}_unread"] or 0),
            low=_or(found[f"{numbers.key}_low"], math.inf),
            high=_or(found[f"{numbers.key}_high"], -math.inf),
            whole=not found[f"{numbers.key}_fraction"],
        )
        for numbers in readings
    ]


def _or(number: float | None, default: float) -> float:
    return default if number is None or math.isnan(number) else number


def _decimal_marks(
    rows: Rows, readings: Sequence[Numbers], decimal: str | None, whole: bool
) -> dict[str, str | None]:
    """Each column's decimal mark, or None where its values could be read both ways."""
    if decimal or not readings:
        return {numbers.key: decimal for numbers in readings}
    figures: dict[str, nw.Expr] = {}
    for numbers in readings:
        key = numbers.column.key
        point, comma = _matches(key, _NUMBER["."]), _matches(key, _NUMBER[","])
        signs = {
            "point": point & ~comma,
            "comma": comma & ~point,
            "either_point": point & comma & _matches(key, "[.]"),
            "either_comma": point & comma & _matches(key, ","),
            "bare": _matches(key, f"^{_SPACE}-?[1-9][0-9]{{0,2}}{_SPACE}$"),
            "hundreds": _matches(key, f"^{_SPACE}-?[1-9][0-9][0-9]{_SPACE}$"),
        }
        figures |= {f"{key}_{sign}": _count(test) for sign, test in signs.items()}
    found = rows.summarise(**figures)
    return {numbers.key: _decimal_mark(found, numbers.column.key, whole) for numbers in readings}


def _decimal_mark(found: Mapping[str, int], key: str, whole: bool) -> str | None:
    point, comma = found[f"{key}_point"] or 0, found[f"{key}_comma"] or 0
    if point or comma:
        return "." if point >= comma else ","
    point, comma, hundreds = (
        found[f"{key}_{sign}"] for sign in ("either_point", "either_comma", "hundreds")
    )
    # 1.250 beside 950 may well be over a thousand, and among counts it must be.
    if whole and hundreds and not (point and comma):
        return "," if point else "."
    return None if comma or (point and (whole or found[f"{key}_bare"])) else "."


def _refuse_ambiguous(rows: Rows, numbers: Numbers) -> None:
    advice = (
        "The mark could separate thousands or decimals. "
        "Say which mark comes before decimals, with --decimal point or --decimal comma."
    )
    numbers.refuse(rows, is_number(VALUE) & _matches(VALUE, "[.,]"), advice)
    raise InputError(advice)


def holds_gap(key: str, dtype: Any) -> nw.Expr:
    """Whether a value is empty, or is a program's mark for "no value"."""
    if dtype != nw.String:
        return nw.col(key).is_null()
    return margined(nw.col(key), f"(?:{GAP_PATTERN})?")


def margined(text: nw.Expr, pattern: str) -> nw.Expr:
    """Whether a text matches a lower-case pattern, apart from its case and margins."""
    return (
        text.fill_null("").str.to_lowercase().str.contains(f"^[{MARGINS}]*{pattern}[{MARGINS}]*$")
    )
