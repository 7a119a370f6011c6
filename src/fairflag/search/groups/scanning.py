"""Find the best enumerated group in each of a batch of permutations.

There are two ways to count a group's flags. Adding up cells costs the same however many flags there
are. Intersecting bit sets of the flagged people costs the same however many cells there are, and is
many times faster on wide tables. Either way the lanes lie side by side, so sums are vector sums.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Counts, Floats, Indices, Mask, aligned_zeros
from fairflag.kernels import in_place_kernel
from fairflag.search.bits import (
    NO_BITS,
    Bits,
    bit_count,
    bit_of,
    lowest_bit,
    word_of,
    words_to_hold,
)
from fairflag.search.groups.conjunctions import Level, Parents, SlotIndex
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scores import Tables, score_flags
from fairflag.threads import interruptible

LANES = 64
"""The permutations in a batch."""

# The most words in one lane's bit sets, which is 256 MB for a batch.
_MOST_SET_WORDS = 500_000
# So many groups' counts, and so many words of every slot, stay in the processor's cache.
_GROUPS_AT_ONCE = 512
_WORDS_AT_ONCE = 8

# Rough costs for each lane, in nanoseconds.
_COST_OF_ADDING_A_CELL = 1 / 8
_COST_OF_SETTING_A_BIT = 2
_COST_OF_INTERSECTING_A_WORD = 1 / 5

Bytes = NDArray[np.uint8]
FlagCounter = Callable[[Level], Iterator[Counts]]
"""Yields the flags of one run of a level's groups after another, with a column for each lane."""


class BestGroups(NamedTuple):
    """For each permutation: the best score, the group that has it (-1 if none), and its flags."""

    score: Floats
    group: Counts
    flags: Counts


def best_groups(counts: Iterator[Counts], tables: Tables) -> BestGroups:
    """Scan what a `FlagCounter` yields for a level, whose groups have these `tables`."""
    best = BestGroups(np.zeros(LANES), np.full(LANES, -1), np.zeros(LANES, np.int64))
    first_group = 0
    for flags in interruptible(counts):
        _challenge_leaders(best, first_group, flags, tables)
        first_group += len(flags)
    return best


def cheaper_counter(levels: list[Level], batch: Batch) -> FlagCounter:
    """Choose the quicker way to count. The counts are the same."""
    layout = levels[0].layout
    cells, attributes = layout.slots.shape
    additions = sum(level.total_visits for level in levels)
    cost_by_cells = cells + additions * _COST_OF_ADDING_A_CELL

    flags = int(batch.flags[0].sum())
    set_words = words_to_hold(flags) * int(layout.offsets[-1])
    intersections = words_to_hold(flags) * sum(map(len, levels))
    cost_of_sets = set_words + flags * attributes * _COST_OF_SETTING_A_BIT
    cost_by_bits = cost_of_sets + intersections * _COST_OF_INTERSECTING_A_WORD

    if cost_by_bits < cost_by_cells and set_words <= _MOST_SET_WORDS:
        return partial(count_bits, flagged_sets(layout, batch))
    return partial(count_cells, flagged_bytes(cells, batch))


def flagged_bytes(cells: int, batch: Batch) -> list[Bytes]:
    """Each cell's flags by lane, lowest byte first. Most tables need one, which saves reading."""
    digits = [batch.by_cell(cells, np.uint8)]
    for shift in range(8, int(batch.flags.max(initial=0)).bit_length(), 8):
        digits.append(Batch(batch.cells, batch.flags >> shift).by_cell(cells, np.uint8))
    return digits


def count_cells(digits: list[Bytes], level: Level) -> Iterator[Counts]:
    """Count each group's flags by adding up those of its cells."""
    by_slot = aligned_zeros((level.layout.offsets[-1], LANES), np.int32)
    for parents in level.runs_of_parents:
        first_child = level.first_child[parents.start : parents.stop + 1]
        flags = np.zeros((first_child[-1] - first_child[0], LANES), np.int64)
        for place, digit in enumerate(digits):
            _add_cells(
                level.layout.slots,
                level.parents,
                parents.start,
                first_child,
                level.last_slot,
                digit,
                256**place,
                by_slot,
                flags,
            )
        yield flags


class FlaggedSets(NamedTuple):
    """The flagged people by word, slot and lane, and whether a slot's word has any in any lane."""

    people: Bits
    filled: Mask


def flagged_sets(layout: SlotIndex, batch: Batch) -> FlaggedSets:
    """Number each lane's flagged people, and list those who hold each value."""
    cell_of_person = np.repeat(batch.cells, batch.flags.ravel()).reshape(LANES, -1)
    shape = (words_to_hold(cell_of_person.shape[1]), layout.offsets[-1], LANES)
    people = aligned_zeros(shape, np.uint64)
    _list_flagged(layout.slots, cell_of_person, people)
    return FlaggedSets(people, filled=np.bitwise_or.reduce(people, axis=2) != 0)


def count_bits(sets: FlaggedSets, level: Level) -> Iterator[Counts]:
    """Count each group's flags by intersecting the sets of flagged people who hold its values."""
    for first in range(0, len(level), _GROUPS_AT_ONCE):
        conditions = level.conditions[first : first + _GROUPS_AT_ONCE]
        flags = aligned_zeros((len(conditions), LANES), np.int64)
        _intersect_sets(conditions, sets.people, sets.filled, flags)
        yield flags


@in_place_kernel
def _add_cells(
    slots: Indices,
    parents: Parents,
    first_parent: int,
    first_child: Counts,
    last_slot: Indices,
    digit: Bytes,
    place_value: int,
    by_slot: Indices,
    flags: Counts,
) -> None:
    """Add one digit of the cells' flags to the `flags` of the children of a run of parents."""
    for place in range(len(first_child) - 1):
        children = range(first_child[place], first_child[place + 1])
        if first_child[place] == first_child[place + 1]:
            continue
        # Only the children's rows are cleared. The others gather sums that nobody reads.
        for child in children:
            slot = np.uint64(last_slot[child])
            for lane in range(LANES):
                by_slot[slot, lane] = 0

        parent = first_parent + place
        attributes = range(np.uint64(parents.first_attribute[parent]), np.uint64(slots.shape[1]))
        for member in range(parents.members.starts[parent], parents.members.starts[parent + 1]):
            cell = np.uint64(parents.members.cells[member])
            for attribute in attributes:
                slot = np.uint64(slots[cell, attribute])
                for lane in range(LANES):
                    by_slot[slot, lane] += digit[cell, lane]

        for child in children:
            slot = np.uint64(last_slot[child])
            row = np.uint64(child - first_child[0])
            for lane in range(LANES):
                flags[row, lane] += place_value * by_slot[slot, lane]


@in_place_kernel
def _list_flagged(slots: Indices, cell_of_person: Indices, people: Bits) -> None:
    for person in range(cell_of_person.shape[1]):
        for lane in range(LANES):
            cell = np.uint64(cell_of_person[lane, person])
            for attribute in range(slots.shape[1]):
                people[word_of(person), np.uint64(slots[cell, attribute]), lane] |= bit_of(person)


@in_place_kernel
def _intersect_sets(conditions: Indices, people: Bits, filled: Mask, flags: Counts) -> None:
    depth = conditions.shape[1]
    for first_word in range(0, len(people), _WORDS_AT_ONCE):
        stop_word = min(first_word + _WORDS_AT_ONCE, len(people))
        for group in range(len(conditions)):
            # With fewer than three conditions, one is repeated.
            first = np.uint64(conditions[group, 0])
            second = np.uint64(conditions[group, depth // 2])
            third = np.uint64(conditions[group, depth - 1])
            for word in range(np.uint64(first_word), np.uint64(stop_word)):
                # People are in the order of their cells, so the first attributes fill few words.
                if filled[word, first] & filled[word, second] & filled[word, third]:
                    for lane in range(LANES):
                        parent = people[word, first, lane] & people[word, second, lane]
                        flags[group, lane] += bit_count(parent & people[word, third, lane])


@in_place_kernel
def _challenge_leaders(best: BestGroups, first_group: int, flags: Counts, tables: Tables) -> None:
    """Score each group in each lane where a bound on its score, which is far cheaper, leads.

    Pearson's chi-squared adds d² / e for each of the four counts that is d from its expected e.
    The score adds no more for a count that is below e, and no more than half for one above.
    """
    for row in range(len(flags)):
        table = tables[first_group + row]
        if table["chi_squared_scale"] == 0:  # There is no comparison.
            continue
        # With a surplus, the counts above are the group's flagged and the others' unflagged.
        # This is their part of the chi-squared. With a shortfall, they are the other two.
        share_in = table["rows_in"] / table["rows_all"]
        diagonal = (1 - share_in) * (1 - table["rate"]) + share_in * table["rate"]
        scale_above = table["chi_squared_scale"] * (1 - diagonal / 2)
        scale_below = table["chi_squared_scale"] * (1 - (1 - diagonal) / 2)
        expected = table["expected_flags"]

        contenders = NO_BITS
        for lane in range(LANES):
            surplus = flags[row, lane] - expected
            bound = surplus * surplus * (scale_above if surplus > 0 else scale_below)
            contenders |= np.uint64(bound > best.score[lane]) << np.uint64(lane)
        while contenders:
            lane = lowest_bit(contenders)
            contenders &= contenders - np.uint64(1)  # This clears the lowest bit.
            score = score_flags(np.float64(flags[row, lane]), table)
            if score > best.score[lane]:
                best.score[lane] = score
                best.group[lane] = first_group + row
                best.flags[lane] = flags[row, lane]
