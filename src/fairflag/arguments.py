"""The defaults that every command shares, and the checks on arguments.

A check is given a name to show, such as ``n_neighbors``, or the `mention` of a setting.
"""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

from fairflag.errors import InputError, mention

TOLERANCE = 1.25
CONFIDENCE = 0.95
MIN_GROUP = 10
CONTAMINATION = 0.05


def check_number(name: str, value: Any, fits: Callable[[float], bool], allowed: str) -> float:
    """Refuse anything but a finite number that `fits`. `allowed` says that in words."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and abs(value) < math.inf and fits(value)):
        raise InputError(f"{name} must be {allowed}. Got {value!r}.")
    # Single precision would widen 0.8 to 0.800000011920929.
    return float(str(value) if hasattr(value, "dtype") else value)


def check_whole(name: str, value: Any, least: int = 1, most: int = 2**128) -> int:
    span = f"from {least} to {most:,}" if most < 2**128 else f"of {least} or more"
    is_whole = isinstance(value, Integral)
    check_number(name, value, lambda n: is_whole and least <= n <= most, f"a whole number {span}")
    return int(value)


def check_choice(name: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(allowed)}. Got {value!r}.")
    return str(value)


def check_not_negative(name: str, value: Any) -> float:
    return check_number(name, value, lambda number: number >= 0, "0 or more")


def check_tolerance(value: Any) -> float:
    return check_number(
        mention("tolerance"), value, lambda n: n >= 1, "a ratio of 1 or more, such as 1.25"
    )


def check_confidence(value: Any) -> float:
    allowed = "from 0.5 to 0.999, such as 0.95"
    return check_number(mention("confidence"), value, lambda share: 0.5 <= share <= 0.999, allowed)


def check_contamination(value: Any) -> float:
    allowed = "above 0 and at most 0.5, such as 5%"
    return check_number(mention("contamination"), value, lambda share: 0 < share <= 0.5, allowed)
