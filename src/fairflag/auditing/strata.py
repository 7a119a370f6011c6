"""Look inside the strata, whose gaps can cancel or be outweighed when they are pooled."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.shuffles import critical_score
from fairflag.designs.comparisons import Comparisons, StratumComparisons
from fairflag.designs.evidence import Evidence, exceeds

# Of the error rate, for the groups and again for the pairs. A finding here must also be surely
# beyond the tolerance, so even flags use up only a small part of it.
_SHARE_FOR_SINGLE_STRATA = 0.1
# A wrong alarm about variation only withholds a pass.
_SHARE_FOR_VARIATION = 0.5


class StratumGap(NamedTuple):
    """One of some comparisons, in one stratum. With `is_lower`, its group has the lower rate."""

    comparison: int
    stratum: int
    is_lower: bool
    score: float
    critical: float
    p_value: float


class StrataCheck:
    """What the strata show of some comparisons, whose `pooled` evidence is known.

    Attributes
    ----------
    gaps
        Those that are surely beyond the tolerance, and surely wider than the pooled gap.
    is_uneven
        Whether each comparison's strata stand in the way of a pass.
    """

    def __init__(self, measurer: Measurer, comparisons: Comparisons, pooled: Evidence) -> None:
        self.gaps: list[StratumGap] = []
        self.is_uneven = np.zeros(len(comparisons), np.bool_)
        space = measurer.space
        if not (space.cells.strata.any() and len(comparisons)):
            return
        self._measurer = measurer
        self._pooled = pooled
        self._error_rate = 1 - measurer.null.confidence

        variation = _Variation(pooled)
        notable: list[tuple[Counts, Counts, Evidence]] = []
        tests = 0
        for parts in comparisons.by_stratum():
            evidence = space.screen(parts)
            if space.cells.design.clusters_cross_strata:
                evidence = evidence.allowing_for(pooled[parts.comparison].effect)
            variation.add(parts, evidence)
            is_tested = space.is_comparable(evidence)
            tests += int(is_tested.sum())
            kept = is_tested & (evidence.scores > measurer.null.lone_critical)
            notable.append((parts.comparison[kept], parts.stratum[kept], evidence[kept]))

        tail = _SHARE_FOR_VARIATION * self._error_rate / len(comparisons)  # Bonferroni.
        self.is_uneven = variation.passes(measurer.tolerance) & variation.is_significant(tail)
        if tests:
            comparison, stratum, evidence_parts = zip(*notable, strict=True)
            evidence = Evidence.join(evidence_parts)
            self._judge_strata(np.concatenate(comparison), np.concatenate(stratum), evidence, tests)

    def _judge_strata(
        self, comparison: Counts, stratum: Counts, evidence: Evidence, tests: int
    ) -> None:
        """Give each stratum a range that holds together with those of all the `tests`."""
        tolerance = self._measurer.tolerance
        allowance = 2 * tests / _SHARE_FOR_SINGLE_STRATA  # Bonferroni, in both directions.
        critical = critical_score(self._error_rate / allowance)
        strength = evidence.strength(np.full(len(evidence), critical), tolerance)
        self.is_uneven[comparison[strength.above]] = True

        beyond = np.flatnonzero(strength.beyond)
        is_lower = evidence.surplus[beyond] < 0
        lowest = evidence[beyond].swapped(is_lower).judged_bound(critical, upper=False)
        # A stratum that only repeats the pooled gap tells nothing new.
        pooled = self._pooled[comparison[beyond]].swapped(is_lower).judged
        for place in np.flatnonzero(lowest > pooled):
            index = beyond[place]
            score = float(evidence.scores[index])
            tail = math.erfc(math.sqrt(score)) / 2
            gap = StratumGap(
                int(comparison[index]),
                int(stratum[index]),
                bool(is_lower[place]),
                score,
                critical,
                p_value=min(tail * allowance, 1),
            )
            self.gaps.append(gap)


class _Variation:
    """How much each comparison's log odds ratio varies between strata, by the method of moments.

    A stratum's residual u is its surplus of flags over what the pooled ratio gives. If that ratio
    holds, u has the variance V. If the stratum's is δ away, u is about Vδ. So the variance of δ is
    τ² = Σ(u² - V) / ΣV², as in DerSimonian and Laird (1986) but fit for strata of a few people.
    """

    def __init__(self, pooled: Evidence) -> None:
        self._pooled = pooled
        odds_ratios = pooled.as_odds().ratios
        self._is_defined = (odds_ratios > 0) & np.isfinite(odds_ratios)
        self._odds_ratios = np.where(self._is_defined, odds_ratios, 1)
        self._inflation = np.ones(len(pooled))
        self._squared_residuals = np.zeros(len(pooled))
        self._variances = np.zeros(len(pooled))
        self._squared_variances = np.zeros(len(pooled))

    def add(self, parts: StratumComparisons, evidence: Evidence) -> None:
        ratio = self._odds_ratios[parts.comparison]
        joint = evidence.contrasts.joint
        # The term of the Mantel-Haenszel equation, whose variance is near the ratio times V.
        term = (evidence.inside.hits - joint) - ratio * (evidence.outside.hits - joint)
        variance = evidence.inside.spread + evidence.outside.spread
        self._inflation[parts.comparison] = evidence.inflation
        parts.add_to(self._squared_residuals, term**2 / ratio)
        parts.add_to(self._variances, variance)
        parts.add_to(self._squared_variances, variance**2)

    @np.errstate(divide="ignore", invalid="ignore")
    def passes(self, tolerance: float) -> Mask:
        """Whether a typical stratum's ratio, by its root mean square, is above the tolerance."""
        excess = self._squared_residuals - self._inflation * self._variances
        rate = self._pooled.contrasts.rate
        # A change in the log odds moves the log of the rarer outcome's rate by the other's rate.
        slope = 1 if self._pooled.odds else np.maximum(rate, 1 - rate)
        between_strata = slope**2 * excess / self._squared_variances
        widest = np.maximum(self._pooled.judged, self._pooled.swapped().judged)
        typical = np.exp(np.sqrt(np.log(widest) ** 2 + between_strata))
        # A pooled gap that is too wide by itself needs no help from the strata.
        return self._is_defined & exceeds(typical, tolerance) & ~exceeds(widest, tolerance)

    @np.errstate(divide="ignore", invalid="ignore")
    def is_significant(self, tail: float) -> Mask:
        """Whether Σu² is too large for chance, as a chi-squared of its own mean and variance."""
        # A count's square has the variance 2V² + κ, and its fourth cumulant κ is at most V.
        variance = 2 * self._squared_variances + self._variances
        freedom = 2 * self._variances**2 / variance  # Satterthwaite (1946).
        relative: Floats = self._squared_residuals / (self._inflation * self._variances)
        # Its cube root is nearly normal (Wilson and Hilferty, 1931).
        spread = 2 / (9 * freedom)
        deviate = (np.cbrt(relative) - (1 - spread)) / np.sqrt(spread)
        return np.asarray(deviate > NormalDist().inv_cdf(1 - tail))
