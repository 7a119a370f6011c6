"""Check the value given for each role, and bring it to one form."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from fairflag.errors import InputError
from fairflag.tables.spelling import as_text, fold, quoted

Cuts = tuple[float, ...] | None
METRICS = ("flag-rate", "false-positive-rate", "false-discovery-rate", "miss-rate")


def top_size(top: str, people: int) -> int:
    """How many people `top` asks for, to the nearest one."""
    if not top.endswith("%"):
        return int(top)
    return math.floor(Fraction(top[:-1]) * people / 100 + Fraction(1, 2))


def parse_values(values: Any) -> tuple[str, ...]:
    """One value or several, as text."""
    texts = [as_text(value) for value in _several(values)]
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
    return tuple(map(_parse_name, _several(names)))


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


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
