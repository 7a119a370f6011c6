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
from fairflag.kernels import in_place_kernel

TrieNodes = NDArray[np.uint32]  # Unsigned, so that Numba indexes without a test for negatives.
ROOT = 0


class Trie(NamedTuple):
    """Term `t` has the nodes from ``first[t]`` up to ``first[t + 1]``, which follow the root."""

    first: Integers
    parent: TrieNodes
    node_of_cell: Indices

    @property
    def term_count(self) -> int:
        return len(self.first) - 1

    def gather(self, weights: Integers) -> Integers:
        """Put each cell's count on the node where its path ends."""
        totals = np.zeros(len(self.parent), dtype=np.int64)
        np.add.at(totals, self.node_of_cell, weights)
        return totals


@dataclass(frozen=True, eq=False)
class Terms:
    """Term `t` holds the cells ``members[starts[t]:starts[t + 1]]``, out of `cell_count`."""

    starts: Integers
    members: Indices
    cell_count: int

    @classmethod
    def of_lengths(cls, lengths: Integers, members: Indices, cell_count: int) -> "Terms":
        """Terms that take so many of the `members` each, in order."""
        return cls(np.concatenate([[0], np.cumsum(lengths)]), members, cell_count)

    @property
    def total(self) -> int:
        """The number of terms."""
        return len(self.starts) - 1

    @property
    def lengths(self) -> Integers:
        """The number of cells in each term."""
        return np.diff(self.starts)

    def sums(self, weights: Integers) -> Integers:
        """Add up a count over the cells of each term."""
        totals = np.zeros(self.total, dtype=np.int64)
        weights = np.ascontiguousarray(weights, dtype=np.int64)
        _sum_by_term(self.starts, self.members, weights, totals)
        return totals

    def take(self, terms: Integers) -> "Terms":
        """Just these terms, in this order."""
        lengths = self.lengths[terms]
        new_starts = np.cumsum(lengths) - lengths
        moved_by = np.repeat(self.starts[terms] - new_starts, lengths)
        old_places = np.arange(len(moved_by)) + moved_by
        return Terms.of_lengths(lengths, self.members[old_places], self.cell_count)

    @cached_property
    def by_cell(self) -> "Terms":
        """The same table the other way round: for each cell, its terms."""
        term_of_member = np.repeat(np.arange(self.total, dtype=np.int32), self.lengths)
        terms_by_cell = term_of_member[np.argsort(self.members, kind="stable")]
        term_counts = np.bincount(self.members, minlength=self.cell_count)
        return Terms.of_lengths(term_counts, terms_by_cell, self.total)

    def union(self, chosen: Mask) -> Mask:
        """Mark the cells that are in any chosen term."""
        covered = np.zeros(self.cell_count, dtype=np.bool_)
        covered[self.members[np.repeat(chosen, self.lengths)]] = True
        return covered

    @cached_property
    def trie(self) -> Trie:
        most_nodes = len(self.members) + 1
        first = np.ones(self.total + 1, np.int64)
        parent = np.zeros(most_nodes, np.uint32)
        node_of_cell = np.full(self.cell_count, ROOT, np.int32)
        newest_child = np.zeros(most_nodes, np.int32)
        _build_trie(self.starts, self.members, Trie(first, parent, node_of_cell), newest_child)
        return Trie(first, parent[: first[-1]], node_of_cell)


def value_terms(codes: Indices, sizes: Indices) -> Terms:
    """One term for each value, attribute after attribute."""
    members = []
    lengths = []
    for column, size in zip(codes.T, sizes, strict=True):
        narrow_codes = column.astype(np.min_scalar_type(size))  # NumPy sorts 16 bits by radix.
        members.append(np.argsort(narrow_codes, kind="stable"))
        lengths.append(np.bincount(column, minlength=size))
    all_members = np.concatenate(members, dtype=np.int32)
    return Terms.of_lengths(np.concatenate(lengths), all_members, len(codes))


def settling_order(rows: Integers, siblings: Integers) -> Integers:
    """Order terms so that the heavy values of attributes with few values are settled first.

    Those merge the most cells for the fewest branches. `siblings` is, for each term, the number of
    values that its attribute has.
    """
    return np.argsort(rows / siblings, kind="stable")


@in_place_kernel
def _sum_by_term(starts: Integers, members: Indices, weights: Integers, totals: Integers) -> None:
    for term in range(len(totals)):
        total = 0
        for place in range(starts[term], starts[term + 1]):
            total += weights[members[place]]
        totals[term] = total


@in_place_kernel
def _build_trie(starts: Integers, members: Indices, trie: Trie, newest_child: Indices) -> None:
    """Move each term's cells down to a child of their node, which is made if it is their first."""
    first, parent, node_of_cell = trie
    node_count = 1
    for term in range(len(starts) - 1):
        for cell in members[starts[term] : starts[term + 1]]:
            node = node_of_cell[cell]
            # TrieNodes are numbered as they are made, so an older child belongs to an earlier term.
            if newest_child[node] < first[term]:
                newest_child[node] = node_count
                parent[node_count] = node
                node_count += 1
            node_of_cell[cell] = newest_child[node]
        first[term + 1] = node_count
