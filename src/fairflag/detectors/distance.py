"""Knorr and Ng's distance-based outliers."""

import math
from dataclasses import dataclass

import numpy as np

from fairflag.arguments import check_not_negative, check_number
from fairflag.arrays import Floats, Matrix
from fairflag.detectors.algorithms.matrices import nearest, unique_rows
from fairflag.detectors.base import Detector
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaling

_USUAL_NEIGHBOURS = 20  # As scikit-learn's LOF has, so that the two can be compared.


@dataclass(kw_only=True, repr=False, eq=False)
class DistanceOutliers(Detector):
    """DB(ε, π): flag a row if at most a share π of the other rows lie within ε of it.

    A row's score is the least radius that holds more than that share, so it is an outlier exactly
    when its score is above ε. A row equal to a training row is taken to be that row, which is not
    its own neighbour. The fitted detector holds the training rows. It takes `Detector`'s
    `contamination` and `scaling`, and these.

    Parameters
    ----------
    epsilon : float, optional
        The radius, as a Euclidean distance after scaling. By default `contamination` sets it.
    pi : float, optional
        The share, from 0 to below 1. By default an outlier has fewer than 20 rows within ε, or
        fewer than a tenth of the rows in a table of under 200.

    Attributes
    ----------
    epsilon_ : float
        The radius in use, which is `threshold_`.
    n_neighbors_ : int
        The fewest rows that must lie within ε of a row that is not an outlier.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [10.0]]
    >>> DistanceOutliers(epsilon=2, pi=0.25, scaling=None).fit_predict(X).tolist()
    [1, 1, 1, 1, -1]
    """

    epsilon: float | None = None
    pi: float | None = None
    scaling: Scaling = "standard"

    @property
    def epsilon_(self) -> float:
        return self.threshold_

    def _fit(self, X: Matrix, groups: Protected) -> None:
        if self.epsilon is not None:
            check_not_negative("epsilon", self.epsilon)
        others = X.shape[0] - 1
        if self.pi is None:
            self.n_neighbors_ = min(_USUAL_NEIGHBOURS, math.ceil(others / 10))
        else:
            check_number("pi", self.pi, lambda pi: 0 <= pi < 1, "at least 0 and below 1")
            # The margin keeps 0.29 of 100 from rounding down to 28.
            self.n_neighbors_ = min(int(self.pi * others + 1e-9) + 1, others)
        # A tree cannot split equal points, so each is kept once, with its count.
        unique = unique_rows(X)
        self.points_ = unique.points
        self.counts_ = unique.counts

    def _score(self, X: Matrix) -> Floats:
        queries, places, _ = unique_rows(X)
        radii = np.empty(queries.shape[0])
        for rows, distances, positions in nearest(self.points_, queries, self.n_neighbors_ + 1):
            within = self.counts_[positions].cumsum(axis=1)
            within[distances[:, 0] == 0] -= 1  # A training row is not its own neighbour.
            first_enough = (within >= self.n_neighbors_).argmax(axis=1)
            radii[rows] = distances[np.arange(len(rows)), first_enough]
        return radii[places]

    def _threshold(self, scores: Floats) -> float:
        return super()._threshold(scores) if self.epsilon is None else float(self.epsilon)
