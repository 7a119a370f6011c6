"""Descriptors, and the terms that they are made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fairflag.arrays import Codes, Mask
from fairflag.cells import Cells

AND_SIGN = " & "
"""Joins the attributes of a crossed term into one key."""


class Term(NamedTuple):
    """The people who have all these values: one value, or several if the term is crossed."""

    attributes: tuple[str, ...]
    values: tuple[str | None, ...]


@dataclass(frozen=True)
class Descriptor:
    """Everyone who is in at least one of the `terms`. Its length is their number.

    Examples
    --------
    >>> terms = Term(("sex",), ("F",)), Term(("job", "sex"), ("no", "M"))
    >>> print(Descriptor(terms))
    sex is F, or (job is no and sex is M)
    >>> Descriptor(terms).to_dict()
    {'sex': ['F'], 'job & sex': [['no', 'M']]}
    """

    terms: tuple[Term, ...]

    def __len__(self) -> int:
        return len(self.terms)

    def to_dict(self) -> dict[str, list[Any]]:
        """The values chosen under each attribute, and those of crossed terms under a joined key."""
        chosen: dict[str, list[Any]] = {}
        for names, values in self.terms:
            value = list(values) if len(values) > 1 else values[0]
            chosen.setdefault(AND_SIGN.join(names), []).append(value)
        return chosen

    def covers(self, cells: Cells) -> Mask:
        """Mark the cells that it covers."""
        covered = np.zeros(len(cells), np.bool_)
        for by_term in self.term_covers(cells):
            covered |= by_term
        return covered

    def term_covers(self, cells: Cells) -> Iterator[Mask]:
        """Mark the cells of each term in turn."""
        position = {attribute.name: at for at, attribute in enumerate(cells.attributes)}

        @cache
        def codes_of(name: str) -> Codes:
            return cells.codes[:, position[name]].copy()  # A copy is quicker to scan.

        @cache
        def code_by_value(name: str) -> dict[str | None, int]:
            values = cells.attributes[position[name]].values
            return {value: code for code, value in enumerate(values)}

        for term in self.terms:
            covered = np.ones(len(cells), np.bool_)
            for name, value in zip(term.attributes, term.values, strict=True):
                covered &= codes_of(name) == code_by_value(name)[value]
            yield covered

    def __str__(self) -> str:
        from fairflag.report.descriptors.wording import clauses

        return ", or ".join(clauses(self)) or "nobody"
