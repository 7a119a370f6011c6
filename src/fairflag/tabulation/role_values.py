"""Check the value given for each role, and bring it to one form."""

import math
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from fairflag.columns.options import Cuts, as_list, parse_cuts, parse_decimal, parse_values
from fairflag.errors import InputError
from fairflag.text import as_text, quoted

METRICS = ("flag-rate", "false-positive-rate", "false-discovery-rate", "miss-rate")


def top_size(top: str, people: int) -> int:
    """How many people `top` asks for, to the nearest one."""
    if not top.endswith("%"):
        return int(top)
    return math.floor(Fraction(top[:-1]) * people / 100 + Fraction(1, 2))


def _parse_bins(bins: Any) -> dict[str, Cuts]:
    if not isinstance(bins, Mapping):
        raise InputError("bins maps a column to its cut points, such as {'age': [25, 45, 65]}.")
    return {str(name): parse_cuts(cuts) for name, cuts in bins.items()}


def _parse_top(top: Any) -> str:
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


def _parse_threshold(threshold: Any) -> float:
    try:
        if math.isfinite(value := float(threshold)):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"--threshold is a number, such as 0.8. It got {threshold!r}.")


def _parse_metric(metric: Any) -> str:
    if metric not in METRICS:
        raise InputError(f"--metric is one of {', '.join(METRICS)}. It got {metric!r}.")
    return str(metric)


def _parse_switch(value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"low_is_outlier and population_sample are True or False, not {value!r}.")
    return bool(value)


def _parse_name(name: Any) -> str:
    if not isinstance(name, str | int) or not str(name).strip():
        raise InputError(f"Expected the name of a column, but got {quoted(str(name))}.")
    return str(name).strip()


def _parse_names(names: Any) -> tuple[str, ...]:
    return tuple(map(_parse_name, as_list(names)))


PARSERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("protected", "controls", "names"), _parse_names),
    **dict.fromkeys(("flag", "score", "label", "count", "unit"), _parse_name),
    **dict.fromkeys(("flagged", "positive", "negative"), parse_values),
    **dict.fromkeys(("low_is_outlier", "population_sample"), _parse_switch),
    **dict.fromkeys(("sheet", "encoding"), str),
    "bins": _parse_bins,
    "top": _parse_top,
    "threshold": _parse_threshold,
    "metric": _parse_metric,
    "decimal": parse_decimal,
}
