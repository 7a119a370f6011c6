"""Check what a user says about a column: its cuts, its decimal mark, and values by name."""

import math
from collections.abc import Iterable
from typing import Any

from fairflag.errors import InputError
from fairflag.text import as_text, fold

Cuts = tuple[float, ...] | None


def parse_values(values: Any) -> tuple[str, ...]:
    """One value or several, as text."""
    texts = [as_text(value) for value in as_list(values)]
    if None in texts:
        raise InputError("An empty value cannot be named in --flagged, --positive or --negative.")
    return tuple(text for text in texts if text is not None)


def parse_cuts(cuts: Any) -> Cuts:
    """Increasing cut points, or None to keep a column's values as categories."""
    if cuts is None or (isinstance(cuts, str) and fold(cuts) == "none"):
        return None
    try:
        points = [float(cut) for cut in (cuts.split(",") if isinstance(cuts, str) else cuts)]
    except (TypeError, ValueError):
        points = [math.nan]
    finite = [point for point in points if not math.isinf(point)]
    if not finite or any(map(math.isnan, finite)) or finite != sorted(set(finite)):
        raise InputError(
            f"--bins needs a list of increasing cut points, such as age=25,45,65, or zip=none to "
            f"keep categories. It got {cuts!r}."
        )
    return tuple(finite)


def parse_decimal(mark: Any) -> str:
    """The decimal mark, named or typed."""
    marks = {".": ".", "point": ".", ",": ",", "comma": ","}
    if str(mark) not in marks:
        raise InputError(f"--decimal is point or comma. It got {mark!r}.")
    return marks[mark]


def as_list(value: Any) -> list[Any]:
    """One value, several or none."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]
