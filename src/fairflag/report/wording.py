"""Put users' values and groups into words that cannot be read two ways."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from fairflag.arguments import TOLERANCE
from fairflag.columns.attribute import Attribute
from fairflag.columns.ranges import joined_range
from fairflag.text import MISSING, counted, listed, printable

ValuesByName = Mapping[str, Sequence[str | None]]
"""A group: for each column that it names, the values allowed."""

RARE = "(rare)"  # Stands for a value that too few people hold to be named.
LONGEST_TEXT = 120
MOST_POOLED_NAMED = 3
_LOWEST = re.compile(r"less|fewer|under|below|younger|up to|<|\u2264", re.IGNORECASE)
_READS_AS_SEVERAL = re.compile(r"""[,;"]| (or|and) |^(not|anything) |^\s*$""")


def text_of(value: str | None) -> str:
    """One value or name, printable, and cut in the middle if it is very long.

    >>> text_of(None), text_of("(missing)")
    ('(missing)', '"(missing)"')
    """
    if value is None:
        return MISSING
    text = f'"{value}"' if value == MISSING else printable(value)
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}...{text[-half:]}"


def describe_group(
    group: ValuesByName,
    excepted: bool = False,
    attributes: Sequence[Attribute] = (),
    *,
    most: int | None = 5,
) -> str:
    """A group as conditions. Given `attributes`, it takes the shortest wording of each.

    >>> describe_group({"sex": ["F"], "race": ["A", None]})
    'sex is F and race is A or (missing)'
    >>> describe_group({"sex": ["M"]}, excepted=True)
    'everyone except where sex is M'
    """
    allowed = describe_values(group, attributes, most)
    conditions = " and ".join(f"{text_of(name)} is {allowed[name]}" for name in group)
    if excepted:
        return f"everyone except where {conditions}"
    return conditions or "everyone"


def describe_values(
    group: ValuesByName, attributes: Sequence[Attribute] = (), most: int | None = 5
) -> dict[str, str]:
    """The values that a group allows of each column, naming at `most` so many.

    >>> describe_values({"job": ["a", "b", "c"]}, [Attribute("job", ("a", "b", "c", "d"))])
    {'job': 'not d'}
    """
    known = {attribute.name: attribute for attribute in attributes}
    return {name: _allowed(values, known.get(name), most) for name, values in group.items()}


def pooled(values: Sequence[tuple[str | None, bool]]) -> str:
    """Name a few values that share a line. Each comes with whether it is large enough to name.

    >>> pooled([("M", True), ("1 May 1990", False), (None, False)])
    'M or 2 other values'
    """
    names = [text_of(value) for value, is_large in values if is_large]
    if len(names) > MOST_POOLED_NAMED:
        names = []
    if len(names) < len(values):
        names.append(counted(len(values) - len(names), "other value"))
    return listed(names, "or")


def scale_order(attribute: Attribute) -> list[int] | None:
    """The places of the values from low to high, or None if most have no number in them.

    >>> scale_order(Attribute("age", ("25 - 45", "Greater than 45", "Less than 25", None)))
    [2, 0, 1, 3]
    """
    lowest = []
    numbered = []
    others = []
    for place, value in enumerate(attribute.values):
        if value is None or not re.search(r"\d", value):
            others.append(place)
        elif _LOWEST.match(value):
            lowest.append(place)
        else:
            numbered.append(place)
    is_scale = attribute.ordered or len(others) < len(lowest) + len(numbered)
    return [*lowest, *numbered, *others] if is_scale else None


def capitalised(sentence: str) -> str:
    """Raise the first letter, and leave the rest as the user typed it."""
    return sentence[:1].upper() + sentence[1:]


def paragraph(*sentences: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences))


def origin_of_limit(tolerance: float) -> str:
    """Who chose the limit."""
    if tolerance == TOLERANCE:
        return "This is fairflag's default, which follows the four-fifths rule of thumb."
    return "This limit was chosen by whoever made this report."


def _allowed(values: Sequence[str | None], attribute: Attribute | None, most: int | None) -> str:
    """List the values, or those that are left out if that is shorter."""
    named = set(values)
    if attribute is None or not named.issubset(attribute.values):
        return listed(_quoted(values, among_several=len(values) > 1), "or", most)
    any_of = _terms(attribute, values)
    if len(any_of) <= 2 and not attribute.ordered:
        return listed(any_of, "or", most)
    left_out = [value for value in attribute.values if value not in named]
    none_of = _terms(attribute, left_out)
    is_every_range = attribute.ordered and left_out == [None]
    if is_every_range or (len(any_of) > 2 and 0 < len(none_of) < len(any_of)):
        opening = "not" if len(none_of) == 1 else "anything but"
        return f"{opening} {listed(none_of, 'or', most)}"
    return listed(any_of, "or", most)


def _terms(attribute: Attribute, values: Sequence[str | None]) -> list[str]:
    """The `values`, with neighbouring ranges joined into one."""
    chosen = set(values)
    ranges = attribute.values[: attribute.ordered]
    runs = [list(run) for is_chosen, run in groupby(ranges, chosen.__contains__) if is_chosen]
    spans = [joined_range(text_of(run[0]), text_of(run[-1])) for run in runs]
    others = dict.fromkeys(attribute.values[attribute.ordered :])
    words = [value for value in others if value in chosen]
    among_several = len(spans) + len(words) > 1
    return spans + _quoted(words, among_several)


def _quoted(values: Sequence[str | None], among_several: bool) -> list[str]:
    """Put all the values in quotation marks, if any could be taken for several, or for none."""
    is_unclear = any(
        _READS_AS_SEVERAL.search(value) or (among_several and " " in value)
        for value in values
        if value is not None
    )
    return [
        f'"{text_of(value)}"' if is_unclear and value not in (None, RARE) else text_of(value)
        for value in values
    ]
