"""Tables of counts: let each row stand for its people, and refuse rows that overlap."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from fairflag.columns.numerals import NUMBER, Numbers, read_numbers
from fairflag.designs.withheld import MOST
from fairflag.errors import InputError, mention
from fairflag.io.rows import PEOPLE, Column, Rows, Values
from fairflag.io.totals import adding_up, is_total, leaving_out, refuse_totals
from fairflag.limits import MAX_PEOPLE
from fairflag.tabulation.source import Source
from fairflag.tabulation.withheld_counts import check_marks, withheld_parts
from fairflag.text import counted, quoted

LARGEST_WITHHELD = 9  # Publishers commonly withhold the counts below ten.

_NEEDS_PEOPLE = (
    "It needs a whole number of people, 0 or more. If a small count was withheld, say what it "
    f"could be, as in {mention('withheld', '1-9')}. Leaving such rows out would bias small "
    "groups' rates upwards."
)
_DOUBTFUL_ZEROS = (
    f"The table has counts of 0 and none from 1 to {LARGEST_WITHHELD}. If small counts were "
    "withheld and written as 0, rates of 0% and 100% are wrong."
)


def expand_counts(source: Source, rows: Rows, count: Column, flagged_count: Column | None) -> Rows:
    """Let each row stand for the people in its `count`.

    With a `flagged_count`, each row becomes a flagged one and an unflagged one, and that column
    becomes their flag.
    """
    rows, people = _with_counts(source, rows, count)
    flagged = None
    if flagged_count:
        rows, flagged = _with_counts(source, rows, flagged_count)
    _check_counts(source, rows, people, flagged)

    everybody = nw.col(people.key).cast(nw.Int64)
    hits = nw.col(flagged.key).cast(nw.Int64) if flagged else None
    withheld = source.roles.withheld
    if withheld:
        parts = withheld_parts(everybody, hits, *withheld)
    elif hits is None:
        parts = [{PEOPLE: everybody}]
    else:
        parts = [{PEOPLE: hits}, {PEOPLE: everybody - hits}]
    if flagged_count:
        parts[0][flagged_count.key] = nw.lit(1)
        parts[1][flagged_count.key] = nw.lit(0)
    frame = nw.concat([rows.frame.with_columns(**part) for part in parts])
    frame = frame.filter(nw.col(MOST if withheld else PEOPLE) > 0)
    height = None if rows.height is None else rows.height * len(parts)
    expanded = replace(rows, frame=frame, weighted=True, height=height)
    if withheld:
        _note_withheld(source, expanded, people, flagged)
    return expanded


def _with_counts(source: Source, rows: Rows, column: Column) -> tuple[Rows, Numbers]:
    """Add a column's counts to the rows as numbers, and refuse any that is not a count."""
    numbers = read_numbers(rows, column, source.roles.decimal, whole=True)
    withheld = source.roles.withheld
    if withheld and numbers.unread:
        check_marks(rows, numbers, *withheld)
    is_unread = numbers.unread and not withheld
    if is_unread or numbers.low < 0 or not numbers.whole:
        number = NUMBER.fill_null(0)
        fault = (number < 0) | (number % 1 != 0)
        numbers.refuse(rows, fault | NUMBER.is_null() if is_unread else fault, _NEEDS_PEOPLE)
    source.notes += numbers.notes
    return rows.having(numbers.added_to(rows.frame)), numbers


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
    found = rows.summarise(
        rows=nw.len(),
        people=everybody.sum(),
        zeros=rows.people_with(smallest == 0),
        small=rows.people_with(smallest.is_between(1, LARGEST_WITHHELD)),
        excessive=rows.people_with(smallest > everybody),
    )
    name = quoted(people.column.name)
    total = int(within_limit(found["people"] or 0))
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


def within_limit(people: int) -> int:
    if people > MAX_PEOPLE:
        raise InputError(f"The table holds {people:,.0f} people. The limit is {MAX_PEOPLE:,}.")
    return people


def unused_columns(source: Source) -> dict[str, str]:
    """Keys and names of the text columns that have no role. A total may hide in any of them."""
    header = source.table.header
    in_use = source.keys(name for _, name in source.roles.columns)
    unused = {}
    for name, (key, dtype) in zip(header, source.frame.collect_schema().items(), strict=True):
        is_text = dtype in (nw.String, nw.Categorical, nw.Enum)
        if is_text and key not in in_use and header.count(name) == 1:
            unused[key] = name
    return unused


def check_totals(column: Column, values: Values | None) -> list[str]:
    """Refuse values that add up others, and give notes on those that may."""
    values = values or {}
    refuse_totals(column.name, adding_up(values))
    everybody = sum(values.values())
    notes = []
    for raw, people in values.items():
        holds_half = isinstance(raw, str) and len(values) > 3 and 2 * people == everybody
        if is_total(raw) or holds_half:
            notes.append(
                f"In {quoted(column.name)}, {quoted(raw)} is read as a group. If it is a total, "
                f"give {leaving_out(column.name, [raw])}."
            )
    return notes
