"""Put users' values and groups into words that cannot be read two ways."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from fairflag.cells import Attribute
from fairflag.text import printable

Conditions = Mapping[str, Sequence[str | None]]

MISSING = "(missing)"
LONGEST_TEXT = 120
_READS_AS_SEVERAL = re.compile(r"""[,;"]| (or|and|through) |^(not|anything) |^\s*$""")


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


def listed(items: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """Join `items` as a sentence does, counting those beyond the first `most`.

    >>> listed("abc", "or"), listed("abcde", most=2)
    ('a, b or c', 'a, b and 3 more')
    """
    words = list(items)
    if most is not None and len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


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
    group: Conditions, excepted: bool = False, attributes: Sequence[Attribute] = ()
) -> str:
    """A group as the subject of a sentence. Everyone except a box is an OR of conditions.

    >>> describe_people({"sex": ["M"], "job": ["yes"]}, True, [Attribute("sex", ("F", "M"))])
    'people whose sex is F, or whose job is not yes'
    """
    joint = ", or whose " if excepted else " and whose "
    return "people whose " + joint.join(_conditions(group, attributes, 3, negated=excepted))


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
    if attribute is None:
        terms = [_quoted(value) for value in values]
        return _none_of(terms, most) if negated else listed(terms, "or", most)
    named = set(values)
    allowed = [value for value in attribute.values if (value in named) != negated]
    refused = [value for value in attribute.values if (value in named) == negated]
    any_of, none_of = (_terms(attribute, side) for side in (allowed, refused))
    if none_of and len(any_of) > max(2, len(none_of)):
        return _none_of(none_of, most)
    return listed(any_of, "or", most)


def _terms(attribute: Attribute, values: Sequence[str | None]) -> list[str]:
    """The `values`, with three or more neighbouring ranges named by their ends."""
    chosen, ranges = set(values), attribute.values[: attribute.ordered]
    terms: list[str] = []
    for inside, run in groupby(ranges, chosen.__contains__):
        words = [_quoted(value) for value in run if inside]
        terms += [f"{words[0]} through {words[-1]}"] if len(words) > 2 else words
    return terms + [_quoted(value) for value in values if value not in ranges]


def _none_of(terms: Sequence[str], most: int | None) -> str:
    return ("not " if len(terms) == 1 else "anything but ") + listed(terms, "or", most)


def _quoted(value: str | None) -> str:
    text = text_of(value)
    return f'"{text}"' if value is not None and _READS_AS_SEVERAL.search(value) else text
