"""Permute the flags at random, as a system blind to the attributes would.

There are two ways to draw a permutation. Placing single flags costs the same however many cells
there are. Drawing each cell's count costs the same however many flags there are.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fairflag.arrays import Counts, Floats, Indices
from fairflag.kernels import in_place_kernel
from fairflag.search.bits import (
    NO_BITS,
    WORD_SIZE,
    Bits,
    bit_of,
    lowest_bit,
    word_of,
    words_to_hold,
)
from fairflag.threads import interruptible

# Drawing a cell's count costs about as much as placing this many single flags.
_FLAGS_PER_CELL = 15
# Placing single flags takes a list of everyone, which is 40 MB at this size.
_MOST_PEOPLE_LISTED = 10_000_000
# Lanes are drawn in slices, so that Ctrl-C is heard and random numbers stay in the processor's
# cache. The size of a slice of counts decides which random numbers go to which lane.
_FLAGS_AT_ONCE = 120_000
_COUNTS_AT_ONCE = 8_000_000


class Batch(NamedTuple):
    """Permutations, or *lanes*. Lane p has ``flags[p, i]`` in ``cells[p, i]``.

    A lane lists a cell once at most. It is padded at its end with the cell -1, which has no flags.
    """

    cells: Indices
    flags: Indices

    @classmethod
    def of(cls, *counts: Counts) -> "Batch":
        """A lane for each array that has a count for every cell."""
        every_cell = np.arange(len(counts[0]), dtype=np.int32)
        return cls(np.tile(every_cell, (len(counts), 1)), np.array(counts, np.int32))

    @classmethod
    def empty(cls, lanes: int, width: int) -> "Batch":
        """Lanes with no flags, and room for `width` cells each."""
        return cls(np.full((lanes, width), -1, np.int32), np.zeros((lanes, width), np.int32))

    def by_cell(self, cells: int, kind: DTypeLike = np.int64) -> NDArray[Any]:
        """Each cell's flags, with a column for each lane. A narrow `kind` keeps the low bits."""
        with_padding = np.zeros((cells + 1, len(self.cells)), kind)
        _scatter_flags(self.cells, self.flags, with_padding)
        return with_padding[:-1]


def permute(
    rows: Counts, flagged: Counts, strata: Indices, count: int, rng: np.random.Generator
) -> Batch:
    """Draw permutations that keep each stratum's number of flags. Cells are sorted by stratum."""
    first_cells = np.append(0, np.flatnonzero(strata[1:] != strata[:-1]) + 1)
    stratum_flags = np.add.reduceat(flagged, first_cells)
    few_flags = stratum_flags.sum() < _FLAGS_PER_CELL * len(rows)
    if few_flags and rows.sum() <= _MOST_PEOPLE_LISTED:
        return _place_single_flags(rows, first_cells, stratum_flags, count, rng)
    return _draw_cell_counts(rows, first_cells, stratum_flags, count, rng)


def _place_single_flags(
    rows: Counts, first_cells: Counts, stratum_flags: Counts, count: int, rng: np.random.Generator
) -> Batch:
    all_flags = int(stratum_flags.sum())
    stratum_people = np.add.reduceat(rows, first_cells)
    cell_of = np.repeat(np.arange(len(rows), dtype=np.int32), rows)
    chosen = np.zeros(words_to_hold(len(cell_of)), np.uint64)
    batch = Batch.empty(count, width=min(all_flags, len(rows)))
    lanes_at_once = max(_FLAGS_AT_ONCE // max(all_flags, 1), 1)
    for first in interruptible(range(0, count, lanes_at_once)):
        lanes = slice(first, first + lanes_at_once)
        part = Batch(batch.cells[lanes], batch.flags[lanes])
        uniforms = rng.random((len(part.cells), all_flags))
        _choose_flagged(stratum_people, stratum_flags, uniforms, cell_of, chosen, part)
    return batch


def _draw_cell_counts(
    rows: Counts, first_cells: Counts, stratum_flags: Counts, count: int, rng: np.random.Generator
) -> Batch:
    batch = Batch.empty(count, width=len(rows))
    batch.cells[:] = np.arange(len(rows))
    stratum_cells = [slice(start, stop) for start, stop in pairwise([*first_cells, len(rows)])]
    lanes_at_once = max(_COUNTS_AT_ONCE // len(rows), 1)
    for first in interruptible(range(0, count, lanes_at_once)):
        lanes = batch.flags[first : first + lanes_at_once]
        for cells, flags in zip(stratum_cells, stratum_flags, strict=True):
            lanes[:, cells] = rng.multivariate_hypergeometric(rows[cells], flags, len(lanes))
    return batch


@in_place_kernel
def _choose_flagged(
    people: Counts, flags: Counts, uniforms: Floats, cell_of: Indices, chosen: Bits, batch: Batch
) -> None:
    """Choose each stratum's `flags` among its `people`, and list their cells in order.

    `chosen` is empty between lanes. Each lane has one of the `uniforms` for each flag.
    """
    for lane in range(len(batch.cells)):
        # Floyd's algorithm: each draw is among one more person than the last. If it repeats an
        # earlier one, it takes that newest person. So every subset is as likely.
        first_person = 0
        drawn = 0
        for stratum in range(len(people)):
            for newest in range(people[stratum] - flags[stratum], people[stratum]):
                person = first_person + np.int64(uniforms[lane, drawn] * (newest + 1))
                if chosen[word_of(person)] & bit_of(person):
                    person = np.int64(first_person + newest)
                chosen[word_of(person)] |= bit_of(person)
                drawn += 1
            first_person += people[stratum]

        place = -1
        last_cell = -1
        for word in range(len(chosen)):
            left = chosen[word]
            chosen[word] = NO_BITS
            while left:
                cell = cell_of[np.uint64(word * WORD_SIZE + lowest_bit(left))]
                left &= left - np.uint64(1)  # This clears the lowest bit.
                place += 1 if cell != last_cell else 0
                batch.cells[lane, np.uint64(place)] = cell
                batch.flags[lane, np.uint64(place)] += 1
                last_cell = cell


@in_place_kernel
def _scatter_flags(cells: Indices, flags: Indices, by_cell: NDArray[Any]) -> None:
    # The padding, which is cell -1, lands in the spare last row.
    for place in range(cells.shape[1]):
        for lane in range(len(cells)):
            by_cell[cells[lane, place], lane] = flags[lane, place]
