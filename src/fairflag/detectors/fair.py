"""What the detectors that rescore a base share: an even top, over the base's own order."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairflag.arguments import check_number
from fairflag.arrays import Floats, Matrix
from fairflag.detectors.base import TIE_PRECISION, Detector, threshold_for

# Nobody is flagged whom the base ranks below this many times the share flagged. Without such a
# limit, a group's quota is filled with ordinary people. A shorter list begins to cost evenness.
SHORTLIST = 5.0
# The fair order holds for this many times the share flagged: enough for twice it on new rows.
FAIR_DEPTH = 2.1


class Splice(NamedTuple):
    """Keeps fair scores above `floor`, and puts the other rows under it in the base's order.

    So are all the rows whose base score is not above `shortlist_cut`, which format 3 added.
    """

    floor: float
    center: float
    spread: float
    shortlist_cut: float = -math.inf

    @classmethod
    def of(cls, fair: Floats, base: Floats, share: float, shortlist_cut: float) -> "Splice":
        shortlisted = fair[base > shortlist_cut]
        kept = FAIR_DEPTH * share * len(fair)
        if kept < len(shortlisted):
            floor = float(np.quantile(shortlisted, 1 - kept / len(shortlisted)))
            # The margin keeps rounding from lifting one of several tied rows over the floor.
            floor += TIE_PRECISION * abs(floor)
        else:
            floor = float(fair.min()) - 1
        return cls(floor, float(np.median(base)), base.std() or 1, shortlist_cut)

    def join(self, fair: Floats, base: Floats) -> Floats:
        # Any positive, falling function of the base would do. This one neither overflows nor ties.
        depths = np.exp(-np.arcsinh((base - self.center) / self.spread))
        is_at_the_top = (fair > self.floor) & (base > self.shortlist_cut)
        return np.where(is_at_the_top, fair, self.floor - depths)


class FairDetector(Detector):
    """Evening out fixes who is near the top, and would only scramble the order far below it."""

    needs_groups: ClassVar[bool] = True
    splice_: Splice | None = None  # Model files of format 1 have none.

    def fair_score(self, X: Any) -> Floats:
        """The method's own score, with no shortlist, and not in the base's order below the cut."""
        return self._fair_and_base(self._encode(X))[0]

    @abstractmethod
    def _fair_and_base(self, X: Matrix) -> tuple[Floats, Floats]:
        """The method's own scores of the encoded rows, and those that it evened out."""

    def _score(self, X: Matrix) -> Floats:
        fair, base = self._fair_and_base(X)
        return fair if self.splice_ is None else self.splice_.join(fair, base)


def shortlist_cut(base: Floats, share: float, shortlist: float | None) -> float:
    """The base score that a row must pass, to rank within `shortlist` times the `share` flagged.

    Rows that tie have the middle one of their ranks. Whomever the base flags is on the list.
    """
    if shortlist is None:
        return -math.inf
    check_number("shortlist", shortlist, lambda times: times >= 1, "1 or more, or None")
    values, counts = np.unique(base, return_counts=True)
    share_above = 1 - (np.cumsum(counts) - counts / 2) / len(base)
    too_low = values[share_above > shortlist * share]
    if not too_low.size:
        return -math.inf
    highest = float(too_low[-1])
    return min(highest + TIE_PRECISION * abs(highest), threshold_for(base, share))


def shortlist_words(share: float, cut: float, shortlist: float | None) -> str:
    """A sentence for a warning that evenness fell short, if the shortlist may be why."""
    if shortlist is None or cut == -math.inf:
        return ""
    return (
        f" It flags nobody from outside the top {100 * shortlist * share:.3g}% of the score that "
        "it evens out, since that would fill a quota with ordinary people."
    )
