"""Search for the shortest or the longest descriptor, over bitsets.

The box search settles terms in a fixed order, which suits attributes that share people out among
their values. This one picks the most telling term afresh at each branch, which suits short
descriptors and the sparse binary columns of set cover.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Integers, Mask
from fairflag.kernels import inner, kernel
from fairflag.search.bits import bit_count
from fairflag.search.cover.bitsets import Bitsets

DEEPEST = 256
MOST_TERMS_FOR_LONGEST = 2_500  # Its tables are square.
_DEPTH, _LIMIT, _FOUND, _RECORD = range(4)
_DROPPED, _RUNNING, _DECLINED, _TAKEN = range(4)  # A term's standing, in the longest search.
_LEVELS = 4  # Cells are told apart by whether 1, 2, 3 or more terms could cover them.


class Wanted(NamedTuple):
    """A descriptor that covers `to_shed` of the flagged, and at most `to_spare` unflagged."""

    flagged: Bitsets
    unflagged: Bitsets
    to_shed: int
    to_spare: int


class _State(NamedTuple):
    """Row `d` of each table describes the descriptor made of ``picked[:d]``."""

    flagged_left: Integers  # Bitsets of those not covered.
    unflagged_left: Integers
    shed: Integers  # The flagged that each term would add, or 0 if it is out of the running.
    lost: Integers  # The unflagged that it would add.
    to_shed: Integers
    to_spare: Integers
    picked: Integers
    best: Mask
    options: Integers
    largest: Integers
    registers: Integers


class _BitsetSearch:
    def __init__(self, wanted: Wanted, limit: int) -> None:
        flagged, unflagged, to_shed, to_spare = wanted
        terms, depths = len(flagged.words), limit + 1
        self._bitsets = flagged, unflagged
        self._state = _State(
            flagged_left=np.full((depths, len(flagged.worth)), -1),
            unflagged_left=np.full((depths, len(unflagged.worth)), -1),
            shed=np.zeros((depths, terms), dtype=np.int64),
            lost=np.zeros((depths, terms), dtype=np.int64),
            to_shed=np.full(depths, to_shed),
            to_spare=np.full(depths, to_spare),
            picked=np.zeros(depths, dtype=np.int64),
            best=np.zeros(terms, dtype=np.bool_),
            options=np.zeros((_LEVELS + 1, len(flagged.worth)), dtype=np.int64),
            largest=np.zeros(depths + 1, dtype=np.int64),
            registers=np.array([0, limit, 0, -1]),
        )

    @property
    def finished(self) -> bool:
        """Whether it is proved that no more descriptors are to be found."""
        return bool(self._state.registers[_DEPTH] < 0)

    def take_found(self) -> Mask:
        """The best descriptor found since the last call, as a table of one row or none."""
        rows, self._state.registers[_FOUND] = self._state.registers[_FOUND], 0
        return self._state.best[None][:rows].copy()


class LongestSearch(_BitsetSearch):
    """A resumable search for ever longer descriptors. It does best where α is barely enough."""

    def __init__(self, wanted: Wanted) -> None:
        super().__init__(wanted, terms := len(wanted.flagged.words))
        self._standing = np.full((terms + 1, terms), _RUNNING, dtype=np.int8)
        _take_free_terms(*self._bitsets, self._state, self._standing[0], 0)

    def beat(self, record: int) -> None:
        self._state.registers[_RECORD] = record

    def run(self, work: int) -> int:
        return _search_longest(*self._bitsets, self._state, self._standing, work)


class CoverSearch(_BitsetSearch):
    """A resumable search for ever shorter descriptors, of at most `limit` terms."""

    def __init__(self, wanted: Wanted, limit: int) -> None:
        super().__init__(wanted, limit)
        self._state.shed[0] = 1
        _weigh(*self._bitsets, self._state, 0)

    @property
    def limit(self) -> int:
        return int(self._state.registers[_LIMIT])

    def tighten(self, limit: int) -> None:
        self._state.registers[_LIMIT] = min(limit, self.limit)

    def run(self, work: int) -> int:
        return _search(*self._bitsets, self._state, work)


@inner
def _people(words: Integers, among: Integers, worth: Integers) -> int:
    """Count the people in both bitsets."""
    total = 0
    for word in range(len(worth)):
        total += worth[word] * bit_count(words[word] & among[word])
    return total


@kernel
def _search(flagged: Bitsets, unflagged: Bitsets, state: _State, budget: int) -> int:
    registers, picked = state.registers, state.picked
    depth, work = registers[_DEPTH], 0
    while depth >= 0 and work < budget:
        term = -1
        work += state.shed.shape[1]
        if state.to_shed[depth] <= 0 and depth <= registers[_LIMIT]:
            registers[_FOUND], registers[_LIMIT] = 1, depth - 1
            state.best[:] = False
            for place in range(depth):
                state.best[picked[place]] = True
        elif _enough_terms_left(state, depth):
            term = _next_term(flagged, state, depth)
            work += state.shed.shape[1] * (4 + len(flagged.worth))
        if term < 0:
            depth -= 1
            continue
        _pick(flagged, unflagged, state, depth, term)
        depth += 1
        work += _weigh(flagged, unflagged, state, depth)
    registers[_DEPTH] = depth
    return work


@inner
def _pick(flagged: Bitsets, unflagged: Bitsets, state: _State, depth: int, term: int) -> None:
    """Start the next row with a term added. The branches that follow at this depth lack it."""
    state.picked[depth] = term
    state.to_shed[depth + 1] = state.to_shed[depth] - state.shed[depth, term]
    state.to_spare[depth + 1] = state.to_spare[depth] - state.lost[depth, term]
    state.shed[depth, term] = 0
    for bits, left in ((flagged, state.flagged_left), (unflagged, state.unflagged_left)):
        for word in range(left.shape[1]):
            left[depth + 1, word] = left[depth, word] & ~bits.words[term, word]


@kernel
def _search_longest(
    flagged: Bitsets, unflagged: Bitsets, state: _State, standing: NDArray[np.int8], budget: int
) -> int:
    registers, terms = state.registers, standing.shape[1]
    depth, work = registers[_DEPTH], 0
    while depth >= 0 and work < budget:
        now, lost, taken, running, term = standing[depth], state.lost[depth], 0, 0, -1
        for other in range(terms):
            taken += now[other] == _TAKEN
            if now[other] == _RUNNING:
                running += 1
                term = other if term < 0 or lost[other] > lost[term] else term
        if state.to_shed[depth] <= 0 and taken > registers[_RECORD]:
            registers[_FOUND], registers[_RECORD] = 1, taken
            for other in range(terms):
                state.best[other] = now[other] == _TAKEN
        if taken + running <= registers[_RECORD]:
            term = -1
        elif state.to_shed[depth] > 0:
            term = _next_term(flagged, state, depth)
        work += 2 * terms + running * len(flagged.worth)
        if term < 0:
            depth -= 1
            continue
        _pick(flagged, unflagged, state, depth, term)
        for other in range(terms):
            standing[depth + 1, other] = now[other]
        now[term], standing[depth + 1, term] = _DECLINED, _TAKEN
        work += running * (8 + len(unflagged.worth) // 3)
        depth += _take_free_terms(flagged, unflagged, state, standing[depth + 1], depth + 1)
    registers[_DEPTH] = depth
    return work


@kernel
def _take_free_terms(
    flagged: Bitsets, unflagged: Bitsets, state: _State, now: NDArray[np.int8], depth: int
) -> bool:
    """Take the terms that add no unflagged, drop those that add too many, and weigh the rest.

    Return False if a declined term has become free: the branch that took it holds a longer answer.
    """
    left, shed, lost = state.flagged_left[depth], state.shed[depth], state.lost[depth]
    for term in range(len(now)):
        if now[term] in (_DROPPED, _TAKEN):
            continue
        lost[term] = _people(unflagged.words[term], state.unflagged_left[depth], unflagged.worth)
        if lost[term] > state.to_spare[depth]:
            now[term] = _DROPPED
        elif lost[term] == 0:
            if now[term] == _DECLINED:
                return False
            now[term] = _TAKEN
            state.to_shed[depth] -= _people(flagged.words[term], left, flagged.worth)
            for word in range(len(left)):
                left[word] &= ~flagged.words[term, word]
    for term in range(len(now)):
        running = now[term] == _RUNNING
        shed[term] = _people(flagged.words[term], left, flagged.worth) if running else 0
    return True


@kernel
def _weigh(flagged: Bitsets, unflagged: Bitsets, state: _State, depth: int) -> int:
    """Work out what each term still in the running would add. Return the work done."""
    shed, lost, work = state.shed[depth], state.lost[depth], 0
    if state.to_shed[depth] <= 0 or depth >= state.registers[_LIMIT]:
        return work
    before = state.shed[max(depth - 1, 0)]
    left = state.flagged_left[depth]
    for term in range(len(shed)):
        if before[term]:
            shed[term] = _people(flagged.words[term], left, flagged.worth)
            work += 4 + len(left) // 3
        else:
            shed[term] = 0
    work += _strike_outdone(unflagged, state, depth) if depth > 0 else 0
    if _enough_terms_left(state, depth):
        left = state.unflagged_left[depth]
        for term in range(len(shed)):
            if shed[term]:
                lost[term] = _people(unflagged.words[term], left, unflagged.worth)
                shed[term] *= lost[term] <= state.to_spare[depth]
                work += 4 + len(left) // 3
    return work


@inner
def _strike_outdone(unflagged: Bitsets, state: _State, depth: int) -> int:
    """Take out of the branches that follow each term that the one just picked could replace.

    It can if it covers all the flagged that the other would add, and no unflagged besides the
    other's. Return the work done.
    """
    shed_before, lost_before = state.shed[depth - 1], state.lost[depth - 1]
    left, lost_by_pick, work = state.unflagged_left[depth], lost_before[state.picked[depth - 1]], 0
    for term in range(len(shed_before)):
        if shed_before[term] and not state.shed[depth, term]:
            work += 4 + len(left) // 3
            together = lost_by_pick + _people(unflagged.words[term], left, unflagged.worth)
            shed_before[term] *= together > lost_before[term]
    return work


@inner
def _enough_terms_left(state: _State, depth: int) -> bool:
    """Whether the terms that add most could cover enough, if they did not overlap."""
    slots, largest, count = state.registers[_LIMIT] - depth, state.largest, 0
    if slots <= 0:
        return False
    for amount in state.shed[depth]:
        if amount == 0:
            continue
        hole = count
        while hole > 0 and largest[hole - 1] < amount:
            largest[hole] = largest[hole - 1]
            hole -= 1
        largest[hole], count = amount, min(count + 1, slots)
    total = 0
    for place in range(count):
        total += largest[place]
    return bool(total >= state.to_shed[depth])


@inner
def _next_term(flagged: Bitsets, state: _State, depth: int) -> int:
    """The term to branch on, or -1 if this branch cannot succeed."""
    shed, options, left = state.shed[depth], state.options, state.flagged_left[depth]
    # options[k] becomes the cells that more than k terms could cover.
    options.fill(0)
    best = 0
    for term in range(len(shed)):
        best = term if shed[term] > shed[best] else best
        for word in range(len(left) if shed[term] else 0):
            bits = flagged.words[term, word] & left[word]
            for level in range(_LEVELS - 1, 0, -1):
                options[level, word] |= options[level - 1, word] & bits
            options[0, word] |= bits
    slack = _people(options[0], left, flagged.worth) - state.to_shed[depth]
    if slack < 0:
        return -1
    if slack >= _LEVELS:
        return best
    needed, for_rarest = _cells_apart(flagged.words, shed, options)
    return for_rarest if depth + needed - slack <= state.registers[_LIMIT] else -1


@inner
def _cells_apart(words: Integers, shed: Integers, options: Integers) -> tuple[int, int]:
    """Count cells of which no term covers two, rarest first, and name the first one's best term."""
    touched, count, best = options[_LEVELS], 0, -1
    for level in range(_LEVELS):
        for word in range(len(touched)):
            rare = options[level, word] & ~(options[level + 1, word] if level + 1 < _LEVELS else 0)
            while rare & ~touched[word] != 0:
                apart, count = rare & ~touched[word], count + 1
                for term in range(len(shed)):
                    if shed[term] != 0 and words[term, word] & apart & -apart != 0:
                        if count == 1 and (best < 0 or shed[term] > shed[best]):
                            best = term
                        for other in range(len(touched)):
                            touched[other] |= words[term, other]
    return count, best
