"""What the data show of some comparisons: scores, ratios and their bounds.

A decision has two sides. Rejecting 95% against 85% is 1.12 one way and 3 the other. The *judged*
ratio is the greater.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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


class DesignEffect(NamedTuple):
    """By what factor each variance is understated, and the degrees of `freedom` of that factor."""

    inflation: Floats
    freedom: Floats


class Extremes(NamedTuple):
    """The comparisons with unknown counts filled in to give the lowest ratio, and the highest."""

    lowest: Contrasts
    highest: Contrasts


@dataclass(frozen=True, eq=False)
class Evidence:
    """Comparisons under a design, which `Design.evidence` makes.

    A *score* is a log-likelihood ratio. A range at a *critical* score holds every ratio whose
    likelihood is within that of the best. With `odds`, ratios are of odds, and have only one side.

    Scores, misfits and ranges allow for any design `effect` and hold at both `extremes`, so callers
    compare them with the same critical scores under every design.
    """

    contrasts: Contrasts
    odds: bool = False
    effect: DesignEffect | None = None
    extremes: Extremes | None = None

    @classmethod
    def join(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """The comparisons of all the `parts`, in order. They come from one design."""
        joined = cls(Contrasts.join([part.contrasts for part in parts]), parts[0].odds)
        if effects := [part.effect for part in parts if part.effect]:
            joined = joined.allowing_for(DesignEffect(*np.hstack(effects)))
        if extremes := [part.extremes for part in parts if part.extremes]:
            lowest = Contrasts.join([each.lowest for each in extremes])
            highest = Contrasts.join([each.highest for each in extremes])
            joined = replace(joined, extremes=Extremes(lowest, highest))
        return joined

    def __len__(self) -> int:
        return len(self.contrasts)

    def __getitem__(self, which: Any) -> "Evidence":
        effect = self.effect and DesignEffect(*(figures[which] for figures in self.effect))
        extremes = self.extremes and Extremes(*(filling[which] for filling in self.extremes))
        return Evidence(self.contrasts[which], self.odds, effect, extremes)

    def swapped(self, which: Mask | bool = True) -> "Evidence":
        """Exchange the two sides of the comparisons marked."""
        extremes = self.extremes
        if extremes:  # What gave the highest ratio gives the lowest inverse.
            marked = np.reshape(which, (-1, 1))
            lowest = np.where(marked, extremes.highest.swapped().sums, extremes.lowest.sums)
            highest = np.where(marked, extremes.lowest.swapped().sums, extremes.highest.sums)
            extremes = Extremes(Contrasts(lowest), Contrasts(highest))
        return Evidence(self.contrasts.swapped(which), self.odds, self.effect, extremes)

    def complement(self) -> "Evidence":
        """Those not flagged, with the sides exchanged, so that above 1 keeps its meaning."""
        extremes = self.extremes and Extremes(*(filling.complement() for filling in self.extremes))
        return Evidence(self.contrasts.complement(), self.odds, self.effect, extremes)

    def allowing_for(self, effect: DesignEffect | None) -> "Evidence":
        return replace(self, effect=effect)

    def at_lowest(self) -> "Evidence":
        """With any unknown counts filled in to give the lowest ratios."""
        if self.extremes is None:
            return self
        return Evidence(self.extremes.lowest, self.odds, self.effect)

    def at_highest(self) -> "Evidence":
        """With any unknown counts filled in to give the highest ratios."""
        if self.extremes is None:
            return self
        return Evidence(self.extremes.highest, self.odds, self.effect)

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
    def inflation(self) -> Floats | float:
        """The factor by which the variances in `contrasts` are too small."""
        return 1.0 if self.effect is None else self.effect.inflation

    @cached_property
    def scores(self) -> Floats:
        """The log-likelihood ratio of each gap against none."""
        if self.extremes is None:
            return self._as_normal_scores(self.contrasts.scores)
        lowest = self.at_lowest()
        highest = self.at_highest()
        have_one_sign = lowest.surplus * highest.surplus > 0
        return np.where(have_one_sign, np.minimum(lowest.scores, highest.scores), 0)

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
        if self.extremes is not None:
            lowest = self.at_lowest()
            highest = self.at_highest()
            too_low = np.where(ratios < lowest.ratios[:, None], lowest.misfits(ratios), 0)
            too_high = np.where(ratios > highest.ratios[:, None], highest.misfits(ratios), 0)
            return too_low + too_high
        found = np.zeros(ratios.shape)
        misfits(self.tables, np.ascontiguousarray(ratios), self.odds, found)
        return self._as_normal_scores(found.T).T

    def highest(self, critical: ArrayLike) -> Floats:
        """The upper end of each range. Infinite where there is no comparison."""
        criticals = self._as_raw_scores(np.full(len(self), critical))
        is_bounded = np.isfinite(criticals)
        ends = highest_ratios(
            self.at_highest().tables, np.where(is_bounded, criticals, 0), self.odds
        )
        return np.where(is_bounded, ends, np.inf)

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
        if self.extremes is not None:
            return self.at_lowest().is_two_sided(critical) | self.at_highest().is_two_sided(
                critical
            )
        critical = self._as_raw_scores(critical)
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
            above=significant & exceeds(gaps.at_lowest().judged, tolerance),
            beyond=exceeds(lowest, tolerance),
        )

    def _as_normal_scores(self, scores: Floats) -> Floats:
        """The scores of independent people that are as rare as these are under the design effect.

        The root of twice a deflated score follows Student's t, and is moved to the same tail of
        the normal distribution.
        """
        if self.effect is None:
            return scores
        from scipy.special import ndtri, stdtr

        student = np.sqrt(2 * np.maximum(scores, 0) / self.effect.inflation)
        # The tail can be too small for a float, and the normal deviate is never the greater.
        normal = np.minimum(-ndtri(stdtr(self.effect.freedom, -student)), student)
        return np.where(self.effect.freedom > 0, normal**2 / 2, 0)

    def _as_raw_scores(self, critical: Floats) -> Floats:
        """The inverse of `_as_normal_scores`."""
        if self.effect is None:
            return critical
        from scipy.special import ndtr, stdtrit

        student = stdtrit(self.effect.freedom, ndtr(-np.sqrt(2 * critical)))
        with np.errstate(over="ignore"):  # With hardly any freedom, the score is infinite.
            scores = self.effect.inflation * student**2 / 2
        return np.where(self.effect.freedom > 0, scores, np.inf)
