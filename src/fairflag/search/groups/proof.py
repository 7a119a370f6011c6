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
from numpy.typing import NDArray

from fairflag.arrays import Indices, Integers, Mask
from fairflag.search.groups.scores import likelihood_ratio
from fairflag.search.groups.weighted_box import HeaviestBox, ranges_of
from fairflag.search.rounds import Rounds
from fairflag.search.trie import build_trie, settling_order, value_terms

AUDIT_BUDGET = 50_000_000
"""Proves tables of about five attributes, and gives up on wider ones in a blink."""

_CHORDS_AT_ONCE = 12
_FIRST_CHORDS = 6
_SET_UP_COST = 25  # For each cell and attribute, in the budget's units.


class Proof(NamedTuple):
    """The best box found, its score, and a score that no box exceeds."""

    mask: Mask
    score: float
    bound: float
    proved: bool


class _Table(NamedTuple):
    codes: Indices
    sizes: Indices
    rows: Integers
    flagged: Integers

    def measure(self, mask: Mask) -> tuple[int, float]:
        """A box's rows and score."""
        inside = np.ones(len(self.codes), dtype=np.bool_)
        by_attribute = np.split(mask, np.cumsum(self.sizes)[:-1])
        for column, allowed in zip(self.codes.T, by_attribute, strict=True):
            if not allowed.all():
                inside &= allowed[column]
        rows, flagged = int(self.rows @ inside), int(self.flagged @ inside)
        return rows, float(likelihood_ratio(rows, flagged, self.rows.sum(), self.flagged.sum()))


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

    Parameters
    ----------
    codes, sizes, rows, flagged
        The cells.
    ordered
        For each attribute, how many of its leading values are ordered. A box allows a range of
        those, and any subset of the others.
    start
        A good box, as the allowed values of attribute after attribute. It is kept on a tie.
    budget
        The most work to do, in visits of a cell. The answer does not depend on the cores.
    """
    table = _Table(codes, sizes, rows, flagged)
    budget -= _SET_UP_COST * codes.size
    if budget > 0 and rows.any():
        prover = _Prover(table, ordered, start)
        if prover.run(budget):
            return Proof(prover.mask, prover.score, prover.score, True)
        start = prover.mask
    _, score = table.measure(start)
    return Proof(start, score, max(score, _best_set_of_cells(rows, flagged)), False)


def _best_set_of_cells(rows: Integers, flagged: Integers) -> float:
    """The best score of any set of cells, box or not: that of all cells above some flag rate."""
    rates = flagged / np.maximum(rows, 1)
    levels = np.unique(rates)
    level = np.searchsorted(levels, rates)
    below = [np.cumsum(np.bincount(level, weights=counts)) for counts in (rows, flagged)]
    return float(likelihood_ratio(below[0], below[1], rows.sum(), flagged.sum()).max())


@dataclass
class _Chord:
    """Stands for the boxes of `left` to `right` rows that are flagged more (or less) often."""

    more: bool
    left: int
    right: int
    search: HeaviestBox | None = None
    drawn_at: float = 0.0  # The best score when its search began.


class _Prover:
    def __init__(self, table: _Table, ordered: Indices, start: Mask) -> None:
        codes, sizes, rows, flagged = self.table = table
        self.everyone, self.all_flagged = int(rows.sum()), int(flagged.sum())
        terms = value_terms(codes, sizes)
        self.order = settling_order(terms.sums(rows), np.repeat(sizes, sizes))
        self.trie = build_trie(terms.take(self.order))
        self.ranges = ranges_of(sizes, ordered, self.order)
        self.node_rows, self.node_flagged = self.trie.gather(rows), self.trie.gather(flagged)
        # Scores closer than rounding can tell apart are ties.
        self.tolerance = 1e-10 + 1e-14 * self.everyone
        self.mask, self.score = start, 0.0
        self._consider(start)

    def run(self, budget: int) -> bool:
        """Whether the best box was proved within the budget."""
        shares = np.sin(np.linspace(0, np.pi / 2, _FIRST_CHORDS + 1)) ** 2
        knots = np.unique(np.round(shares * self.everyone)).astype(int).tolist()
        chords = [_Chord(more, *ends) for more in (True, False) for ends in pairwise(knots)]
        rounds = Rounds(budget, "Proving the best box")
        while chords and not rounds.exhausted:
            batch, waiting = chords[:_CHORDS_AT_ONCE], chords[_CHORDS_AT_ONCE:]
            rounds.spent += self._begin([chord for chord in batch if chord.search is None])
            rounds.run([chord.search for chord in batch if chord.search])
            chords = [part for chord in batch for part in self._what_remains(chord)] + waiting
        return not chords

    def _consider(self, mask: Mask) -> int:
        """Keep a box if it is the best so far, and return its rows."""
        rows, score = self.table.measure(mask)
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

    def _begin(self, chords: list[_Chord]) -> int:
        """Give each chord its search, in whole-number weights. Return the work that took."""
        if not chords:
            return 0
        ends = np.array([(chord.left, chord.right) for chord in chords])
        heights = self._edge(ends, np.array([[chord.more] for chord in chords]))
        scale = 2**61 // self.everyone
        for chord, (low, high) in zip(chords, heights.tolist(), strict=True):
            slope = round(scale * (high - low) / (chord.right - chord.left))
            sign = 1 if chord.more else -1
            weights = sign * (scale * self.node_flagged - slope * self.node_rows)
            bar = min(
                sign * (int(scale * low) - slope * chord.left),
                sign * (int(scale * high) - slope * chord.right),
            )
            chord.search = HeaviestBox(self.trie, self.ranges, weights, bar)
            chord.drawn_at = self.score
        return len(chords) * len(self.node_rows)

    def _edge(self, rows: Integers, more: Mask) -> NDArray[np.float64]:
        """The most (or fewest) flags that so many rows can hold without beating the best box."""
        fewest = np.maximum(0, rows - (self.everyone - self.all_flagged))
        outer = np.where(more, np.minimum(rows, self.all_flagged), fewest).astype(np.float64)
        inner = rows * (self.all_flagged / self.everyone)
        steps = np.linspace(0, 1, 33)
        for _ in range(11):  # 32 ** 11 exhausts a float's digits.
            grid = inner[..., None] * (1 - steps) + outer[..., None] * steps
            scores = likelihood_ratio(rows[..., None], grid, self.everyone, self.all_flagged)
            within = np.logical_and.accumulate(scores[..., 1:] <= self.score + self.tolerance, -1)
            last = within.sum(-1, keepdims=True)
            inner = np.take_along_axis(grid, last, -1)[..., 0]
            outer = np.take_along_axis(grid, np.minimum(last + 1, len(steps) - 1), -1)[..., 0]
        return np.asarray(inner, dtype=np.float64)
