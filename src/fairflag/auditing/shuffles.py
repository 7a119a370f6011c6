"""What the search finds in shuffled flags, and so how much a score in the data means."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fairflag.arrays import Counts, Floats
from fairflag.auditing.space import SearchSpace
from fairflag.search.groups.permutations import permute
from fairflag.search.groups.scanning import LANES
from fairflag.threads import on_all_cores

# Scores this close are one score computed in two ways. Ties count against significance.
_TIE = 1e-6
# Counts held by all threads together.
_HELD_AT_ONCE = 150_000_000


def permutation_count(confidence: float) -> int:
    """Enough permutations that about fifty lie beyond the critical score.

    >>> permutation_count(0.95), permutation_count(0.99)
    (999, 4999)
    """
    return max(999, math.ceil(round(50 / (1 - confidence), 6)) - 1)


@dataclass(frozen=True, eq=False)
class NullDistribution:
    """Each family's best score in the data (row 0) and in every permutation.

    A row is as extreme as its best rank in any family, so the families share one error rate.
    """

    scores: Floats
    confidence: float

    @property
    def permutations(self) -> int:
        return len(self.scores) - 1

    @property
    def p_value(self) -> float:
        """The share of rows at least as extreme as the data."""
        return float(np.mean(self._best_ranks <= self._best_ranks[0]))

    def p_value_of(self, score: float, family: int) -> float:
        """The same for one group. It never counts for more than the search itself found."""
        score = min(score, self.scores[0, family])
        rank = 1 + np.sum(self.scores[1:, family] >= score - _TIE)
        return (1 + int(np.sum(self._best_ranks[1:] <= rank))) / len(self.scores)

    @property
    def lone_critical(self) -> float:
        """The critical score of a single test that was planned beforehand."""
        return NormalDist().inv_cdf((1 + self.confidence) / 2) ** 2 / 2

    @cached_property
    def critical(self) -> Floats:
        """For each family, the score above which a group is significant.

        Sparse tables can make this tiny, so it is never put below that of a single test.
        """
        allowed = math.floor(round((1 - self.confidence) * len(self.scores), 6))
        # Rank r is significant if at most `allowed` rows, the data among them, rank as well.
        rank = int(np.sort(self._best_ranks[1:])[allowed - 1]) - 1
        to_beat = np.sort(self.scores[1:], axis=0)[-rank] if rank else self.scores.max(axis=0)
        return np.asarray(np.maximum(to_beat, self.lone_critical) + _TIE)

    @cached_property
    def _best_ranks(self) -> Counts:
        below = [np.searchsorted(np.sort(family), family - _TIE) for family in self.scores.T]
        return np.asarray(len(self.scores) - np.max(below, axis=0))


def shuffle_and_search(space: SearchSpace, confidence: float, seed: int) -> NullDistribution:
    """Search the data and every permutation. Each batch has its own seed, whatever the cores."""
    cells, total = space.cells, permutation_count(confidence) + 1
    # Otherwise every audit of one population would share its permutations, and their luck.
    fingerprint = zlib.crc32(space.rarer.astype("<i8").tobytes())

    def search_batch(first: int) -> Floats:
        rng = np.random.default_rng([seed, fingerprint, first])
        batch = permute(cells.rows, space.rarer, cells.strata, LANES, rng)
        if first == 0:
            batch.cells[0] = np.argsort(space.rarer == 0, kind="stable")[: batch.cells.shape[1]]
            batch.flags[0] = space.rarer[batch.cells[0]]
        return space.search(batch)

    threads = max(_HELD_AT_ONCE // (LANES * len(cells)), 1)
    scores = on_all_cores(search_batch, range(0, total, LANES), "Searching shuffled flags", threads)
    return NullDistribution(np.concatenate(list(scores))[:total], confidence)
