"""Descriptors, and the terms that they are made of."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairflag.arrays import Mask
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
        position = {attribute.name: at for at, attribute in enumerate(cells.attributes)}
        covered = np.zeros(len(cells), dtype=np.bool_)
        for names, values in self.terms:
            columns = [position[name] for name in names]
            pairs = zip(columns, values, strict=True)
            codes = [cells.attributes[at].values.index(value) for at, value in pairs]
            covered |= (cells.codes[:, columns] == codes).all(axis=1)
        return covered

    def __str__(self) -> str:
        from fairflag.report.descriptor_wording import clauses

        return ", or ".join(clauses(self)) or "nobody"
