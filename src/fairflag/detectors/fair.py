"""What the detectors that rescore a base share: an even top, over the base's own order."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.base import TIE_PRECISION, Detector, threshold_for

# The fair order holds for this many times the share flagged: enough for twice it on new rows.
FAIR_DEPTH = 2.1


class Splice(NamedTuple):
    """Keeps fair scores above `floor`, and puts the other rows under it in the base's order."""

    floor: float
    center: float
    spread: float

    def join(self, fair: Floats, base: Floats) -> Floats:
        # Any positive, falling function of the base would do. This one neither overflows nor ties.
        depths = np.exp(-np.arcsinh((base - self.center) / self.spread))
        return np.where(fair > self.floor, fair, self.floor - depths)


class FairDetector(Detector):
    """Evening out fixes who is near the top, and would only scramble the order far below it."""

    needs_groups: ClassVar[bool] = True
    splice_: Splice | None = None  # Model files of format 1 have none.

    def fair_score(self, X: Any) -> Floats:
        """The method's own score. `outlier_score` follows the base's order well below the cut."""
        return self._fair_and_base(self._encode(X))[0]

    @abstractmethod
    def _fair_and_base(self, X: Matrix) -> tuple[Floats, Floats]:
        """The method's own scores of the encoded rows, and its base's."""

    def _score(self, X: Matrix) -> Floats:
        fair, base = self._fair_and_base(X)
        return fair if self.splice_ is None else self.splice_.join(fair, base)

    def _fit_splice(self, fair: Floats, base: Floats) -> None:
        self.base_threshold_ = threshold_for(base, self.contamination)
        if fair is not base:
            floor = np.quantile(fair, max(0, 1 - FAIR_DEPTH * self.contamination))
            # The margin keeps rounding from lifting one of several tied rows over the floor.
            floor += TIE_PRECISION * abs(floor)
            self.splice_ = Splice(floor, float(np.median(base)), base.std() or 1)
