"""Weigh each method's gain in Fairness against its cost, and recommend one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy.special import bdtr, ndtri

from fairflag.arrays import Floats, Mask, Positions
from fairflag.metrics import Groups
from fairflag.metrics.parity import PERMUTATIONS
from fairflag.metrics.ranking import share_changed
from fairflag.modelling.comparing.evenness import Evenness
from fairflag.modelling.comparing.result import GainAndCost, MethodResult, Worth
from fairflag.modelling.methods import GroupUse
from fairflag.modelling.trials import Trial

# A convention: a smaller gain is not worth changing a system for, nor any gain a larger cost.
LEAST_GAIN = 0.05
MOST_COST = 0.25
MOST_FLAGS = 2  # As a multiple of the base's. Any rates can be evened by flagging most people.
# People are swapped in this many random blocks, which keeps the test exact and its work bounded.
_BLOCKS = 1_000


class Cost(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Scales:
    """Sets a method against the base, on the same held-out rows.

    For each row, `owners` numbers its person and `turns` its split. `rivals` counts the methods
    beside the base.
    """

    evenness: Evenness
    labels: Floats | None
    owners: Positions
    turns: Positions
    rivals: int

    def gain_and_cost(self, trial: Trial, base: Trial) -> GainAndCost:
        gain = self.evenness.fairness(trial.flags) - self.evenness.fairness(base.flags)
        gain_p_value = math.nan if math.isnan(gain) else self._gain_p_value(trial.flags, base.flags)
        if self.labels is not None and (self.labels[base.flags] == 1).any():
            cost = self._cases_lost(trial.flags, base.flags, self.labels == 1)
        else:
            cost = self._top_rows_changed(trial, base)

        # Bonferroni's allowance: each method tried is another chance of a lucky gain.
        error_rate = (1 - self.evenness.confidence) / self.rivals
        affordable = min(gain, MOST_COST)
        verdict: Worth = "too close to call"
        if not (gain >= LEAST_GAIN and gain_p_value < error_rate):
            verdict = "no clear gain"
        elif cost.low > affordable or trial.flags.sum() > MOST_FLAGS * base.flags.sum():
            verdict = "costs too much"
        elif cost.high <= affordable:
            verdict = "worth it"
        return GainAndCost(
            gain=gain,
            gain_p_value=gain_p_value,
            cost=cost.value,
            cost_low=cost.low,
            cost_high=cost.high,
            cost_p_value=cost.p_value,
            verdict=verdict,
        )

    def _gain_p_value(self, flags: Mask, before: Mask) -> float:
        """A paired permutation test, which swaps the two methods' flags for blocks of people."""
        rng = np.random.default_rng(self.evenness.seed)
        blocks = (rng.permutation(self.owners.max() + 1) % _BLOCKS)[self.owners]
        signs = rng.choice([-1.0, 1.0], (PERMUTATIONS + 1, _BLOCKS))
        signs[0] = 1  # What was observed counts as one of the permutations.

        def count(groups: Groups) -> Any:
            """Each group's flags as (the two methods, permutations, groups)."""
            moves = np.zeros((_BLOCKS, len(groups)))
            np.add.at(moves, (blocks, groups.codes), flags.astype(float) - before)
            differences = signs @ moves
            totals = groups.count(flags) + groups.count(before)
            return np.array([totals + differences, totals - differences]) / 2

        own, base = self.evenness.lowest(flags | before, count)
        gaps = np.abs(own - base)
        return float(np.mean(gaps >= gaps[0] - 1e-12))  # Near-ties count as ties.

    def _cases_lost(self, flags: Mask, before: Mask, is_case: Mask) -> Cost:
        """The share of the base's true cases by which a method falls short, at no more flags."""
        caught = int((is_case & flags).sum())
        caught_before = int((is_case & before).sum())
        lost = int((is_case & before & ~flags).sum())
        gained = int((is_case & flags & ~before).sum())
        # Where flags could not be made equal, extra ones catch more whatever their merit.
        extra = max(1.0, flags.sum() / before.sum())
        kept = caught / caught_before / extra

        # The variance of the log ratio of two paired counts is the discordant cases over their
        # product. Half a case keeps it finite.
        at_least_some = max(caught, 0.5)
        paired_variance = (lost + gained) / (at_least_some * caught_before)
        by_turn = self._by_turn(is_case & flags)
        by_turn_before = self._by_turn(is_case & before)
        residuals = by_turn - caught / caught_before * by_turn_before
        margin = self._margin(paired_variance, residuals / at_least_some)
        most_kept = at_least_some / caught_before / extra * math.exp(margin)

        mcnemar = min(1.0, 2 * bdtr(min(lost, gained), lost + gained, 0.5))  # The exact test.
        return Cost(float(1 - kept), float(1 - most_kept), 1 - kept / math.exp(margin), mcnemar)

    def _top_rows_changed(self, trial: Trial, base: Trial) -> Cost:
        """Without outcomes: the share of each group's top rows that change, where it is highest."""
        share = self.evenness.share

        def changed(rows: Any) -> float:
            return max(
                share_changed(trial.scores[rows], base.scores[rows], groups.take(rows), share)
                for groups in self.evenness.attributes
            )

        value = changed(slice(None))
        by_turn = np.array([changed(self.turns == turn) for turn in np.unique(self.turns)])
        weights = np.bincount(self.turns) / len(self.turns)
        binomial_variance = value * (1 - value) / max(1, share * len(self.turns))
        margin = self._margin(binomial_variance, weights * (by_turn - weights @ by_turn))
        return Cost(value, max(0.0, value - margin), min(1.0, value + margin), math.nan)

    def _by_turn(self, marked: Mask) -> Floats:
        return np.asarray(np.bincount(self.turns, marked), np.float64)

    def _margin(self, sampling_variance: float, residuals: Floats) -> float:
        """Half of a range, from chance in who was judged or from the spread between the splits.

        The second, a cluster-robust variance, takes in the luck of training too. It rests on a few
        splits, so it may widen the range but never narrow it.
        """
        turns = len(residuals)
        between_turns = turns / (turns - 1) * (residuals**2).sum() if turns > 1 else 0
        quantile = ndtri((1 + self.evenness.confidence) / 2)
        return float(quantile * math.sqrt(max(sampling_variance, between_turns)))


def recommend(results: Sequence[MethodResult], unusable: Sequence[str] = ()) -> list[str]:
    """The methods that are worth it and too close to tell apart, with the one to recommend first.

    Chance would decide between them, so the order goes by the least use of people's groups, and
    then as they were listed. There are none if the base already meets the tolerance.
    """
    base, *others = results
    worthwhile = [
        (result, result.change)
        for result in others
        if result.change and result.change.verdict == "worth it" and result.name not in unusable
    ]
    if base.tolerance_status == "met" or not worthwhile:
        return []
    best = max((change for _, change in worthwhile), key=lambda change: change.gain - change.cost)
    least = best.gain - best.cost_high - LEAST_GAIN
    close = [result for result, change in worthwhile if change.gain - change.cost >= least]
    close.sort(key=lambda result: get_args(GroupUse).index(result.uses_groups))
    return [result.name for result in close]
