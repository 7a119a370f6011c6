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
from fairflag.kernels import kernel
from fairflag.search.groups.scores import likelihood_ratio, plain_scores
from fairflag.search.groups.weighted_box import HeaviestBox, neighbours_of
from fairflag.search.rounds import Rounds
from fairflag.search.trie import settling_order, value_terms

AUDIT_BUDGET = 50_000_000
"""Proves tables of about five attributes, and gives up on wider ones in a blink."""

_CHORDS_AT_ONCE = 12
_FIRST_CHORDS = 6
_SET_UP_COST = 25  # For each cell and attribute, in the budget's units.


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
    budget: int = AUDIT_BUDGET,
) -> Proof:
    """Find the box whose flag rate differs most surely, in either direction, from the rest's.

    A box allows a range of each attribute's `ordered` leading values, and any subset of the others.
    `start` is a good box, as a mask of slots, and is kept on a tie. `budget` counts cell visits.
    """
    prover = _Prover(codes, sizes, rows, flagged, start)
    budget -= _SET_UP_COST * codes.size
    proved = budget > 0 and bool(rows.any()) and prover.run(ordered, budget)
    bound = prover.score if proved else max(prover.score, _best_set_of_cells(rows, flagged))
    return Proof(prover.mask, prover.score, bound, proved)


def _best_set_of_cells(rows: Integers, flagged: Integers) -> float:
    """The best score of any set of cells, box or not: that of all cells above some flag rate."""
    rates = flagged / np.maximum(rows, 1)
    level = np.searchsorted(np.unique(rates), rates)
    below = np.cumsum([np.bincount(level, counts) for counts in (rows, flagged)], 1, float)
    return float(plain_scores(below, below[:, -1].copy()).max())


@dataclass
class _Chord:
    """Stands for the boxes of `left` to `right` rows that are flagged more (or less) often."""

    more: bool
    left: int
    right: int
    search: HeaviestBox | None = None
    drawn_at: float = 0.0  # The best score when its search began.


class _Prover:
    def __init__(
        self, codes: Indices, sizes: Indices, rows: Integers, flagged: Integers, start: Mask
    ) -> None:
        self.codes, self.sizes, self.counts = codes, sizes, np.array([rows, flagged])
        self.everyone, self.all_flagged = int(rows.sum()), int(flagged.sum())
        # Scores closer than rounding can tell apart are ties.
        self.tolerance = 1e-10 + 1e-14 * self.everyone
        self.mask, self.score = start, 0.0
        self._consider(start)

    def run(self, ordered: Indices, budget: int) -> bool:
        """Whether the best box was proved within the budget."""
        terms = value_terms(self.codes, self.sizes)
        self.order = settling_order(terms.sums(self.counts[0]), np.repeat(self.sizes, self.sizes))
        self.trie = terms.take(self.order).trie
        self.neighbours = neighbours_of(self.sizes, ordered, self.order)
        self.node_rows, self.node_flagged = map(self.trie.gather, self.counts)
        shares = np.sin(np.linspace(0, np.pi / 2, _FIRST_CHORDS + 1)) ** 2
        knots = np.unique(np.round(shares * self.everyone)).astype(int).tolist()
        chords = [_Chord(more, *ends) for more in (True, False) for ends in pairwise(knots)]
        rounds = Rounds(budget, "Proving the best box")
        while chords and not rounds.exhausted:
            batch, waiting = chords[:_CHORDS_AT_ONCE], chords[_CHORDS_AT_ONCE:]
            if fresh := [chord for chord in batch if chord.search is None]:
                rounds.spent += len(fresh) * len(self.node_rows)
                if rounds.exhausted:
                    return False
                for chord in fresh:
                    self._begin(chord)
            rounds.run([chord.search for chord in batch if chord.search])
            chords = [part for chord in batch for part in self._what_remains(chord)] + waiting
        return not chords

    def _consider(self, mask: Mask) -> int:
        """Keep a box if it is the best so far, and return its rows."""
        inside, parts = np.ones(len(self.codes), np.bool_), np.split(mask, self.sizes.cumsum()[:-1])
        for column, allowed in zip(self.codes.T, parts, strict=True):
            if not allowed.all():
                inside &= allowed[column]
        rows, flagged = map(int, self.counts @ inside)
        score = likelihood_ratio(rows, flagged, self.everyone, self.all_flagged)
        if score > self.score + self.tolerance / 2:
            self.mask, self.score = mask, score
        return rows

    def _what_remains(self, chord: _Chord) -> list[_Chord]:
        assert chord.search is not None
        if (allowed := chord.search.take_box()) is not None:
            rows = self._consider(allowed[np.argsort(self.order)])
            if chord.left < rows < chord.right:
                return [_Chord(chord.more, chord.left, rows), _Chord(chord.more, rows, chord.right)]
            if chord.drawn_at < self.score:
                return [_Chord(chord.more, chord.left, chord.right)]
        return [] if chord.search.finished else [chord]

    def _begin(self, chord: _Chord) -> None:
        """Give a chord its search, in whole-number weights."""
        table = float(self.everyone), float(self.all_flagged), self.score + self.tolerance
        low, high = (_edge(float(end), chord.more, *table) for end in (chord.left, chord.right))
        scale, sign = 2**61 // self.everyone, 1 if chord.more else -1
        slope = round(scale * (high - low) / (chord.right - chord.left))
        weights = sign * (scale * self.node_flagged - slope * self.node_rows)
        bar = min(
            sign * (int(scale * low) - slope * chord.left),
            sign * (int(scale * high) - slope * chord.right),
        )
        chord.search = HeaviestBox(self.trie, self.neighbours, weights, bar)
        chord.drawn_at = self.score


@kernel
def _edge(rows: float, more: bool, everyone: float, flagged: float, score: float) -> float:
    """The most (or fewest) flags that so many rows can hold without beating a score."""
    inner = rows * (flagged / everyone)
    guess = outer = min(rows, flagged) if more else max(0.0, rows - (everyone - flagged))
    for _ in range(56):  # This many halvings exhaust a float's digits.
        within = likelihood_ratio(rows, guess, everyone, flagged) <= score
        inner, outer = (guess, outer) if within else (inner, guess)
        guess = (inner + outer) / 2
    return inner
