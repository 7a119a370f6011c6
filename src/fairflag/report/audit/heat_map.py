"""Two attributes crossed, so as to show the leading finding if there is one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Mask
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.values import concern
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.blocks import Table
from fairflag.report.privacy import cells_by_value
from fairflag.report.wording import Conditions, capitalised, pooled, scale_order

MOST_ROWS = 12
MOST_COLUMNS = 5
MINOR_SHARE = 0.05
REACH = 3  # The fullest colours are for odds this many times the overall ones, either way.


class HeatCell(NamedTuple):
    """`heat` runs from -1 to 1, where the burden is. It is None for an empty or hidden cell."""

    text: str
    detail: str = ""
    heat: float | None = None
    is_finding: bool = False


class HeatMap(NamedTuple):
    """A rate, or beside a sample a ratio, for each pair of values. `key` says what heats mean."""

    title: str
    note: str
    row_name: str
    column_name: str
    row_labels: list[str]
    column_labels: list[str]
    cells: list[list[HeatCell]]
    key: dict[float, str]

    @property
    def table(self) -> Table:
        lines = zip(self.row_labels, self.cells, strict=True)
        rows = [[label, *(cell.text for cell in cells)] for label, cells in lines]
        return Table("", [self.title, *self.column_labels], rows, self.note)


@dataclass(frozen=True, eq=False)
class _Side:
    """One side of the map: the line that each of the attribute's values falls in."""

    attribute: Attribute
    labels: list[str]
    line_of_value: Counts
    line_of_cell: Counts


def heat_map(view: AuditView, by_importance: Sequence[Attribute]) -> HeatMap | None:
    """Cross two attributes, the leading finding's first. Its other conditions choose the people."""
    disclosure, words = view.disclosure, view.words
    leading = next((f.group for f in view.result.findings[:1] if disclosure.shows(f)), {})
    usable = [a for a in by_importance if len(a.values) > max(1, len(disclosure.hidden[a.name]))]
    if len(usable := sorted(usable, key=lambda a: a.name not in leading)[:2]) < 2:
        return None
    narrow, long = sorted(usable, key=lambda attribute: len(attribute.values))
    others = {name: own for name, own in leading.items() if name not in (narrow.name, long.name)}
    inside = np.flatnonzero(disclosure.inside(tuple(others.items())))
    most = {narrow: MOST_COLUMNS, long: MOST_ROWS}
    across, down = _without_thin_lines(view, most, leading, inside)
    rows, flagged = _cross(view, down, across, inside)
    places = (down.line_of_cell * len(across.labels) + across.line_of_cell)[inside]
    members = (inside[cells] for cells in cells_by_value(places))
    shown = np.zeros(rows.shape, np.bool_)
    shown.flat[disclosure.release(dict(zip(np.flatnonzero(rows), members, strict=True)))] = True
    if not shown.any():
        return None
    # The finding is pointed out only if shown cells hold all of its people, and no others.
    own = _cross(view, down, across, np.flatnonzero(disclosure.inside(tuple(leading.items()))))[0]
    outlined = (own > 0) & bool(leading and ((own == rows) & shown)[own > 0].all())
    notes = {
        f"The first finding sets apart the outlined cells: {view.group(leading)}.": outlined.any(),
        "A small cell can be high or low by chance, and only a finding allows for that.": True,
        "These figures are raw: they ignore the controls.": view.design.stratified,
        "Very small cells are hidden, with any that would reveal them.": rows[~shown].any(),
    }
    measure = capitalised(words.rate) if view.design.has_rates else f"Times as often {words.verb}"
    names = view.name(long.name), view.name(narrow.name)
    title = f"{measure} by {' and '.join(names)}" + f", where {view.group(others)}" * bool(others)
    note = " ".join(text for text, applies in notes.items() if applies)
    cells = _cells(view, rows, flagged, shown, outlined)
    return HeatMap(title, note, *names, down.labels, across.labels, cells, _key(view))


def _own_lines(view: AuditView, attribute: Attribute, most: int, leading: Conditions) -> list[int]:
    """The values that get a line each, the most telling first.

    The rest share one, hidden values among them, so every margin of the map is public already.
    """
    values = view.result.attributes[attribute.name]
    shown = [at for at, value in enumerate(values) if view.disclosure.shows(value)]
    shown.sort(key=lambda at: (-max(concern(view, values[at]), 1), -values[at].rows))
    shown.sort(key=lambda at: values[at].value not in leading.get(attribute.name, ()))
    return shown if len(values) <= most + 1 else shown[:most]


def _without_thin_lines(
    view: AuditView, most: dict[Attribute, int], leading: Conditions, inside: Counts
) -> list[_Side]:
    """Merge minor lines while they have small cells, each of which would hide three others."""
    kept = [_own_lines(view, attribute, lines, leading) for attribute, lines in most.items()]
    while True:
        sides = [_side(view, attribute, own) for attribute, own in zip(most, kept, strict=True)]
        rows = _cross(view, sides[0], sides[1], inside)[0]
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
    order = [at for at in scale_order(attribute) or range(len(values)) if at in kept]
    lines[order] = range(len(kept))
    named = view.cells.naming.values(attribute.name, attribute.values)
    labels = [view.value(attribute.name, values[at].value) for at in order]
    if rest := [(named[at], v.rows >= least) for at, v in enumerate(values) if at not in kept]:
        labels.append(pooled(rest))
    codes = view.cells.codes[:, view.cells.attributes.index(attribute)]
    return _Side(attribute, labels, lines, lines[codes])


def _cross(view: AuditView, down: _Side, across: _Side, inside: Counts) -> Counts:
    """People, and then flagged people, of the cells `inside` on each pair of lines."""
    totals = np.zeros((2, len(down.labels), len(across.labels)), dtype=np.int64)
    for total, counts in zip(totals, (view.cells.rows, view.cells.flagged), strict=True):
        np.add.at(total, (down.line_of_cell[inside], across.line_of_cell[inside]), counts[inside])
    return totals


@np.errstate(divide="ignore", invalid="ignore")
def _cells(
    view: AuditView, rows: Counts, flagged: Counts, shown: Mask, outlined: Mask
) -> list[list[HeatCell]]:
    """Odds treat both outcomes alike, and beside a sample they give the ratio to everyone."""
    rest, result = rows - flagged, view.result
    times = flagged / rest * (result.rows - result.flagged) / result.flagged
    heats = np.clip(np.log(times) / np.log(view.burden(REACH)), -1, 1)

    def cell(at: tuple[int, int]) -> HeatCell:
        if not shown[at]:
            return HeatCell(HIDDEN if rows[at] else "nobody")
        said = figures.percent(flagged[at], rows[at]), f"{flagged[at]:,} of {rows[at]:,}"
        if not view.design.has_rates:
            said = view.ratio(times[at]), f"{flagged[at]:,} {view.words.verb}, {rest[at]:,} sampled"
        return HeatCell(*said, float(heats[at]), bool(outlined[at]))

    return [[cell((row, column)) for column in range(rows.shape[1])] for row in range(len(rows))]


def _key(view: AuditView) -> dict[float, str]:
    flagged, rest, key = view.result.flagged, view.result.rows - view.result.flagged, {}
    for step, end in {-1: " or less", -0.5: "", 0: " overall", 0.5: "", 1: " or more"}.items():
        share = figures.percent(flagged * REACH**step, flagged * REACH**step + rest)
        heat = -step if view.design.lower_is_worse else step
        key[heat] = (share if view.design.has_rates else figures.ratio(REACH**step)) + end
    return key
