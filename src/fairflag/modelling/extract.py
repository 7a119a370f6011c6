"""Read a file or a frame into features, groups and outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import polars as pl

from fairflag.cells import Reading
from fairflag.columns.by_row import Grouped, read_flags, read_groups, read_labels
from fairflag.columns.conditions import without_words
from fairflag.columns.kinds import Profile
from fairflag.columns.number_reader import NumberReader
from fairflag.errors import InputError, mention
from fairflag.metrics import Groups
from fairflag.modelling.features import FeatureOptions, FeatureSelection, choose_features
from fairflag.settings.kinds import as_list
from fairflag.settings.roles import ColumnSettings, Roles
from fairflag.settings.training import ExtractSettings, FeatureSettings
from fairflag.tabulation.questions.flags import ask_about_lists_in
from fairflag.tabulation.source import open_input
from fairflag.text import counted, listed, quoted

FEWEST_ROWS = 10  # No detector can tell an outlier among fewer.


@dataclass(frozen=True, eq=False)
class Extract:
    """A table ready for training. `labels` are 1, 0 and NaN. `outputs` are existing scores.

    `protected_columns` are as they came, and `groups` are what was made of them.
    """

    features: pl.DataFrame
    selection: FeatureSelection
    groups: tuple[Grouped, ...]
    protected_columns: tuple[pl.Series, ...]
    labels: pl.Series | None
    units: pl.Series | None
    reading: Reading
    outputs: Mapping[str, pl.Series]
    rows: int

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
    settings: ExtractSettings,
    *,
    unit: str | None = None,
    scores: Sequence[str] = (),
    flags: Sequence[str] = (),
    flagged: Any = None,
    trains: bool = True,
) -> Extract:
    """Read everything that training needs, and refuse what would silently spoil it.

    `scores` and `flags` name existing ones. Unless it `trains`, no feature is read.
    """
    roles = Roles(**settings.given(ColumnSettings), unit=unit)
    if roles.arrays:
        raise InputError(
            f"{mention('label')} must be the name of a column. Add the outcomes to the table."
        )
    named = {option.name: getattr(settings, option.name) for option in fields(FeatureOptions)}
    feature_names = [name for names in named.values() for name in names]
    source = open_input(data, roles, [*feature_names, *scores, *flags], every_column=True)

    # From the names as they were typed, to the table's own.
    table = source.table
    unit_columns = table.match(as_list(unit))
    output_columns = {name: table.match([name])[0] for name in (*scores, *flags)}
    options = FeatureOptions(**{option: table.match(names) for option, names in named.items()})
    options = replace(options, ignore=[*options.ignore, *unit_columns])
    with_a_role = [*roles.protected, *as_list(roles.label), *scores, *flags]
    ingredients = table.match(roles.ingredients_of(with_a_role))

    with source.reading():
        frame = source.load()
        if frame.height < FEWEST_ROWS:
            raise InputError(
                f"{table.source} has {frame.height} rows. Training needs {FEWEST_ROWS} or more."
            )
        groups = _read_protected(frame, table.match(roles.protected), roles)
        notes = [note for grouped in groups.values() for note in grouped.notes]
        labels = None
        if roles.label:
            [column] = table.match([roles.label])
            ask_about_lists_in(source, frame[column], roles.positive, "positive")
            outcomes, label_notes = read_labels(frame[column], roles.positive, roles.negative)
            labels = pl.Series(column, outcomes)
            notes += label_notes
        protected = {column: grouped.values for column, grouped in groups.items()}
        usable = frame if trains else pl.DataFrame([frame[name] for name in protected])
        selection = choose_features(
            usable, protected, labels, options, output_columns.values(), ingredients
        )
        outputs = {name: _read_score(frame[output_columns[name]], roles) for name in scores}
        for name in flags:
            values = _without_gaps(frame[output_columns[name]], roles)
            ask_about_lists_in(source, values, flagged, "flagged")
            marks, flag_notes = read_flags(values, flagged)
            outputs[name] = pl.Series(marks)
            notes += flag_notes
        features = cast_features(frame, selection, roles)

    reading = source.record([*notes, *selection.notes, *_gap_notes(features)])
    recorded = {**reading.settings, **settings.recorded(FeatureSettings)}
    return Extract(
        features=features,
        selection=selection,
        groups=tuple(groups.values()),
        protected_columns=tuple(
            frame[column].alias(grouped.attribute.name) for column, grouped in groups.items()
        ),
        labels=labels,
        units=frame[unit_columns[0]] if unit_columns else None,
        reading=replace(reading, settings=recorded),
        outputs={name: values.alias(name) for name, values in outputs.items()},
        rows=frame.height,
    )


def _read_protected(frame: pl.DataFrame, columns: list[str], roles: Roles) -> dict[str, Grouped]:
    bins = {name: cuts or "none" for name, cuts in roles.bins.items()}
    groups = {
        column: read_groups(
            frame[column].alias(name), bins.get(name), roles.decimal, accepted=roles.accepts(name)
        )
        for column, name in zip(columns, roles.protected, strict=True)
    }
    if groups and all(grouped.codes.min() == grouped.codes.max() for grouped in groups.values()):
        raise InputError(f"By {listed(map(quoted, roles.protected))}, all rows are in one group.")
    return groups


def _read_score(column: pl.Series, roles: Roles) -> pl.Series:
    values = without_words(column, roles.missing_in(column.name))
    return _without_gaps(NumberReader(roles.decimal).read(values), roles)


def _without_gaps(column: pl.Series, roles: Roles) -> pl.Series:
    """An existing score or flag, which every row must have."""
    values = without_words(column, roles.missing_in(column.name))
    gaps = len(values) - Profile.of(values).filled
    if gaps:
        raise InputError(
            f"{quoted(column.name)} is empty in {counted(gaps, 'row')}. Fill them in, or leave "
            f"those rows out with {mention('where')}."
        )
    return values


def cast_features(frame: pl.DataFrame, selection: FeatureSelection, roles: Roles) -> pl.DataFrame:
    """Numbers become floats, and categories categoricals, which no detector reads as numbers."""
    reader = NumberReader(roles.decimal)
    reader.advice += (
        f" If the column holds no amounts, name it in {mention('categorical')} or "
        f"{mention('ignore')}."
    )
    columns = []
    for name, kind in selection.kinds.items():
        if kind == "number":
            columns.append(reader.read(without_words(frame[name], roles.missing_in(name))))
        else:
            texts = Profile.of(frame[name]).values.cast(pl.String)
            columns.append(texts.cast(pl.Categorical).alias(name))
    return pl.DataFrame(columns)


def _gap_notes(features: pl.DataFrame) -> list[str]:
    gaps = [
        f"{quoted(values.name)} ({values.null_count():,})"
        for values in features
        if values.dtype.is_float() and values.has_nulls()
    ]
    note = f"Where a number is missing, a typical value stands in for it: {listed(gaps)}."
    return [note] if gaps else []
