"""Read a file or a frame into features, groups and outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairflag.cells import Reading
from fairflag.columns.by_row import Grouped, read_flags, read_groups, read_labels
from fairflag.columns.conditions import without_words
from fairflag.columns.kinds import Profile
from fairflag.columns.number_reader import NumberReader
from fairflag.errors import InputError
from fairflag.metrics import Groups
from fairflag.modelling.features import Choice, FeatureOptions, choose_features
from fairflag.settings.kinds import as_list
from fairflag.settings.roles import ColumnSettings, Roles
from fairflag.settings.training import ExtractSettings
from fairflag.tabulation.source import open_input
from fairflag.text import counted, listed, quoted

FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Extract:
    """A table ready for training. `labels` are 1, 0 and NaN. `outputs` are existing scores."""

    features: pl.DataFrame
    choice: Choice
    groups: tuple[Grouped, ...]
    labels: pl.Series | None
    units: pl.Series | None
    reading: Reading
    outputs: Mapping[str, pl.Series]

    @property
    def protected(self) -> pl.DataFrame:
        """Each row's value of each attribute."""
        return pl.DataFrame([grouped.values for grouped in self.groups])

    def inputs(self, output: str | None) -> pl.DataFrame:
        """The features, with one of the `outputs` if it is named. No other method may see it."""
        return pl.DataFrame([*self.features, self.outputs[output]]) if output else self.features

    def attributes(self, rows: Any = slice(None)) -> list[Groups]:
        """Each attribute's groups among some rows, in the attribute's own order."""
        return [Groups.of(grouped).take(rows) for grouped in self.groups]


def read_extract(
    data: Any,
    options: Mapping[str, Any],
    unit: str | None = None,
    scores: Sequence[str] = (),
    flags: Sequence[str] = (),
    flagged: Any = None,
    trains: bool = True,
) -> Extract:
    """Read everything that training needs, and refuse what would silently spoil it.

    `scores` and `flags` name existing ones. Unless it `trains`, no feature is read.
    """
    asked_for = ExtractSettings(**options)
    roles = Roles(**asked_for.given(ColumnSettings), unit=unit)
    if roles.arrays:
        raise InputError("label must be the name of a column. Add the outcomes to the table.")
    named = {role: list(getattr(asked_for, role)) for role in FeatureOptions.__annotations__}
    others = [name for names in named.values() for name in names]
    source = open_input(data, roles, [*others, *scores, *flags], every_column=True)
    table, units = source.table, source.table.match(as_list(unit))
    columns = {role: table.match(names) for role, names in named.items()}
    columns["ignore"] += units
    given = dict(zip([*scores, *flags], table.match([*scores, *flags]), strict=True))
    with source.reading():
        frame = source.load()
        if frame.height < FEWEST_ROWS:
            rows = f"{table.source} has {frame.height} rows"
            raise InputError(f"{rows}. Training needs {FEWEST_ROWS} or more.")
        groups = _read_protected(frame, table.match(roles.protected), roles)
        labels, notes = None, [note for grouped in groups.values() for note in grouped.notes]
        for column in table.match(as_list(roles.label)):
            outcomes, label_notes = read_labels(frame[column], roles.positive, roles.negative)
            labels, notes = pl.Series(column, outcomes), [*notes, *label_notes]
        protected = {column: grouped.values for column, grouped in groups.items()}
        usable = frame if trains else pl.DataFrame([frame[name] for name in protected])
        asked = FeatureOptions(**columns)
        choice = choose_features(usable, protected, labels, asked, given.values())
        outputs = {n: _read_output(frame[c], roles, n in flags, flagged) for n, c in given.items()}
        features = cast_features(frame, choice, roles)
    notes += [note for _, flag_notes in outputs.values() for note in flag_notes]
    reading = source.record([*notes, *choice.notes, *_gap_notes(features)])
    settings = {**reading.settings, **{role: names for role, names in named.items() if names}}
    owners = frame[units[0]] if units else None
    reading = replace(reading, settings=settings)
    series = {name: pl.Series(name, values) for name, (values, _) in outputs.items()}
    return Extract(features, choice, tuple(groups.values()), labels, owners, reading, series)


def _read_protected(frame: pl.DataFrame, columns: list[str], roles: Roles) -> dict[str, Grouped]:
    bins = {name: cuts or "none" for name, cuts in roles.bins.items()}
    groups = {
        column: read_groups(frame[column].alias(name), bins.get(name), roles.decimal)
        for column, name in zip(columns, roles.protected, strict=True)
    }
    if groups and all(grouped.codes.min() == grouped.codes.max() for grouped in groups.values()):
        raise InputError(f"By {listed(map(quoted, roles.protected))}, all rows are in one group.")
    return groups


def _read_output(
    column: pl.Series, roles: Roles, is_flag: bool, flagged: Any
) -> tuple[Any, list[str]]:
    values = without_words(column, roles.missing_in(column.name))
    values = values if is_flag else NumberReader(roles.decimal).read(values)
    if gaps := len(values) - Profile.of(values).filled:
        advice = "Fill them in, or leave those rows out with --where."
        raise InputError(f"{quoted(column.name)} is empty in {counted(gaps, 'row')}. {advice}")
    return read_flags(values, flagged) if is_flag else (values, [])


def cast_features(frame: pl.DataFrame, choice: Choice, roles: Roles) -> pl.DataFrame:
    """Numbers become floats, and categories categoricals, which no detector reads as numbers."""
    reader = NumberReader(roles.decimal)
    reader.advice += " If the column holds no amounts, name it in --categorical or --ignore."
    columns = [
        reader.read(without_words(frame[name], roles.missing_in(name)))
        if kind == "number"
        else Profile.of(frame[name]).values.cast(pl.String).cast(pl.Categorical).alias(name)
        for name, kind in choice.kinds.items()
    ]
    return pl.DataFrame(columns)  # From a generator, Polars takes at most 1,000.


def _gap_notes(features: pl.DataFrame) -> list[str]:
    gaps = [
        f"{quoted(values.name)} ({values.null_count():,})"
        for values in features
        if values.dtype.is_float() and values.has_nulls()
    ]
    note = f"Where a number is missing, a typical value stands in for it: {listed(gaps)}."
    return [note] if gaps else []
