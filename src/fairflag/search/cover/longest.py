"""Search for the descriptor with the most terms, and bound how many it can have."""

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Indices, Integers
from fairflag.kernels import in_place_kernel
from fairflag.search.cover.bitsets import Bitsets, people_among
from fairflag.search.cover.covering import (
    HAS_FOUND,
    LONGEST_SIZE,
    NO_TERM,
    PICKED_COUNT,
    BitsetSearch,
    Branch,
    Wanted,
    next_term,
    pick_term,
)
from fairflag.search.trie import Terms

MOST_TERMS_FOR_LONGEST = 2_500
"""Its tables are square, and take about 100 MB at this size."""

# A term's standing in a branch. It is dropped if it adds too many unflagged, and declined once the
# branch that took it has been searched.
_DROPPED, _RUNNING, _DECLINED, _TAKEN = range(4)
Standings = NDArray[np.int8]

# What counting a term's flagged and its unflagged costs besides their words.
_RECOUNT_WORK = 8


class LongestSearch(BitsetSearch):
    """A resumable search for ever longer descriptors. It does best where α is barely enough."""

    def __init__(self, wanted: Wanted) -> None:
        term_count = len(wanted.flagged.words)
        super().__init__(wanted, size_limit=term_count)
        self._standings = np.full((term_count + 1, term_count), _RUNNING, dtype=np.int8)
        _take_free_terms(self._flagged, self._unflagged, self._branch, self._standings[0], 0)

    def beat(self, record: int) -> None:
        """Want only descriptors with more terms than this."""
        self._branch.counters[LONGEST_SIZE] = record

    def run(self, work: int) -> int:
        return _search_longest(self._flagged, self._unflagged, self._branch, self._standings, work)


@in_place_kernel
def _search_longest(
    flagged: Bitsets, unflagged: Bitsets, branch: Branch, standings: Standings, budget: int
) -> int:
    """Find descriptors that beat the longest so far. Return the work done."""
    counters = branch.counters
    term_count = standings.shape[1]
    depth = counters[PICKED_COUNT]
    work = 0
    while depth >= 0 and work < budget:
        standing = standings[depth]
        adds_unflagged = branch.adds_unflagged[depth]
        taken = 0
        running = 0
        costliest = NO_TERM
        for term in range(term_count):
            taken += 1 if standing[term] == _TAKEN else 0
            if standing[term] == _RUNNING:
                running += 1
                if costliest == NO_TERM or adds_unflagged[term] > adds_unflagged[costliest]:
                    costliest = term

        covers_enough = branch.flagged_needed[depth] <= 0
        if covers_enough and taken > counters[LONGEST_SIZE]:
            counters[HAS_FOUND] = True
            counters[LONGEST_SIZE] = taken
            for term in range(term_count):
                branch.best[term] = standing[term] == _TAKEN

        if taken + running <= counters[LONGEST_SIZE]:
            picked = NO_TERM
        elif covers_enough:
            picked = costliest  # It settles the most: other terms become free, or too costly.
        else:
            picked = next_term(flagged, branch, depth)
        work += 2 * term_count + running * len(flagged.worth)
        if picked == NO_TERM:
            depth -= 1
            continue

        pick_term(flagged, unflagged, branch, depth, picked)
        next_standing = standings[depth + 1]
        for term in range(term_count):
            next_standing[term] = standing[term]
        next_standing[picked] = _TAKEN
        standing[picked] = _DECLINED
        work += running * (_RECOUNT_WORK + len(unflagged.worth) // 3)
        if _take_free_terms(flagged, unflagged, branch, next_standing, depth + 1):
            depth += 1
    counters[PICKED_COUNT] = depth
    return work


@in_place_kernel
def _take_free_terms(
    flagged: Bitsets, unflagged: Bitsets, branch: Branch, standing: Standings, depth: int
) -> bool:
    """Take the terms that add no unflagged, drop those that add too many, and count the rest.

    Return False if a declined term has become free: the branch that took it holds a longer answer.
    """
    flagged_left = branch.flagged_left[depth]
    unflagged_left = branch.unflagged_left[depth]
    for term in range(len(standing)):
        if standing[term] == _DROPPED or standing[term] == _TAKEN:
            continue
        added = people_among(unflagged, term, unflagged_left)
        branch.adds_unflagged[depth, term] = added
        if added > branch.unflagged_allowed[depth]:
            standing[term] = _DROPPED
        elif added == 0:
            if standing[term] == _DECLINED:
                return False
            standing[term] = _TAKEN
            branch.flagged_needed[depth] -= people_among(flagged, term, flagged_left)
            for word in range(len(flagged_left)):
                flagged_left[word] &= ~flagged.words[term, word]
    for term in range(len(standing)):
        if standing[term] == _RUNNING:
            branch.adds_flagged[depth, term] = people_among(flagged, term, flagged_left)
        else:
            branch.adds_flagged[depth, term] = 0
    return True


def even_charges(by_cell: Terms, unflagged: Integers, passes: int) -> Integers:
    """Share each cell's unflagged out among its terms, `passes` times over. Return their charges.

    However they are shared, a descriptor covers at least what its terms are charged, so it has no
    more terms than the cheapest ones that α can pay for. The more even the charges, the tighter
    that is: the most even ones give the bound of the linear relaxation.
    """
    charges = np.zeros(by_cell.cell_count, dtype=np.int64)  # This table's "cells" are the terms.
    _charge_the_cheapest(by_cell.starts, by_cell.members, unflagged, passes, charges)
    return charges


@in_place_kernel
def _charge_the_cheapest(
    starts: Integers, terms: Indices, unflagged: Integers, passes: int, charges: Integers
) -> None:
    for _ in range(passes):
        for cell in range(len(unflagged)):
            cheapest = NO_TERM
            for place in range(starts[cell], starts[cell + 1]):
                if cheapest < 0 or charges[terms[place]] < charges[cheapest]:
                    cheapest = terms[place]
            if cheapest >= 0:
                charges[cheapest] += unflagged[cell]
