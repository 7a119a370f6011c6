"""Cells as the searches see them: the terms that may be chosen, and the cells that each covers."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.cells import Cells
from fairflag.columns.answers import read_truth
from fairflag.columns.attribute import Attribute
from fairflag.descriptors.terms import Descriptor, Term
from fairflag.errors import InputError
from fairflag.search.cover.windows import TermOrder
from fairflag.search.trie import Terms, settling_order, value_terms

MOST_CROSSED_TERMS = 50_000
MOST_CROSSED_ENTRIES = 50_000_000


class Problem:
    """The terms on offer, in the order in which the searches settle them.

    Strata stay apart, so that flags can be shuffled within them, and the searches add them up. A
    crossed term that says no more than one of its values is left out, unless `every_pair` counts.
    """

    def __init__(
        self, cells: Cells, cross: int = 1, binary: bool = False, every_pair: bool = False
    ) -> None:
        self.cells = cells
        self.flagged, self.unflagged = cells.flagged, cells.rows - cells.flagged
        self.all_flagged, self.all_unflagged = int(self.flagged.sum()), int(self.unflagged.sum())
        self._names, terms, siblings = _offered_terms(cells, cross, binary)
        order = settling_order(terms.sums(cells.rows), siblings)
        if cross > 1 and not every_pair:
            order = order[~_says_no_more(self._names, terms)[order]]
        self._order, self.terms = order, terms.take(order)
        self.layout = TermOrder(self.terms)

    def descriptor(self, chosen: Mask) -> Descriptor:
        places = np.sort(self._order[chosen]).tolist()
        return Descriptor(tuple(map(self._names.__getitem__, places)))

    def name(self, term: int) -> Term:
        return self._names[int(self._order[term])]


def _says_no_more(names: list[Term], terms: Terms) -> Mask:
    """Mark the crossed terms that cover the same people as one of their values alone."""
    length = dict(zip(names, np.diff(terms.starts).tolist(), strict=True))
    return np.array(
        [
            len(term.values) > 1
            and any(length[Term((a,), (v,))] == length[term] for a, v in zip(*term, strict=True))
            for term in names
        ]
    )


def _offered_terms(cells: Cells, cross: int, binary: bool) -> tuple[list[Term], Terms, Integers]:
    """Name each term, list its cells, and count the terms over the same attributes."""
    offered = [_offered_values(attribute, binary) for attribute in cells.attributes]
    _check_crossing(cells, cross)
    names: list[Term] = []
    lengths, members, siblings = [], [], []
    for columns in _column_sets(len(cells.attributes), cross):
        held = np.flatnonzero(np.all([offered[at][cells.codes[:, at]] for at in columns], axis=0))
        numbers, count = _number_combinations(cells, held, columns)
        block = value_terms(numbers[:, None].astype(np.int32), np.array([count], dtype=np.int32))
        members.append(held[block.members])
        lengths.append(np.diff(block.starts))
        siblings.append(np.full(count, count))
        attributes = [cells.attributes[at] for at in columns]
        for codes in cells.codes[members[-1][block.starts[:-1], None], list(columns)].tolist():
            values = tuple(each.values[code] for each, code in zip(attributes, codes, strict=True))
            names.append(Term(tuple(each.name for each in attributes), values))
        if len(columns) > 1 and len(names) > MOST_CROSSED_TERMS:
            raise _too_many_crossings(cross, f"more than {MOST_CROSSED_TERMS:,} terms")
    if not names:
        raise InputError("With --binary only the value 1 can be chosen, and no column holds a 1.")
    starts = np.cumsum(np.concatenate([[0], *lengths]))
    terms = Terms(starts, np.concatenate(members, dtype=np.int32), len(cells))
    return names, terms, np.concatenate(siblings)


def _column_sets(count: int, cross: int) -> Iterator[tuple[int, ...]]:
    for width in range(1, min(cross, count) + 1):
        yield from combinations(range(count), width)


def _number_combinations(
    cells: Cells, held: Integers, columns: tuple[int, ...]
) -> tuple[Integers, int]:
    """Number the combinations of values that some cells hold, in order, and count them."""
    numbers, count = np.zeros(len(held), dtype=np.int64), 1
    for at in columns:
        size = len(cells.attributes[at].values)
        keys = numbers * size + cells.codes[held, at]
        present = np.flatnonzero(np.bincount(keys)) if count == 1 else np.unique(keys)
        numbers = keys if len(present) == count * size else np.searchsorted(present, keys)
        count = len(present)
    return numbers, count


def _offered_values(attribute: Attribute, binary: bool) -> Mask:
    if not binary:
        return np.ones(len(attribute.values), dtype=np.bool_)
    truths = [value is not None and read_truth(value) for value in attribute.values]
    if None in truths:
        raise InputError(
            f"With --binary every protected column must hold 0 and 1, true and false, or yes and "
            f"no, but {attribute.name!r} holds {attribute.values[truths.index(None)]!r}."
        )
    return np.array(truths, dtype=np.bool_)


def _check_crossing(cells: Cells, cross: int) -> None:
    count = len(cells.attributes)
    crossings = 0
    for width in range(2, min(cross, count) + 1):
        crossings += math.comb(count, width)
        if crossings > MOST_CROSSED_TERMS or crossings * len(cells) > MOST_CROSSED_ENTRIES:
            raise _too_many_crossings(cross, f"{crossings:,} crossings of {len(cells):,} cells")


def _too_many_crossings(cross: int, size: str) -> InputError:
    return InputError(
        f"--cross {cross} would give {size}, which is too many to search. "
        "Name fewer protected attributes, or cut them into fewer values with --bins."
    )
