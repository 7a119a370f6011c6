"""Find the best enumerated group in each of a batch of permutations.

There are two ways to count a group's flags. Adding up cells costs the same however many flags there
are. Intersecting bit sets of the flagged people costs the same however many cells there are, and is
many times faster on wide tables. Either way the lanes lie side by side, so sums are vector sums.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import kernel
from fairflag.search.bits import Words, bit, bit_count
from fairflag.search.groups.conjunctions import Level, Parents, SlotIndex
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scores import Tables, score_flags
from fairflag.threads import interruptible

LANES = 64
"""The permutations in a batch."""

_MOST_WORDS = 500_000  # In one lane's bit sets.
_GROUPS_AT_ONCE = 512

Bytes = NDArray[np.uint8]
Counter = Callable[[Level], Iterator[Counts]]
"""Yields the flags of one run of a level's groups after another, with a column for each lane."""


class BestGroups(NamedTuple):
    """For each permutation: the best score, the group that has it (-1 if none), and its flags."""

    score: Floats
    group: Counts
    flags: Counts


def best_groups(counts: Iterator[Counts], tables: Tables) -> BestGroups:
    """Scan what a `Counter` yields for a level, whose groups have these `tables`."""
    best, first = BestGroups(np.zeros(LANES), np.full(LANES, -1), np.zeros(LANES, np.int64)), 0
    for flags in interruptible(counts):
        _challenge(best, first, flags, tables)
        first += len(flags)
    return best


def cheaper_counter(levels: list[Level], batch: Batch) -> Counter:
    """Choose the way to count, by rough nanoseconds for each lane. The counts are the same."""
    layout, flags = levels[0].layout, int(batch.flags[0].sum())
    (cells, attributes), words = layout.slots.shape, flags // 64 + 1
    by_cells = cells + sum(level.visits.sum() for level in levels) / 8
    by_bits = 2 * flags * attributes + words * (layout.offsets[-1] + sum(map(len, levels)) / 5)
    if by_bits < by_cells and words * layout.offsets[-1] <= _MOST_WORDS:
        return partial(count_bits, *flagged_sets(layout, batch))
    return partial(count_cells, flagged_bytes(cells, batch))


def flagged_bytes(cells: int, batch: Batch) -> list[Bytes]:
    """Each cell's flags by lane, one byte at a time. Most tables need one, which saves reading."""
    shifts = range(0, int(batch.flags.max(initial=1)).bit_length(), 8)
    return [Batch(batch.cells, batch.flags >> shift).by_cell(cells, np.uint8) for shift in shifts]


def count_cells(digits: list[Bytes], level: Level) -> Iterator[Counts]:
    """Count each group's flags by adding up those of its cells."""
    (starts, parts), slot = level.runs, level.conditions[:, -1].copy()
    for part in parts:
        add = partial(_add_cells, level.layout, level.parents, starts, slot, part)
        yield reduce(lambda high, low: 256 * high + low, map(add, reversed(digits)))


def flagged_sets(layout: SlotIndex, batch: Batch) -> tuple[Words, Mask]:
    """The flagged people by word, slot and lane, and whether each word of a slot has any."""
    people = np.repeat(batch.cells, batch.flags.ravel()).reshape(LANES, -1)
    sets = np.zeros((people.shape[1] // 64 + 1, layout.offsets[-1], LANES), np.uint64)
    _list_flagged(layout.slots, people, sets)
    return sets, np.asarray(sets.any(axis=2))


def count_bits(sets: Words, filled: Mask, level: Level) -> Iterator[Counts]:
    """Count each group's flags by intersecting the sets of flagged people who hold its values."""
    for first in range(0, len(level), _GROUPS_AT_ONCE):
        yield _intersect(level.conditions[first : first + _GROUPS_AT_ONCE], sets, filled)


@kernel
def _add_cells(
    layout: SlotIndex, parents: Parents, starts: Counts, slot_of: Indices, part: slice, lanes: Bytes
) -> Counts:
    # Only the children's rows of `sums` are cleared. The others gather sums that nobody reads.
    members, sums = parents.members, np.empty((layout.offsets[-1], LANES), np.int32)
    found = np.empty((starts[part.stop] - starts[part.start], LANES), np.int64)
    for parent in range(part.start, part.stop):
        own = range(starts[parent], starts[parent + 1])
        if len(own) == 0:
            continue
        for child in own:
            sums[slot_of[child]] = 0
        for cell in members.cells[members.starts[parent] : members.starts[parent + 1]]:
            for attribute in range(parents.first_attribute[parent], len(layout.columns)):
                slot, source = np.uint64(layout.slots[cell, attribute]), np.uint64(cell)
                for lane in range(LANES):
                    sums[slot, lane] += lanes[source, lane]
        for child in own:
            for lane in range(LANES):
                found[child - starts[part.start], lane] = sums[slot_of[child], lane]
    return found


@kernel
def _list_flagged(slots: Indices, people: Indices, sets: Words) -> None:
    for person in range(people.shape[1]):
        for lane in range(LANES):
            cell = np.uint64(people[lane, person])
            for attribute in range(slots.shape[1]):
                sets[person >> 6, np.uint64(slots[cell, attribute]), lane] |= bit(person)


@kernel
def _intersect(conditions: Indices, sets: Words, filled: Mask) -> Counts:
    # People are in the order of their cells, so most words of the first attributes are empty.
    found = np.zeros((len(conditions), LANES), np.int64)
    for word in range(len(sets)):
        for group in range(len(conditions)):
            own = conditions[group]  # With fewer than three conditions, one is repeated.
            a, b, c = np.uint64(own[0]), np.uint64(own[len(own) // 2]), np.uint64(own[-1])
            if filled[word, a] & filled[word, b] & filled[word, c]:
                for lane in range(LANES):
                    people = sets[word, a, lane] & sets[word, b, lane] & sets[word, c, lane]
                    found[group, lane] += bit_count(people)
    return found


@kernel
def _challenge(best: BestGroups, first: int, flags: Counts, tables: Tables) -> None:
    """Score each group whose chi-squared passes the leader. Its score is never above that."""
    for row in range(len(flags)):
        table, passing = tables[first + row], 0
        expected, scale = table["expected_flags"], table["chi_squared_scale"]
        for lane in range(LANES):
            passing += (flags[row, lane] - expected) ** 2 * scale > best.score[lane]
        for lane in range(LANES if passing else 0):
            if (flags[row, lane] - expected) ** 2 * scale > best.score[lane]:
                score = score_flags(float(flags[row, lane]), table)
                if score > best.score[lane]:
                    best.score[lane], best.group[lane] = score, first + row
                    best.flags[lane] = flags[row, lane]
