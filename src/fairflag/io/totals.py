"""Tell the totals and footers of a report from people, who may have a value named Total too."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fairflag.errors import mention
from fairflag.io.rows import bad_values
from fairflag.text import as_text, fold, quoted

TextRows = Sequence[Sequence[str]]

NEARLY = 0.9  # Published counts are rounded, so a total can fall short of its parts.
MOST_LEVELS = 4
FEWEST_IN_A_SUBTOTAL = 100  # Smaller numbers add up by chance.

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
        # Beside regions and their districts, the other values hold everybody twice.
        levels = range(1, min(MOST_LEVELS, len(parts) // 2) + 1)
        slack = sum(parts) / (1000 if "other" in name else 100)  # "All other" is a value like any.
        if any(abs(level * people[name] - sum(parts)) <= slack for level in levels):
            return True
        return is_total(name) and (
            not re.fullmatch(_SUM, name) or people[name] >= NEARLY * sum(parts)
        )

    found = {name for name in people if len(parts) > 1 and adds_up(name)}
    found |= _subtotals({name: values[raw] for raw, name in names.items()})
    return [raw for raw, name in names.items() if name in found]


def _subtotals(people: Mapping[str, int]) -> set[str]:
    """Names such as "north total", and "north" where "north-1" and "north-2" add up to it."""
    parts: dict[str, list[int]] = {}
    for name, count in people.items():
        starts = [name[: edge.start()] for edge in re.finditer(r"[\W_]", name)]
        if known := [start for start in starts if start in people and not _FIGURE.fullmatch(start)]:
            parts.setdefault(known[-1], []).append(count)
    return {f"{name} total" for name in parts if people.get(f"{name} total") == people[name]} | {
        name
        for name, counts in parts.items()
        if len(counts) > 1 and sum(counts) == people[name] >= FEWEST_IN_A_SUBTOTAL
    }


def leaving_out(column: str, values: Sequence[Any]) -> str:
    """Mention the setting that leaves out the rows with these values."""
    return mention("where", [f"{column}!={as_text(value) or ''}" for value in values])


def refuse_totals(column: str, totals: Sequence[Any]) -> None:
    if totals:
        mend = leaving_out(column, sorted(totals))
        advice = f"That row adds up others, whose people would be counted twice. Give {mend}."
        raise bad_values(column, totals, advice)


class Ending(NamedTuple):
    """A table's `last` row, and some `others` above it. `place` names its line."""

    header: Sequence[str]
    last: Sequence[str]
    others: TextRows
    place: Callable[[], str]

    def cell(self, column: str) -> str:
        pairs = zip(self.header, self.last, strict=False)
        return next((cell for name, cell in pairs if fold(name) == fold(column)), "")

    @property
    def fault(self) -> str | None:
        """Why the last row is a summary or a note, if it is one."""
        filled = {place: cell.strip() for place, cell in enumerate(self.last) if cell.strip()}
        if not filled:
            return None

        def is_personal(place: int) -> bool:
            """Whether a cell holds one of several words that people above have too."""
            seen = _column(self.others, place)
            return len(seen) > 1 and filled[place] in seen and not _FIGURE.fullmatch(filled[place])

        first, *rest = filled
        label = filled[first]
        width = max(map(len, self.others), default=0)
        if label in _column(self.others, first):
            return None
        has_gaps = len(filled) < width
        is_summary = is_total(label) or (has_gaps and _SUMMARY.match(fold(label)))
        mend = f"Delete it, or give {leaving_out(self.header[first], [label])}."
        if is_summary and (has_gaps or not any(map(is_personal, rest))):
            return (
                f"starts with {quoted(label)}, so it sums up the others and is not a person. {mend}"
            )
        is_wordy = re.search(r"[\s:]|^\W+$", label) or (width > 3 and not _FIGURE.fullmatch(label))
        if has_gaps and not (first or rest) and is_wordy:
            return f"holds only {quoted(label)}, so it looks like a note and not a person. {mend}"
        return None


def _column(rows: TextRows, place: int) -> set[str]:
    return {row[place].strip() for row in rows if place < len(row)}
