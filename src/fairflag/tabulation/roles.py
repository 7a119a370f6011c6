"""The options that say how to read a table: declared once, and checked against each other.

The command line and the settings file are made from the fields of `Roles`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypedDict

from fairflag.arguments import check_choice
from fairflag.columns import options as parse
from fairflag.columns.options import By, Condition, Cuts
from fairflag.errors import InputError
from fairflag.limits import MAX_ATTRIBUTES
from fairflag.text import fold, listed, quoted

if TYPE_CHECKING:
    from fairflag.design import Metric

METRICS = ("flag-rate", "false-positive-rate", "false-discovery-rate", "miss-rate")
ARRAY_ROLES = ("flag", "score", "label")
COUNTING_ROLES = ("count", "flagged_count", "unit")  # Here 999 is never a code for missing.

_NEEDS = {
    "flagged": "flag",
    "blank_flag": "flag",
    "flagged_count": "count",
    "top": "score",
    "threshold": "score",
    "low_is_outlier": "score",
    "positive": "label",
    "negative": "label",
    "metric": "label",
}
_CONFLICTS = {
    ("flag", "score"): "Each is a way to say who was flagged.",
    ("flag", "flagged_count"): "Each is a way to say who was flagged.",
    ("score", "flagged_count"): "Each is a way to say who was flagged.",
    ("top", "threshold"): "Each is a way to cut the score.",
    ("count", "unit"): "A row stands for several people or for part of one, never both.",
    ("population_sample", "score"): "Rows below a cut are not a random sample of everyone.",
}

Names = str | Sequence[str] | None


class InputOptions(TypedDict, total=False):
    """The keywords of every function that reads a table. None means not given."""

    where: Names
    missing: Any
    sheet: str | None
    encoding: str | None
    names: Sequence[str] | None
    decimal: str | None


class ColumnOptions(InputOptions, total=False):
    """Those, and the roles that auditing and training share."""

    protected: Names
    bins: Mapping[str, Sequence[float] | str | None] | None
    label: Any
    positive: Any
    negative: Any


class RoleOptions(ColumnOptions, total=False):
    """The keywords of `fairflag.tabulate`, which explains each."""

    flag: Any
    flagged: Any
    blank_flag: str | None
    score: Any
    top: str | float | None
    threshold: float | None
    low_is_outlier: bool | None
    count: str | None
    flagged_count: str | None
    unit: str | None
    controls: Names
    metric: str | None
    population_sample: bool | None


def _option(parser: Callable[[Any], Any], takes: str, text: str, default: Any = None) -> Any:
    metadata = {"parse": parser, "metavar": takes, "help": text}
    return field(default_factory=lambda: default, metadata=metadata)


def _column(text: str) -> Any:
    return _option(parse.parse_name, "COLUMN", text)


def _columns(text: str) -> Any:
    return _option(parse.parse_names, "COLUMNS", text, ())


def _values(text: str, takes: str = "VALUE", parser: Any = parse.parse_values) -> Any:
    return _option(parser, takes, f"{text} Repeat for several.", ())


def _switch(text: str) -> Any:
    return _option(parse.parse_switch, "", text, False)


@dataclass(frozen=True)
class Roles:
    """`RoleOptions`, checked and in one form. An array has a column name and is in `arrays`."""

    protected: tuple[str, ...] = _columns("The attributes to search, such as sex,race,age.")
    bins: Mapping[str, Cuts] = _option(
        parse.parse_bins,
        "COLUMN=CUTS",
        "Cut points, such as age=25,45,65, or zip=none to keep numbers as categories.",
        {},
    )
    flag: str | None = _column("The decision: who was flagged.")
    flagged: tuple[str, ...] = _values("A value that means flagged, if not 1, true or yes.")
    blank_flag: str | None = _option(
        lambda choice: check_choice("--blank-flag", choice, ("skip", "no")),
        "skip|no",
        "Leave out rows with no flag, or read them as no.",
    )
    score: str | None = _column("A risk score, in place of --flag. Needs --top or --threshold.")
    top: str | None = _option(
        parse.parse_top, "N|P%", "Flag the highest scores, such as 200 or 5%."
    )
    threshold: float | None = _option(
        parse.parse_threshold, "FLOAT", "Flag scores at or above this."
    )
    low_is_outlier: bool = _switch("Flag low scores, not high ones.")
    count: str | None = _column("How many people each row stands for.")
    flagged_count: str | None = _column("How many of those were flagged, in place of --flag.")
    unit: str | None = _column("Whose each row is. A person counts once, flagged if any row is.")
    controls: tuple[str, ...] = _columns("Legitimate factors. Compare only people who share them.")
    label: str | None = _column("The outcome, such as confirmed fraud. Empty means unknown.")
    positive: tuple[str, ...] = _values("A label that confirms a flag, if not 1, true or yes.")
    negative: tuple[str, ...] = _values('A label that clears a person, or "" for an empty one.')
    metric: "Metric" = _option(  # noqa: RUF009 - It gives a field.
        lambda choice: check_choice("--metric", choice, METRICS),
        "RATE",
        f"The rate to audit: {listed(METRICS, 'or')}. The first is the default.",
        "flag-rate",
    )
    population_sample: bool = _switch("The rows not flagged are a random sample of everyone.")
    where: tuple[str, ...] = _values(
        'Keep only these rows, such as year=2020, action!=6 or "age>=18".', "CONDITION"
    )
    missing: tuple[str, ...] = _values("Read this as missing, such as 999, or age=999.")
    sheet: str | None = _option(str, "NAME", "The sheet to read in a workbook.")
    encoding: str | None = _option(str, "NAME", "The text's encoding, if it is misread.")
    names: tuple[str, ...] = _columns("The name of every column, for a file with no header.")
    decimal: str | None = _option(
        parse.parse_decimal, "point|comma", "The decimal mark, if numbers such as 1,250 need it."
    )
    arrays: Mapping[str, Any] = field(default_factory=dict)
    by: By | None = None

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each column in use, after its role."""
        single = (*ARRAY_ROLES, *COUNTING_ROLES)
        return [
            *(("protected", name) for name in self.protected),
            *(("controls", name) for name in self.controls),
            *((role, name) for role in single if (name := getattr(self, role)) is not None),
            *([("by", self.by.column)] if self.by else []),
        ]

    @property
    def conditions(self) -> list[Condition]:
        return parse.parse_conditions(self.where)

    def missing_in(self, name: str, general: bool = True) -> list[str]:
        """What `missing` names for this column and, if `general`, for every column."""
        return [
            word
            for column, word in map(parse.split_missing, self.missing)
            if (fold(column) == fold(name) if column else general)
        ]

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that were given, as JSON values."""
        unset = Roles()
        return {
            name: _json_value(getattr(self, name))
            for name in DECLARED
            if getattr(self, name) != getattr(unset, name)
        }


DECLARED = {entry.name: entry.metadata for entry in fields(Roles) if entry.metadata}


def given_options(options: Mapping[str, Any], known: Collection[str] = DECLARED) -> dict[str, Any]:
    """Refuse keywords that are not `known`, and drop those that are not set."""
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


def parse_roles(options: Mapping[str, Any], known: Collection[str] = DECLARED) -> Roles:
    """Check the `known` keywords of any function that reads a table, before it reads one."""
    given = {name: v for name, v in given_options(options, known).items() if name in DECLARED}
    for role, needed in _NEEDS.items():
        if role in given and needed not in given:
            raise InputError(f"{_spelt(role)} needs {_spelt(needed)}.")
    arrays = {}
    for role in ARRAY_ROLES:
        if role in given and not isinstance(given[role], str | int):
            arrays[f"<{role} array>"], given[role] = given[role], f"<{role} array>"
    parsed = {name: DECLARED[name]["parse"](value) for name, value in given.items()}
    if "bins" in parsed:
        parsed["bins"] = _bins_by_column(parsed)
    roles = Roles(**parsed, arrays=arrays)
    check_columns(roles)
    return roles


def read_roles(options: Mapping[str, Any]) -> Roles:
    """As `parse_roles`, for an audit, which needs attributes and a decision."""
    given = given_options(options)
    if not parse.as_list(given.get("protected")):
        raise InputError("Name the attributes to audit with --protected, such as sex,age.")
    for (first, second), reason in _CONFLICTS.items():
        if first in given and second in given:
            raise InputError(f"Give {_spelt(first)} or {_spelt(second)}, not both. {reason}")
    if not given.keys() & {"flag", "score", "flagged_count"}:
        raise InputError(
            "Say who was flagged: --flag COLUMN, or --score COLUMN with --top or --threshold."
        )
    if "score" in given and "top" not in given and "threshold" not in given:
        raise InputError("--score needs a cut: --top (such as 5% or 200) or --threshold.")
    if "population_sample" in given and given.get("metric") in ("false-positive-rate", "miss-rate"):
        raise InputError(
            f"--population-sample cannot estimate the {given['metric']}: the flagged cases and the "
            "sample were drawn at different rates. Audit the flag-rate or false-discovery-rate."
        )
    return parse_roles(given)


def check_columns(roles: Roles) -> None:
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
            raise InputError(f"{_spelt(role)} names {quoted(name)} twice.")
        if earlier and not confusion and (earlier, role) != ("controls", "by"):
            raise InputError(
                f"The column {quoted(name)} is in both {_spelt(earlier)} and {_spelt(role)}. "
                "Give it one role."
            )
        seen[fold(name)] = role


def _bins_by_column(parsed: Mapping[str, Any]) -> dict[str, Cuts]:
    columns = {
        fold(name): name for role in ("protected", "controls") for name in parsed.get(role, ())
    }
    for name in parsed["bins"]:
        if fold(name) not in columns:
            raise InputError(f"--bins names {quoted(name)}, which is not protected or a control.")
    return {columns[fold(name)]: cuts for name, cuts in parsed["bins"].items()}


def _spelt(role: str) -> str:
    return "--" + role.replace("_", "-")


def _json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _json_value(cuts) or "none" for name, cuts in value.items()}
    if isinstance(value, tuple):
        return [_json_value(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
