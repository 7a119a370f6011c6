"""Trace the whole frontier: a local search first, and then an exact search in each window."""

import numpy as np

from fairflag.arrays import Integers
from fairflag.search.branching import FRONTIER
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.windows import WindowSearch, slope_between
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

_WINDOWS, _WINDOWS_AT_ONCE = 24, 8
_SET_UP_COST = 10  # For each node of a window's trie, in the budget's units.


def trace_frontier(
    terms: Terms, cost: Integers, gain: Integers, budget: int
) -> tuple[Staircase, bool]:
    """Find the greatest gain at every cost. Also say whether the budget was enough to prove it."""
    rounds, explorer = Rounds(budget, "Tracing the frontier"), Explorer(terms, cost, gain)
    rounds.finish(explorer)
    complete = search_windows(terms, cost, gain, explorer.staircase, rounds)
    rounds.budget += budget // 4
    rounds.finish(explorer)  # This drops the idle terms of the new points.
    return explorer.staircase, complete


def _windows(staircase: Staircase) -> list[tuple[int, int]]:
    """Stretches of cost with about as many points in each."""
    lows = staircase.cost[:: max(8, -(-len(staircase) // _WINDOWS))].tolist()
    return list(zip(lows, [low - 1 for low in lows[1:]] + [int(staircase.cost[-1])], strict=True))


def search_windows(
    terms: Terms, cost: Integers, gain: Integers, staircase: Staircase, rounds: Rounds
) -> bool:
    """Improve the staircase, and return whether every window was finished."""
    waiting, hull = _windows(staircase), staircase.hull()
    active: dict[tuple[int, int], WindowSearch] = {}
    while (waiting or active) and not rounds.exhausted and not staircase.full:
        while waiting and len(active) < _WINDOWS_AT_ONCE and not rounds.exhausted:
            window = waiting.pop(0)
            slope = slope_between(hull, *window)
            active[window] = WindowSearch(terms.trie, cost, gain, slope, FRONTIER)
            rounds.spent += _SET_UP_COST * len(terms.trie.parent)
        for window, search in active.items():
            search.aim_above(staircase, *window)
        rounds.run(list(active.values()))
        found = [search.take_found() for search in active.values()]
        staircase.add(*map(np.concatenate, zip(*found, strict=True)))
        rounds.spent += staircase.chosen.size // 8
        active = {window: search for window, search in active.items() if not search.finished}
    return not waiting and not active
