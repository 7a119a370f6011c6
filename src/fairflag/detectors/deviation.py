"""Arning, Agrawal and Raghavan's sequential exception method, with variance as dissimilarity."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.algorithms.matrices import squared_distances
from fairflag.detectors.base import Detector
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaling
from fairflag.kernels import kernel


@dataclass(kw_only=True, repr=False, eq=False)
class Deviation(Detector):
    """Flag the rows whose removal most smooths the table.

    A set's smoothing factor is the fall in total variance when it is removed, times the number of
    rows left. One pass takes the rows in a random order, and notes each one's factor among the
    rows so far. The largest positive ones, up to the share `contamination`, are its exception set.
    The pass whose set has the largest factor is kept. A row's score is its own factor if it were
    added to the rest of the table, so it grows with the distance from their mean.

    It takes the parameters of `Detector`, and this one.

    Parameters
    ----------
    n_iter : int
        How many orders to try. Each takes time linear in the size of the table.

    Attributes
    ----------
    exceptions_ : ndarray of int
        The training rows in the best exception set.
    smoothing_factor_ : float
        That set's smoothing factor.

    Examples
    --------
    >>> model = Deviation(contamination=0.25, scaling=None).fit([[1], [4], [4], [4]])
    >>> model.exceptions_.tolist(), model.smoothing_factor_
    ([0], 5.0625)
    """

    n_iter: int = 10
    scaling: Scaling = "standard"
    random_state: int | np.random.RandomState | None = 0

    def _fit(self, X: Matrix, groups: Protected) -> None:
        random = check_random_state(self.random_state)
        size = X.shape[0]
        most = max(1, round(self.contamination * size))
        # Centring keeps the running sums small, and does not change any variance.
        rows = X if sparse.issparse(X) else sparse.csr_array(X - X.mean(axis=0))
        _, variance = _spread_without(X, removed=np.empty(0, np.intp))
        self.smoothing_factor_ = -np.inf
        for _ in range(check_whole("n_iter", self.n_iter)):
            exceptions = _exception_set(rows, random.permutation(size), most)
            mean, variance_left = _spread_without(X, exceptions)
            factor = (size - len(exceptions)) * (variance - variance_left)
            if factor > self.smoothing_factor_:
                self.exceptions_ = exceptions
                self.smoothing_factor_ = factor
                self.mean_ = mean
                self.variance_ = variance_left
        self.n_rest_ = size - len(self.exceptions_)

    def _score(self, X: Matrix) -> Floats:
        # By Welford's update, a row at squared distance d from the mean of n others raises their
        # variance v by (n·d / (n + 1) − v) / (n + 1). Its smoothing factor is n times that.
        share = self.n_rest_ / (self.n_rest_ + 1)
        return np.asarray(share * (share * squared_distances(X, self.mean_) - self.variance_))


def _exception_set(rows: Matrix, order: Positions, most: int) -> Positions:
    factors = _sequential_factors(rows.indptr, rows.indices, rows.data, rows.shape[1], order)
    largest = np.argpartition(factors, -most)[-most:]
    return np.sort(largest[factors[largest] > 0])


def _spread_without(X: Matrix, removed: Positions) -> tuple[Floats, float]:
    """The mean and total variance of the other rows."""
    kept = np.ones(X.shape[0])
    kept[removed] = 0
    mean = kept @ X / kept.sum()
    return mean, float(kept @ squared_distances(X, mean) / kept.sum())


@kernel
def _sequential_factors(
    starts: Positions, columns: Positions, values: Floats, width: int, order: Positions
) -> Floats:
    """Each row's smoothing factor among the rows up to it in `order`.

    The variance of k rows is (Σ‖x‖²)/k − ‖Σx‖²/k², and a row changes ‖Σx‖² only through its own
    nonzero columns.
    """
    factors = np.empty(len(order))
    total = np.zeros(width)
    squares = 0.0  # Σ‖x‖²
    total_squared = 0.0  # ‖Σx‖²
    variance = 0.0
    for before, row in enumerate(order):
        for entry in range(starts[row], starts[row + 1]):
            value = values[entry]
            column = columns[entry]
            squares += value * value
            total_squared += value * (2 * total[column] + value)
            total[column] += value
        previous = variance
        variance = (squares - total_squared / (before + 1)) / (before + 1)
        factors[row] = before * (variance - previous)
    return factors
