"""Reduce rows to cells. Every engine and every file takes this one path."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw

from fairflag.cells import Cells
from fairflag.columns.answers import UNKNOWN, blank_flags, read_flag, read_outcome
from fairflag.columns.grouping import Grouping, GroupOptions, fit_grouping
from fairflag.columns.periods import read_periods
from fairflag.io.rows import Column, Rows, Values, among, no_rows
from fairflag.settings.roles import Roles
from fairflag.tabulation.assembly import assemble
from fairflag.tabulation.count_tables import check_totals, unused_columns, weigh, within_limit
from fairflag.tabulation.counting import OUTCOME, ProfileCounter
from fairflag.tabulation.rates import check_rate, left_out
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels, cut_each_period, cut_score
from fairflag.tabulation.source import Source
from fairflag.tabulation.splitting import Splitter
from fairflag.text import quoted

_UNDATED = "Some rows have no period. They count only in the figures for the whole history."
_GROUPED = ("controls", "protected")


def reduce_rows(source: Source, splitter: Splitter, hasty: bool) -> Cells:
    """Make cells from an input's rows. What the rows show goes into the source's record."""
    roles, columns, schema = source.roles, _columns(source.roles), source.frame.collect_schema()
    given = source.keys(column.name for column in columns.values())
    dtypes = dict(zip(columns, map(schema.get, given), strict=True))
    unused = unused_columns(source) if roles.count else {}
    rows = _select(source, unused, hasty)
    for key, found in rows.survey(list(unused)).items() if unused else ():
        source.notes += check_totals(Column(key, unused[key]), found)
    if roles.periods:
        rows, periods, by = read_periods(rows, columns["by"], roles.periods, dtypes["by"])
    rows, levels, values, skipped = _read_answers(source, rows)
    for key in values if roles.count else ():
        if key.startswith((*_GROUPED, "label")):
            source.notes += check_totals(columns[key], values[key])

    def group(key: str) -> Grouping:
        flagged = nw.col(LEVEL) >= levels.chosen if key.startswith("controls") else None
        cuts = roles.bins.get(columns[key].name, ())
        options = GroupOptions(cuts, roles.decimal, dtypes[key], flagged)
        return fit_grouping(rows, columns[key], values[key], options)

    controls, attributes = ([group(k) for k in columns if k.startswith(role)] for role in _GROUPED)
    counter = ProfileCounter(rows, controls, len(levels.thresholds) + 2, columns.get("unit"))
    attributes = splitter.split(attributes, counter, roles.metric, levels.chosen)
    source.notes += [note for grouping in (*controls, *attributes) for note in grouping.notes]

    people, records = counter.count_rows(attributes), None
    total = within_limit(int(people.people.sum()))
    steps = source.counts = source.counts or [("Rows read", total + skipped)]
    if roles.blank_flag == "skip":
        steps.append(("Left out: no flag", skipped))
    if roles.unit:
        people, records = counter.count_people(attributes), people
        counter.check_units(attributes, people)
        steps.append((f"People, one for each {quoted(roles.unit)}", int(people.people.sum())))
    steps += [step for step in left_out(people, roles.metric, levels.chosen) if step[1]]
    source.notes += _design_notes(roles) + check_rate(people, roles, levels.chosen)

    dated = roles.periods and counter.count_people([*attributes, by])
    cells = assemble(people, records, attributes, levels, roles, dated)
    steps.append(("People audited", int(cells.rows.sum())))
    if cells.history is None:
        return cells
    source.notes += periods.notes + [_UNDATED] * (None in periods.values)
    names, recurrence = tuple(filter(None, periods.values)), counter.recurrence(by.column)
    return replace(cells, history=replace(cells.history, periods=names, recurrence=recurrence))


def answered_rows(source: Source, carried: Mapping[str, str]) -> tuple[Rows, FlagLevels]:
    """The rows that `reduce_rows` counts, with further columns under the keys of `carried`."""
    return _read_answers(source, _select(source, carried), list(carried))[:2]


def _columns(roles: Roles) -> dict[str, Column]:
    """Each column in use by its key, which starts with its role and is safe in every engine."""
    columns = {}
    for place, (role, name) in enumerate(sorted(roles.columns)):
        key = f"{role}{place}" if role in _GROUPED else role.replace("flagged_count", "flag")
        columns[key] = Column(key, name)
    return columns


def _select(source: Source, others: Mapping[str, str], hasty: bool = False) -> Rows:
    roles, columns = source.roles, _columns(source.roles)
    rows = source.select({**others, **dict(columns.values())}, hasty)
    hits = columns["flag"] if roles.flagged_count else None
    return weigh(source, rows.tidy(), columns["count"], hits) if roles.count else rows


def _read_answers(
    source: Source, rows: Rows, carried: Sequence[str] = ()
) -> tuple[Rows, FlagLevels, dict[str, Values | None], int]:
    """Give every row its `LEVEL` and its `OUTCOME`.

    Also give the columns' values, and the people who were skipped for having no flag.
    """
    roles, columns = source.roles, _columns(source.roles)
    keys = [key for key in columns if key not in ("count", "score", "unit")]
    kept = [*carried, *keys]
    if not roles.unit:
        rows = rows.condensed([*kept, "score"] if roles.score else kept)
    rows = rows.tidy()
    if roles.score:
        if roles.periods and roles.periods.cut_each:
            rows, levels = cut_each_period(rows, columns["score"], roles)
        else:
            rows, levels = cut_score(rows, columns["score"], kept, roles)
        # Scores may all differ, but their levels are few.
        rows = rows if roles.unit else rows.condensed([*kept, LEVEL])
    values, skipped = rows.survey(keys), 0
    if roles.blank_flag == "skip" and (gaps := blank_flags(values["flag"], roles.flagged)):
        skipped = sum((values["flag"] or {})[raw] for raw in gaps)
        rows = rows.having(rows.frame.filter(~among("flag", gaps)))
        values = rows.survey(keys)
    if values[keys[0]] == {}:
        raise no_rows()
    frame, outcome = rows.frame, nw.lit(UNKNOWN)
    if not roles.score:
        blank_is_no = bool(roles.blank_flag)
        level, notes = read_flag(values["flag"], columns["flag"], roles.flagged, blank_is_no)
        frame, levels = frame.with_columns(level.alias(LEVEL)), FlagLevels(notes)
    source.notes += levels.notes
    if roles.label:
        named = roles.positive, roles.negative
        outcome, notes = read_outcome(values["label"], columns["label"], *named)
        source.notes += notes
    return rows.having(frame.with_columns(outcome.alias(OUTCOME))), levels, values, skipped


def _design_notes(roles: Roles) -> list[str]:
    notes = []
    if roles.unit:
        notes.append(
            f"Rows with the same {quoted(roles.unit)} are one person, flagged if any row is."
        )
    if roles.unit and roles.label:
        notes.append("A person's outcome is positive if any row is, and negative if all are.")
    if roles.population_sample and roles.metric == "flag-rate":
        notes.append("The rows that are not flagged are taken as a random sample of everyone.")
    return notes
