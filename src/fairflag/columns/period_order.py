"""Put the labels of periods in the order of time, where the labels themselves settle it."""

import re
from collections.abc import Sequence
from typing import Any

from fairflag.columns.dates import YEAR, month_named
from fairflag.columns.spelling import natural_order
from fairflag.text import fold

_OPPOSITES = (("before", "after"), ("pre", "post"), ("old", "new"))
_LONGEST_CYCLE = 53  # Weeks, months and quarters start again at 1. Larger numbers only rise.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d)?")

# How months and seasons begin in some languages of Europe. They only suggest an answer.
_BEGINNINGS = {
    1: "jan|jän|ene|gen|sty",
    2: "feb|fév|fev|lut",
    3: "mar|mär|mrz|maa|mrt",
    4: "apr|avr|abr|kwi|spring|frühl|lente|printemps|primavera|vår",
    5: "may|mai|mei|mag|maj",
    6: "jun|juin|giu|cze",
    7: "jul|juil|lug|lip|summer|sommer|zomer|été|verano|estate",
    8: "aug|aoû|aou|ago|sie",
    9: "sep|set|wrz",
    10: "oct|okt|out|ott|paź|autumn|fall|herbst|herfst|automne|otoño|höst",
    11: "nov|lis",
    12: "dec|déc|dez|dic|des|gru",
}
_WINTER = "winter|hiver|invierno|inverno|vinter"


def own_order(labels: Sequence[str]) -> list[str] | None:
    """The labels in order, or None if they leave it open. They come as the file has them.

    Examples
    --------
    >>> own_order(["Q1 2020", "Q4 2019"]), own_order(["week 10", "week 9"])
    (['Q4 2019', 'Q1 2020'], ['week 9', 'week 10'])
    >>> own_order(["Q1-24", "Q4-23"]), own_order(["Nov", "Dec", "Jan"])
    (None, None)
    """
    if len(labels) < 2:
        return list(labels)
    if all(map(_PLAIN_NUMBER.fullmatch, labels)):
        return sorted(labels, key=float)
    for earlier, later in _OPPOSITES:
        for first, second in (labels, labels[::-1]) if len(labels) == 2 else ():
            if earlier in fold(first) and fold(first).replace(earlier, later) == fold(second):
                return [first, second]

    templates, numbers = zip(*map(_template, labels), strict=True)
    if len(set(templates)) > 1 or len(set(numbers)) < len(labels):
        return None
    times = dict(zip(labels, map(_year_first, numbers), strict=True))
    if None in times.values():
        return None
    ordered = sorted(labels, key=lambda label: times[label] or ())
    return None if _may_wrap(labels, ordered, numbers) else ordered


def _template(label: str) -> tuple[str, tuple[int, ...]]:
    """What is left of a label without its numbers and English months, and those numbers."""
    template = ""
    numbers = []
    for token in re.findall(r"\d+|[^\W\d_]+", fold(label)):
        if token.isdecimal() or month_named(token):
            numbers.append(int(token) if token.isdecimal() else month_named(token))
            template += "#" if token.isdecimal() else "@"
        else:
            template += token
    return template, tuple(numbers)


def _year_first(numbers: tuple[int, ...]) -> tuple[int, ...] | None:
    """Several numbers can be ordered only if one of them is surely the year."""
    is_year = [re.fullmatch(YEAR, str(number)) is not None for number in numbers]
    if len(numbers) == 1 or (numbers and is_year[0]):
        return numbers
    return numbers[::-1] if is_year == [False, True] else None


def _may_wrap(
    labels: Sequence[str], ordered: Sequence[str], numbers: Sequence[tuple[int, ...]]
) -> bool:
    """Whether months or the like, with no year, may run across the end of one."""
    if len(numbers[0]) > 1 or max(numbers)[0] > _LONGEST_CYCLE:
        return False
    present = {number for (number,) in numbers}
    is_month = "@" in _template(labels[0])[0]
    if is_month and {1, 12} <= present and len(present) < 12:
        return True
    # The file starts in the middle and comes round again, as a school year does.
    start = ordered.index(labels[0])
    return start > 0 and len(labels) > 2 and list(labels) == [*ordered[start:], *ordered[:start]]


def likely_orders(labels: Sequence[str]) -> list[list[str]]:
    """Orders to suggest, by what may be a year and a month. Winter may open a year or close it."""
    return [
        sorted(labels, key=lambda label: _likely_time(label, winter, year_place))
        for year_place in (-1, 0)
        for winter in (0, 13)
    ]


def _likely_time(label: str, winter: int, year_place: int) -> tuple[Any, ...]:
    text = fold(label)
    beginnings = {**_BEGINNINGS, winter: _WINTER}
    months = (month for month, start in beginnings.items() if re.search(rf"\b({start})", text))
    numbers = re.findall(r"\d+", text)
    years = [number for number in numbers if re.fullmatch(YEAR, number)]
    years = years or [number for number in numbers if len(number) == 2] or ["0"]
    return int(years[year_place]), next(months, 0), natural_order(label)
