"""What every result of the descriptor tests has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fairflag.cells import Cells

if TYPE_CHECKING:
    from fairflag.report.vocabulary import Words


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
    def words(self) -> "Words":
        """What to call the two sides under this design."""
        from fairflag.report.vocabulary import words_for

        return words_for(self.cells)

    def __str__(self) -> str:
        from fairflag.report.descriptors import as_text

        return as_text(self)
