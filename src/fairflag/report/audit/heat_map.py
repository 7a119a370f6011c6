"""The two attributes that matter most, crossed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairflag.cells import Attribute, Counts
from fairflag.report import figures
from fairflag.report.audit.design import HIDDEN, Design
from fairflag.report.audit.privacy import Mask, hidden_cells
from fairflag.report.audit.values import concern
from fairflag.report.wording import Conditions, text_of

MOST_ROWS = 12
MOST_COLUMNS = 5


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
        named = [value in group[self.attribute.name] for value in self.attribute.values]
        return np.isin(range(len(self.labels)), self.line_of_value[named])


def heat_map(design: Design, by_importance: Sequence[Attribute]) -> HeatMap | None:
    """Cross the first two attributes that have values to show, if there are two."""
    hidden = design.disclosure.hidden
    usable = [a for a in by_importance if len(a.values) > max(1, len(hidden[a.name]))][:2]
    if len(usable) < 2:
        return None
    narrow, long = sorted(usable, key=lambda attribute: len(attribute.values))
    down, across = _side(design, long, MOST_ROWS), _side(design, narrow, MOST_COLUMNS)
    rows, flagged = _cross(design, down, across)
    known = [
        np.outer(down.lines_of(group), across.lines_of(group))
        for group in design.disclosure.shown
        if set(group) == {long.name, narrow.name}
    ]
    concealed = hidden_cells(rows, flagged, design.result.min_group, known)
    measure = "Ratio to everyone else" if design.sampled else design.terms.rate.capitalize()
    return HeatMap(
        f"{measure} by {text_of(long.name)} and {text_of(narrow.name)}",
        _note(design),
        text_of(long.name),
        text_of(narrow.name),
        down.labels,
        across.labels,
        _cells(design, rows, flagged, (rows > 0) & ~concealed),
    )


def _side(design: Design, attribute: Attribute, most: int) -> _Side:
    """Hidden values share the last line, so that every margin of the map is public already."""
    values = design.result.attributes[attribute.name]
    shown = [at for at, value in enumerate(values) if design.disclosure.shows(value)]
    shown.sort(key=lambda at: (-max(concern(design, values[at]), 1), -values[at].rows))
    kept = sorted(shown if len(values) <= most + 1 else shown[:most])
    lines = np.full(len(values), len(kept))
    lines[kept] = range(len(kept))
    labels = [text_of(values[at].value) for at in kept]
    if others := len(values) - len(kept):
        labels.append(f"({figures.counted(others, 'other value')})")
    return _Side(attribute, labels, lines)


def _cross(design: Design, *sides: _Side) -> Counts:
    """People, and then flagged people, on each pair of lines."""
    cells = design.cells
    places = tuple(
        side.line_of_value[cells.codes[:, cells.attributes.index(side.attribute)]] for side in sides
    )
    totals = np.zeros((2, *(len(side.labels) for side in sides)), dtype=np.int64)
    np.add.at(totals[0], places, cells.rows)
    np.add.at(totals[1], places, cells.flagged)
    return totals


def _cells(design: Design, rows: Counts, flagged: Counts, shown: Mask) -> list[list[HeatCell]]:
    rest = rows - flagged
    with np.errstate(divide="ignore", invalid="ignore"):
        values = flagged / rows
        if design.sampled:
            values = flagged * (rest.sum() - rest) / (rest * (flagged.sum() - flagged))
    hottest = values[shown & np.isfinite(values)].max(initial=0) or 1

    def cell(at: tuple[int, int]) -> HeatCell:
        if not shown[at]:
            return HeatCell(HIDDEN if rows[at] else "nobody")
        heat = min(float(np.nan_to_num(values[at])), hottest) / hottest
        if design.sampled:
            detail = f"{flagged[at]:,} flagged, {rest[at]:,} sampled"
            return HeatCell(design.ratio(values[at]), detail, heat)
        return HeatCell(figures.percent(values[at]), f"{flagged[at]:,} of {rows[at]:,}", heat)

    return [[cell((row, column)) for column in range(rows.shape[1])] for row in range(len(rows))]


def _note(design: Design) -> str:
    raw = " These figures ignore the controls." if design.cells.controls else ""
    return (
        "These two attributes matter most to the verdict. Darker is higher. A small cell can be "
        f"high or low by chance, and only a finding allows for that.{raw}"
    )
