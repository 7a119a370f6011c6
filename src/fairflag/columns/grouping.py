"""`Grouping`: how a column becomes numbered values, with spellings merged and numbers in ranges."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes
from fairflag.columns.answers import list_values
from fairflag.columns.attribute import Attribute
from fairflag.columns.categories import Categories, categorise
from fairflag.columns.dates import ANY_DATE, FULL_DATE
from fairflag.columns.identifiers import (
    FEW_VALUES,
    Span,
    holds_padded_codes,
    is_identifier,
    named_as_code,
)
from fairflag.columns.numerals import NUMERAL, Numbers, read_numbers
from fairflag.columns.quantiles import Distribution, steps_reached
from fairflag.columns.ranges import choose_cuts, range_names, shown
from fairflag.columns.spelling import value_key
from fairflag.columns.unrecorded import far_codes, find_unrecorded
from fairflag.errors import InputError, mention
from fairflag.io.frames import map_values
from fairflag.io.rows import PEOPLE, Column, Frame, Rows, Values, among, bad_values
from fairflag.limits import MAX_VALUES
from fairflag.settings.kinds import Cuts
from fairflag.text import as_text, listed, quoted

MOST_WORDS = 10  # A column with more distinct words than this is not numeric.
SAMPLE_VALUES = 2_000  # So many distinct texts show whether a column holds numbers.
MOST_WORDS_IN_SAMPLE = 5 * MOST_WORDS  # Several spellings of a word may yet merge.
ATTRIBUTE_RANGES = 5
# A coarse control leaves confounding inside each stratum, most of all where the flags are.
CONTROL_RANGES = 20
FLAGGED_RANGES = 30


@dataclass(frozen=True)
class GroupOptions:
    """What is known of a column besides its values."""

    cuts: Cuts = ()  # Empty has them chosen if need be, and None keeps categories.
    decimal: str | None = None
    dtype: Any = None  # As the user gave it. Categoricals are not cut, and ordered ones keep order.
    flagged: nw.Expr | None = None  # For a control: which rows are flagged.
    accepted: bool = False  # Every value is an ordinary one, even "Unknown".

    @property
    def is_control(self) -> bool:
        return self.flagged is not None

    @property
    def few(self) -> int:
        """So many distinct numbers stay apart."""
        return CONTROL_RANGES + FLAGGED_RANGES if self.is_control else FEW_VALUES


@dataclass(frozen=True)
class Grouping:
    """Fitted once on a column by `fit_grouping`, it can be applied to other rows in any engine.

    The attribute's values are the ranges that `cuts` make of its `numbers`, if any, and then its
    `categories`. A `distribution` is kept where the cuts were chosen and not given. `splits`
    has the cuts that the flags chose, each with the number that could have been chosen.
    """

    column: Column
    categories: Categories
    numbers: Numbers | None = None
    cuts: Sequence[float] = ()
    distribution: Distribution | None = None
    splits: Mapping[float, int] = field(default_factory=dict)
    unrecorded: frozenset[str] = frozenset()

    @cached_property
    def attribute(self) -> Attribute:
        numbers = self.numbers
        ranges = range_names(self.cuts, numbers.whole, numbers.years) if numbers else []
        values = (*ranges, *self.categories.values)
        return Attribute(self.column.name, values, len(ranges), self.unrecorded)

    @property
    def notes(self) -> list[str]:
        notes = [*self._range_notes, *self.categories.notes]
        if self.unrecorded:
            values = listed(map(quoted, sorted(self.unrecorded)), "or")
            notes.append(f"In {quoted(self.column.name)}, {values} is read as not recorded.")
        return notes

    @property
    def _range_notes(self) -> list[str]:
        if self.numbers is None:
            return []
        name = quoted(self.column.name)
        unit = " of years" if self.numbers.years else ""
        advice = f" {mention('bins')} sets other cuts, or none." if self.distribution else ""
        cuts = listed(map(shown, self.cuts), most=None)
        notes = [*self.numbers.notes, f"{name} was cut into ranges{unit} at {cuts}.{advice}"]
        if others := listed(quoted(text) for text in self.categories.values if text):
            notes.append(f"In {name}, what is no amount stays a value of its own: {others}.")
        if self.splits:
            also = listed(map(shown, self.splits))
            notes.append(
                f"Flags differ within a range of {name}, which is why it was also cut at {also}."
            )
        return notes

    def apply(self, frame: Frame) -> Frame:
        """Replace numbers by their codes, in the engine. Categories are few and can wait."""
        if self.numbers is None:
            return frame
        cuts = [self.numbers.stored(cut) for cut in self.cuts]
        code = steps_reached(nw.col(self.numbers.key), cuts)
        # A word is no number, and so has the code 0 until its own is added.
        for place, members in enumerate(self.categories.members, len(cuts) + 1):
            code += place * among(self.column.key, members).cast(nw.Int32)
        return self.numbers.added_to(frame).with_columns(code.alias(self.column.key))

    def merge_spellings(self, frame: Frame) -> Frame:
        """Give all spellings of a value one form, for work that must compare them in the engine."""
        groups = self.categories.members
        if self.numbers is not None or all(len(members) == 1 for members in groups):
            return frame
        swaps = {raw or "": members[0] or "" for members in groups for raw in members[1:]}
        text = nw.col(self.column.key).fill_null("")
        return frame.with_columns(text.replace_strict(swaps, default=text, return_dtype=nw.String))

    def codes(self, applied: pl.Series) -> Codes:
        """Each row's position in the attribute's values, after `apply`."""
        codes = self.known_codes(applied)
        if unseen := applied.filter(codes < 0).head(1).to_list():
            raise bad_values(self.column.name, unseen, "It was not among the groups' values.")
        return codes

    def known_codes(self, applied: pl.Series) -> Codes:
        """As `codes`, with -1 for a value that was not there when this was fitted."""
        if self.numbers is not None:
            return applied.to_numpy().astype(np.int32)
        places = {_key(text): place for place, text in enumerate(self.categories.values)}
        return map_values(applied, lambda raw: places.get(_key(raw), -1)).astype(np.int32)


def fit_grouping(
    rows: Rows, column: Column, values: Values | None, options: GroupOptions
) -> Grouping:
    """Group a column, whose `values` are None if there are too many to list."""
    codes = far_codes([text for text in map(as_text, values or ()) if text])
    grouping = _group(rows, column, values, options, codes)
    if options.accepted or options.is_control:
        return grouping
    names = [text for text in grouping.categories.values if text]
    return replace(grouping, unrecorded=frozenset(find_unrecorded(column.name, names, codes)))


def _group(
    rows: Rows, column: Column, values: Values | None, options: GroupOptions, codes: Sequence[float]
) -> Grouping:
    is_code = values is not None and named_as_code(column.name)
    is_declared = is_code or options.dtype in (nw.Categorical, nw.Enum)
    is_varied = values is None or len(values) > options.few
    may_cut = options.cuts is not None and is_varied and not is_declared
    if options.cuts or may_cut:
        in_ranges = _cut(rows, column, values, options, codes)
        if in_ranges:
            return in_ranges
    if values is None:
        _refuse_identifier(rows, column)
        raise InputError(
            f"The column {quoted(column.name)} has more than {MAX_VALUES:,} values, which is the "
            "limit. Merge them into broader groups first."
        )
    categories = categorise(column.name, values, getattr(options.dtype, "categories", ()))
    if is_identifier(column.name, len(categories.values), sum(values.values())):
        raise _identifier(column)
    return Grouping(column, categories)


def _cut(
    rows: Rows, column: Column, values: Values | None, options: GroupOptions, codes: Sequence[float]
) -> Grouping | None:
    """Cut all but the `codes`. Gives None if no cuts were asked for, and it holds categories."""
    source = rows if values is None else _as_rows(values, rows, column)
    numbers = _read(source, column, options)
    if numbers is None:
        return None
    # Beside cuts of the user's own, "as it stands" leaves every number in its range.
    if codes and not (numbers.years or (options.cuts and options.accepted)):
        numbers = replace(numbers, apart=tuple(codes)).measured(source)
    distribution = None if options.cuts else _distribution(source, numbers)
    if distribution and values is not None:
        if len(distribution.values) + len(codes) <= options.few and not numbers.years:
            return None
        far_value = _far_value(distribution)
        if far_value is not None:
            numbers = replace(numbers, apart=(*numbers.apart, far_value)).measured(source)
            distribution = _distribution(source, numbers)
    words = _words(source, numbers, options)
    if words is None:
        return None
    if distribution is None:
        return Grouping(column, words, numbers, options.cuts or ())
    if numbers.whole and not numbers.years:
        _refuse_identifier(source, column, (numbers.low, numbers.high))
    cuts = _automatic_cuts(rows, distribution, options)
    return Grouping(column, words, numbers, cuts, distribution) if cuts else None


def _automatic_cuts(rows: Rows, distribution: Distribution, options: GroupOptions) -> list[float]:
    if options.flagged is None:
        return choose_cuts(distribution, ATTRIBUTE_RANGES)
    cuts = choose_cuts(distribution, CONTROL_RANGES)
    flagged_rows = rows.having(rows.frame.filter(options.flagged))
    if among_flagged := _distribution(flagged_rows, distribution.numbers):
        cuts += choose_cuts(among_flagged, FLAGGED_RANGES)
    return sorted(set(cuts))


def _read(rows: Rows, column: Column, options: GroupOptions) -> Numbers | None:
    """The column as numbers or as years, unless a quick look shows words or codes."""
    if rows.frame.collect_schema()[column.key] == nw.String:
        sample = rows.head().frame.select(column.key).drop_nulls().unique()
        texts = rows.fetch(sample.head(MAX_VALUES if rows.weighted else SAMPLE_VALUES)).to_series()
        if texts.str.contains(ANY_DATE).sum() > len(texts) / 2:
            return _read_years(rows, column, texts, options)
        numerals = int(texts.str.contains(NUMERAL).sum())
        is_wordy = numerals <= options.few or len(texts) - numerals > MOST_WORDS_IN_SAMPLE
        if not options.cuts and (is_wordy or holds_padded_codes(column.name, texts)):
            return None
    return read_numbers(rows, column, options.decimal)


def _read_years(
    rows: Rows, column: Column, texts: pl.Series, options: GroupOptions
) -> Numbers | None:
    short_years = texts.filter(texts.str.contains(ANY_DATE) & ~texts.str.contains(FULL_DATE))
    if len(short_years) and not options.is_control:
        advice = (
            "Write years in four digits, or keep each date a value of its own with "
            f"{mention('bins')}."
        )
        raise bad_values(column.name, short_years.to_list(), advice)
    years = Numbers(column, nw.String, years=True).measured(rows)
    # Within a few years, a control's own dates make better strata than their years would.
    is_brief = options.is_control and years.high - years.low < CONTROL_RANGES
    return None if is_brief and not options.cuts else years


def _distribution(rows: Rows, numbers: Numbers) -> Distribution | None:
    distribution = Distribution(rows, numbers) if numbers.low <= numbers.high else None
    return distribution if distribution and distribution.total else None


def _far_value(distribution: Distribution) -> float | None:
    """A repeated whole number that is farther from all the others than they span, such as 999."""
    values = distribution.values
    if not distribution.numbers.whole or len(values) <= FEW_VALUES:
        return None
    for ordered in (values[::-1], values):
        far = ordered[0]
        distance = abs(far - ordered[1])
        span_of_others = abs(ordered[1] - ordered[-1])
        people = distribution.people_through(far) - distribution.people_below(far)
        if distance > span_of_others and people > 1:
            return far
    return None


def _words(rows: Rows, numbers: Numbers, options: GroupOptions) -> Categories | None:
    """What the column holds besides amounts, or None if that is too much to cut it."""
    column = numbers.column
    unread = numbers.added_to(rows.frame).filter(nw.col(numbers.key).is_null())
    raws = rows.having(unread).values(column.key) if numbers.unread else {}
    words = categorise(column.name, raws or {}, marks_are_gaps=True)
    others = [text for text in words.values if text]
    if raws is None or len(others) > MOST_WORDS or numbers.low > numbers.high:
        if not options.cuts:
            return None
        held = list_values(raws, hides_rare=True) if raws and others else "none that can be cut"
        raise InputError(
            f"{mention('bins')} needs numbers, but the column {quoted(column.name)} holds {held}."
        )
    if wide := [raw for raw in raws if re.search("[\uff10-\uff19]", str(raw))]:
        raise bad_values(column.name, wide, "Type the number in plain digits, not full-width ones.")
    return words


def _as_rows(values: Values, rows: Rows, column: Column) -> Rows:
    """A column's values as weighted rows in memory, which spares further passes over `rows`."""
    schema = nw.Schema({column.key: rows.frame.collect_schema()[column.key], PEOPLE: nw.Int64()})
    columns = [list(values), list(values.values())]
    return Rows.of(pl.DataFrame(columns, schema.to_polars(), orient="col"), weighted=True)


def _key(raw: Any) -> str | None:
    text = as_text(raw)
    return None if text is None else value_key(text)


def _refuse_identifier(rows: Rows, column: Column, span: Span | None = None) -> None:
    """Counting the people first spares most columns the counting of their values."""
    people = rows.total() if span else MAX_VALUES
    if not is_identifier(column.name, people, people, span):
        return
    sample = rows.having(rows.frame.drop_nulls(column.key)).head()
    if is_identifier(column.name, sample.distinct([column.key]), sample.total()):
        mend = f" If it holds amounts, give its cut points with {mention('bins')}." if span else ""
        raise _identifier(column, mend)


def _identifier(column: Column, mend: str = "") -> InputError:
    return InputError(
        f"The column {quoted(column.name)} has a different value on nearly every row, so it looks "
        f"like an identifier. Leave it out, or name it as the {mention('unit')}.{mend}"
    )
