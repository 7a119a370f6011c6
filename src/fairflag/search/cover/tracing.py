"""Trace the whole frontier: a local search first, and then an exact search in each window."""

import math

import numpy as np

from fairflag.arrays import Integers
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.staircase import Staircase, slope_between
from fairflag.search.cover.window import Goal
from fairflag.search.cover.window_search import WindowSearch
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

# A narrow window's one slope fits it well, and so prunes well. But each is a search of its own.
_MOST_WINDOWS = 24
_FEWEST_POINTS_IN_WINDOW = 8
# Each window under way holds several copies of the trie.
_WINDOWS_AT_ONCE = 8
# Setting a window up takes this much work for each node of the trie.
_WINDOW_WORK_PER_NODE = 10


def trace_frontier(
    terms: Terms, cost: Integers, gain: Integers, budget: int
) -> tuple[Staircase, bool]:
    """Find the greatest gain at every cost. Also say whether the budget was enough to prove it."""
    rounds = Rounds(budget, "Tracing the frontier")
    explorer = Explorer(terms, cost, gain)
    rounds.finish(explorer)
    complete = search_windows(terms, cost, gain, explorer.staircase, rounds)
    # Exploring the new points drops their idle terms. That gets a budget of its own.
    rounds.budget += budget // 4
    rounds.finish(explorer)
    return explorer.staircase, complete


def search_windows(
    terms: Terms, cost: Integers, gain: Integers, staircase: Staircase, rounds: Rounds
) -> bool:
    """Improve the staircase, and return whether every window was finished."""
    hull = staircase.hull()
    waiting = _cut_into_windows(staircase)
    active: dict[tuple[int, int], WindowSearch] = {}
    while (waiting or active) and not rounds.exhausted and not staircase.full:
        while waiting and len(active) < _WINDOWS_AT_ONCE and not rounds.exhausted:
            low, high = waiting.pop(0)
            slope = slope_between(hull, low, high)
            active[low, high] = WindowSearch(terms.trie, cost, gain, slope, Goal.FRONTIER)
            rounds.spent += _WINDOW_WORK_PER_NODE * len(terms.trie.parent)

        for (low, high), search in active.items():
            search.aim_above(staircase, low, high)
        rounds.run(list(active.values()))

        found = [search.take_found() for search in active.values()]
        chosen, costs, gains = zip(*found, strict=True)
        staircase.add(np.concatenate(chosen), np.concatenate(costs), np.concatenate(gains))
        rounds.spent += staircase.work_to_add
        active = {window: search for window, search in active.items() if not search.finished}
    return not waiting and not active


def _cut_into_windows(staircase: Staircase) -> list[tuple[int, int]]:
    """The lowest and the highest cost of stretches that have about as many points each."""
    points_each = max(math.ceil(len(staircase) / _MOST_WINDOWS), _FEWEST_POINTS_IN_WINDOW)
    lows = staircase.cost[::points_each].tolist()
    highs = [low - 1 for low in lows[1:]] + [int(staircase.cost[-1])]
    return list(zip(lows, highs, strict=True))
