"""Prove which box has the greatest likelihood ratio.

The score is convex in a box's (rows, flagged), so the points that score no more than the best box
so far form a convex region. A chain of chords of its edge lies inside it. If no box lies beyond
any chord, the best box is proved, and each of those questions asks for the heaviest box under
weights that are linear in the counts. A box that does lie beyond a chord splits it in two.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import in_place_kernel
from fairflag.search.branching import HEAVIEST_TOTAL
from fairflag.search.groups.scores import likelihood_ratio, plain_scores
from fairflag.search.groups.weighted_box import HeaviestBox, neighbours_of
from fairflag.search.rounds import Rounds
from fairflag.search.trie import settling_order, value_terms

# The first chain has this many chords on each side, and they are all searched at once.
_FIRST_CHORDS = 6
_CHORDS_AT_ONCE = 2 * _FIRST_CHORDS
# Building the trie takes this much work for each cell and attribute.
_TRIE_WORK = 25
# Scores that are closer than rounding can tell apart are ties. Rounding grows with the people.
_LEAST_TOLERANCE = 1e-10
_TOLERANCE_PER_PERSON = 1e-14
# This many halvings exhaust a float's digits.
_BISECTIONS = 56


class Proof(NamedTuple):
    """The best box found, its score, and a score that no box exceeds."""

    mask: Mask
    score: float
    bound: float | None
    proved: bool


def prove_best_box(
    codes: Indices,
    sizes: Indices,
    ordered: Indices,
    rows: Integers,
    flagged: Integers,
    start: Mask,
    budget: int,
) -> Proof:
    """Find the box whose flag rate differs most surely, in either direction, from the rest's.

    A box allows a range of each attribute's `ordered` leading values, and any subset of the others.
    `start` is a good box, as a mask of slots, and is kept on a tie. `budget` counts cell visits.
    """
    best = _BestSoFar(codes, sizes, rows, flagged, start)
    budget -= _TRIE_WORK * codes.size
    if budget > 0 and rows.any() and _Prover(best, ordered).run(budget):
        return Proof(best.mask, best.score, bound=best.score, proved=True)
    bound = max(best.score, _best_set_of_cells(rows, flagged))
    return Proof(best.mask, best.score, bound, proved=False)


def _best_set_of_cells(rows: Integers, flagged: Integers) -> float:
    """The best score of any set of cells, box or not: that of all cells below some flag rate."""
    rates = flagged / np.maximum(rows, 1)
    rank = np.searchsorted(np.unique(rates), rates)
    by_rank = [np.bincount(rank, rows), np.bincount(rank, flagged)]
    up_to_rank = np.cumsum(by_rank, axis=1, dtype=float)
    return float(plain_scores(up_to_rank, totals=up_to_rank[:, -1]).max())


class _BestSoFar:
    """A table, with the `mask` and the `score` of the best box that has been considered."""

    def __init__(
        self, codes: Indices, sizes: Indices, rows: Integers, flagged: Integers, start: Mask
    ) -> None:
        self.codes = codes
        self.sizes = sizes
        self.rows = rows
        self.flagged = flagged
        self.everyone = int(rows.sum())
        self.all_flagged = int(flagged.sum())
        self.tolerance = _LEAST_TOLERANCE + _TOLERANCE_PER_PERSON * self.everyone
        self.mask = start
        self.score = 0.0
        self.consider(start)

    def consider(self, mask: Mask) -> int:
        """Keep a box if it is the best so far, and return its rows."""
        inside = np.ones(len(self.codes), np.bool_)
        by_attribute = np.split(mask, self.sizes.cumsum()[:-1])
        for column, allowed in zip(self.codes.T, by_attribute, strict=True):
            if not allowed.all():
                inside &= allowed[column]
        rows_in = int(self.rows @ inside)
        flagged_in = int(self.flagged @ inside)
        score = likelihood_ratio(rows_in, flagged_in, self.everyone, self.all_flagged)
        if score > self.score + self.tolerance / 2:
            self.mask = mask
            self.score = score
        return rows_in


@dataclass
class _Chord:
    """Stands for the boxes of `left` to `right` rows that are flagged more (or less) often."""

    more: bool
    left: int
    right: int
    search: HeaviestBox | None = None
    drawn_at: float = 0.0  # The best score when its search began.


class _Prover:
    """Searches beyond chords, and improves the `best` box with what it finds there."""

    def __init__(self, best: _BestSoFar, ordered: Indices) -> None:
        self.best = best
        terms = value_terms(best.codes, best.sizes)
        siblings = np.repeat(best.sizes, best.sizes).astype(np.int64)
        self.order = settling_order(terms.sums(best.rows), siblings)
        self.trie = terms.take(self.order).trie
        self.neighbours = neighbours_of(best.sizes, ordered, self.order)
        self.node_rows = self.trie.gather(best.rows)
        self.node_flagged = self.trie.gather(best.flagged)

    def run(self, budget: int) -> bool:
        """Whether the best box was proved within the budget."""
        chords = self._first_chords()
        rounds = Rounds(budget, "Proving the best box")
        while chords and not rounds.exhausted:
            active = chords[:_CHORDS_AT_ONCE]
            waiting = chords[_CHORDS_AT_ONCE:]
            not_begun = [chord for chord in active if chord.search is None]
            rounds.spent += len(not_begun) * len(self.node_rows)
            if rounds.exhausted:
                return False
            for chord in not_begun:
                self._begin(chord)
            rounds.run([chord.search for chord in active if chord.search])
            chords = [part for chord in active for part in self._what_remains(chord)] + waiting
        return not chords

    def _first_chords(self) -> list[_Chord]:
        # The region is nearly an ellipse, which bends most at its ends. So knots crowd there.
        shares = np.sin(np.linspace(0, np.pi / 2, _FIRST_CHORDS + 1)) ** 2
        knots = np.unique(np.round(shares * self.best.everyone)).astype(int).tolist()
        return [
            _Chord(more, left, right) for more in (True, False) for left, right in pairwise(knots)
        ]

    def _what_remains(self, chord: _Chord) -> list[_Chord]:
        """The chords still to be searched in place of one that has just had its turn."""
        assert chord.search is not None
        allowed_terms = chord.search.take_box()
        if allowed_terms is not None:
            rows = self.best.consider(allowed_terms[np.argsort(self.order)])
            if chord.left < rows < chord.right:
                return [_Chord(chord.more, chord.left, rows), _Chord(chord.more, rows, chord.right)]
            if chord.drawn_at < self.best.score:  # The region has grown, so draw it further out.
                return [_Chord(chord.more, chord.left, chord.right)]
        return [] if chord.search.finished else [chord]

    def _begin(self, chord: _Chord) -> None:
        """Give a chord its search, in whole-number weights so that pruning is exact."""
        left_flags = self._edge_at(chord.left, chord.more)
        right_flags = self._edge_at(chord.right, chord.more)
        sign = 1 if chord.more else -1
        per_flag = HEAVIEST_TOTAL // self.best.everyone
        per_row = round(per_flag * (right_flags - left_flags) / (chord.right - chord.left))
        weights = sign * (per_flag * self.node_flagged - per_row * self.node_rows)
        # Rounding tilts the line a little. Through the lighter end, it stays inside the region.
        left_weight = sign * (int(per_flag * left_flags) - per_row * chord.left)
        right_weight = sign * (int(per_flag * right_flags) - per_row * chord.right)
        to_beat = min(left_weight, right_weight)
        chord.search = HeaviestBox(self.trie, self.neighbours, weights, to_beat)
        chord.drawn_at = self.best.score

    def _edge_at(self, rows: int, more: bool) -> float:
        best = self.best
        score = best.score + best.tolerance
        return _edge(float(rows), more, float(best.everyone), float(best.all_flagged), score)


@in_place_kernel
def _edge(rows: float, more: bool, everyone: float, flagged: float, score: float) -> float:
    """The most (or fewest) flags that so many rows can hold without beating a score."""
    within = rows * (flagged / everyone)  # The expected flags score 0.
    beyond = min(rows, flagged) if more else max(0.0, rows - (everyone - flagged))
    guess = beyond
    for _ in range(_BISECTIONS):
        if likelihood_ratio(rows, guess, everyone, flagged) <= score:
            within = guess
        else:
            beyond = guess
        guess = (within + beyond) / 2
    return within
