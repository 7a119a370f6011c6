"""The rescorer's default base: two detectors that fail on different tables, averaged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.arrays import Floats, Matrix, in_blocks
from fairflag.detectors.algorithms.forest import isolation_trees
from fairflag.detectors.algorithms.matrices import squared_distances
from fairflag.detectors.algorithms.offsets import TailCurve
from fairflag.detectors.base import Detector, draw_seed
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaling
from fairflag.detectors.storage.portable import Isolation, sklearn_readable

_COMPONENTS = 4  # As many as `AutoEncoder` has hidden units.
_NOISE = 5.0  # The variance of the noise on each input, as a multiple of a column's mean variance.
_ITERATIONS = 12  # Of the search for the components, which need not be exact.
_MOST_ROWS_FITTED = 50_000  # More would hardly move the components.
_ROWS_AT_ONCE = 2**13  # Bounds the memory of the indicator columns.


@dataclass
class LinearAutoEncoder:
    """Scores a row by its squared distance from the `center`, less what `components` explain."""

    center: Floats
    components: Floats

    @classmethod
    def fit(cls, X: Matrix, share: float, rng: np.random.Generator) -> "LinearAutoEncoder":
        """The linear denoising autoencoder, which has a closed form and so needs no JAX."""
        distances = squared_distances(X, np.asarray(X.mean(axis=0)))
        noise = _NOISE * distances.mean() / X.shape[1] or 1.0
        # The farthest rows sit out, or a cluster of outliers would be the first thing learnt.
        X = X[distances <= np.quantile(distances, 1 - share)]
        center = np.asarray(X.mean(axis=0))
        variances, directions = _principal_components(X, center, rng)
        # Under noise of variance t, a component of variance v is best rebuilt at v / (v + t) of
        # its size. That leaves (t / (v + t))² of its square as error, and explains the rest.
        explained = 1 - (noise / (variances + noise)) ** 2
        return cls(center, directions * np.sqrt(explained))

    def outlier_score(self, X: Matrix) -> Floats:
        projected = X @ self.components - self.center @ self.components
        return np.asarray(squared_distances(X, self.center) - (projected**2).sum(axis=1))


@dataclass(kw_only=True, repr=False, eq=False)
class Ensemble(Detector):
    """Average an Isolation Forest and a linear autoencoder. It ignores fairness.

    The forest finds rare values and rare combinations, and the autoencoder finds rows that are far
    out. The score is the mean of their normal scores among the training rows. It needs no JAX,
    holds no training row, and takes the parameters of `Detector`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2400, 2))
    >>> Ensemble(random_state=0).fit(X).predict([[0, 0], [0, 5]]).tolist()
    [1, -1]
    """

    scaling: Scaling = "robust"
    random_state: Any = None

    def _fit(self, X: Matrix, groups: Protected) -> None:
        from sklearn.ensemble import IsolationForest

        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        if X.shape[0] > _MOST_ROWS_FITTED:
            X = X[rng.choice(X.shape[0], _MOST_ROWS_FITTED, replace=False)]
        forest = IsolationForest(random_state=seed).fit(sklearn_readable(X))
        self.forest_ = Isolation(isolation_trees(forest))
        self.autoencoder_ = LinearAutoEncoder.fit(self.encoder_.one_hot(X), self.contamination, rng)
        self.curves_ = [TailCurve.of(scores) for scores in self._member_scores(X)]

    def _score(self, X: Matrix) -> Floats:
        members = zip(self.curves_, self._member_scores(X), strict=True)
        return np.asarray(np.mean([curve.normal_scores(scores) for curve, scores in members], 0))

    def _member_scores(self, X: Matrix) -> tuple[Floats, Floats]:
        def errors(rows: Matrix) -> Floats:
            return self.autoencoder_.outlier_score(self.encoder_.one_hot(rows))

        # A tree picks columns at random, so it reads a category as one column, of rarities.
        return self.forest_.outlier_score(X), in_blocks(errors, X, _ROWS_AT_ONCE)


def _principal_components(
    X: Matrix, center: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The leading variances and their directions, by subspace iteration, which keeps X sparse."""

    def times_covariance(basis: Floats) -> Floats:
        return np.asarray(X.T @ (X @ basis - center @ basis) / X.shape[0])

    basis = rng.normal(size=(X.shape[1], min(_COMPONENTS, X.shape[1])))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(times_covariance(basis)).Q
    variances, rotation = np.linalg.eigh(basis.T @ times_covariance(basis))
    return np.maximum(variances, 0), basis @ rotation
