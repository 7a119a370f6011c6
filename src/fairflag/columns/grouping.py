"""Turn a protected or control column into numbered values: spellings merged, numbers in ranges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes
from fairflag.columns.attribute import Attribute
from fairflag.columns.categories import MOST_CATEGORIES, categorise, refuse_identifier
from fairflag.columns.numerals import Numbers, is_code, is_number, read_numbers, with_numbers
from fairflag.columns.options import Cuts
from fairflag.columns.quantiles import Distribution, steps_reached
from fairflag.columns.ranges import choose_cuts, range_names, shown
from fairflag.errors import InputError
from fairflag.io.rows import PEOPLE, Column, Frame, Rows, Values, among, bad_values
from fairflag.limits import MAX_VALUES
from fairflag.text import listed, quoted

MOST_WORDS = 10  # A column with more distinct words than this is not numeric.
ATTRIBUTE_RANGES = 5
CONTROL_RANGES = 10  # Finer, because a coarse control leaves confounding inside each stratum.


@dataclass(frozen=True)
class Grouping:
    """How a column becomes an attribute.

    `members` lists the raw values behind each of the attribute's values but its ranges.
    """

    column: Column
    attribute: Attribute
    members: Sequence[Sequence[Any]]
    notes: Sequence[str]
    numbers: Numbers | None = None
    cuts: Sequence[float] = ()

    def apply(self, frame: Frame) -> Frame:
        """Replace numbers by their codes, in the engine. Categories are few and can wait."""
        if self.numbers is None:
            return frame
        cuts = [self.numbers.stored(cut) for cut in self.cuts]
        code = steps_reached(nw.col(self.numbers.key), cuts)
        for place, members in enumerate(self.members, len(cuts) + 1):
            code += place * among(self.column.key, members).cast(nw.Int32)
        return with_numbers(frame, [self.numbers]).with_columns(code.alias(self.column.key))

    def merge_spellings(self, frame: Frame) -> Frame:
        """Give all spellings of a value one form, for work that must compare them in the engine."""
        if self.numbers is not None or all(len(members) == 1 for members in self.members):
            return frame
        swaps = {raw or "": members[0] or "" for members in self.members for raw in members[1:]}
        text = nw.col(self.column.key).fill_null("")
        return frame.with_columns(text.replace_strict(swaps, default=text, return_dtype=nw.String))

    def codes(self, applied: pl.Series) -> Codes:
        """Each row's position in the attribute's values, after `apply`."""
        if self.numbers is not None:
            return applied.to_numpy().astype(np.int32)
        places = {raw: place for place, members in enumerate(self.members) for raw in members}
        places[None] = places[""] = len(self.members) - 1
        return np.fromiter(map(places.__getitem__, applied.to_list()), np.int32, len(applied))


def group_column(
    rows: Rows,
    column: Column,
    values: Values | None,
    cuts: Cuts,
    decimal: str | None,
    ranges: int = ATTRIBUTE_RANGES,
) -> Grouping:
    """Group a column, whose `values` are None if there are too many to list.

    `cuts` are its cut points. Empty has them chosen if need be, and None keeps categories.
    """
    if cuts or (cuts is not None and (values is None or _many_numerals(values))):
        source = rows if values is None else _as_rows(values, rows, column)
        if cuts or _is_numeric(source.head(), column):
            ranged = _cut_into_ranges(source, column, cuts, decimal, ranges)
            if ranged is not None:
                return ranged
    if values is None:
        refuse_identifier(column.name, rows.head().distinct([column.key]), rows.head().total())
        raise InputError(
            f"The column {quoted(column.name)} has more than {MAX_VALUES:,} values, which is the "
            "limit. Merge them into broader groups first."
        )
    labels, members, notes = categorise(column.name, values)
    refuse_identifier(column.name, len(labels), sum(values.values()))
    return Grouping(column, Attribute(column.name, labels), members, notes)


def _cut_into_ranges(
    rows: Rows, column: Column, cuts: Sequence[float], decimal: str | None, ranges: int
) -> Grouping | None:
    """Gives None if no cuts were asked for and the column proves to hold categories."""
    [numbers] = read_numbers(rows, [column], decimal)
    frame, unread = with_numbers(rows.frame, [numbers]), nw.col(numbers.key).is_null()
    readable = rows.having(frame.filter(~unread))
    words = rows.having(frame.filter(unread)).values(column.key) if numbers.unread else {}
    labels, members, word_notes = categorise(column.name, words or {}, marks_are_gaps=True)
    others = [quoted(text) for text in labels if text]
    if words is None or len(others) > MOST_WORDS or numbers.low > numbers.high:
        if not cuts:
            return None
        raise InputError(
            f"--bins needs numbers, but the column {quoted(column.name)} holds "
            f"{listed(others, most=4) or 'none'}."
        )
    if wide := [raw for raw in words if re.search("[\uff10-\uff19]", str(raw))]:
        raise bad_values(column.name, wide, "Type the number in plain digits, not full-width ones.")
    advice = ""
    if not cuts:
        if rows.is_small and readable.distinct([numbers.key]) <= MOST_CATEGORIES:
            return None
        _refuse_serial_numbers(readable, numbers)
        distribution = Distribution(readable, numbers.key, numbers.low, numbers.high)
        cuts = choose_cuts(distribution, numbers, ranges)
        advice = " --bins sets other cuts, or none."
    name = quoted(column.name)
    notes = [f"{name} was cut into ranges at {listed(map(shown, cuts), most=30)}.{advice}"]
    if others:
        notes.append(f"In {name}, what is not a number stays a value of its own: {listed(others)}.")
    attribute = Attribute(column.name, (*range_names(cuts, numbers.whole), *labels), len(cuts) + 1)
    return Grouping(column, attribute, members, numbers.notes + notes + word_notes, numbers, cuts)


def _many_numerals(values: Values) -> bool:
    numerals = (not isinstance(raw, str) or bool(re.search("[0-9]", raw)) for raw in values)
    return len(values) > MOST_CATEGORIES and sum(numerals) > MOST_CATEGORIES


def _as_rows(values: Values, rows: Rows, column: Column) -> Rows:
    """A column's values as weighted rows in memory, which spares further passes over `rows`."""
    schema = nw.Schema({column.key: rows.frame.collect_schema()[column.key], PEOPLE: nw.Int64()})
    return Rows.of(
        pl.DataFrame([list(values), list(values.values())], schema.to_polars(), orient="col"), True
    )


def _is_numeric(sample: Rows, column: Column) -> bool:
    """A quick look that spares reading numbers from a column of words or codes."""
    if sample.frame.collect_schema()[column.key] != nw.String:
        return True
    words = sample.having(sample.frame.filter(~is_number(column.key)))
    codes = sample.having(sample.frame.filter(is_code(column.key)))
    return words.distinct([column.key]) <= 5 * MOST_WORDS and not codes.total()


def _refuse_serial_numbers(rows: Rows, numbers: Numbers) -> None:
    """Amounts differ on every row too, so only numbers that also look assigned are refused."""
    if not numbers.whole:
        return
    people, low, high = rows.total(), numbers.low, numbers.high
    consecutive = people > 120 and people / 2 < high - low < 2 * people  # Ages run up to 120.
    same_length = low >= 1e6 and high < 10 * low
    named = re.search(r"(?i:(^|[^a-z])(id|nr|no|key)$)|[a-z]I[Dd]$", numbers.column.name)
    if consecutive or same_length or named:
        sample = rows.head()
        values, people = sample.distinct([numbers.key]), sample.total()
        if named or values >= 0.99 * people:
            mend = " If it holds amounts, give its cut points with --bins."
            refuse_identifier(numbers.column.name, values, people, mend)
