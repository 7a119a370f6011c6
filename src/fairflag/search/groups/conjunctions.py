"""Enumerate every group of one, two and three single-value conditions.

A *slot* numbers one value of one attribute, attribute after attribute. Each group is a parent with
one condition fewer, plus a slot of a later attribute, so one pass over a parent's cells counts all
its children.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Indices
from fairflag.kernels import in_place_kernel
from fairflag.search.groups.contrasts import Amounts, Contrasts, Members, contrast
from fairflag.threads import on_all_cores

DEPTH = 3
"""The most conditions in an enumerated group."""

# The work budget. A level that would pass any of these is left out, and the search says so.
MOST_GROUPS_IN_LEVEL = 3_000_000
MOST_VISITS = 2_000_000_000
MOST_PARENT_CELLS = 250_000_000  # Their list takes 1 GB.

# Work is cut into runs of about this many visits of a cell, which take a few milliseconds.
_RUN_VISITS = 4_000_000
# A group's flags in every lane count as this many visits, which keeps a run's counts to 2 MB.
_VISITS_PER_GROUP = 1000

# Rows sit above a count of cells in one integer, so that one addition sums both.
_ROWS_SHIFT = 32
_CELL_BITS = (1 << _ROWS_SHIFT) - 1


class SlotIndex(NamedTuple):
    """Cells by slot, and transposed. Attribute a has the slots ``offsets[a]:offsets[a + 1]``."""

    slots: Indices
    columns: Indices
    offsets: Indices
    attribute_of: Indices

    @classmethod
    def of(cls, codes: Indices, sizes: Indices) -> "SlotIndex":
        offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
        attribute_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        slots = np.ascontiguousarray(codes + offsets[:-1], np.int32)
        return cls(slots, slots.T.copy(), offsets, attribute_of)


class Parents(NamedTuple):
    """Groups to extend: their cells, and the first attribute that each may add."""

    members: Members
    first_attribute: Indices

    def visits(self, layout: SlotIndex) -> Counts:
        """The additions that counting each parent's children takes."""
        later_attributes = len(layout.columns) - self.first_attribute
        return np.asarray(np.diff(self.members.starts) * later_attributes)


@dataclass(frozen=True, eq=False)
class Level:
    """All groups with the same number of conditions, in the order of their `parent`.

    `conditions` has a row of slots for each.
    """

    layout: SlotIndex
    parents: Parents
    conditions: Indices
    parent: Counts
    cell_count: Counts
    rows: Counts
    flagged: Counts

    def __len__(self) -> int:
        return len(self.conditions)

    @cached_property
    def last_slot(self) -> Indices:
        """The condition that each group adds to its parent's."""
        return self.conditions[:, -1].copy()

    @cached_property
    def first_child(self) -> Counts:
        """Parent p has the groups ``first_child[p]:first_child[p + 1]``."""
        parents_and_end = np.arange(len(self.parents.first_attribute) + 1)
        return np.searchsorted(self.parent, parents_and_end)

    @cached_property
    def total_visits(self) -> int:
        """The additions that counting all the groups takes."""
        return int(self.parents.visits(self.layout).sum())

    @cached_property
    def runs_of_parents(self) -> list[slice]:
        """Parents whose children take about equal work to count."""
        children = np.diff(self.first_child)
        return equal_runs(self.parents.visits(self.layout) + _VISITS_PER_GROUP * children)

    def members(self, groups: Counts) -> Members:
        """List the cells of `groups`, which must be in rising order."""
        starts = np.concatenate([[0], self.cell_count[groups].cumsum()])
        members = Members(starts, np.empty(starts[-1], np.int32))
        _list_members(
            self.layout.columns,
            self.layout.attribute_of,
            self.parents.members,
            self.parent[groups],
            self.last_slot[groups],
            np.full(self.layout.offsets[-1], -1),
            members,
        )
        return members

    def contrast(
        self, groups: Counts, rows: Amounts, flagged: Amounts, strata: Indices
    ) -> Contrasts:
        """Compare `groups` with everyone else, listing only a run of their cells at a time."""

        def compare(run: slice) -> Contrasts:
            return contrast(self.members(groups[run]), rows, flagged, strata)

        parts = on_all_cores(compare, equal_runs(self.cell_count[groups]), "Comparing groups")
        return Contrasts.join(list(parts))


def enumerate_levels(
    layout: SlotIndex, rows: Counts, flagged: Counts, min_rows: int
) -> Iterator[Level]:
    """Yield the groups of `min_rows` people with one, two and three conditions, within budget."""
    cell_counts = np.column_stack([(rows << _ROWS_SHIFT) + 1, flagged])
    everyone = Members(np.array([0, len(rows)]), np.arange(len(rows), dtype=np.int32))
    parents = Parents(everyone, first_attribute=np.zeros(1, np.int32))
    parent_conditions = np.empty((1, 0), np.int32)
    for depth in range(1, DEPTH + 1):
        children = _children_within_budget(layout, parents, cell_counts, min_rows)
        if children is None:
            return
        slot, parent, rows_and_cells, child_flagged = children.T.copy()
        level = Level(
            layout=layout,
            parents=parents,
            conditions=np.column_stack([parent_conditions[parent], slot.astype(np.int32)]),
            parent=parent,
            cell_count=rows_and_cells & _CELL_BITS,
            rows=rows_and_cells >> _ROWS_SHIFT,
            flagged=child_flagged,
        )
        yield level

        next_attribute = layout.attribute_of[slot] + np.int32(1)
        extendable = np.flatnonzero(next_attribute < len(layout.columns))
        if depth == DEPTH or level.cell_count[extendable].sum() > MOST_PARENT_CELLS:
            return
        parents = Parents(level.members(extendable), next_attribute[extendable])
        parent_conditions = level.conditions[extendable]


def _children_within_budget(
    layout: SlotIndex, parents: Parents, cell_counts: Counts, min_rows: int
) -> Counts | None:
    """A row for each child: its slot, its parent, and its sums of the two `cell_counts`."""
    visits = parents.visits(layout)
    if visits.sum() > MOST_VISITS:
        return None
    slot_count = layout.offsets[-1]

    def children_of(run: slice) -> Counts:
        # Each child takes a visit, except that with `min_rows` of 0 a single value can be empty.
        room = min(visits[run].sum() + slot_count, MOST_GROUPS_IN_LEVEL + 1)
        children = np.empty((room, 4), np.int64)
        by_slot = np.zeros((slot_count, 2), np.int64)
        found = _find_children(
            layout.slots,
            layout.offsets,
            parents,
            run.start,
            run.stop,
            cell_counts,
            min_rows,
            by_slot,
            children,
        )
        return children[:found].copy()

    parts = [np.empty((0, 4), np.int64)]
    total = 0
    for part in on_all_cores(children_of, equal_runs(visits), "Listing groups"):
        parts.append(part)
        total += len(part)
        if total > MOST_GROUPS_IN_LEVEL:
            return None
    return np.concatenate(parts)


def equal_runs(visits: Counts) -> list[slice]:
    """Cut a sequence of items, which take so many `visits` each, into runs of about equal work."""
    if len(visits) == 0:
        return []
    run_of = visits.cumsum() // _RUN_VISITS
    later_starts = (run_of[1:] != run_of[:-1]).nonzero()[0] + 1
    return [
        slice(start, stop) for start, stop in pairwise([0, *later_starts.tolist(), len(visits)])
    ]


@in_place_kernel
def _find_children(
    slots: Indices,
    offsets: Indices,
    parents: Parents,
    first_parent: int,
    stop_parent: int,
    cell_counts: Counts,
    min_rows: int,
    by_slot: Counts,
    children: Counts,
) -> int:
    """List `children` while they fit, and return how many. `by_slot` is zero between parents."""
    found = 0
    for parent in range(first_parent, stop_parent):
        first_attribute = np.uint64(parents.first_attribute[parent])
        for member in range(parents.members.starts[parent], parents.members.starts[parent + 1]):
            cell = np.uint64(parents.members.cells[member])
            rows_and_cell = cell_counts[cell, 0]
            flags = cell_counts[cell, 1]
            for attribute in range(first_attribute, np.uint64(slots.shape[1])):
                cell_slot = np.uint64(slots[cell, attribute])
                by_slot[cell_slot, 0] += rows_and_cell
                by_slot[cell_slot, 1] += flags

        for slot in range(offsets[first_attribute], len(by_slot)):
            if by_slot[slot, 0] >> _ROWS_SHIFT >= min_rows and found < len(children):
                children[found, 0] = slot
                children[found, 1] = parent
                children[found, 2] = by_slot[slot, 0]
                children[found, 3] = by_slot[slot, 1]
                found += 1
            by_slot[slot, 0] = 0
            by_slot[slot, 1] = 0
    return found


@in_place_kernel
def _list_members(
    columns: Indices,
    attribute_of: Indices,
    parents: Members,
    parent_of: Counts,
    slot_of: Indices,
    next_place: Counts,
    members: Members,
) -> None:
    """Fill in the `members` of the groups that add the slots `slot_of` to `parent_of`.

    Siblings on one attribute are adjacent, and share one pass over their parent. In that pass,
    `next_place` says where each slot's next cell goes, and is -1 for a slot that is not wanted.
    """
    start = 0
    while start < len(slot_of):
        parent = parent_of[start]
        attribute = attribute_of[slot_of[start]]
        stop = start
        while stop < len(slot_of):
            if parent_of[stop] != parent or attribute_of[slot_of[stop]] != attribute:
                break
            next_place[slot_of[stop]] = members.starts[stop]
            stop += 1

        for member in range(
            np.uint64(parents.starts[parent]), np.uint64(parents.starts[parent + 1])
        ):
            cell = parents.cells[member]
            slot = np.uint64(columns[attribute, np.uint64(cell)])
            if next_place[slot] >= 0:
                members.cells[np.uint64(next_place[slot])] = cell
                next_place[slot] += 1

        for sibling in range(start, stop):
            next_place[slot_of[sibling]] = -1
        start = stop
