"""When two spellings are one value, which of them mean no value, and how values sort."""

import re
from collections.abc import Sequence

from fairflag.text import MISSING, as_text, fold

_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)[.,]00?")
GAP_PATTERN = r"na|n/a|nan|null|<na>|\(null\)|\\n|\?|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!)"


def value_key(text: str) -> str:
    """What the spellings of one value share.

    >>> value_key("FEMALE.") == value_key("female"), value_key("2.0") == value_key("2")
    (True, True)
    """
    key = fold(text)
    if whole := _WHOLE_WITH_POINT.fullmatch(key):
        return whole[1]
    ends_a_word = key[-2:-1].isalnum()  # Dots alone are a value.
    return key.removesuffix(".") if ends_a_word else key


def is_gap(text: str | None) -> bool:
    """Whether this is how a program writes "no value", where a decision or number belongs."""
    return text is None or re.fullmatch(GAP_PATTERN, fold(text)) is not None


def natural_order(text: str) -> tuple[list[tuple[int, float, str]], str]:
    """A sort key that puts "9 to 12" before "10 to 19"."""
    parts = re.split(r"(^-inf\b|(?:^-)?[0-9]+(?:\.[0-9]+)?)", fold(text).lstrip("(["))
    # Splitting on a group leaves the numbers in the odd places. They sort before words.
    key = [
        (0, float(part), "") if place % 2 else (1, 0.0, part)
        for place, part in enumerate(parts)
        if part
    ]
    return key, text


def category_key(value: object) -> str:
    """As `value_key`, but it survives a reader that took the text for a number or a Boolean.

    Model files hold these keys, so a change here needs a new version of their format.

    >>> [category_key(value) for value in ("007", 7.0, "TRUE", None)]
    ['7', '7', '1', '']
    """
    key = value_key(as_text(value) or "")
    if re.fullmatch(r"[+-]?[0-9]{1,15}(\.[0-9]*)?", key):
        return str(float(key) + 0.0).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(key, key)


def find_value(wanted: object, values: Sequence[str | None]) -> int | None:
    """The position of a value that a user named: as it is spelt, or else in another spelling.

    >>> [find_value(wanted, ("F", "2", None)) for wanted in ("f", 2.0, "(missing)", None, "x")]
    [0, 1, 2, 2, None]
    """
    text = as_text(wanted)
    if text in values:
        return values.index(text)
    if text is None:
        return None
    keys = [value and value_key(value) for value in values]
    if value_key(text) in keys:
        return keys.index(value_key(text))
    return find_value(None, values) if fold(text) == MISSING else None
