"""Exact searches over one stretch of the frontier, or for one setting of α and β."""

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.search import branching
from fairflag.search.cover.staircase import Staircase
from fairflag.search.trie import Trie

_FOUND_AT_ONCE = 128


class WindowSearch:
    """A resumable search for the boxes that beat some steps.

    `slope` is the gain that one unit of cost is worth. Any slope gives the right answer, and that
    of the frontier near the steps gives it soonest.
    """

    def __init__(self, trie: Trie, cost: Integers, gain: Integers, slope: float, goal: int) -> None:
        terms, nodes = len(trie.first) - 1, len(trie.parent)
        per_gain = max(1, int(2**61 / (int(gain.sum()) + slope * int(cost.sum()) + slope + 2)))
        per_cost = max(1, int(per_gain * slope))
        cost, gain = trie.gather(cost), trie.gather(gain)
        reach = per_gain * gain - per_cost * cost
        branching.relax(trie.parent, reach)
        registers = np.zeros(branching.REGISTERS, dtype=np.int64)
        registers[branching.LEVEL] = terms - 1
        self._trie = trie
        self._window = branching.Window(
            goal=goal,
            per_gain=per_gain,
            per_cost=per_cost,
            reach=reach,
            cost=cost,
            gain=gain,
            choice=np.zeros(terms, dtype=np.int64),
            untried=np.zeros(terms, dtype=np.int64),
            step_cost=np.zeros(2, dtype=np.int64),
            step_gain=np.zeros(2, dtype=np.int64),
            found=np.empty((1 if goal == branching.ANY else _FOUND_AT_ONCE, terms), dtype=np.bool_),
            found_counts=np.empty((_FOUND_AT_ONCE, 2), dtype=np.int64),
            scratch=np.empty((4, max(nodes, terms) + 1), dtype=np.int64),
            registers=registers,
        )

    @property
    def finished(self) -> bool:
        return bool(self._window.registers[branching.LEVEL] == len(self._window.choice))

    def aim_above(self, staircase: Staircase, low: int, high: int) -> None:
        """Want any box that improves the staircase at a cost from `low` to `high`."""
        inner = staircase.cost[(staircase.cost > low) & (staircase.cost <= high)]
        cost = np.concatenate([[low], inner])
        self._set_steps(np.append(cost, high + 1), staircase.gain_at(cost))

    def aim_at(self, most_cost: int, least_gain: int, record: int) -> None:
        """Want any box within both limits, with a number of refused terms that beats `record`."""
        self._set_steps(np.array([0, most_cost + 1]), np.array([least_gain - 1]))
        self._window.registers[branching.RECORD] = record

    def _set_steps(self, cost: Integers, gain: Integers) -> None:
        step_cost, step_gain = np.zeros((2, len(cost) + _FOUND_AT_ONCE), dtype=np.int64)
        step_cost[: len(cost)], step_gain[: len(gain)] = cost, gain
        self._window = self._window._replace(step_cost=step_cost, step_gain=step_gain)
        self._window.registers[branching.STEPS] = len(gain)

    def run(self, work: int) -> int:
        return branching.search_window(self._trie.first, self._trie.parent, self._window, work)

    def take_found(self) -> tuple[Mask, Integers, Integers]:
        """The refused terms, cost and gain of each box found since the last call."""
        window = self._window
        count, window.registers[branching.FOUND] = window.registers[branching.FOUND], 0
        cost, gain = window.found_counts[:count].T.copy()
        return window.found[:count].copy(), cost, gain


def slope_between(hull: tuple[Integers, Integers], low: int, high: int) -> float:
    """The slope of the frontier's hull over a stretch of costs."""
    cost, gain = hull
    if high <= cost[0]:
        return float(gain[-1] + 1)  # Nothing is worth any cost here.
    left, right = np.interp([low - 1, high], cost, gain)
    return float(right - left) / (high - max(low - 1, int(cost[0])))
