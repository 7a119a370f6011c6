"""The plain design, in which every person is observed and is flagged independently."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fairflag.arrays import Counts, Floats, Indices
from fairflag.designs.clusters import design_effect
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.permutations import Batch, permute
from fairflag.settings.roles import Metric
from fairflag.tallies import Tally
from fairflag.text import fold


@dataclass(frozen=True)
class Design:
    """How counts are to be read. The search, clearing and trends all infer through it.

    A `Tally` holds head counts, which serve `min_group`, hiding and display. A design says which
    counts are `analysed`, how flags fall by chance (`shuffled`, `permute`), and what `evidence` a
    comparison gives. Other designs are subclasses, which mostly need only their own `screen`.

    Attributes
    ----------
    controls
        Flags are shuffled, and people compared, only among those who share these columns.
    by_unit
        A person may have several rows, and counts once.
    favourable
        The flag is a good outcome.
    cluster, clusters
        The column whose values people share without being independent, and how many it has,
        or 0 if they are too many to list. It goes with any design.

    Examples
    --------
    >>> float(Design().ratio(100, 20, 100, 10))
    2.0
    """

    metric: Metric = "flag-rate"
    controls: tuple[str, ...] = ()
    by_unit: bool = False
    favourable: bool = False
    cluster: str | None = None
    clusters: int = 0

    has_rates: ClassVar[bool] = True
    """Whether the counts give each side a rate, and not only the ratio of the two."""
    compares_odds: ClassVar[bool] = False
    """Whether it is the odds ratio that estimates the ratio of rates."""
    gains_from_more_people: ClassVar[bool] = True
    """Whether it makes sense to ask for more people of the same kind."""
    shuffles_what_it_analyses: ClassVar[bool] = True
    """Whether the `shuffled` counts give the scores of `screen`."""

    @property
    def lower_is_worse(self) -> bool:
        """The burden is on those with the lower rate. A miss is a burden whatever was missed."""
        return self.favourable and self.metric != "miss-rate"

    @property
    def stratified(self) -> bool:
        """Ratios are adjusted within strata, and the raw ratio stands beside each."""
        return bool(self.controls)

    @property
    def scores_head_counts(self) -> bool:
        """Whether a comparison's score is that of its head counts, as independent people."""
        return (
            self.shuffles_what_it_analyses and self.cluster is None and self.shuffled_rows(1) == 1
        )

    @property
    def clusters_cross_strata(self) -> bool:
        """Whether a stratum may hold several clusters, as it cannot if they are a control."""
        return self.cluster is not None and fold(self.cluster) not in map(fold, self.controls)

    def described(self, tally: Tally) -> Counts:
        """The people in each cell whose attributes somebody had to record."""
        return tally.rows

    def analysed(self, tally: Tally) -> Tally:
        """The counts from which rates and ratios are formed."""
        return tally

    def squared_weights(self, tally: Tally) -> Floats:
        """The sum of each item's squared weights, on the scale of the `analysed` counts."""
        return tally.rows.astype(np.float64)

    def shuffled(self, tally: Tally) -> Tally:
        """The counts that are searched and shuffled, to learn what scores chance gives."""
        return tally

    def shuffled_rows(self, people: int) -> int:
        """How many of the `shuffled` rows so many people make."""
        return people

    def permute(
        self, rows: Counts, flagged: Counts, strata: Indices, count: int, rng: np.random.Generator
    ) -> Batch:
        """Draw the flags `count` times, as a system blind to the attributes would give them."""
        return permute(rows, flagged, strata, count, rng)

    def screen(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        """What these counts show of each comparison, but for clusters, which can only weaken it."""
        return Evidence(comparisons.contrast(tally.rows, tally.hits), odds=self.compares_odds)

    def evidence(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        """What these counts show of each comparison."""
        return self.complete(self.screen(comparisons, tally), comparisons, tally)

    def complete(self, screened: Evidence, comparisons: Comparisons, tally: Tally) -> Evidence:
        """Turn what `screen` gave into `evidence`."""
        if self.cluster is None:
            return screened
        if comparisons.is_within_one_stratum and not self.clusters_cross_strata:
            return screened  # A statement about one office needs no allowance for the others.
        effect = design_effect(comparisons, screened, tally, self._jackknifed, self.shuffled)
        return screened.allowing_for(effect)

    def _jackknifed(self, tally: Tally) -> Tally:
        return self.shuffled(tally) if self.shuffles_what_it_analyses else self.analysed(tally)

    def planning_variance(self, evidence: Evidence, tally: Tally) -> Floats:
        """The variance that each judged log ratio would have if all rates were even."""
        counts = self.analysed(tally)
        rate = counts.hits.sum() / counts.rows.sum()
        # A log rate has the variance (1 - p) / (p n). The rarer outcome's is the greater.
        widest_side = max(rate, 1 - rate) ** 2 if self.has_rates else 1
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = widest_side / (rate * (1 - rate)) / evidence.contrasts.weight
        return np.asarray(variance * evidence.inflation)

    def population(self, rows: Any, flagged: Any) -> Any:
        """How many of these rows stand for the people who could have been flagged."""
        return rows

    def ratio(self, rows: Any, flagged: Any, other_rows: Any, other_flagged: Any) -> Any:
        """The ratio of one side's rate to the other's, ignoring strata. NaN where both are 0."""
        own = self.population(rows, flagged)
        other = self.population(other_rows, other_flagged)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(flagged * other, other_flagged * own)
