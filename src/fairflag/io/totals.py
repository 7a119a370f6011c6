"""Tell the totals and footers of a report from people, who may have a value named Total too."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fairflag.errors import InputError
from fairflag.text import fold, quoted

TextRows = Sequence[Sequence[str]]

COUNTED_TWICE = "That row adds up others, whose people would be counted twice. Delete it."
NEARLY = 0.9  # Published counts are rounded, so a total can fall short of its parts.

_SUM = r"(totals?|totaal|totale|totalt|gesamt|insgesamt|summe|summa|sum):?"
_TOTAL = re.compile(rf"(grand |sub-? ?)?{_SUM}")
_EVERYONE = re.compile(r"\(?(all|alle|alla|both|overall|everyone|any)\b.*|total .*")
_SUMMARY = re.compile(r"(grand )?(total|sum|average|mean)\b")
_FIGURE = re.compile(r"[\W\d]*")


def is_total(value: object) -> bool:
    """Whether this is how a report names a row that adds up others."""
    return isinstance(value, str) and _TOTAL.fullmatch(fold(value)) is not None


def adding_up(values: Mapping[Any, int]) -> list[str]:
    """The values in a table of counts whose names and people both say that they are totals.

    >>> adding_up({"F": 60, "M": 40, "All": 100}), adding_up({"None": 60, "Part": 9, "Total": 4})
    (['All'], [])
    """
    names = {raw: fold(raw) for raw in values if isinstance(raw, str)}
    people: Counter[str] = Counter()
    for raw, name in names.items():
        if is_total(name) or _EVERYONE.fullmatch(name):
            people[name] += values[raw]
    parts = [count for raw, count in values.items() if names.get(raw) not in people]

    def adds_up(name: str) -> bool:
        if not is_total(name):  # "All other" is a value like any, unless the sum is exact.
            return abs(people[name] - sum(parts)) <= sum(parts) / 1000
        return not re.fullmatch(_SUM, name) or people[name] >= NEARLY * sum(parts)

    found = {name for name in people if len(parts) > 1 and adds_up(name)}
    return [raw for raw, name in names.items() if name in found]


def refuse_footer(last: Sequence[str], others: TextRows, where: Callable[[], str]) -> None:
    """Refuse a last row that is a summary or a note. `others` are some of the rows above it."""
    filled = {place: cell.strip() for place, cell in enumerate(last) if cell.strip()}
    if not filled:
        return

    def is_personal(place: int) -> bool:
        """Whether a cell holds one of several words that people above have too."""
        seen = _column(others, place)
        return len(seen) > 1 and filled[place] in seen and not _FIGURE.fullmatch(filled[place])

    first, *rest = filled
    label, width = filled[first], max(map(len, others), default=0)
    if label in _column(others, first):
        return
    has_gaps = len(filled) < width
    is_summary = is_total(label) or (has_gaps and _SUMMARY.match(fold(label)))
    if is_summary and (has_gaps or not any(map(is_personal, rest))):
        raise InputError(
            f"{where()}: the last row starts with {quoted(label)}, so it sums up the others and is "
            "not a person. Delete it."
        )
    is_wordy = re.search(r"[\s:]", label) or (width > 3 and not _FIGURE.fullmatch(label))
    if has_gaps and not (first or rest) and is_wordy:
        raise InputError(
            f"{where()}: the last row holds only {quoted(label)}, so it looks like a note and not "
            "a person. Delete it."
        )


def _column(rows: TextRows, place: int) -> set[str]:
    return {row[place].strip() for row in rows if place < len(row)}
