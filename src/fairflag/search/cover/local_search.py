"""A quick, unproved frontier: add or drop one term at a time, from every point worth keeping.

This is a Pareto local search. Its first points come from a greedy path across the frontier.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import in_place_kernel, inlined, inner
from fairflag.search.cover import staircase
from fairflag.search.cover.staircase import Staircase, undominated
from fairflag.search.trie import Terms

# The staircase takes new points after so many greedy steps, or so many moves.
_STEPS_AT_ONCE = 500
_MOVES_AT_ONCE = 20_000
# The work of sorting a point into the staircase, and of looking up where a move would land.
_SORT_WORK = 40
_LOOK_UP_WORK = 12
# Added to a term's unflagged, so that of the terms that have none, the largest comes first.
_HALF_A_PERSON = 0.5

# The columns of `_Walker.effect`, and its last row.
_CELLS, _COST, _GAIN = range(3)
_BOX = -1


class _Walker(NamedTuple):
    """One descriptor, and what switching each term would do.

    Attributes
    ----------
    starts, members, cell_starts, cell_terms
        Each term's cells, and each cell's terms, as in `Terms`.
    cost, gain
        Each cell's flagged and unflagged.
    cover_count, cover_xor
        For each cell, how many `chosen` terms cover it, and the exclusive or of their numbers.
        Where only one does, that names it.
    effect
        For each term, the cells, cost and gain that it would take out of the box, or put back if it
        is chosen. The last row is the box itself.
    """

    starts: Integers
    members: Indices
    cell_starts: Integers
    cell_terms: Indices
    cost: Integers
    gain: Integers
    chosen: Mask
    cover_count: Indices
    cover_xor: Indices
    effect: Integers

    @classmethod
    def with_no_terms(cls, terms: Terms, cost: Integers, gain: Integers) -> "_Walker":
        counts = (np.ones_like(cost), cost, gain)
        effects = [np.append(terms.sums(count), count.sum()) for count in counts]
        return cls(
            starts=terms.starts,
            members=terms.members,
            cell_starts=terms.by_cell.starts,
            cell_terms=terms.by_cell.members,
            cost=cost,
            gain=gain,
            chosen=np.zeros(terms.total, dtype=np.bool_),
            cover_count=np.zeros(len(cost), dtype=np.int32),
            cover_xor=np.zeros(len(cost), dtype=np.int32),
            effect=np.column_stack(effects),
        )


class _Points(NamedTuple):
    """The arrays of a `Staircase`."""

    chosen: Mask
    cost: Integers
    gain: Integers
    explored: Mask


class Explorer:
    """Improves a staircase by local search, as a resumable search."""

    def __init__(self, terms: Terms, cost: Integers, gain: Integers) -> None:
        self._walker = _Walker.with_no_terms(terms, cost, gain)
        self._is_on_greedy_path = True
        # The frontier's two ends are the descriptors with no terms, and with all of them.
        no_terms = np.zeros(terms.total, dtype=np.bool_)
        in_no_term = terms.by_cell.lengths == 0
        self.staircase = Staircase(
            chosen=np.stack([no_terms, ~no_terms]),
            cost=np.array([cost.sum(), cost @ in_no_term]),
            gain=np.array([gain.sum(), gain @ in_no_term]),
        )

    @property
    def finished(self) -> bool:
        if self._is_on_greedy_path:
            return False
        return self.staircase.full or bool(self.staircase.explored.all())

    def run(self, work: int) -> int:
        done = 0
        while done < work and not self.finished:
            if self._is_on_greedy_path:
                done += self._extend_greedy_path(work - done)
            else:
                done += self._explore(work - done)
        return done

    def _extend_greedy_path(self, work: int) -> int:
        chosen_before = self._walker.chosen.copy()
        term_count = len(chosen_before)
        path = np.empty((min(term_count, _STEPS_AT_ONCE) + 1, 3), dtype=np.int64)
        done, steps = _choose_greedily(self._walker, path, work)
        self._is_on_greedy_path = steps > 0
        term, cost, gain = path[:steps].T

        chosen_at_step = np.where(chosen_before, -1, steps)
        chosen_at_step[term] = np.arange(steps)
        # A whole path has a point for each term. Where those would not fit, keep every few.
        stride = 1 + term_count**2 // staircase.MOST_POINTS_TIMES_TERMS
        kept = np.arange(steps)[::-stride]
        self.staircase.add(chosen_at_step <= kept[:, None], cost[kept], gain[kept])
        return done + self.staircase.work_to_add

    def _explore(self, work: int) -> int:
        known = self.staircase
        points = _Points(known.chosen, known.cost, known.gain, known.explored)
        moves = np.empty((_MOVES_AT_ONCE + len(self._walker.chosen), 4), dtype=np.int64)
        done, move_count = _list_moves(self._walker, points, moves, work)
        point, term, cost, gain = moves[:move_count].T

        best = undominated(cost, gain)
        chosen = known.chosen[point[best]]
        chosen[np.arange(len(best)), term[best]] ^= True
        known.add(chosen, cost[best], gain[best])
        return done + _SORT_WORK * (move_count + len(known)) + known.work_to_add


@inlined
def _take_from_effect(effect: Integers, row: int, cells: int, cost: int, gain: int) -> None:
    effect[row, _CELLS] -= cells
    effect[row, _COST] -= cost
    effect[row, _GAIN] -= gain


@inner
def _switch_term(walker: _Walker, term: int) -> int:
    """Choose a term, or drop it. Return the work done."""
    is_dropped = walker.chosen[term]
    walker.chosen[term] = not is_dropped
    step = -1 if is_dropped else 1
    work = 0
    for cell in walker.members[walker.starts[term] : walker.starts[term + 1]]:
        other_count = walker.cover_count[cell] - (1 if is_dropped else 0)
        other_xor = walker.cover_xor[cell] ^ (term if is_dropped else 0)
        walker.cover_count[cell] += step
        walker.cover_xor[cell] ^= term
        work += 2
        if other_count > 1:  # No one switch could put this cell in the box, before or after.
            continue
        cost = step * walker.cost[cell]
        gain = step * walker.gain[cell]
        if other_count == 1:  # The other term stops, or starts, being its only cover.
            _take_from_effect(walker.effect, other_xor, step, cost, gain)
            continue
        # The cell leaves the box, or enters it. So do the other terms' claims on it.
        _take_from_effect(walker.effect, _BOX, step, cost, gain)
        for place in range(walker.cell_starts[cell], walker.cell_starts[cell + 1]):
            other = walker.cell_terms[place]
            work += 2
            if other != term:
                _take_from_effect(walker.effect, other, step, cost, gain)
    return work


@in_place_kernel
def _choose_greedily(walker: _Walker, path: Integers, budget: int) -> tuple[int, int]:
    """Keep choosing the term with the highest odds of a flag among those not yet covered.

    Each step's term, cost and gain go in a row of `path`. Return the work done, and the steps.
    """
    effect = walker.effect
    work = 0
    steps = 0
    while work < budget and steps < len(path):
        best = -1
        best_odds = 0.0
        for term in range(len(walker.chosen)):
            odds = effect[term, _COST] / (effect[term, _GAIN] + _HALF_A_PERSON)
            if not walker.chosen[term] and odds > best_odds:
                best = term
                best_odds = odds
        if best < 0:
            break
        work += _switch_term(walker, best) + len(walker.chosen)
        path[steps, 0] = best
        path[steps, 1] = effect[_BOX, _COST]
        path[steps, 2] = effect[_BOX, _GAIN]
        steps += 1
    return work, steps


@in_place_kernel
def _list_moves(walker: _Walker, points: _Points, moves: Integers, budget: int) -> tuple[int, int]:
    """Visit unexplored points, drop their idle terms, and list the switches that beat a point.

    A move is a row: its point, term, cost and gain. Return the work done, and the number of moves.
    """
    chosen, cost, gain, explored = points
    term_count = len(walker.chosen)
    work = 0
    count = 0
    for point in range(len(cost)):
        if work >= budget or count + term_count > len(moves):
            break
        if explored[point]:
            continue
        explored[point] = True

        for wanted in (True, False):  # Choosing first keeps the box small, which is less work.
            for term in range(term_count):
                if chosen[point, term] == wanted and walker.chosen[term] != wanted:
                    work += _switch_term(walker, term)
        for term in range(term_count):
            if chosen[point, term] and walker.effect[term, _CELLS] == 0:
                chosen[point, term] = False
                work += _switch_term(walker, term)

        for term in range(term_count):
            sign = 1 if chosen[point, term] else -1
            new_cost = cost[point] + sign * walker.effect[term, _COST]
            new_gain = gain[point] + sign * walker.effect[term, _GAIN]
            rival = _last_point_within(cost, new_cost)
            if new_gain > gain[rival] or new_cost < cost[rival]:
                moves[count, 0] = point
                moves[count, 1] = term
                moves[count, 2] = new_cost
                moves[count, 3] = new_gain
                count += 1
        work += _LOOK_UP_WORK * term_count
    return work, count


@inner
def _last_point_within(costs: Integers, most_cost: int) -> int:
    """The last of the rising `costs` that is at most `most_cost`, or else the first."""
    # This bisection always takes the same steps, so it compiles without a branch to mispredict.
    low = 0
    span = len(costs)
    while span > 1:
        half = span // 2
        low += half if costs[low + half] <= most_cost else 0
        span -= half
    return low
