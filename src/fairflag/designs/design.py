"""The plain design, in which every person is observed and is flagged independently."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fairflag.arrays import Counts, Floats, Indices
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.permutations import Batch, permute
from fairflag.settings.roles import Metric
from fairflag.tallies import Tally


@dataclass(frozen=True)
class Design:
    """How counts are to be read. The search, clearing and trends all infer through it.

    A `Tally` holds head counts, which serve `min_group`, hiding and display. A design says which
    counts are `analysed`, how flags fall by chance (`permute`), and what `evidence` a comparison
    gives. Other designs are subclasses that answer some of those differently.

    Attributes
    ----------
    controls
        Flags are shuffled, and people compared, only among those who share these columns.
    by_unit
        A person may have several rows, and counts once.
    favourable
        The flag is a good outcome.

    Examples
    --------
    >>> float(Design().ratio(100, 20, 100, 10))
    2.0
    """

    metric: Metric = "flag-rate"
    controls: tuple[str, ...] = ()
    by_unit: bool = False
    favourable: bool = False

    has_rates: ClassVar[bool] = True
    """Whether the counts give each side a rate, and not only the ratio of the two."""

    @property
    def lower_is_worse(self) -> bool:
        """The burden is on those with the lower rate. A miss is a burden whatever was missed."""
        return self.favourable and self.metric != "miss-rate"

    @property
    def stratified(self) -> bool:
        """Ratios are adjusted within strata, and the raw ratio stands beside each."""
        return bool(self.controls)

    def analysed(self, tally: Tally) -> Tally:
        """The counts from which rates and ratios are formed."""
        return tally

    def permute(
        self, rows: Counts, flagged: Counts, strata: Indices, count: int, rng: np.random.Generator
    ) -> Batch:
        """Draw the flags `count` times, as a system blind to the attributes would give them."""
        return permute(rows, flagged, strata, count, rng)

    def evidence(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        """What these counts show of each comparison."""
        return Evidence(comparisons.contrast(tally.rows, tally.hits), odds=not self.has_rates)

    def planning_variance(self, evidence: Evidence, tally: Tally) -> Floats:
        """The variance that each judged log ratio would have if all rates were even."""
        counts = self.analysed(tally)
        rate = counts.hits.sum() / counts.rows.sum()
        # A log rate has the variance (1 - p) / (p n). The rarer outcome's is the greater.
        widest_side = max(rate, 1 - rate) ** 2 if self.has_rates else 1
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(widest_side / (rate * (1 - rate)) / evidence.contrasts.weight)

    def population(self, rows: Any, flagged: Any) -> Any:
        """How many of these rows stand for the people who could have been flagged."""
        return rows

    def ratio(self, rows: Any, flagged: Any, other_rows: Any, other_flagged: Any) -> Any:
        """The ratio of one side's rate to the other's, ignoring strata. NaN where both are 0."""
        own = self.population(rows, flagged)
        other = self.population(other_rows, other_flagged)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(flagged * other, other_flagged * own)


@dataclass(frozen=True)
class PopulationSample(Design):
    """The rows that are not flagged are a random sample of everyone.

    As in a case-cohort study, the odds ratio then estimates the ratio of rates.

    Examples
    --------
    >>> float(PopulationSample().ratio(100, 20, 100, 10))
    2.25
    """

    has_rates: ClassVar[bool] = False

    def population(self, rows: Any, flagged: Any) -> Any:
        return rows - flagged
