"""The state of an exact search over one stretch of the frontier, and two bounds on a branch.

The search prunes first by the reach of `branching`, which is cheap. The bounds here are tighter,
but each visits every unsettled node. Settled terms have been merged into those, so the root has the
cost and the gain that the box holds whatever else is chosen.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.kernels import inner
from fairflag.search.trie import ROOT, TrieNodes


class Goal(IntEnum):
    """What is searched for: every point of the frontier, or one descriptor, by its terms."""

    FRONTIER = 0
    ANY = 1
    FEWEST = 2
    MOST = 3


# The places in `Window.counters`: the term being settled, the boxes in `found`, the steps in use,
# the terms refused so far, and the terms refused by the best box, which are its descriptor's size.
COUNTERS = 5
TERM, FOUND_COUNT, STEP_COUNT, REFUSALS, RECORD_SIZE = range(COUNTERS)

SCRATCH_ROWS = 4

# Sorting is given up after this many moves for each item, when it would cost more than it saves.
_MOST_MOVES_PER_ITEM = 32
# A fraction of a node's gain is rounded up by this, so that rounding never prunes a wanted box.
_ROUNDING_ALLOWANCE = 1 + 1e-12


class Window(NamedTuple):
    """The state of a search for boxes that hold few flagged (cost) and many others (gain).

    Attributes
    ----------
    per_gain, per_cost, reach
        A node weighs ``per_gain * gain - per_cost * cost``. See `branching` for its reach.
    choice, untried
        Each term's choice, and the one still to be tried.
    step_cost, step_gain
        A box is wanted if, for some step j, it costs less than ``step_cost[j + 1]`` and gains more
        than ``step_gain[j]``.
    found, found_counts
        A row for each box found: its refused terms, and its cost and gain.
    """

    goal: int
    per_gain: int
    per_cost: int
    reach: Integers
    cost: Integers
    gain: Integers
    choice: Integers
    untried: Integers
    step_cost: Integers
    step_gain: Integers
    found: Mask
    found_counts: Integers
    scratch: Integers
    counters: Integers


@inner
def knapsack_clears_a_step(window: Window, nodes: int) -> bool:
    """Whether a box would be wanted if it could take any fraction of any of the first `nodes`.

    This is Dantzig's bound for a knapsack: take the nodes in order of their cost for each gain.
    """
    cost = window.cost
    gain = window.gain
    steps = window.counters[STEP_COUNT]
    spent = cost[ROOT]
    gained = gain[ROOT]
    room = window.step_cost[steps] - 1 - spent

    items = window.scratch[0]
    count = 0
    for node in range(ROOT + 1, nodes):
        gained += gain[node] if cost[node] == 0 else 0
        items[count] = node
        is_worth_ranking = (gain[node] > 0) & (cost[node] > 0) & (cost[node] <= room)
        count += 1 if is_worth_ranking else 0

    prices = window.scratch[1].view(np.float64)
    for item in range(count):
        node = items[item]
        prices[item] = cost[node] * window.per_cost / (np.float64(window.per_gain) * gain[node])
    order = window.scratch[2]
    if not _sort_prices(prices, count, order, window.scratch[3]):
        return True

    taken = 0
    for step in range(steps):
        most_cost = window.step_cost[step + 1] - 1
        partial_gain = 0.0
        while taken < count:
            node = items[order[taken]]
            if spent + cost[node] > most_cost:
                partial_gain = (most_cost - spent) / cost[node] * gain[node]
                break
            spent += cost[node]
            gained += gain[node]
            taken += 1
        most_gain = gained + partial_gain * _ROUNDING_ALLOWANCE
        if spent <= most_cost and most_gain >= window.step_gain[step] + 1:
            return True
    return False


@inner
def _sort_prices(prices: Floats, count: int, order: Integers, bucket_ends: Integers) -> bool:
    """Put `prices` in `order`, by bucket and then by insertion. Return False if that is slow."""
    # Prices are spread around 1, so price / (1 + price) fills the buckets about evenly.
    for bucket in range(count + 1):
        bucket_ends[bucket] = 0
    for item in range(count):
        bucket_ends[int(count - count / (1 + prices[item]))] += 1
    for bucket in range(count):
        bucket_ends[bucket + 1] += bucket_ends[bucket]
    for item in range(count):
        bucket = int(count - count / (1 + prices[item]))
        bucket_ends[bucket] -= 1
        order[bucket_ends[bucket]] = item

    moves = 0
    for place in range(1, count):
        item = order[place]
        hole = place
        while hole > 0 and prices[order[hole - 1]] > prices[item]:
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = item
        moves += place - hole
        if moves > _MOST_MOVES_PER_ITEM * count:
            return False
    return True


@inner
def size_can_improve(first: Integers, parent: TrieNodes, window: Window, terms: int) -> bool:
    """Whether refusing some of the first `terms` could meet the one step with a record size."""
    # Refusing a node takes its whole subtree out of the box.
    subtree_cost = window.scratch[0]
    subtree_gain = window.scratch[1]
    for node in range(first[terms]):
        subtree_cost[node] = window.cost[node]
        subtree_gain[node] = window.gain[node]
    for node in range(first[terms] - 1, ROOT, -1):
        subtree_cost[parent[node]] += subtree_cost[node]
        subtree_gain[parent[node]] += subtree_gain[node]
    cost_to_remove = subtree_cost[ROOT] - (window.step_cost[1] - 1)
    gain_to_spare = subtree_gain[ROOT] - (window.step_gain[0] + 1)

    amounts = window.scratch[2]
    count = 0
    for term in range(terms):
        cost_removed = 0
        gain_lost = 0
        gain_lost_alone = 0  # No two terms share the subtrees of the root's children.
        for node in range(first[term], first[term + 1]):
            cost_removed += subtree_cost[node]
            gain_lost += subtree_gain[node]
            gain_lost_alone += subtree_gain[node] if parent[node] == ROOT else 0
        if gain_lost <= gain_to_spare:
            amounts[count] = -cost_removed if window.goal == Goal.FEWEST else gain_lost_alone
            count += 1

    refusals_to_tie = window.counters[RECORD_SIZE] - window.counters[REFUSALS]
    if window.goal == Goal.FEWEST:
        # At best, the terms that remove the most cost do not overlap.
        if refusals_to_tie <= 0:
            return False
        return bool(-_least_sum(amounts[:count], refusals_to_tie - 1) >= cost_to_remove)
    # At best, the terms that lose the least gain lose only what is theirs alone.
    if count <= refusals_to_tie:
        return False
    return bool(_least_sum(amounts[:count], refusals_to_tie + 1) <= gain_to_spare)


@inner
def _least_sum(amounts: Integers, count: int) -> int:
    """The sum of the `count` least amounts, by bisecting for the greatest of them."""
    count = max(0, min(count, len(amounts)))
    low = 0
    high = 0
    for amount in amounts:
        low = min(low, amount)
        high = max(high, amount)
    while low < high:
        middle = (low + high) // 2
        at_most_middle = 0
        for place in range(len(amounts)):
            at_most_middle += 1 if amounts[place] <= middle else 0
        if at_most_middle >= count:
            high = middle
        else:
            low = middle + 1
    # Count each as the greatest, and then take off what the lesser ones fall short by.
    total = count * low
    for amount in amounts:
        total += min(amount - low, 0)
    return total
