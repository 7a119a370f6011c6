"""Check the value given for each role, and bring it to one form."""

import math
import re
from collections.abc import Mapping
from typing import Any

from fairflag.columns.options import Cuts, parse_cuts
from fairflag.errors import InputError
from fairflag.text import as_text

METRICS = ("flag-rate", "false-positive-rate", "false-discovery-rate", "miss-rate")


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
