"""Read numbers from text, strictly, in the notation that the column itself shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.columns.dates import year_of
from fairflag.columns.spelling import GAP_PATTERN
from fairflag.errors import Choice, InputError, mention
from fairflag.io.rows import VALUE, Column, Frame, Rows
from fairflag.text import MARGINS, quoted

_SPACE = "[ \t\r\n\u00a0\u202f]*"
_CURRENCY = f"{_SPACE}[$€£¥]?{_SPACE}"


def _pattern(decimal: str, thousands: str) -> str:
    """A number with these marks, and with any sign, currency, exponent or percent sign."""
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands} '’\u00a0\u202f][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = f"{_CURRENCY}{digits}{_CURRENCY}"
    signed = f"(?:[-+−]?{_CURRENCY}|[$€£¥][-−]){digits}(?:[eE][-+]?[0-9]+|{_SPACE}%)?{_CURRENCY}"
    return f"^{_SPACE}(?:{signed}|[(]{amount}[)]|{amount}-){_SPACE}$"


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMERAL = "|".join(_NUMBER.values())
NUMBER = nw.col(f"{VALUE}_number")
NAME_IT_MISSING = f"If that means no value, name it with {mention('missing')}."


@dataclass(frozen=True)
class Numbers:
    """How a column is read as numbers, and what that gives. Anything not finite becomes null."""

    column: Column
    dtype: Any
    decimal: str = "."
    plain: bool = True  # The text needs only a cast.
    trimmed: bool = False  # It has no margins to strip first.
    years: bool = False  # It holds dates, and each is read as its year.
    apart: tuple[float, ...] = ()  # Codes among amounts, which become null too.
    sign: float = 1.0  # -1 turns the numbers around.
    unread: int = 0  # The rows that became null, empty ones too.
    low: float = 0.0  # Above `high` if there are no numbers.
    high: float = 0.0
    whole: bool = True

    @property
    def key(self) -> str:
        """The column that `added_to` adds."""
        return f"{self.column.key}_number"

    @property
    def notes(self) -> list[str]:
        note = f"Numbers in {quoted(self.column.name)} were read with a decimal comma: 1.234,5."
        return [note] if self.decimal == "," else []

    def stored(self, number: float) -> float:
        """A number as `key` would hold it. In single precision, 0.7 is below 0.7."""
        return self.sign * (float(np.float32(number)) if self.dtype == nw.Float32 else number)

    def typed(self, number: float) -> float:
        """The reverse of `stored`."""
        number = self.sign * number + 0.0
        return float(str(np.float32(number))) if self.dtype == nw.Float32 else number

    def added_to(self, frame: Frame) -> Frame:
        """The frame with the numbers under `key`."""
        number = nw.col(self.key)
        if frame.implementation.is_polars():
            # It alone has a cast that gives null for bad text, many times faster than a pattern.
            native = frame.with_columns(self._castable(lenient=True).alias(self.key)).to_native()
            frame = nw.from_native(native.cast({self.key: pl.Float64}, strict=False))
        else:
            frame = frame.with_columns(self._castable().cast(nw.Float64).alias(self.key))
        is_amount = number.is_finite()
        for code in self.apart:
            is_amount &= number != code
        signed = number if self.sign > 0 else number * self.sign
        amount = signed + 0.0  # This turns -0.0, which some engines group apart, into 0.0.
        return frame.with_columns(nw.when(is_amount).then(amount).alias(self.key))

    def measured(self, rows: Rows) -> "Numbers":
        """Fill in what this reading gives on these rows."""
        number = nw.col(self.key)
        found = rows.having(self.added_to(rows.frame)).summarise(
            unread=_count(number.is_null()),
            low=number.min(),
            high=number.max(),
            fraction=(number % 1).abs().max(),
        )
        measured = replace(self, unread=int(found["unread"] or 0), whole=not found["fraction"])
        if found["low"] is None or math.isnan(found["low"]):
            return replace(measured, low=math.inf, high=-math.inf)
        return replace(measured, low=found["low"], high=found["high"])

    def refuse(
        self, rows: Rows, fault: nw.Expr, advice: str, choices: Sequence[Choice] = ()
    ) -> None:
        """Raise if any row has the `fault`, an expression in `VALUE` and its `NUMBER`."""
        if self.low > self.high:
            raise InputError(f"The column {quoted(self.column.name)} holds no number. {advice}")
        alone = replace(self, column=Column(VALUE, self.column.name))
        rows.refuse(self.column, lambda frame: alone.added_to(frame).filter(fault), advice, choices)

    def _castable(self, lenient: bool = False) -> nw.Expr:
        """The column in a form that casts to a float. Unless `lenient`, bad text is null."""
        key = self.column.key
        value = nw.col(key)
        if self.years:
            return year_of(key)
        if self.dtype != nw.String:
            return value
        if lenient and self.plain and self.decimal == ".":
            return value if self.trimmed else value.str.strip_chars()
        # Accountants write -3 as (3) or 3-.
        minus_first = value.str.replace_all("-", "").str.replace_all("^", "-")
        bare = (
            nw.when(_matches(key, f"-{_SPACE}$"))
            .then(minus_first)
            .otherwise(value)
            .str.replace_all("[−(]", "-")
            .str.replace_all("%", "e-2")
            .str.replace_all(f"[^-+0-9eE{self.decimal}]", "")
            .str.replace_all(",", ".")
        )
        return nw.when(_matches(key, _NUMBER[self.decimal])).then(bare)


def read_numbers(
    rows: Rows, column: Column, decimal: str | None, *, whole: bool = False, sign: float = 1.0
) -> Numbers:
    """Work out how to read a column. `whole` says that its numbers have no fractions."""
    numbers = Numbers(column, rows.frame.collect_schema()[column.key], sign=sign)
    if numbers.dtype != nw.String:
        return numbers.measured(rows)
    mark = decimal or _decimal_mark(rows.head(), column.key, whole)
    if mark:
        first_try = replace(numbers, decimal=mark).measured(rows)
        if not first_try.unread:
            return first_try
    # Whatever the opening rows left open or got wrong is settled by the whole column.
    if mark := decimal or _decimal_mark(rows, column.key, whole):
        return replace(numbers, decimal=mark, plain=False).measured(rows)
    advice = "A mark before three digits could be for thousands. Which comes before decimals?"
    choices = [
        Choice("A point, as in 1,234.5", {"decimal": "point"}),
        Choice("A comma, as in 1.234,5", {"decimal": "comma"}),
    ]
    numbers.refuse(rows, _matches(VALUE, NUMERAL) & _matches(VALUE, "[.,]"), advice, choices)
    raise InputError(advice)


def guess_numbers(rows: Rows, column: Column, decimal: str | None, sign: float) -> Numbers | None:
    """How the opening rows read, if they settle it. That stands if it leaves no row unread."""
    dtype = rows.frame.collect_schema()[column.key]
    mark = (decimal or _decimal_mark(rows.head(), column.key)) if dtype == nw.String else "."
    return Numbers(column, dtype, mark, trimmed=True, sign=sign) if mark else None


def _decimal_mark(rows: Rows, key: str, whole: bool = False) -> str | None:
    """The column's decimal mark, or None if its values could be read both ways."""
    fits_point = _matches(key, _NUMBER["."])
    fits_comma = _matches(key, _NUMBER[","])
    fits_both = fits_point & fits_comma
    found = rows.summarise(
        only_point=_count(fits_point & ~fits_comma),
        only_comma=_count(fits_comma & ~fits_point),
        open_point=_count(fits_both & _matches(key, "[.]")),
        open_comma=_count(fits_both & _matches(key, ",")),
        under_a_thousand=_count(_matches(key, f"^{_SPACE}-?[1-9][0-9]{{0,2}}{_SPACE}$")),
        hundreds=_count(_matches(key, f"^{_SPACE}-?[1-9][0-9][0-9]{_SPACE}$")),
    )
    count = {name: number or 0 for name, number in found.items()}
    if count["only_point"] or count["only_comma"]:
        return "." if count["only_point"] >= count["only_comma"] else ","
    # 1.250 beside 950 may well be over a thousand, and among counts it must be.
    if whole and count["hundreds"] and not (count["open_point"] and count["open_comma"]):
        return "," if count["open_point"] else "."
    point_may_group = count["open_point"] and (whole or count["under_a_thousand"])
    return None if count["open_comma"] or point_may_group else "."


def _matches(key: str, pattern: str) -> nw.Expr:
    return nw.col(key).fill_null("").str.contains(pattern)


def _count(condition: nw.Expr) -> nw.Expr:
    return condition.cast(nw.Int64).sum()


def holds_gap(key: str, dtype: Any) -> nw.Expr:
    """Whether a value is empty, or is a program's mark for "no value"."""
    if dtype != nw.String:
        return nw.col(key).is_null()
    return margined(nw.col(key), f"(?:{GAP_PATTERN})?")


def margined(text: nw.Expr, pattern: str) -> nw.Expr:
    """Whether a text matches a lower-case pattern, apart from its case and margins."""
    # Groups do not capture, here or in `pattern`: under Dask, pandas warns of each one that does.
    whole_text = f"^[{MARGINS}]*(?:{pattern})[{MARGINS}]*$"
    return text.fill_null("").str.to_lowercase().str.contains(whole_text)
