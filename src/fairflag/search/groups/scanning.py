"""Find the best enumerated group in each of a batch of permutations.

There are two ways to count a group's flags. Adding up cells costs the same however many flags there
are. Intersecting bit sets of the flagged people costs the same however many cells there are, and is
many times faster on wide tables.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Counts, Floats, Indices
from fairflag.kernels import kernel
from fairflag.search.groups.conjunctions import Children, Level, SlotIndex, batches, visits_of
from fairflag.search.groups.scores import Tables, score_flags
from fairflag.threads import interruptible

Words = NDArray[np.uint64]

LANES = 64
"""The most permutations in a batch. Side by side, their sums over cells are vector sums."""


class Batch(NamedTuple):
    """Flags in each cell, with a permutation to each row. `lanes` is the transpose."""

    permuted: Indices
    lanes: Indices

    @classmethod
    def of(cls, permuted: Indices) -> "Batch":
        lanes = np.zeros((permuted.shape[1], LANES), np.int32)
        lanes[:, : len(permuted)] = permuted.T
        return cls(permuted, lanes)


class BestGroups(NamedTuple):
    """For each permutation: the best score, the group that has it (-1 if none), and its flags."""

    score: Floats
    group: Counts
    flags: Counts


def best_groups(level: Level, tables: Tables, batch: Batch) -> BestGroups:
    """Scan a level for each permutation, whichever way is cheaper. The answer is the same."""
    visits = visits_of(level.layout, level.children.parents, level.children.first_attribute).sum()
    flags, (cells, attributes) = int(batch.permuted[0].sum()), level.layout.slots.shape
    # Rough nanoseconds for each permutation.
    by_cells = visits / 12
    by_bits = len(level) * (4 + flags / 250) + flags * attributes + cells
    return (scan_bits if by_bits < by_cells else scan_cells)(level, tables, batch)


def scan_cells(level: Level, tables: Tables, batch: Batch) -> BestGroups:
    """Count each group's flags by adding up its cells, for all the permutations at once."""
    layout, children, leaders = level.layout, level.children, _no_leaders(len(batch.permuted))
    sums = np.zeros((layout.offsets[-1], LANES), np.int32)
    for start, stop in interruptible(
        batches(visits_of(layout, children.parents, children.first_attribute))
    ):
        _scan_cells(layout, children, start, stop, tables, batch.lanes, sums, leaders)
    return leaders


def scan_bits(level: Level, tables: Tables, batch: Batch) -> BestGroups:
    """Count each group's flags by intersecting the sets of flagged people who hold its values."""
    layout, leaders = level.layout, _no_leaders(len(batch.permuted))
    words = -(-int(batch.permuted.sum(axis=1).max()) // 64)
    # One row for each slot, and a last one for the parent at hand.
    people = np.empty((layout.offsets[-1] + 1, words), np.uint64)
    for lane, flags in interruptible(enumerate(batch.permuted)):
        _list_flagged(layout.slots, flags, people)
        _scan_bits(level.conditions, level.parent, tables, people, lane, leaders)
    return leaders


def _no_leaders(count: int) -> BestGroups:
    return BestGroups(np.zeros(count), np.full(count, -1, np.int64), np.zeros(count, np.int64))


@kernel
def _scan_cells(
    layout: SlotIndex,
    children: Children,
    start: int,
    stop: int,
    tables: Tables,
    lanes: Indices,
    sums: Indices,
    leaders: BestGroups,
) -> None:
    # Only the children's rows of `sums` are cleared. The others gather sums that nobody reads.
    parents, slots, best = children.parents, layout.slots, leaders.score
    for parent in range(start, stop):
        own = range(children.starts[parent], children.starts[parent + 1])
        if len(own) == 0:
            continue
        for child in own:
            for lane in range(LANES):
                sums[children.slot[child], lane] = 0
        for cell in parents.cells[parents.starts[parent] : parents.starts[parent + 1]]:
            for attribute in range(children.first_attribute[parent], slots.shape[1]):
                slot, source = np.uint64(slots[cell, attribute]), np.uint64(cell)
                for lane in range(LANES):
                    sums[slot, lane] += lanes[source, lane]
        for child in own:
            expected, scale = tables[child]["expected_flags"], tables[child]["chi_squared_scale"]
            for lane in range(len(best)):
                flags = sums[children.slot[child], lane] + 0  # Widened, so one `_challenge` serves.
                if (flags - expected) ** 2 * scale > best[lane]:
                    _challenge(leaders, lane, child, flags, tables)


@kernel
def _list_flagged(slots: Indices, flags: Indices, people: Words) -> None:
    people.fill(0)
    person = 0
    for cell in range(len(flags)):
        for _ in range(flags[cell]):
            bit = np.uint64(1) << np.uint64(person & 63)
            for attribute in range(slots.shape[1]):
                people[slots[cell, attribute], person >> 6] |= bit
            person += 1


@kernel
def _scan_bits(
    conditions: Indices,
    parent: Counts,
    tables: Tables,
    people: Words,
    lane: int,
    leaders: BestGroups,
) -> None:
    shared, last, best = np.uint64(len(people) - 1), conditions.shape[1] - 1, leaders.score
    for group in range(len(conditions)):
        if group == 0 or parent[group] != parent[group - 1]:
            for word in range(people.shape[1]):
                people[shared, word] = ~np.uint64(0)
            for place in range(last):
                slot = np.uint64(conditions[group, place])
                for word in range(people.shape[1]):
                    people[shared, word] &= people[slot, word]
        flags, slot = 0, np.uint64(conditions[group, last])
        for word in range(people.shape[1]):
            flags += _bit_count(people[shared, word] & people[slot, word])
        table = tables[group]
        if (flags - table["expected_flags"]) ** 2 * table["chi_squared_scale"] > best[lane]:
            _challenge(leaders, lane, group, flags, tables)


@kernel
def _bit_count(word: np.uint64) -> int:
    # LLVM recognises this sum of bit fields, and emits the processor's own instruction.
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@kernel
def _challenge(leaders: BestGroups, lane: int, group: int, flags: int, tables: Tables) -> None:
    """Score a group whose chi-squared passes the leader. Its score is never above that."""
    score = score_flags(flags, tables[group])
    if score > leaders.score[lane]:
        leaders.score[lane], leaders.group[lane], leaders.flags[lane] = score, group, flags
