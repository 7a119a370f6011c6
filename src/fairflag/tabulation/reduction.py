"""Reduce rows to cells. Every engine and every file takes this one path."""

from collections.abc import Mapping
from dataclasses import replace

import narwhals as nw

from fairflag.cells import Cells, Reading
from fairflag.columns.answers import UNKNOWN, read_flag, read_outcome
from fairflag.columns.grouping import ATTRIBUTE_RANGES, CONTROL_RANGES, Grouping, group_column
from fairflag.columns.numerals import NUMBER, read_numbers, with_numbers
from fairflag.errors import InputError
from fairflag.io.rows import PEOPLE, Column, Rows, Values, bad_values, no_rows
from fairflag.io.totals import COUNTED_TWICE, adding_up, is_total
from fairflag.limits import MAX_PEOPLE
from fairflag.tabulation.assembly import assemble
from fairflag.tabulation.counting import OUTCOME, count_rows, count_units
from fairflag.tabulation.rates import check_rate, left_out
from fairflag.tabulation.roles import Roles
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels, cut_score
from fairflag.text import quoted


def role_columns(roles: Roles) -> dict[str, Column]:
    """The columns in use by their keys: the controls, the attributes, and then one to a role."""
    grouped = [*sorted(roles.controls), *sorted(roles.protected)]
    names = {f"group{place}": name for place, name in enumerate(grouped)}
    names |= {role: name for role, name in roles.columns if role not in ("protected", "controls")}
    return {key: Column(key, name) for key, name in names.items()}


def reduce_rows(rows: Rows, roles: Roles) -> Cells:
    """Make cells from rows that hold the `role_columns` under their keys."""
    columns = role_columns(roles)
    rows_read, count_notes = None, list[str]()
    if "count" in columns:
        rows, rows_read, count_notes = _weigh(rows.tidy(), columns.pop("count"), roles.decimal)
    rows, decision, groupings, notes = _interpret(rows, columns, roles)

    people, records = count_rows(rows, groupings, len(decision.thresholds) + 2), None
    total = _within_limit(int(people.people.sum()))
    steps = [("Rows read", rows_read or total)]
    if roles.count:
        steps.append((f"People, adding up {quoted(roles.count)}", total))
    if roles.unit:
        people, records = count_units(rows, groupings, columns["unit"]), people
        steps.append((f"People, one for each {quoted(roles.unit)}", int(people.people.sum())))
    steps += [step for step in left_out(people, roles.metric, decision.chosen) if step[1]]
    notes += [*count_notes, *_design_notes(roles), *check_rate(people, roles, decision.chosen)]

    attributes = [grouping.attribute for grouping in groupings[len(roles.controls) :]]
    cells = assemble(people, records, attributes, decision, roles)
    steps.append(("People audited", int(cells.rows.sum())))
    reading = Reading(reconciliation=tuple(steps), notes=tuple(notes), settings=roles.settings)
    return replace(cells, reading=reading)


def _interpret(
    rows: Rows, columns: Mapping[str, Column], roles: Roles
) -> tuple[Rows, FlagLevels, list[Grouping], list[str]]:
    """Give every row its groups, its `LEVEL` and its `OUTCOME`, and note how."""
    keys = [key for key in columns if key not in ("score", "unit")]
    rows = (rows if roles.unit else rows.condensed(list(columns))).tidy()
    if roles.score:
        rows, decision = cut_score(rows, columns["score"], keys, roles)
        # Scores may all differ, but their levels are few.
        rows = rows if roles.unit else rows.condensed([*keys, LEVEL])
    values = rows.survey(keys)
    if values[keys[0]] == {}:
        raise no_rows()
    frame = rows.frame
    if not roles.score:
        level, flag_notes = read_flag(values["flag"], columns["flag"], roles.flagged)
        frame, decision = frame.with_columns(level.alias(LEVEL)), FlagLevels(flag_notes)
    outcome, label_notes = nw.lit(UNKNOWN), list[str]()
    if roles.label:
        outcome, label_notes = read_outcome(
            values["label"], columns["label"], roles.positive, roles.negative
        )
    frame = frame.with_columns(outcome.alias(OUTCOME))
    groupings = [_group(rows, columns[key], values[key], roles) for key in keys if "group" in key]
    for grouping in groupings:
        frame = grouping.apply(frame)
    notes = [note for grouping in groupings for note in grouping.notes]
    return rows.having(frame), decision, groupings, [*decision.notes, *label_notes, *notes]


def _weigh(rows: Rows, column: Column, decimal: str | None) -> tuple[Rows, int, list[str]]:
    """Let each row stand for its count. Gives the rows, how many there were, and notes."""
    [numbers] = read_numbers(rows, [column], decimal, whole=True)
    if numbers.unread or numbers.low < 0 or not numbers.whole:
        fault = NUMBER.is_null() | (NUMBER < 0) | (NUMBER.fill_null(0) % 1 != 0)
        numbers.refuse(rows, fault, "A --count must be a whole number of people, 0 or more.")
    frame = with_numbers(rows.frame, [numbers])
    count = nw.col(numbers.key)
    found = rows.having(frame).summarise(rows=nw.len(), people=count.sum())
    _within_limit(found["people"] or 0)
    if found["rows"] and not found["people"]:
        raise InputError(f"Every count in {quoted(column.name)} is 0, so there is nobody to audit.")
    frame = frame.filter(count > 0).with_columns(count.cast(nw.Int64).alias(PEOPLE))
    return replace(rows, frame=frame, weighted=True), int(found["rows"]), numbers.notes


def _within_limit(people: int) -> int:
    if people > MAX_PEOPLE:
        raise InputError(f"The table holds {people:,.0f} people. The limit is {MAX_PEOPLE:,}.")
    return people


def _group(rows: Rows, column: Column, values: Values | None, roles: Roles) -> Grouping:
    ranges = CONTROL_RANGES if column.name in roles.controls else ATTRIBUTE_RANGES
    cuts = roles.bins.get(column.name, ())
    grouping = group_column(rows, column, values, cuts, roles.decimal, ranges)
    if not roles.count or values is None:
        return grouping
    if totals := adding_up(values):
        raise bad_values(column.name, totals, COUNTED_TWICE)
    notes = [
        f"In {quoted(column.name)}, {quoted(name)} does not add up the others, so it is read as a "
        "group. Delete its rows if they are totals."
        for name in grouping.attribute.values
        if name and is_total(name)
    ]
    return replace(grouping, notes=[*grouping.notes, *notes])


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
