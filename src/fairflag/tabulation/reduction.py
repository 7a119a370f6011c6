"""Reduce rows to cells. Every engine and every file takes this one path."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import narwhals.stable.v2 as nw

from fairflag.cells import Cells
from fairflag.columns.answers import UNKNOWN, blank_flags, read_flag, read_outcome
from fairflag.columns.categories import Categories
from fairflag.columns.grouping import Grouping, GroupOptions, fit_grouping
from fairflag.columns.periods import PeriodOptions, read_periods
from fairflag.errors import InputError, mention
from fairflag.io.rows import Column, Rows, Values, among, no_rows
from fairflag.limits import MAX_PARTS
from fairflag.settings.roles import Roles
from fairflag.tabulation.assembly import Assembler
from fairflag.tabulation.clusters import with_clusters
from fairflag.tabulation.count_tables import expand_counts, within_limit
from fairflag.tabulation.counting import OUTCOME, ProfileCounter, Profiles
from fairflag.tabulation.every_cut import cut_everywhere
from fairflag.tabulation.fine_controls import with_values_apart
from fairflag.tabulation.questions.flags import ask_about_flag, ask_about_lists
from fairflag.tabulation.questions.recurrence import ask_about_recurrence
from fairflag.tabulation.questions.two_tables import ask_about_unmatched
from fairflag.tabulation.questions.units import with_steady_units
from fairflag.tabulation.rates import check_rate, left_out
from fairflag.tabulation.residents import (
    refuse_empty_strata,
    with_residents,
    with_residents_by_period,
)
from fairflag.tabulation.score_counts import count_scores
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels, cut_each_period, cut_score
from fairflag.tabulation.source import Source
from fairflag.tabulation.splitting import Splitter
from fairflag.tabulation.study_design import choose_design, design_notes, extra_sums
from fairflag.tabulation.weights import with_weights
from fairflag.text import quoted

_UNDATED = "Some rows have no period. They count only in the figures for the whole history."
# These roles take several columns, so their keys are numbered.
_GROUPED_ROLES = ("controls", "protected")
# The columns of these roles have too many values to list.
_UNLISTED_KEYS = ("count", "score", "unit", "cluster", "weight")


class AnsweredRows(NamedTuple):
    """Rows that each have their `LEVEL` and their `OUTCOME`.

    `values` has those of each column by its key, or None where they are too many to list.
    `skipped` counts the people who were left out for having no flag.
    """

    rows: Rows
    levels: FlagLevels
    values: dict[str, Values | None]
    skipped: int


def reduce_rows(source: Source, splitter: Splitter, skip_blank_row_check: bool) -> Cells:
    """Make cells from an input's rows. What the rows show goes into the source's record."""
    roles = source.roles
    columns = _columns(roles)

    unused = source.unused_names() if roles.count else []
    others = {f"unused{place}": name for place, name in enumerate(unused)}
    rows = _select(source, others, skip_blank_row_check, looks_for_totals=True)
    if source.residents:
        rows = with_residents(source, rows, columns)
    clusters = 0
    if roles.cluster:
        rows, clusters = with_clusters(rows, columns["cluster"], bool(source.residents))
    if roles.periods:
        name = roles.periods.column
        options = PeriodOptions(
            roles.periods, source.dtype_as_given(name), source.ask, roles.accepts(name)
        )
        rows, periods, by_period = read_periods(rows, columns["by"], options)
    answered = _read_answers(source, rows)
    levels = answered.levels

    attributes = _fit_groupings(source, answered, "protected")
    controls = _fit_groupings(source, answered, "controls")
    controls = with_values_apart(controls, attributes, answered.rows, answered.values)
    # A plain flag has two levels and no threshold.
    level_count = levels.steps * (len(levels.thresholds) + 2)
    counter = ProfileCounter(
        answered.rows,
        controls,
        level_count,
        unit=columns.get("unit"),
        cluster=columns.get("cluster"),
        extra=extra_sums(roles),
    )
    attributes = splitter.split(attributes, counter, roles.metric, levels.chosen)
    for grouping in (*controls, *attributes):
        source.notes += grouping.notes

    if levels.fine:
        counter = replace(counter, rows=levels.fine)
    counter, people, records = _count_people(source, counter, attributes, answered.skipped)
    if source.residents:
        _match_tables(source, people, counter, attributes)
    elif not (roles.count or roles.unit or roles.cluster):
        names = {column.key: column.name for column in columns.values()}
        table_rows = source.counts[0][1]
        ask_about_recurrence(source, names, attributes, controls, levels, table_rows)
    for reason, count in left_out(people, roles.metric, levels.chosen):
        if count:
            source.counts.append((reason, count))
    rate_notes = check_rate(people, roles, levels.chosen)
    design = choose_design(roles, people, clusters)
    source.notes += design_notes(roles, design) + rate_notes

    dated = counter.count_people([*attributes, by_period]) if roles.periods else None
    if source.residents and dated:
        dated = with_residents_by_period(source, dated, periods)
    assembler = Assembler(controls, attributes, levels, roles, design)
    cells = assembler.cells(people, records, dated)
    if source.residents:
        source.counts.append(("Events audited", int(cells.flagged.sum())))
    else:
        source.counts.append(("People audited", int(cells.rows.sum())))
    if roles.takes_every_cut:
        return replace(cells, scores=count_scores(counter, attributes, people, levels))
    if roles.parts_column:
        return _with_parts(cells, source, answered, counter, assembler)
    if roles.periods:
        return _name_periods(source, cells, periods, counter.recurrence(by_period.column))
    return cells


def answered_rows(source: Source, carried: Mapping[str, str]) -> tuple[Rows, FlagLevels]:
    """The rows that `reduce_rows` counts, with further columns under the keys of `carried`."""
    rows = _select(source, carried)
    if source.roles.cluster:
        rows, _ = with_clusters(rows, _columns(source.roles)["cluster"], allows_blanks=False)
    answered = _read_answers(source, rows, list(carried))
    return answered.rows, answered.levels


def _columns(roles: Roles) -> dict[str, Column]:
    """Each column in use by its key, which starts with its role and is safe in every engine."""
    columns = {}
    for place, (role, name) in enumerate(sorted(roles.columns)):
        if role in _GROUPED_ROLES:
            key = f"{role}{place}"
        elif role == "flagged_count":
            key = "flag"  # `expand_counts` turns it into one.
        else:
            key = role
        columns[key] = Column(key, name)
    return columns


def _select(
    source: Source,
    others: Mapping[str, str],
    skip_blank_row_check: bool = False,
    looks_for_totals: bool = False,
) -> Rows:
    """The kept rows, with the columns in use and the `others`, each standing for its people."""
    roles = source.roles
    columns = _columns(roles)
    names = {column.key: column.name for column in columns.values()}
    rows = source.select({**names, **others}, skip_blank_row_check)
    if roles.count:
        flagged_count = columns["flag"] if roles.flagged_count else None
        counting = (roles.count, roles.flagged_count)
        labels = {key: name for key, name in {**names, **others}.items() if name not in counting}
        if roles.label == roles.flag:  # One column of TP, FP, TN and FN is looked at once.
            labels.pop("label", None)
        rows = expand_counts(
            source,
            rows.tidy(),
            columns["count"],
            flagged_count,
            labels if looks_for_totals else None,
        )
    if roles.weight:
        rows = with_weights(source, rows.tidy(), columns["weight"])
    return rows


def _read_answers(source: Source, rows: Rows, carried: Sequence[str] = ()) -> AnsweredRows:
    """Say of every row whether it was flagged, and with what outcome."""
    roles = source.roles
    columns = _columns(roles)
    listed_keys = [key for key in columns if key not in _UNLISTED_KEYS]
    kept_keys = [*carried, *listed_keys, *(["cluster"] if roles.cluster else [])]
    if source.residents:  # They have their levels already.
        rows = rows.having(rows.frame.with_columns(nw.lit(UNKNOWN).alias(OUTCOME)))
        return AnsweredRows(rows, FlagLevels([], lambda frame: frame), rows.survey(listed_keys), 0)

    if not roles.keeps_rows_apart:
        rows = rows.condensed([*kept_keys, "score"] if roles.score else kept_keys)
    rows = rows.tidy()
    if roles.score:
        rows, levels = _cut_scores(rows, columns["score"], kept_keys, roles)

    values = rows.survey(listed_keys)
    skipped = 0
    if roles.blank_flag == "skip":
        flags = values["flag"] or {}
        if blanks := blank_flags(flags, roles.flagged):
            skipped = sum(flags[raw] for raw in blanks)
            rows = rows.having(rows.frame.filter(~among("flag", blanks)))
            values = rows.survey(listed_keys)
    if values[listed_keys[0]] == {}:
        raise no_rows()

    if not roles.score:
        ask_about_flag(source, rows, columns["flag"], values["flag"])
        level, notes = read_flag(values["flag"], columns["flag"], roles.flagged, blank_is_no=True)
        levels = FlagLevels(notes, lambda frame: frame.with_columns(level.alias(LEVEL)))
        rows = rows.having(levels.added_to(rows.frame))
    source.notes += levels.notes
    source.questions += levels.questions

    outcome = nw.lit(UNKNOWN)
    if roles.label:
        label = columns["label"]
        ask_about_lists(source, label, values["label"], roles.positive, "positive")
        outcome, notes = read_outcome(values["label"], label, roles.positive, roles.negative)
        source.notes += notes
    rows = rows.having(rows.frame.with_columns(outcome.alias(OUTCOME)))
    if fine := levels.fine:
        levels = replace(levels, fine=fine.having(fine.frame.with_columns(outcome.alias(OUTCOME))))
    return AnsweredRows(rows, levels, values, skipped)


def _cut_scores(
    rows: Rows, score: Column, kept_keys: Sequence[str], roles: Roles
) -> tuple[Rows, FlagLevels]:
    if roles.periods and roles.periods.cut_each:
        rows, levels = cut_each_period(rows, score, roles)
    elif roles.takes_every_cut:
        rows, levels = cut_everywhere(rows, score, roles)
    else:
        rows, levels = cut_score(rows, score, kept_keys, roles)
    if not roles.keeps_rows_apart:
        # Scores may all differ, but their levels are few.
        rows = rows.condensed([*kept_keys, LEVEL])
    return rows, levels


def _fit_groupings(source: Source, answered: AnsweredRows, role: str) -> list[Grouping]:
    """Group each of the columns that have this role."""
    roles = source.roles
    is_flagged = nw.col(LEVEL) >= answered.levels.chosen
    groupings = []
    for key, column in _columns(roles).items():
        if key.startswith(role):
            options = GroupOptions(
                cuts=roles.bins.get(column.name, ()),
                decimal=roles.decimal,
                dtype=source.dtype_as_given(column.name),
                flagged=is_flagged if role == "controls" else None,
                accepted=roles.accepts(column.name),
            )
            groupings.append(fit_grouping(answered.rows, column, answered.values[key], options))
    return groupings


def _count_people(
    source: Source, counter: ProfileCounter, attributes: Sequence[Grouping], skipped: int
) -> tuple[ProfileCounter, Profiles, Profiles | None]:
    """The profiles of people and, under `unit`, of their rows. Both join the reconciliation.

    The counter that comes back lacks anybody who had to be left out.
    """
    roles = source.roles
    records = counter.count_rows(attributes)
    total = within_limit(int(records.people.sum()))
    if not source.counts:
        source.counts.append(("Rows read", total + skipped))
    if roles.blank_flag == "skip":
        source.counts.append(("Left out: no flag", skipped))
    if not roles.unit:
        return counter, records, None
    people = counter.count_people(attributes)
    if not counter.has_steady_units(attributes, people):
        counter = with_steady_units(source, counter, attributes)
        records = counter.count_rows(attributes)
        people = counter.count_people(attributes)
    source.counts.append((f"People, one for each {quoted(roles.unit)}", int(people.people.sum())))
    return counter, people, records


def _match_tables(
    source: Source, people: Profiles, counter: ProfileCounter, attributes: Sequence[Grouping]
) -> None:
    """Under `population`: see that the events and the residents have the same values."""
    for grouping, codes in zip(attributes, people.codes.T, strict=True):
        ask_about_unmatched(source, people, grouping.attribute, codes)
    for grouping, codes in zip(counter.controls, people.controls.T, strict=True):
        ask_about_unmatched(source, people, grouping.attribute, codes)
    if not source.questions:
        refuse_empty_strata(people)


def _with_parts(
    cells: Cells,
    source: Source,
    answered: AnsweredRows,
    counter: ProfileCounter,
    assembler: Assembler,
) -> Cells:
    """Add the cells within each value of the column of `each`. Numbers are cut only if asked."""
    roles = source.roles
    column = _columns(roles)["each"]
    options = GroupOptions(
        roles.bins.get(column.name), roles.decimal, dtype=source.dtype_as_given(column.name)
    )
    by_part = fit_grouping(answered.rows, column, answered.values["each"], options)
    values = len(by_part.attribute.values)
    if values > MAX_PARTS:
        raise InputError(
            f"{quoted(column.name)} has {values:,} values, and {mention('each')} takes up to "
            f"{MAX_PARTS}. Merge some, or cut it with {mention('bins')}."
        )
    source.notes += [note for note in by_part.notes if note not in source.notes]
    groupings = [*assembler.attributes, by_part]
    records = counter.count_rows(groupings) if roles.unit else None
    people = counter.count_people(groupings)
    if source.residents:
        ask_about_unmatched(source, people, by_part.attribute, people.codes[:, -1])
    parts = assembler.parts(people, records, by_part.attribute)
    further = (*cells.further_groupings, replace(by_part, distribution=None))
    return replace(cells, parts=parts, further_groupings=further)


def _name_periods(source: Source, cells: Cells, periods: Categories, recurrence: float) -> Cells:
    assert cells.history is not None
    source.notes += periods.notes
    names = tuple(name for name in periods.values if name)
    if (cells.history.period >= len(names)).any():
        source.notes.append(_UNDATED)
    return replace(cells, history=replace(cells.history, periods=names, recurrence=recurrence))
