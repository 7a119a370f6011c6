"""Search for the box whose cells' weights have the greatest sum, by branch and bound."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import in_place_kernel, inner
from fairflag.search.branching import (
    ALLOWED,
    BRANCH_WORK,
    REFUSED,
    UNSETTLED,
    resettle,
    weights_to_reach,
)
from fairflag.search.trie import ROOT, Trie, TrieNodes

_NO_NEIGHBOUR = -1
# The places in `_BoxState.counters`: the term being settled, the weight that a box must beat, and
# whether one has done so.
_TERM, _WEIGHT_TO_BEAT, _HAS_FOUND = range(3)


class _BoxState(NamedTuple):
    """Each term's `choice`, the one still `untried`, and its choice in the `best` box."""

    neighbours: Integers
    reach: Integers
    choice: Integers
    untried: Integers
    best: Integers
    counters: Integers


def neighbours_of(sizes: Indices, ordered: Indices, order: Integers) -> Integers:
    """The terms below (row 0) and above each one of a range, once the terms are put in `order`."""
    term_of_slot = np.argsort(order)
    neighbours = np.full((2, len(order)), _NO_NEIGHBOUR)
    below, above = neighbours
    for offset, count in zip(np.cumsum(sizes) - sizes, ordered, strict=True):
        if count > 2:  # Every subset of two values is a range.
            terms = term_of_slot[offset : offset + count]
            below[terms[1:]] = terms[:-1]
            above[terms[:-1]] = terms[1:]
    return neighbours


class HeaviestBox:
    """A resumable search for boxes that weigh more than `to_beat`. It takes over the `weights`."""

    def __init__(self, trie: Trie, neighbours: Integers, weights: Integers, to_beat: int) -> None:
        weights_to_reach(trie.parent, weights)
        self._trie = trie
        self._state = _BoxState(
            neighbours=neighbours,
            reach=weights,
            choice=np.full(trie.term_count, UNSETTLED),
            untried=np.full(trie.term_count, UNSETTLED),
            best=np.full(trie.term_count, UNSETTLED),
            counters=np.array([trie.term_count - 1, to_beat, False], np.int64),
        )

    @property
    def finished(self) -> bool:
        return bool(self._state.counters[_TERM] == self._trie.term_count)

    def run(self, work: int) -> int:
        return _search_heaviest(self._trie.first, self._trie.parent, self._state, work)

    def take_box(self) -> Mask | None:
        """The allowed terms of the heaviest box, if one was found since the last call."""
        if not self._state.counters[_HAS_FOUND]:
            return None
        self._state.counters[_HAS_FOUND] = False
        return np.asarray(self._state.best == ALLOWED)


@in_place_kernel
def _search_heaviest(first: Integers, parent: TrieNodes, state: _BoxState, budget: int) -> int:
    """Find boxes that beat the weight to beat, raising it to each. Return the work done.

    The terms after `term` are settled, and those before it are not.
    """
    neighbours, reach, choice, untried, best, counters = state
    term = counters[_TERM]
    work = 0
    while term < len(choice) and work < budget:
        start = first[term]
        stop = first[term + 1]
        work += stop - start + BRANCH_WORK
        old = choice[term]
        if old != UNSETTLED:
            new = untried[term]
            untried[term] = UNSETTLED
        elif neighbours[0, term] != _NO_NEIGHBOUR or neighbours[1, term] != _NO_NEIGHBOUR:
            new, untried[term] = _range_choices(neighbours, choice, term)
        else:
            new, untried[term] = _free_choices(parent, reach, start, stop)
        resettle(parent, reach, start, stop, old, new)
        choice[term] = new

        if new == UNSETTLED:  # Both choices have been tried, so back up.
            term += 1
        elif reach[ROOT] <= counters[_WEIGHT_TO_BEAT]:
            continue  # Prune: no box below this branch is heavy enough.
        elif term > 0:
            term -= 1
        else:
            counters[_WEIGHT_TO_BEAT] = reach[ROOT]
            counters[_HAS_FOUND] = True
            for settled in range(len(choice)):
                best[settled] = choice[settled]
    counters[_TERM] = term
    return work


@inner
def _free_choices(parent: TrieNodes, reach: Integers, start: int, stop: int) -> tuple[int, int]:
    """The choices worth trying. One will do if it is no worse whatever the other terms become."""
    certain = 0  # The root's child counts whatever else is refused. The other leaves may not.
    gains = 0
    losses = 0
    for node in range(start, stop):
        weight = reach[node]
        if parent[node] == ROOT:
            certain = weight
        else:
            gains += max(weight, 0)
            losses += min(weight, 0)
    if certain + losses >= 0:
        return ALLOWED, UNSETTLED
    if certain + gains <= 0:
        return REFUSED, UNSETTLED
    if certain + gains + losses > 0:
        return ALLOWED, REFUSED
    return REFUSED, ALLOWED


@inner
def _range_choices(neighbours: Integers, choice: Integers, term: int) -> tuple[int, int]:
    """The choices that keep the allowed values of an ordered attribute next to each other."""
    sides_allowed = 0
    for side in range(2):
        # Look for the nearest allowed value on this side.
        other = neighbours[side, term]
        is_cut_off = False
        while other != _NO_NEIGHBOUR and choice[other] != ALLOWED:
            is_cut_off |= choice[other] == REFUSED
            other = neighbours[side, other]
        if other == _NO_NEIGHBOUR:
            continue
        if is_cut_off:
            return REFUSED, UNSETTLED
        sides_allowed += 1
    if sides_allowed == 2:  # Refusing it would break the range in two.
        return ALLOWED, UNSETTLED
    return ALLOWED, REFUSED
