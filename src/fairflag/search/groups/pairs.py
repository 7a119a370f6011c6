"""Compare two values of one attribute with each other, within the strata that hold both."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Counts, Floats, Indices
from fairflag.kernels import inner, kernel
from fairflag.search.groups.conjunctions import SlotIndex, batches
from fairflag.search.groups.contrasts import COLUMNS, Contrasts, add_stratum
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scanning import LANES
from fairflag.search.groups.scores import score_surplus
from fairflag.threads import interruptible

MOST_VALUES = 48


class Margins(NamedTuple):
    """Each value in each stratum. Slot s has the entries ``starts[s]:starts[s + 1]``.

    Cell c adds to the entries ``entry_of[c]``, one for each attribute.
    """

    entry_of: Indices
    starts: Counts
    stratum: Counts

    @classmethod
    def of(cls, layout: SlotIndex, strata: Indices) -> "Margins":
        count, slots = np.int64(strata.max() + 1), np.arange(layout.offsets[-1] + 1)
        if count == 1:
            return cls(layout.slots, slots, np.zeros_like(slots[1:]))
        keys, entry_of = np.unique(layout.slots * count + strata[:, None], return_inverse=True)
        return cls(entry_of.astype(np.int32), np.searchsorted(keys, slots * count), keys % count)

    def add_up(self, batch: Batch) -> Indices:
        """Each entry's sum, with a column for each lane."""
        sums = np.zeros((len(self.stratum), len(batch.cells)), np.int32)
        _add_up(self.entry_of, batch, sums)
        return sums

    def by_slot(self, sums: NDArray[Any]) -> NDArray[Any]:
        """Add each slot's entries up over the strata."""
        return np.diff(np.insert(sums.cumsum(axis=0), 0, 0, axis=0)[self.starts], axis=0)

    def contrast(self, pairs: Counts, rows: Counts, flagged: Counts) -> Contrasts:
        """Compare the two slots in each row of `pairs`."""
        counts = self.add_up(Batch.of(rows, flagged)).astype(np.float64)
        contrasts = Contrasts(np.zeros((len(pairs), COLUMNS)))
        _sum_strata(self, np.ascontiguousarray(pairs), counts, contrasts.sums)
        totals = self.by_slot(counts)
        for side, slots in zip((contrasts.inside, contrasts.outside), pairs.T, strict=True):
            side.rows[:], side.flagged[:] = totals[slots].T
        return contrasts

    def best_scores(self, pairs: Counts, rows: Indices, flags: Indices) -> Floats:
        """The best pair's score in each lane, given each entry's rows and its flags in each."""
        best = np.zeros(LANES)
        for part in interruptible(batches(np.diff(self.starts)[pairs[:, 0]])):
            _scan(self, pairs[part], rows, flags, best)
        return best


def pair_up(slots: Counts, most: int = MOST_VALUES) -> Counts:
    """Every pair of up to `most` slots. More make about as many pairs, each with a leading slot."""
    leading = len(slots) if len(slots) <= most else max(most**2 // (2 * len(slots)), 2)
    return slots[np.column_stack(np.triu_indices(leading, 1, len(slots)))]


@kernel
def _add_up(entry_of: Indices, batch: Batch, sums: Indices) -> None:
    for place in range(batch.cells.shape[1]):
        for lane in range(len(batch.cells)):
            for entry in entry_of[batch.cells[lane, place]]:
                sums[np.uint64(entry), lane] += batch.flags[lane, place]


@inner  # Numba cannot compile a call to a generator that it loaded from its cache.
def _shared(margins: Margins, first: int, second: int) -> Iterator[tuple[int, int]]:
    """The two slots' entries in each stratum that holds both. Entries rise by stratum."""
    other, stop = margins.starts[second], margins.starts[second + 1]
    for own in range(margins.starts[first], margins.starts[first + 1]):
        while other < stop and margins.stratum[other] < margins.stratum[own]:
            other += 1
        if other < stop and margins.stratum[other] == margins.stratum[own]:
            yield own, other


@kernel
def _sum_strata(margins: Margins, pairs: Counts, counts: Floats, sums: Floats) -> None:
    for pair in range(len(pairs)):
        for own, other in _shared(margins, pairs[pair, 0], pairs[pair, 1]):
            if counts[own, 0] > 0:
                add_stratum(sums[pair], counts[own], counts[own] + counts[other])


@kernel
def _scan(margins: Margins, pairs: Counts, rows: Indices, flags: Indices, best: Floats) -> None:
    # The sums of `add_stratum` that a score needs, for all the permutations side by side.
    sums = np.empty((4, LANES))
    surplus, pooled, spread_in, spread_out = sums[0], sums[1], sums[2], sums[3]
    for pair in range(len(pairs)):
        sums.fill(0)
        weights, everyone = 0.0, 0.0
        for own, other in _shared(margins, pairs[pair, 0], pairs[pair, 1]):
            people = float(rows[own] + rows[other])
            share, each = rows[own] / people, 1 / people
            weight = share * rows[other]
            weights, everyone, scale = weights + weight, everyone + people, weight / (1 - each)
            for lane in range(LANES):
                rate = (flags[own, lane] + flags[other, lane]) / people
                surplus[lane] += flags[own, lane] - rows[own] * rate
                pooled[lane] += weight * rate
                spread_in[lane] += scale * rate * (1 - rate) * (1 - share)
                spread_out[lane] += scale * rate * (1 - rate) * share
        bessel = everyone / (everyone - 1)
        for lane in range(LANES):
            # A score is never above Pearson's chi-squared, which is far cheaper.
            spread = spread_in[lane] + spread_out[lane]
            if spread > 0 and surplus[lane] ** 2 * bessel > best[lane] * spread:
                rate = pooled[lane] / weights
                size = weights**2 * rate * (1 - rate) * bessel
                rows_in, rows_out = size / spread_in[lane], size / spread_out[lane]
                gain = size / spread / weights
                score = score_surplus(gain * surplus[lane], rows_in, rows_in + rows_out, rate)
                best[lane] = max(best[lane], score)
