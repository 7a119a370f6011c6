"""Cells as a prefix tree over their terms, so that settling a term merges cells without a lookup.

A *term* is a set of cells, such as those with one value of an attribute. A box allows some terms,
and holds the cells all of whose terms it allows. The searches settle terms from the last to the
first. Each cell is a path from the root through its terms in order, so the nodes of the term being
settled are always leaves: allowing it adds them to their parents, and refusing it drops them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import kernel

Parents = NDArray[np.uint32]  # Unsigned, so that Numba indexes without a test for negatives.


@dataclass(frozen=True, eq=False)
class Terms:
    """Term `t` holds the cells ``members[starts[t]:starts[t + 1]]``, out of `cell_count`."""

    starts: Integers
    members: Indices
    cell_count: int

    @property
    def total(self) -> int:
        return len(self.starts) - 1

    def sums(self, weights: Integers) -> Integers:
        """Add up a count over the cells of each term."""
        totals = np.zeros(self.total, dtype=np.int64)
        _add_up(self.starts, self.members, np.ascontiguousarray(weights, dtype=np.int64), totals)
        return totals

    def take(self, terms: Integers) -> "Terms":
        lengths = np.diff(self.starts)[terms]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.arange(starts[-1]) + np.repeat(self.starts[terms] - starts[:-1], lengths)
        return Terms(starts, self.members[positions], self.cell_count)

    @cached_property
    def by_cell(self) -> "Terms":
        """The same table the other way round: for each cell, its terms."""
        owners = np.repeat(np.arange(self.total, dtype=np.int32), np.diff(self.starts))
        counts = np.bincount(self.members, minlength=self.cell_count)
        by_cell = owners[np.argsort(self.members, kind="stable")]
        return Terms(np.concatenate([[0], np.cumsum(counts)]), by_cell, self.total)

    def union(self, chosen: Mask) -> Mask:
        """Mark the cells that are in any chosen term."""
        covered = np.zeros(self.cell_count, dtype=np.bool_)
        covered[self.members[np.repeat(chosen, np.diff(self.starts))]] = True
        return covered

    @cached_property
    def trie(self) -> "Trie":
        room, first = len(self.members) + 1, np.ones(self.total + 1, np.int64)
        trie = Trie(first, np.zeros(room, np.uint32), np.zeros(self.cell_count, np.int32))
        _grow(self.starts, self.members, trie, np.zeros(room, np.int32))
        return trie._replace(parent=trie.parent[: first[-1]])


class Trie(NamedTuple):
    """Node 0 is the root, and term `t` has the nodes from ``first[t]`` up to ``first[t + 1]``."""

    first: Integers
    parent: Parents
    node_of_cell: Indices

    def gather(self, weights: Integers) -> Integers:
        """Put each cell's count on the node where its path ends."""
        totals = np.zeros(len(self.parent), dtype=np.int64)
        np.add.at(totals, self.node_of_cell, weights)
        return totals


def value_terms(codes: Indices, sizes: Indices) -> Terms:
    """One term for each value, attribute after attribute."""
    members, counts = [], []
    for column, size in zip(codes.T, sizes, strict=True):
        # NumPy sorts 16-bit keys by radix.
        members.append(np.argsort(column.astype(np.min_scalar_type(size)), kind="stable"))
        counts.append(np.bincount(column, minlength=size))
    starts = np.cumsum(np.concatenate([[0], *counts]))
    return Terms(starts, np.concatenate(members, dtype=np.int32), len(codes))


def settling_order(rows: Integers, siblings: Integers) -> Integers:
    """Order terms so that the heavy values of attributes with few values are settled first.

    Those merge the most cells for the fewest branches. `siblings` is, for each term, the number of
    values that its attribute has.
    """
    return np.argsort(rows / siblings, kind="stable")


@kernel
def _add_up(starts: Integers, members: Indices, weights: Integers, totals: Integers) -> None:
    for term in range(len(totals)):
        total = 0
        for position in range(starts[term], starts[term + 1]):
            total += weights[members[position]]
        totals[term] = total


@kernel
def _grow(starts: Integers, members: Indices, trie: Trie, newest_child: Indices) -> None:
    first, parent, node_of_cell = trie
    count = 1
    for term in range(len(starts) - 1):
        for cell in members[starts[term] : starts[term + 1]]:
            node = node_of_cell[cell]
            if newest_child[node] < first[term]:
                newest_child[node] = count
                parent[count] = node
                count += 1
            node_of_cell[cell] = newest_child[node]
        first[term + 1] = count
