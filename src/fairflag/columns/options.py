"""Check what a user says about a column, such as its name or cuts, and bring it to one form."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fairflag.errors import InputError
from fairflag.text import as_text, fold, quoted

Cuts = tuple[float, ...] | None
DATE_BOUND = r"\d{4}-\d\d(-\d\d)?"


class Condition(NamedTuple):
    """A `column`, one of = != < <= > >=, and `values`. Only = has several, as alternatives."""

    column: str
    sign: str
    values: tuple[str, ...]

    @property
    def is_comparison(self) -> bool:
        return self.sign not in ("=", "!=")

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{' or '.join(self.values)}"


class By(NamedTuple):
    """The `column` of periods: dates with a `unit` and how they are `written`, or an `order`."""

    column: str
    unit: str = ""
    written: str = ""
    order: tuple[str, ...] = ()
    cut_each: bool = False


def parse_by(by: Any) -> By:
    """Read ``month``, ``date:month``, ``date:month:dmy`` or ``model:old,new``."""
    text = parse_name(by)
    if parts := re.fullmatch(r"(?i)(.+?) *: *(day|week|month|quarter|year)(?::(dmy|mdy))?", text):
        return By(parts[1], parts[2].lower(), (parts[3] or "").lower())
    if parts := re.fullmatch(r"(.+?) *:([^:]+,[^:]+)", text):
        return By(parts[1], order=tuple(word.strip() for word in parts[2].split(",")))
    return By(text)


def parse_conditions(texts: Iterable[str]) -> list[Condition]:
    """Read `where`. Comparisons come last, so that they never meet a total that is left out.

    >>> list(map(str, parse_conditions(["age>=18", "year=2019", "Year = 2020", "pay=>50K"])))
    ['year=2019 or 2020', 'pay=>50K', 'age>=18']
    """
    found: dict[tuple[str, ...], Condition] = {}
    for text in texts:
        parts = re.fullmatch(r"""("[^"]+"|[^=<>]+?)\s*(!=|<>|[<>=]=?)\s*(["']?)(.*)\3""", text)
        sign = parts and {"==": "=", "<>": "!="}.get(parts[2], parts[2])
        is_bound = parts and re.fullmatch(rf"[-+]?\d*\.?\d+(e[-+]?\d+)?|{DATE_BOUND}", parts[4])
        if not (parts and sign and (is_bound or sign in ("=", "!="))):
            raise InputError(
                "--where takes COLUMN=VALUE or COLUMN!=VALUE, or compares with a number or a date, "
                f"as in age>=18 and day<2020-07-01. It got {quoted(text)}."
            )
        column, value = parts[1].strip('"'), parts[4]
        key = (fold(column), sign, "" if sign == "=" else value)
        earlier = found.get(key, Condition(column, sign, ()))
        found[key] = earlier._replace(values=tuple(dict.fromkeys([*earlier.values, value])))
    return sorted(found.values(), key=lambda condition: condition.is_comparison)


def split_missing(text: str) -> tuple[str, str]:
    """The column and the word of ``age=999``. The column is empty for a bare ``999``."""
    parts = re.fullmatch(r"([^=<>]+?)\s*=\s*(.*)", text)
    return (parts[1], parts[2]) if parts else ("", text)


def parse_name(name: Any) -> str:
    if not isinstance(name, str | int) or not str(name).strip():
        raise InputError(f"Expected the name of a column, but got {quoted(str(name))}.")
    return str(name).strip()


def parse_names(names: Any) -> tuple[str, ...]:
    return tuple(map(parse_name, as_list(names)))


def parse_values(values: Any) -> tuple[str, ...]:
    """One value or several, as text. ``{"age": 999}`` is ``age=999``."""
    if isinstance(values, Mapping):
        return tuple(f"{name}={text}" for name in values for text in parse_values(values[name]))
    return tuple(as_text(value) or "" for value in as_list(values))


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


def parse_bins(bins: Any) -> dict[str, Cuts]:
    if not isinstance(bins, Mapping):
        raise InputError("bins maps a column to its cut points, such as {'age': [25, 45, 65]}.")
    return {str(name): parse_cuts(cuts) for name, cuts in bins.items()}


def parse_top(top: Any) -> str:
    text = (as_text(top) or "").replace(" ", "")
    if re.fullmatch(r"0?\.[0-9]+|[0-9]*\.?[0-9]+e-[0-9]+", text):
        text = f"{float(text) * 100:.12g}%"
    share = re.fullmatch(r"([0-9]*[.,]?[0-9]+(e-[0-9]+)?)%", text)
    if share and 0 < float(share[1].replace(",", ".")) < 100:
        return text.replace(",", ".")
    if re.fullmatch(r"[1-9][0-9]*", text):
        return text
    raise InputError(
        f"--top is a share below 100%, such as 5%, or a whole number, such as 200. It got {top!r}."
    )


def parse_threshold(threshold: Any) -> float:
    try:
        if math.isfinite(value := float(threshold)):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"--threshold is a number, such as 0.8. It got {threshold!r}.")


def parse_switch(value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"low_is_outlier and population_sample are True or False, not {value!r}.")
    return bool(value)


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
