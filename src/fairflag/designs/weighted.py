"""A sample in which each person has a sampling weight."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fairflag.arrays import Counts, Floats, Indices
from fairflag.designs.comparisons import Comparisons, StratumComparisons
from fairflag.designs.design import Design
from fairflag.designs.evidence import Evidence
from fairflag.tallies import Tally

# The names of its sums in `Tally.extra`.
WEIGHT = "weights"
SQUARED_WEIGHT = "squared_weights"
HEAVIEST = 2**30  # The weights of a billion people still add up within 64 bits.


@dataclass(frozen=True)
class WeightedSample(Design):
    """Rates are weighted, and each side counts for its effective number of people.

    That is Kish's (Σw)² / Σw², divided by one factor for the whole table, which allows for weights
    that go with the flag. The shuffles stay unweighted, since they only give critical scores.

    Weights are held as whole numbers, so that their sums do not depend on the order of the rows.
    They are scaled to at most `HEAVIEST`, and their squares are divided by it.
    """

    weight: str = ""  # The column.

    shuffles_what_it_analyses: ClassVar[bool] = False

    def analysed(self, tally: Tally) -> Tally:
        return tally.extra[WEIGHT]

    def screen(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        weights = self.analysed(tally)
        factor = self._outcome_factor(tally, comparisons.strata)
        spreads = np.zeros((len(comparisons), 2))
        for parts in comparisons.by_stratum():
            parts.add_to(spreads, factor * self._spreads(parts, tally))
        weighted = comparisons.contrast(weights.rows, weights.hits)
        heads = comparisons.contrast(tally.rows, tally.hits)
        return Evidence(weighted.with_spreads(*spreads.T).with_head_counts(heads))

    def _spreads(self, parts: StratumComparisons, tally: Tally) -> Floats:
        """The variance of each side's Mantel-Haenszel sum in each stratum, by Kish's sizes."""
        weights = self.analysed(tally)
        sizes = np.array(parts.sides(weights.rows), float)
        squares = HEAVIEST * np.array(parts.sides(tally.extra[SQUARED_WEIGHT].rows), float)
        everyone = sizes.sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            rate = np.sum(parts.sides(weights.hits), axis=0) / everyone
            # Bessel's n / (n - 1), for the stratum's effective number of people.
            bessel = 1 / (1 - squares.sum(axis=0) / everyone**2)
            # A side's sum is its rate times n1 n0 / n, and that rate has the variance
            # p (1 - p) Σw² / (Σw)².
            spreads = (sizes[::-1] / everyone) ** 2 * rate * (1 - rate) * bessel * squares
        is_compared = (sizes > 0).all(axis=0) & (bessel > 0) & np.isfinite(bessel)
        return np.where(is_compared, spreads, 0).T

    def _outcome_factor(self, tally: Tally, strata: Indices) -> float:
        """Σw²(y - p)² over Σw² p(1 - p), with each stratum's own weighted rate p.

        It is below 1 where the flagged were oversampled, and above 1 where they are the heavier.
        """
        weights = self.analysed(tally)
        squares = tally.extra[SQUARED_WEIGHT]

        def by_stratum(counts: Counts) -> Floats:
            return np.bincount(strata, counts).astype(float)

        rate = by_stratum(weights.hits) / np.maximum(by_stratum(weights.rows), 1)
        of_flagged = by_stratum(squares.hits)
        of_others = by_stratum(squares.rows - squares.hits)
        observed = of_flagged @ (1 - rate) ** 2 + of_others @ rate**2
        expected = (of_flagged + of_others) @ (rate * (1 - rate))
        return float(observed / expected) if expected else 1.0
