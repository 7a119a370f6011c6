"""A quick, unproved frontier: add or drop one term at a time, from every point worth keeping."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import inner, kernel
from fairflag.search.cover.staircase import MOST_ENTRIES, Staircase, undominated
from fairflag.search.trie import Terms

_MOVES_AT_ONCE = 20_000


class _Walker(NamedTuple):
    """One descriptor, and what switching each term would do.

    `change[t]` is the cells, cost and gain that term `t` would take out of the box, or put back if
    it is chosen. The last row is the box itself.
    """

    starts: Integers
    members: Indices
    cell_starts: Integers
    cell_terms: Indices
    cost: Integers
    gain: Integers
    chosen: Mask
    blockers: Indices  # For each cell, how many chosen terms hold it,
    blocker_sum: Indices  # and the exclusive or of their numbers, which names a lone one.
    change: Integers


class Explorer:
    """Improves a staircase by local search, as a resumable search."""

    def __init__(self, terms: Terms, cost: Integers, gain: Integers) -> None:
        by_cell, counts = terms.by_cell, (np.ones_like(cost), cost, gain)
        change = np.stack([np.append(terms.sums(each), each.sum()) for each in counts], axis=1)
        blockers, blocker_sum = np.zeros((2, len(cost)), dtype=np.int32)
        nothing = np.zeros(terms.total, dtype=np.bool_)
        lists = terms.starts, terms.members, by_cell.starts, by_cell.members
        self._walker = _Walker(*lists, cost, gain, nothing.copy(), blockers, blocker_sum, change)
        uncovered = np.diff(by_cell.starts) == 0
        self.staircase = Staircase(
            np.stack([nothing, ~nothing]),
            np.array([cost.sum(), cost @ uncovered]),
            np.array([gain.sum(), gain @ uncovered]),
        )
        self._peeling = True

    @property
    def finished(self) -> bool:
        return not self._peeling and (self.staircase.full or bool(self.staircase.explored.all()))

    def run(self, work: int) -> int:
        done = 0
        while done < work and not self.finished:
            done += self._peel(work - done) if self._peeling else self._sweep(work - done)
        return done

    def _peel(self, work: int) -> int:
        """Lay a first path of points across the frontier."""
        before = self._walker.chosen.copy()
        path = np.empty((min(len(before), 500) + 1, 3), dtype=np.int64)
        done, steps = _peel(self._walker, path, work)
        step_of_term = np.where(before, -1, steps)
        step_of_term[path[:steps, 0]] = np.arange(steps)
        kept = np.arange(steps)[:: -(1 + len(before) ** 2 // MOST_ENTRIES)]
        self.staircase.add(step_of_term <= kept[:, None], *path[kept, 1:].T)
        self._peeling = steps > 0
        return done + self.staircase.chosen.size // 8

    def _sweep(self, work: int) -> int:
        stairs = self.staircase
        moves = np.empty((_MOVES_AT_ONCE + len(self._walker.chosen), 4), dtype=np.int64)
        points = stairs.chosen, stairs.cost, stairs.gain, stairs.explored
        done, count = _sweep(self._walker, points, moves, work)
        point, term, cost, gain = moves[undominated(*moves[:count, 2:].T)].T
        chosen = stairs.chosen[point]
        chosen[np.arange(len(term)), term] ^= True
        stairs.add(chosen, cost, gain)
        return done + 40 * (count + len(stairs)) + stairs.chosen.size // 8


@inner
def _switch(walker: _Walker, term: int) -> int:
    """Choose a term, or drop it. Return the work done."""
    change, blockers, blocker_sum = walker.change, walker.blockers, walker.blocker_sum
    step = -1 if walker.chosen[term] else 1
    walker.chosen[term] = step > 0
    work = 0
    for cell in walker.members[walker.starts[term] : walker.starts[term + 1]]:
        others = blockers[cell] - (step < 0)
        other = blocker_sum[cell] ^ (term if step < 0 else 0)
        blockers[cell] += step
        blocker_sum[cell] ^= term
        work += 2
        if others > 1:
            continue
        cost, gain = step * walker.cost[cell], step * walker.gain[cell]
        row = other if others == 1 else len(change) - 1
        change[row, 0] -= step
        change[row, 1] -= cost
        change[row, 2] -= gain
        if others == 0:
            for place in range(walker.cell_starts[cell], walker.cell_starts[cell + 1]):
                row = walker.cell_terms[place]
                work += 2
                if row != term:
                    change[row, 0] -= step
                    change[row, 1] -= cost
                    change[row, 2] -= gain
    return work


@kernel
def _peel(walker: _Walker, path: Integers, budget: int) -> tuple[int, int]:
    """Keep choosing the term with the highest flag rate among those not yet covered."""
    change, work, steps = walker.change, 0, 0
    while work < budget and steps < len(path):
        best, best_rate = -1, 0.0
        for term in range(len(walker.chosen)):
            rate = change[term, 1] / (change[term, 2] + 0.5)
            if not walker.chosen[term] and rate > best_rate:
                best, best_rate = term, rate
        if best < 0:
            break
        work += _switch(walker, best) + len(walker.chosen)
        path[steps, 0], path[steps, 1], path[steps, 2] = best, change[-1, 1], change[-1, 2]
        steps += 1
    return work, steps


@kernel
def _sweep(
    walker: _Walker, points: tuple[Mask, Integers, Integers, Mask], moves: Integers, budget: int
) -> tuple[int, int]:
    """Visit unexplored points, drop their idle terms, and list the switches that beat a point."""
    chosen, cost, gain, explored = points
    change, terms, work, count = walker.change, len(walker.chosen), 0, 0
    for point in range(len(cost)):
        if work >= budget or count + terms > len(moves):
            break
        if explored[point]:
            continue
        explored[point] = True
        for wanted in (True, False):  # Choosing first keeps the box small, which is less work.
            for term in range(terms):
                if chosen[point, term] == wanted and walker.chosen[term] != wanted:
                    work += _switch(walker, term)
        for term in range(terms):
            if chosen[point, term] and change[term, 0] == 0:
                chosen[point, term] = False
                work += _switch(walker, term)
        for term in range(terms):
            sign = 1 if chosen[point, term] else -1
            new_cost = cost[point] + sign * change[term, 1]
            new_gain = gain[point] + sign * change[term, 2]
            low, span = 0, len(cost)
            while span > 1:
                low += span // 2 * (cost[low + span // 2] <= new_cost)
                span -= span // 2
            if new_gain > gain[low] or new_cost < cost[low]:
                moves[count, 0], moves[count, 1] = point, term
                moves[count, 2], moves[count, 3] = new_cost, new_gain
                count += 1
        work += 12 * terms
    return work, count
