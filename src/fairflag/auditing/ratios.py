"""Ratios and their bounds, on either side of the decision.

Rejecting 95% against 85% is 1.12 one way and 3 the other. The *judged* ratio is the greater.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairflag.arrays import Floats, Mask
from fairflag.search.groups.contrasts import Contrasts
from fairflag.search.groups.intervals import highest_ratios, misfits, tilt_to_odds_ratios


class Scale(NamedTuple):
    """Ratios of rates or, where the design gives no rates, of odds, which have only one side."""

    odds: bool

    def ratios(self, contrasts: Contrasts) -> Floats:
        """Mantel-Haenszel ratios, which for one stratum are the plain ones. NaN if undefined."""
        joint = contrasts.joint if self.odds else 0
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = (contrasts.inside.hits - joint) / (contrasts.outside.hits - joint)
        return np.where(contrasts.effective_rows[0] > 0, ratios, np.nan)

    def tables(self, contrasts: Contrasts) -> Floats:
        """Each effective table as a row: rows inside, rate inside, rows outside, rate outside."""
        if self.odds:
            rows_in, rows_out = contrasts.effective_rows_for_odds
            tables = np.column_stack([rows_in, contrasts.rate, rows_out, contrasts.rate])
            tilt_to_odds_ratios(tables, self.ratios(contrasts))
            return tables
        (rows_in, rows_out), (rate_in, rate_out) = contrasts.effective_rows, contrasts.rates
        return np.column_stack([rows_in, rate_in, rows_out, rate_out])

    def misfits(self, contrasts: Contrasts, ratios: Floats) -> Floats:
        """The log-likelihood ratio against each of `ratios`, which has a row for each contrast."""
        found = np.zeros(ratios.shape)
        misfits(self.tables(contrasts), np.ascontiguousarray(ratios), self.odds, found)
        return found

    def highest(self, contrasts: Contrasts, critical: ArrayLike) -> Floats:
        """The upper end of each interval. Infinite where there is no comparison."""
        return highest_ratios(self.tables(contrasts), np.full(len(contrasts), critical), self.odds)

    def lowest(self, contrasts: Contrasts, critical: ArrayLike) -> Floats:
        """The lower end of each interval."""
        return 1 / self.highest(contrasts.swapped(), critical)

    def judged(self, contrasts: Contrasts) -> Floats:
        """The greater of the two sides' ratios."""
        return np.maximum(self.ratios(contrasts), self.ratios(contrasts.complement()))

    def judged_bound(self, contrasts: Contrasts, critical: ArrayLike, *, upper: bool) -> Floats:
        """The greater of the two sides' upper or lower ends, wherever that is above 1."""
        bound, critical = self.highest if upper else self.lowest, np.full(len(contrasts), critical)
        both, ends = self.is_two_sided(contrasts, critical), bound(contrasts, critical)
        if both.any():
            ends[both] = np.maximum(ends[both], bound(contrasts[both].complement(), critical[both]))
        return ends

    def is_two_sided(self, contrasts: Contrasts, critical: Floats) -> Mask:
        """Where the other side could lead, which takes two rates that add up to more than 1."""
        # Pinsker's inequality bounds each rate, and spares most audits half of their work.
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = contrasts.rates + np.sqrt(critical / (2 * np.array(contrasts.effective_rows)))
        return np.asarray((reach.sum(axis=0) > 1) & np.isfinite(reach[0]) & (not self.odds))

    def standing(self, contrasts: Contrasts, critical: Floats, tolerance: float) -> Mask:
        """Three rows: significant, also above the tolerance, and with the whole range above it."""
        contrasts = contrasts.swapped(contrasts.surplus < 0)
        significant, lowest = contrasts.scores > critical, np.zeros(len(contrasts))
        passed = contrasts[significant], critical[significant]
        lowest[significant] = self.judged_bound(*passed, upper=False)
        above = (lowest > 1) & exceeds(self.judged(contrasts), tolerance)
        return np.array([lowest > 1, above, exceeds(lowest, tolerance)])


def exceeds(ratios: Floats | float, tolerance: float) -> Mask:
    """Which ratios are above the tolerance by more than rounding error."""
    return np.asarray(ratios) > tolerance * (1 + 1e-12)
