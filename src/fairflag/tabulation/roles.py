"""The roles that columns play, and which of them go together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypedDict

from fairflag.columns.options import Cuts
from fairflag.errors import InputError
from fairflag.limits import MAX_ATTRIBUTES
from fairflag.tabulation.role_values import PARSERS
from fairflag.text import fold, quoted

if TYPE_CHECKING:
    from fairflag.design import Metric

ARRAY_ROLES = ("flag", "score", "label")

_NO_ATTRIBUTES = "Name the attributes to audit with --protected, such as sex,age."
_NEEDS = {
    "flagged": "flag",
    "top": "score",
    "threshold": "score",
    "low_is_outlier": "score",
    "positive": "label",
    "negative": "label",
    "metric": "label",
}
_CONFLICTS = {
    ("flag", "score"): "Each is a way to say who was flagged.",
    ("top", "threshold"): "Each is a way to cut the score.",
    ("count", "unit"): "A row stands for several people or for part of one, never both.",
    ("population_sample", "score"): "Rows below a cut are not a random sample of everyone.",
}


class RoleOptions(TypedDict, total=False):
    """The keywords of `fairflag.tabulate`, which explains each. None means not given."""

    protected: str | Sequence[str] | None
    bins: Mapping[str, Sequence[float] | str | None] | None
    flag: Any
    flagged: Any
    score: Any
    top: str | float | None
    threshold: float | None
    low_is_outlier: bool | None
    count: str | None
    unit: str | None
    controls: str | Sequence[str] | None
    label: Any
    positive: Any
    negative: Any
    metric: str | None
    population_sample: bool | None
    sheet: str | None
    encoding: str | None
    names: Sequence[str] | None
    decimal: str | None


@dataclass(frozen=True)
class Roles:
    """`RoleOptions`, checked and in one form. An array has a column name and is in `arrays`."""

    protected: tuple[str, ...] = ()
    bins: Mapping[str, Cuts] = field(default_factory=dict)
    flag: str | None = None
    flagged: tuple[str, ...] = ()
    score: str | None = None
    top: str | None = None
    threshold: float | None = None
    low_is_outlier: bool = False
    count: str | None = None
    unit: str | None = None
    controls: tuple[str, ...] = ()
    label: str | None = None
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    metric: "Metric" = "flag-rate"
    population_sample: bool = False
    sheet: str | None = None
    encoding: str | None = None
    names: tuple[str, ...] = ()
    decimal: str | None = None
    arrays: Mapping[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each column in use, after its role."""
        single = ("flag", "score", "label", "count", "unit")
        return [
            *(("protected", name) for name in self.protected),
            *(("controls", name) for name in self.controls),
            *((role, name) for role in single if (name := getattr(self, role)) is not None),
        ]

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that were given, as JSON values."""
        unset = Roles()
        return {
            name: _json_value(getattr(self, name))
            for name in (entry.name for entry in fields(self))
            if name != "arrays" and getattr(self, name) != getattr(unset, name)
        }


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse unknown keywords, and drop those that are not set."""
    known = list(RoleOptions.__annotations__)
    for name in options.keys() - known:
        near = get_close_matches(name, known, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The roles are {', '.join(known)}."
        raise InputError(f"Unknown keyword {name!r}. {hint}")
    return {
        name: value
        for name, value in options.items()
        if value is not None
        and (value is not False or name in ("flagged", "positive", "negative"))
        and not (isinstance(value, list | tuple | dict) and not value)
        and not (name == "metric" and value == "flag-rate")
    }


def read_roles(options: Mapping[str, Any]) -> Roles:
    """Check the keywords of `tabulate` against each other, before any data are read."""
    given = given_options(options)
    _check_combination(given)
    arrays = {}
    for role in ARRAY_ROLES:
        if role in given and not isinstance(given[role], str | int):
            arrays[f"<{role} array>"], given[role] = given[role], f"<{role} array>"
    parsed: dict[str, Any] = {name: PARSERS[name](value) for name, value in given.items()}
    if "bins" in parsed:
        parsed["bins"] = _bins_by_column(parsed)
    roles = Roles(**parsed, arrays=arrays)
    _check_columns(roles)
    return roles


def _check_combination(given: Mapping[str, Any]) -> None:
    if "protected" not in given:
        raise InputError(_NO_ATTRIBUTES)
    for (first, second), reason in _CONFLICTS.items():
        if first in given and second in given:
            raise InputError(f"Give {_option(first)} or {_option(second)}, not both. {reason}")
    if "flag" not in given and "score" not in given:
        raise InputError(
            "Say who was flagged: --flag COLUMN, or --score COLUMN with --top or --threshold."
        )
    for role, needed in _NEEDS.items():
        if role in given and needed not in given:
            raise InputError(f"{_option(role)} needs {_option(needed)}.")
    if "score" in given and "top" not in given and "threshold" not in given:
        raise InputError("--score needs a cut: --top (such as 5% or 200) or --threshold.")
    if "population_sample" in given and given.get("metric") in ("false-positive-rate", "miss-rate"):
        raise InputError(
            f"--population-sample cannot estimate the {given['metric']}: the flagged cases and the "
            "sample were drawn at different rates. Audit the flag-rate or false-discovery-rate."
        )


def _check_columns(roles: Roles) -> None:
    if not roles.protected:
        raise InputError(_NO_ATTRIBUTES)
    if (width := len(roles.protected) + len(roles.controls)) > MAX_ATTRIBUTES:
        raise InputError(
            f"--protected and --controls name {width:,} columns. The limit is {MAX_ATTRIBUTES:,}."
        )
    seen: dict[str, str] = {}
    for role, name in roles.columns:
        earlier = seen.get(fold(name))
        # One column of TP, FP, TN and FN holds both the decision and the outcome.
        confusion = (earlier, role) == ("flag", "label") and roles.flagged != roles.positive
        if earlier == role:
            raise InputError(f"{_option(role)} names {quoted(name)} twice.")
        if earlier and not confusion:
            raise InputError(
                f"The column {quoted(name)} is in both {_option(earlier)} and {_option(role)}. "
                "Give it one role."
            )
        seen[fold(name)] = role


def _bins_by_column(parsed: Mapping[str, Any]) -> dict[str, Cuts]:
    columns = {fold(name): name for name in (*parsed["protected"], *parsed.get("controls", ()))}
    for name in parsed["bins"]:
        if fold(name) not in columns:
            raise InputError(f"--bins names {quoted(name)}, which is not protected or a control.")
    return {columns[fold(name)]: cuts for name, cuts in parsed["bins"].items()}


def _option(role: str) -> str:
    return "--" + role.replace("_", "-")


def _json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _json_value(cuts) or "none" for name, cuts in value.items()}
    if isinstance(value, tuple):
        return [_json_value(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
