"""Search for the box whose cells' weights have the greatest sum."""

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.search import branching
from fairflag.search.trie import Trie


def neighbours_of(sizes: Indices, ordered: Indices, order: Integers) -> Integers:
    """Link the neighbouring values of each ordered attribute, once its terms are put in `order`."""
    level = np.argsort(order)
    below, above = neighbours = np.full((2, len(order)), -1)
    for offset, count in zip(np.cumsum(sizes) - sizes, ordered, strict=True):
        if count > 2:  # Every subset of two values is a range.
            run = level[offset : offset + count]
            below[run[1:]], above[run[:-1]] = run[:-1], run[1:]
    return neighbours


class HeaviestBox:
    """A resumable search for boxes that weigh more than `bar`. It takes over the `weights`."""

    def __init__(self, trie: Trie, neighbours: Integers, weights: Integers, bar: int) -> None:
        terms = len(trie.first) - 1
        self._trie = trie
        choice, untried, best = np.zeros((3, terms), dtype=np.int64)
        self._registers = registers = np.zeros(branching.REGISTERS, dtype=np.int64)
        registers[[branching.LEVEL, branching.BAR]] = terms - 1, bar
        self._state = branching.Heaviest(neighbours, weights, choice, untried, best, registers)
        branching.relax(trie.parent, weights)

    @property
    def finished(self) -> bool:
        return bool(self._registers[branching.LEVEL] == len(self._state.choice))

    def run(self, work: int) -> int:
        return branching.search_heaviest(self._trie.first, self._trie.parent, self._state, work)

    def take_box(self) -> Mask | None:
        """The allowed terms of the heaviest box, if one was found since the last call."""
        found, self._registers[branching.FOUND] = self._registers[branching.FOUND], 0
        return np.asarray(self._state.best == branching.ALLOWED) if found else None
