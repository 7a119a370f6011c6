"""The small language of conditions on rows, such as ``age>=18``."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fairflag.errors import InputError, mention
from fairflag.text import fold, quoted

DATE_BOUND = r"\d{4}-\d\d(-\d\d)?"
_NUMBER_BOUND = r"[-+]?\d*\.?\d+(e[-+]?\d+)?"
_CONDITION = re.compile(
    r"""(?P<column>"[^"]+"|[^=<>]+?) \s* (?P<sign>!=|<>|[<>=]=?) \s*
        (?P<quote>["']?) (?P<value>.*) (?P=quote)""",
    re.VERBOSE,
)
_OTHER_SIGNS = {"==": "=", "<>": "!="}


class Condition(NamedTuple):
    """A `column`, one of = != < <= > >=, and `values`. Only = has several, as alternatives."""

    column: str
    sign: str
    values: tuple[str, ...]

    @property
    def is_comparison(self) -> bool:
        return self.sign not in ("=", "!=")

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{' or '.join(self.values)}"


def parse_conditions(texts: Iterable[str]) -> list[Condition]:
    """Read `where`. Comparisons come last, so that they never meet a total that is left out.

    >>> list(map(str, parse_conditions(["age>=18", "year=2019", "Year = 2020", "pay=>50K"])))
    ['year=2019 or 2020', 'pay=>50K', 'age>=18']
    """
    merged: dict[tuple[str, ...], Condition] = {}
    for condition in map(_parse_condition, texts):
        # Values given with = for one column are alternatives, and so share a key.
        own_values = () if condition.sign == "=" else condition.values
        key = (fold(condition.column), condition.sign, *own_values)
        earlier = merged.get(key, condition)
        values = dict.fromkeys([*earlier.values, *condition.values])
        merged[key] = earlier._replace(values=tuple(values))
    return sorted(merged.values(), key=lambda condition: condition.is_comparison)


def _parse_condition(text: str) -> Condition:
    if parts := _CONDITION.fullmatch(text):
        sign = _OTHER_SIGNS.get(parts["sign"], parts["sign"])
        condition = Condition(parts["column"].strip('"'), sign, (parts["value"],))
        is_bound = re.fullmatch(f"{_NUMBER_BOUND}|{DATE_BOUND}", parts["value"])
        if is_bound or not condition.is_comparison:
            return condition
    raise InputError(
        f"{mention('where')} takes COLUMN=VALUE or COLUMN!=VALUE, or compares with a number or a "
        f"date, as in age>=18 and day<2020-07-01. It got {quoted(text)}."
    )


def split_missing(text: str) -> tuple[str, str]:
    """The column and the word of ``age=999``. The column is empty for a bare ``999``."""
    parts = re.fullmatch(r"([^=<>]+?)\s*=\s*(.*)", text)
    return (parts[1], parts[2]) if parts else ("", text)
