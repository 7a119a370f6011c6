"""Descriptors, and the terms that they are made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np

from fairflag.arrays import Codes, Mask
from fairflag.cells import Cells

JOINT = " & "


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
            chosen.setdefault(JOINT.join(names), []).append(value)
        return chosen

    def covers(self, cells: Cells) -> Mask:
        """Mark the cells that it covers."""
        return reduce(or_, self.term_covers(cells), np.zeros(len(cells), np.bool_))

    def term_covers(self, cells: Cells) -> Iterator[Mask]:
        """Mark the cells of each term in turn."""
        position = {attribute.name: at for at, attribute in enumerate(cells.attributes)}

        @cache
        def column(name: str) -> tuple[Codes, dict[str | None, int]]:
            values = cells.attributes[position[name]].values
            return cells.codes[:, position[name]].copy(), {v: at for at, v in enumerate(values)}

        for names, values in self.terms:
            parts = zip(map(column, names), values, strict=True)
            yield reduce(and_, (codes == code_of[value] for (codes, code_of), value in parts))

    def __str__(self) -> str:
        from fairflag.report.descriptor_wording import clauses

        return ", or ".join(clauses(self)) or "nobody"
