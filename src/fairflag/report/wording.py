"""Put users' values and groups into words that cannot be read two ways."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from fairflag.cells import Cells
from fairflag.columns.attribute import Attribute
from fairflag.columns.ranges import joined_range
from fairflag.report.figures import percent
from fairflag.report.vocabulary import words_for
from fairflag.text import MISSING, counted, listed, printable

Conditions = Mapping[str, Sequence[str | None]]

LONGEST_TEXT = 120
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


def flag_count(cells: Cells) -> str:
    """The line that reads the input back: how many were flagged, and of how many."""
    rows, flagged, words = int(cells.rows.sum()), int(cells.flagged.sum()), words_for(cells)
    counts, share = f"{flagged:,} of {rows:,}", percent(flagged, rows)
    if words.among:
        return f"{counts} {words.among} were {words.verb}: a {words.rate} of {share}."
    if cells.design.has_rates:
        return f"{counts} {words.verb} ({share})."
    return f"{counts} {words.verb}. The other {rows - flagged:,} are a random sample of everyone."


def describe_group(
    group: Conditions,
    excepted: bool = False,
    attributes: Sequence[Attribute] = (),
    *,
    most: int | None = 5,
) -> str:
    """A group as a label. Given `attributes`, it takes the shortest wording of each condition.

    >>> describe_group({"sex": ["F"], "race": ["A", None]})
    'sex is F and race is A or (missing)'
    >>> describe_group({"sex": ["M"]}, excepted=True)
    'everyone except where sex is M'
    """
    conditions = " and ".join(_conditions(group, attributes, most, negated=False))
    return f"everyone except where {conditions}" if excepted else conditions or "everyone"


def describe_people(
    group: Conditions,
    excepted: bool = False,
    attributes: Sequence[Attribute] = (),
    most: int = 3,
    people: str = "people",
    whose: str = "whose",
) -> str:
    """A group as the subject of a sentence. Everyone except a box is an OR of conditions.

    >>> describe_people({"sex": ["M"], "job": ["yes"]}, True, [Attribute("sex", ("F", "M"))])
    'people whose sex is F, or whose job is not yes'
    """
    conditions = _conditions(group, attributes, most, negated=excepted)
    if excepted:
        return f"{people} {whose} " + f", or {whose} ".join(conditions)
    has_lists = any(" or " in condition for condition in conditions)
    return f"{people} {whose} " + (
        f", and {whose} ".join(conditions) if has_lists else listed(conditions, most=None)
    )


def pooled(values: Sequence[tuple[str | None, bool]]) -> str:
    """Name a few values that share a line. Each comes with whether it is large enough to name.

    >>> pooled([("M", True), ("1 May 1990", False), (None, False)])
    'M or 2 other values'
    """
    named = [text_of(value) for value, is_large in values if is_large]
    named = named if len(named) < 4 else []
    others = [counted(left, "other value")] if (left := len(values) - len(named)) else []
    return listed([*named, *others], "or")


def scale_order(attribute: Attribute) -> list[int] | None:
    """The places of the values from low to high, or None if most have no number in them.

    >>> scale_order(Attribute("age", ("25 - 45", "Greater than 45", "Less than 25", None)))
    [2, 0, 1, 3]
    """
    texts = [value or "" for value in attribute.values]
    ranks = [-bool(_LOWEST.match(text)) if re.search(r"\d", text) else 1 for text in texts]
    is_scale = attribute.ordered or 2 * ranks.count(1) < len(ranks)
    return sorted(range(len(ranks)), key=ranks.__getitem__) if is_scale else None


def capitalised(sentence: str) -> str:
    """Raise the first letter, and leave the rest as the user typed it."""
    return sentence[:1].upper() + sentence[1:]


def _conditions(
    group: Conditions, attributes: Sequence[Attribute], most: int | None, negated: bool
) -> list[str]:
    known = {attribute.name: attribute for attribute in attributes}
    return [
        f"{text_of(name)} is {_allowed(values, known.get(name), most, negated)}"
        for name, values in group.items()
    ]


def _allowed(
    values: Sequence[str | None], attribute: Attribute | None, most: int | None, negated: bool
) -> str:
    if attribute is None or not set(values) <= set(attribute.values):
        terms = [_quoted(value, len(values) > 1) for value in values]
        return _none_of(terms, most) if negated else listed(terms, "or", most)
    named = set(values)
    allowed = [value for value in attribute.values if (value in named) != negated]
    refused = [value for value in attribute.values if (value in named) == negated]
    any_of = _terms(attribute, allowed)
    none_of, every_range = _terms(attribute, refused), attribute.ordered and refused == [None]
    if every_range or (len(any_of) > 2 and 0 < len(none_of) < len(any_of)):
        return _none_of(none_of, most)
    return listed(any_of, "or", most)


def _terms(attribute: Attribute, values: Sequence[str | None]) -> list[str]:
    """The `values`, with neighbouring ranges joined into one."""
    chosen, ranges = set(values), attribute.values[: attribute.ordered]
    runs = [list(run) for inside, run in groupby(ranges, chosen.__contains__) if inside]
    words = [value for value in attribute.values[attribute.ordered :] if value in chosen]
    several = len(runs) + len(words) > 1
    spans = [joined_range(text_of(run[0]), text_of(run[-1])) for run in runs]
    return spans + [_quoted(word, several) for word in words]


def _none_of(terms: Sequence[str], most: int | None) -> str:
    return ("not " if len(terms) == 1 else "anything but ") + listed(terms, "or", most)


def _quoted(value: str | None, among_several: bool) -> str:
    unclear = value is not None and (
        _READS_AS_SEVERAL.search(value) or (among_several and " " in value)
    )
    return f'"{text_of(value)}"' if unclear else text_of(value)
