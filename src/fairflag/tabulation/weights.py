"""Read sampling weights."""

import math

import narwhals.stable.v2 as nw

from fairflag.columns.numerals import NUMBER, read_numbers
from fairflag.designs.weighted import HEAVIEST, SQUARED_WEIGHT, WEIGHT
from fairflag.errors import InputError
from fairflag.io.rows import PEOPLE, Column, Rows
from fairflag.tabulation.source import Source
from fairflag.text import quoted


def with_weights(source: Source, rows: Rows, column: Column) -> Rows:
    """Give each row its people's `WEIGHT` and `SQUARED_WEIGHT`. A weight of 0 leaves it out."""
    numbers = read_numbers(rows, column, source.roles.decimal)
    if numbers.unread or numbers.low < 0:
        advice = "Every row needs a sampling weight, which is a number of 0 or more."
        numbers.refuse(rows, NUMBER.is_null() | (NUMBER < 0), advice)
    if numbers.high <= 0:
        raise InputError(f"No weight in {quoted(column.name)} is above 0.")
    source.notes += numbers.notes
    rows = rows.having(numbers.added_to(rows.frame))
    weight = nw.col(numbers.key)
    if numbers.low == 0:
        rows = _without_weightless(source, rows, weight)

    # A power of two changes no digit of a weight.
    scaled = weight * 2.0 ** math.floor(math.log2(HEAVIEST / numbers.high))
    people = nw.col(PEOPLE) if rows.weighted else 1
    columns = {
        WEIGHT: scaled.ceil().cast(nw.Int64) * people,
        SQUARED_WEIGHT: (scaled * scaled / HEAVIEST).ceil().cast(nw.Int64) * people,
    }
    return rows.having(rows.frame.with_columns(**columns))


def _without_weightless(source: Source, rows: Rows, weight: nw.Expr) -> Rows:
    found = rows.summarise(everyone=rows.people, weightless=rows.people_with(weight == 0))
    if not source.counts:
        source.counts.append(("Rows read", int(found["everyone"])))
    source.counts.append(("Left out: a weight of 0", int(found["weightless"])))
    return rows.having(rows.frame.filter(weight > 0))
