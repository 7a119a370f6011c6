"""Every group of one, two or three single values."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fairflag.arrays import Counts, Indices
from fairflag.cells import Cells
from fairflag.designs.comparisons import Comparisons, SideMembers
from fairflag.search.groups.conjunctions import (
    DEPTH,
    Level,
    SlotIndex,
    enumerate_levels,
    equal_runs,
)
from fairflag.search.groups.contrasts import Contrasts, plain_contrast


class Enumeration:
    """The groups that hold `min_group` people, numbered level after level.

    Attributes
    ----------
    bounds, family
        Family f has the groups from ``bounds[f]`` up to ``bounds[f + 1]``.
    conditions
        Each group's slots, padded with -1. An extra last row makes group -1 stand for everyone.
    cut_short
        The table was too wide for every level to be listed.
    """

    def __init__(self, cells: Cells, layout: SlotIndex, min_group: int, depth: int = DEPTH) -> None:
        self.cells = cells
        levels = enumerate_levels(layout, cells.rows, cells.flagged, min_group)
        self.levels = list(islice(levels, depth))
        self.cut_short = len(self.levels) < min(depth, len(cells.attributes))
        sizes = [len(level) for level in self.levels]
        self.bounds = np.cumsum([0, *sizes])
        self.family = np.repeat(np.arange(len(sizes)), sizes)
        self.conditions = np.full((len(self) + 1, DEPTH), -1, np.int32)
        for family, level in enumerate(self.levels):
            self.conditions[self.span(family), : family + 1] = level.conditions

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def span(self, family: int) -> slice:
        """The groups of one family."""
        return slice(self.bounds[family], self.bounds[family + 1])

    def of_slots(self, slots: Counts) -> Counts:
        """The groups that are these single values."""
        return np.searchsorted(self.conditions[self.span(0), 0], slots)

    def comparisons(
        self, groups: Counts | None = None, strata: Indices | None = None
    ) -> "EnumeratedGroups":
        """Some `groups`, in rising order, against everyone else. By default, all of them."""
        groups = np.arange(len(self)) if groups is None else groups
        return EnumeratedGroups(self, groups, self.cells.strata if strata is None else strata)


@dataclass(frozen=True, eq=False)
class EnumeratedGroups(Comparisons):
    enumeration: Enumeration
    groups: Counts
    strata: Indices

    def __len__(self) -> int:
        return len(self.groups)

    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        cells = self.enumeration.cells
        if rows is cells.rows and flagged is cells.flagged and not self.strata.any():
            return self._as_counted()
        return Contrasts.join(
            [level.contrast(groups, rows, flagged, self.strata) for level, groups in self._levels()]
        )

    def members(self) -> Iterator[SideMembers]:
        first = 0
        for level, groups in self._levels():
            for run in equal_runs(level.cell_count[groups]):
                yield SideMembers(first + run.start, level.members(groups[run]))
            first += len(groups)

    def _as_counted(self) -> Contrasts:
        """Listing the groups counted their people already, which is all that one stratum needs."""
        cells = self.enumeration.cells
        levels = self._levels()
        rows = np.concatenate([level.rows[groups] for level, groups in levels])
        flagged = np.concatenate([level.flagged[groups] for level, groups in levels])
        return plain_contrast(rows, flagged, int(cells.rows.sum()), int(cells.flagged.sum()))

    def _levels(self) -> list[tuple[Level, Counts]]:
        """Each level, with the groups that are in it by its own numbers."""
        bounds = self.enumeration.bounds
        parts = np.split(self.groups, np.searchsorted(self.groups, bounds[1:-1]))
        return [
            (level, parts[family] - bounds[family])
            for family, level in enumerate(self.enumeration.levels)
        ]
