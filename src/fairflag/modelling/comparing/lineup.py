"""Decide which methods a comparison trains, and what each is measured against."""

from collections import Counter
from dataclasses import replace
from typing import Any

from fairflag.modelling.methods import (
    AUTOENCODER,
    FAMILIES,
    FOREST,
    METHODS,
    Method,
    find_base,
    find_method,
)

DEFAULT_METHODS = ("fairod", FOREST)


def line_up(methods: Any, base: Any) -> list[tuple[Method, Method]]:
    """Each method with the one that it is measured against, which comes before it."""
    asked = _find_all(DEFAULT_METHODS if methods is None else methods)
    if any(method.starts_from_autoencoder for method in asked):
        asked.insert(0, METHODS[AUTOENCODER])
    plain = (method for method in asked if method.uses_groups == "never")
    first = next(plain, METHODS[FOREST]) if base is None else find_base(base)
    lineup = [first]
    for method in asked:
        if not any(method is other for other in lineup):
            lineup.append(method)
    return [
        (method.around(first), METHODS[AUTOENCODER] if method.starts_from_autoencoder else first)
        for method in _numbered(lineup)
    ]


def _find_all(methods: Any) -> list[Method]:
    found: list[Method] = []
    for wanted in methods if isinstance(methods, list | tuple) else [methods]:
        family = FAMILIES.get(wanted.casefold()) if isinstance(wanted, str) else None
        found += map(find_method, family or [wanted])
    return found


def _numbered(methods: list[Method]) -> list[Method]:
    """Tell apart the user's estimators of one class."""
    seen: Counter[str] = Counter()
    named = []
    for method in methods:
        seen[method.name] += 1
        name = f"{method.name} {seen[method.name]}"
        named.append(replace(method, name=name, title=name) if seen[method.name] > 1 else method)
    return named
