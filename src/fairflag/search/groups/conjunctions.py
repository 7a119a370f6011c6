"""Enumerate every group of one, two and three single-value conditions.

A *slot* numbers one value of one attribute, attribute after attribute. Each group is a parent with
one condition fewer, plus a slot of a later attribute, so one pass over a parent's cells counts all
its children.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    """Cells by slot. Attribute a has the slots from ``offsets[a]`` up to ``offsets[a + 1]``."""

    slots: Indices
    offsets: Indices
    attribute_of: Indices

    @classmethod
    def of(cls, codes: Indices, sizes: Indices) -> "SlotIndex":
        offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
        attribute_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        return cls(np.ascontiguousarray(codes + offsets[:-1], np.int32), offsets, attribute_of)


class Children(NamedTuple):
    """Parents and their children. Parent p's children are ``slot[starts[p]:starts[p + 1]]``."""

    parents: Members
    first_attribute: Indices
    starts: Counts
    slot: Indices
    cell_count: Indices


@dataclass(frozen=True, eq=False)
class Level:
    """All groups with the same number of conditions. `conditions` has a row of slots for each."""

    layout: SlotIndex
    children: Children
    parent: Counts
    conditions: Indices

    def __len__(self) -> int:
        return len(self.conditions)

    def members(self, groups: Counts) -> Members:
        """List the cells of `groups`, which must be in rising order."""
        starts = np.concatenate([[0], np.cumsum(self.children.cell_count[groups], dtype=np.int64)])
        members = Members(starts, np.empty(starts[-1], np.int32))
        cursor = np.full(self.layout.offsets[-1], -1, np.int64)
        slot = self.children.slot[groups]
        _list_members(
            self.layout, self.children.parents, self.parent[groups], slot, cursor, members
        )
        return members

    def contrast(self, groups: Counts, rows: Counts, flagged: Counts, strata: Indices) -> Contrasts:
        """Compare `groups` with everyone else, listing only a batch of their cells at a time."""
        parts = [groups[start:stop] for start, stop in batches(self.children.cell_count[groups])]

        def compare(batch: Counts) -> Contrasts:
            return contrast(self.members(batch), rows, flagged, strata)

        return Contrasts.join(list(on_all_cores(compare, parts, "Comparing groups")))


def enumerate_levels(layout: SlotIndex, rows: Counts, min_rows: int) -> Iterator[Level]:
    """Yield the groups of `min_rows` people with one, two and three conditions, within budget."""
    parents = Members(np.array([0, len(rows)]), np.arange(len(rows), dtype=np.int32))
    first_attribute, conditions = np.zeros(1, np.int32), np.empty((1, 0), np.int32)
    last_attribute = layout.slots.shape[1] - 1
    for depth in range(1, DEPTH + 1):
        children = _extend(layout, parents, first_attribute, rows, min_rows)
        if children is None:
            return
        parent = np.repeat(np.arange(len(first_attribute)), np.diff(children.starts))
        level = Level(
            layout, children, parent, np.column_stack([conditions[parent], children.slot])
        )
        yield level
        growing = np.flatnonzero(layout.attribute_of[children.slot] < last_attribute)
        if depth == DEPTH or children.cell_count[growing].sum(dtype=np.int64) > MOST_PARENT_CELLS:
            return
        parents, conditions = level.members(growing), level.conditions[growing]
        first_attribute = layout.attribute_of[children.slot[growing]] + np.int32(1)


def visits_of(layout: SlotIndex, parents: Members, first_attribute: Indices) -> Counts:
    """The additions that counting each parent's children takes."""
    return np.asarray(np.diff(parents.starts) * (layout.slots.shape[1] - first_attribute))


def batches(visits: NDArray[np.integer]) -> list[tuple[int, int]]:
    """Cut a run of items into ranges of about equal work."""
    batch = np.cumsum(visits, dtype=np.int64) // _BATCH_VISITS
    return list(pairwise([*np.flatnonzero(np.diff(batch, prepend=-1)).tolist(), len(visits)]))


def _extend(
    layout: SlotIndex, parents: Members, first_attribute: Indices, rows: Counts, min_rows: int
) -> Children | None:
    visits = visits_of(layout, parents, first_attribute)
    if visits.sum() > MOST_VISITS:
        return None
    room = min(int(visits.sum()), MOST_GROUPS)
    starts = np.zeros(len(first_attribute) + 1, np.int64)
    found = np.empty((2, room), np.int32)
    children = Children(parents, first_attribute, starts, *found)
    counts = np.zeros((layout.offsets[-1], 2), np.int64)
    for start, stop in batches(visits):
        if not _find_children(layout, children, start, stop, rows, min_rows, counts):
            return None
    return Children(parents, first_attribute, starts, *found[:, : starts[-1]].copy())


@kernel
def _find_children(
    layout: SlotIndex,
    children: Children,
    start: int,
    stop: int,
    rows: Counts,
    min_rows: int,
    counts: Counts,
) -> bool:
    """Append the children of some parents to `children`. False if they do not fit."""
    parents, found = children.parents, children.starts[start]
    for parent in range(start, stop):
        first = children.first_attribute[parent]
        for cell in parents.cells[parents.starts[parent] : parents.starts[parent + 1]]:
            for attribute in range(first, layout.slots.shape[1]):
                counts[layout.slots[cell, attribute], 0] += rows[cell]
                counts[layout.slots[cell, attribute], 1] += 1
        for slot in range(layout.offsets[first], len(counts)):
            if counts[slot, 0] >= min_rows:
                if found == len(children.slot):
                    return False
                children.slot[found], children.cell_count[found] = slot, counts[slot, 1]
                found += 1
            counts[slot, 0] = counts[slot, 1] = 0
        children.starts[parent + 1] = found
    return True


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
            held = layout.slots[cell, attribute]
            if cursor[held] >= 0:
                out.cells[cursor[held]] = cell
                cursor[held] += 1
        for sibling in range(start, stop):
            cursor[slot[sibling]] = -1
        start = stop
