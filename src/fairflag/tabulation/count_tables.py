"""Tables of counts: let each row stand for its people, and refuse rows that overlap."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from fairflag.columns.numerals import NUMBER, read_numbers
from fairflag.errors import InputError
from fairflag.io.rows import PEOPLE, Column, Rows, Values
from fairflag.io.totals import adding_up, is_total, leaving_out, refuse_totals
from fairflag.limits import MAX_PEOPLE
from fairflag.tabulation.source import Source
from fairflag.text import counted, quoted

_WITHHELD = (
    "It needs a whole number of people, 0 or more. If a small count was withheld, ask for it or "
    "for a coarser table: leaving such rows out would bias small groups' rates upwards."
)
_ZEROS = (
    "The table has counts of 0 and none from 1 to 9. If small counts were withheld and written "
    "as 0, rates of 0% and 100% are wrong."
)


def weigh(source: Source, rows: Rows, count: Column, hits: Column | None) -> Rows:
    """Weigh each row by its count. With `hits`, it becomes a flagged row and an unflagged one."""
    frame, counts = rows.frame, []
    for column in (count, hits) if hits else (count,):
        numbers = read_numbers(rows, column, source.roles.decimal, whole=True)
        if numbers.unread or numbers.low < 0 or not numbers.whole:
            fault = NUMBER.is_null() | (NUMBER < 0) | (NUMBER.fill_null(0) % 1 != 0)
            numbers.refuse(rows, fault, _WITHHELD)
        frame = numbers.added_to(frame)
        counts.append(nw.col(numbers.key))
        source.notes += numbers.notes
    people, last = counts[0], counts[-1]
    tests = {"zeros": last == 0, "few": last.is_between(1, 9), "over": last > people}
    found = rows.having(frame).summarise(
        rows=nw.len(), people=people.sum(), **{k: rows.people_with(v) for k, v in tests.items()}
    )
    total = int(within_limit(found["people"] or 0))
    if found["rows"] and not total:
        raise InputError(f"Every count in {quoted(count.name)} is 0, so there is nobody to audit.")
    if hits and found["over"]:
        raise InputError(
            f"{quoted(hits.name)} exceeds {quoted(count.name)} in {counted(found['over'], 'row')}. "
            "--count is everybody in the row, and --flagged-count those of them who were flagged."
        )
    source.counts = source.counts or [("Rows read", int(found["rows"]))]
    source.counts.append((f"People, adding up {quoted(count.name)}", total))
    source.doubtful_zeros = bool(found["zeros"] and not found["few"])
    source.notes += [_ZEROS] * source.doubtful_zeros
    people, last = people.cast(nw.Int64), last.cast(nw.Int64)
    parts = [{PEOPLE: people}]
    if hits:
        parts = [{PEOPLE: last, hits.key: nw.lit(1)}, {PEOPLE: people - last, hits.key: nw.lit(0)}]
    frame = nw.concat([frame.with_columns(**part) for part in parts]).filter(nw.col(PEOPLE) > 0)
    height = rows.height and rows.height * len(parts)
    return replace(rows, frame=frame, weighted=True, height=height)


def within_limit(people: int) -> int:
    if people > MAX_PEOPLE:
        raise InputError(f"The table holds {people:,.0f} people. The limit is {MAX_PEOPLE:,}.")
    return people


def unused_columns(source: Source) -> dict[str, str]:
    """Keys and names of the text columns that have no role. A total may hide in any of them."""
    header, taken = source.table.header, source.keys(name for _, name in source.roles.columns)
    return {
        key: name
        for name, (key, dtype) in zip(header, source.frame.collect_schema().items(), strict=True)
        if key not in taken
        and header.count(name) == 1
        and dtype in (nw.String, nw.Categorical, nw.Enum)
    }


def check_totals(column: Column, values: Values | None) -> list[str]:
    """Refuse values that add up others, and give notes on those that may."""
    refuse_totals(column.name, adding_up(values := values or {}))
    everybody = sum(values.values())
    return [
        f"In {quoted(column.name)}, {quoted(raw)} is read as a group. If it is a total, give "
        f"{leaving_out(column.name, [raw])}."
        for raw, people in values.items()
        if is_total(raw) or (isinstance(raw, str) and len(values) > 3 and 2 * people == everybody)
    ]
