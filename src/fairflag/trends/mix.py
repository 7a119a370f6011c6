"""What each ratio would do if only the population's mix moved."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.trends.timeline import GapSeries, Timeline

# A cell's own factor is pulled towards 1 by this many flags. Otherwise a sparse cell's luck would
# pass for its nature, and any change for mix.
PRIOR_FLAGS = 10
_NO_PRIOR = 1e-9  # It only keeps an empty margin from dividing 0 by 0.
_ROUNDS = 20  # Of iterative proportional fitting, which settles in a handful.


class SteadyTreatment:
    """The flags that a timeline's entries are due, if a kind of person is always treated alike.

    A person's rate is a product of factors for their period, stratum, values and cell. They are
    found by iterative proportional fitting (Deming and Stephan, 1940).
    """

    def __init__(self, timeline: Timeline) -> None:
        cells = timeline.space.cells
        counts = cells.design.analysed(timeline.tally)
        # Weights are put in units of one flag, which the prior is in.
        unit = counts.hits.sum() / max(timeline.tally.hits.sum(), 1) or 1
        flags = counts.hits / unit
        self._population = cells.design.population(counts.rows, counts.hits) / unit

        due = self._population * (flags.sum() / self._population.sum())
        margins = [timeline.period, cells.strata[timeline.cell]]
        margins += list(cells.codes[timeline.cell].T)
        for _ in range(_ROUNDS):
            for margin in margins:
                due = _rescaled(due, flags, margin, _NO_PRIOR)
        self._due = _rescaled(due, flags, timeline.cell, PRIOR_FLAGS)

    def ratios(self, series: GapSeries) -> "MixRatios":
        """The ratios that these flags would give one comparison."""
        sides = series.sides
        others, members = sides.add_up(self._population).reshape(-1, 2).T
        others_due, members_due = sides.add_up(self._due).reshape(-1, 2).T
        everyone = np.where(members + others > 0, members + others, 1)
        # The Mantel-Haenszel ratio is the sum of x1 n0 / n over the sum of x0 n1 / n.
        period = sides.period[::2]
        own = np.bincount(period, members_due * others / everyone, len(series))
        other = np.bincount(period, others_due * members / everyone, len(series))
        return MixRatios(own.astype(np.float64), other.astype(np.float64))


class MixRatios(NamedTuple):
    """One comparison's two sums by period. Only the mix moves their ratio."""

    own: Floats
    other: Floats

    def during(self, periods: Mask) -> float:
        """The ratio over the marked periods."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.own[periods].sum() / self.other[periods].sum())

    def corrections(self) -> Floats:
        """What to multiply each period's ratio by, to give it the mix of the whole history."""
        usual = self.during(np.ones(len(self.own), np.bool_))
        with np.errstate(divide="ignore", invalid="ignore"):
            return usual * self.other / self.own


def _rescaled(due: Floats, flags: Floats, margin: Integers, prior: float) -> Floats:
    """Scale the flags that are due, so that each value of a margin gets as many as it had."""
    factors = (np.bincount(margin, flags) + prior) / (np.bincount(margin, due) + prior)
    return np.asarray(due * factors[margin])
