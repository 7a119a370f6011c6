"""Reduce rows to cells. Every engine and every file takes this one path."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw

from fairflag.cells import Cells, Reading
from fairflag.columns.answers import UNKNOWN, blank_flags, read_flag, read_outcome
from fairflag.columns.grouping import Grouping, GroupOptions, fit_grouping
from fairflag.columns.periods import read_periods
from fairflag.io.rows import Column, Rows, Values, among, no_rows
from fairflag.tabulation.assembly import assemble
from fairflag.tabulation.count_tables import check_totals, unused_columns, weigh, within_limit
from fairflag.tabulation.counting import OUTCOME, ProfileCounter
from fairflag.tabulation.rates import check_rate, left_out
from fairflag.tabulation.roles import Roles
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels, cut_each_period, cut_score
from fairflag.tabulation.source import Source
from fairflag.tabulation.splitting import Splitter
from fairflag.text import quoted

_UNDATED = "Some rows have no period. They count only in the figures for the whole history."
_GROUPED = ("controls", "protected")


def role_columns(roles: Roles) -> list[tuple[str, Column]]:
    """Each column in use after its role, under a key that is safe in every engine."""
    keys = {"flagged_count": "flag"}
    return [
        (role, Column(f"{role}{place}" if role in _GROUPED else keys.get(role, role), name))
        for place, (role, name) in enumerate(sorted(roles.columns))
    ]


def reduce_rows(source: Source, splitter: Splitter, hasty: bool) -> Cells:
    """Make cells from an input's rows. Their reading has only what the rows themselves showed."""
    roles, schema = source.roles, source.frame.collect_schema()
    columns = dict(role_columns(roles))
    used = {key: name for _, (key, name) in role_columns(roles)}
    dtypes = dict(zip(used, map(schema.get, source.keys(used.values())), strict=True))
    unused = unused_columns(source, used.values()) if roles.count else {}
    rows, counts = source.select(unused | used, hasty), None
    if roles.count:
        rows, counts = weigh(rows.tidy(), columns["count"], columns.get("flagged_count"), roles)
        for key, found in rows.survey(list(unused)).items() if unused else ():
            counts.notes.extend(check_totals(Column(key, unused[key]), found))
    if roles.by:
        rows, periods, by = read_periods(rows, columns["by"], roles.by, dtypes["by"])
    rows, levels, values, notes, skipped = _read_answers(rows, roles)

    def group(role: str, column: Column) -> Grouping:
        flagged = nw.col(LEVEL) >= levels.chosen if role == "controls" else None
        cuts = roles.bins.get(column.name, ())
        options = GroupOptions(cuts, roles.decimal, dtypes[column.key], flagged)
        grouping = fit_grouping(rows, column, values[column.key], options)
        return (
            replace(grouping, remarks=check_totals(column, values[column.key]))
            if counts
            else grouping
        )

    controls, attributes = (
        [group(role, column) for own, column in role_columns(roles) if own == role]
        for role in _GROUPED
    )
    counter = ProfileCounter(rows, controls, len(levels.thresholds) + 2, columns.get("unit"))
    attributes = splitter.split(attributes, counter, roles.metric, levels.chosen)
    notes += [note for grouping in (*controls, *attributes) for note in grouping.notes]

    people, records = counter.count_rows(attributes), None
    total = within_limit(int(people.people.sum()))
    steps = [*source.counts] or [("Rows read", counts.rows if counts else total + skipped)]
    if roles.count:
        steps.append((f"People, adding up {quoted(roles.count)}", total + skipped))
    if roles.blank_flag == "skip":
        steps.append(("Left out: no flag", skipped))
    if roles.unit:
        people, records = counter.count_people(attributes), people
        counter.check_units(attributes, people)
        steps.append((f"People, one for each {quoted(roles.unit)}", int(people.people.sum())))
    steps += [step for step in left_out(people, roles.metric, levels.chosen) if step[1]]
    notes += [*(counts.notes if counts else ()), *_design_notes(roles)]
    notes += check_rate(people, roles, levels.chosen)

    dated = roles.by and counter.count_people([*attributes, by])
    cells = assemble(people, records, [each.attribute for each in attributes], levels, roles, dated)
    # A distribution holds on to the rows.
    cells = replace(cells, groupings=tuple(replace(each, distribution=None) for each in attributes))
    if cells.history:
        names, recurrence = tuple(filter(None, periods.values)), counter.recurrence(by.column)
        cells = replace(cells, history=replace(cells.history, periods=names, recurrence=recurrence))
        notes += periods.notes + [_UNDATED] * (None in periods.values)
    steps.append(("People audited", int(cells.rows.sum())))
    reading = Reading(reconciliation=tuple(steps), notes=tuple(notes))
    return replace(
        cells, reading=replace(reading, doubtful_zeros=bool(counts and counts.doubtful_zeros))
    )


def answered_rows(source: Source, carried: Mapping[str, str]) -> tuple[Rows, FlagLevels]:
    """The rows that `reduce_rows` counts, with further columns under the keys of `carried`."""
    roles, columns = source.roles, dict(role_columns(source.roles))
    rows = source.select(dict(carried) | dict(each for _, each in role_columns(roles)))
    if roles.count:
        rows, _ = weigh(rows.tidy(), columns["count"], columns.get("flagged_count"), roles)
    return _read_answers(rows, roles, list(carried))[:2]


def _read_answers(
    rows: Rows, roles: Roles, carried: Sequence[str] = ()
) -> tuple[Rows, FlagLevels, dict[str, Values | None], list[str], int]:
    """Give every row its `LEVEL` and its `OUTCOME`.

    Also give the columns' values, notes, and the people who were skipped for having no flag.
    """
    columns = {column.key: column for role, column in role_columns(roles) if role != "count"}
    keys = [key for key in columns if key not in ("score", "unit")]
    kept = [*carried, *keys]
    if not roles.unit:
        rows = rows.condensed([*kept, "score"] if roles.score else kept)
    rows = rows.tidy()
    if roles.score:
        if roles.by and roles.by.cut_each:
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
    frame = rows.frame
    if not roles.score:
        level, flag_notes = read_flag(
            values["flag"], columns["flag"], roles.flagged, bool(roles.blank_flag)
        )
        frame, levels = frame.with_columns(level.alias(LEVEL)), FlagLevels(flag_notes)
    outcome, label_notes = nw.lit(UNKNOWN), list[str]()
    if roles.label:
        outcome, label_notes = read_outcome(
            values["label"], columns["label"], roles.positive, roles.negative
        )
    rows = rows.having(frame.with_columns(outcome.alias(OUTCOME)))
    return rows, levels, values, [*levels.notes, *label_notes], skipped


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
