"""Branch and bound for the box whose cells' weights have the greatest sum.

The bound lets every node of the trie decide for itself whether its term is allowed:
``reach[node] = weight[node] + sum(max(0, reach[child]))``. A real box must decide all the nodes of
a term alike, so it weighs no more than ``reach[root]``, and exactly that once all are settled.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.search.runtime import kernel
from fairflag.search.trie import Integers, Trie

OPEN, REFUSED, ALLOWED = 0, 1, 2
_LEVEL, _BAR, _FOUND = 0, 1, 2
_STEP_COST = 12  # What a branch costs besides its nodes, in visits of a node.


class Ranges(NamedTuple):
    """For each term of an ordered attribute, the terms just below and above it; otherwise -1."""

    below: Integers
    above: Integers


class _State(NamedTuple):
    reach: Integers
    choice: Integers
    untried: Integers
    best: Integers
    registers: Integers


class HeaviestBox:
    """A resumable search for boxes that weigh more than `bar`."""

    def __init__(self, trie: Trie, ranges: Ranges, weights: Integers, bar: int) -> None:
        terms = len(trie.first) - 1
        self._trie, self._ranges = trie, ranges
        choice, untried, best = np.zeros((3, terms), dtype=np.int64)
        self._state = _State(weights, choice, untried, best, np.array([terms - 1, bar, 0]))
        _relax(trie.parent, weights)

    @property
    def finished(self) -> bool:
        return bool(self._state.registers[_LEVEL] == len(self._state.choice))

    def run(self, work: int) -> int:
        """Search on for about this much work, and return how much was done."""
        return _search(self._trie.first, self._trie.parent, self._ranges, self._state, work)

    def take_box(self) -> NDArray[np.bool_] | None:
        """The allowed terms of the heaviest box, if one was found since the last call."""
        found, self._state.registers[_FOUND] = self._state.registers[_FOUND], 0
        return np.equal(self._state.best, ALLOWED) if found else None


@kernel
def _relax(parent: NDArray[np.uint32], reach: Integers) -> None:
    for node in range(len(parent) - 1, 0, -1):
        reach[parent[node]] += max(reach[node], 0)


@kernel
def _search(
    first: Integers, parent: NDArray[np.uint32], ranges: Ranges, state: _State, budget: int
) -> int:
    reach, choice, untried, best, registers = state
    below, above = ranges
    level, work = registers[_LEVEL], 0
    while level < len(choice) and work < budget:
        start, stop = first[level], first[level + 1]
        work += stop - start + _STEP_COST
        old = choice[level]
        if old != OPEN:
            new, untried[level] = untried[level], OPEN
        elif below[level] >= 0 or above[level] >= 0:
            new, untried[level] = _range_choices(below, above, choice, level)
        else:
            new, untried[level] = _free_choices(parent, reach, start, stop)
        _resettle(parent, reach, start, stop, old, new)
        choice[level] = new
        if new == OPEN:
            level += 1
        elif reach[0] > registers[_BAR]:
            if level > 0:
                level -= 1
            else:
                registers[_BAR], registers[_FOUND] = reach[0], 1
                for term in range(len(choice)):
                    best[term] = choice[term]
    registers[_LEVEL] = level
    return work


@kernel
def _free_choices(
    parent: NDArray[np.uint32], reach: Integers, start: int, stop: int
) -> tuple[int, int]:
    """The choices worth trying. One will do if it is no worse whatever the open terms become."""
    certain = gains = losses = 0
    for node in range(start, stop):
        weight = reach[node]
        if parent[node] == 0:
            certain = weight
        else:
            gains += max(weight, 0)
            losses += min(weight, 0)
    if certain + losses >= 0:
        return ALLOWED, OPEN
    if certain + gains <= 0:
        return REFUSED, OPEN
    return (ALLOWED, REFUSED) if certain + gains + losses > 0 else (REFUSED, ALLOWED)


@kernel
def _range_choices(
    below: Integers, above: Integers, choice: Integers, term: int
) -> tuple[int, int]:
    """The choices that keep the allowed values of an ordered attribute next to each other."""
    sides_allowed = 0
    for neighbour in (below, above):
        other, cut_off = neighbour[term], False
        while other >= 0 and choice[other] != ALLOWED:
            cut_off |= choice[other] == REFUSED
            other = neighbour[other]
        if other >= 0 and cut_off:
            return REFUSED, OPEN
        sides_allowed += other >= 0
    return ALLOWED, (OPEN if sides_allowed == 2 else REFUSED)


@kernel
def _resettle(
    parent: NDArray[np.uint32], reach: Integers, start: int, stop: int, old: int, new: int
) -> None:
    """Change the choice for one term's leaves, and carry the difference up to the root."""
    of_gain = np.int64(new != REFUSED) - np.int64(old != REFUSED)
    of_loss = np.int64(new == ALLOWED) - np.int64(old == ALLOWED)
    at_root = 0
    for leaf in range(start, stop):
        change = reach[leaf] * (of_gain if reach[leaf] > 0 else of_loss)
        node = parent[leaf]
        while change != 0 and node != 0:
            before = reach[node]
            reach[node] = before + change
            change = max(before + change, 0) - max(before, 0)
            node = parent[node]
        at_root += change
    reach[0] += at_root
