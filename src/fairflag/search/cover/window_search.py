"""Exact searches over one stretch of the frontier, or for one setting of α and β."""

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.kernels import in_place_kernel, inner
from fairflag.search.branching import (
    ALLOWED,
    BRANCH_WORK,
    HEAVIEST_TOTAL,
    REFUSED,
    UNSETTLED,
    change_in,
    resettle,
    weights_to_reach,
)
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.window import (
    COUNTERS,
    FOUND_COUNT,
    RECORD_SIZE,
    REFUSALS,
    SCRATCH_ROWS,
    STEP_COUNT,
    TERM,
    Goal,
    Window,
    knapsack_clears_a_step,
    size_can_improve,
)
from fairflag.search.trie import ROOT, Trie, TrieNodes

# A search pauses when it has found this many boxes, to hand them over.
_FOUND_AT_ONCE = 128
# With no more unsettled nodes than this, the tighter bounds cost little more than a branch.
_FEW_NODES = 128
# The tighter bounds pass over each unsettled node about this many times.
_BOUND_WORK_PER_NODE = 5
_GREATEST_INTEGER = 2**63 - 1


class WindowSearch:
    """A resumable search for the boxes that beat some steps.

    `slope` is the gain that one unit of cost is worth. Any slope gives the right answer, and that
    of the frontier near the steps gives it soonest.
    """

    def __init__(
        self, trie: Trie, cost: Integers, gain: Integers, slope: float, goal: Goal
    ) -> None:
        # A step's corner can lie one beyond all the cost and all the gain, and must not overflow.
        greatest_weight = int(gain.sum()) + slope * int(cost.sum()) + slope + 2
        per_gain = max(1, int(HEAVIEST_TOTAL / greatest_weight))
        per_cost = max(1, int(per_gain * slope))
        node_cost = trie.gather(cost)
        node_gain = trie.gather(gain)
        reach = per_gain * node_gain - per_cost * node_cost
        weights_to_reach(trie.parent, reach)

        terms = trie.term_count
        counters = np.zeros(COUNTERS, dtype=np.int64)
        counters[TERM] = terms - 1
        most_found = 1 if goal == Goal.ANY else _FOUND_AT_ONCE
        self._trie = trie
        self._window = Window(
            goal=int(goal),
            per_gain=per_gain,
            per_cost=per_cost,
            reach=reach,
            cost=node_cost,
            gain=node_gain,
            choice=np.full(terms, UNSETTLED),
            untried=np.full(terms, UNSETTLED),
            step_cost=np.zeros(2, dtype=np.int64),
            step_gain=np.zeros(2, dtype=np.int64),
            found=np.empty((most_found, terms), dtype=np.bool_),
            found_counts=np.empty((most_found, 2), dtype=np.int64),
            scratch=np.empty((SCRATCH_ROWS, max(len(trie.parent), terms) + 1), dtype=np.int64),
            counters=counters,
        )

    @property
    def finished(self) -> bool:
        return bool(self._window.counters[TERM] == self._trie.term_count)

    def aim_above(self, staircase: Staircase, low: int, high: int) -> None:
        """Want any box that improves the staircase at a cost from `low` to `high`."""
        later_costs = staircase.cost[(staircase.cost > low) & (staircase.cost <= high)]
        costs = np.concatenate([[low], later_costs])
        self._set_steps(np.append(costs, high + 1), staircase.gain_at(costs))

    def aim_at(self, most_cost: int, least_gain: int, record: int) -> None:
        """Want any box within both limits, with a number of refused terms that beats `record`."""
        self._set_steps(np.array([0, most_cost + 1]), np.array([least_gain - 1]))
        self._window.counters[RECORD_SIZE] = record

    def _set_steps(self, costs: Integers, gains: Integers) -> None:
        room = len(costs) + _FOUND_AT_ONCE  # Each box that is found can add a step.
        step_cost, step_gain = np.zeros((2, room), dtype=np.int64)
        step_cost[: len(costs)] = costs
        step_gain[: len(gains)] = gains
        self._window = self._window._replace(step_cost=step_cost, step_gain=step_gain)
        self._window.counters[STEP_COUNT] = len(gains)

    def run(self, work: int) -> int:
        return _search_window(self._trie.first, self._trie.parent, self._window, work)

    def take_found(self) -> tuple[Mask, Integers, Integers]:
        """The refused terms, cost and gain of each box found since the last call."""
        window = self._window
        count = window.counters[FOUND_COUNT]
        window.counters[FOUND_COUNT] = 0
        cost, gain = window.found_counts[:count].T.copy()
        return window.found[:count].copy(), cost, gain


@in_place_kernel
def _search_window(first: Integers, parent: TrieNodes, window: Window, budget: int) -> int:
    """Find the wanted boxes of a window, until `found` is full. Return the work done.

    The terms after `term` are settled, and those before it are not.
    """
    choice = window.choice
    untried = window.untried
    counters = window.counters
    size_matters = window.goal == Goal.FEWEST or window.goal == Goal.MOST
    least_weight = _least_wanted_weight(window)
    most_cost = window.step_cost[counters[STEP_COUNT]] - 1
    term = counters[TERM]
    work = 0
    while term < len(choice) and work < budget and counters[FOUND_COUNT] < len(window.found):
        start = first[term]
        stop = first[term + 1]
        work += 2 * (stop - start + BRANCH_WORK)  # Once to resettle its nodes, once to merge them.
        old = choice[term]
        if old != UNSETTLED:
            new = untried[term]
            untried[term] = UNSETTLED
        else:
            new, untried[term] = _window_choices(window, start, stop)
        resettle(parent, window.reach, start, stop, old, new)
        _merge_leaves(parent, window, start, stop, change_in(ALLOWED, old, new))
        counters[REFUSALS] += change_in(REFUSED, old, new)
        choice[term] = new

        if new == UNSETTLED:  # Both choices have been tried, so back up.
            term += 1
            continue
        if window.reach[ROOT] < least_weight or window.cost[ROOT] > most_cost:
            continue

        # The tighter bounds repay their work only at a fork: on both sides of it when few nodes
        # are unsettled, and on its second side when sizes are bounded too. Once every term is
        # settled, they are the exact test of whether the box is wanted.
        few_nodes = start <= max(_FEW_NODES, 2 * term)
        is_first_side = untried[term] != UNSETTLED
        is_second_side = old != UNSETTLED
        is_worth_bounding = (is_first_side and few_nodes) or (
            is_second_side and (few_nodes or size_matters)
        )
        if term == 0 or is_worth_bounding:
            work += _BOUND_WORK_PER_NODE * start + counters[STEP_COUNT] // 4
            if size_matters and not size_can_improve(first, parent, window, term):
                continue
            if not knapsack_clears_a_step(window, start):
                continue

        if term > 0:
            term -= 1
        else:
            _keep_box(window)
            least_weight = _least_wanted_weight(window)
            work += len(choice) + counters[STEP_COUNT]
    counters[TERM] = term
    return work


@inner
def _merge_leaves(parent: TrieNodes, window: Window, start: int, stop: int, times: int) -> None:
    """Add one term's leaves to their parents, or with -1 take them out again."""
    if times == 0:
        return
    for leaf in range(start, stop):
        window.cost[parent[leaf]] += times * window.cost[leaf]
        window.gain[parent[leaf]] += times * window.gain[leaf]


@inner
def _least_wanted_weight(window: Window) -> int:
    """The least that a wanted box can weigh, which it does in the corner of some step."""
    least = _GREATEST_INTEGER
    for step in range(window.counters[STEP_COUNT]):
        least_gain = window.step_gain[step] + 1
        most_cost = window.step_cost[step + 1] - 1
        least = min(least, window.per_gain * least_gain - window.per_cost * most_cost)
    return least


@inner
def _window_choices(window: Window, start: int, stop: int) -> tuple[int, int]:
    """The choices worth trying. A term that only gains, or only costs, needs no branch."""
    weight = 0
    cost = 0
    gain = 0
    for leaf in range(start, stop):
        weight += window.reach[leaf]
        cost += window.cost[leaf]
        gain += window.gain[leaf]
    if cost == 0 and window.goal != Goal.MOST:
        return ALLOWED, UNSETTLED
    if gain == 0 and window.goal != Goal.FEWEST:
        return REFUSED, UNSETTLED
    if weight >= 0:
        return ALLOWED, REFUSED
    return REFUSED, ALLOWED


@inner
def _keep_box(window: Window) -> None:
    """Keep the box just settled. On the frontier it becomes a step, in place of those it beats."""
    counters = window.counters
    cost = window.cost[ROOT]
    gain = window.gain[ROOT]
    row = counters[FOUND_COUNT]
    for term in range(len(window.choice)):
        window.found[row, term] = window.choice[term] == REFUSED
    window.found_counts[row, 0] = cost
    window.found_counts[row, 1] = gain
    counters[FOUND_COUNT] += 1
    counters[RECORD_SIZE] = counters[REFUSALS]
    if window.goal != Goal.FRONTIER:
        return

    steps = counters[STEP_COUNT]
    cheaper_steps = 0
    higher_steps = 0
    for step in range(steps):
        cheaper_steps += 1 if window.step_cost[step] < cost else 0
        higher_steps += 1 if window.step_gain[step] > gain else 0
    # The higher steps, and the end of the last, move to just after the new one. When they move
    # up, the last goes first, so that none is overwritten.
    first_higher = steps - higher_steps
    shift = cheaper_steps + 1 - first_higher
    for moved in range(higher_steps + 1):
        step = steps - moved if shift > 0 else first_higher + moved
        window.step_cost[step + shift] = window.step_cost[step]
        window.step_gain[step + shift] = window.step_gain[step]
    window.step_cost[cheaper_steps] = cost
    window.step_gain[cheaper_steps] = gain
    counters[STEP_COUNT] = steps + shift
