"""Each pair of values at every cut, under one error rate."""

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.auditing.estimates import Standing
from fairflag.auditing.measuring import Measurer
from fairflag.cells import Cutoff
from fairflag.score_auditing.clearing import cleared_attributes, cleared_pairs
from fairflag.score_auditing.result import CutRatio, ScoreGap, ScoreLine
from fairflag.score_auditing.sweeps import Pairs, Sweep

# A pass needs every cut that leaves about a twentieth of people on each side. Rarer cuts would
# take vast tables to clear, so they only stand in the way where they look too wide.
LEAST_SHARE_CLEARED = 0.04


class GapsAtEveryCut:
    """The `cuts` run from the most flags to the fewest. With `has_own_cut`, one is the user's.

    Attributes
    ----------
    central_cuts
        The first and the last threshold of those that a pass rests on.
    """

    def __init__(
        self,
        pairs: Pairs,
        cuts: list[Cutoff],
        measurer: Measurer,
        error_rate: float,
        has_own_cut: bool,
    ) -> None:
        self._pairs = pairs
        self._cuts = cuts
        self._sweep = sweep = Sweep(pairs, [cut.tally for cut in cuts])
        critical = sweep.critical_score(self._correlations(), error_rate)
        sweep.judge(critical, measurer.null.lone_critical, measurer.tolerance)

        # Nobody is found burdened merely against a value that is too small to lead.
        values = pairs.space.values
        self._is_burdened = sweep.is_higher != pairs.space.cells.design.lower_is_worse
        spared = np.where(self._is_burdened, pairs.slots[:, 1], pairs.slots[:, 0])
        self._is_disparity: Mask = sweep.above & sweep.is_tested & ~values.is_passed_over[spared]
        self.beyond_tolerance = bool((self._is_disparity & sweep.beyond).any())

        shares = np.array([cut.share_flagged for cut in cuts])
        rarer_side = np.minimum(shares, 1 - shares)
        is_required = rarer_side >= min(LEAST_SHARE_CLEARED, rarer_side.max())
        first, last = np.flatnonzero(is_required)[[0, -1]]
        self.central_cuts = (cuts[first].threshold, cuts[last].threshold)
        is_required |= np.array([cut.chosen and has_own_cut for cut in cuts])
        self._is_required = is_required
        hopeful = ~(sweep.is_wide[is_required].any(axis=0) | sweep.looks_too_wide.any(axis=0))
        hardest_first = [cuts[at].tally for at in np.argsort(rarer_side) if is_required[at]]
        self._is_cleared = cleared_pairs(pairs, hopeful, hardest_first, measurer)

    def scorecard(self) -> tuple[ScoreLine, ...]:
        pairs = self._pairs
        names = pairs.space.values.names
        lines = []
        for place, is_cleared in enumerate(cleared_attributes(pairs, self._is_cleared)):
            status: Standing = "cleared" if is_cleared else "open"
            if self._is_disparity[:, pairs.attribute == place].any():
                status = "disparity"
            reference = names[pairs.references[place]] if place in pairs.references else None
            lines.append(ScoreLine(pairs.space.cells.attributes[place].name, status, reference))
        return tuple(lines)

    def gaps(self) -> tuple[ScoreGap, ...]:
        """Each value against its reference, and any graver disparity. The strongest lead."""
        pairs = self._pairs
        sweep = self._sweep
        gravity = self._is_disparity * (1 + sweep.beyond)
        evidence = sweep.scores.round(6)
        # A cut's gap is told by how wide it surely is. Evidence alone would favour the middle.
        is_told_plainly = self._is_disparity & sweep.has_wide_ratio
        width = np.where(is_told_plainly, sweep.at_least.round(6), 0)
        # A pair that passes is told at a cut that the pass covers.
        is_covered = self._is_required[:, None] & self._is_cleared
        strongest_cut = np.lexsort((evidence, is_covered, width, gravity), axis=0)[-1]
        merit = list(zip(gravity.max(axis=0), evidence.max(axis=0), strict=True))

        shown: dict[int, bool] = {}
        for attribute in range(len(pairs.space.cells.attributes)):
            with_reference = dict(pairs.against_reference(attribute))
            shown |= with_reference
            gravest = max((merit[pair][0] for pair in with_reference), default=0)
            own = np.flatnonzero(pairs.attribute == attribute).tolist()
            if graver := [pair for pair in own if merit[pair][0] > gravest]:
                leader = max(graver, key=merit.__getitem__)
                shown[leader] = not self._is_burdened[strongest_cut[leader], leader]

        in_order = sorted(shown.items(), key=lambda item: merit[item[0]], reverse=True)
        gaps = []
        for (pair, is_turned), figures in zip(in_order, self._sweep.figures(in_order), strict=True):
            name = pairs.space.cells.attributes[pairs.attribute[pair]].name
            value, against = pairs.names(pair, is_turned)
            status: Standing = "cleared" if self._is_cleared[pair] else "open"
            if self._is_disparity[:, pair].any():
                status = "disparity"
            directions = set(self._sweep.is_higher[self._sweep.significant[:, pair], pair])
            gap = ScoreGap(
                group={name: (value,)},
                against={name: (against,)},
                status=status,
                strongest=self._cuts[strongest_cut[pair]].threshold,
                crosses=len(directions) == 2,
                by_cut=tuple(
                    CutRatio(**own, threshold=cut.threshold, share_flagged=cut.share_flagged)
                    for own, cut in zip(figures, self._cuts, strict=True)
                ),
            )
            gaps.append(gap)
        return tuple(gaps)

    def _correlations(self) -> Floats:
        """Of each pair's test at one cut with that at the next, if scores fell at random.

        In a stratum where two nested rates are p < q, their surpluses of flags have the covariance
        w p (1 - q), for the Mantel-Haenszel weight w.
        """
        cuts = len(self._cuts)
        variances = np.zeros((len(self._pairs), cuts))
        covariances = np.zeros((len(self._pairs), cuts - 1))
        for parts in self._pairs.comparisons.by_stratum():
            own, other = parts.sides(self._cuts[0].tally.rows)
            everyone = np.maximum(own + other, 1)
            weights = (own / everyone * other)[:, None]
            rates = np.array([sum(parts.sides(cut.tally.hits)) / everyone for cut in self._cuts]).T
            lesser = np.minimum(rates[:, 1:], rates[:, :-1])
            greater = np.maximum(rates[:, 1:], rates[:, :-1])
            parts.add_to(variances, weights * rates * (1 - rates))
            parts.add_to(covariances, weights * lesser * (1 - greater))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(covariances / np.sqrt(variances[:, 1:] * variances[:, :-1])).T
