"""An audit's counts by period, and one comparison followed through them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.auditing.groups import Group, ListedGroups
from fairflag.auditing.space import SearchSpace
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.tallies import Tally


class Timeline:
    """The entries of a `History` that have a period, in order of time.

    People are compared only with others of their own period and controls. Otherwise a group that
    grew while the overall rate rose would seem to be singled out (Simpson's paradox).

    Attributes
    ----------
    periods
        The periods' names.
    period, cell, tally
        Each entry's period, its cell in the audit, and its counts.
    stratum
        Each entry's combination of a period and controls, numbered from 0.
    stratum_period
        The period of each such combination.
    """

    def __init__(self, space: SearchSpace) -> None:
        history = space.cells.history
        assert history is not None
        self.space = space
        self.periods = history.periods
        self.recurrence = history.recurrence

        dated = np.flatnonzero(history.period < len(self.periods))
        # One entry for each period and cell, in an order that no engine has a say in.
        cells = len(space.cells)
        places = history.period[dated].astype(np.int64) * cells + history.cell[dated]
        places, entry = np.unique(places, return_inverse=True)
        self.period, self.cell = np.divmod(places, cells)
        self.tally = history.tally.take(dated).added_up(entry, len(places))

        controls = space.cells.strata[self.cell]
        width = int(controls.max()) + 1
        combinations, self.stratum = np.unique(self.period * width + controls, return_inverse=True)
        self.stratum_period = combinations // width

    def __len__(self) -> int:
        return len(self.periods)

    def tallies(self) -> Iterator[Tally]:
        """The counts in the audit's cells, for one period after another."""
        starts = np.searchsorted(self.period, np.arange(1, len(self)))
        for entries in np.split(np.arange(len(self.period)), starts):
            yield self.tally.take(entries).added_up(self.cell[entries], len(self.space.cells))

    def sides_of(self, group: Group) -> "TwoSides":
        """Reduce the entries to what one comparison needs."""
        entries = np.flatnonzero((group.holds | group.others)[self.cell])
        cell = 2 * self.stratum[entries] + group.holds[self.cell[entries]]

        stratum, side = np.divmod(np.arange(2 * len(self.stratum_period), dtype=np.int32), 2)
        layout = SlotIndex.of(side[:, None], np.array([2], np.int32))
        comparison = ListedGroups([Group(layout, np.array([False, True]))], stratum)
        return TwoSides(entries, cell, self.stratum_period[stratum], comparison)


@dataclass(frozen=True, eq=False)
class TwoSides:
    """Two cells for each stratum of a `Timeline`: the other side, and then the group.

    The timeline's `entries` that are on either side each belong to a `cell`, which has a `period`.
    """

    entries: Integers
    cell: Integers
    period: Integers
    comparison: ListedGroups

    def add_up(self, amounts: Floats) -> Floats:
        """Each cell's sum of an amount that every entry of the timeline has."""
        return np.asarray(np.bincount(self.cell, amounts[self.entries], len(self.period)), float)


class Series:
    """One comparison through time. `by_period` is its evidence in each period alone."""

    def __init__(self, timeline: Timeline, group: Group, by_period: Evidence) -> None:
        self.timeline = timeline
        self.group = group
        self.by_period = by_period
        self.sides = timeline.sides_of(group)
        entries = timeline.tally.take(self.sides.entries)
        self._tally = entries.added_up(self.sides.cell, len(self.sides.period))

    def __len__(self) -> int:
        return len(self.timeline)

    def during(self, periods: Mask) -> Evidence:
        """The design's evidence from the marked periods together."""
        tally = self._tally.only(periods[self.sides.period])
        return self.timeline.space.examine(self.sides.comparison, tally)
