"""Permute the flags at random, as a system blind to the attributes would."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fairflag.arrays import Counts, Indices
from fairflag.kernels import kernel
from fairflag.search.bits import Words, bit, first_member
from fairflag.threads import interruptible

# Drawing a cell's count costs about as much as placing this many single flags.
_FLAGS_PER_CELL = 15
# Placing single flags takes a list of everyone.
_MOST_PEOPLE_LISTED = 10_000_000
_DRAWN_AT_ONCE = 8_000_000


class Batch(NamedTuple):
    """Permutations, or *lanes*. Lane p has ``flags[p, i]`` in ``cells[p, i]``, padded with -1."""

    cells: Indices
    flags: Indices

    @classmethod
    def of(cls, *counts: Counts) -> "Batch":
        """A lane for each array that has a count for every cell."""
        cells = np.tile(np.arange(len(counts[0]), dtype=np.int32), (len(counts), 1))
        return cls(cells, np.array(counts, np.int32))

    def by_cell(self, cells: int, kind: DTypeLike = np.int64) -> NDArray[Any]:
        """Each cell's flags, with a column for each lane. A narrow `kind` keeps the low bits."""
        lanes = np.zeros((cells + 1, len(self.cells)), kind)
        lanes[self.cells.T, np.arange(len(self.cells))] = self.flags.T
        return lanes[:-1]


def permute(
    rows: Counts, flagged: Counts, strata: Indices, count: int, rng: np.random.Generator
) -> Batch:
    """Draw permutations that keep each stratum's number of flags. Cells are sorted by stratum."""
    starts = np.flatnonzero(np.diff(strata, prepend=-1))
    people, flags = np.add.reduceat(rows, starts), np.add.reduceat(flagged, starts)
    singly = flags.sum() < _FLAGS_PER_CELL * len(rows) and people.sum() <= _MOST_PEOPLE_LISTED
    width = min(flags.sum(), len(rows)) if singly else len(rows)
    batch = Batch(np.full((count, width), -1, np.int32), np.zeros((count, width), np.int32))
    cell_of = np.repeat(np.arange(len(rows), dtype=np.int32), rows if singly else 1)
    step = max(_DRAWN_AT_ONCE // len(cell_of), 1)
    for first in interruptible(range(0, count, step)):
        part = Batch(*(array[first : first + step] for array in batch))
        if singly:
            _place(people, flags, cell_of, rng, np.zeros(len(cell_of) // 64 + 1, np.uint64), part)
            continue
        part.cells[:] = cell_of
        for own, total in zip(pairwise([*starts, len(rows)]), flags, strict=True):
            drawn = rng.multivariate_hypergeometric(rows[slice(*own)], total, len(part.cells))
            part.flags[:, slice(*own)] = drawn
    return batch


@kernel
def _place(
    people: Counts,
    flags: Counts,
    cell_of: Indices,
    rng: np.random.Generator,
    chosen: Words,
    batch: Batch,
) -> None:
    """Choose each stratum's flagged people by Floyd's algorithm, then list their cells in order."""
    for lane in range(len(batch.cells)):
        start = 0
        for stratum in range(len(people)):
            for last in range(people[stratum] - flags[stratum], people[stratum]):
                person = start + int(rng.random() * (last + 1))
                if chosen[person >> 6] & bit(person):
                    person = start + last
                chosen[person >> 6] |= bit(person)
            start += people[stratum]
        place, previous = -1, -1
        for word in range(len(chosen)):
            bits, chosen[word] = chosen[word], 0
            while bits:
                member, bits = first_member(word, bits)
                place += cell_of[member] != previous
                batch.cells[lane, place] = previous = cell_of[member]
                batch.flags[lane, place] += 1
