"""Any scikit-learn or PyOD detector, with fairflag's preprocessing, threshold and model files."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fairflag.arguments import CONTAMINATION
from fairflag.arrays import Floats, Matrix, in_blocks
from fairflag.detectors.algorithms.matrices import unique_rows
from fairflag.detectors.base import Detector, draw_seed
from fairflag.detectors.preprocessing.encoding import Encoder, fit_encoder
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaling
from fairflag.detectors.score_column import ScoreColumn
from fairflag.detectors.storage.portable import restate, sklearn_readable
from fairflag.errors import InputError

# A plain form is checked against its estimator on this many rows, to this share of the scores.
_PROBES = 16
_AGREEMENT = 1e-6


@dataclass
class Live:
    """Scores by calling the estimator, which no model file can hold."""

    estimator: Any
    row_by_row: bool = False

    def __repr__(self) -> str:
        return repr(self.estimator)

    @property
    def last_step(self) -> Any:
        return self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator

    def outlier_score(self, X: Matrix) -> Floats:
        X = self.readable(X)
        return in_blocks(self._call, X, 1) if self.row_by_row else self._call(X)

    def readable(self, X: Matrix) -> Matrix:
        """The rows in a form that the estimator takes."""
        if not sparse.issparse(X):
            return X
        tagged = hasattr(self.estimator, "__sklearn_tags__")
        if not (tagged and get_tags(self.estimator).input_tags.sparse):
            return X.toarray()
        return sklearn_readable(X)

    def _call(self, X: Matrix) -> Floats:
        if hasattr(self.last_step, "decision_scores_"):  # PyOD's, which rise for outliers.
            return np.asarray(self.estimator.decision_function(X), float)
        for method in ("score_samples", "decision_function"):
            if hasattr(self.estimator, method):
                return -np.asarray(getattr(self.estimator, method)(X), float)
        raise InputError(
            f"{type(self.last_step).__name__} cannot score new rows: it has no score_samples or "
            "decision_function."
        )


@dataclass
class Nested:
    """One of fairflag's own detectors, which shares the preprocessing of the one around it."""

    detector: Detector

    def outlier_score(self, X: Matrix) -> Floats:
        return self.detector._score(X)


@dataclass(repr=False, eq=False)
class Wrapped(Detector):
    """Give another library's detector frames, a fixed threshold and safe model files.

    It does nothing about fairness, beyond leaving the protected columns out. It takes the
    parameters of `Detector`. Its `contamination` replaces the estimator's, and its `random_state`
    seeds one that has no seed.

    Parameters
    ----------
    estimator : outlier detector, optional
        From scikit-learn, PyOD or fairflag, and by default an IsolationForest. A clone is fitted.
        One of fairflag's own brings its own `scaling`, and a `ScoreColumn` has none. A loaded model
        has only its description here.

    Examples
    --------
    >>> from sklearn.neighbors import LocalOutlierFactor
    >>> model = Wrapped(LocalOutlierFactor(5)).fit(np.arange(100.0)[:, None])
    >>> model.predict([[50.5], [400]]).tolist()
    [1, -1]
    """

    estimator: Any = None
    _: KW_ONLY
    contamination: float = CONTAMINATION
    scaling: Scaling = "standard"
    random_state: Any = None

    def _fit_encoder(self, table: Any, groups: Protected) -> tuple[Encoder, Matrix]:
        if isinstance(self.estimator, ScoreColumn):
            return fit_encoder(table, groups, None, score=self.estimator.position_in(table))
        return fit_encoder(table, groups, self._scaling)

    @property
    def _scaling(self) -> Scaling:
        estimator = self._default_estimator() if self.estimator is None else self.estimator
        return estimator.scaling if isinstance(estimator, Detector) else self.scaling

    def _default_estimator(self) -> Any:
        return IsolationForest()

    def _fit(self, X: Matrix, groups: Protected) -> None:
        estimator = self._new_estimator(self.random_state)
        self.scorer_: Any
        if isinstance(estimator, ScoreColumn):
            self.scorer_ = estimator.set_params(column=self.encoder_.score)
            estimator._train(X, None)  # Its own threshold is not used, so ties need no warning.
        elif isinstance(estimator, Detector):
            estimator.contamination = self.contamination
            estimator.encoder_ = self.encoder_
            estimator._fit(X, estimator._read_protected(None, X))
            self.scorer_ = Nested(estimator)
        else:
            live, known = fit_live(estimator, X)
            self.scorer_ = _scorer(live, known)

    def _score(self, X: Matrix) -> Floats:
        scores = np.asarray(self.scorer_.outlier_score(X))
        if not np.isfinite(scores).all():
            raise InputError(f"{self.estimator!r} gave a score that is not a finite number.")
        return scores

    def _new_estimator(self, random_state: Any) -> Any:
        estimator = self._default_estimator() if self.estimator is None else self.estimator
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError(
                f"estimator must be a detector, such as IsolationForest(): {estimator!r}."
            )
        if isinstance(estimator, ClassifierMixin | RegressorMixin):
            raise InputError(
                f"{type(estimator).__name__} learns from labels. Put its scores in a column of X, "
                "and pass ScoreColumn(name) as the estimator."
            )
        estimator = clone(estimator)
        seed = draw_seed(random_state)
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: seed})
            elif name.endswith("novelty"):  # Without it, LOF scores no new rows.
                estimator.set_params(**{name: True})
        return estimator


def fit_live(estimator: Any, X: Matrix) -> tuple[Live, Matrix]:
    """Fit an estimator, and return it with the rows that it was fitted on."""
    live = Live(estimator)
    if type(live.last_step).__name__ in ("LocalOutlierFactor", "LOF"):
        points, _, copies = unique_rows(X)
        # Rows whose neighbours are all copies of them are infinitely dense, and make outliers of
        # everyone nearby. So copies may fill only half of a neighbourhood, which is doubled.
        most = live.last_step.n_neighbors
        if copies.max() > most:
            X = points[np.repeat(np.arange(len(copies)), np.minimum(copies, most))]
            live.last_step.n_neighbors = 2 * most
    X = live.readable(X)
    if isinstance(estimator, Detector):
        estimator._train(X, None)  # Its own threshold is not used, so ties there need no warning.
    else:
        estimator.fit(X)
    return live, X


def _scorer(live: Live, X: Matrix) -> Any:
    """The plain form where it matches the estimator, and else the estimator itself."""
    probes = X[np.unique(np.linspace(0, X.shape[0] - 1, _PROBES).astype(int))]
    plain = restate(live.estimator, sparse.csr_array(X) if sparse.issparse(X) else X)
    together = live.outlier_score(probes)
    if _agrees(plain, probes, together):
        return plain
    # Some estimators rank a row among its batch, and agree only when it stands alone.
    one_by_one = Live(live.estimator, row_by_row=True)
    try:
        alone = one_by_one.outlier_score(probes)
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{type(live.estimator).__name__} cannot score a row by itself, so a person's score "
            f"would depend on who else is in the batch: {error}"
        ) from error
    if _agrees(plain, probes, alone):
        return plain
    return live if np.allclose(together, alone, atol=0) else one_by_one


def _agrees(plain: Any, probes: Matrix, scores: Floats) -> bool:
    """Whether a plain form gives these scores but for a constant, which PyOD often adds."""
    if plain is None:
        return False
    own = plain.outlier_score(probes)
    return bool(np.ptp(own - scores) <= _AGREEMENT * np.abs(own).max())
