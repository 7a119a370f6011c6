"""The two attributes that matter most, crossed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Counts, Mask
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.values import concern
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.privacy import cells_by_value
from fairflag.report.wording import pooled, text_of

MOST_ROWS = 12
MOST_COLUMNS = 5
MINOR_SHARE = 0.05


@dataclass(frozen=True)
class HeatCell:
    """`heat` runs from 0 to 1, and is None for a cell that is empty or hidden."""

    text: str
    detail: str = ""
    heat: float | None = None


@dataclass(frozen=True)
class HeatMap:
    """A rate, or under `population_sample` a ratio, for each pair of values."""

    title: str
    note: str
    row_name: str
    column_name: str
    row_labels: list[str]
    column_labels: list[str]
    cells: list[list[HeatCell]]


@dataclass(frozen=True, eq=False)
class _Side:
    """One side of the map: the line that each of the attribute's values falls in."""

    attribute: Attribute
    labels: list[str]
    line_of_value: Counts
    line_of_cell: Counts


def heat_map(view: AuditView, by_importance: Sequence[Attribute]) -> HeatMap | None:
    """Cross the first two attributes that have values to show, if there are two."""
    hidden = view.disclosure.hidden
    usable = [a for a in by_importance if len(a.values) > max(1, len(hidden[a.name]))][:2]
    if len(usable) < 2:
        return None
    narrow, long = sorted(usable, key=lambda attribute: len(attribute.values))
    across, down = _without_thin_lines(view, {narrow: MOST_COLUMNS, long: MOST_ROWS})
    rows, flagged = _cross(view, down, across)
    places = down.line_of_cell * len(across.labels) + across.line_of_cell
    groups = dict(zip(np.flatnonzero(rows), cells_by_value(places), strict=True))
    concealed = rows > 0
    concealed.flat[view.disclosure.release(groups)] = False
    if not rows[~concealed].any():
        return None
    measure = view.words.rate.capitalize() if view.design.has_rates else "Ratio to everyone else"
    return HeatMap(
        f"{measure} by {text_of(long.name)} and {text_of(narrow.name)}",
        _note(view, bool(concealed.any())),
        text_of(long.name),
        text_of(narrow.name),
        down.labels,
        across.labels,
        _cells(view, rows, flagged, (rows > 0) & ~concealed),
    )


def _own_lines(view: AuditView, attribute: Attribute, most: int) -> list[int]:
    """The values that get a line each, the most telling first.

    The rest share one, hidden values among them, so every margin of the map is public already.
    """
    values = view.result.attributes[attribute.name]
    shown = [at for at, value in enumerate(values) if view.disclosure.shows(value)]
    shown.sort(key=lambda at: (-max(concern(view, values[at]), 1), -values[at].rows))
    return shown if len(values) <= most + 1 else shown[:most]


def _without_thin_lines(view: AuditView, most: dict[Attribute, int]) -> list[_Side]:
    """Merge minor lines while they have small cells, each of which would hide three others."""
    kept = [_own_lines(view, attribute, lines) for attribute, lines in most.items()]
    while True:
        sides = [_side(view, attribute, own) for attribute, own in zip(most, kept, strict=True)]
        rows = _cross(view, *sides)[0]
        for side, own, table in zip(sides, kept, (rows, rows.T), strict=True):
            thin = ((table > 0) & (table < view.result.min_group)).any(axis=1)
            minor, last = table.sum(axis=1) < MINOR_SHARE * rows.sum(), side.line_of_value[own[-1]]
            is_dull = concern(view, view.result.attributes[side.attribute.name][own[-1]]) <= 1
            # The line of the rest has no other way to lose a small cell than to take in a value.
            takes_in = (thin & (minor | minor[last] & is_dull))[len(own) :].any()
            if len(own) > 1 and (takes_in or (thin[last] and minor[last] and is_dull)):
                own.pop()
                break
        else:
            return sides


def _side(view: AuditView, attribute: Attribute, kept: Sequence[int]) -> _Side:
    values, least = view.result.attributes[attribute.name], view.result.min_group
    lines = np.full(len(values), len(kept))
    lines[sorted(kept)] = range(len(kept))
    labels = [text_of(values[at].value) for at in sorted(kept)]
    if rest := [(v.value, v.rows >= least) for at, v in enumerate(values) if at not in kept]:
        labels.append(pooled(rest))
    codes = view.cells.codes[:, view.cells.attributes.index(attribute)]
    return _Side(attribute, labels, lines, lines[codes])


def _cross(view: AuditView, down: _Side, across: _Side) -> Counts:
    """People, and then flagged people, on each pair of lines."""
    totals = np.zeros((2, len(down.labels), len(across.labels)), dtype=np.int64)
    for total, counts in zip(totals, (view.cells.rows, view.cells.flagged), strict=True):
        np.add.at(total, (down.line_of_cell, across.line_of_cell), counts)
    return totals


def _cells(view: AuditView, rows: Counts, flagged: Counts, shown: Mask) -> list[list[HeatCell]]:
    rest = rows - flagged
    with np.errstate(divide="ignore", invalid="ignore"):
        values = flagged / rows
    if not view.design.has_rates:
        values = view.design.ratio(rows, flagged, rows.sum() - rows, flagged.sum() - flagged)
    hottest = values[shown & np.isfinite(values)].max(initial=0) or 1

    def cell(at: tuple[int, int]) -> HeatCell:
        if not shown[at]:
            return HeatCell(HIDDEN if rows[at] else "nobody")
        heat = min(float(np.nan_to_num(values[at])), hottest) / hottest
        if not view.design.has_rates:
            detail = f"{flagged[at]:,} flagged, {rest[at]:,} sampled"
            return HeatCell(view.ratio(values[at]), detail, heat)
        return HeatCell(figures.percent(values[at]), f"{flagged[at]:,} of {rows[at]:,}", heat)

    return [[cell((row, column)) for column in range(rows.shape[1])] for row in range(len(rows))]


def _note(view: AuditView, any_hidden: bool) -> str:
    raw = " These figures ignore the controls." if view.design.stratified else ""
    hidden = " Very small cells are hidden, with any that would reveal them." if any_hidden else ""
    return (
        "These two attributes matter most to the verdict. Darker is higher. A small cell can be "
        f"high or low by chance, and only a finding allows for that.{raw}{hidden}"
    )
