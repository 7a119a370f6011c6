"""Compare two values of one attribute with each other, within the strata that hold both."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Counts, Floats, Indices
from fairflag.kernels import in_place_kernel, inlined
from fairflag.search.groups.conjunctions import SlotIndex, equal_runs
from fairflag.search.groups.contrasts import (
    COLUMNS,
    Amounts,
    Contrasts,
    add_stratum,
    table_contrasts,
)
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scanning import LANES
from fairflag.search.groups.scores import score_surplus
from fairflag.threads import interruptible

MOST_VALUES_PAIRED = 48
"""Up to this many values of an attribute are all paired, which makes 1,128 pairs to search."""

# However many values there are, each is compared with at least the two largest.
_FEWEST_LEADING_VALUES = 2


class Margins(NamedTuple):
    """Each value in each stratum. Slot s has the entries ``starts[s]:starts[s + 1]``.

    Cell c adds to the entries ``entry_of[c]``, one for each attribute. A slot's entries are in the
    order of their `stratum`.
    """

    entry_of: Indices
    starts: Counts
    stratum: Counts

    @classmethod
    def of(cls, layout: SlotIndex, strata: Indices) -> "Margins":
        stratum_count = np.int64(strata.max() + 1)
        slot_count = layout.offsets[-1]
        slots_and_end = np.arange(slot_count + 1)
        if stratum_count == 1:  # The entries are the slots.
            return cls(layout.slots, slots_and_end, np.zeros(slot_count, np.int64))
        cell_keys = layout.slots * stratum_count + strata[:, None]
        entry_keys, entry_of = np.unique(cell_keys, return_inverse=True)
        starts = np.searchsorted(entry_keys, slots_and_end * stratum_count)
        return cls(entry_of.astype(np.int32), starts, entry_keys % stratum_count)

    def add_up(self, batch: Batch) -> Indices:
        """Each entry's sum, with a column for each lane."""
        sums = np.zeros((len(self.stratum), len(batch.cells)), np.int32)
        _add_lanes_to_entries(self.entry_of, batch, sums)
        return sums

    def by_entry(self, amounts: Amounts) -> Floats:
        """Each entry's sum of one amount for each cell."""
        sums = np.zeros(len(self.stratum))
        _add_cells_to_entries(self.entry_of, amounts.astype(np.float64, copy=False), sums)
        return sums

    def by_slot(self, sums: NDArray[Any]) -> NDArray[Any]:
        """Add each slot's entries up over the strata."""
        running = np.concatenate([np.zeros((1, *sums.shape[1:]), sums.dtype), sums.cumsum(axis=0)])
        return np.asarray(running[self.starts[1:]] - running[self.starts[:-1]])

    def contrast(self, pairs: Counts, rows: Amounts, flagged: Amounts) -> Contrasts:
        """Compare the two slots in each row of `pairs`."""
        entry_rows = self.by_entry(rows)
        entry_flagged = self.by_entry(flagged)
        if not self.stratum.any() and rows.dtype == flagged.dtype == np.int64:
            # Each pair is a plain table. This spares a first audit the compiling of one kernel.
            rows_in, rows_out = entry_rows.astype(np.int64).take(pairs.T)
            flagged_in, flagged_out = entry_flagged.astype(np.int64).take(pairs.T)
            return table_contrasts(rows_in, flagged_in, rows_out, flagged_out)

        contrasts = Contrasts(np.zeros((len(pairs), COLUMNS)))
        pairs = np.ascontiguousarray(pairs)
        _sum_pair_strata(
            self.starts, self.stratum, pairs, entry_rows, entry_flagged, contrasts.sums
        )
        # A side's `rows` and `flagged` also count the strata that lack the other side.
        slot_rows = self.by_slot(entry_rows)
        slot_flagged = self.by_slot(entry_flagged)
        for side, slots in zip((contrasts.inside, contrasts.outside), pairs.T, strict=True):
            side.rows[:] = slot_rows[slots]
            side.flagged[:] = slot_flagged[slots]
        return contrasts

    def best_scores(self, pairs: Counts, rows: Indices, flags: Indices) -> Floats:
        """The best pair's score in each lane, given each entry's rows and its flags in each."""
        best = np.zeros(LANES)
        lane_sums = np.empty((_LANE_SUMS, LANES))
        entries_visited = np.diff(self.starts)[pairs[:, 0]]
        for part in interruptible(equal_runs(entries_visited)):
            _scan_pairs(self.starts, self.stratum, pairs[part], rows, flags, lane_sums, best)
        return best


def pair_up(slots: Counts, most: int = MOST_VALUES_PAIRED) -> Counts:
    """Every pair of up to `most` slots. More make about as many pairs, each with a leading slot."""
    if len(slots) <= most:
        leading = len(slots)
    else:
        pairs_allowed = most**2 // 2
        leading = max(pairs_allowed // len(slots), _FEWEST_LEADING_VALUES)
    first, second = np.triu_indices(leading, 1, len(slots))
    return np.column_stack([slots[first], slots[second]])


@in_place_kernel
def _add_lanes_to_entries(entry_of: Indices, batch: Batch, sums: Indices) -> None:
    # A lane's padding has no flags, so it adds nothing to the cell that -1 stands for.
    for place in range(batch.cells.shape[1]):
        for lane in range(len(batch.cells)):
            for entry in entry_of[batch.cells[lane, place]]:
                sums[np.uint64(entry), lane] += batch.flags[lane, place]


@in_place_kernel
def _add_cells_to_entries(entry_of: Indices, amounts: Floats, sums: Floats) -> None:
    for cell in range(len(entry_of)):
        for attribute in range(entry_of.shape[1]):
            sums[np.uint64(entry_of[cell, attribute])] += amounts[cell]


@inlined
def _skip_to_stratum(stratum: Counts, entry: int, stop: int, wanted: int) -> int:
    """The first entry from `entry` on whose stratum is not before the one `wanted`, or `stop`."""
    while entry < stop and stratum[entry] < wanted:
        entry += 1
    return entry


@in_place_kernel
def _sum_pair_strata(
    starts: Counts, stratum: Counts, pairs: Counts, rows: Floats, flagged: Floats, sums: Floats
) -> None:
    # Both slots' entries rise by stratum, so one pass over each finds the strata that they share.
    for pair in range(len(pairs)):
        other = starts[pairs[pair, 1]]
        other_stop = starts[pairs[pair, 1] + 1]
        for own in range(starts[pairs[pair, 0]], starts[pairs[pair, 0] + 1]):
            other = _skip_to_stratum(stratum, other, other_stop, stratum[own])
            if other < other_stop and stratum[other] == stratum[own] and rows[own] > 0:
                rows_all = rows[own] + rows[other]
                flagged_all = flagged[own] + flagged[other]
                add_stratum(sums[pair], rows[own], flagged[own], rows_all, flagged_all)


# The sums of `add_stratum` that a score needs and that differ between permutations.
_LANE_SUMS = 4
_SURPLUS, _POOLED, _SPREAD_IN, _SPREAD_OUT = range(_LANE_SUMS)


@in_place_kernel
def _scan_pairs(
    starts: Counts,
    stratum: Counts,
    pairs: Counts,
    rows: Indices,
    flags: Indices,
    sums: Floats,
    best: Floats,
) -> None:
    """Raise each lane's `best` to its best score of a pair, as `Contrasts.scores` would give it.

    Unlike a group's, a pair's total of flags changes with the permutation, and so does its table.
    """
    for pair in range(len(pairs)):
        for column in range(_LANE_SUMS):
            for lane in range(LANES):
                sums[column, lane] = 0.0
        total_weight = 0.0
        compared_rows = 0.0
        other = starts[pairs[pair, 1]]
        other_stop = starts[pairs[pair, 1] + 1]
        for own in range(starts[pairs[pair, 0]], starts[pairs[pair, 0] + 1]):
            other = _skip_to_stratum(stratum, other, other_stop, stratum[own])
            if other == other_stop or stratum[other] != stratum[own]:
                continue
            rows_all = float(rows[own] + rows[other])
            share_in = rows[own] / rows_all
            weight = share_in * rows[other]
            total_weight += weight
            compared_rows += rows_all
            corrected_weight = weight / (1 - 1 / rows_all)
            for lane in range(LANES):
                rate = (flags[own, lane] + flags[other, lane]) / rows_all
                variance = corrected_weight * rate * (1 - rate)  # Hypergeometric.
                sums[_SURPLUS, lane] += flags[own, lane] - rows[own] * rate
                sums[_POOLED, lane] += weight * rate
                sums[_SPREAD_IN, lane] += variance * (1 - share_in)
                sums[_SPREAD_OUT, lane] += variance * share_in

        bessel_correction = compared_rows / (compared_rows - 1)
        for lane in range(LANES):
            # A score is never above Pearson's chi-squared, which is far cheaper.
            surplus = sums[_SURPLUS, lane]
            variance = sums[_SPREAD_IN, lane] + sums[_SPREAD_OUT, lane]
            if variance > 0 and surplus * surplus * bessel_correction > best[lane] * variance:
                rate = sums[_POOLED, lane] / total_weight
                scale = total_weight * total_weight * rate * (1 - rate) * bessel_correction
                rows_in = scale / sums[_SPREAD_IN, lane]
                rows_out = scale / sums[_SPREAD_OUT, lane]
                gain = scale / variance / total_weight
                score = score_surplus(gain * surplus, rows_in, rows_in + rows_out, rate)
                if score > best[lane]:
                    best[lane] = score
