"""How large each gap could still be, and how many more people would bring it within the tolerance.

All comparisons must pass together, so clearing is an intersection-union test (Berger, 1982). It
needs no allowance for their number, and each gets a one-sided bound at the stated confidence.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.shuffles import critical_score
from fairflag.auditing.strata import StrataCheck
from fairflag.cells import Cells
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.evidence import Evidence, exceeds

CLEARED = 1.0  # As a growth: no more people are needed.
_LEAST_GROWTH = 1.5  # A comparison that failed by bad luck needs a real addition to recover.


class Bounds:
    """Each array has a row for the comparisons as they stand, and a row for their inverses.

    Attributes
    ----------
    highest
        The highest judged ratio that the data leave open.
    per_row
        Under `unit`, the judged ratio over rows. Otherwise 0.
    strata
        What single strata show.
    growth
        With one row: the factor by which the table must grow for the comparison to clear together
        with its `peers`. It is `CLEARED` if it does now, and infinite if more people cannot help.
    """

    def __init__(
        self, measurer: Measurer, comparisons: Comparisons, family: ArrayLike, peers: Counts
    ) -> None:
        self._measurer = measurer
        space = measurer.space
        cells = space.cells
        self.evidence = evidence = space.examine(comparisons)
        critical = critical_score(1 - measurer.null.confidence)

        def upper_bound(evidence: Evidence) -> Floats:
            return evidence.judged_bound(critical, upper=True)

        self.highest = _both_ways(upper_bound, evidence)
        self.highest[:, ~space.is_comparable(evidence)] = np.inf
        # Strata in which everyone is flagged, or nobody, pull one side's ratio towards 1 and add
        # no variance. So a comparison must also pass without them.
        is_mixed = ~(in_strata_all_flagged(cells) | _in_strata_without(cells, cells.flagged))
        in_mixed = evidence
        if not is_mixed.all():
            in_mixed = space.examine(comparisons, cells.tally.only(is_mixed))
            self.highest = np.maximum(self.highest, _both_ways(upper_bound, in_mixed))
        # Rates near 0 in one stratum and near 1 in another pool to mild ratios on both sides. The
        # odds ratio does not, and in each stratum it is the product of the two.
        if cells.strata.any() and not evidence.odds:
            highest_odds = _both_ways(lambda each: each.highest(critical), evidence.as_odds())
            self.highest = np.maximum(self.highest, np.sqrt(highest_odds))

        self.per_row = np.zeros_like(self.highest)
        if cells.records is not None:
            self.per_row = _both_ways(_judged, space.examine(comparisons, cells.records))

        is_significant = evidence.scores > measurer.null.critical[np.asarray(family)]
        # Rates count as even unless they differ significantly.
        ratios = np.where(is_significant, _both_ways(_judged, in_mixed).max(axis=0), 1)
        needed = self._growth_needed(ratios, math.sqrt(2 * critical), peers)
        self.growth = np.full(len(evidence), CLEARED)
        self.growth[self.is_above_per_row] = np.inf
        is_open = exceeds(self.highest, measurer.tolerance).any(axis=0)
        self.growth[is_open] = needed[is_open]

        self.strata = StrataCheck(measurer, comparisons, evidence)
        self.growth[self.strata.is_uneven] = np.inf

    @property
    def is_cleared(self) -> Mask:
        return np.asarray(self.growth == CLEARED)

    @property
    def is_above_per_row(self) -> Mask:
        return np.asarray(exceeds(self.per_row, self._measurer.tolerance).any(axis=0))

    @property
    def worst(self) -> Floats:
        return np.fmax(self.highest, self.per_row)

    def _growth_needed(self, ratios: Floats, deviate: float, peers: Counts) -> Floats:
        """The growth after which true `ratios` would clear about four times in five."""
        cells = self._measurer.space.cells
        room = np.fmax(np.log(self._measurer.tolerance) - np.log(ratios), 0)
        # That takes room for the bound's own standard errors, and for the largest chance deviation
        # of those that must clear together, which for m of them is about sqrt(2 log m).
        standard_errors = deviate + np.sqrt(2 * np.log1p(peers))
        variance = cells.design.planning_variance(self.evidence, cells.tally)
        with np.errstate(divide="ignore", invalid="ignore"):
            growth = (standard_errors / room) ** 2 * variance
        return np.asarray(np.fmax(growth, _LEAST_GROWTH))


def in_strata_all_flagged(cells: Cells) -> Mask:
    """The cells of the strata in which everyone is flagged."""
    return _in_strata_without(cells, cells.rows - cells.flagged)


def _in_strata_without(cells: Cells, counts: Counts) -> Mask:
    """The cells of the strata where `counts` are all 0. Those do not sway an odds ratio."""
    if cells.design.compares_odds:
        return np.zeros(len(cells), np.bool_)
    is_empty = np.bincount(cells.strata, counts) == 0
    return np.asarray(is_empty[cells.strata])


def _judged(evidence: Evidence) -> Floats:
    return evidence.judged


def _both_ways(measure: Callable[[Evidence], Floats], evidence: Evidence) -> Floats:
    return np.array([measure(evidence), measure(evidence.swapped())])
