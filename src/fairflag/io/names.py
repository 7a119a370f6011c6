"""Find the columns that a user named."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from fairflag.errors import InputError
from fairflag.text import fold, listed, quoted

MOST_NAMES_LISTED = 30  # About four lines of a terminal.


class NoSuchColumn(InputError):
    """The column of this `name` is not among those `available`."""

    def __init__(self, message: str, name: str, available: Sequence[str]) -> None:
        super().__init__(message)
        self.name = name
        self.available = available

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        """Another process gets the message alone."""
        return InputError, (self.message,)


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
            message = (
                f"{source} has no column {quoted(name)}. Its columns, nearest first: "
                f"{_nearest_first(name, available)}."
            )
            raise NoSuchColumn(message, name, available)
        # Between "Age" and "age", the exact spelling decides.
        if len(found) > 1 and found.count(name) != 1:
            raise InputError(
                f"{source} has {len(found)} columns named {quoted(name)}. Rename all but one. "
                f"Its columns: {_nearest_first(name, available)}."
            )
        matched.append(name if name in found else found[0])
    return matched


def locate(wanted: Iterable[str], available: Sequence[str], source: str = "The table") -> list[int]:
    """As `match_columns`, but gives each column's position."""
    places = {name: place for place, name in enumerate(available)}
    return [places[name] for name in match_columns(wanted, available, source)]


def _nearest_first(name: str, available: Sequence[str]) -> str:
    def likeness(other: str) -> float:
        return SequenceMatcher(None, fold(name), fold(other)).ratio()

    names = [" ".join(other.split()) for other in available if other.strip()]
    names.sort(key=likeness, reverse=True)
    return listed(map(quoted, names), most=MOST_NAMES_LISTED)
