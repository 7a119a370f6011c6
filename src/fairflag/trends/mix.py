"""What each ratio would do if only the population's mix moved."""

import numpy as np

from fairflag.arrays import Floats
from fairflag.cells import Cells, History
from fairflag.trends.watching import Compare, by_period

PRIOR_FLAGS = 10  # Or a sparse cell's luck would pass for its nature, and any change for mix.
_ROUNDS = 20
_PRECISION = 1e6  # Contrasts take whole numbers, and their ratios ignore the unit.


def expected_sums(compare: Compare, cells: Cells, history: History) -> Floats:
    """The sums of `Contrasts` by group and period, with the flags that each kind of person is due.

    A person's rate is a product of factors for their period, stratum, values and cell.
    """
    rows, hits = history.tally.rows, history.tally.hits
    population = cells.design.population(rows, hits)
    due = population * (hits.sum() / population.sum())
    margins = [history.period, cells.strata[history.cell], *cells.codes[history.cell].T]
    for kinds in [*margins * _ROUNDS, history.cell]:
        prior = PRIOR_FLAGS if kinds is history.cell else 1e-9
        due *= ((np.bincount(kinds, hits) + prior) / (np.bincount(kinds, due) + prior))[kinds]
    people = rows if cells.design.has_rates else population + due
    return by_period(compare, history, people * _PRECISION, due * _PRECISION)
