"""Search for the descriptor with the fewest terms, as a set cover is searched."""

from fairflag.arrays import Integers
from fairflag.kernels import in_place_kernel, inlined, inner
from fairflag.search.cover.bitsets import Bitsets, people_among
from fairflag.search.cover.covering import (
    HAS_FOUND,
    NO_TERM,
    PICKED_COUNT,
    SIZE_LIMIT,
    BitsetSearch,
    Branch,
    Wanted,
    next_term,
    pick_term,
)

GREATEST_SIZE_LIMIT = 256
"""Each term allowed takes a row of every table, and longer descriptors suit the box search."""

# What looking at one term costs besides its words.
_TERM_WORK = 4


class ShortestSearch(BitsetSearch):
    """A resumable search for ever shorter descriptors, of at most `limit` terms."""

    def __init__(self, wanted: Wanted, limit: int) -> None:
        super().__init__(wanted, limit)
        self._branch.adds_flagged[0] = 1  # Every term starts in the running.
        _count_additions(self._flagged, self._unflagged, self._branch, 0)

    @property
    def limit(self) -> int:
        return int(self._branch.counters[SIZE_LIMIT])

    def tighten(self, limit: int) -> None:
        self._branch.counters[SIZE_LIMIT] = min(limit, self.limit)

    def run(self, work: int) -> int:
        return _search_shortest(self._flagged, self._unflagged, self._branch, work)


@in_place_kernel
def _search_shortest(flagged: Bitsets, unflagged: Bitsets, branch: Branch, budget: int) -> int:
    """Find descriptors within the limit, lowering it below each. Return the work done."""
    counters = branch.counters
    term_count = len(branch.best)
    depth = counters[PICKED_COUNT]
    work = 0
    while depth >= 0 and work < budget:
        work += term_count
        term = NO_TERM
        if branch.flagged_needed[depth] <= 0 and depth <= counters[SIZE_LIMIT]:
            counters[HAS_FOUND] = True
            counters[SIZE_LIMIT] = depth - 1
            branch.best[:] = False
            for place in range(depth):
                branch.best[branch.picked[place]] = True
        elif _enough_terms_left(branch, depth):
            term = next_term(flagged, branch, depth)
            work += term_count * (_TERM_WORK + len(flagged.worth))
        if term == NO_TERM:
            depth -= 1
            continue
        pick_term(flagged, unflagged, branch, depth, term)
        depth += 1
        work += _count_additions(flagged, unflagged, branch, depth)
    counters[PICKED_COUNT] = depth
    return work


@inlined
def _counting_work(bitset: Integers) -> int:
    """The work of counting one term's people, of whose words about three take a unit."""
    return _TERM_WORK + len(bitset) // 3


@in_place_kernel
def _count_additions(flagged: Bitsets, unflagged: Bitsets, branch: Branch, depth: int) -> int:
    """Work out what each term still in the running would add. Return the work done."""
    if branch.flagged_needed[depth] <= 0 or depth >= branch.counters[SIZE_LIMIT]:
        return 0
    work = 0
    adds_flagged = branch.adds_flagged[depth]
    added_before = branch.adds_flagged[max(depth - 1, 0)]
    flagged_left = branch.flagged_left[depth]
    for term in range(len(adds_flagged)):
        if added_before[term]:
            adds_flagged[term] = people_among(flagged, term, flagged_left)
            work += _counting_work(flagged_left)
        else:
            adds_flagged[term] = 0
    if depth > 0:
        work += _strike_dominated(unflagged, branch, depth)
    if not _enough_terms_left(branch, depth):
        return work

    unflagged_left = branch.unflagged_left[depth]
    for term in range(len(adds_flagged)):
        if adds_flagged[term]:
            added = people_among(unflagged, term, unflagged_left)
            branch.adds_unflagged[depth, term] = added
            work += _counting_work(unflagged_left)
            if added > branch.unflagged_allowed[depth]:
                adds_flagged[term] = 0
    return work


@inner
def _strike_dominated(unflagged: Bitsets, branch: Branch, depth: int) -> int:
    """Take out of the branches that follow each term that the one just picked could replace.

    It can if it covers all the flagged that the other would add, and no unflagged besides the
    other's. Return the work done.
    """
    flagged_before = branch.adds_flagged[depth - 1]
    unflagged_before = branch.adds_unflagged[depth - 1]
    added_by_pick = unflagged_before[branch.picked[depth - 1]]
    left = branch.unflagged_left[depth]
    work = 0
    for term in range(len(flagged_before)):
        if flagged_before[term] and not branch.adds_flagged[depth, term]:
            work += _counting_work(left)
            added_by_both = added_by_pick + people_among(unflagged, term, left)
            if added_by_both <= unflagged_before[term]:
                flagged_before[term] = 0
    return work


@inner
def _enough_terms_left(branch: Branch, depth: int) -> bool:
    """Whether the terms that add most could cover enough, if they did not overlap."""
    terms_left = branch.counters[SIZE_LIMIT] - depth
    if terms_left <= 0:
        return False
    largest = branch.largest  # The greatest amounts so far, falling, kept by insertion.
    count = 0
    for amount in branch.adds_flagged[depth]:
        if amount == 0:
            continue
        hole = count
        while hole > 0 and largest[hole - 1] < amount:
            largest[hole] = largest[hole - 1]
            hole -= 1
        largest[hole] = amount
        count = min(count + 1, terms_left)
    total = 0
    for place in range(count):
        total += largest[place]
    return bool(total >= branch.flagged_needed[depth])
