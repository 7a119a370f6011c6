"""Values as text, and when two spellings are one value."""

import datetime
import math
import numbers
import re
import unicodedata
from array import array
from collections.abc import Iterable
from decimal import Decimal

from fairflag.text import printable

_PADDING = "\0\u200b\ufeff"
_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", _PADDING
)
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)[.,]00?")
GAP_PATTERN = r"na|n/a|nan|null|<na>|\\n|\?|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!)"


def as_text(value: object) -> str | None:
    """Write a value as a text file would hold it. A blank or NaN is None.

    >>> [as_text(value) for value in (" F ", 2.0, 0.5, "", float("nan"))]
    ['F', '2', '0.5', None, None]
    """
    if isinstance(value, str):
        text = value.encode(errors="backslashreplace").decode()  # Polars takes no lone surrogate.
        return unicodedata.normalize("NFC", text).strip().strip(_PADDING).strip() or None
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, numbers.Integral):
        if math.isnan(value):
            return None
        if abs(float(value)) < 2**53 and float(value).is_integer():
            return str(int(float(value)))
        # Single precision arrives widened, so that 0.1 would show as 0.10000000149011612.
        if abs(short := float(f"{float(value):.6g}")) < 1e38 and array("f", [short])[0] == value:
            return repr(short)
    return None if value is None else str(value)


def fold(text: str) -> str:
    """What is left of a name when case, spacing and typography are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold().split())


def value_key(text: str) -> str:
    """What the spellings of one value share.

    >>> value_key("FEMALE.") == value_key("female"), value_key("2.0") == value_key("2")
    (True, True)
    """
    key = fold(text)
    if whole := _WHOLE_WITH_POINT.fullmatch(key):
        return whole[1]
    return key.removesuffix(".") if key[-2:-1].isalnum() else key


def is_gap(text: str | None) -> bool:
    """Whether this is how a program writes "no value", where a decision or number belongs."""
    return text is None or re.fullmatch(GAP_PATTERN, fold(text)) is not None


def natural_order(text: str) -> tuple[list[tuple[int, float, str]], str]:
    """A sort key that puts "9 to 12" before "10 to 19"."""
    parts = re.split(r"(^-inf\b|(?:^-)?[0-9]+(?:\.[0-9]+)?)", fold(text).lstrip("(["))
    return [
        (0, float(part), "") if place % 2 else (1, 0.0, part)
        for place, part in enumerate(parts)
        if part
    ], text


def quoted(text: str) -> str:
    """Set a user's text apart in a message, cut short if it is long."""
    return printable(f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'")


def listed(items: Iterable[str], most: int = 12) -> str:
    """Join items for a message, leaving off the end of a long list."""
    shown = list(items)
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
