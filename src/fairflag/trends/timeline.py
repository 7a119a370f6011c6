"""An audit's counts by period, and one comparison followed through them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.auditing.groups import Group, ListedGroups
from fairflag.auditing.space import SearchSpace
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.tallies import Tally

_ONE_ERROR = 0.5  # The critical score of one standard error: half of a squared deviate of 1.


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
        dated = dated[np.argsort(history.period[dated], kind="stable")]
        # One entry for each period and cell, in an order that no engine has a say in.
        cells = len(space.cells)
        places = history.period[dated].astype(np.int64) * cells + history.cell[dated]
        places, self._entry_of_part = np.unique(places, return_inverse=True)
        self.period, self.cell = np.divmod(places, cells)
        self._parts = history.tally.take(dated)  # These keep their clusters.
        self.tally = self._parts.added_up(self._entry_of_part, len(places))

        controls = space.cells.strata[self.cell]
        width = int(controls.max()) + 1
        combinations, self.stratum = np.unique(self.period * width + controls, return_inverse=True)
        self.stratum_period = combinations // width

    def __len__(self) -> int:
        return len(self.periods)

    def tallies(self) -> Iterator[Tally]:
        """The counts in the audit's cells, for one period after another."""
        starts = np.searchsorted(self.period[self._entry_of_part], np.arange(1, len(self)))
        for parts in np.split(np.arange(len(self._parts)), starts):
            cell = self.cell[self._entry_of_part[parts]]
            yield self._parts.take(parts).added_up(cell, len(self.space.cells))

    def sides_of(self, group: Group) -> "TwoSides":
        """Reduce the entries to what one comparison needs."""
        is_compared = (group.holds | group.others)[self.cell]
        place = 2 * self.stratum + group.holds[self.cell]
        parts = np.flatnonzero(is_compared[self._entry_of_part])
        size = 2 * len(self.stratum_period)
        tally = self._parts.take(parts).added_up(place[self._entry_of_part[parts]], size)

        stratum, side = np.divmod(np.arange(size, dtype=np.int32), 2)
        layout = SlotIndex.of(side[:, None], np.array([2], np.int32))
        comparison = ListedGroups([Group(layout, np.array([False, True]))], stratum)
        return TwoSides(tally, self.stratum_period[stratum], comparison, is_compared, place)


@dataclass(frozen=True, eq=False)
class TwoSides:
    """Two cells for each stratum of a `Timeline`: the other side, and then the group.

    Each cell has its counts in `tally`, and a `period`. Each entry of the timeline that
    `is_compared` has its `place` among them.
    """

    tally: Tally
    period: Integers
    comparison: ListedGroups
    is_compared: Mask
    place: Integers

    def add_up(self, amounts: Floats) -> Floats:
        """Each cell's sum of an amount that every entry of the timeline has."""
        sums = np.bincount(self.place, amounts * self.is_compared, len(self.period))
        return np.asarray(sums, np.float64)


class GapSeries:
    """One comparison through time.

    Attributes
    ----------
    by_period
        Its evidence in each period alone.
    is_judged
        The periods that have people on both sides, and whose values were recorded as usual.
    """

    def __init__(
        self, timeline: Timeline, group: Group, by_period: Evidence, is_recorded: Mask
    ) -> None:
        self.timeline = timeline
        self.group = group
        self.by_period = by_period
        self.is_judged = is_recorded & (by_period.inside.rows > 0) & (by_period.outside.rows > 0)
        self.sides = timeline.sides_of(group)
        self._known: dict[bytes, Evidence] = {}

    def __len__(self) -> int:
        return len(self.timeline)

    def during(self, periods: Mask) -> Evidence:
        """The design's evidence from the marked periods together."""
        key = periods.tobytes()
        if key not in self._known:
            tally = self.sides.tally.only(periods[self.sides.period])
            self._known[key] = self.timeline.space.examine(self.sides.comparison, tally)
        return self._known[key]

    @cached_property
    def variances(self) -> Floats:
        """The variance of each period's log ratio. It is infinite where there is no ratio."""
        return _log_variances(self.by_period)

    def variance_during(self, periods: Mask) -> float:
        """The variance of the log ratio over the marked periods."""
        return float(_log_variances(self.during(periods))[0])

    def rates(self, periods: Mask) -> Floats:
        """The group's rate and the other side's, over the marked periods. NaN if there is none."""
        rows, hits = self._counts_by_period[:, periods].sum(axis=1)
        return self._rates(rows, hits)

    def rates_by_period(self) -> Floats:
        """The same for each period alone, as a row."""
        rows, hits = self._counts_by_period
        return self._rates(rows, hits)

    @cached_property
    def _counts_by_period(self) -> Floats:
        """The analysed rows and hits, by period and then by side, with the group first."""
        counts = self.timeline.space.cells.design.analysed(self.sides.tally)
        is_other = np.arange(len(self.sides.period)) % 2 == 0
        place = 2 * self.sides.period + is_other
        sums = [np.bincount(place, each, 2 * len(self)) for each in (counts.rows, counts.hits)]
        return np.reshape(sums, (2, len(self), 2))

    def _rates(self, rows: Floats, hits: Floats) -> Floats:
        has_rate = (rows > 0) & self.timeline.space.cells.design.has_rates
        rates = np.full(rows.shape, np.nan)
        np.divide(hits, rows, out=rates, where=has_rate)
        return rates


def _log_variances(evidence: Evidence) -> Floats:
    """Read each variance off the design's own range, so that it holds whatever the design is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        widths = np.log(evidence.highest(_ONE_ERROR) / evidence.lowest(_ONE_ERROR))
    return np.where(widths > 0, (widths / 2) ** 2, np.inf)
