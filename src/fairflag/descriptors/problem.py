"""Cells as the searches see them: the terms that may be chosen, and the cells that each covers."""

import math
from itertools import chain, combinations

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.cells import Cells
from fairflag.columns.answers import read_truth
from fairflag.columns.attribute import Attribute
from fairflag.descriptors.terms import Descriptor, Term
from fairflag.errors import InputError
from fairflag.search.cover.queries import Query
from fairflag.search.cover.window import Goal
from fairflag.search.trie import Terms, settling_order

GOALS = {"min": Goal.FEWEST, "max": Goal.MOST, "any": Goal.ANY}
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

    def query(self, alpha: int, beta: int, objective: str) -> Query:
        alpha, beta = min(alpha, self.all_unflagged), min(beta, self.all_flagged)
        goal, usable = GOALS[objective], np.ones(self.terms.total, dtype=np.bool_)
        return Query(self.terms, self.flagged, self.unflagged, alpha, beta, goal, usable)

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
    widths = range(1, min(cross, len(offered)) + 1)
    crossings = sum(math.comb(len(offered), width) for width in widths[1:])
    _check_crossing(cross, crossings, crossings * len(cells))
    by_attribute = cells.codes.T.astype(np.int16, order="C")  # NumPy sorts 16-bit keys by radix.
    names: list[Term] = []
    lengths, members, siblings = [], [], []
    for columns in chain(*(combinations(range(len(offered)), width) for width in widths)):
        held = np.flatnonzero(np.all([offered[at][by_attribute[at]] for at in columns], axis=0))
        codes = by_attribute[list(columns)]
        members.append(held[np.lexsort(codes[::-1].take(held, axis=1))])
        codes = codes.take(members[-1], axis=1)
        firsts = np.flatnonzero(np.diff(codes, prepend=np.int16(-1)).any(axis=0))
        lengths.append(np.diff(firsts, append=len(held)))
        siblings.append(np.full(len(firsts), len(firsts)))
        attributes = [cells.attributes[at] for at in columns]
        for own in codes[:, firsts].T.tolist():
            values = tuple(each.values[code] for each, code in zip(attributes, own, strict=True))
            names.append(Term(tuple(each.name for each in attributes), values))
        if len(columns) > 1:
            _check_crossing(cross, len(names))
    if not names:
        raise InputError("With --binary only the value 1 can be chosen, and no column holds a 1.")
    starts = np.cumsum(np.concatenate([[0], *lengths]))
    terms = Terms(starts, np.concatenate(members, dtype=np.int32), len(cells))
    return names, terms, np.concatenate(siblings)


def _check_crossing(cross: int, terms: int, entries: int = 0) -> None:
    if terms > MOST_CROSSED_TERMS or entries > MOST_CROSSED_ENTRIES:
        raise InputError(
            f"--cross {cross} would give over {MOST_CROSSED_TERMS:,} terms, or over "
            f"{MOST_CROSSED_ENTRIES:,} cells in all terms, which is too many to search. "
            "Name fewer protected attributes, or cut them into fewer values with --bins."
        )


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
