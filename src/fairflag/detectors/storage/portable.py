"""Other libraries' fitted detectors, restated as plain arrays and a formula.

A model file holds these and never the libraries' own objects, whose compiled parts trust their
state and whose layout changes between releases. Each `outlier_score` is higher for an outlier.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_kernels
from sklearn.neighbors import NearestNeighbors

from fairflag.arrays import Floats, Matrix, Positions, dense, in_blocks
from fairflag.detectors.algorithms.forest import Forest, isolation_trees

_KERNEL_VALUES_AT_ONCE = 2**22  # Bounds the memory of rows times support vectors.
_LEAST_REACH = 1e-10  # As scikit-learn adds, so that equal rows have a finite density.


@dataclass
class Isolation:
    """An Isolation Forest, whose score is 2^−(mean path length / expected path length)."""

    forest: Forest

    def outlier_score(self, X: Matrix) -> Floats:
        # scikit-learn chose its thresholds for single-precision values.
        with np.errstate(over="ignore"):
            return np.exp2(-self.forest.sums(X.astype(np.float32))[:, 0])


@dataclass
class Neighbors:
    """A `summary` of the distances to the `count` nearest points: their largest, mean or median,
    or "lof", for which `reaches` and `densities` describe each point's own neighbourhood."""

    points: Matrix
    count: int
    summary: str
    reaches: Floats | None = None
    densities: Floats | None = None

    @cached_property
    def _index(self) -> Any:
        return NearestNeighbors(n_neighbors=self.count).fit(self.points)

    def outlier_score(self, X: Matrix) -> Floats:
        distances, nearest = self._index.kneighbors(X if sparse.issparse(self.points) else dense(X))
        if self.reaches is None or self.densities is None:
            summaries: dict[str, Any] = {"largest": np.max, "mean": np.mean, "median": np.median}
            return np.asarray(summaries[self.summary](distances, axis=1))
        # LOF is the neighbours' mean density over the row's own (Breunig and others, 2000).
        sparseness = _sparseness(distances, nearest, self.reaches)
        return np.asarray(self.densities[nearest].mean(axis=1) * sparseness)


@dataclass
class SupportVectors:
    """A one-class SVM, whose score is minus the weighted sum of its kernel at the points."""

    points: Matrix
    weights: Floats
    kernel: str
    gamma: float
    degree: int
    coef0: float

    def outlier_score(self, X: Matrix) -> Floats:
        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        kernel = partial(pairwise_kernels, metric=self.kernel, filter_params=True, **settings)
        size = _KERNEL_VALUES_AT_ONCE // len(self.weights)
        return -in_blocks(lambda rows: (kernel(rows, self.points) * self.weights).sum(1), X, size)


@dataclass
class Ellipsoid:
    """A robust covariance, whose score is the squared Mahalanobis distance."""

    center: Floats
    precision: Floats

    def outlier_score(self, X: Matrix) -> Floats:
        offsets = dense(X) - self.center
        return np.asarray(((offsets @ self.precision) * offsets).sum(axis=1))


@dataclass
class Tails:
    """ECOD, or COPOD if `copula`. PyOD ranks a row among its batch too; here it stands alone."""

    sorted_columns: Floats
    skews: Floats
    copula: bool

    def outlier_score(self, X: Matrix) -> Floats:
        total = np.zeros(X.shape[0])
        columns = dense(X).T
        for values, known, skew in zip(columns, self.sorted_columns, self.skews, strict=True):
            at_most = np.searchsorted(known, values, side="right")
            at_least = len(known) - np.searchsorted(known, values)
            # −log of each tail's share, counting the row itself among the training rows.
            low = np.log((len(known) + 1) / (at_most + 1))
            high = np.log((len(known) + 1) / (at_least + 1))
            skewed_side = high if skew > 0 else low
            if skew == 0:
                skewed_side = low + high
            either_side = (low + high) / 2 if self.copula else np.maximum(low, high)
            total += np.maximum(skewed_side, either_side)
        return total


def sklearn_readable(X: Matrix) -> Matrix:
    """X without 64-bit sparse indices, which scikit-learn's trees refuse."""
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape) if sparse.issparse(X) else X


def restate(estimator: Any, X: Matrix) -> Any:
    """The plain form of an estimator fitted on X, or None. The caller checks that they agree."""
    kind = type(estimator)
    match kind.__module__.partition(".")[0], kind.__name__:
        case "pyod", ("IForest" | "LOF" | "OCSVM" | "MCD"):
            return restate(estimator.detector_, X)
        case "pyod", ("ECOD" | "COPOD"):
            skews = np.sign(((X - X.mean(axis=0)) ** 3).sum(axis=0))
            return Tails(np.sort(X.T), skews, copula=kind.__name__ == "COPOD")
        case "pyod", "KNN" if _is_euclidean(estimator):
            return Neighbors(X, estimator.n_neighbors, estimator.method)
        case "sklearn", "IsolationForest":
            return Isolation(isolation_trees(estimator))
        case "sklearn", "LocalOutlierFactor" if _is_euclidean(estimator):
            distances, nearest = estimator.kneighbors(n_neighbors=estimator.n_neighbors_)
            reaches = distances[:, -1]
            densities = 1 / _sparseness(distances, nearest, reaches)
            return Neighbors(X, estimator.n_neighbors_, "lof", reaches, densities)
        case "sklearn", "OneClassSVM" if estimator.kernel in ("rbf", "linear", "poly", "sigmoid"):
            return SupportVectors(
                points=X[estimator.support_],
                weights=dense(estimator.dual_coef_).ravel(),
                kernel=estimator.kernel,
                # The name is private. Without it, the caller finds that the scores disagree.
                gamma=float(getattr(estimator, "_gamma", 1.0)),
                degree=estimator.degree,
                coef0=estimator.coef0,
            )
        case "sklearn", ("EllipticEnvelope" | "MinCovDet"):
            return Ellipsoid(estimator.location_, estimator.get_precision())
    return None


def _is_euclidean(search: Any) -> bool:
    is_squared = search.metric in ("minkowski", "p") and search.p == 2
    return not search.metric_params and (is_squared or search.metric in ("euclidean", "l2"))


def _sparseness(distances: Floats, nearest: Positions, reaches: Floats) -> Floats:
    """The mean reachability distance, which is 1 over the local density."""
    return np.asarray(np.maximum(distances, reaches[nearest]).mean(axis=1) + _LEAST_REACH)
