"""Results as what strict JSON holds."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any


def jsonable(value: Any) -> Any:
    """Plain values all the way down. NaN becomes None, and infinity ``"inf"``.

    >>> jsonable({"ratios": (float("inf"), float("nan"))})
    {'ratios': ['inf', None]}
    """
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return json_fields(value)
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def json_fields(record: Any) -> dict[str, Any]:
    """A dataclass's fields. Python keeps the word ``except`` to itself, and JSON does not."""
    return {
        field.name.replace("excepted", "except"): jsonable(getattr(record, field.name))
        for field in fields(record)
    }
