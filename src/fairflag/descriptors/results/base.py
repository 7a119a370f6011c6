"""What every result of the descriptor tests has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fairflag.arguments import MIN_GROUP
from fairflag.cells import Cells, Reading
from fairflag.presented import Presented

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report
    from fairflag.report.vocabulary import Words


@dataclass(frozen=True, repr=False)
class Result(Presented):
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

    @property
    def reading(self) -> Reading:
        return self.cells.reading

    @property
    def hide_under(self) -> int:
        """The smallest group that is shown."""
        return int(self.options.get("hide_under", MIN_GROUP))

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.descriptors.report import descriptor_report

        return descriptor_report(self, form)
