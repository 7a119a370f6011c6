"""What the data show of some comparisons: scores, ratios and their bounds.

A decision has two sides. Rejecting 95% against 85% is 1.12 one way and 3 the other. The *judged*
ratio is the greater.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairflag.arrays import Floats, Mask
from fairflag.search.groups.contrasts import Contrasts, Side
from fairflag.search.groups.intervals import highest_ratios, misfits, tilt_to_odds_ratios

_ROUNDING = 1e-12


def exceeds(ratios: Floats | float, tolerance: float) -> Mask:
    """Which ratios are above the tolerance by more than rounding error."""
    return np.asarray(ratios) > tolerance * (1 + _ROUNDING)


class Strength(NamedTuple):
    """How strongly each gap is shown, whichever way it points. Each implies the one before."""

    significant: Mask
    above: Mask  # Its estimate is above the tolerance.
    beyond: Mask  # Its whole range is.


@dataclass(frozen=True, eq=False)
class Evidence:
    """Comparisons under a design, which `Design.evidence` makes.

    A *score* is a log-likelihood ratio. A range at a *critical* score holds every ratio whose
    likelihood is within that of the best. With `odds`, ratios are of odds, and have only one side.
    """

    contrasts: Contrasts
    odds: bool = False

    @classmethod
    def join(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """The comparisons of all the `parts`, in order."""
        return cls(Contrasts.join([part.contrasts for part in parts]), parts[0].odds)

    def __len__(self) -> int:
        return len(self.contrasts)

    def __getitem__(self, which: Any) -> "Evidence":
        return replace(self, contrasts=self.contrasts[which])

    def swapped(self, which: Mask | bool = True) -> "Evidence":
        """Exchange the two sides of the comparisons marked."""
        return replace(self, contrasts=self.contrasts.swapped(which))

    def complement(self) -> "Evidence":
        """Those not flagged, with the sides exchanged, so that above 1 keeps its meaning."""
        return replace(self, contrasts=self.contrasts.complement())

    def as_odds(self) -> "Evidence":
        return replace(self, odds=True)

    @property
    def inside(self) -> Side:
        """The group's head counts, among other sums."""
        return self.contrasts.inside

    @property
    def outside(self) -> Side:
        """The other side's."""
        return self.contrasts.outside

    @property
    def surplus(self) -> Floats:
        """Positive where the group has the higher rate."""
        return self.contrasts.surplus

    @property
    def scores(self) -> Floats:
        """The log-likelihood ratio of each gap against none."""
        return self.contrasts.scores

    @property
    def is_informative(self) -> Mask:
        """Whether the sides share a stratum in which some, but not all, are flagged."""
        return self.contrasts.effective_rows[0] > 0

    @property
    def ratios(self) -> Floats:
        """Mantel-Haenszel ratios, which for one stratum are the plain ones. NaN if undefined."""
        joint = self.contrasts.joint if self.odds else 0
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = (self.inside.hits - joint) / (self.outside.hits - joint)
        return np.where(self.is_informative, ratios, np.nan)

    @property
    def judged(self) -> Floats:
        """The greater of the two sides' ratios."""
        return np.maximum(self.ratios, self.complement().ratios)

    @property
    def tables(self) -> Floats:
        """Each effective table as a row: rows inside, rate inside, rows outside, rate outside."""
        if self.odds:
            rows_in, rows_out = self.contrasts.effective_rows_for_odds
            rate = self.contrasts.rate
            tables = np.column_stack([rows_in, rate, rows_out, rate])
            tilt_to_odds_ratios(tables, self.ratios)
            return tables
        rows_in, rows_out = self.contrasts.effective_rows
        rate_in, rate_out = self.contrasts.rates
        return np.column_stack([rows_in, rate_in, rows_out, rate_out])

    def misfits(self, ratios: Floats) -> Floats:
        """The log-likelihood ratio against each of `ratios`, which has a row per comparison."""
        found = np.zeros(ratios.shape)
        misfits(self.tables, np.ascontiguousarray(ratios), self.odds, found)
        return found

    def highest(self, critical: ArrayLike) -> Floats:
        """The upper end of each range. Infinite where there is no comparison."""
        return highest_ratios(self.tables, np.full(len(self), critical), self.odds)

    def lowest(self, critical: ArrayLike) -> Floats:
        """The lower end of each range."""
        return 1 / self.swapped().highest(critical)

    def judged_bound(self, critical: ArrayLike, *, upper: bool) -> Floats:
        """The greater of the two sides' upper or lower ends, wherever that is above 1."""
        bound = Evidence.highest if upper else Evidence.lowest
        criticals = np.full(len(self), critical)
        ends = bound(self, criticals)
        two_sided = self.is_two_sided(criticals)
        if two_sided.any():
            other_ends = bound(self[two_sided].complement(), criticals[two_sided])
            ends[two_sided] = np.maximum(ends[two_sided], other_ends)
        return ends

    def is_two_sided(self, critical: Floats) -> Mask:
        """Where the other side could lead, which takes two rates that add up to more than 1."""
        if self.odds:
            return np.zeros(len(self), np.bool_)
        # Pinsker's inequality bounds each rate, and spares most audits half of their work.
        with np.errstate(divide="ignore", invalid="ignore"):
            margins = np.sqrt(critical / (2 * np.array(self.contrasts.effective_rows)))
        highest_rates = self.contrasts.rates + margins
        return np.asarray((highest_rates.sum(axis=0) > 1) & np.isfinite(highest_rates[0]))

    def strength(self, critical: Floats, tolerance: float) -> Strength:
        """Judge each gap at its critical score."""
        gaps = self.swapped(self.surplus < 0)
        passed = gaps.scores > critical
        lowest = np.zeros(len(gaps))
        lowest[passed] = gaps[passed].judged_bound(critical[passed], upper=False)
        significant = lowest > 1
        return Strength(
            significant=significant,
            above=significant & exceeds(gaps.judged, tolerance),
            beyond=exceeds(lowest, tolerance),
        )
