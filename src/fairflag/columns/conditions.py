"""The rows that `where` keeps and the values that `missing` names, in any engine."""

import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.answers import never_occurs
from fairflag.columns.numerals import (
    NAME_IT_MISSING,
    NUMBER,
    Numbers,
    holds_gap,
    margined,
    read_numbers,
)
from fairflag.columns.spelling import category_key
from fairflag.errors import mention
from fairflag.io.rows import VALUE, Column, Frame, Rows, among
from fairflag.settings.conditions import DATE_BOUND, Condition

Step = Callable[[Frame], Frame]

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMERAL = r"(-?)([0-9]+)(?:\.([0-9]+))?"
_DAY = r"\d{4}-\d\d-\d\d"


def spelt_as(key: str, dtype: Any, words: Sequence[str]) -> nw.Expr:
    """Whether a column holds one of `words`, apart from case, margins and a number's zeros."""
    if not dtype.is_numeric():
        return margined(nw.col(key).cast(nw.String), f"({'|'.join(map(_spellings, words))})")
    numbers = [Decimal(word) for word in words if re.fullmatch(_NUMERAL, word)]
    gaps = [None] if "" in words else []
    if dtype.is_integer():
        return among(key, [*(int(number) for number in numbers if number == int(number)), *gaps])
    stored = map(Numbers(Column(key, key), dtype).stored, map(float, numbers))
    return among(nw.col(key).cast(nw.Float64), [*stored, *gaps])


def _spellings(word: str) -> str:
    """A lower-case pattern for the ways to write a word. 9 may be 09 or 9.0, but not 9,000."""
    if numeral := re.fullmatch(_NUMERAL, word):
        sign, whole, fraction = numeral.groups("")
        fraction = fraction.rstrip("0")
        return f"{sign}0*{whole}" + (f"[.,]{fraction}0*" if fraction else r"(\.0*|,0?0?|,0000+)?")
    if re.fullmatch(_DAY, word):
        return f"{word}([ t].*)?"
    return re.sub("['’]", "['’]", re.escape(word.lower()).replace("\\ ", " "))


def without_words(values: pl.Series, words: Sequence[str]) -> pl.Series:
    """A column in memory, with null in place of `words`."""
    if not words:
        return values
    frame = nw.from_native(values.to_frame(VALUE))
    kept = nw.when(~spelt_as(VALUE, frame.schema[VALUE], words)).then(nw.col(VALUE))
    return frame.select(kept).to_native().to_series().alias(values.name)


def keeper(
    rows: Rows, key: str, condition: Condition, missing: Sequence[str], decimal: str | None
) -> Step:
    """Work out on `rows` how to keep those that meet a condition on the column `key`."""

    def with_value(frame: Frame) -> Frame:
        return Rows(frame.with_columns(nw.col(key).alias(VALUE))).tidy([VALUE]).frame

    rows = rows.having(with_value(rows.frame))
    if condition.is_comparison:
        keep = _comparison(rows, condition, missing, decimal)
    else:
        keep = _equality(rows, condition, missing)
    return lambda frame: keep(with_value(frame)).select(frame.collect_schema().names())


def _equality(rows: Rows, condition: Condition, missing: Sequence[str]) -> Step:
    """Values match as they merge into groups. An empty one matches what is missing."""
    words = [*condition.values, *(missing if "" in condition.values else ())]
    if (values := rows.values(VALUE)) is None:
        holds = spelt_as(VALUE, rows.frame.collect_schema()[VALUE], words)
    else:
        keys = {raw: _keys(raw) for raw in values}
        wanted = set(map(category_key, words))
        for word in filter(None, condition.values) if condition.sign == "=" and values else ():
            if category_key(word) not in set[str]().union(*keys.values()):
                raise never_occurs("where", word, condition.column, values)
        holds = among(VALUE, [raw for raw in values if keys[raw] & wanted])
    return lambda frame: frame.filter(holds if condition.sign == "=" else ~holds)


def _keys(raw: Any) -> set[str]:
    """What a value answers to. A moment also answers to its day."""
    key = category_key(raw)
    return {key, *re.findall(f"^{_DAY}(?=[ t])", key)}


def _comparison(
    rows: Rows, condition: Condition, missing: Sequence[str], decimal: str | None
) -> Step:
    """A missing value meets no comparison, and a word is refused."""
    [bound] = condition.values
    column = Column(VALUE, condition.column)
    dtype = rows.frame.collect_schema()[VALUE]
    text = nw.col(VALUE).cast(nw.String).fill_null("")
    is_known = ~(holds_gap(VALUE, dtype) | spelt_as(VALUE, dtype, ["", *missing]))
    is_date = re.fullmatch(DATE_BOUND, bound)
    numbers = None if is_date else read_numbers(rows, column, decimal)

    def read(frame: Frame) -> Frame:
        if numbers:
            return numbers.added_to(frame.filter(is_known))
        date = nw.when(text.str.contains(f"^{DATE_BOUND}")).then(text.str.slice(0, len(bound)))
        return frame.filter(is_known).with_columns(value_number=date)

    kind = "dates that are written year first" if is_date else "numbers"
    advice = f"{mention('where')} {condition} compares {kind}. {NAME_IT_MISSING}"
    rows.refuse(column, lambda frame: read(frame).filter(NUMBER.is_null()), advice)
    limit = numbers.stored(float(bound)) if numbers else bound
    return lambda frame: read(frame).filter(_COMPARISONS[condition.sign](NUMBER, limit))
