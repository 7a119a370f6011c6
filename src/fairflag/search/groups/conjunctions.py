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
from fairflag.kernels import kernel
from fairflag.search.groups.contrasts import Contrasts, Members, contrast
from fairflag.threads import on_all_cores

DEPTH = 3

# The work budget. A level that would pass any of these is left out, and the search says so.
MOST_GROUPS = 3_000_000
MOST_VISITS = 2_000_000_000
MOST_PARENT_CELLS = 250_000_000

_BATCH_VISITS = 4_000_000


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
        later = len(layout.columns) - self.first_attribute
        return np.asarray(np.diff(self.members.starts) * later)


@dataclass(frozen=True, eq=False)
class Level:
    """All groups with the same number of conditions. `conditions` has a row of slots for each."""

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
    def visits(self) -> Counts:
        return self.parents.visits(self.layout)

    @cached_property
    def runs(self) -> tuple[Counts, list[slice]]:
        """Where each parent's children start, and runs of parents that take about equal work."""
        starts = np.searchsorted(self.parent, np.arange(len(self.visits) + 1))
        return starts, batches(self.visits + 1000 * np.diff(starts))

    def members(self, groups: Counts) -> Members:
        """List the cells of `groups`, which must be in rising order."""
        starts = np.concatenate([[0], np.cumsum(self.cell_count[groups])])
        members = Members(starts, np.empty(starts[-1], np.int32))
        cursor, slot = np.full(self.layout.offsets[-1], -1), self.conditions[groups, -1]
        _list_members(self.layout, self.parents.members, self.parent[groups], slot, cursor, members)
        return members

    def contrast(self, groups: Counts, rows: Counts, flagged: Counts, strata: Indices) -> Contrasts:
        """Compare `groups` with everyone else, listing only a batch of their cells at a time."""

        def compare(batch: slice) -> Contrasts:
            return contrast(self.members(groups[batch]), rows, flagged, strata)

        parts = on_all_cores(compare, batches(self.cell_count[groups]), "Comparing groups")
        return Contrasts.join(list(parts))


def enumerate_levels(
    layout: SlotIndex, rows: Counts, flagged: Counts, min_rows: int
) -> Iterator[Level]:
    """Yield the groups of `min_rows` people with one, two and three conditions, within budget."""
    parents = Parents(Members.of([rows >= 0]), np.zeros(1, np.int32))
    conditions = np.empty((1, 0), np.int32)
    # A cell's rows and its count of one share an integer, so that one addition sums both.
    counts = np.column_stack([rows << 32 | 1, flagged])

    def find(batch: slice) -> Counts:
        most = min(visits[batch].sum() + layout.offsets[-1], MOST_GROUPS + 1)
        room = np.empty((most, 5), np.int64)
        return room[: _find_children(layout, parents, batch, counts, min_rows, room)].copy()

    for depth in range(1, DEPTH + 1):
        visits, parts, total = parents.visits(layout), [np.empty((0, 5), np.int64)], 0
        if visits.sum() > MOST_VISITS:
            return
        for part in on_all_cores(find, batches(visits), "Listing groups"):
            parts.append(part)
            if (total := total + len(part)) > MOST_GROUPS:
                return
        slot, parent, *tallies = np.vstack(parts).T.copy()
        conditions = np.column_stack([conditions[parent], slot.astype(np.int32)])
        yield (level := Level(layout, parents, conditions, parent, *tallies))
        following = layout.attribute_of[slot] + np.int32(1)
        growing = np.flatnonzero(following < len(layout.columns))
        if depth == DEPTH or level.cell_count[growing].sum() > MOST_PARENT_CELLS:
            return
        parents = Parents(level.members(growing), following[growing])
        conditions = conditions[growing]


def batches(visits: Counts) -> list[slice]:
    """Cut a run of items into slices of about equal work."""
    starts = np.flatnonzero(np.diff(np.cumsum(visits) // _BATCH_VISITS, prepend=-1))
    return [slice(*ends) for ends in pairwise([*starts.tolist(), len(visits)])]


@kernel
def _find_children(
    layout: SlotIndex, parents: Parents, batch: slice, counts: Counts, min_rows: int, room: Counts
) -> int:
    """List children, while they fit, as slot, parent, cells, rows and flags. Return how many."""
    members, held, found = parents.members, np.zeros((layout.offsets[-1], 2), np.int64), 0
    for parent in range(batch.start, batch.stop):
        first = parents.first_attribute[parent]
        for cell in members.cells[members.starts[parent] : members.starts[parent + 1]]:
            rows, flags = counts[cell, 0], counts[cell, 1]
            for attribute in range(np.uint64(first), np.uint64(len(layout.columns))):
                own = np.uint64(layout.slots[cell, attribute])
                held[own, 0], held[own, 1] = held[own, 0] + rows, held[own, 1] + flags
        for slot in range(layout.offsets[first], len(held)):
            rows, cells = held[slot, 0] >> 32, held[slot, 0] & 0xFFFFFFFF
            if rows >= min_rows and found < len(room):
                room[found, 0], room[found, 1], room[found, 2] = slot, parent, cells
                room[found, 3], room[found, 4], found = rows, held[slot, 1], found + 1
            held[slot, 0] = held[slot, 1] = 0
    return found


@kernel
def _list_members(
    layout: SlotIndex, parents: Members, parent: Counts, slot: Indices, cursor: Counts, out: Members
) -> None:
    # Siblings on one attribute are adjacent, and share one pass over their parent.
    start = 0
    while start < len(slot):
        owner, attribute, stop = parent[start], layout.attribute_of[slot[start]], start
        while stop < len(slot) and parent[stop] == owner:
            if layout.attribute_of[slot[stop]] != attribute:
                break
            cursor[slot[stop]] = out.starts[stop]
            stop += 1
        for cell in parents.cells[parents.starts[owner] : parents.starts[owner + 1]]:
            held = np.uint64(layout.columns[attribute, np.uint64(cell)])
            if cursor[held] >= 0:
                out.cells[np.uint64(cursor[held])] = cell
                cursor[held] += 1
        for sibling in range(start, stop):
            cursor[slot[sibling]] = -1
        start = stop
