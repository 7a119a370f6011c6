"""What the search finds in shuffled flags, and so how much a score in the data means."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fairflag.arrays import Counts, Floats
from fairflag.auditing.scanner import Scanner
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scanning import LANES
from fairflag.threads import on_all_cores

FEWEST_PERMUTATIONS = 999
# With so many permutations beyond the critical score, its tail is known to about a seventh.
_PERMUTATIONS_IN_THE_TAIL = 50
# Scores this close are one score computed in two ways. Ties count against significance.
_TIE = 1e-6
# Counts held by all threads together, which bounds their memory at about a gigabyte.
_HELD_AT_ONCE = 150_000_000


def permutation_count(confidence: float) -> int:
    """Enough permutations that about fifty lie beyond the critical score.

    >>> permutation_count(0.95), permutation_count(0.99)
    (999, 4999)
    """
    # Rounding keeps 50 / (1 - 0.99), which is a hair over 5,000, from becoming 5,001.
    with_the_data = math.ceil(round(_PERMUTATIONS_IN_THE_TAIL / (1 - confidence), 6))
    return max(FEWEST_PERMUTATIONS, with_the_data - 1)


def critical_score(tail: float) -> float:
    """The score that one planned comparison passes, in one direction, with this chance.

    Twice a log-likelihood ratio is a squared normal deviate (Wilks, 1938).

    >>> round(critical_score(0.025), 2)
    1.92
    """
    return NormalDist().inv_cdf(1 - tail) ** 2 / 2


@dataclass(frozen=True, eq=False)
class NullDistribution:
    """Each family's best score in the data (row 0) and in every permutation.

    A row is as extreme as its best rank in any family, so the families share one error rate. This
    is the minimum-p method of Westfall and Young (1993).

    Where several audits share the error rate, `scores` has the families of them all. This audit's
    begin at the column `first_family`, and its `own` best scores may be below those of row 0.
    """

    scores: Floats
    confidence: float
    first_family: int = 0
    own: Floats | None = None

    def with_observed(self, observed: Floats) -> "NullDistribution":
        return NullDistribution(np.vstack([observed, self.scores[1:]]), self.confidence)

    @property
    def permutations(self) -> int:
        return len(self.scores) - 1

    @property
    def observed(self) -> Floats:
        """Each family's best score in the data."""
        return np.asarray(self.scores[0]) if self.own is None else self.own

    @property
    def p_value(self) -> float:
        """The share of rows at least as extreme as the data, which is one of them."""
        if self.first_family:
            return min(map(self.p_value_of, self.observed, range(len(self.observed))))
        return float(np.mean(self._best_ranks <= self._best_ranks[0]))

    def p_value_of(self, score: float, family: int) -> float:
        """The same for one group. It never counts for more than the search itself found."""
        score = min(score, self.observed[family])
        rank = 1 + np.sum(self.scores[1:, self.first_family + family] >= score - _TIE)
        as_extreme = int(np.sum(self._best_ranks[1:] <= rank))
        return (1 + as_extreme) / len(self.scores)

    @property
    def lone_critical(self) -> float:
        """The critical score of a single two-sided test that was planned beforehand."""
        return critical_score((1 - self.confidence) / 2)

    @cached_property
    def critical(self) -> Floats:
        """For each family, the score above which a group is significant.

        Sparse tables can make this tiny, so it is never put below that of a single test.
        """
        # A rank is significant if at most so many rows, the data among them, rank as well.
        rows_allowed = math.floor(round((1 - self.confidence) * len(self.scores), 6))
        ranks = np.sort(self._best_ranks[1:])
        worst_significant_rank = int(ranks[rows_allowed - 1]) - 1
        if worst_significant_rank:
            to_beat = np.sort(self.scores[1:], axis=0)[-worst_significant_rank]
        else:  # Too many rows tie for first place for any to be significant.
            to_beat = self.scores.max(axis=0)
        to_beat = to_beat[self.first_family :][: len(self.observed)]
        return np.asarray(np.maximum(to_beat, self.lone_critical) + _TIE)

    @cached_property
    def _best_ranks(self) -> Counts:
        """For each row, its best rank in any family. The highest score has rank 1."""
        rows_below = [np.searchsorted(np.sort(family), family - _TIE) for family in self.scores.T]
        return np.asarray(len(self.scores) - np.max(rows_below, axis=0))


def share_error_rate(
    whole: NullDistribution, parts: Sequence[NullDistribution]
) -> list[NullDistribution]:
    """The distributions of the `whole` and then of its `parts`, under one error rate.

    The best score of any part counts as one more set of families. The parts' shuffles are drawn
    apart from the whole's, although their people are the same, which errs on the safe side.
    """
    if not parts:
        return [whole]
    best_of_parts = np.max([part.scores for part in parts], axis=0)
    scores = np.hstack([whole.scores, best_of_parts])
    shared = [NullDistribution(scores, whole.confidence, 0, whole.observed)]
    for part in parts:
        shared.append(
            NullDistribution(scores, whole.confidence, len(whole.observed), part.observed)
        )
    return shared


def shuffle_and_search(
    scanner: Scanner, confidence: float, seed: int, stream: int = 0
) -> NullDistribution:
    """Search the data and every permutation. Each batch has its own seed, whatever the cores."""
    cells = scanner.space.cells
    lanes_needed = permutation_count(confidence) + 1
    # Otherwise every audit of one population would share its permutations, and their luck.
    fingerprint = zlib.crc32(scanner.rarer.astype("<i8").tobytes(), stream)

    def search_batch(first_lane: int) -> Floats:
        rng = np.random.default_rng([seed, fingerprint, first_lane])
        batch = cells.design.permute(scanner.rows, scanner.rarer, cells.strata, LANES, rng)
        if first_lane == 0:
            _put_data_first(batch, scanner.rarer)
        return scanner.best_scores(batch)

    threads = max(_HELD_AT_ONCE // (LANES * len(cells)), 1)
    first_lanes = range(0, lanes_needed, LANES)
    scores = on_all_cores(search_batch, first_lanes, "Searching shuffled flags", threads)
    return NullDistribution(np.concatenate(list(scores))[:lanes_needed], confidence)


def _put_data_first(batch: Batch, flagged: Counts) -> None:
    """Make lane 0 the data. A lane may be too short for all cells, so those with flags lead."""
    with_flags_first = np.argsort(flagged == 0, kind="stable")
    batch.cells[0] = with_flags_first[: batch.cells.shape[1]]
    batch.flags[0] = flagged[batch.cells[0]]
