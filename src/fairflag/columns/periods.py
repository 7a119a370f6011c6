"""Read a column of periods, or of dates with a unit, and put the periods in order."""

import re
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.categories import Categories, categorise
from fairflag.columns.dates import ANY_DATE, TIME, YEAR, month_in, read_periods_of
from fairflag.columns.grouping import Grouping
from fairflag.columns.spelling import is_gap, natural_order, value_key
from fairflag.errors import InputError, mention
from fairflag.io.rows import Column, Rows, Values
from fairflag.io.totals import adding_up, is_total, refuse_totals
from fairflag.limits import MAX_PERIODS
from fairflag.settings.roles import By
from fairflag.text import as_text, listed, quoted

_FORMS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}
_EARLY = re.compile(r"(?<![a-z])(before|pre|old|baseline|previous)(?![a-z])")


def read_periods(
    rows: Rows, column: Column, by: By, dtype: Any
) -> tuple[Rows, Categories, Grouping]:
    """Put each row's period in place of the column, as a number. Also give their names.

    The `Grouping` is that of the numbers. Rows with no period have the last of them.
    """
    key = column.key
    is_typed = rows.frame.collect_schema()[column.key] in (nw.Date, nw.Datetime)
    if is_typed:  # Far faster than writing each date as text.
        parts = nw.col(key).dt.year(), nw.col(key).dt.month(), nw.col(key).dt.day()
        year, month, day = (part.fill_null(0).cast(nw.Int32) for part in parts)
        digits = nw.when(year > 0).then(year * 10_000 + month * 100 + day)
        rows = rows.having(rows.frame.with_columns(digits.alias(key)))
    rows = rows.tidy([key])
    if (values := rows.values(key)) is None:
        days = nw.col(key).cast(nw.String).str.replace_all(TIME, "")
        rows = rows.having(rows.frame.with_columns(days))
        values = rows.values(key)
    periods = values is not None and _periods(column.name, values, by, dtype)
    if not periods or len(periods.values) > MAX_PERIODS:
        raise InputError(
            f"The column {quoted(column.name)} has more than {MAX_PERIODS} periods. If it holds "
            f"dates, give a longer unit, such as {mention('by', f'{column.name}:month')}."
        )
    places = {raw: at for at, raws in enumerate(periods.members) for raw in raws if raw is not None}
    numbers = range(len(periods.values))
    coded = nw.col(key).replace_strict(places, default=numbers[-1], return_dtype=nw.Int32)
    grouping = Grouping(column, Categories(tuple(map(str, numbers)), [[n] for n in numbers], []))
    return rows.having(rows.frame.with_columns(coded)), periods, grouping


def _periods(name: str, values: Values, by: By, dtype: Any) -> Categories:
    texts = {raw: text for raw in values if (text := as_text(raw)) and not is_gap(text)}
    if not texts:
        raise InputError(f"The column {quoted(name)} is empty, so there are no periods.")
    written = pl.Series(texts.values())
    # Jan 2020 has two parts, and is not the twentieth.
    dated = (written.str.contains(ANY_DATE) & written.str.contains(r"\W\w+\W")).sum()
    if not (by.unit or 2 * dated > len(texts) or dtype in (nw.Date, nw.Datetime)):
        refuse_totals(name, [*adding_up(values), *filter(is_total, values)])
        levels = by.order or getattr(dtype, "categories", sorted(texts.values(), key=_in_time))
        periods = categorise(name, values, levels, marks_are_gaps=True)
        if by.order and {*map(value_key, by.order)} != {*map(value_key, texts.values())}:
            known = listed(map(quoted, filter(None, periods.values)))
            raise InputError(f"{mention('by')} must list the values of {quoted(name)}: {known}.")
        return periods._replace(notes=[note for note in periods.notes if "merged" in note])
    each = read_periods_of(name, written, by.written, _FORMS[by.unit or "day"])
    names = dict(zip(texts, each, strict=True))
    members: dict[str | None, list[Any]] = {period: [] for period in sorted(set(names.values()))}
    for raw in values:
        members.setdefault(names.get(raw), []).append(raw)
    return Categories(tuple(members), list(members.values()), [])


def _in_time(text: str) -> tuple[Any, ...]:
    """A sort key for labels such as Q4 2019, Jan-20 and before."""
    month = month_in(text)
    years = re.findall(rf"(?<!\d)({YEAR})(?!\d)", text)
    numbers = re.findall(r"\d+", text) if month else []
    year = years[0][0] if years else numbers[-1] if numbers else 0
    return int(year), month, not _EARLY.search(text.lower()), natural_order(text)
