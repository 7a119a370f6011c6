"""Who an audit would count, to be checked before it is run.

It gives no group's rate of flags. Settings that were chosen with those in view would void the
audit's error rate.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.auditing.labelling import labelled
from fairflag.cells import Cells
from fairflag.naming import Naming
from fairflag.settings.auditing import AuditCommandSettings
from fairflag.settings.kinds import as_list
from fairflag.tabulation.procedure import cells_of
from fairflag.tabulation.rates import REVERSED, with_mentions

# Cells need an attribute. Until one is chosen, everyone gets the same value of this one.
_EVERYONE = "(everyone)"


@dataclass(frozen=True)
class HeadCounts:
    """The audited rate's denominator and numerator, and how the table was read to get them.

    Attributes
    ----------
    groups
        For each attribute, the people who have each of its values. Missing is None.
    hints
        The notes that doubt the settings, which an interface should not fold away.
    is_a_share
        Whether `flagged` over `people` is the rate. Under weights or a sample it is not.
    """

    people: int
    flagged: int
    groups: Mapping[str, Mapping[str | None, int]]
    notes: tuple[str, ...]
    hints: tuple[str, ...]
    is_a_share: bool
    naming: Naming


def count_heads(data: Any, keywords: Mapping[str, Any]) -> HeadCounts:
    """Read a table as `fairflag.audit` would with these keywords, which may lack `protected`.

    Examples
    --------
    >>> table = {"sex": ["F", "F", "M"], "alert": [1, 0, 0]}
    >>> counts = count_heads(table, {"flag": "alert"})
    >>> counts.people, counts.flagged, counts.groups
    (3, 1, {})
    >>> count_heads(table, {"flag": "alert", "protected": ["sex"]}).groups
    {'sex': {'F': 2, 'M': 1}}
    """
    if not keywords.get("protected"):
        rules = [*as_list(keywords.get("derive")), f"{_EVERYONE}=all"]
        keywords = {**keywords, "protected": [_EVERYONE], "derive": rules}
    settings = AuditCommandSettings(**keywords)
    cells = labelled(cells_of(data, settings), settings)
    people = int(cells.rows.sum())
    is_scaled = bool(settings.weight or settings.population_sample or settings.population_count)
    notes = [note for note in cells.reading.notes if _EVERYONE not in note]
    return HeadCounts(
        people=people,
        flagged=int(cells.flagged.sum()),
        groups=_group_sizes(cells),
        notes=tuple(note for note in notes if REVERSED not in note),
        hints=tuple(with_mentions(note) for note in notes if REVERSED in note),
        is_a_share=people > 0 and not is_scaled,
        naming=cells.naming,
    )


def _group_sizes(cells: Cells) -> dict[str, dict[str | None, int]]:
    sizes = {}
    for attribute, codes in zip(cells.attributes, cells.codes.T, strict=True):
        if attribute.name != _EVERYONE:
            people = np.bincount(codes, cells.rows, minlength=len(attribute.values))
            sizes[attribute.name] = dict(zip(attribute.values, map(int, people), strict=True))
    return sizes
