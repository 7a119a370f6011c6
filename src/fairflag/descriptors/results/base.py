"""What every result of the descriptor tests has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairflag.cells import Cells
from fairflag.design import Design, Words


def design_notes(design: Design) -> list[str]:
    """What a reader must know to weigh any descriptor, or the lack of one, under this design."""
    notes = [
        "Where no descriptor exists, a group may still be flagged far too often, and where β is "
        "large, flags that fall at random have descriptors too. The audit's verdict tests for a "
        "disparity."
    ]
    if design.stratified:
        notes.append(
            "Descriptors count people across all strata, so one may only reflect the controls. "
            "The shuffles keep each stratum's flags, so the comparison with chance allows for that."
        )
    if not design.has_rates:
        notes.append(
            "α counts people in the sample of everyone. No flag rate can be estimated from it, "
            "and the paper's settings do not apply."
        )
    if design.by_unit:
        notes.append("Each person counts once, as flagged if any of their rows is.")
    return notes


@dataclass(frozen=True, repr=False)
class Result:
    """The cells that were tested, and the keywords that were used besides their roles."""

    cells: Cells = field(compare=False)
    options: Mapping[str, Any]

    @property
    def flagged(self) -> int:
        """|O|: the flagged, or the numerator of a labelled rate."""
        return int(self.cells.flagged.sum())

    @property
    def unflagged(self) -> int:
        """|N|: everyone else, or the sample under `population_sample`."""
        return int(self.cells.rows.sum()) - self.flagged

    @property
    def words(self) -> Words:
        """What to call the two sides under this design."""
        return self.cells.design.words

    def __str__(self) -> str:
        from fairflag.report.descriptors import as_text

        return as_text(self)
