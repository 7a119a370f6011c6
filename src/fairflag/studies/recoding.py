"""Write the settings that name and merge a column's values, or join tick-box columns into one."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from fairflag.columns.answers import read_truth
from fairflag.errors import InputError
from fairflag.settings.conditions import (
    condition_text,
    parse_conditions,
    parse_derivations,
    split_missing,
)
from fairflag.settings.inputs import InputSettings
from fairflag.studies.overview import ColumnOverview, overview
from fairflag.text import fold, quoted

MOST_JOINED = 30  # Each pair of columns is tested for people who have both.
SEVERAL = "More than one"
NONE = "None of these"


@dataclass(frozen=True)
class Recoding:
    """What becomes of one column's values. Those whose `names` are the same are merged."""

    column: str
    names: Mapping[str, str] = field(default_factory=dict)
    missing: Collection[str] = ()

    @classmethod
    def read(cls, column: str, values: Sequence[str], keywords: Mapping[str, Any]) -> "Recoding":
        """What the `keywords` do to these values."""
        merged = dict(filter(None, (_merge(rule, column) for rule in keywords.get("derive", ()))))
        labels = _entry(keywords.get("value_labels", {}), column) or {}
        names = {}
        for value in values:
            merged_name = _entry(merged, value)
            if name := _entry(labels, merged_name or value) or merged_name:
                names[value] = name
        words = InputSettings(missing=keywords.get("missing")).missing_in(column, general=False)
        return cls(column, names, [value for value in values if fold(value) in map(fold, words)])

    def applied_to(self, keywords: Mapping[str, Any], values: Sequence[str]) -> dict[str, Any]:
        """The `derive`, `value_labels` and `missing` that do this to the listed `values`.

        A name that one value has to itself is only a label, and so changes no figure.

        Examples
        --------
        >>> names = {"WH": "Hispanic", "BH": "Hispanic", "W": "White"}
        >>> changes = Recoding("race", names, ["U"]).applied_to({}, ["W", "WH", "BH", "U"])
        >>> changes["derive"]
        ['race=Hispanic if race=WH', 'race=Hispanic if race=BH']
        >>> changes["value_labels"], changes["missing"]
        ({'race': {'W': 'White'}}, ['race=U'])
        """
        column = self.column
        listed = set(map(fold, values))
        rules = []
        for rule in keywords.get("derive", ()):
            merge = _merge(rule, column)
            if not merge or fold(merge[0]) not in listed:
                rules.append(rule)
        missing = [
            text
            for text in keywords.get("missing", ())
            if not _is_about(text, column) or fold(split_missing(text)[1]) not in listed
        ]
        missing += [f"{column}={value}" for value in self.missing]

        kept = [value for value in values if value not in self.missing]
        holders = Counter(fold(self.names.get(value, value)) for value in kept)
        # A column has one list of rules, so a value that a rule gave cannot be merged by another.
        can_merge = without_column(rules, column) == rules
        own_labels = {}
        for value in kept:
            name = self.names.get(value, value)
            if name != value and (holders[fold(name)] == 1 or not can_merge):
                own_labels[value] = name
            elif name != value:
                tested = condition_text(column, "=", value)
                rules.append(f"{condition_text(column, '=', name)} if {tested}")
        labels = keywords.get("value_labels", {})
        labels = {name: each for name, each in labels.items() if fold(name) != fold(column)}
        if own_labels:
            labels[column] = own_labels
        return {"derive": rules, "value_labels": labels, "missing": missing}


def before_recoding(settings: InputSettings, column: str) -> InputSettings:
    """The settings under which a column shows all the values that a `Recoding` starts from."""
    return settings.replaced(
        where=[
            text
            for text in settings.where
            if fold(parse_conditions([text])[0].column) != fold(column)
        ],
        derive=[rule for rule in settings.derive if not _merge(rule, column)],
        missing=[text for text in settings.missing if not _is_about(text, column)],
    )


def without_column(rules: Sequence[str], column: str) -> list[str]:
    """The rules of `derive` that make other columns than this one."""
    return [rule for rule in rules if fold(parse_derivations([rule])[0].column) != fold(column)]


def joining_rules(
    data: Any, settings: InputSettings, name: str, columns: Sequence[str]
) -> list[str]:
    """Rules of `derive` for a new column, which says which of some yes-or-no columns is ticked.

    Examples
    --------
    >>> table = {"race_black": [1, 0, 1, 0], "race_white": [0, 1, 1, 0]}
    >>> for rule in joining_rules(table, InputSettings(), "race", list(table)):
    ...     print(rule)
    race=More than one if race_black=1 and race_white=1
    race=black if race_black=1
    race=white if race_white=1
    race=None of these
    """
    every_row = settings.replaced(where=None)
    table = overview(data, every_row)
    if not 2 <= len(columns) <= MOST_JOINED:
        raise InputError(f"Tick from 2 to {MOST_JOINED} columns to join.")
    if not name.strip():
        raise InputError("Give the new column a name.")
    if table.column(name):
        raise InputError(f"The table already has a column {quoted(name)}. Choose another name.")

    ticks = {column: _ticks(column, table.column(column)) for column in columns}
    pairs = [
        f"{first} and {second}"
        for one, other in combinations(columns, 2)
        for first in ticks[one]
        for second in ticks[other]
    ]
    if not table.is_sample:
        pairs = _those_that_occur(data, every_row, name, pairs)
    # The first rule that holds wins, so without these a second tick would go unseen.
    rules = [f"{condition_text(name, '=', SEVERAL)} if {pair}" for pair in pairs]
    for column, value in zip(columns, _without_shared_start(columns), strict=True):
        rules += [f"{condition_text(name, '=', value)} if {tick}" for tick in ticks[column]]
    # A row with a gap and no tick stays missing.
    with_gaps = (column for column in columns if _has_gaps(table.column(column)))
    are_filled = " and ".join(condition_text(column, "!=", "") for column in with_gaps)
    rest = condition_text(name, "=", NONE)
    return [*rules, f"{rest} if {are_filled}" if are_filled else rest]


def _ticks(name: str, column: ColumnOverview | None) -> list[str]:
    """A condition for each way in which the column says yes."""
    if column is None or column.kind != "yes or no":
        raise InputError(f"The column {quoted(name)} holds something other than yes and no.")
    return [condition_text(name, "=", value) for value, _ in column.commonest if read_truth(value)]


def _has_gaps(column: ColumnOverview | None) -> bool:
    """In a column that never says no, an empty cell is how it does so."""
    assert column is not None
    says_no = any(read_truth(value) is False for value, _ in column.commonest)
    return says_no and column.missing > 0


def _those_that_occur(
    data: Any, settings: InputSettings, name: str, conditions: Sequence[str]
) -> list[str]:
    trial = [
        f"{condition_text(name, '=', str(place))} if {condition}"
        for place, condition in enumerate(conditions)
    ]
    found = overview(data, settings.replaced(derive=[*settings.derive, *trial])).column(name)
    if found is None or found.distinct > len(found.commonest):
        return list(conditions)
    return [conditions[place] for place in sorted(int(value) for value, _ in found.commonest)]


def _without_shared_start(columns: Sequence[str]) -> list[str]:
    """The names without whole words that all begin with, such as ``race_``."""
    shared = os.path.commonprefix(list(columns))  # noqa: RUF071 - These are no paths.
    length = max(shared.rfind(mark) for mark in "_ .:=-") + 1
    return [column[length:] or column for column in columns]


def _merge(rule: str, column: str) -> tuple[str, str] | None:
    """The old and the new value, if the rule does nothing but replace one value of this column."""
    [derivation] = parse_derivations([rule])
    [(new, conditions)] = derivation.rules
    if fold(derivation.column) != fold(column) or len(conditions) != 1 or not new:
        return None
    [(tested, sign, [old])] = conditions
    return (old, new) if sign == "=" and fold(tested) == fold(column) else None


def _is_about(missing: str, column: str) -> bool:
    return fold(split_missing(missing)[0]) == fold(column)


def _entry(entries: Mapping[str, Any], key: str) -> Any:
    return next((entry for name, entry in entries.items() if fold(name) == fold(key)), None)
