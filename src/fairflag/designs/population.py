"""Designs in which the flagged are set against a population that is counted apart from them."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fairflag.arrays import Counts
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.design import Design
from fairflag.designs.evidence import Evidence
from fairflag.tallies import Tally


@dataclass(frozen=True)
class PopulationSample(Design):
    """The rows that are not flagged are a random sample of everyone.

    As in a case-cohort study, the odds ratio then estimates the ratio of rates.

    Examples
    --------
    >>> float(PopulationSample().ratio(100, 20, 100, 10))
    2.25
    """

    has_rates: ClassVar[bool] = False
    compares_odds: ClassVar[bool] = True

    def population(self, rows: Any, flagged: Any) -> Any:
        return rows - flagged


@dataclass(frozen=True)
class EventsInPopulation(Design):
    """The hits are events, and the rows are the residents among whom they happen.

    Given their total, events fall on groups in proportion to their residents. That is the limit of
    a `PopulationSample` that grows without end, so each resident is counted `copies` times as one.
    The shuffles are then multinomial but for a trifle, and a group may have more events than
    residents.
    """

    copies: int = 1

    gains_from_more_people: ClassVar[bool] = False
    compares_odds: ClassVar[bool] = True

    def shuffled(self, tally: Tally) -> Tally:
        return Tally(self.copies * tally.rows + tally.hits, tally.hits)

    def shuffled_rows(self, people: int) -> int:
        return self.copies * people

    def screen(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        counts = self.shuffled(tally)
        contrasts = comparisons.contrast(counts.rows, counts.hits)
        for side in (contrasts.inside, contrasts.outside):  # Back to head counts.
            side.rows[:] = (side.rows - side.flagged) / self.copies
            side.compared_rows[:] = (side.compared_rows - side.compared_flagged) / self.copies
        return Evidence(contrasts, odds=True)

    def described(self, tally: Tally) -> Counts:
        return tally.hits
