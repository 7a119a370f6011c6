"""Which rows meet a condition, and the values that `missing` names, in any engine."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.answers import never_occurs
from fairflag.columns.dates import FULL_DATE, YEAR, date_digits
from fairflag.columns.numerals import NAME_IT_MISSING, Numbers, holds_gap, margined, read_numbers
from fairflag.columns.spelling import category_key
from fairflag.errors import InputError, mention
from fairflag.io.rows import VALUE, Column, Frame, Rows, Values, among, tidied
from fairflag.settings.conditions import DATE_BOUND, Condition
from fairflag.text import as_text, fold, quoted

_COMPARISONS: dict[str, Callable[[nw.Expr, Any], nw.Expr]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMERAL = r"(-?)([0-9]+)(?:\.([0-9]+))?"
_DAY = r"\d{4}-\d\d-\d\d"
_YEAR_MONTH_OR_DAY = f"{YEAR}|{DATE_BOUND}"
_DIGITS_IN_A_DATE = len("20200630")
_OPENING_TEXTS = 100  # So many show whether a column holds dates.


def spelt_as(key: str, dtype: Any, words: Sequence[str]) -> nw.Expr:
    """Whether a column holds one of `words`, apart from case, margins and a number's zeros."""
    if not dtype.is_numeric():
        return margined(nw.col(key).cast(nw.String), "|".join(map(_spellings, words)))
    numbers = [Decimal(word) for word in words if re.fullmatch(_NUMERAL, word)]
    gaps = [None] if "" in words else []
    if dtype.is_integer():
        return among(key, [*(int(number) for number in numbers if number == int(number)), *gaps])
    stored = map(Numbers(Column(key, key), dtype).stored, map(float, numbers))
    return among(nw.col(key).cast(nw.Float64), [*stored, *gaps])


def _spellings(word: str) -> str:
    """A lower-case pattern for the ways to write a word. 9 may be 09 or 9.0, but not 9,000."""
    if re.fullmatch(DATE_BOUND, word):
        return f"{word}(?:[- t].*)?"
    numeral = re.fullmatch(_NUMERAL, word)
    if not numeral:
        return re.sub("['’]", "['’]", re.escape(word.lower()).replace("\\ ", " "))
    sign, whole, fraction = numeral.groups("")
    if fraction.rstrip("0"):
        return f"{sign}0*{whole}[.,]{fraction.rstrip('0')}0*"
    as_number = rf"{sign}0*{whole}(?:\.0*|,0?0?|,0000+)?"
    return rf"{as_number}|{word}-\d\d-\d\d.*" if re.fullmatch(YEAR, word) else as_number


def without_words(values: pl.Series, words: Sequence[str]) -> pl.Series:
    """A column in memory, with null in place of `words`."""
    if not words:
        return values
    frame = nw.from_native(values.to_frame(VALUE))
    kept = nw.when(~spelt_as(VALUE, frame.schema[VALUE], words)).then(nw.col(VALUE))
    return frame.select(kept).to_native().to_series().alias(values.name)


@dataclass
class TestedColumn:
    """Turns conditions on one `column` of some `rows` into expressions that are never null.

    They read columns that `prepare` adds, and hold in any engine, whichever the `rows` are in.
    `setting` is the one that errors name. Unless `is_lenient`, a value that never occurs is one.
    """

    rows: Rows
    column: Column
    setting: str
    missing: Sequence[str] = ()
    decimal: str | None = None
    is_lenient: bool = False
    _numbers: Numbers | None = field(default=None, init=False)

    def holds(self, condition: Condition, at_stake: Rows) -> nw.Expr:
        """Whether a row meets the condition. A comparison refuses a word in the rows `at_stake`."""
        is_typed_date = self._given_dtype in (nw.Date, nw.Datetime)
        if is_typed_date and all(re.fullmatch(_YEAR_MONTH_OR_DAY, v) for v in condition.values):
            return self._on_the_calendar(condition)
        if condition.is_comparison:
            return self._compares(condition, at_stake)
        matches = self._contains(condition) if "~" in condition.sign else self._equals(condition)
        return ~matches if condition.is_negated else matches

    def prepare(self, frame: Frame) -> Frame:
        """Add the columns that the expressions read."""
        frame = frame.with_columns(self._tidy_values.alias(self._key))
        return self._numbers.added_to(frame) if self._numbers else frame

    @property
    def _key(self) -> str:
        return f"{self.column.key}_tidy"

    @cached_property
    def _given_dtype(self) -> Any:
        return self.rows.frame.collect_schema()[self.column.key]

    @cached_property
    def _tidy_values(self) -> nw.Expr:
        if self._given_dtype == nw.Datetime:  # Each engine has its own way to cast one to text.
            return nw.col(self.column.key).dt.to_string("%Y-%m-%d %H:%M:%S")
        return tidied(self.column.key, self._given_dtype)

    @cached_property
    def _prepared(self) -> Rows:
        return self.rows.having(self.prepare(self.rows.frame))

    @cached_property
    def _dtype(self) -> Any:
        return self._prepared.frame.collect_schema()[self._key]

    @cached_property
    def _values(self) -> Values | None:
        return self._prepared.values(self._key)

    def _on_the_calendar(self, condition: Condition) -> nw.Expr:
        """Dates are compared to the precision of the bound, so 2024 stands for the whole year."""
        digits = date_digits(self.column.key).fill_null(0)
        tests = []
        for bound in condition.values:
            wanted = bound.replace("-", "")
            own = digits // 10 ** (_DIGITS_IN_A_DATE - len(wanted))
            if condition.is_comparison:
                test = (digits > 0) & _COMPARISONS[condition.sign](own, int(wanted))
            else:
                test = own == int(wanted)
            if self._must_occur(condition) and not self._any_row(test):
                raise InputError(
                    f"{mention(self.setting)} names {quoted(bound)}, which never occurs in the "
                    f"column {quoted(self.column.name)}."
                )
            tests.append(test)
        matches = nw.any_horizontal(*tests, ignore_nulls=True)
        return ~matches if condition.is_negated else matches

    def _equals(self, condition: Condition) -> nw.Expr:
        """Values match as they merge into groups. An empty one matches what is missing."""
        words = [*condition.values, *(self.missing if "" in condition.values else ())]
        if self._values is None:
            return spelt_as(self._key, self._dtype, words)
        raws = []
        for word in words:
            found = self._raws_by_key.get(category_key(word), [])
            if word and word in condition.values:
                self._check_occurs(condition, word, found)
            raws += found
        return among(self._key, raws)

    @cached_property
    def _raws_by_key(self) -> dict[str, list[Any]]:
        """The raw values that answer to each key. A date answers to its day, month and year."""
        raws: dict[str, list[Any]] = {}
        for raw in self._values or ():
            key = category_key(raw)
            keys = {key}
            if re.match(f"{_DAY}($|[ t])", key):
                keys |= {key[: len(start)] for start in ("2020", "2020-06", "2020-06-30")}
            for each in keys:
                raws.setdefault(each, []).append(raw)
        return raws

    def _contains(self, condition: Condition) -> nw.Expr:
        [word] = condition.values
        if self._values is None:
            text = nw.col(self._key).cast(nw.String).fill_null("").str.to_lowercase()
            return text.str.contains(word.lower(), literal=True)
        raws = [raw for raw in self._values if fold(word) in fold(as_text(raw) or "")]
        self._check_occurs(condition, word, raws)
        return among(self._key, raws)

    def _must_occur(self, condition: Condition) -> bool:
        return condition.sign in ("=", "~") and not self.is_lenient

    def _check_occurs(self, condition: Condition, word: str, found: Sequence[Any]) -> None:
        if self._must_occur(condition) and self._values and not found:
            raise never_occurs(self.setting, word, self.column.name, self._values)

    def _any_row(self, test: nw.Expr) -> bool:
        return bool(self.rows.summarise(found=self.rows.people_with(test))["found"])

    def _compares(self, condition: Condition, at_stake: Rows) -> nw.Expr:
        """A missing value meets no comparison, and a word is refused."""
        [bound] = condition.values
        compare = _COMPARISONS[condition.sign]
        at_stake = at_stake.having(self.prepare(at_stake.frame))
        is_year = re.fullmatch(YEAR, bound) is not None
        if re.fullmatch(DATE_BOUND, bound) or (is_year and self._mostly(f"^{DATE_BOUND}")):
            self._refuse_unread(condition, at_stake, None)
            start = _year_first_date(self._key).fill_null("").str.slice(0, len(bound))
            return self._is_known(self._key) & (start != "") & compare(start, bound)

        column = Column(self._key, self.column.name)
        if is_year and self._mostly(FULL_DATE):
            self._numbers = Numbers(column, nw.String, years=True)
        elif self._numbers is None:
            self._numbers = read_numbers(at_stake, column, self.decimal)
        self._refuse_unread(condition, at_stake, self._numbers)
        number = nw.col(self._numbers.key)
        meets = compare(number.fill_null(0.0), self._numbers.stored(float(bound)))
        return self._is_known(self._key) & ~number.is_null() & meets

    def _mostly(self, pattern: str) -> bool:
        if self._dtype != nw.String:
            return False
        opening = self._prepared.frame.select(self._key).drop_nulls().head(_OPENING_TEXTS)
        texts = self._prepared.fetch(opening).to_series()
        return bool(texts.str.contains(pattern).sum() > len(texts) / 2)

    def _is_known(self, key: str) -> nw.Expr:
        return ~(holds_gap(key, self._dtype) | spelt_as(key, self._dtype, ["", *self.missing]))

    def _refuse_unread(self, condition: Condition, rows: Rows, numbers: Numbers | None) -> None:
        """Refuse what is neither missing nor one of the `numbers` or, without those, a date."""
        alone = numbers and replace(numbers, column=Column(VALUE, self.column.name))

        def unread(frame: Frame) -> Frame:
            known = frame.filter(self._is_known(VALUE))
            if alone is None:
                return known.filter(_year_first_date(VALUE).is_null())
            return alone.added_to(known).filter(nw.col(alone.key).is_null())

        if numbers is None:
            kind = "dates that are written year first"
        else:
            kind = "the years of dates" if numbers.years else "numbers"
        advice = f"{mention(self.setting)} {condition} compares {kind}. {NAME_IT_MISSING}"
        rows.refuse(Column(self._key, self.column.name), unread, advice)


def _year_first_date(key: str) -> nw.Expr:
    """Text that starts as 2020-06-30 does, and so sorts by time. Any other is null."""
    text = nw.col(key).cast(nw.String).fill_null("").str.replace_all("/", "-")
    return nw.when(text.str.contains(f"^{DATE_BOUND}")).then(text)
