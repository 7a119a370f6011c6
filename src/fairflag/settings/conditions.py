"""The small language of conditions on rows, such as ``age>=18``, and of rules that use them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fairflag.errors import InputError, mention
from fairflag.text import fold, quoted

DATE_BOUND = r"\d{4}-\d\d(?:-\d\d)?"
_NUMBER_BOUND = r"[-+]?\d*\.?\d+(e[-+]?\d+)?"
_COLUMN = r'(?P<column>"[^"]+"|[^=<>~]+?)'
_VALUE = r"""(?P<quote>["']?)(?P<value>.*)(?P=quote)"""
_CONDITION = re.compile(rf"{_COLUMN}\s*(?P<sign>!=|<>|!?~|[<>=]=?)\s*{_VALUE}", re.DOTALL)
_ASSIGNMENT = re.compile(rf"{_COLUMN}\s*=\s*{_VALUE}")
_OTHER_SIGNS = {"==": "=", "<>": "!="}


class Condition(NamedTuple):
    """A `column`, one of = != ~ !~ < <= > >=, and `values`. Only = has several, as alternatives."""

    column: str
    sign: str
    values: tuple[str, ...]

    @property
    def is_comparison(self) -> bool:
        return self.sign[0] in "<>"

    @property
    def is_negated(self) -> bool:
        return self.sign[0] == "!"

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{' or '.join(self.values)}"


class Rule(NamedTuple):
    """Give a column this `value` where all the `conditions` hold. An empty value is missing."""

    value: str
    conditions: tuple[Condition, ...]


class Derivation(NamedTuple):
    """A `column` that `rules` make or recode. The first that holds wins."""

    column: str
    rules: tuple[Rule, ...]

    @property
    def tested_columns(self) -> list[str]:
        return [condition.column for rule in self.rules for condition in rule.conditions]


def parse_conditions(texts: Iterable[str]) -> list[Condition]:
    """Read `where`. Comparisons come last, so that they never meet a total that is left out.

    >>> list(map(str, parse_conditions(["age>=18", "year=2019", "Year = 2020", "pay=>50K"])))
    ['year=2019 or 2020', 'pay=>50K', 'age>=18']
    """
    merged: dict[tuple[str, ...], Condition] = {}
    for text in texts:
        condition = _parse_condition(text, "where")
        # Values given with = for one column are alternatives, and so share a key.
        own_values = () if condition.sign == "=" else condition.values
        key = (fold(condition.column), condition.sign, *own_values)
        earlier = merged.get(key, condition)
        values = dict.fromkeys([*earlier.values, *condition.values])
        merged[key] = earlier._replace(values=tuple(values))
    return sorted(merged.values(), key=lambda condition: condition.is_comparison)


def parse_derivations(texts: Iterable[str]) -> list[Derivation]:
    """Read `derive`. Columns come in the order of their first rules.

    >>> [hit] = parse_derivations(["hit=yes if found~guns and ammo and age>17", "hit=no"])
    >>> [(rule.value, list(map(str, rule.conditions))) for rule in hit.rules]
    [('yes', ['found~guns and ammo', 'age>17']), ('no', [])]
    """
    derivations: dict[str, Derivation] = {}
    for text in dict.fromkeys(texts):
        column, rule = _parse_rule(text)
        earlier = derivations.get(fold(column), Derivation(column, ()))
        if earlier.rules and not earlier.rules[-1].conditions:
            raise InputError(
                f"In {mention('derive')}, {quoted(text)} can never apply, since an earlier rule "
                "has no 'if' and takes every row. Put that one last."
            )
        derivations[fold(column)] = earlier._replace(rules=(*earlier.rules, rule))
    return list(derivations.values())


def condition_text(column: str, sign: str, value: str) -> str:
    """Write a condition, or a rule's assignment, so that it is read back as it is.

    >>> condition_text("a<b", "!=", "All"), condition_text("result", "=", "fined if seen")
    ('"a<b"!=All', 'result="fined if seen"')
    """
    if re.search(r"[=<>~]|!$| (if|and|or) ", column):
        column = f'"{column}"'
    if re.search(r"""^["'=]| if | (and|or) .*[=<>~]""", value):
        value = f'"{value}"'
    return f"{column}{sign}{value}"


def split_missing(text: str) -> tuple[str, str]:
    """The column and the word of ``age=999``. The column is empty for a bare ``999``."""
    parts = re.fullmatch(r"([^=<>]+?)\s*=\s*(.*)", text)
    return (parts[1], parts[2]) if parts else ("", text)


def _parse_condition(text: str, setting: str) -> Condition:
    if parts := _CONDITION.fullmatch(text):
        sign = _OTHER_SIGNS.get(parts["sign"], parts["sign"])
        condition = Condition(parts["column"].strip('"'), sign, (parts["value"],))
        if condition.is_comparison:
            is_whole = re.fullmatch(f"{_NUMBER_BOUND}|{DATE_BOUND}", parts["value"]) is not None
        else:
            is_whole = bool(parts["value"]) or "~" not in sign  # Any text contains the empty one.
        if is_whole:
            return condition
    raise InputError(
        f"{mention(setting)} takes COLUMN=VALUE or COLUMN!=VALUE, COLUMN~TEXT for 'contains', or "
        "compares with a number or a date, as in age>=18 and day<2020-07-01. It got "
        f"{quoted(text)}."
    )


def _parse_rule(text: str) -> tuple[str, Rule]:
    assignment, *tests = _split_on("if", text, most=1)
    parts = _ASSIGNMENT.fullmatch(assignment)
    if not parts or assignment.endswith(" if"):
        raise InputError(
            f"{mention('derive')} takes COLUMN=VALUE if CONDITION, such as "
            f"'hit=yes if weapon=Y', or COLUMN=VALUE for the rest. It got {quoted(text)}."
        )
    conditions = _split_conditions(tests[0]) if tests else []
    parsed = tuple(_parse_condition(condition, "derive") for condition in conditions)
    return parts["column"].strip('"'), Rule(parts["value"], parsed)


def _split_conditions(text: str) -> list[str]:
    conditions: list[str] = []
    for piece in _split_on("and", text):
        if conditions and not _CONDITION.fullmatch(piece):  # As in "White and Asian".
            conditions[-1] += f" and {piece}"
        else:
            conditions.append(piece)
    for condition in conditions:
        if any(map(_CONDITION.fullmatch, _split_on("or", condition)[1:])):
            raise InputError(
                f"In {mention('derive')}, write a rule for each side of the 'or' in {quoted(text)}."
            )
    return conditions


def _split_on(word: str, text: str, most: int = 0) -> list[str]:
    """Split at a word, except between double quotes, which leave an odd number of them to come."""
    pieces = re.split(rf' {word} (?=[^"]*(?:"[^"]*"[^"]*)*$)', text, maxsplit=most)
    return [piece.strip() for piece in pieces]
