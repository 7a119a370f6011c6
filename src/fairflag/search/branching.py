"""The bound that both branch-and-bound searches over boxes prune by.

They settle the trie's terms from last to first, and keep all their state in arrays so that they can
stop and resume. Each gives every node a weight, which is a weighted sum of its cells' counts.

The bound lets every node decide for itself whether its term is allowed:
``reach[node] = weight[node] + sum(max(0, reach[child]))``. A real box must decide all the nodes of
a term alike, so it weighs no more than ``reach[ROOT]``, and exactly that once all are settled.
"""

from fairflag.arrays import Integers
from fairflag.kernels import in_place_kernel, inlined, inner
from fairflag.search.trie import ROOT, TrieNodes

UNSETTLED, REFUSED, ALLOWED = range(3)
"""The choice for a term. As the choice still to be tried, `UNSETTLED` means that none is left."""

BRANCH_WORK = 12
"""What a branch costs besides its nodes, in visits of a node."""

HEAVIEST_TOTAL = 2**61
"""Whole-number weights are scaled up to about this total. It is a quarter of what 64 bits hold."""


@in_place_kernel
def weights_to_reach(parent: TrieNodes, reach: Integers) -> None:
    """Turn the weights of the nodes into their reach, while every term is unsettled."""
    for node in range(len(parent) - 1, ROOT, -1):  # Children come after their parents.
        reach[parent[node]] += max(reach[node], 0)


@inlined
def change_in(choice: int, old: int, new: int) -> int:
    """1 if a term comes to have this `choice`, -1 if it ceases to, and 0 otherwise."""
    return (1 if new == choice else 0) - (1 if old == choice else 0)


@inner
def resettle(parent: TrieNodes, reach: Integers, start: int, stop: int, old: int, new: int) -> None:
    """Change the choice for one term's leaves, and carry the difference up to the root."""
    # A leaf that adds weight counts unless it is refused. One that takes it away counts if allowed.
    positive_leaves = -change_in(REFUSED, old, new)
    negative_leaves = change_in(ALLOWED, old, new)
    change_at_root = 0
    for leaf in range(start, stop):
        change = reach[leaf] * (positive_leaves if reach[leaf] > 0 else negative_leaves)
        node = parent[leaf]
        while change != 0 and node != ROOT:
            before = reach[node]
            reach[node] = before + change
            change = max(before + change, 0) - max(before, 0)
            node = parent[node]
        change_at_root += change
    reach[ROOT] += change_at_root
