"""Tell from its type and its values what a column holds, and whether it can be a feature.

A name settles two things only, both of which are safe either way: numbers called a code are
categories, and a column called an outcome is left out and listed.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from fairflag.columns.answers import read_truth
from fairflag.columns.dates import DATE_OR_TIME
from fairflag.columns.identifiers import (
    FEW_VALUES,
    holds_padded_codes,
    is_identifier,
    named_as_code,
    named_as_identifier,
    words_of,
)
from fairflag.columns.numerals import NUMERAL
from fairflag.columns.spelling import GAP_PATTERN
from fairflag.io.rows import SAMPLE_ROWS

Kind = Literal["empty", "yes or no", "date", "identifier", "number", "text", "category", "other"]

_TEXTS_EXAMINED = 2_000  # Patterns are tried on this many distinct values.
_MOSTLY = 0.8  # A column holds dates if this share of its values are written as dates.
_WORDS_IN_PROSE = 4  # On average. A category's name is shorter.

# Each pattern is searched for in a column's name, written as lower-case words.
_MOMENT = re.compile(r"\b(date|datum|datetime|timestamp|dob|created)\b")
_OUTCOME = re.compile(
    r"\b(fraud|fraudulent|isfraud|chargeback|label|target|outcome|verdict|outlier|anomaly|alert"
    r"|flagged|investigated|confirmed|defaulted|recid\w*)\b|^(y|class|flag|result|decision|default)$"
)
_PROTECTED = re.compile(
    r"^(sex|gender|race|ethnicity|religion|nationality|disability|age|marital status)$"
)


@dataclass(frozen=True, eq=False)
class Profile:
    """A column, with null for each gap and no margins on its text."""

    name: str
    values: pl.Series

    @classmethod
    def of(cls, column: pl.Series) -> "Profile":
        values = column.alias("value")
        if values.dtype == pl.String:
            values = values.str.strip_chars().replace("", None)
        return cls(column.name, values.fill_nan(None) if values.dtype.is_float() else values)

    @cached_property
    def is_numeric(self) -> bool:
        """Amounts stay amounts, however often a word such as "unknown" stands among them."""
        if self.values.dtype != pl.String or not self.filled:
            return self.values.dtype.is_numeric()
        if not self._share_like("[0-9]") or holds_padded_codes(self.name, self._texts):
            return False
        if not self._texts.cast(pl.Float64, strict=False).has_nulls():
            return True
        return _mostly_numerals(self._texts) or _mostly_numerals(self.values.head(SAMPLE_ROWS))

    @property
    def is_amount(self) -> bool:
        """Whether it holds numbers whose size means something, unlike a postcode's."""
        return self.is_numeric and not named_as_code(self.name)

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    @cached_property
    def distinct(self) -> pl.Series:
        return self.values.drop_nulls().unique(maintain_order=True)

    @property
    def filled(self) -> int:
        return self.values.count()

    @property
    def seems_protected(self) -> bool:
        return bool(_PROTECTED.search(self.words))

    @property
    def seems_to_be_no_amount(self) -> bool:
        """Whether it has many values, under the name of an identifier or of a date."""
        is_so_named = named_as_identifier(self.name) or bool(_MOMENT.search(self.words))
        return is_so_named and len(self.distinct) > FEW_VALUES

    @property
    def kind(self) -> Kind:
        """What the values look like, to someone who is choosing the column's role."""
        if not self.filled:
            return "empty"
        if len(self.distinct) <= FEW_VALUES and None not in map(read_truth, self.distinct):
            return "yes or no"
        if self._share_like(DATE_OR_TIME) >= _MOSTLY:
            return "date"
        if self.is_amount:
            return "identifier" if self._holds_serial_numbers() else "number"
        if self._seldom_repeats():
            return "text" if self._is_wordy() else "identifier"
        return "category"

    def unfitness(self) -> str | None:
        """Why the column should not be a feature, if there is a reason."""
        if not self.filled:
            return "empty"
        is_tick_box = not self.is_numeric and self.filled < len(self.values)
        if len(self.distinct) == 1 and not is_tick_box:
            return "the same on every row"
        if self._is_named_as_outcome():
            return "looks like an outcome or a decision"
        if self._share_like(DATE_OR_TIME) >= _MOSTLY:
            return "looks like a date or a time"
        if self.is_amount:
            return "looks like an identifier" if self._holds_serial_numbers() else None
        if self._seldom_repeats():
            return "looks like free text" if self._is_wordy() else "looks like an identifier"
        return None

    @cached_property
    def _texts(self) -> pl.Series:
        return self.distinct.head(_TEXTS_EXAMINED).cast(pl.String)

    def _share_like(self, pattern: str) -> float:
        return int(self._texts.str.contains(pattern).sum()) / len(self._texts)

    def _is_named_as_outcome(self) -> bool:
        if self.words.startswith("fairflag "):
            return True
        most_values = 2 if self.is_numeric else FEW_VALUES  # A count of past frauds is a feature.
        return len(self.distinct) <= most_values and bool(_OUTCOME.search(self.words))

    def _holds_serial_numbers(self) -> bool:
        """Whether each row has a whole number of its own, from a run or all long and alike."""
        values = self.distinct
        if self._share_like(r"^\d{1,3}(\D\d{3}){2,}$") == 1:  # Such as 123.456.789.
            values = values.str.replace_all(r"\D", "")
        numbers = values.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        if len(numbers) <= FEW_VALUES or (numbers != numbers.round()).any():
            return False
        if self._share_like(r"0(\.0)?$") >= 0.5:  # Prices and salaries are round. Serials are not.
            return False
        span = (numbers.min(), numbers.max())
        is_unbroken_run = len(numbers) == self.filled > span[1] - span[0]
        return is_unbroken_run or is_identifier("", len(numbers), self.filled, span)

    def _is_wordy(self) -> bool:
        spaces = int(self._texts.str.count_matches(" ").sum())
        return spaces >= (_WORDS_IN_PROSE - 1) * len(self._texts)

    def _seldom_repeats(self) -> bool:
        """Whether a value has under two rows on average or, among very many values, under ten."""
        count = len(self.distinct)
        return count > max(10, self.filled / 2) or count > max(100, self.filled / 10)


def _mostly_numerals(texts: pl.Series) -> bool:
    """Whether nine in ten are numerals, leaving aside the words for a gap."""
    numerals = texts.str.contains(NUMERAL)
    words = ~numerals & ~texts.str.contains(f"(?i)^(?:{GAP_PATTERN})$")
    return bool(numerals.sum() > 9 * words.sum())


def is_plain(dtype: pl.DataType) -> bool:
    """Whether a column of this type holds numbers or categories."""
    return dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Null)
