"""Read columns in memory as numbers, strictly, and alike in training and in scoring."""

from dataclasses import dataclass, field

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.numerals import NAME_IT_MISSING, Numbers, read_numbers
from fairflag.columns.spelling import GAP_PATTERN
from fairflag.io.rows import VALUE, Column, Rows, bad_values
from fairflag.settings.inputs import InputSettings

_TRUTHS = {"true": 1.0, "false": 0.0}
_OPENING_CELLS = 1_000  # These nearly always show the decimal mark.


@dataclass
class NumberReader:
    """Casts columns, or batches of them, to floats. NA and its like become null.

    Examples
    --------
    >>> NumberReader().read(pl.Series(["1.250,5", " 3 ", "", "NA"])).to_list()
    [1250.5, 3.0, None, None]
    """

    decimal: str | None = None
    advice: str = NAME_IT_MISSING  # Follows a refused word.
    whole: pl.LazyFrame | None = None  # The batches' table. It settles a mark that one leaves open.
    marks: dict[str, str] = field(default_factory=dict)  # Each column's, once it has shown one.

    def read(self, column: pl.Series) -> pl.Series:
        values = column.alias(VALUE)
        if values.dtype == pl.Duration:
            values = values.dt.total_microseconds() / 1e6
        if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
            numbers = _finite(values.cast(pl.Float64), column.name)
        else:
            numbers = self._read_text(values.cast(pl.String), column.name)
        return numbers.alias(column.name)

    def _read_text(self, text: pl.Series, name: str) -> pl.Series:
        """A plain cast reads most cells, many times faster than the patterns that read the rest."""
        whole_numbers = text.cast(pl.Int64, strict=False)
        if not whole_numbers.has_nulls():
            return whole_numbers.cast(pl.Float64)
        if name not in self.marks and text.str.contains("[0-9][.,]|[.,][0-9]").any():
            self.marks[name] = self._mark(text, name)
        mark = self.marks.get(name, ".")
        # Beside a decimal comma, a cast would misread the point in 1.250.
        plain_type = pl.Float64 if mark == "." else pl.Int64
        numbers = text.str.strip_chars().cast(plain_type, strict=False).cast(pl.Float64)
        is_read = numbers.is_finite().fill_null(False)
        unread = (text.is_not_null() & ~is_read).arg_true()
        if unread.is_empty():
            return numbers
        return numbers.scatter(unread, self._read_by_pattern(text[unread], name, mark))

    def _mark(self, text: pl.Series, name: str) -> str:
        if self.decimal:
            return InputSettings.decimal.check(self.decimal)
        opening = text.head(_OPENING_CELLS)
        for mark in ".,":  # No group of thousands has one, two or four digits.
            if opening.str.contains(rf"^[-+ ]*\d+[{mark}](\d\d?|\d{{4,}})\s*$").any():
                return mark
        cells = text.to_frame().lazy()
        if self.whole is not None:
            cells = self.whole.select(pl.nth(self.whole.collect_schema().names().index(name)))
        rows = Rows(nw.from_native(cells.select(pl.first().cast(pl.String).alias(VALUE))))
        return read_numbers(rows, Column(VALUE, name), None).decimal

    def _read_by_pattern(self, cells: pl.Series, name: str, mark: str) -> pl.Series:
        words = cells.str.strip_chars().str.to_lowercase()
        is_gap = words.str.contains(f"^(?:{GAP_PATTERN})?$")
        numbers = words.replace_strict(_TRUTHS, default=None, return_dtype=pl.Float64)
        rest = (numbers.is_null() & ~is_gap).arg_true()
        if rest.is_empty():
            return numbers
        reading = Numbers(Column(VALUE, name), nw.String, mark, plain=False)
        frame = reading.added_to(nw.from_native(cells[rest].to_frame().lazy()))
        found = frame.to_native().collect()[reading.key]
        if unread := cells[rest].filter(found.is_null()).unique(maintain_order=True).to_list():
            raise bad_values(name, unread, f"It needs a finite number. {self.advice}")
        return numbers.scatter(rest, found)


def _finite(numbers: pl.Series, name: str) -> pl.Series:
    """Refuse infinity, and make NaN null."""
    is_finite = numbers.is_finite()
    if is_finite.all():
        return numbers
    if infinite := numbers.filter(numbers.is_infinite()).head(1).to_list():
        raise bad_values(name, infinite, "It needs a finite number.")
    return numbers.scatter((~is_finite).arg_true(), None)
