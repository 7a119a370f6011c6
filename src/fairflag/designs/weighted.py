"""A sample in which each person has a sampling weight."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fairflag.arrays import Floats, Indices
from fairflag.designs.comparisons import Comparisons, StratumComparisons
from fairflag.designs.design import Design
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Side
from fairflag.tallies import Tally

# The names of its sums in `Tally.extra`.
WEIGHT = "weights"
SQUARED_WEIGHT = "squared_weights"
HEAVIEST = 2**30  # The weights of a billion people still add up within 64 bits.


@dataclass(frozen=True)
class WeightedSample(Design):
    """Rates are weighted, and each side counts for its effective number of people.

    That is Kish's (Σw)² / Σw², divided by a factor that allows for weights that go with the flag:
    the whole table's, or the side's own if that is greater. The shuffles stay unweighted, since
    they only give critical scores.

    Weights are held as whole numbers, so that their sums do not depend on the order of the rows.
    They are scaled to at most `HEAVIEST`, and their squares are divided by it.
    """

    weight: str = ""  # The column.

    shuffles_what_it_analyses: ClassVar[bool] = False

    def analysed(self, tally: Tally) -> Tally:
        return tally.extra[WEIGHT]

    def squared_weights(self, tally: Tally) -> Floats:
        return HEAVIEST * tally.extra[SQUARED_WEIGHT].rows.astype(np.float64)

    def screen(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        weights = self.analysed(tally)
        squares = tally.extra[SQUARED_WEIGHT]
        weighted = comparisons.contrast(weights.rows, weights.hits)
        spreads = np.zeros((len(comparisons), 2))
        for parts in comparisons.by_stratum():
            parts.add_to(spreads, self._spreads(parts, tally))

        # Where a side's flags rest on a few heavy people, its own factor is the greater.
        squared = comparisons.contrast(squares.rows, squares.hits)
        of_table = _outcome_factor(weights, squares, np.zeros_like(comparisons.strata))
        within_strata = _outcome_factor(weights, squares, comparisons.strata)
        of_inside = np.maximum(_factor_of_side(weighted.inside, squared.inside) / of_table, 1)
        of_outside = np.maximum(_factor_of_side(weighted.outside, squared.outside) / of_table, 1)
        contrasts = weighted.with_spreads(
            inside=spreads[:, 0] * within_strata * of_inside,
            outside=spreads[:, 1] * within_strata * of_outside,
        )
        return Evidence(contrasts.with_head_counts(comparisons.contrast(tally.rows, tally.hits)))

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


def _outcome_factor(weights: Tally, squares: Tally, strata: Indices) -> float:
    """Σw²(y - p)² over Σw² p(1 - p), with each stratum's own weighted rate p.

    It is below 1 where the flagged were oversampled, and above 1 where they are the heavier.
    """
    rate = np.bincount(strata, weights.hits) / np.maximum(np.bincount(strata, weights.rows), 1)
    observed, expected = _squared_deviations(
        rate, np.bincount(strata, squares.rows), np.bincount(strata, squares.hits)
    )
    return float(observed.sum() / expected.sum()) if expected.any() else 1.0


@np.errstate(divide="ignore", invalid="ignore")
def _factor_of_side(weights: Side, squares: Side) -> Floats:
    """The same for one side of each comparison. It is 1 where all are flagged, or none."""
    rate = weights.flagged / weights.rows
    observed, expected = _squared_deviations(rate, squares.rows, squares.flagged)
    return np.where(expected > 0, observed / expected, 1)


def _squared_deviations(rate: Any, squares: Any, of_flagged: Any) -> tuple[Floats, Floats]:
    """Σw²(y - p)², and what it would be if weights said nothing of the flag."""
    observed = of_flagged * (1 - rate) ** 2 + (squares - of_flagged) * rate**2
    return observed, squares * rate * (1 - rate)
