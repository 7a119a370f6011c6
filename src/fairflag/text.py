"""Users' values as text: to compare, and to show where they must stay text."""

import datetime
import math
import numbers
import re
import unicodedata
from array import array
from collections.abc import Iterable
from decimal import Decimal

MISSING = "(missing)"  # How a missing value is shown, and may be typed back.
EXACT_INTEGERS = 2**53  # Below this, a float holds every whole number exactly.
LONGEST_QUOTATION = 60  # Characters of a user's text in a message.
_FLOAT32_DIGITS = 6  # Any decimal of this many digits survives single precision.
_FLOAT32_LIMIT = 1e38
_PADDING = "\0\u200b\ufeff"  # Invisible, but not white space to `str.strip`.
# Engines differ in what they take for a space, so it is spelled out for them.
MARGINS = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff"
# Curly quotes and dashes become plain ones, and padding is dropped.
_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", _PADDING
)
# Control characters, the marks that reorder the text around them, and those of `errors.mention`.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufdd0\ufdd1]")


def printable(text: str, *, keep_lines: bool = False) -> str:
    r"""Spell out the characters that a terminal or a page would act on.

    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    lines = text.split("\n") if keep_lines else [text]
    return "\n".join(_UNSAFE.sub(_escaped, line) for line in lines)


def _escaped(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def as_text(value: object) -> str | None:
    """Write a value as a text file would hold it. A blank or NaN is None.

    >>> [as_text(value) for value in (" F ", 2.0, 0.5, "", float("nan"))]
    ['F', '2', '0.5', None, None]
    """
    if isinstance(value, str):
        text = value.encode(errors="backslashreplace").decode()  # Polars takes no lone surrogate.
        composed = unicodedata.normalize("NFC", text)
        return composed.strip().strip(_PADDING).strip() or None
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, numbers.Integral):
        return _fraction_as_text(value)
    return None if value is None else str(value)


def _fraction_as_text(value: numbers.Real | Decimal) -> str | None:
    number = float(value)
    if math.isnan(number):
        return None
    if abs(number) < EXACT_INTEGERS and number.is_integer():
        return str(int(number))
    # Single precision arrives widened, so that 0.1 would show as 0.10000000149011612.
    short = float(f"{number:.{_FLOAT32_DIGITS}g}")
    if abs(short) < _FLOAT32_LIMIT:
        [widened] = array("f", [short])
        if widened == value:
            return repr(short)
    return str(value)


def fold(text: str) -> str:
    """What is left of a name when case, spacing and typography are set aside."""
    plain = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(plain.casefold().split())


def quoted(text: str) -> str:
    """Set a user's text apart in a message, cut short if it is long."""
    if len(text) > LONGEST_QUOTATION:
        text = text[: LONGEST_QUOTATION - len("...")] + "..."
    return printable(f"'{text}'")


def listed(items: Iterable[str], last: str = "and", most: int | None = 12) -> str:
    """Join `items` as a sentence does, counting those beyond the first `most`.

    >>> listed("abc", "or"), listed("abcde", most=2)
    ('a, b or c', 'a, b and 3 more')
    """
    words = list(items)
    if most is not None and len(words) > most + 1:  # "1 more" is no shorter than the item.
        words[most:] = [f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(number: int, singular: str, plural: str = "") -> str:
    """A count with its noun.

    >>> counted(1, "person", "people"), counted(1200, "flag")
    ('1 person', '1,200 flags')
    """
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural or singular + 's'}"
