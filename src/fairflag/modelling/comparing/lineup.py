"""Decide which methods a comparison trains, and which of them is the base."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairflag.errors import InputError, mention
from fairflag.modelling import methods as known
from fairflag.modelling.methods import FAMILIES, FOREST, METHODS, Method

DEFAULT_METHODS = ("fairod", FOREST)
FROM_AUTOENCODER = ("fairod", "fairod-l", "fairod-c", *FAMILIES["baselines"])


def line_up(methods: Any, base: Any, existing: Sequence[Method] = ()) -> list[Method]:
    """The base, which all are measured against, and then the other methods."""
    if existing and base is not None:
        raise InputError(
            f"The first {mention('score')} or {mention('flag')} is the base, so leave "
            f"{mention('base')} out."
        )
    methods = DEFAULT_METHODS if methods is None else methods
    asked = [*existing]
    for wanted in methods if isinstance(methods, list | tuple) else [methods]:
        family = FAMILIES.get(wanted.casefold()) if isinstance(wanted, str) else None
        asked += map(known.find_method, family or [wanted])
    if any(method.name in FROM_AUTOENCODER for method in asked):
        asked.insert(len(existing), METHODS[known.AUTOENCODER])
    plain = (method for method in asked if method.uses_groups == "never")
    first = next(plain, METHODS[FOREST]) if base is None else known.find_base(base)
    seen: Counter[str] = Counter()
    lineup = []
    for method in {id(method): method for method in (first, *asked)}.values():
        seen[method.name] += 1  # The user's estimators of one class share a name.
        name = f"{method.name} {seen[method.name]}"
        method = method.around(first)
        lineup.append(replace(method, name=name, title=name) if seen[method.name] > 1 else method)
    return lineup
