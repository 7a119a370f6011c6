"""The two attributes that matter most, crossed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Counts, Mask
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.privacy import hidden_cells
from fairflag.report.audit.values import concern
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.wording import Conditions, text_of
from fairflag.text import listed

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

    def lines_of(self, group: Conditions) -> Mask:
        """The lines that make up the group's condition, or none if it cuts through one."""
        allowed = set(group[self.attribute.name])
        named = np.array([value in allowed for value in self.attribute.values])
        lines = np.isin(range(len(self.labels)), self.line_of_value[named])
        return np.asarray(lines & (lines[self.line_of_value] == named).all())


def heat_map(view: AuditView, by_importance: Sequence[Attribute]) -> HeatMap | None:
    """Cross the first two attributes that have values to show, if there are two."""
    hidden = view.disclosure.hidden
    usable = [a for a in by_importance if len(a.values) > max(1, len(hidden[a.name]))][:2]
    if len(usable) < 2:
        return None
    narrow, long = sorted(usable, key=lambda attribute: len(attribute.values))
    across = _side(narrow, _own_lines(view, narrow, MOST_COLUMNS))
    down = _without_thin_lines(view, long, across)
    rows, flagged = _cross(view, down, across)
    known = [
        np.outer(down.lines_of(group), across.lines_of(group))
        for group in view.disclosure.shown
        if set(group) == {long.name, narrow.name}
    ]
    concealed = hidden_cells(rows, flagged, view.result.min_group, known)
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


def _without_thin_lines(view: AuditView, attribute: Attribute, across: _Side) -> _Side:
    """Merge minor values while they have small cells, each of which would hide three others."""
    kept = _own_lines(view, attribute, MOST_ROWS)
    while True:
        down = _side(attribute, kept)
        rows, _ = _cross(view, down, across)
        last = view.result.attributes[attribute.name][kept[-1]]
        thin = ((rows > 0) & (rows < view.result.min_group)).any(axis=1)
        minor = last.rows < MINOR_SHARE * rows.sum() and concern(view, last) <= 1
        if (
            len(kept) == 1
            or not minor
            or not (thin[down.line_of_value[kept[-1]]] or thin[len(kept) :].any())
        ):
            return down
        kept.pop()


def _side(attribute: Attribute, kept: Sequence[int]) -> _Side:
    lines = np.full(len(attribute.values), len(kept))
    lines[sorted(kept)] = range(len(kept))
    labels = [text_of(attribute.values[at]) for at in sorted(kept)]
    rest = [text_of(value) for at, value in enumerate(attribute.values) if at not in kept]
    if rest:
        labels.append(listed(rest) if len(rest) < 4 else f"({len(rest):,} other values)")
    return _Side(attribute, labels, lines)


def _cross(view: AuditView, *sides: _Side) -> Counts:
    """People, and then flagged people, on each pair of lines."""
    cells = view.cells
    places = tuple(
        side.line_of_value[cells.codes[:, cells.attributes.index(side.attribute)]] for side in sides
    )
    totals = np.zeros((2, *(len(side.labels) for side in sides)), dtype=np.int64)
    np.add.at(totals[0], places, cells.rows)
    np.add.at(totals[1], places, cells.flagged)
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
