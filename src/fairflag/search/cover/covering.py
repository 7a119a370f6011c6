"""What the searches for the shortest and the longest descriptor share. They work over bitsets.

The box search settles terms in a fixed order, which suits attributes that share people out among
their values. These pick the most telling term afresh at each branch, which suits short descriptors
and the sparse binary columns of set cover.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.kernels import inner
from fairflag.search.bits import bit_count
from fairflag.search.cover.bitsets import Bitsets

NO_TERM = -1

# The places in `Branch.counters`: the terms picked so far, the most that a descriptor may have,
# whether one is in `best`, and the size of the longest so far.
PICKED_COUNT, SIZE_LIMIT, HAS_FOUND, LONGEST_SIZE = range(4)

# Cells are told apart by whether 1, 2, 3 or more terms could cover them.
_RARITIES = 4
_EVERYONE = -1  # A word with every bit set.


class Wanted(NamedTuple):
    """A descriptor that covers at least so many of the flagged, and at most so many unflagged."""

    flagged: Bitsets
    unflagged: Bitsets
    flagged_needed: int
    unflagged_allowed: int


class Branch(NamedTuple):
    """The state of a depth-first search. Row d of a table is for the descriptor ``picked[:d]``.

    Attributes
    ----------
    flagged_left, unflagged_left
        Bitsets of those not yet covered.
    adds_flagged, adds_unflagged
        What each term would add. A term that is out of the running adds no flagged.
    flagged_needed, unflagged_allowed
        How many more flagged must be covered, and how many more unflagged may be.
    best
        The terms of the last descriptor found.
    coverable, largest
        Scratch space.
    """

    flagged_left: Integers
    unflagged_left: Integers
    adds_flagged: Integers
    adds_unflagged: Integers
    flagged_needed: Integers
    unflagged_allowed: Integers
    picked: Integers
    best: Mask
    coverable: Integers
    largest: Integers
    counters: Integers


class BitsetSearch:
    """A resumable search among the descriptors of at most `size_limit` terms."""

    def __init__(self, wanted: Wanted, size_limit: int) -> None:
        term_count, flagged_words = wanted.flagged.words.shape
        depths = size_limit + 1
        self._flagged = wanted.flagged
        self._unflagged = wanted.unflagged
        self._branch = Branch(
            flagged_left=np.full((depths, flagged_words), _EVERYONE),
            unflagged_left=np.full((depths, len(wanted.unflagged.worth)), _EVERYONE),
            adds_flagged=np.zeros((depths, term_count), dtype=np.int64),
            adds_unflagged=np.zeros((depths, term_count), dtype=np.int64),
            flagged_needed=np.full(depths, wanted.flagged_needed),
            unflagged_allowed=np.full(depths, wanted.unflagged_allowed),
            picked=np.zeros(depths, dtype=np.int64),
            best=np.zeros(term_count, dtype=np.bool_),
            coverable=np.zeros((_RARITIES + 1, flagged_words), dtype=np.int64),
            largest=np.zeros(depths + 1, dtype=np.int64),
            counters=np.array([0, size_limit, False, -1], dtype=np.int64),
        )

    @property
    def finished(self) -> bool:
        """Whether it is proved that no more descriptors are to be found."""
        return bool(self._branch.counters[PICKED_COUNT] < 0)

    def take_found(self) -> Mask:
        """The best descriptor found since the last call, as a table of one row or none."""
        rows = 1 if self._branch.counters[HAS_FOUND] else 0
        self._branch.counters[HAS_FOUND] = False
        return np.tile(self._branch.best, (rows, 1))


@inner
def pick_term(flagged: Bitsets, unflagged: Bitsets, branch: Branch, depth: int, term: int) -> None:
    """Start the next row with a term added. The branches that follow at this depth lack it."""
    branch.picked[depth] = term
    needed = branch.flagged_needed
    allowed = branch.unflagged_allowed
    needed[depth + 1] = needed[depth] - branch.adds_flagged[depth, term]
    allowed[depth + 1] = allowed[depth] - branch.adds_unflagged[depth, term]
    branch.adds_flagged[depth, term] = 0
    for bitsets, left in ((flagged, branch.flagged_left), (unflagged, branch.unflagged_left)):
        for word in range(left.shape[1]):
            left[depth + 1, word] = left[depth, word] & ~bitsets.words[term, word]


@inner
def next_term(flagged: Bitsets, branch: Branch, depth: int) -> int:
    """The term to branch on, or `NO_TERM` if this branch cannot cover enough."""
    adds_flagged = branch.adds_flagged[depth]
    left = branch.flagged_left[depth]
    # Row k becomes the cells that more than k terms could cover.
    coverable = branch.coverable
    coverable.fill(0)
    largest_term = 0
    for term in range(len(adds_flagged)):
        if adds_flagged[term] == 0:
            continue
        if adds_flagged[term] > adds_flagged[largest_term]:
            largest_term = term
        for word in range(len(left)):
            cells = flagged.words[term, word] & left[word]
            for rarity in range(_RARITIES - 1, 0, -1):
                coverable[rarity, word] |= coverable[rarity - 1, word] & cells
            coverable[0, word] |= cells

    may_miss = -branch.flagged_needed[depth]
    for word in range(len(left)):
        may_miss += flagged.worth[word] * bit_count(coverable[0, word])
    if may_miss < 0:
        return NO_TERM
    if may_miss >= _RARITIES:  # With so much slack, no one cell has to be covered.
        return largest_term
    # Cells that share no term need one each, unless they are among those missed.
    cells_apart, term_for_rarest = _count_cells_apart(flagged.words, adds_flagged, coverable)
    if depth + cells_apart - may_miss > branch.counters[SIZE_LIMIT]:
        return NO_TERM
    return term_for_rarest


@inner
def _count_cells_apart(
    words: Integers, adds_flagged: Integers, coverable: Integers
) -> tuple[int, int]:
    """Count cells of which no term covers two, rarest first, and name the first one's best term."""
    shares_a_term = coverable[_RARITIES]  # With a cell already counted. It starts empty.
    count = 0
    best = NO_TERM
    for rarity in range(_RARITIES):
        for word in range(len(shares_a_term)):
            this_rare = coverable[rarity, word]
            if rarity + 1 < _RARITIES:
                this_rare &= ~coverable[rarity + 1, word]
            while this_rare & ~shares_a_term[word]:
                cells = this_rare & ~shares_a_term[word]
                cell = cells & -cells  # This keeps only the lowest bit.
                count += 1
                for term in range(len(adds_flagged)):
                    if adds_flagged[term] == 0 or not words[term, word] & cell:
                        continue
                    if count == 1 and (best == NO_TERM or adds_flagged[term] > adds_flagged[best]):
                        best = term
                    for other_word in range(len(shares_a_term)):
                        shares_a_term[other_word] |= words[term, other_word]
    return count, best
