"""What every detector shares: scikit-learn's contract, preprocessing, the threshold and files."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from fairflag.arguments import CONTAMINATION, check_contamination
from fairflag.arrays import Floats, Integers, Matrix
from fairflag.detectors.preprocessing.encoding import Encoder, fit_encoder
from fairflag.detectors.preprocessing.groups import Protected, read_protected
from fairflag.detectors.preprocessing.scaling import Scaling
from fairflag.detectors.preprocessing.tables import as_table, column_names
from fairflag.errors import InputError
from fairflag.io.frames import check_aligned
from fairflag.io.output import PathLike
from fairflag.metrics.vectors import as_labels

Plain = TypeVar("Plain", bound="Detector")

# Scores that differ by less than this share of their size are tied: the rest is rounding.
TIE_PRECISION = 1e-9
# A tie at the cut may raise the flags to this many times their due, and a few more in tiny tables.
_MOST_OVERSHOOT = 3
_SPARE_FLAGS = 5
# Ties are worth a warning once they move the flags by this share of their due, and this count.
_NOTABLE_SHARE = 0.25
_NOTABLE_FLAGS = 2


# As dataclasses, detectors get the explicit constructors that scikit-learn reads.
@dataclass(repr=False, eq=False)
class Detector(OutlierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """The base class of fairflag's detectors.

    A subclass declares its parameters, and writes `_fit` and `_score`.
    Both get a float64 matrix with no gaps and no protected columns, which is a CSR array if the
    user's was sparse. Fitted attributes end in an underscore, and are what `save` stores.

    Parameters
    ----------
    contamination : float
        The share of the training rows to flag.
    scaling : {"standard", "robust", "minmax", None}
        "robust" draws in the tails of skewed columns, such as amounts, and then standardises. In a
        column of few values, such as a yes or no, one step is at most one unit. That limit rises
        with the square root of the columns, from 25 of them.
    random_state : int, RandomState or None

    Attributes
    ----------
    threshold_ : float
        Rows whose `outlier_score` is above it are flagged. `offset_` is its negative.
    flagged_share_ : float
        The share of the training rows that it flagged. Ties can move it from `contamination`.
    feature_names_in_ : ndarray of str
        After fitting on a frame, the columns that scoring needs.
    categorical_features_ : list of str
        Those of them that are read as categories.
    excluded_features_ : list of str
        The other columns of X: the protected ones, and any that the method does not read.
    """

    contamination: float = CONTAMINATION
    scaling = cast(Scaling, "standard")
    needs_groups: ClassVar[bool] = False

    @abstractmethod
    def _fit(self, X: Matrix, groups: Protected) -> None:
        """Learn from the encoded rows."""

    @abstractmethod
    def _score(self, X: Matrix) -> Floats:
        """Score each encoded row by itself. Higher is more outlying."""

    def fit(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None, labels: Any = None
    ) -> Self:
        """Train, and fix the threshold so that a share `contamination` of these rows is flagged.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            Frames may hold categories, gaps and numbers on any scale.
        y : ignored
        sensitive_features : array, Series, frame, or names of columns of X
            Each row's protected attributes. They are never features, and scoring does not need
            them. A detector that is not a fair one uses them only to leave those columns out.
        labels : array or Series, optional
            Known outcomes: 1 for a true case, 0 for none and NaN where nobody knows. A fair
            detector uses them to keep catching cases, and any other ignores them.
        """
        self.fit_predict(X, sensitive_features=sensitive_features, labels=labels)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None, labels: Any = None
    ) -> Integers:
        """Fit, and return `predict` of the same rows."""
        scores = self._train(X, sensitive_features, labels)
        warn_of_ties(scores, self.threshold_, self.contamination)
        return np.where(scores > self.threshold_, -1, 1)

    def outlier_score(self, X: Any) -> Floats:
        """Each row's score. Higher is more outlying, and above `threshold_` is flagged.

        A frame's columns are found by name, so their order and any others do not matter.
        """
        return self._score(self._encode(X))

    def score_samples(self, X: Any) -> Floats:
        """The negative of `outlier_score`: as in scikit-learn, lower is more outlying."""
        return -self.outlier_score(X)

    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Integers:
        """-1 for each outlier and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def save(self, path: PathLike) -> None:
        """Write a file that `load` reads without running code, or refuse what needs pickling."""
        from fairflag.detectors.storage.modelfile import write_model

        check_is_fitted(self)
        write_model(self, path)

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags

    def _encode(self, X: Any, *, is_whole: bool = True) -> Matrix:
        check_is_fitted(self)
        return self.encoder_.encode(as_table(X), type(self).__name__, is_whole=is_whole)

    def _typical_row(self) -> Floats:
        """The encoded row of the training medians, as a matrix."""
        gaps = np.full((1, len(self.encoder_.positions)), np.nan)
        return np.asarray(self.encoder_.scaler.transform(gaps))

    def _train(self, X: Any, sensitive_features: Any, labels: Any = None) -> Floats:
        """Fit, and return the training rows' scores."""
        check_contamination(self.contamination)
        table = as_table(X)
        if table.shape[0] < 2:
            raise InputError("X has 1 sample, and fitting needs at least 2.")
        groups = self._read_protected(sensitive_features, table)
        if labels is not None:
            check_aligned(table, labels)
            groups = replace(groups, outcomes=as_labels(labels, table.shape[0]))
        return self._learn(table, groups)

    def _learn(self, table: Any, groups: Protected) -> Floats:
        self._forget()
        self.encoder_, features = self._fit_encoder(table, groups)
        self._describe_features(column_names(table))
        return self._fit_encoded(features, groups)

    def _forget(self) -> None:
        """A refit that fails must not leave the old threshold on new weights."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _fit_encoded(self, features: Matrix, groups: Protected) -> Floats:
        self._fit(features, groups)
        scores = self._score(features)
        self.threshold_ = self._threshold(scores)
        self.flagged_share_ = float((scores > self.threshold_).mean())
        return scores

    def _fit_encoder(self, table: Any, groups: Protected) -> tuple[Encoder, Matrix]:
        return fit_encoder(table, groups, self.scaling)

    def _threshold(self, scores: Floats) -> float:
        return threshold_for(scores, self.contamination)

    def _twin(self, kind: type[Plain], **fitted: Any) -> Plain:
        """A detector of a simpler kind, with this one's settings and preprocessing."""
        settings = {name: getattr(self, name) for name in signature(kind).parameters}
        twin = kind(**settings)
        for name, value in vars(self).items():
            if name == "encoder_" or "feature" in name:
                setattr(twin, name, value)
        twin.__dict__.update(fitted)
        return twin

    def _read_protected(self, sensitive_features: Any, table: Any) -> Protected:
        groups = read_protected(sensitive_features, table)
        if self.needs_groups and not groups.attributes:
            raise InputError(
                f"{type(self).__name__} needs each row's group to train: call "
                "fit(X, sensitive_features=...) with the groups or the names of their columns."
            )
        if self.needs_groups and not groups.varying:
            raise InputError("Every row is in the same group, so there is nothing to even out.")
        return groups

    def _describe_features(self, names: list[str] | None) -> None:
        encoder = self.encoder_
        labels = names or [str(position) for position in range(encoder.width)]
        self.excluded_features_ = np.delete(labels, encoder.positions).tolist()
        self.categorical_features_ = [
            labels[position]
            for position, rarities in zip(encoder.positions, encoder.rarities, strict=True)
            if rarities is not None
        ]
        self.n_features_in_ = len(encoder.positions) if names else encoder.width
        if names:
            self.feature_names_in_ = np.array(encoder.names, dtype=object)


def draw_seed(random_state: Any) -> int:
    """A whole number to seed another library with, from a `random_state` of any kind."""
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def threshold_for(scores: Floats, share: float) -> float:
    """The cut that flags the count nearest to `share` of the rows, and at least one if it can.

    It lies midway between two distinct scores, so ties stay together and rounding moves no flag.
    A tie at the top that would flag several times the share flags nobody.
    """
    ranked = np.sort(scores)[::-1]
    margins = TIE_PRECISION * np.abs(ranked)
    due = share * len(scores)
    # The counts of flags that split no tie.
    counts = np.flatnonzero(ranked[:-1] - ranked[1:] > margins[1:]) + 1
    most = min(len(scores) // 2 + 1, _MOST_OVERSHOOT * due + _SPARE_FLAGS)
    counts = counts[counts <= most]
    if not counts.size:
        return float(ranked[0] + margins[0])
    count = counts[np.abs(counts - due).argmin()]
    return float(ranked[count - 1] / 2 + ranked[count] / 2)  # Halved first, against overflow.


def warn_of_ties(scores: Floats, threshold: float, share: float) -> None:
    """Warn if equal scores keep the count of flags far from the share that was asked for."""
    flagged = int((scores > threshold).sum())
    due = share * len(scores)
    if abs(flagged - due) <= max(_NOTABLE_SHARE * due, _NOTABLE_FLAGS):
        return
    if threshold != threshold_for(scores, share):  # The method set its threshold another way.
        return
    score_at_cut = np.quantile(scores, 1 - share, method="nearest")
    tied = np.isclose(scores, score_at_cut, rtol=TIE_PRECISION, atol=0).sum()
    warnings.warn(
        f"{tied:,} rows have the same score at the cut, and stay together. So {flagged:,} of "
        f"{len(scores):,} rows are flagged ({flagged / len(scores):.1%}), not {share:.1%}. "
        "Choose another contamination, or add features that tell those rows apart.",
        stacklevel=4,
    )
