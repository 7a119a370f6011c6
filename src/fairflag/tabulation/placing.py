"""Say where each row of a table went in some cells, so as to relate several sets of cells."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes, Floats, Mask, Positions
from fairflag.cells import Cells
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.attribute import Attribute
from fairflag.columns.grouping import Grouping
from fairflag.columns.periods import PeriodOptions, read_periods
from fairflag.columns.quantiles import steps_reached
from fairflag.errors import InputError
from fairflag.io.input_files import as_input_files
from fairflag.io.rows import PEOPLE, Column
from fairflag.settings.conditions import parse_conditions
from fairflag.settings.kinds import MEDIAN, as_list
from fairflag.settings.roles import Roles, parse_by
from fairflag.tabulation.counting import OUTCOME
from fairflag.tabulation.opening import open_table, wanted_columns
from fairflag.tabulation.reduction import answered_rows
from fairflag.tabulation.score_cuts import LEVEL, read_scores
from fairflag.tabulation.source import Source, open_input
from fairflag.text import fold

# Names for columns that are added here. No table has them, since they cannot be typed.
ROW = "\0row"
TIMES = "\0times"
PERIOD = "\0period"
BAND = "\0band"
FLAG = "\0flag"
KNOWN_OUTCOME = "\0outcome"

DENOMINATORS: dict[str, dict[str, tuple[str, ...]]] = {
    "flag_rate": {FLAG: ("no", "yes")},
    "base_rate": {KNOWN_OUTCOME: ("negative", "positive")},
    "false_positive_rate": {KNOWN_OUTCOME: ("negative",)},
    "miss_rate": {KNOWN_OUTCOME: ("positive",)},
    "precision": {FLAG: ("yes",), KNOWN_OUTCOME: ("negative", "positive")},
}
"""Whom each rate is among, as conditions on two of those columns."""

_RATE_OF_METRIC = {
    "flag-rate": "flag_rate",
    "false-positive-rate": "false_positive_rate",
    "miss-rate": "miss_rate",
    "false-discovery-rate": "precision",
}
_OUTCOME_NAMES = {UNKNOWN: "unknown", NEGATIVE: "negative", POSITIVE: "positive"}
_FILE_OPTIONS = ("sheet", "encoding", "names", "skip_files")
_DECISION_ROLES = ("flag", "flagged_count", "score", "label")


@dataclass(frozen=True, eq=False)
class PlacedRows:
    """Every row of a table, as one set of cells took it.

    Attributes
    ----------
    columns, codes
        Each row's value of all that the cells tell apart. Each column has one more value, of its
        own, for the rows that have none of the others.
    is_kept
        The row was read into the cells. It is in the audited rate if it also meets `audited`.
    is_offered
        It would have been, but for conditions on some decision or outcome.
    decided
        The names of the `columns` that group people by some decision or outcome.
    people
        How many a kept row stands for. Each of one person's several rows stands for a fraction.
    """

    columns: tuple[Attribute, ...]
    codes: Codes
    is_kept: Mask
    is_offered: Mask
    decided: frozenset[str]
    people: Floats
    audited: Mapping[str, tuple[str, ...]]

    def take(self, rows: Positions) -> "PlacedRows":
        return replace(
            self,
            codes=self.codes[rows],
            is_kept=self.is_kept[rows],
            is_offered=self.is_offered[rows],
            people=self.people[rows],
        )


def table_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that say which table of some files is meant, such as its sheet."""
    return {name: settings[name] for name in _FILE_OPTIONS if name in settings}


def load_table(data: Any, all_settings: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """The columns of an input that any of these settings read, in memory, with numbered rows.

    Rows that are alike in those are merged, and `TIMES` says how many each stands for.
    """
    all_roles = [_roles_of(settings) for settings in all_settings]
    options = table_options(all_settings[0]) if as_input_files(data) else {}
    accepted = [name for roles in all_roles for name in roles.accept]
    used = {
        fold(name)
        for roles, settings in zip(all_roles, all_settings, strict=True)
        for name in (*_columns_read(roles, settings), *(each.column for each in roles.derivations))
    }
    wanted = wanted_columns(all_roles[0], [])
    table, foreign = open_table(data, Roles(**options, accept=accepted), wanted, every_column=True)
    if foreign is None:
        rows = table.raw.filter(table.filled())
    else:
        rows = Source(table, foreign, Roles()).load().lazy()
    names = rows.collect_schema().names()
    rows = rows.select(pl.nth([place for place, name in enumerate(names) if fold(name) in used]))

    # A cut at a share of the rows, or at their median, would move if rows were merged.
    if any(roles.top or roles.above == MEDIAN for roles in all_roles):
        rows = rows.with_columns(pl.lit(1).alias(TIMES))
    else:
        rows = rows.group_by(pl.all(), maintain_order=True).len(TIMES)
    return rows.collect(engine="streaming").with_row_index(ROW)


def _roles_of(settings: Mapping[str, Any]) -> Roles:
    """The file has been read, and the groupings have their cuts."""
    needed = Roles.declared.keys() - {*_FILE_OPTIONS, "bins"}
    return Roles(**{name: settings[name] for name in settings if name in needed})


def _columns_read(roles: Roles, settings: Mapping[str, Any]) -> list[str]:
    periods = [parse_by(settings["by"]).column] if "by" in settings else []
    return wanted_columns(roles, [*periods, *as_list(settings.get("each"))])


def decision_columns(all_settings: Iterable[Mapping[str, Any]]) -> set[str]:
    """The columns, folded, that hold some flag, score or outcome, or are derived to or from one."""
    names = set()
    derivations = []
    for settings in all_settings:
        names |= {fold(name) for role in _DECISION_ROLES for name in as_list(settings.get(role))}
        derivations += Roles(derive=settings.get("derive")).derivations
    for derivation in (*derivations, *reversed(derivations)):
        related = {fold(name) for name in (derivation.column, *derivation.tested_columns)}
        if not names.isdisjoint(related):
            names |= related
    return names


def place_rows(
    table: pl.DataFrame, cells: Cells, settings: Mapping[str, Any], decisions: Collection[str]
) -> PlacedRows:
    """Read a table from `load_table` again as `settings` did, and find each row's values."""
    roles = _roles_of(settings)
    source = open_input(table, roles, [ROW], every_column=True)
    kept = _kept_rows(source, table[TIMES])
    kept_rows = kept["row"].to_numpy()

    of_people = [
        text for text in roles.where if fold(parse_conditions([text])[0].column) not in decisions
    ]
    wider = open_input(table, roles.replaced(where=of_people), [ROW], every_column=True)
    groupings = (*cells.groupings, *cells.further_groupings)
    placed = [_values_of_rows(wider, grouping) for grouping in groupings]
    _, offered_rows, _ = placed[0]
    placed.append((Attribute(FLAG, ("no", "yes")), kept_rows, kept["flag"].to_numpy()))
    outcomes = tuple(_OUTCOME_NAMES[code] for code in sorted(_OUTCOME_NAMES))
    placed.append((Attribute(KNOWN_OUTCOME, outcomes), kept_rows, kept[OUTCOME].to_numpy()))
    if cells.history:
        placed.append(_periods(source, settings["by"]))
    if "thresholds" in settings:
        placed.append(_bands(source, settings["thresholds"]))

    columns = []
    codes = np.empty((len(table), len(placed)), np.int32)
    for place, (attribute, rows, own) in enumerate(placed):
        none_of_them = len(attribute.values)
        codes[:, place] = none_of_them
        codes[rows, place] = np.where(own < 0, none_of_them, own)
        columns.append(replace(attribute, values=(*attribute.values, ROW)))

    people = np.bincount(kept_rows, kept[PEOPLE].to_numpy(), len(table)).astype(np.float64)
    is_offered = people > 0
    if len(of_people) < len(roles.where):
        is_offered[offered_rows] = True
    if round(people.sum()) < cells.rows.sum() and not roles.unit:
        raise InputError("A result counts more people than this table has. Give its own table.")
    audited = DENOMINATORS[_RATE_OF_METRIC[cells.design.metric]]
    names = (grouping.attribute.name for grouping in groupings)
    decided = frozenset(name for name in names if fold(name) in decisions)
    return PlacedRows(tuple(columns), codes, people > 0, is_offered, decided, people, audited)


def _kept_rows(source: Source, times: pl.Series) -> pl.DataFrame:
    """The number, people, flag and outcome of each row that is read. One of counts may be two."""
    roles = source.roles
    units = {"unit": roles.unit} if roles.unit else {}
    if roles.flag or roles.flagged_count or roles.score:
        rows, levels = answered_rows(source, {"row": ROW})
        answers = {
            "flag": (nw.col(LEVEL) >= levels.chosen).cast(nw.Int32),
            OUTCOME: nw.col(OUTCOME),
        }
    else:  # A comparison of detectors has several flags, and groups people by none of them.
        rows = source.select({"row": ROW, **units})
        answers = {"flag": nw.lit(0), OUTCOME: nw.lit(UNKNOWN)}
    people = nw.col(PEOPLE) if rows.weighted else nw.lit(1)
    frame = rows.frame.select("row", *units, **answers, **{PEOPLE: people})
    kept = rows.fetch(frame)
    kept = kept.with_columns(pl.col(PEOPLE) * times.gather(kept["row"]).cast(pl.Float64))
    if units:
        kept = kept.with_columns(pl.col(PEOPLE) / pl.col(PEOPLE).sum().over("unit"))
    return kept


def _values_of_rows(source: Source, grouping: Grouping) -> tuple[Attribute, Positions, Codes]:
    """The rows that a source keeps, and their codes. A value that the grouping never saw has -1."""
    column = grouping.column
    rows = source.select({"row": ROW, column.key: column.name}).tidy()
    fetched = rows.fetch(grouping.apply(rows.frame))
    codes = grouping.known_codes(fetched[column.key])
    return grouping.attribute, fetched["row"].to_numpy(), codes


def _bands(source: Source, thresholds: Sequence[float]) -> tuple[Attribute, Positions, Codes]:
    """How many of these cuts each row's score reaches."""
    column = Column("score", str(source.roles.score))
    rows = source.select({"row": ROW, column.key: column.name}).tidy()
    numbers = read_scores(rows, column, source.roles)
    band = steps_reached(nw.col(numbers.key), list(map(numbers.stored, thresholds)))
    fetched = rows.fetch(numbers.added_to(rows.frame).select("row", band=band))
    names = tuple(map(str, range(len(thresholds) + 1)))
    return Attribute(BAND, names), fetched["row"].to_numpy(), fetched["band"].to_numpy()


def _periods(source: Source, by: str) -> tuple[Attribute, Positions, Codes]:
    periods = parse_by(by)
    name = periods.column
    options = PeriodOptions(
        periods, source.dtype_as_given(name), source.ask, source.roles.accepts(name)
    )
    rows = source.select({"row": ROW, "by": name})
    rows, categories, _ = read_periods(rows, Column("by", name), options)
    fetched = rows.fetch(rows.frame)
    return Attribute(PERIOD, categories.values), fetched["row"].to_numpy(), fetched["by"].to_numpy()
