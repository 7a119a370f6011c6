"""Find the columns that a user named."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from fairflag.errors import InputError
from fairflag.text import fold, listed, quoted


def match_columns(
    wanted: Iterable[str], available: Sequence[str], source: str = "The table"
) -> list[str]:
    """Give each wanted column's name as the table spells it.

    Case and spacing do not matter. A name that is absent or stands twice is an `InputError`.

    Examples
    --------
    >>> match_columns(["sex"], ["ID", " Sex "])
    [' Sex ']
    """
    spellings = defaultdict(list)
    for name in available:
        spellings[fold(name)].append(name)
    matched = []
    for name in wanted:
        found = spellings.get(fold(name), [])
        if not found:
            raise InputError(
                f"{source} has no column {quoted(name)}. Its columns, nearest first: "
                f"{listed(map(quoted, _nearest_first(name, available)), most=30)}."
            )
        if len(found) > 1 and found.count(name) != 1:
            raise InputError(
                f"{source} has {len(found)} columns named {quoted(name)}. Rename all but one. "
                f"Its columns: {listed(map(quoted, _nearest_first(name, available)), most=30)}."
            )
        matched.append(name if name in found else found[0])
    return matched


def locate(wanted: Iterable[str], available: Sequence[str], source: str = "The table") -> list[int]:
    """As `match_columns`, but gives each column's position."""
    places = {name: place for place, name in enumerate(available)}
    return [places[name] for name in match_columns(wanted, available, source)]


def _nearest_first(name: str, available: Sequence[str]) -> list[str]:
    names = [" ".join(other.split()) for other in available if other.strip()]
    return sorted(names, key=lambda other: -SequenceMatcher(None, fold(name), fold(other)).ratio())
