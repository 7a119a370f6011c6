"""Tell what a column holds, so that identifiers, dates, notes and outcomes are not features."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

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

SAMPLE_VALUES = 2_000
# The years 2000 to 2039, as a spreadsheet counts days.
FIRST_DAY, LAST_DAY = 36_526, 51_135

# Each pattern is searched for in a column's name, written as lower-case words.
_MOMENT = re.compile(r"\b(date|datum|datetime|timestamp|dob|created)\b|\b(time|at|ts)$")
_PROSE = re.compile(r"\b(note|comment|remark|description|narrative|memo)s?$")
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

    def unfitness(self) -> str | None:
        """Why the column should not be a feature, if there is a reason."""
        if not self.filled:
            return "empty"
        if len(self.distinct) == 1 and (self.is_numeric or self.filled == len(self.values)):
            return "the same on every row"
        if self.words.startswith("fairflag ") or self._is_outcome():
            return "looks like an outcome or a decision"
        if self._is_moment():
            return "looks like a date or a time"
        if self._is_prose():
            return "looks like free text"
        if self._is_identifier():
            return "looks like an identifier"
        return None

    @cached_property
    def _texts(self) -> pl.Series:
        return self.distinct.head(SAMPLE_VALUES).cast(pl.String)

    @cached_property
    def _whole_range(self) -> tuple[float, float] | None:
        """The least and the greatest value, if all are whole numbers."""
        if not self.is_numeric:
            return None
        values = self.distinct
        if self._share_like(r"^\d{1,3}(\D\d{3}){2,}$") == 1:
            values = values.str.replace_all(r"\D", "")
        numbers = values.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()
        whole = len(numbers) > 0.9 * len(values) and (numbers == numbers.round()).all()
        return (numbers.min(), numbers.max()) if whole else None

    def _share_like(self, pattern: str) -> float:
        return int(self._texts.str.contains(pattern).sum()) / len(self._texts)

    def _is_outcome(self) -> bool:
        most = 2 if self.is_numeric else FEW_VALUES
        return len(self.distinct) <= most and bool(_OUTCOME.search(self.words))

    def _is_moment(self) -> bool:
        if self._share_like(DATE_OR_TIME) >= 0.8:
            return True
        low, high = self._whole_range or (0, 0)
        if _MOMENT.search(self.words):
            return low >= 10_000  # A count of days or of seconds since some epoch.
        return low >= FIRST_DAY and high <= LAST_DAY and self._seems_assigned()

    def _is_prose(self) -> bool:
        if self.is_numeric:
            return False
        wordy = self._texts.str.count_matches(" ").sum() >= 3 * len(self._texts)
        is_varied = len(self.distinct) > min(FEW_VALUES, self.filled / 4)
        return bool(_PROSE.search(self.words) and is_varied) or (wordy and self._seldom_repeats())

    def _is_identifier(self) -> bool:
        """An identifier, or the key of people who have several rows, which repeats a little."""
        count = len(self.distinct)
        span = self._whole_range
        if self.is_numeric and span is None:
            return False
        if named_as_identifier(self.name) and (count > FEW_VALUES or count == self.filled > 2):
            return True
        if span is None:
            return self._seldom_repeats()
        is_run = count == self.filled > span[1] - span[0]  # Row numbers, in however small a table.
        return self._seems_assigned() and (
            is_run or is_identifier(self.name, count, self.filled, span)
        )

    def _seems_assigned(self) -> bool:
        """Whether whole numbers are many and not round, as salaries and prices tend to be."""
        return len(self.distinct) > FEW_VALUES and self._share_like(r"0(\.0)?$") < 0.5

    def _seldom_repeats(self) -> bool:
        count = len(self.distinct)
        return count > max(10, self.filled / 2) or count > max(100, self.filled / 10)


def _mostly_numerals(texts: pl.Series) -> bool:
    numerals = texts.str.contains(NUMERAL)
    words = ~numerals & ~texts.str.contains(f"(?i)^(?:{GAP_PATTERN})$")
    return bool(numerals.sum() > 9 * words.sum())


def is_plain(dtype: pl.DataType) -> bool:
    """Whether a column of this type holds numbers or categories."""
    return dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Null)
