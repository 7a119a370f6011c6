"""Rescore any detector so that it flags groups, and their intersections, evenly."""

import math
import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import optimize, special
from sklearn.utils import check_random_state

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.algorithms.membership import MOST_ROWS, fit_membership
from fairflag.detectors.base import threshold_for
from fairflag.detectors.preprocessing.groups import LEAST_OVERLAP, Protected
from fairflag.detectors.wrapped import Wrapped
from fairflag.errors import InputError, TradeOffWarning
from fairflag.metrics import top_overlap

MOST_GROUPS = 64
_KNOTS = 256
# An offset this large costs as much as a flag count that is one standard error from parity.
_USUAL_OFFSET = 6.0


@dataclass
class TailCurve:
    """−log of the share of a group that scores above a base score. It rises without end."""

    scores: Floats
    tails: Floats
    slope: float

    @classmethod
    def of(cls, scores: Floats, spread: float) -> "TailCurve":
        values, counts = np.unique(scores, return_counts=True)
        tails = -np.log(1 - (np.cumsum(counts) - counts / 2) / len(scores))
        kept = np.unique(np.searchsorted(tails, np.linspace(tails[0], tails[-1], _KNOTS)))
        return cls(values[kept], tails[kept], 1 / spread)

    def __call__(self, scores: Floats) -> Floats:
        beyond = scores - np.clip(scores, self.scores[0], self.scores[-1])
        return np.asarray(np.interp(scores, self.scores, self.tails) + self.slope * beyond)


class FairRescorer(Wrapped):
    """Rank each row within the group that it probably belongs to.

    The score is Σ P(group | x)·(T(base score) + offset), where T is −log of the share of that
    group scoring higher, and the offsets make the flag rates equal. Several attributes are
    crossed. It takes the parameters of `Wrapped`, and needs no JAX.

    Scoring needs no protected column, but **it infers the group from the other columns**, which
    some laws treat as using it. `FairOD` builds no such estimate.

    Attributes
    ----------
    offsets_ : ndarray
        One for each group. Groups too small to be due one flag are pooled.

    Examples
    --------
    >>> from sklearn.ensemble import IsolationForest
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> from fairflag.metrics import fairness
    >>> X, y, group = make_synth1()
    >>> model = FairRescorer(IsolationForest(), random_state=0).fit(X, sensitive_features=group)
    >>> fairness(model.predict(X) == -1, group) > 0.9
    True
    """

    needs_groups: ClassVar[bool] = True

    @property
    def base_(self) -> Wrapped:
        """The fitted detector before rescoring."""
        return self._twin(Wrapped, scorer_=self.scorer_, threshold_=self.base_threshold_)

    def _fit(self, X: Matrix, groups: Protected | None) -> None:
        assert groups is not None
        codes = _pool_small(groups.crossed.codes, math.ceil(1 / self.contamination))
        count = int(codes.max()) + 1
        if count > MOST_GROUPS:
            raise InputError(
                f"The protected attributes cross into {count} groups, and FairRescorer takes at "
                f"most {MOST_GROUPS}. Merge values, or give fewer attributes."
            )
        super()._fit(X, groups)
        base = super()._score(X)
        self.base_threshold_ = threshold_for(base, self.contamination)
        self.curves_ = [TailCurve.of(base[codes == at], base.std() or 1) for at in range(count)]
        rng = check_random_state(self.random_state)
        self.membership_ = fit_membership(X, base, codes, rng.randint(np.iinfo(np.int32).max))
        rows = rng.permutation(len(codes))[:MOST_ROWS]
        chances, tails = self._chances_and_tails(X[rows], base[rows])
        self.offsets_ = _solve_offsets(chances, tails, codes[rows], self.contamination)
        scores = tails + chances @ self.offsets_
        overlap = top_overlap(scores, base[rows], codes[rows], share=self.contamination)
        if overlap < LEAST_OVERLAP:
            warnings.warn(
                "The features say little about these groups, so the rescorer evens the flags "
                "mostly by flagging other people than its base would in the same groups (top "
                f"overlap {overlap:.2f}). It may detect much less.",
                TradeOffWarning,
                stacklevel=4,
            )

    def _score(self, X: Matrix) -> Floats:
        base = super()._score(X)
        scores = np.empty(len(base))
        for start in range(0, len(base), 2**16):
            rows = slice(start, start + 2**16)
            chances, tails = self._chances_and_tails(X[rows], base[rows])
            scores[rows] = tails + (chances * self.offsets_).sum(axis=1)
        return scores

    def _chances_and_tails(self, X: Matrix, base: Floats) -> tuple[Floats, Floats]:
        chances = self.membership_.chances(X, base, len(self.curves_))
        tails = np.column_stack([curve(base) for curve in self.curves_])
        return chances, (chances * tails).sum(axis=1)


def _pool_small(codes: Positions, least: int) -> Positions:
    small = np.bincount(codes) < least
    return np.unique(np.where(small[codes], -1, codes), return_inverse=True)[1]


def _solve_offsets(chances: Floats, tails: Floats, codes: Positions, share: float) -> Floats:
    """Least squares on each group's smooth count of flags, as the smoothing is taken away.

    The offsets are drawn towards 0. Otherwise, where the features say nothing of a group, they
    would grow until the classifier's noise decided who is flagged.
    """
    count = chances.shape[1]
    due = share * np.bincount(codes, minlength=count)
    error = np.sqrt(np.maximum(due, 1))
    cut = np.quantile(tails, 1 - share)

    def flags(offsets: Floats, width: float) -> Floats:
        return np.asarray(special.expit((tails + chances @ offsets - cut) / width))

    def residuals(offsets: Floats, width: float) -> Floats:
        counts = np.bincount(codes, flags(offsets, width), count)
        return np.concatenate([(counts - due) / error, offsets / _USUAL_OFFSET])

    def jacobian(offsets: Floats, width: float) -> Floats:
        soft = flags(offsets, width)
        slopes = soft * (1 - soft) / width
        moves = [np.bincount(codes, slopes * chance, count) / error for chance in chances.T]
        return np.vstack([np.transpose(moves), np.eye(count) / _USUAL_OFFSET])

    offsets = np.zeros(count)
    for width in (0.3, 0.1, 0.03, 0.01):
        offsets = optimize.least_squares(residuals, offsets, jacobian, args=(width,), max_nfev=30).x
    return offsets
