"""The counts behind a rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Integers, Mask

NO_CLUSTER = -1


@dataclass(frozen=True, eq=False)
class Tally:
    """A rate's counts for each of some items: `hits` out of `rows`, which are head counts.

    The items are cells or, before they are `added_up`, parts of cells.

    Attributes
    ----------
    extra
        The same rate in the other quantities that a design adds up, such as weights.
    cluster
        For parts of cells under `cluster`: the cluster that each is in.
    by_cluster
        For cells under `cluster`: the parts from which they were added up.
    """

    rows: Counts
    hits: Counts
    extra: Mapping[str, "Tally"] = field(default_factory=dict)
    cluster: Integers | None = None
    by_cluster: "CellParts | None" = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Mask | Integers) -> "Tally":
        """The counts of some items, without the parts behind them."""
        extra = {name: tally.take(which) for name, tally in self.extra.items()}
        cluster = None if self.cluster is None else self.cluster[which]
        return Tally(self.rows[which], self.hits[which], extra, cluster)

    def only(self, kept: Mask) -> "Tally":
        """The same items, with those that are not `kept` emptied."""
        extra = {name: tally.only(kept) for name, tally in self.extra.items()}
        parts = self.by_cluster
        if parts is not None:
            parts = CellParts(parts.cell, parts.tally.only(kept[parts.cell]))
        return Tally(self.rows * kept, self.hits * kept, extra, self.cluster, parts)

    def added_up(self, cell: Integers, cells: int) -> "Tally":
        """Add each item to its `cell`, of which there are so many `cells`."""
        return Tally(
            rows=np.bincount(cell, self.rows, cells).astype(np.int64),
            hits=np.bincount(cell, self.hits, cells).astype(np.int64),
            extra={name: tally.added_up(cell, cells) for name, tally in self.extra.items()},
            by_cluster=None if self.cluster is None else CellParts(cell, self),
        )


@dataclass(frozen=True, eq=False)
class CellParts:
    """Item i of `tally` is a part of ``cell[i]``. `indexed` keeps what the jackknife made of it."""

    cell: Integers
    tally: Tally
    indexed: dict[bytes, Any] = field(default_factory=dict, repr=False)
