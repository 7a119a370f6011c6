"""Cells laid out for climbing, so that whole blocks of them can be counted by their bits."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices
from fairflag.search.bits import Words, packed
from fairflag.search.groups.conjunctions import SlotIndex

BLOCK = 1024
# An attribute with more values gets no bit sets, which would outgrow its column.
_MOST_SETS = 64
# Under strata, rows are replaced by expected flags scaled up to this total.
_SCALED_ROWS = 2e9


class Landscape(NamedTuple):
    """Cells with strata merged: input cell c went into ``merged[c]``.

    They are sorted by their rows, and padded with empty ones to whole blocks. In block b, attribute
    a has only the slots in ``spans[a, b]``. Slot s has the cells ``sets[set_of[s]]`` or, where that
    is set 0 of all cells, ``listed[starts[s]:starts[s + 1]]``.
    """

    slots: Indices
    offsets: Indices
    ordered: Indices
    merged: Indices
    rows: Counts
    min_rows: float
    spans: Indices
    sets: Words
    set_of: Counts
    listed: Counts
    starts: Counts

    @classmethod
    def of(cls, layout: SlotIndex, ordered: Indices, rows: Floats, min_rows: float) -> "Landscape":
        """`ordered` counts the leading values that are ranges. `rows` come from `weigh`."""
        keys = layout.slots.astype(">u4").view(f"S{4 * len(ordered)}")[:, 0]
        _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(np.bincount(merged, rows), kind="stable")
        slots = layout.columns.take(np.pad(kept[order], (0, -len(kept) % BLOCK), "edge"), axis=1)
        blocks = slots.reshape(len(slots), -1, BLOCK)
        owner, few = layout.attribute_of, np.diff(layout.offsets) <= _MOST_SETS
        sets = [packed(slots[owner[slot]] == slot) for slot in np.flatnonzero(few[owner])]
        listed = np.argsort(slots[~few], axis=None, kind="stable")
        return cls(
            slots,
            layout.offsets,
            ordered,
            merged=np.argsort(order).astype(np.int32)[merged],
            rows=np.zeros(slots.shape[1], np.int64),
            min_rows=0.0,
            spans=np.dstack([blocks.min(axis=2), blocks.max(axis=2) + 1]),
            sets=np.array([packed(slots[0] >= 0), *sets]),
            set_of=few[owner].cumsum() * few[owner],
            listed=listed % slots.shape[1],
            starts=np.searchsorted(slots[~few].ravel()[listed], np.arange(len(owner) + 1)),
        ).with_rows(rows, min_rows)

    def with_rows(self, rows: Floats, min_rows: float) -> "Landscape":
        """The same cells with other weights, such as those within other strata."""
        merged = np.rint(np.bincount(self.merged, rows, len(self.rows))).astype(np.int64)
        return self._replace(rows=merged, min_rows=float(min_rows))


def weigh(rows: Counts, flagged: Counts, strata: Indices, min_rows: int) -> tuple[Floats, float]:
    """The cells' rows and `min_rows` or, within strata, the flags expected of them.

    Those add up over cells, as the stratified score does not. The boxes must be scored again.
    """
    if not strata.any():
        return rows.astype(np.float64), min_rows
    rate = np.bincount(strata, flagged) / np.maximum(np.bincount(strata, rows), 1)
    return rows * rate[strata] * _SCALED_ROWS / flagged.sum(), min_rows * _SCALED_ROWS / rows.sum()
