"""Decide which methods a comparison trains, which is the base, and how `fit` would train each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairflag.errors import InputError, mention
from fairflag.modelling.methods import (
    AUTOENCODER,
    FAIROD,
    FOREST,
    METHOD_FAMILIES,
    METHODS,
    RESCORER,
    TAKE_A_TOLERANCE,
    Method,
    column_method,
    find_base,
    find_method,
)
from fairflag.settings.kinds import as_list
from fairflag.settings.training import CompareSettings, ExtractSettings

DEFAULT_METHODS = (FAIROD, FOREST)


def lineup_for(settings: CompareSettings) -> list[Method]:
    """The methods that these settings ask for, with the base first."""
    existing = [column_method(name, settings.low_is_outlier) for name in settings.score]
    existing += [column_method(name) for name in settings.flag]
    methods = settings.methods
    if existing and methods is None:
        # One score is there to be evened out. Anything else is compared as it is.
        methods = [RESCORER] if len(existing) == 1 and settings.score else []
    return line_up(methods, settings.base, existing)


def line_up(methods: Any, base: Any, existing: Sequence[Method] = ()) -> list[Method]:
    """The base, which all are measured against, and then the other methods.

    A method evens out the base that the user gave, or else the one that `fit` would give it. The
    plain detectors that the fair ones start from are compared too.
    """
    if existing and base is not None:
        raise InputError(
            f"The first {mention('score')} or {mention('flag')} is the base, so leave "
            f"{mention('base')} out."
        )
    given = [*existing] if base is None else [find_base(base)]
    asked = _asked_for(DEFAULT_METHODS if methods is None else methods)
    fair_and_plain = [method.around(given[0] if given else None) for method in asked]
    starting_points = [
        method.base or METHODS[AUTOENCODER] for method in fair_and_plain if method.starts_from
    ]
    lineup = _once_each([*given, *starting_points, *fair_and_plain])
    plain = [method for method in lineup if method.uses_groups == "never"]
    first = plain[0] if plain else METHODS[FOREST]
    return _with_distinct_names(_once_each([first, *lineup]))


def fit_settings(method: Method, settings: CompareSettings, share: float) -> dict[str, Any] | None:
    """The keywords with which `fairflag.fit` trains this method. None if it cannot."""
    parts = [method, method.base] if method.base else [method]
    is_named = all(isinstance(part.source, str) for part in parts)
    if method.is_existing or not method.scores_new_rows or not is_named:
        return None
    keywords = settings.recorded(ExtractSettings)
    # `compare` gave these columns a role. `fit` must not take them for features.
    with_a_role = [*settings.score, *settings.flag, *as_list(settings.unit)]
    others = [name for name in with_a_role if name != method.column]
    forced = {*settings.features, *settings.numeric, *settings.categorical}
    ingredients = [name for name in settings.ingredients_of(others) if name not in forced]
    ignored = [*settings.ignore, *others, *ingredients]
    if ignored:
        keywords["ignore"] = ignored
    keywords["method"] = method.name
    if method.column:
        keywords["score"] = method.column
        if settings.low_is_outlier:
            keywords["low_is_outlier"] = True
    elif method.base:
        keywords["base"] = method.base.name
    if method.name in TAKE_A_TOLERANCE:
        keywords["tolerance"] = settings.tolerance
    return {**keywords, "contamination": share, "seed": settings.seed}


def _asked_for(methods: Any) -> list[Method]:
    """The methods of some names, families and estimators."""
    asked: list[Method] = []
    for wanted in methods if isinstance(methods, list | tuple) else [methods]:
        family = METHOD_FAMILIES.get(wanted.casefold()) if isinstance(wanted, str) else None
        asked += map(find_method, family or [wanted])
    return _once_each(asked)


def _once_each(methods: list[Method]) -> list[Method]:
    return list({id(method): method for method in methods}.values())


def _with_distinct_names(methods: list[Method]) -> list[Method]:
    """The user's estimators of one class share a name, so the later ones are numbered."""
    seen: Counter[str] = Counter()
    named = []
    for method in methods:
        seen[method.name] += 1
        if seen[method.name] > 1:
            name = f"{method.name} {seen[method.name]}"
            method = replace(method, name=name, title=name)
        named.append(method)
    return named
