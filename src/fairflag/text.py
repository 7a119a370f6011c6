"""Keep users' text as text wherever it is shown."""

import re

# Control characters, and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, *, keep_lines: bool = False) -> str:
    r"""Spell out the characters that a terminal or a page would act on.

    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    lines = text.split("\n") if keep_lines else [text]
    return "\n".join(_UNSAFE.sub(lambda found: ascii(found[0])[1:-1], line) for line in lines)
