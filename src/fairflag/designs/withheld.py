"""A table of counts in which the small ones were withheld."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fairflag.designs.comparisons import Comparisons, StratumComparisons
from fairflag.designs.design import Design
from fairflag.designs.evidence import Evidence, Extremes
from fairflag.search.groups.contrasts import Contrasts, table_contrasts
from fairflag.tallies import Tally

# The names of its sums in `Tally.extra`.
FEWEST = "fewest_people"
MOST = "most_people"


@dataclass(frozen=True)
class WithheldCounts(Design):
    """Each withheld count is filled in against whichever conclusion is being tested.

    The head counts, which are only shown and shuffled, have it at the middle of its range. That
    runs from `least` to `most`.
    """

    least: int = 1
    most: int = 9

    gains_from_more_people: ClassVar[bool] = False  # It may be the counts that are lacking.
    shuffles_what_it_analyses: ClassVar[bool] = False

    def screen(self, comparisons: Comparisons, tally: Tally) -> Evidence:
        middle = comparisons.contrast(tally.rows, tally.hits)
        low_rates = _filled(hits_from=tally.extra[FEWEST], others_from=tally.extra[MOST])
        high_rates = _filled(hits_from=tally.extra[MOST], others_from=tally.extra[FEWEST])
        lowest = np.zeros_like(middle.sums)
        highest = np.zeros_like(middle.sums)
        for parts in comparisons.by_stratum():
            parts.add_to(lowest, _contrast(parts, inside=low_rates, outside=high_rates).sums)
            parts.add_to(highest, _contrast(parts, inside=high_rates, outside=low_rates).sums)
        return Evidence(middle, extremes=Extremes(Contrasts(lowest), Contrasts(highest)))


def _filled(hits_from: Tally, others_from: Tally) -> Tally:
    others = others_from.rows - others_from.hits
    return Tally(hits_from.hits + others, hits_from.hits)


def _contrast(parts: StratumComparisons, inside: Tally, outside: Tally) -> Contrasts:
    """Compare two sides that are filled in in different ways."""
    rows_in, _ = parts.sides(inside.rows)
    flagged_in, _ = parts.sides(inside.hits)
    _, rows_out = parts.sides(outside.rows)
    _, flagged_out = parts.sides(outside.hits)
    return table_contrasts(rows_in, flagged_in, rows_out, flagged_out)
