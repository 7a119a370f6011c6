"""Turn a protected or control column into numbered values: spellings merged, numbers in ranges."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
import polars as pl

from fairflag.cells import Attribute, Codes
from fairflag.errors import InputError
from fairflag.tables.limits import MAX_VALUES
from fairflag.tables.numerals import Numbers, is_number, read_numbers, with_numbers
from fairflag.tables.ranges import choose_cuts, range_names, shown
from fairflag.tables.ranks import Distribution, steps_reached
from fairflag.tables.roles import Cuts
from fairflag.tables.rows import PEOPLE, Column, Frame, Rows, among
from fairflag.tables.spelling import as_text, is_gap, listed, natural_order, quoted, value_key

MOST_CATEGORIES = 20  # A column with more distinct numbers than this is cut into ranges.
MOST_WORDS = 10  # A column with more distinct words than this is not numeric.
ATTRIBUTE_RANGES = 5
CONTROL_RANGES = 10  # Finer, because a coarse control leaves confounding inside each stratum.
NEARLY_ALL = 0.9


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
        """Leave one raw value, or one code, in the column for each value of the attribute."""
        key = self.column.key
        if self.numbers is not None:
            cuts = [self.numbers.stored(cut) for cut in self.cuts]
            code = steps_reached(nw.col(self.numbers.key), cuts)
            for place, members in enumerate(self.members, len(self.cuts) + 1):
                code = nw.when(among(key, members)).then(place).otherwise(code)
            return with_numbers(frame, [self.numbers]).with_columns(code.alias(key))
        return frame

    def merge_spellings(self, frame: Frame) -> Frame:
        """Give all spellings of a value one form, for work that must compare them in the engine."""
        if self.numbers is not None or all(len(members) == 1 for members in self.members):
            return frame
        swaps = {
            "" if raw is None else raw: members[0] or ""
            for members in self.members
            for raw in members[1:]
        }
        text = nw.col(self.column.key).fill_null("")
        return frame.with_columns(text.replace_strict(swaps, default=text, return_dtype=nw.String))

    def codes(self, applied: pl.Series) -> Codes:
        """Each row's position in the attribute's values, after `apply`."""
        if self.numbers is not None:
            return applied.to_numpy().astype(np.int32)
        places = {raw: place for place, members in enumerate(self.members) for raw in members}
        missing = len(self.members) - 1
        places.pop(None, None)
        old = pl.Series(list(places), dtype=applied.dtype)
        coded = applied.replace_strict(old, list(places.values()), default=missing)
        return coded.to_numpy().astype(np.int32)


def group_column(
    rows: Rows,
    column: Column,
    cuts: Cuts | Literal["auto"] = "auto",
    decimal: str | None = None,
    ranges: int = ATTRIBUTE_RANGES,
) -> Grouping:
    """Group a column's values. `cuts` are cut points, or None to keep numbers as categories."""
    values = rows.values(column.key)
    if cuts is not None and (cuts != "auto" or values is None or _many_numerals(values)):
        if values is not None:
            raws = pl.Series(column.key, list(values), _polars_type(rows, column))
            rows = Rows.of(pl.DataFrame([raws, pl.Series(PEOPLE, list(values.values()))]), True)
        if cuts != "auto" or _is_numeric(rows.head(), column):
            ranged = _ranges(rows, column, cuts, decimal, ranges)
            if ranged is not None:
                return ranged
    if values is None:
        _refuse_identifier(column, rows.head().distinct([column.key]), _people(rows.head()))
        raise InputError(
            f"The column {quoted(column.name)} has more than {MAX_VALUES:,} values, which is the "
            "limit. Merge them into broader groups first."
        )
    labels, members, notes = _categories(column, values)
    _refuse_identifier(column, len(labels), sum(values.values()))
    return Grouping(column, Attribute(column.name, labels), members, notes)


def _categories(
    column: Column, values: Mapping[Any, int]
) -> tuple[tuple[str | None, ...], list[list[Any]], list[str]]:
    """Merge spellings. Gives the values in order, the raw values behind each, and notes."""
    members: dict[str | None, list[Any]] = defaultdict(list)
    spellings: dict[str | None, Counter[str]] = defaultdict(Counter)
    for raw, people in values.items():
        text = as_text(raw)
        key = None if text is None else value_key(text)
        members[key].append(raw)
        if text is not None:
            spellings[key][text] += people
    commonest = {
        key: min(seen, key=lambda text: (-seen[text], text)) for key, seen in spellings.items()
    }
    order = sorted(commonest, key=lambda key: natural_order(commonest[key]))
    merged = [
        f"{listed(map(quoted, sorted(spellings[key].keys() - {commonest[key]})), 4)} "
        f"as {quoted(commonest[key])}"
        for key in order
        if len(spellings[key]) > 1
    ]
    notes = []
    if merged:
        more = f"; and {len(merged) - 8:,} more" if len(merged) > 8 else ""
        notes.append(
            f"Spellings in {quoted(column.name)} were merged: {'; '.join(merged[:8])}{more}."
        )
    if None in members:
        order.append(None)
        notes.append(f"Empty values in {quoted(column.name)} count as one value, missing.")
    return tuple(commonest.get(key) for key in order), [members[key] for key in order], notes


def _ranges(
    rows: Rows,
    column: Column,
    cuts: Sequence[float] | Literal["auto"],
    decimal: str | None,
    ranges: int,
) -> Grouping | None:
    """Cut the column's numbers into ranges, or give None if it proves to hold categories."""
    [numbers] = read_numbers(rows, [column], decimal)
    rows = rows.having(with_numbers(rows.frame, [numbers]))
    unread = rows.having(rows.frame.filter(nw.col(numbers.key).is_null()))
    words = unread.values(column.key) if numbers.unread else {}
    labels, members, notes = _word_categories(column, words or {})
    readable = rows.having(rows.frame.filter(~nw.col(numbers.key).is_null()))
    if words is None or len(labels) > MOST_WORDS or not _people(readable.head()):
        if cuts == "auto":
            return None
        raise InputError(
            f"--bins needs numbers, but the column {quoted(column.name)} holds "
            f"{listed((quoted(text) for text in labels if text), 4) or 'none'}."
        )
    if cuts == "auto":
        if readable.head().distinct([numbers.key]) <= MOST_CATEGORIES and rows.is_small:
            return None
        _refuse_serial_numbers(readable.head(), numbers)
        distribution = Distribution(readable, numbers.key, numbers.low, numbers.high)
        cuts = choose_cuts(distribution, numbers, ranges)
        notes.insert(0, _ranges_note(column, cuts) + " --bins sets other cuts, or none.")
    else:
        notes.insert(0, _ranges_note(column, cuts))
    attribute = Attribute(column.name, (*range_names(cuts, numbers.whole), *labels), len(cuts) + 1)
    return Grouping(column, attribute, members, [*numbers.notes, *notes], numbers, cuts)


def _word_categories(
    column: Column, words: Mapping[Any, int]
) -> tuple[tuple[str | None, ...], list[list[Any]], list[str]]:
    """What stands among the numbers. A program's mark for "no number" is the same as a gap."""
    gaps = [raw for raw in words if is_gap(as_text(raw))]
    kept = {raw: people for raw, people in words.items() if raw not in gaps}
    labels, members, notes = _categories(column, {**kept, None: 0} if gaps else kept)
    if gaps:
        members[-1] = gaps
    if marks := sorted({text for raw in gaps if (text := as_text(raw))}):
        notes.append(f"In {quoted(column.name)}, {listed(map(quoted, marks))} is read as missing.")
    if others := [quoted(text) for text in labels if text]:
        notes.append(
            f"In {quoted(column.name)}, what is not a number stays a value of its own: "
            f"{listed(others)}."
        )
    return labels, members, notes


def _ranges_note(column: Column, cuts: Sequence[float]) -> str:
    return f"{quoted(column.name)} was cut into ranges at {listed(map(shown, cuts), 30)}."


def _many_numerals(values: Mapping[Any, int]) -> bool:
    return len(values) > MOST_CATEGORIES and (
        sum(not isinstance(raw, str) or bool(re.search("[0-9]", raw)) for raw in values)
        > MOST_CATEGORIES
    )


def _is_numeric(sample: Rows, column: Column) -> bool:
    """Whether a column holds amounts. Text with leading zeros, such as 02134, holds codes."""
    if sample.frame.collect_schema()[column.key] != nw.String:
        return True
    words = sample.having(sample.frame.filter(~is_number(column.key)))
    padded = nw.col(column.key).fill_null("").str.contains("^ *0[0-9]+ *$")
    return words.distinct([column.key]) <= 3 * MOST_WORDS and not _people(
        sample.having(sample.frame.filter(padded))
    )


def _people(rows: Rows) -> int:
    return int(rows.summarise(**{PEOPLE: rows.people})[PEOPLE] or 0)


def _polars_type(rows: Rows, column: Column) -> pl.DataType:
    return nw.Schema({"type": rows.frame.collect_schema()[column.key]}).to_polars()["type"]


def _refuse_identifier(column: Column, values: int, people: int, mend: str = "") -> None:
    if values > MOST_CATEGORIES and values >= NEARLY_ALL * people:
        raise InputError(
            f"The column {quoted(column.name)} has a different value on nearly every row, so it "
            f"looks like an identifier. Leave it out, or name it as the --unit.{mend}"
        )


def _refuse_serial_numbers(sample: Rows, numbers: Numbers) -> None:
    """Amounts differ on every row too, so only numbers that also look assigned are refused."""
    if not numbers.whole:
        return
    number = nw.col(numbers.key)
    low, high = sample.summarise(low=number.min(), high=number.max()).values()
    people = _people(sample)
    consecutive = people > 120 and high - low < 2 * people  # Ages are consecutive up to 120.
    same_length = low >= 1e6 and high < 10 * low
    named = re.search(r"(?i:(^|[^a-z])(id|nr|no|key)$)|[a-z]I[Dd]$", numbers.column.name)
    if consecutive or same_length or named:
        mend = " If it holds amounts, give its cut points with --bins."
        _refuse_identifier(numbers.column, sample.distinct([numbers.key]), people, mend)
