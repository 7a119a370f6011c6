"""Refuse a detector's bad parameters, saying what is allowed and what arrived."""

from collections.abc import Collection
from numbers import Integral, Real

from fairflag.errors import InputError


def check_contamination(value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) <= 0.5:
        raise InputError(f"contamination must be above 0 and at most 0.5, not {value!r}.")


def check_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_number(name: str, value: object, least: float, below: float) -> None:
    if not isinstance(value, Real) or not least <= float(value) < below:
        raise InputError(f"{name} must be at least {least} and below {below}, not {value!r}.")


def check_choice(name: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
