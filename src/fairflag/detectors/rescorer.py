"""Rescore any detector so that it flags groups, and their intersections, evenly."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.arguments import CONTAMINATION, TOLERANCE, check_tolerance
from fairflag.arrays import Floats, Mask, Matrix, in_blocks
from fairflag.detectors.algorithms.membership import Membership, fit_membership
from fairflag.detectors.algorithms.offsets import fit_offsets, is_within, rescore
from fairflag.detectors.base import draw_seed, threshold_for
from fairflag.detectors.fair import FairDetector
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.wrapped import Wrapped
from fairflag.errors import InputError, TradeOffWarning
from fairflag.metrics import Groups
from fairflag.metrics.ranking import share_changed

MOST_CROSSED_GROUPS = 64  # Each has its own boosted trees, and two numbers to solve for.
MOST_CHANGED = 1 / 3  # The share of each group's top rows that may change without a warning.


@dataclass(kw_only=True, repr=False, eq=False)
class FairRescorer(FairDetector, Wrapped):
    """Raise or lower each row's score by the group that it probably belongs to.

    The score is Σ P(group | x)·(T(base score) + offset) over the crossed groups, where T is −log
    of the share of rows scoring higher, stretched for each group. It needs no JAX, and takes the
    parameters of `Wrapped`, and this one.

    Scoring needs no protected column, but **it infers the group from the other columns**, which
    some laws treat as using it. `FairOD` and `DropColumns` build no such estimate.

    Parameters
    ----------
    tolerance : float
        The ratio of flag rates that it may leave, between values and between intersections.
        More than 1 catches more. A base that already meets it is left alone.

    Attributes
    ----------
    offsets_ : ndarray
        One for each group, or none if the base was left alone. Groups too small to be due one
        flag are pooled.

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

    contamination: float = CONTAMINATION
    tolerance: float = 1.0

    @property
    def base_(self) -> Wrapped:
        """The fitted detector before rescoring."""
        return self._twin(Wrapped, scorer_=self.scorer_, threshold_=self.base_threshold_)

    def inferred_groups(self, X: Any) -> Floats:
        """What it infers: each row's chance of being in each group that has an offset."""
        features = self._encode(X)
        return self._chances(features, Wrapped._score(self, features))

    def _fit(self, X: Matrix, groups: Protected) -> None:
        check_tolerance(self.tolerance)
        cells, divisions = divide(groups, self.contamination)
        super()._fit(X, groups)
        base = Wrapped._score(self, X)
        fair = base
        self.membership_: Membership | None = None
        self.offsets_ = np.zeros(0)
        # A constant base has no order to even out, and only the inferred groups would be left.
        if np.ptp(base) and not is_within(self.tolerance, self._flags(base), divisions):
            seed = draw_seed(self.random_state)
            is_category = [known is not None for known in self.encoder_.rarities]
            self.membership_ = fit_membership(X, is_category, cells.codes, seed)
            chances = self.membership_.chances(X, base, len(cells))
            self.curves_, self.offsets_ = fit_offsets(
                base, chances, divisions, self.contamination, self.tolerance
            )
            fair = rescore(base, chances, self.curves_, self.offsets_)
            self._warn(fair, base, cells, divisions)
        self._fit_splice(fair, base)

    def _warn(self, fair: Floats, base: Floats, cells: Groups, divisions: list[Groups]) -> None:
        changed = share_changed(fair, base, cells, self.contamination)
        ratio = max(self.tolerance, TOLERANCE)
        faults = []
        if changed > MOST_CHANGED:
            faults.append(
                f"evens the flags only by changing {changed:.0%} of the rows at the top of each "
                "group. It may detect much less"
            )
        if not is_within(ratio, self._flags(fair), divisions):
            faults.append(
                f"leaves a ratio above {ratio:g} between some of them, even on the training rows"
            )
        for fault in faults:
            message = f"The features say little about these groups, so the rescorer {fault}."
            warnings.warn(message, TradeOffWarning, stacklevel=7)

    def _fair_and_base(self, X: Matrix) -> tuple[Floats, Floats]:
        base = Wrapped._score(self, X)

        def rescored(rows: Any) -> Floats:
            chances = self._chances(X[rows], base[rows])
            return rescore(base[rows], chances, self.curves_, self.offsets_)

        return in_blocks(rescored, np.arange(len(base)), 2**15) if self.membership_ else base, base

    def _chances(self, X: Matrix, base: Floats) -> Floats:
        if self.membership_ is None:
            return np.zeros((len(base), 0))
        return self.membership_.chances(X, base, len(self.offsets_))

    def _flags(self, scores: Floats) -> Mask:
        return scores > threshold_for(scores, self.contamination)


def divide(groups: Protected, share: float) -> tuple[Groups, list[Groups]]:
    """The crossed groups, with those due under one flag pooled, and each division to even out."""
    crossed = groups.crossed
    small = crossed.sizes < math.ceil(1 / share)
    pooled = np.where(small[crossed.codes], small.argmax(), crossed.codes)
    cells = Groups(crossed.names, crossed.labels, pooled).take(np.arange(len(pooled)))
    if len(cells) > MOST_CROSSED_GROUPS:
        raise InputError(
            f"The protected attributes cross into {len(cells)} groups, and FairRescorer takes at "
            f"most {MOST_CROSSED_GROUPS}. Merge values, or give fewer attributes."
        )
    attributes = groups.varying
    return cells, [*attributes, cells] if len(attributes) > 1 and len(cells) > 1 else attributes
