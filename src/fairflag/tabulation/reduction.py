"""Reduce rows to cells. Every engine and every file takes this one path."""

from dataclasses import replace

import narwhals as nw

from fairflag.cells import Cells, Reading
from fairflag.columns.answers import UNKNOWN, read_flag, read_outcome
from fairflag.columns.grouping import Grouping, GroupOptions, fit_grouping
from fairflag.columns.numerals import NUMBER, read_numbers, with_numbers
from fairflag.errors import InputError
from fairflag.io.rows import PEOPLE, Column, Rows, Values, bad_values, no_rows
from fairflag.io.totals import COUNTED_TWICE, adding_up, is_total
from fairflag.limits import MAX_PEOPLE
from fairflag.tabulation.assembly import assemble
from fairflag.tabulation.counting import OUTCOME, ProfileCounter
from fairflag.tabulation.rates import check_rate, left_out
from fairflag.tabulation.roles import Roles
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels, cut_score
from fairflag.tabulation.splitting import Splitter
from fairflag.text import quoted

_GROUPED = ("controls", "protected")


def role_columns(roles: Roles) -> list[tuple[str, Column]]:
    """Each column in use after its role, under a key that is safe in every engine."""
    return [
        (role, Column(f"{role}{place}" if role in _GROUPED else role, name))
        for place, (role, name) in enumerate(sorted(roles.columns))
    ]


def reduce_rows(rows: Rows, roles: Roles, splitter: Splitter) -> Cells:
    """Make cells from rows that hold the `role_columns` under their keys."""
    columns, dtypes = dict(role_columns(roles)), rows.frame.collect_schema()
    rows_read, count_notes = None, list[str]()
    if roles.count:
        rows, rows_read, count_notes = _weigh(rows.tidy(), columns["count"], roles.decimal)
    rows, levels, values, notes = _read_answers(rows, roles)

    def group(role: str, column: Column) -> Grouping:
        flagged = nw.col(LEVEL) >= levels.chosen if role == "controls" else None
        cuts = roles.bins.get(column.name, ())
        options = GroupOptions(cuts, roles.decimal, dtypes[column.key], flagged)
        grouping = fit_grouping(rows, column, values[column.key], options)
        return _check_totals(grouping, values[column.key]) if roles.count else grouping

    controls, attributes = (
        [group(role, column) for own, column in role_columns(roles) if own == role]
        for role in _GROUPED
    )
    counter = ProfileCounter(rows, controls, len(levels.thresholds) + 2, columns.get("unit"))
    attributes = splitter.split(attributes, counter, roles.metric, levels.chosen)
    notes += [note for grouping in (*controls, *attributes) for note in grouping.notes]

    people, records = counter.count_rows(attributes), None
    total = _within_limit(int(people.people.sum()))
    steps = [("Rows read", rows_read or total)]
    if roles.count:
        steps.append((f"People, adding up {quoted(roles.count)}", total))
    if roles.unit:
        people, records = counter.count_people(attributes), people
        counter.check_units(attributes, people)
        steps.append((f"People, one for each {quoted(roles.unit)}", int(people.people.sum())))
    steps += [step for step in left_out(people, roles.metric, levels.chosen) if step[1]]
    notes += [*count_notes, *_design_notes(roles), *check_rate(people, roles, levels.chosen)]

    cells = assemble(people, records, [each.attribute for each in attributes], levels, roles)
    steps.append(("People audited", int(cells.rows.sum())))
    reading = Reading(reconciliation=tuple(steps), notes=tuple(notes), settings=roles.settings)
    return replace(cells, reading=reading)


def _read_answers(
    rows: Rows, roles: Roles
) -> tuple[Rows, FlagLevels, dict[str, Values | None], list[str]]:
    """Give every row its `LEVEL` and its `OUTCOME`. Also give the columns' values, and notes."""
    columns = {column.key: column for role, column in role_columns(roles) if role != "count"}
    keys = [key for key in columns if key not in ("score", "unit")]
    keys.sort(key=lambda key: key == "flag")  # A last key with two values is counted fastest.
    if not roles.unit:
        rows = rows.condensed([*keys, "score"] if roles.score else keys)
    rows = rows.tidy()
    if roles.score:
        rows, levels = cut_score(rows, columns["score"], keys, roles)
        # Scores may all differ, but their levels are few.
        rows = rows if roles.unit else rows.condensed([*keys, LEVEL])
    values = rows.survey(keys)
    if values[keys[0]] == {}:
        raise no_rows()
    frame = rows.frame
    if not roles.score:
        level, flag_notes = read_flag(values["flag"], columns["flag"], roles.flagged)
        frame, levels = frame.with_columns(level.alias(LEVEL)), FlagLevels(flag_notes)
    outcome, label_notes = nw.lit(UNKNOWN), list[str]()
    if roles.label:
        outcome, label_notes = read_outcome(
            values["label"], columns["label"], roles.positive, roles.negative
        )
    rows = rows.having(frame.with_columns(outcome.alias(OUTCOME)))
    return rows, levels, values, [*levels.notes, *label_notes]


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


def _check_totals(grouping: Grouping, values: Values | None) -> Grouping:
    column = grouping.column
    if totals := adding_up(values or {}):
        raise bad_values(column.name, totals, COUNTED_TWICE)
    notes = [
        f"In {quoted(column.name)}, {quoted(name)} does not add up the others, so it is read as a "
        "group. Delete its rows if they are totals."
        for name in grouping.attribute.values
        if name and is_total(name)
    ]
    return replace(grouping, remarks=notes)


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
