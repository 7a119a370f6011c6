"""Cells laid out for climbing, so that whole blocks of them can be counted by their bits."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices
from fairflag.search.bits import WORD_SIZE, Bits, packed
from fairflag.search.groups.conjunctions import SlotIndex

BLOCK = 1024
"""The cells in a block. Its 16 words are enough to fill a processor's vector registers."""

# An attribute with more values gets no bit sets, which would outgrow its column.
_MOST_VALUES_WITH_SETS = 64
# Under strata, rows are replaced by expected flags, scaled up to this total so that they can be
# rounded to whole numbers. It is just under 2**31, the most that a tally has room for.
_SCALED_ROWS = 2e9


class ValueCells(NamedTuple):
    """The cells that hold each value.

    Slot s has the cells ``sets[set_of[s]]``. If its attribute has too many values for that, its
    set is -1, and it has the cells ``listed[starts[s]:starts[s + 1]]``.
    """

    sets: Bits
    set_of: Counts
    listed: Counts
    starts: Counts

    @classmethod
    def of(cls, layout: SlotIndex, slots: Indices) -> "ValueCells":
        attribute_has_sets = np.diff(layout.offsets) <= _MOST_VALUES_WITH_SETS
        slot_has_set = attribute_has_sets[layout.attribute_of]
        sets = np.empty((slot_has_set.sum(), slots.shape[1] // WORD_SIZE), np.uint64)
        for row, slot in enumerate(np.flatnonzero(slot_has_set).tolist()):
            sets[row] = packed(slots[layout.attribute_of[slot]] == slot)
        set_of = np.where(slot_has_set, slot_has_set.cumsum() - 1, -1)

        slots_to_list = slots[~attribute_has_sets].ravel()
        by_slot = np.argsort(slots_to_list, kind="stable")
        slots_and_end = np.arange(len(layout.attribute_of) + 1)
        starts = np.searchsorted(slots_to_list[by_slot], slots_and_end)
        return cls(sets, set_of, listed=by_slot % slots.shape[1], starts=starts)


class Landscape(NamedTuple):
    """Cells with strata merged, sorted by their rows, and padded with empty ones to whole blocks.

    Attributes
    ----------
    slots
        Each cell's slot, with a row for each attribute.
    offsets, ordered
        Attribute a has the slots from ``offsets[a]`` on, and the first ``ordered[a]`` are ranges.
    merged
        Input cell c went into the cell ``merged[c]``.
    rows, min_rows
        The size of each cell, and the least that a box and its outside must each have.
    spans
        In block b, attribute a has only the slots from ``spans[a, b, 0]`` up to ``spans[a, b, 1]``.
    """

    slots: Indices
    offsets: Counts
    ordered: Indices
    merged: Indices
    rows: Counts
    min_rows: float
    spans: Indices
    value_cells: ValueCells

    @classmethod
    def of(cls, layout: SlotIndex, ordered: Indices, rows: Floats, min_rows: float) -> "Landscape":
        """`ordered` counts the leading values that are ranges. `rows` come from `climbing_rows`."""
        representatives, merged = _merge_strata(layout, rows)
        padding = -len(representatives) % BLOCK
        slots = layout.columns.take(np.pad(representatives, (0, padding), "edge"), axis=1)
        blocks = slots.reshape(len(slots), -1, BLOCK)
        without_rows = cls(
            slots=slots,
            offsets=layout.offsets.astype(np.int64),
            ordered=ordered,
            merged=merged,
            rows=np.zeros(slots.shape[1], np.int64),
            min_rows=0.0,
            spans=np.dstack([blocks.min(axis=2), blocks.max(axis=2) + 1]),
            value_cells=ValueCells.of(layout, slots),
        )
        return without_rows.with_rows(rows, min_rows)

    def with_rows(self, rows: Floats, min_rows: float) -> "Landscape":
        """The same cells with other weights, such as those within other strata."""
        merged_rows = np.bincount(self.merged, rows, minlength=len(self.rows))
        return self._replace(rows=np.rint(merged_rows).astype(np.int64), min_rows=float(min_rows))


def _merge_strata(layout: SlotIndex, rows: Floats) -> tuple[Counts, Indices]:
    """One cell for each combination of values, by rising rows, and the place of every cell's."""
    # As big-endian bytes, a cell's slots make one key that sorts as they do.
    key_type = f"S{4 * len(layout.columns)}"
    keys = layout.slots.astype(">u4").view(key_type)[:, 0]
    _, first_cells, combination_of = np.unique(keys, return_index=True, return_inverse=True)
    by_rows = np.argsort(np.bincount(combination_of, rows), kind="stable")
    place = np.empty(len(by_rows), np.int32)
    place[by_rows] = np.arange(len(by_rows))
    return first_cells[by_rows], place[combination_of]


def climbing_rows(
    rows: Counts, flagged: Counts, strata: Indices, min_rows: int
) -> tuple[Floats, float]:
    """The cells' rows and `min_rows` or, within strata, the flags expected of them.

    Those add up over cells, as the stratified score does not. The boxes must be scored again.
    """
    if not strata.any():
        return rows.astype(np.float64), min_rows
    stratum_rate = np.bincount(strata, flagged) / np.maximum(np.bincount(strata, rows), 1)
    expected_flags = rows * stratum_rate[strata]
    scaled_rows = expected_flags * _SCALED_ROWS / flagged.sum()
    scaled_min_rows = min_rows * _SCALED_ROWS / rows.sum()
    return scaled_rows, scaled_min_rows
