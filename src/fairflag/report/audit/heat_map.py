"""Two attributes crossed, so as to show the leading finding if there is one."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Mask
from fairflag.auditing.estimates import inverse
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.values import bounds_from_pool, can_give_bounds, concern
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.charts import HeatCell, HeatMap
from fairflag.report.privacy.groups import group_key
from fairflag.report.wording import ValuesByName, capitalised, paragraph, scale_order
from fairflag.tallies import Tally

# So many fit on a page, and across a phone.
MOST_DOWN = 12
MOST_ACROSS = 5
REACH = 3  # The fullest colours are for odds this many times the overall ones, either way.
KEY_STEPS = {-1: " or less", -0.5: "", 0: " overall", 0.5: "", 1: " or more"}  # Powers of that.


class _Edge(NamedTuple):
    """One edge of the map. `lines` are the codes of the values that it has a line for."""

    attribute: Attribute
    lines: list[int]

    def condition(self, line: int) -> ValuesByName:
        return {self.attribute.name: [self.attribute.values[self.lines[line]]]}


def heat_map_of(scorecard: Scorecard) -> HeatMap | None:
    """The map, if two attributes have values to show. It is made once for every form."""
    return scorecard.view.result.remembered("heat map", lambda: _heat_map(scorecard))


def _heat_map(scorecard: Scorecard) -> HeatMap | None:
    """Cross the leading finding's attributes first. Its other conditions choose the people."""
    view = scorecard.view
    found = [each.estimate for each in scorecard.comparisons.disparities[:1]]
    leading = found[0].group if found and view.shows(found[0]) and not found[0].within else {}
    attributes = {attribute.name: attribute for attribute in view.cells.attributes}
    names = sorted(
        (line.attribute for line in scorecard.comparisons.lines),
        key=lambda name: name not in leading,
    )
    edges = []
    for name in names:
        lines = _lines_by_concern(view, attributes[name], leading)
        if len(lines) > 1:
            edges.append(_Edge(attributes[name], lines))
        if len(edges) == 2:
            across, down = sorted(edges, key=lambda edge: len(edge.lines))
            return _Crossing(
                view, _first(down, MOST_DOWN), _first(across, MOST_ACROSS), leading
            ).map()
    return None


def _lines_by_concern(view: AuditView, attribute: Attribute, leading: ValuesByName) -> list[int]:
    """The real values that are shown, the most telling first. No two ever share a line."""
    values = view.result.attributes[attribute.name]

    def rank(code: int) -> tuple[bool, float, int]:
        value = values[code]
        is_in_finding = value.value in leading.get(attribute.name, ())
        return not is_in_finding, -max(concern(view, value), 1), -value.rows

    usable = (
        code
        for code, value in enumerate(values)
        if attribute.is_recorded(value.value) and view.disclosure.shows_group(value.group)
    )
    return sorted(usable, key=rank)


def _first(edge: _Edge, most: int) -> _Edge:
    """Keep the most telling lines, in the attribute's own order."""
    kept = set(edge.lines[:most])
    order = scale_order(edge.attribute) or range(len(edge.attribute.values))
    return edge._replace(lines=[code for code in order if code in kept])


class _Crossing:
    """The counts on each pair of lines, and which of them may be shown."""

    def __init__(self, view: AuditView, down: _Edge, across: _Edge, leading: ValuesByName) -> None:
        self._view = view
        self._down = down
        self._across = across
        self._leading = leading
        crossed = (down.attribute.name, across.attribute.name)
        self._among = {name: values for name, values in leading.items() if name not in crossed}

        disclosure = view.disclosure
        shape = (len(down.lines), len(across.lines))
        among = disclosure.inside(group_key(self._among))
        in_rows = [among & self._on_line(down, row) for row in range(shape[0])]
        in_columns = [self._on_line(across, column) for column in range(shape[1])]
        self._members = {at: in_rows[at[0]] & in_columns[at[1]] for at in np.ndindex(shape)}
        self._people = self._added_up(view.cells.rows)
        self._flagged = self._added_up(view.cells.flagged)
        analysed = view.design.analysed(view.cells.tally)
        self._analysed = Tally(self._added_up(analysed.rows), self._added_up(analysed.hits))

        groups = {at: self._group(*at) for at in self._members if self._people[at]}
        disclosure.release_largest(map(group_key, groups.values()))
        self._is_shown = np.zeros(shape, np.bool_)
        for at, group in groups.items():
            self._is_shown[at] = disclosure.shows_group(group)

    def _on_line(self, edge: _Edge, line: int) -> Mask:
        column = self._view.cells.attributes.index(edge.attribute)
        return np.asarray(self._view.cells.codes[:, column] == edge.lines[line])

    def _group(self, row: int, column: int) -> ValuesByName:
        return {**self._among, **self._down.condition(row), **self._across.condition(column)}

    def _added_up(self, counts: Counts) -> Counts:
        sums = [counts[members].sum() for members in self._members.values()]
        return np.reshape(sums, (len(self._down.lines), len(self._across.lines)))

    def map(self) -> HeatMap | None:
        if not self._is_shown.any():
            return None
        view = self._view
        names = view.names
        outlined = self._outlined()
        cells = [
            [self._cell((row, column), outlined) for column in range(len(self._across.lines))]
            for row in range(len(self._down.lines))
        ]
        # A line on which nothing can be said is left off.
        is_said = np.array([[cell.heat is not None for cell in row] for row in cells])
        rows = np.flatnonzero(is_said.any(axis=1)).tolist()
        columns = np.flatnonzero(is_said.any(axis=0)).tolist()

        row_name = names.column(self._down.attribute.name)
        column_name = names.column(self._across.attribute.name)
        measure = view.lead.rate if view.design.has_rates else view.lead.measure
        title = f"{capitalised(measure)} by {row_name} and {column_name}"
        if self._among:
            title += f", where {names.conditions(self._among)}"
        kept = [[cells[row][column] for column in columns] for row in rows]
        return HeatMap(
            title=title,
            caption=paragraph(*self._caption(kept)),
            row_name=row_name,
            column_name=column_name,
            row_labels=[self._label(self._down, row) for row in rows],
            column_labels=[self._label(self._across, column) for column in columns],
            cells=kept,
            key=self._key(),
        )

    def _label(self, edge: _Edge, line: int) -> str:
        return self._view.names.value(edge.attribute.name, edge.attribute.values[edge.lines[line]])

    def _caption(self, kept: list[list[HeatCell]]) -> Iterator[str]:
        view = self._view
        cells = [cell for row in kept for cell in row]
        yield (
            f"Each cell shows {view.lead.how_often}. Orange is worse for the group, and blue "
            "better."
        )
        if any(cell.is_finding for cell in cells):
            yield "The outlined cells are those that the first finding sets apart."
        yield "A small cell can be high or low by chance, and only a finding allows for that."
        if view.is_weighted:
            yield "The rates are weighted, and the counts under them are not."
        if view.design.stratified:
            yield f"These figures are raw: they ignore {view.names.columns(view.design.controls)}."
        if len(cells) < len(self._down.attribute.values) * len(self._across.attribute.values):
            yield "Values that are small or not recorded are left off."
        if self._people[~self._is_shown].any():
            yield (
                "Where a figure would give away a small group's, it is hidden or given as a range."
            )

    def _outlined(self) -> Mask:
        """The leading finding's cells, unless it does not set any apart."""
        outlined = np.zeros(self._people.shape, np.bool_)
        if self._leading:
            in_finding = self._view.disclosure.inside(group_key(self._leading))
            for at, members in self._members.items():
                outlined[at] = members.any() and in_finding[members].all()
        return outlined

    def _cell(self, at: tuple[int, int], outlined: Mask) -> HeatCell:
        view = self._view
        people = int(self._people[at])
        flagged = int(self._flagged[at])
        if not people and not view.disclosure.hides_sizes:
            return HeatCell("nobody")
        if not self._is_shown[at]:
            bounds = self._bounds(*at)
            if not bounds:
                return HeatCell(HIDDEN)
            middle = sum(bounds) / 2
            text = " to ".join(map(figures.percent, bounds))
            return HeatCell(text, f"of {people:,}", self._heat(1, middle), bool(outlined[at]))
        size = float(self._analysed.rows[at])
        hits = float(self._analysed.hits[at])
        if view.design.has_rates:
            text = view.rate_text(view.lead.own_rate(hits / size))
            joint = "among" if view.words.events else "of"
            detail = f"{view.lead.hits(people, flagged):,} {joint} {people:,}"
        else:
            text = view.ratio(self._odds_ratio(size, hits))
            detail = f"{flagged:,} {view.words.verb}, {people - flagged:,} sampled"
        return HeatCell(text, detail, self._heat(size, hits), bool(outlined[at]))

    def _bounds(self, row: int, column: int) -> list[float]:
        """What a hidden cell's rate must be, given its row's count and the row's shown cells."""
        view = self._view
        people = int(self._people[row, column])
        if self._among or not can_give_bounds(view) or people < view.result.hide_under:
            return []
        whole_row = view.result.attributes[self._down.attribute.name][self._down.lines[row]]
        is_shown = self._is_shown[row]
        return bounds_from_pool(
            people,
            whole_row.rows - int(self._people[row, is_shown].sum()),
            whole_row.flagged - int(self._flagged[row, is_shown].sum()),
        )

    def _overall(self) -> tuple[float, float]:
        """The analysed size and hits of everyone, or else of the shown cells."""
        view = self._view
        counts = self._analysed.take(self._is_shown)
        if view.disclosure.shows_total:
            counts = view.design.analysed(view.cells.tally)
        return float(counts.rows.sum()), float(counts.hits.sum())

    def _odds(self, size: float, hits: float) -> float:
        """Odds treat both outcomes alike. Events are set against all the residents."""
        rest = size if self._view.words.events else size - hits
        return hits * inverse(rest)

    def _odds_ratio(self, size: float, hits: float) -> float:
        """Beside a sample, this is the ratio to everyone."""
        own = self._odds(size, hits)
        overall = self._odds(*self._overall())
        return 1 if own == overall else own * inverse(overall)

    def _heat(self, size: float, hits: float) -> float:
        burden = self._view.burden(self._odds_ratio(size, hits))
        return math.log(min(max(burden, 1 / REACH), REACH), REACH)

    def _key(self) -> dict[float, str]:
        view = self._view
        overall = self._odds(*self._overall())
        if view.lead.is_complement:
            overall = inverse(overall)
        key = {}
        for step, ending in KEY_STEPS.items():
            odds = overall * REACH**step
            rate = odds if view.words.events else inverse(1 + inverse(odds))
            text = view.rate_text(rate) if view.design.has_rates else figures.ratio(REACH**step)
            key[step if view.lead.limit > 1 else -step] = text + ending
        return key
