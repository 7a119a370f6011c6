"""What every result of the descriptor tests has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairflag import __version__
from fairflag.cells import Cells

SCHEMA_VERSION = 1


class Nouns(NamedTuple):
    """What to call those whom a descriptor should cover, and those whom it should not."""

    flagged: str
    unflagged: str


_NOUNS = {
    "flag-rate": Nouns("flagged people", "unflagged people"),
    "false-positive-rate": Nouns("wrongly flagged people", "rightly unflagged people"),
    "false-discovery-rate": Nouns("wrongly flagged people", "rightly flagged people"),
    "miss-rate": Nouns("missed cases", "caught cases"),
}


def nouns_for(cells: Cells) -> Nouns:
    if cells.population_sample:
        return Nouns("flagged people", "sampled people")
    return _NOUNS[cells.metric]


def design_notes(cells: Cells) -> list[str]:
    """What a reader must know to weigh any descriptor, or the lack of one, in these cells."""
    notes = [
        "Where no descriptor exists, a group may still be flagged far too often, and where β is "
        "large, flags that fall at random have descriptors too. The audit's verdict tests for a "
        "disparity."
    ]
    if cells.controls:
        notes.append(
            "Descriptors count people across all strata, so one may only reflect the controls. "
            "The shuffles keep each stratum's flags, so the comparison with chance allows for that."
        )
    if cells.population_sample:
        notes.append(
            "α counts people in the sample of everyone. No flag rate can be estimated from it, "
            "and the paper's settings do not apply."
        )
    if cells.records is not None:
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
    def nouns(self) -> Nouns:
        """What to call the two sides under this design."""
        return nouns_for(self.cells)

    def _document(self, figures: dict[str, Any]) -> dict[str, Any]:
        reading = self.cells.reading
        return {
            "schema_version": SCHEMA_VERSION,
            "version": __version__,
            "metric": self.cells.metric,
            "rows": self.flagged + self.unflagged,
            "flagged": self.flagged,
            **figures,
            "settings": {**reading.settings, **self.options},
            "input": {
                "source": reading.source,
                "digest": reading.digest,
                "reconciliation": dict(reading.reconciliation),
                "notes": list(reading.notes),
            },
        }

    def __str__(self) -> str:
        from fairflag.report.descriptors import as_text

        return as_text(self)
