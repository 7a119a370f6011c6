"""Depth-based outliers, after Ruts and Rousseeuw's ISODEPTH."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Matrix, Positions, dense
from fairflag.detectors.algorithms.halfspace import directional_depth, planar_depth
from fairflag.detectors.algorithms.matrices import rows_among, squared_distances, unique_rows
from fairflag.detectors.base import Detector
from fairflag.detectors.preprocessing.groups import Protected

_USUAL_DIRECTIONS = 1000  # More directions come nearer the exact depth, in linear time.
_MOST_EXACT_POINTS = 50_000  # Exact depth takes time in the square of this.


@dataclass(kw_only=True, repr=False, eq=False)
class IsoDepth(Detector):
    """Flag the rows on the outside of the cloud: those of least half-space depth.

    A row's depth is the fewest training rows in any closed half-space that holds it. Its score is
    minus that depth, not counting the row itself, plus a fraction that puts the farther of two
    equally deep rows first. The fitted detector holds the training rows. It takes `Detector`'s
    `contamination` and `random_state`, and this.

    Parameters
    ----------
    n_directions : int, optional
        Try only this many random directions, which can overstate a depth. By default depth is
        exact for one column, and for two with up to 50,000 distinct rows. Otherwise it uses 1,000.

    Attributes
    ----------
    exact_ : bool
        Whether the depths are exact.
    directions_ : ndarray or None
        The directions tried, one to a row.

    Examples
    --------
    >>> square = [[0, 0], [0, 2], [2, 0], [2, 2], [1, 1]]
    >>> IsoDepth().fit(square).depth([[0, 0], [1, 1], [5, 5]]).tolist()
    [1, 3, 0]
    """

    scaling = None  # Depth does not depend on units, and rounding would bend straight lines.
    n_directions: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def depth(self, X: Any) -> Positions:
        """Each row's half-space depth among the training rows, as a count of them."""
        return self._depth(self._encode(X))

    def _fit(self, X: Matrix, groups: Protected) -> None:
        if self.n_directions is not None:
            check_whole("n_directions", self.n_directions)
        width = X.shape[1]
        if width <= 2:
            X = dense(X)
        scaler = StandardScaler(with_mean=False).fit(X)
        self.mean_ = scaler.mean_
        self.scale_ = scaler.scale_
        unique = unique_rows(X)
        self.points_ = unique.points
        self.counts_ = unique.counts
        planar = width == 2 and not self.n_directions and len(self.counts_) <= _MOST_EXACT_POINTS
        self.exact_ = planar or width == 1
        self.directions_ = None if planar else self._draw_directions(width)

    def _draw_directions(self, width: int) -> Floats:
        count = 1 if width == 1 else self.n_directions or _USUAL_DIRECTIONS
        draws = check_random_state(self.random_state).standard_normal((count, width))
        return np.asarray(draws / self.scale_)

    def _depth(self, X: Matrix) -> Positions:
        queries, places, _ = unique_rows(X)
        if self.directions_ is not None:
            return directional_depth(queries, self.points_, self.counts_, self.directions_)[places]
        return planar_depth(dense(queries), self.points_, self.counts_)[places]

    def _score(self, X: Matrix) -> Floats:
        depth = self._depth(X)
        # Without this, new rows would be one shallower than training rows, and flagged more often.
        depth[rows_among(X, self.points_)] -= 1
        scaled = X @ sparse.diags_array(1 / self.scale_)
        distance = np.sqrt(squared_distances(scaled, self.mean_ / self.scale_) / len(self.mean_))
        tie_breaker = 1 - 1 / (1 + distance)  # Below 1, so that it never outweighs a depth.
        return np.asarray(tie_breaker - depth)
