"""A group's ratio and its interval, on the scale that the study design supports."""

from enum import Enum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairflag.arrays import Floats
from fairflag.cells import Cells
from fairflag.search.groups.contrasts import Contrasts
from fairflag.search.groups.intervals import highest_ratios, tables_at_odds_ratios


class Scale(Enum):
    """What is divided by what. On each scale, above 1 is worse for the group."""

    RATES = "the group's rate over everyone else's"
    ODDS = "flagged for each person sampled, in the group over everyone else"
    COMPLEMENT = "one minus everyone else's rate, over one minus the group's"

    @staticmethod
    def reported(cells: Cells) -> "Scale":
        return Scale.RATES if cells.design.has_rates else Scale.ODDS

    @staticmethod
    def judged(cells: Cells) -> "Scale":
        """The scale of the tolerance. Miss rates of 95% and 85% are recalls three times apart."""
        # People alone in their stratum are in no comparison, so they must not sway the choice.
        shared = np.bincount(cells.strata)[cells.strata] > 1
        if cells.design.words.among and 2 * (cells.flagged @ shared) > cells.rows @ shared:
            return Scale.COMPLEMENT
        return Scale.reported(cells)

    def ratios(self, contrasts: Contrasts) -> Floats:
        """Mantel-Haenszel ratios, which for one stratum are the plain ones. NaN if undefined."""
        above, below = contrasts.inside.hits, contrasts.outside.hits
        if self is Scale.ODDS:
            above, below = above - contrasts.joint, below - contrasts.joint
        elif self is Scale.COMPLEMENT:
            above, below = contrasts.weight - below, contrasts.weight - above
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(contrasts.effective_rows[0] > 0, above / below, np.nan)

    def highest(self, contrasts: Contrasts, critical: ArrayLike) -> Floats:
        """The upper end of each interval. Infinite where there is no comparison."""
        rows_in, rows_out = contrasts.effective_rows
        weight = np.where(contrasts.weight > 0, contrasts.weight, 1.0)
        rate_in, rate_out = contrasts.inside.hits / weight, contrasts.outside.hits / weight
        if self is Scale.ODDS:
            rows_in, rows_out = contrasts.effective_rows_for_odds
            tables = tables_at_odds_ratios(
                self.ratios(contrasts), rows_in, rows_out, contrasts.rate
            )
        elif self is Scale.COMPLEMENT:
            tables = np.column_stack([rows_out, 1 - rate_out, rows_in, 1 - rate_in])
        else:
            tables = np.column_stack([rows_in, rate_in, rows_out, rate_out])
        return highest_ratios(tables, np.full(len(tables), critical), self is Scale.ODDS)

    def lowest(self, contrasts: Contrasts, critical: ArrayLike) -> Floats:
        """The lower end of each interval."""
        return 1 / self.highest(contrasts.swapped(), critical)


def exceeds(ratios: Floats | float, tolerance: float) -> NDArray[np.bool_]:
    """Which ratios are above the tolerance by more than rounding error."""
    return np.asarray(ratios) > tolerance * (1 + 1e-12)
