"""What each ratio would do if only the population's mix moved."""

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Contrasts, Members, contrast
from fairflag.trends.timeline import Series, Timeline

# A cell's own factor is pulled towards 1 by this many flags. Otherwise a sparse cell's luck would
# pass for its nature, and any change for mix.
PRIOR_FLAGS = 10
_NO_PRIOR = 1e-9  # It only keeps an empty margin from dividing 0 by 0.
_ROUNDS = 20  # Of iterative proportional fitting, which settles in a handful.
# `Contrasts` take a stratum to hold more than one person. Their ratios ignore the unit.
_UNIT = 1e6


class SteadyTreatment:
    """The flags that a timeline's entries are due, if a kind of person is always treated alike.

    A person's rate is a product of factors for their period, stratum, values and cell. They are
    found by iterative proportional fitting (Deming and Stephan, 1940).
    """

    def __init__(self, timeline: Timeline) -> None:
        cells = timeline.space.cells
        counts = cells.design.analysed(timeline.tally)
        population = cells.design.population(counts.rows, counts.hits)

        due = population * (counts.hits.sum() / population.sum())
        margins = [timeline.period, cells.strata[timeline.cell]]
        margins += list(cells.codes[timeline.cell].T)
        for _ in range(_ROUNDS):
            for margin in margins:
                due = _rescaled(due, counts.hits, margin, _NO_PRIOR)
        self._due = _rescaled(due, counts.hits, timeline.cell, PRIOR_FLAGS)
        self._odds = not cells.design.has_rates
        self._rows: Floats = population + self._due if self._odds else population

    def ratios(self, series: Series) -> "MixRatios":
        """The ratios that these flags would give one comparison."""
        sides = series.sides
        rows = sides.add_up(self._rows * _UNIT)
        due = sides.add_up(self._due * _UNIT)
        # Each stratum is in one period, so a period's members are compared with their own period.
        members = np.arange(1, len(rows), 2, dtype=np.int32)
        starts = np.searchsorted(sides.period[members], np.arange(len(series) + 1))
        by_period = contrast(Members(starts, members), rows, due, sides.comparison.strata)
        return MixRatios(Evidence(by_period, self._odds))


class MixRatios:
    """One comparison's ratios under `SteadyTreatment`. Only the mix makes them differ."""

    def __init__(self, by_period: Evidence) -> None:
        self._by_period = by_period

    def during(self, periods: Mask) -> float:
        """The ratio over the marked periods."""
        sums = self._by_period.contrasts.sums[periods].sum(axis=0, keepdims=True)
        return float(Evidence(Contrasts(sums), self._by_period.odds).ratios[0])

    def corrections(self) -> Floats:
        """What to multiply each period's ratio by, to give it the mix of the whole history."""
        usual = self.during(np.ones(len(self._by_period), np.bool_))
        with np.errstate(divide="ignore", invalid="ignore"):
            return usual / self._by_period.ratios


def _rescaled(due: Floats, flags: Integers, margin: Integers, prior: float) -> Floats:
    """Scale the flags that are due, so that each value of a margin gets as many as it had."""
    factors = (np.bincount(margin, flags) + prior) / (np.bincount(margin, due) + prior)
    return np.asarray(due * factors[margin])
