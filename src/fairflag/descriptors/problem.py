"""Cells as the searches see them: the terms that may be chosen, and the cells that each covers."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Integers, Mask
from fairflag.cells import Cells
from fairflag.columns.answers import read_truth
from fairflag.columns.attribute import Attribute
from fairflag.descriptors.terms import Descriptor, Term
from fairflag.designs.design import Design
from fairflag.designs.population import EventsInPopulation
from fairflag.designs.weighted import WeightedSample
from fairflag.designs.withheld import WithheldCounts
from fairflag.errors import InputError, mention
from fairflag.search.cover.queries import Query
from fairflag.search.cover.window import Goal
from fairflag.search.trie import Terms, settling_order

_GOALS = {"min": Goal.FEWEST, "max": Goal.MOST, "any": Goal.ANY}
# Beyond these, the searches' own tables would take gigabytes.
MOST_CROSSED_TERMS = 50_000
MOST_CROSSED_ENTRIES = 50_000_000

# The designs whose head counts would mislead, each with its setting and the reason.
_REFUSED_DESIGNS = {
    WeightedSample: ("weight", "They count people, and would ignore the weights."),
    WithheldCounts: ("withheld", "They need every count exactly."),
    EventsInPopulation: ("population", "They need the unflagged, and events have none."),
}


class Problem:
    """The terms on offer, in the order in which the searches settle them.

    Strata stay apart, so that flags can be shuffled within them, and the searches add them up. A
    crossed term that says no more than one of its values is left out, unless `every_pair` counts.
    """

    def __init__(
        self, cells: Cells, cross: int = 1, binary: bool = False, every_pair: bool = False
    ) -> None:
        _check_design(cells.design)
        self.cells = cells
        self.flagged = cells.flagged
        self.unflagged = cells.rows - cells.flagged
        self.all_flagged = int(self.flagged.sum())
        self.all_unflagged = int(self.unflagged.sum())

        self._names, terms, siblings = _offered_terms(cells, cross, binary)
        order = settling_order(terms.sums(cells.rows), siblings)
        if cross > 1 and not every_pair:
            is_redundant = _says_no_more(self._names, terms)
            order = order[~is_redundant[order]]
        self._order = order
        self.terms = terms.take(order)

    def query(self, alpha: int, beta: int, objective: str) -> Query:
        """One setting, with every term usable."""
        return Query(
            terms=self.terms,
            flagged=self.flagged,
            unflagged=self.unflagged,
            alpha=min(alpha, self.all_unflagged),
            beta=min(beta, self.all_flagged),
            goal=_GOALS[objective],
            usable=np.ones(self.terms.total, dtype=np.bool_),
        )

    def descriptor(self, chosen: Mask) -> Descriptor:
        """The chosen terms by name, in the order of their attributes and values."""
        places = np.sort(self._order[chosen]).tolist()
        return Descriptor(tuple(self._names[place] for place in places))

    def name(self, term: int) -> Term:
        return self._names[int(self._order[term])]


def _check_design(design: Design) -> None:
    for kind, (setting, reason) in _REFUSED_DESIGNS.items():
        if isinstance(design, kind):
            raise InputError(
                f"Descriptors cannot be used with {mention(setting)}. {reason} "
                "An audit without descriptors allows for it."
            )


def _says_no_more(names: list[Term], terms: Terms) -> Mask:
    """Mark the crossed terms that cover the same people as one of their values alone."""
    cell_count = dict(zip(names, terms.lengths.tolist(), strict=True))

    def is_redundant(term: Term) -> bool:
        values = zip(term.attributes, term.values, strict=True)
        alone = (Term((attribute,), (value,)) for attribute, value in values)
        return len(term.values) > 1 and any(cell_count[part] == cell_count[term] for part in alone)

    return np.array([is_redundant(term) for term in names])


class _Crossing(NamedTuple):
    """The terms over some attributes: their names, how many cells each has, and all those cells."""

    names: list[Term]
    lengths: Integers
    members: Integers


def _offered_terms(cells: Cells, cross: int, binary: bool) -> tuple[list[Term], Terms, Integers]:
    """Name each term, list its cells, and count the terms over the same attributes."""
    is_offered = [_offered_values(attribute, binary) for attribute in cells.attributes]
    attribute_count = len(cells.attributes)
    widths = range(1, min(cross, attribute_count) + 1)
    crossing_count = sum(math.comb(attribute_count, width) for width in widths[1:])
    _check_crossing(cross, terms=crossing_count, entries=crossing_count * len(cells))

    codes = cells.codes.T.astype(np.int16, order="C")  # NumPy sorts 16-bit keys by radix.
    names: list[Term] = []
    crossings = []
    for width in widths:
        for crossed in combinations(range(attribute_count), width):
            crossings.append(_cross(cells, codes, is_offered, list(crossed)))
            names += crossings[-1].names
            if width > 1:
                _check_crossing(cross, terms=len(names))
    if not names:
        raise InputError(
            f"With {mention('binary')} only the value 1 can be chosen, and no column holds a 1."
        )

    lengths = np.concatenate([crossing.lengths for crossing in crossings])
    members = np.concatenate([crossing.members for crossing in crossings], dtype=np.int32)
    term_counts = [len(crossing.names) for crossing in crossings]
    siblings = np.repeat(term_counts, term_counts)
    return names, Terms.of_lengths(lengths, members, len(cells)), siblings


def _cross(
    cells: Cells, codes: NDArray[np.int16], is_offered: list[Mask], crossed: list[int]
) -> _Crossing:
    """A term for each combination that cells hold of the offered values of `crossed` attributes."""
    has_offered_values = np.all([is_offered[at][codes[at]] for at in crossed], axis=0)
    members = np.flatnonzero(has_offered_values)
    member_codes = codes[crossed].take(members, axis=1)
    by_values = np.lexsort(member_codes[::-1])  # Its last key is the first that it sorts by.
    member_codes = member_codes.take(by_values, axis=1)
    starts_a_term = np.diff(member_codes, prepend=np.int16(-1)).any(axis=0)
    starts = np.flatnonzero(starts_a_term)

    attributes = [cells.attributes[at] for at in crossed]
    attribute_names = tuple(attribute.name for attribute in attributes)
    names = []
    for term_codes in member_codes[:, starts].T.tolist():
        coded = zip(attributes, term_codes, strict=True)
        values = tuple(attribute.values[code] for attribute, code in coded)
        names.append(Term(attribute_names, values))
    return _Crossing(names, np.diff(starts, append=len(members)), members[by_values])


def _check_crossing(cross: int, terms: int, entries: int = 0) -> None:
    if terms > MOST_CROSSED_TERMS or entries > MOST_CROSSED_ENTRIES:
        raise InputError(
            f"{mention('cross', cross)} would give over {MOST_CROSSED_TERMS:,} terms, or over "
            f"{MOST_CROSSED_ENTRIES:,} cells in all terms, which is too many to search. "
            "Name fewer protected attributes, or cut them into fewer values with "
            f"{mention('bins')}."
        )


def _offered_values(attribute: Attribute, binary: bool) -> Mask:
    if not binary:
        return np.ones(len(attribute.values), dtype=np.bool_)
    truths = [False if value is None else read_truth(value) for value in attribute.values]
    if None in truths:
        stray = attribute.values[truths.index(None)]
        raise InputError(
            f"With {mention('binary')} every protected column must hold 0 and 1, true and false, "
            f"or yes and no, but {attribute.name!r} holds {stray!r}."
        )
    return np.array(truths, dtype=np.bool_)
