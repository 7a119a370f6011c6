"""The counts behind a rate."""

from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Counts, Integers, Mask


@dataclass(frozen=True, eq=False)
class Tally:
    """A rate's counts for each cell: `hits` out of `rows`, which are numbers of real people."""

    rows: Counts
    hits: Counts

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Mask | Integers) -> "Tally":
        """The counts of some cells."""
        return Tally(self.rows[which], self.hits[which])

    def only(self, kept: Mask) -> "Tally":
        """The same cells, with those that are not `kept` emptied."""
        return Tally(self.rows * kept, self.hits * kept)

    def opposite(self) -> "Tally":
        """The rate of those who are not hits."""
        return Tally(self.rows, self.rows - self.hits)

    def added_up(self, cell: Integers, cells: int) -> "Tally":
        """Add each item to its `cell`, of which there are so many `cells`."""
        rows = np.bincount(cell, self.rows, cells)
        hits = np.bincount(cell, self.hits, cells)
        return Tally(rows.astype(np.int64), hits.astype(np.int64))
