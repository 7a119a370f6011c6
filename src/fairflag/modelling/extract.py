"""Read a file or a frame into features, groups and outcomes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import polars as pl

from fairflag.cells import Reading
from fairflag.columns.by_row import Grouped, read_groups, read_labels
from fairflag.columns.kinds import Profile
from fairflag.columns.number_reader import NumberReader
from fairflag.columns.options import as_list, parse_cuts
from fairflag.errors import InputError
from fairflag.io.files import open_table
from fairflag.io.frames import lazy_frame, to_polars
from fairflag.io.headers import OPENING_ROWS
from fairflag.io.names import match_columns
from fairflag.io.table import Table, without_blank_rows
from fairflag.io.totals import refuse_footer
from fairflag.metrics import Groups
from fairflag.modelling.features import Choice, FeatureOptions, choose_features
from fairflag.text import as_text, listed, quoted

FEWEST_ROWS = 10
Names = str | Sequence[str] | None
_SINGLE = ("label", "unit", "sheet", "encoding", "decimal")
_FEATURE_ROLES = tuple(FeatureOptions.__annotations__)


class ExtractOptions(TypedDict, total=False):
    """How to read a table for training. `fairflag.compare` explains each. None is not given."""

    protected: Names
    bins: Mapping[str, Sequence[float] | str | None] | None
    label: str | None
    positive: Any
    negative: Any
    features: Names
    ignore: Names
    numeric: Names
    categorical: Names
    missing: Names
    sheet: str | None
    encoding: str | None
    names: Sequence[str] | None
    decimal: str | None


@dataclass(frozen=True, eq=False)
class Extract:
    """A table ready for training. `labels` are 1, 0 and NaN."""

    features: pl.DataFrame
    choice: Choice
    groups: tuple[Grouped, ...]
    labels: pl.Series | None
    units: pl.Series | None
    reading: Reading

    @property
    def protected(self) -> pl.DataFrame:
        """Each row's value of each attribute."""
        return pl.DataFrame([grouped.values for grouped in self.groups])

    def attributes(self, rows: Any = slice(None)) -> list[Groups]:
        """Each attribute's groups among some rows, in the attribute's own order."""
        return [Groups.of(grouped).take(rows) for grouped in self.groups]


def read_extract(data: Any, options: ExtractOptions, unit: str | None = None) -> Extract:
    """Read everything that training needs, and refuse what would silently spoil it."""
    _check_options(options)
    roles = {
        role: list(map(str, as_list(options.get(role))))
        for role in ("protected", "label", *_FEATURE_ROLES)
    }
    roles["ignore"] += as_list(unit)
    table = _open(data, [name for names in roles.values() for name in names], options)
    columns = {role: table.match(names) for role, names in roles.items()}
    _check_roles([*columns["protected"], *columns["label"], *table.match(as_list(unit))])
    with table.reading():
        frame = without_blank_rows(table.raw.collect())
        if frame.height < FEWEST_ROWS:
            rows = f"{table.source} has {frame.height} rows"
            raise InputError(f"{rows}. Training needs {FEWEST_ROWS} or more.")
        groups = _read_protected(frame, columns["protected"], roles["protected"], options)
        labels, label_notes = _read_label(frame, columns["label"], options)
        choice = choose_features(
            frame,
            {column: grouped.values for column, grouped in groups.items()},
            labels,
            FeatureOptions(**{role: columns[role] for role in _FEATURE_ROLES}),
        )
        features = _cast(frame, choice, options)
    group_notes = (note for grouped in groups.values() for note in grouped.notes)
    notes = (*table.notes, *group_notes, *label_notes, *choice.notes, *_gap_notes(features))
    source = table.source if _is_path(data) else None
    reading = Reading(source, table.digest(), (), notes, _settings({**options, "unit": unit}))
    units = frame[table.match([unit])[0]] if unit else None
    return Extract(features, choice, tuple(groups.values()), labels, units, reading)


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as JSON values."""
    settings: dict[str, Any] = {}
    for keyword, value in options.items():
        if isinstance(value, Mapping):
            settings[keyword] = {name: parse_cuts(cuts) or "none" for name, cuts in value.items()}
        elif texts := list(map(str, as_list(value))):
            settings[keyword] = texts[0] if keyword in _SINGLE else texts
    return settings


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _open(data: Any, wanted: list[str], options: ExtractOptions) -> Table:
    sheet, encoding, names = options.get("sheet"), options.get("encoding"), options.get("names")
    if _is_path(data):
        return open_table(
            data, wanted, sheet=sheet, encoding=encoding, names=names, every_column=True
        )
    if sheet or encoding or names:
        raise InputError("sheet, encoding and names are for files, but the data are a frame.")
    lazy = lazy_frame(data)
    data = data if lazy is None else lazy.collect(backend="polars").to_native()
    frame = to_polars(data)
    ending = [[as_text(cell) or "" for cell in row] for row in frame.tail(OPENING_ROWS).rows()]
    refuse_footer(ending[-1] if ending else [], ending[:-1], lambda: "The table")
    return Table.of(frame)


def _check_options(options: ExtractOptions) -> None:
    known = list(ExtractOptions.__annotations__)
    for keyword in options.keys() - known:
        raise InputError(
            f"Unknown keyword {keyword!r}. Those for the table are {listed(known, most=20)}."
        )
    if not isinstance(options.get("label"), str | None):
        raise InputError("label must be the name of a column. Add the outcomes to the table.")
    for keyword in ("positive", "negative"):
        if options.get(keyword) is not None and not options.get("label"):
            raise InputError(f"--{keyword} needs --label.")


def _check_roles(columns: list[str]) -> None:
    for column in columns:
        if columns.count(column) > 1:
            raise InputError(f"The column {quoted(column)} is named twice. Give it one role.")


def _read_protected(
    frame: pl.DataFrame, columns: list[str], names: list[str], options: ExtractOptions
) -> dict[str, Grouped]:
    given = _settings(options).get("bins", {})
    bins = dict(zip(match_columns(given, names, "--protected"), given.values(), strict=True))
    groups = {
        column: read_groups(frame[column].alias(name), bins.get(name), options.get("decimal"))
        for column, name in zip(columns, names, strict=True)
    }
    if groups and all(grouped.codes.min() == grouped.codes.max() for grouped in groups.values()):
        raise InputError(f"By {listed(map(quoted, names))}, all the rows are in one group.")
    return groups


def _read_label(
    frame: pl.DataFrame, columns: list[str], options: ExtractOptions
) -> tuple[pl.Series | None, list[str]]:
    if not columns:
        return None, []
    labels, notes = read_labels(frame[columns[0]], options.get("positive"), options.get("negative"))
    return pl.Series(columns[0], labels), notes


def _cast(frame: pl.DataFrame, choice: Choice, options: ExtractOptions) -> pl.DataFrame:
    """Numbers become floats, and categories categoricals, which no detector reads as numbers."""
    reader = NumberReader(options.get("decimal"), list(map(str, as_list(options.get("missing")))))
    reader.advice += " If the column holds no amounts, name it in --categorical or --ignore."
    return pl.DataFrame(
        reader.read(frame[name]) if kind == "number" else _as_categorical(frame[name])
        for name, kind in choice.kinds.items()
    )


def _as_categorical(column: pl.Series) -> pl.Series:
    return Profile.of(column).values.cast(pl.String).cast(pl.Categorical).alias(column.name)


def _gap_notes(features: pl.DataFrame) -> list[str]:
    gaps = [
        f"{quoted(values.name)} ({values.null_count():,})"
        for values in features
        if values.dtype.is_float() and values.has_nulls()
    ]
    note = f"Where a number is missing, a typical value stands in for it: {listed(gaps)}."
    return [note] if gaps else []
