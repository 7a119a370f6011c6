"""Read a column of periods, or of dates with a unit, and put the periods in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.answers import are_personal, list_values
from fairflag.columns.categories import Categories, categorise
from fairflag.columns.dates import (
    ANY_DATE,
    FORMS_BY_ORDER,
    TIME,
    date_digits,
    has_short_year,
    read_dates,
)
from fairflag.columns.grouping import Grouping
from fairflag.columns.period_order import likely_orders, own_order
from fairflag.columns.spelling import is_gap, value_key
from fairflag.errors import Choice, InputError, Question, mention
from fairflag.io.rows import Column, Rows, Values, bad_values
from fairflag.io.totals import is_total, leaving_out
from fairflag.limits import MAX_PERIODS
from fairflag.settings.roles import By
from fairflag.text import as_text, listed, quoted

_FORMS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}
_ORDER_WORDS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}


@dataclass(frozen=True)
class PeriodOptions:
    """`dtype` is the column's as the user gave it. `accepted` takes the file's order of labels.

    After a question is put to `ask`, reading goes on as if its first choice were the answer.
    """

    by: By
    dtype: Any
    ask: Callable[[Question], None]
    accepted: bool = False


def read_periods(
    rows: Rows, column: Column, options: PeriodOptions
) -> tuple[Rows, Categories, Grouping]:
    """Put each row's period in place of the column, as a number. Also give their names.

    The `Grouping` is that of the numbers. Rows with no period have the last of them.
    """
    key = column.key
    is_typed = rows.frame.collect_schema()[key] in (nw.Date, nw.Datetime)
    if is_typed:
        rows = rows.having(rows.frame.with_columns(date_digits(key).alias(key)))
    rows = rows.tidy([key])
    values = rows.values(key)
    if values is None:  # Without their times, moments may be few enough.
        days = nw.col(key).cast(nw.String).str.replace_all(TIME, "")
        rows = rows.having(rows.frame.with_columns(days))
        values = rows.values(key)
    if values is None:
        raise _too_many(column)

    texts = {raw: text for raw in values if not is_gap(text := as_text(raw)) and text}
    if not texts:
        raise InputError(f"The column {quoted(column.name)} is empty, so there are no periods.")
    if is_typed or options.by.unit or _are_dates(list(texts.values())):
        periods = _dated_periods(column, values, texts, options)
    else:
        periods = _labelled_periods(rows, column, values, options)
    if len(periods.values) > MAX_PERIODS:
        raise _too_many(column)

    places = {raw: at for at, raws in enumerate(periods.members) for raw in raws if raw is not None}
    numbers = range(len(periods.values))
    coded = nw.col(key).replace_strict(places, default=numbers[-1], return_dtype=nw.Int32)
    grouping = Grouping(column, Categories(tuple(map(str, numbers)), [[n] for n in numbers], []))
    return rows.having(rows.frame.with_columns(coded)), periods, grouping


def _too_many(column: Column) -> InputError:
    return InputError(
        f"The column {quoted(column.name)} has more than {MAX_PERIODS} periods. If it holds "
        f"dates, give a longer unit, such as {mention('by', f'{column.name}:month')}."
    )


def _are_dates(texts: Sequence[str]) -> bool:
    written = pl.Series(texts)
    has_three_parts = written.str.contains(r"\W\w+\W")  # Jan 2020 is not the twentieth.
    return bool((written.str.contains(ANY_DATE) & has_three_parts).sum() > len(texts) / 2)


def _dated_periods(
    column: Column, values: Values, texts: dict[Any, str], options: PeriodOptions
) -> Categories:
    written = pl.Series(texts.values())
    form = _FORMS[options.by.unit or "day"]
    orders = [options.by.written] if options.by.written else list(FORMS_BY_ORDER)
    readings = {order: read_dates(written, order) for order in orders}
    dates = min(readings.values(), key=pl.Series.null_count)
    if dates.has_nulls():
        advice = (
            "Periods by a unit need real dates, written one way, with any month's name in English."
        )
        raise bad_values(column.name, written.filter(dates.is_null()).sort().to_list(), advice)

    possible = {order: each for order, each in readings.items() if not each.has_nulls()}
    names = dates.dt.strftime(form)
    is_open = any((each.dt.strftime(form) != names).any() for each in possible.values())
    short_years = dates.filter([has_short_year(text) for text in written]).dt.year().sort()
    if not options.by.written and (is_open or len(short_years)):
        options.ask(_question_on_dates(column, options.by, possible))
    notes = []
    if len(short_years):
        years = " to ".join(map(str, dict.fromkeys([short_years[0], short_years[-1]])))
        notes.append(f"In {quoted(column.name)}, years of two digits are read as {years}.")

    period_of = dict(zip(texts, names, strict=True))
    members: dict[str | None, list[Any]] = {name: [] for name in names.unique().sort()}
    for raw in values:
        members.setdefault(period_of.get(raw), []).append(raw)
    return Categories(tuple(members), list(members.values()), notes)


def _question_on_dates(column: Column, by: By, readings: dict[str, pl.Series]) -> Question:
    choices = []
    for order, dates in readings.items():
        span = " to ".join(
            dates.sort().gather([0, -1]).dt.strftime("%B %Y").unique(maintain_order=True)
        )
        setting = by._replace(unit=by.unit or "day", written=order)
        choices.append(Choice(f"{_ORDER_WORDS[order]}, which gives {span}", {"by": str(setting)}))
    text = f"The dates in {quoted(column.name)} can be read in several ways. How are they written?"
    if len(choices) == 1:
        text = f"The years in {quoted(column.name)} have two digits. Are these the right ones?"
    return Question(column.name, text, tuple(choices))


def _labelled_periods(
    rows: Rows, column: Column, values: Values, options: PeriodOptions
) -> Categories:
    unordered = categorise(column.name, values, marks_are_gaps=True)
    labels = [label for label in unordered.values if label]
    if len(labels) > MAX_PERIODS:
        raise _too_many(column)
    if options.by.order:
        order: Sequence[str] = options.by.order
        if set(map(value_key, order)) != set(map(value_key, labels)):
            raise InputError(
                f"{mention('by')} must list the values of {quoted(column.name)}: "
                f"{list_values(values, hides_rare=True)}."
            )
    elif options.dtype == nw.Enum:
        order = options.dtype.categories
    else:
        order = _order_of_labels(column, values, _as_they_come(rows, column, labels), options)
    periods = categorise(column.name, values, order, marks_are_gaps=True)
    return periods._replace(notes=[note for note in periods.notes if "merged" in note])


def _as_they_come(rows: Rows, column: Column, labels: Sequence[str]) -> list[str]:
    """The labels in the order of their first rows. Other engines show only their opening rows."""
    if all(label.isdecimal() for label in labels):  # Their order is settled, so spare the pass.
        return list(labels)
    if rows.is_polars:
        raws = rows.frame.to_native().select(column.key).unique(maintain_order=True)
        firsts = rows.fetch(nw.from_native(raws)).to_series()
    else:
        firsts = rows.fetch(rows.head().frame.select(column.key)).to_series()
    keys = [value_key(as_text(raw) or "") for raw in firsts.unique(maintain_order=True)]
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return sorted(labels, key=lambda label: places.get(value_key(label), len(places)))


def _order_of_labels(
    column: Column, values: Values, labels: list[str], options: PeriodOptions
) -> list[str]:
    totals = [label for label in labels if is_total(label)]
    if totals and not options.accepted:
        text = f"In {quoted(column.name)}, is {quoted(totals[0])} a period, or a sum of the others?"
        choices = (
            Choice("It is a total: leave it out", leaving_out(column.name, totals)),
            Choice("It is a period, and the file has them in order", {"accept": [column.name]}),
        )
        options.ask(Question(column.name, text, choices))
        labels = [label for label in labels if label not in totals]
    order = own_order(labels)
    if order is not None:
        return order
    if options.accepted:
        return labels
    if are_personal(values):
        raise InputError(
            f"The column {quoted(column.name)} holds neither dates nor numbers, and many of its "
            f"values are rare. If they are periods, list them in order in {mention('by')}."
        )
    options.ask(_question_on_order(column, options.by, labels))
    return labels


def _question_on_order(column: Column, by: By, labels: list[str]) -> Question:
    orders = {tuple(labels): "As the file has them"}
    for likely in likely_orders(labels):
        orders.setdefault(tuple(likely), "As their names suggest")
    orders.setdefault(tuple(labels[::-1]), "The reverse of the file's order")
    choices = tuple(
        Choice(
            f"{how}: {listed(map(quoted, order), 'then')}", {"by": str(by._replace(order=order))}
        )
        for order, how in orders.items()
    )
    text = f"In which order did the periods in {quoted(column.name)} come, from the earliest?"
    return Question(column.name, text, choices)
