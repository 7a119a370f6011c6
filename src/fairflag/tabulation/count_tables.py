"""Tables of counts: let each row stand for its people."""

from collections.abc import Mapping
from dataclasses import replace

import narwhals.stable.v2 as nw

from fairflag.columns.numerals import NUMBER, Numbers, holds_gap, read_numbers
from fairflag.designs.withheld import MOST
from fairflag.errors import InputError, mention
from fairflag.io.rows import PEOPLE, Column, Rows
from fairflag.limits import MAX_PEOPLE
from fairflag.tabulation.questions.count_table import look_over
from fairflag.tabulation.questions.counts import (
    LARGEST_WITHHELD,
    ask_about_fractions,
    ask_about_marks,
    may_be_weights,
)
from fairflag.tabulation.source import Source
from fairflag.tabulation.withheld_counts import check_marks, withheld_parts
from fairflag.text import counted, quoted

_HAS_FLAGS = "has_flags"  # False in a row that leaves its number of flagged people blank.
_NEEDS_PEOPLE = (
    "It needs a whole number of people, 0 or more. If a small count was withheld, say what it "
    f"could be, as in {mention('withheld', '1-9')}. Leaving such rows out would bias small "
    "groups' rates upwards."
)
_DOUBTFUL_ZEROS = (
    f"The table has counts of 0 and none from 1 to {LARGEST_WITHHELD}. If small counts were "
    "withheld and written as 0, rates of 0% and 100% are wrong."
)


def expand_counts(
    source: Source,
    rows: Rows,
    count: Column,
    flagged_count: Column | None,
    labels: Mapping[str, str] | None = None,
) -> Rows:
    """Let each row stand for the people in its `count`.

    With a `flagged_count`, each row becomes a flagged one and an unflagged one, and that column
    becomes their flag. Totals are looked for in the `labels`, whose names are by key.
    """
    rows, people = _with_counts(source, rows, count)
    flagged = None
    allows_blanks = flagged_count is not None and source.roles.blank_flag is not None
    if flagged_count:
        rows = _with_blanks_as_zero(rows, flagged_count) if allows_blanks else rows
        rows, flagged = _with_counts(source, rows, flagged_count)
    _check_counts(source, rows, people, flagged)
    if labels:
        counts = [people, flagged] if flagged else [people]
        rows = look_over(source, rows, labels, counts, may_merge=not allows_blanks)

    withheld = source.roles.withheld
    if source.questions and not withheld:  # Marks are taken as 0, to go on to other questions.
        marked = [numbers.key for numbers in (people, flagged) if numbers and numbers.unread]
        rows = rows.having(rows.frame.with_columns(nw.col(key).fill_null(0) for key in marked))
    everybody = nw.col(people.key)
    hits = nw.col(flagged.key) if flagged else None
    if withheld:
        parts = withheld_parts(everybody, hits, *withheld)
    elif hits is None:
        parts = [{PEOPLE: everybody}]
    else:
        parts = [{PEOPLE: hits}, {PEOPLE: everybody - hits}]
    # Only now are there no gaps, which Dask's integers cannot hold.
    parts = [{key: count.cast(nw.Int64) for key, count in part.items()} for part in parts]
    if flagged_count:
        parts[0][flagged_count.key] = nw.lit(1)
        unflagged = nw.when(nw.col(_HAS_FLAGS)).then(nw.lit(0)) if allows_blanks else nw.lit(0)
        parts[1][flagged_count.key] = unflagged
    frame = nw.concat([rows.frame.with_columns(**part) for part in parts])
    frame = frame.filter(nw.col(MOST if withheld else PEOPLE) > 0)
    height = None if rows.height is None else rows.height * len(parts)
    expanded = replace(rows.having(frame), weighted=True, height=height)
    if withheld:
        _note_withheld(source, expanded, people, flagged)
    return expanded


def _with_blanks_as_zero(rows: Rows, flagged_count: Column) -> Rows:
    """Such a row's people are then all unflagged, and `_HAS_FLAGS` gives them an empty flag."""
    key = flagged_count.key
    dtype = rows.frame.collect_schema()[key]
    frame = rows.frame.with_columns((~holds_gap(key, dtype)).alias(_HAS_FLAGS))
    zero = nw.lit("0" if dtype == nw.String else 0)
    filled = nw.when(nw.col(_HAS_FLAGS)).then(nw.col(key)).otherwise(zero)
    return rows.having(frame.with_columns(filled.alias(key)))


def _with_counts(source: Source, rows: Rows, column: Column) -> tuple[Rows, Numbers]:
    """Add a column's counts to the rows as whole numbers. A withheld one is null."""
    roles = source.roles
    numbers = read_numbers(rows, column, roles.decimal, whole=True)
    source.notes += numbers.notes
    if numbers.low < 0 or (numbers.unread and not roles.withheld):
        if not ask_about_marks(source, rows, numbers):
            numbers.refuse(rows, NUMBER.fill_null(-1) < 0, _NEEDS_PEOPLE)
    elif numbers.unread and roles.withheld:
        check_marks(rows, numbers, *roles.withheld)
    frame = numbers.added_to(rows.frame)
    if numbers.low < 0:  # Until the question is answered, a code is a mark like any other.
        frame = frame.with_columns(nw.when(nw.col(numbers.key) >= 0).then(nw.col(numbers.key)))
        numbers = replace(numbers, unread=numbers.unread + 1)
    if numbers.whole:
        return rows.having(frame), numbers

    if roles.flagged_count and numbers.high <= 1:
        raise InputError(
            f"{quoted(column.name)} holds shares, from 0 to 1. {mention('count')} and "
            f"{mention('flagged_count')} need numbers of people."
        )
    if roles.accepts(column.name):
        source.notes.append(f"The counts in {quoted(column.name)} were rounded to whole people.")
    else:
        ask_about_fractions(source, numbers)
    return rows.having(frame.with_columns((nw.col(numbers.key) + 0.5).floor())), numbers


def _note_withheld(source: Source, rows: Rows, people: Numbers, flagged: Numbers | None) -> None:
    assert source.roles.withheld
    least, most = source.roles.withheld
    marks = people.unread + (flagged.unread if flagged else 0)
    source.notes.append(
        f"{counted(marks, 'count was', 'counts were')} withheld, and could each be {least} to "
        f"{most}. Verdicts and ranges hold for all of that. Counts are shown at its middle."
    )
    if people.unread:
        _, known = source.counts[-1]
        source.counts.append(("Added: people whose number was withheld", rows.total() - known))


def _check_counts(source: Source, rows: Rows, people: Numbers, flagged: Numbers | None) -> None:
    """Refuse counts that cannot be, and put their sum in the reconciliation."""
    everybody = nw.col(people.key)
    smallest = nw.col((flagged or people).key)  # The counts that a publisher would withhold.
    is_zero = smallest == 0
    if _HAS_FLAGS in rows.frame.columns:
        is_zero &= nw.col(_HAS_FLAGS)
    found = rows.summarise(
        rows=nw.len(),
        people=everybody.sum(),
        zeros=rows.people_with(is_zero),
        small=rows.people_with(smallest.is_between(1, LARGEST_WITHHELD)),
        excessive=rows.people_with(smallest > everybody),
    )
    name = quoted(people.column.name)
    hint = ""
    if may_be_weights(source):
        hint = f" If {name} is a survey's weight, name it as the {mention('weight')}."
    total = int(within_limit(found["people"] or 0, hint))
    if found["rows"] and not total:
        raise InputError(f"Every count in {name} is 0, so there is nobody to audit.")
    if flagged and found["excessive"]:
        raise InputError(
            f"{quoted(flagged.column.name)} exceeds {name} in "
            f"{counted(found['excessive'], 'row')}. {mention('count')} is everybody in the row, "
            f"and {mention('flagged_count')} those of them who were flagged."
        )

    if not source.counts:
        source.counts.append(("Rows read", int(found["rows"])))
    source.counts.append((f"People, adding up {name}", total))
    has_marks = people.unread or (flagged and flagged.unread)  # Then a 0 is surely a 0.
    source.doubtful_zeros = bool(found["zeros"] and not found["small"] and not has_marks)
    if source.doubtful_zeros:
        source.notes.append(_DOUBTFUL_ZEROS)


def within_limit(people: int, hint: str = "") -> int:
    if people > MAX_PEOPLE:
        raise InputError(
            f"The table holds {people:,.0f} people. The limit is {MAX_PEOPLE:,}.{hint}"
        )
    return people
