"""Set a table of events beside a second one, which counts the residents of each group."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.columns.categories import Categories
from fairflag.errors import InputError, mention
from fairflag.io.input_files import as_input_files
from fairflag.io.rows import PEOPLE, Column, Rows
from fairflag.settings.conditions import parse_conditions, parse_derivations, split_missing
from fairflag.settings.inputs import InputSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation.assembly import distinct_rows
from fairflag.tabulation.clusters import refuse_blank_clusters
from fairflag.tabulation.count_tables import expand_counts
from fairflag.tabulation.counting import Profiles
from fairflag.tabulation.score_cuts import LEVEL
from fairflag.tabulation.source import Source, open_input
from fairflag.text import fold, listed, quoted

EVENT = 1  # As a level. Events take the place of the flagged,
RESIDENT = 0  # and residents that of the unflagged.
# Both tables need the columns of these roles. Periods and clusters may be the events' alone.
_SHARED_ROLES = ("protected", "controls", "each")
_OPTIONAL_ROLES = ("by", "cluster")


def open_with_residents(data: Any, roles: Roles) -> Source:
    """The events, with their `residents`. Each rule applies to the tables that have its columns."""
    data = as_input_files(data) or data  # Each is opened twice: first for its header.
    population = as_input_files(roles.population) or roles.population
    derived = {fold(each.column) for each in roles.derivations}
    named = [name for _, name in roles.columns if fold(name) not in derived]
    how_to_read = {name: getattr(roles, name) for name in ("sheet", "encoding", "names")}
    in_events = _header(data, Roles(**how_to_read, skip_files=roles.skip_files), named)
    in_residents = _header(population, Roles(), [str(roles.population_count)])

    for_residents = _rules_for(roles, in_residents)
    for_events = _rules_for(roles, in_events)
    for name, rules in for_events.items():  # What fits neither fails there, with the usual error.
        own = getattr(roles, name)
        for_events[name] = [
            rule for rule in own if rule in rules or rule not in for_residents[name]
        ]
    events = open_input(data, roles.replaced(**for_events), every_column=bool(roles.count))

    residents_roles = Roles(
        protected=roles.protected,
        controls=_other_names(roles, in_residents),
        count=roles.population_count,
        accept=roles.accept,
        **for_residents,
    )
    events.residents = open_input(population, residents_roles, every_column=True)
    events.has_a_second_table = events.residents.has_a_second_table = True
    return events


def with_residents(source: Source, events: Rows, columns: Mapping[str, Column]) -> Rows:
    """One table of both, in memory, with each row's `LEVEL`. Values are text, to be read alike."""
    residents = source.residents
    assert residents is not None
    grouped = {
        key: column
        for key, column in columns.items()
        if key.startswith((*_SHARED_ROLES, *_OPTIONAL_ROLES))
    }
    if "cluster" in grouped:
        refuse_blank_clusters(events, grouped["cluster"])
    counted_events = _counted(events, list(grouped), EVENT)
    event_count = int(counted_events[PEOPLE].sum())
    if source.roles.count:
        step, _ = source.counts.pop()
        source.counts.append((step.replace("People", "Events", 1), event_count))
    elif not source.counts:
        source.counts.append(("Rows read", event_count))

    names = {key: column.name for key, column in grouped.items() if residents.has_role(column.name)}
    try:
        with residents.reading():
            counted_residents = _counted(_read_residents(residents, names), list(names), RESIDENT)
    except InputError as error:
        source.questions += error.questions
        raise
    source.notes += _describe(residents, int(counted_residents[PEOPLE].sum()))
    both = pl.concat([counted_events, counted_residents], how="diagonal")
    return Rows.of(both, weighted=True)


def refuse_empty_strata(people: Profiles) -> None:
    """Each control's values may match although some combination of them has no residents."""
    _, strata = distinct_rows(people.controls)
    stranded = ~np.isin(strata, strata[people.level == RESIDENT])
    if stranded.any():
        raise InputError(
            f"{people.people[stranded].sum():,} of the events have a combination of the "
            f"{mention('controls')} that no residents have. Name fewer, or merge values."
        )


def with_residents_by_period(source: Source, dated: Profiles, periods: Categories) -> Profiles:
    """Profiles with the period last. Residents who were not counted by period are in every one."""
    count = sum(name is not None for name in periods.values)
    period = dated.codes[:, -1]
    is_resident = dated.level == RESIDENT
    if (period[is_resident] < count).any():
        lacking = np.setdiff1d(period[period < count], period[is_resident])
        if len(lacking):
            name = quoted(periods.values[lacking[0]] or "")
            raise InputError(f"The table of residents has nobody in the period {name}.")
        return dated
    source.notes.append("The residents are taken to be the same in every period.")
    events = np.flatnonzero(~is_resident)
    residents = np.flatnonzero(is_resident)
    repeated = dated.take(np.concatenate([events, np.tile(residents, count)]))
    repeated.codes[len(events) :, -1] = np.repeat(np.arange(count), len(residents))
    return repeated


def _header(data: Any, roles: Roles, named: list[str]) -> set[str]:
    return set(map(fold, open_input(data, roles, named, every_column=True).column_names))


def _other_names(roles: Roles, header: set[str]) -> list[str]:
    """The columns besides the attributes by which the residents are counted, each once."""
    names = {}
    for role, name in roles.columns:
        is_optional_and_there = role in _OPTIONAL_ROLES and fold(name) in header
        if role in ("controls", "each") or is_optional_and_there:
            names[fold(name)] = name
    return list(names.values())


def _rules_for(settings: InputSettings, header: set[str]) -> dict[str, Any]:
    """The rules of `derive`, `where` and `missing` whose columns a table has, or comes to have."""
    known = set(header)
    incomplete = set()
    derive = []
    for text in settings.derive:
        [derivation] = parse_derivations([text])
        column = fold(derivation.column)
        tested = set(map(fold, derivation.tested_columns))
        # A rule for the rest would swallow the rows that a skipped rule was meant for.
        if tested <= known and (tested or column not in incomplete):
            derive.append(text)
            known.add(column)
        else:
            incomplete.add(column)
    where = [text for text in settings.where if fold(parse_conditions([text])[0].column) in known]
    missing = [text for text in settings.missing if fold(split_missing(text)[0]) in {"", *known}]
    return {"derive": derive, "where": where, "missing": missing}


def _read_residents(residents: Source, names: Mapping[str, str]) -> Rows:
    count = Column("count", str(residents.roles.count))
    unused = {f"unused{place}": name for place, name in enumerate(residents.unused_names())}
    labels = {name: key for key, name in {**names, **unused}.items()}  # One may have two roles.
    rows = residents.select({**names, **unused, count.key: count.name})
    rows = expand_counts(
        residents, rows.tidy(), count, None, {key: name for name, key in labels.items()}
    )
    if unused:
        added_over = listed(map(quoted, unused.values()))
        residents.notes.append(f"Its rows were added up over {added_over}.")
    return rows


def _counted(rows: Rows, keys: list[str], level: int) -> pl.DataFrame:
    rows = rows.tidy(keys)
    counts = rows.fetch(rows.grouped(keys))
    as_text = nw.col(*keys).cast(nw.String)
    frame: pl.DataFrame = nw.from_native(counts).with_columns(as_text).to_native()
    return frame.with_columns(pl.col(PEOPLE).cast(pl.Int64), pl.lit(level, pl.Int32).alias(LEVEL))


def _describe(residents: Source, people: int) -> list[str]:
    """The second table's own record, as notes of the first's."""
    table = residents.table
    name = f"{table.source} ({table.digest()})" if table.paths else "a data frame"
    notes = [f"Every row is an event, set against the {people:,} residents in {name}."]
    for step, count in residents.counts:
        if step.startswith("Left out"):
            notes.append(f"In the table of residents: {step}: {count:,}.")
    notes += [f"In the table of residents: {note}" for note in (*table.notes, *residents.notes)]
    return notes
