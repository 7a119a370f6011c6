"""Rescore any detector so that it flags groups, and their intersections, evenly."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from fairflag.arguments import CONTAMINATION, TOLERANCE, check_tolerance
from fairflag.arrays import Floats, Matrix, in_blocks
from fairflag.detectors.algorithms.membership import Membership, fit_membership
from fairflag.detectors.algorithms.offsets import Moves, fit_offsets, is_within, rescore
from fairflag.detectors.algorithms.outcomes import (
    OutcomeModel,
    can_refit,
    cross_fitted,
    fit_outcomes,
)
from fairflag.detectors.base import draw_seed, threshold_for
from fairflag.detectors.ensemble import Ensemble
from fairflag.detectors.fair import SHORTLIST, FairDetector, Splice, shortlist_cut, shortlist_words
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.wrapped import Wrapped
from fairflag.errors import InputError, TradeOffWarning
from fairflag.metrics import Groups
from fairflag.metrics.ranking import share_changed, shared_flags

MOST_CROSSED_GROUPS = 64  # Each has its own boosted trees, and two numbers to solve for.
MOST_CHANGED = 1 / 3  # The share of each group's top rows that may change without a warning.
_ROWS_AT_ONCE = 2**15  # Bounds the memory of rows times groups.


class Divisions(NamedTuple):
    """The `cells` that each get an offset, and `all` the divisions of the rows to even out."""

    cells: Groups
    all: list[Groups]

    @classmethod
    def of(cls, groups: Protected, share: float) -> "Divisions":
        """Each attribute, and their crossing, in which groups due under one flag are pooled."""
        cells = groups.pooled(least=math.ceil(1 / share))
        if len(cells) > MOST_CROSSED_GROUPS:
            raise InputError(
                f"The protected attributes cross into {len(cells)} groups, and FairRescorer takes "
                f"at most {MOST_CROSSED_GROUPS}. Merge values, or give fewer attributes."
            )
        attributes = groups.varying
        has_intersections = len(attributes) > 1 and len(cells) > 1
        return cls(cells, [*attributes, cells] if has_intersections else attributes)


class Evening(NamedTuple):
    """How to even out a score: the groups' moves, and the splice that applies the shortlist."""

    moves: Moves
    splice: Splice

    @classmethod
    def fit(
        cls,
        scores: Floats,
        chances: Floats,
        divisions: Divisions,
        share: float,
        tolerance: float,
        shortlist: float | None,
    ) -> "Evening":
        cut = shortlist_cut(scores, share, shortlist)
        moves = fit_offsets(scores, chances, divisions.all, share, tolerance, scores > cut)
        return cls(moves, Splice.of(rescore(scores, chances, moves), scores, share, cut))

    def apply(self, scores: Floats, chances: Floats) -> Floats:
        return self.splice.join(rescore(scores, chances, self.moves), scores)


def needs_evening(scores: Floats, divisions: Divisions, share: float, tolerance: float) -> bool:
    """Whether a score's flags miss the tolerance, and it has an order to even out."""
    flags = scores > threshold_for(scores, share)
    return bool(np.ptp(scores)) and not is_within(tolerance, flags, divisions.all)


@dataclass(kw_only=True, repr=False, eq=False)
class FairRescorer(FairDetector, Wrapped):
    """Raise or lower each row's score by the group that it probably belongs to.

    The score is Σ P(group | x)·(T(base score) + offset) over the crossed groups, where T is −log
    of the share of rows scoring higher, stretched for each group. It needs no JAX, and takes the
    parameters of `Wrapped`, and these. Its base is by default an `Ensemble`.

    Scoring needs no protected column, but **it infers the group from the other columns**, which
    some laws treat as using it. `FairOD` and `DropColumns` build no such estimate.

    Given `labels`, `fit` also refits the base's score to the outcomes. It evens out that score
    instead, if held-out rows show that it then catches more.

    Parameters
    ----------
    tolerance : float
        The ratio of flag rates that it may leave, between values and between intersections.
        More than 1 catches more. A base that already meets it is left alone.
    shortlist : float or None
        Nobody is flagged whom the score ranks below this many times `contamination`.

    Attributes
    ----------
    offsets_ : ndarray
        One for each group, or none if the base was left alone. Groups too small to be due one
        flag are pooled.
    refit_ : OutcomeModel or None
        The model of the outcomes, if it is in use.
    refit_cases_ : tuple of int, or None
        If a refit was tried, the held-out cases that were caught without it and with it.
    base_flagged_share_ : float
        The share of the training rows that the base flagged.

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
    shortlist: float | None = SHORTLIST

    # Model files before format 3 have none of these.
    refit_ = cast(OutcomeModel | None, None)
    refit_cases_ = cast(tuple[int, int] | None, None)
    base_flagged_share_ = cast(float | None, None)

    @property
    def base_(self) -> Wrapped:
        """The fitted detector, before any refit and before rescoring."""
        return self._twin(Wrapped, scorer_=self.scorer_, threshold_=self.base_threshold_)

    def inferred_groups(self, X: Any) -> Floats:
        """What it infers: each row's chance of being in each group that has an offset."""
        features = self._encode(X)
        return self._chances(features, self._to_even_out(features))

    def uneven_score(self, X: Any) -> Floats:
        """The score that it evens out: the base's, or its refit to the outcomes."""
        return self._to_even_out(self._encode(X))

    def _default_estimator(self) -> Any:
        return Ensemble()

    def _fit(self, X: Matrix, groups: Protected) -> None:
        check_tolerance(self.tolerance)
        divisions = Divisions.of(groups, self.contamination)
        super()._fit(self._features(X), groups)
        scores = self._base_scores(X)
        self.base_threshold_ = threshold_for(scores, self.contamination)
        self.base_flagged_share_ = float((scores > self.base_threshold_).mean())
        self.membership_: Membership | None = None
        self.offsets_ = np.zeros(0)

        is_uneven = self._needs_evening(scores, divisions)
        is_supplied = self.encoder_.score is not None
        if is_supplied and not is_uneven:
            return  # Its owner asked for it to be even, and it is.
        may_refit = groups.outcomes is not None and can_refit(groups.outcomes)
        if not is_uneven and not may_refit:
            return
        seed = draw_seed(self.random_state)
        chances = self._learn_groups(X, divisions.cells, seed)
        if groups.outcomes is not None and may_refit:
            self._try_refit(X, scores, groups.outcomes, chances, divisions, seed)
            scores = self._to_even_out(X)
        if not self._needs_evening(scores, divisions):
            self.membership_ = None
            return
        evening = self._fit_evening(scores, chances, divisions)
        self.curves_, self.offsets_ = evening.moves
        self.splice_ = evening.splice
        self._warn(evening.apply(scores, chances), scores, divisions, evening.splice)

    def _learn_groups(self, X: Matrix, cells: Groups, seed: int) -> Floats:
        """Learn to tell the cells apart, and give each training row's chance of being in each."""
        features = self.encoder_.with_indicators(X)
        is_amount = np.zeros(features.shape[1], np.bool_)
        is_amount[: X.shape[1]] = ~self.encoder_.is_category
        self.membership_ = fit_membership(features, is_amount, cells.codes, seed)
        return self.membership_.chances(features, np.zeros(X.shape[0]), len(cells))

    def _try_refit(
        self,
        X: Matrix,
        base: Floats,
        outcomes: Floats,
        chances: Floats,
        divisions: Divisions,
        seed: int,
    ) -> None:
        """Take up a model of the outcomes if, once evened out, it catches clearly more."""

        def cases_flagged(scores: Floats) -> Floats:
            if self._needs_evening(scores, divisions):
                scores = self._fit_evening(scores, chances, divisions).apply(scores, chances)
            return np.asarray(shared_flags(scores, self.contamination)[outcomes == 1])

        features = self._outcome_features(X)
        before = cases_flagged(base)
        after = cases_flagged(cross_fitted(features, base, outcomes, seed))
        self.refit_cases_ = (round(before.sum()), round(after.sum()))
        # A paired difference of counts has the variance of the cases that moved (McNemar).
        standard_error = math.sqrt(np.abs(after - before).sum())
        if after.sum() - before.sum() > standard_error:
            self.refit_ = fit_outcomes(features, base, outcomes, seed)

    def _needs_evening(self, scores: Floats, divisions: Divisions) -> bool:
        return needs_evening(scores, divisions, self.contamination, self.tolerance)

    def _fit_evening(self, scores: Floats, chances: Floats, divisions: Divisions) -> Evening:
        return Evening.fit(
            scores, chances, divisions, self.contamination, self.tolerance, self.shortlist
        )

    def _warn(self, fair: Floats, base: Floats, divisions: Divisions, splice: Splice) -> None:
        share = self.contamination
        messages = []
        changed = share_changed(fair, base, divisions.cells, share)
        if changed > MOST_CHANGED:
            messages.append(
                "The features say little about these groups, so the rescorer evens the flags only "
                f"by changing {changed:.0%} of the rows at the top of each group. It may detect "
                "much less."
            )
        ratio = max(self.tolerance, TOLERANCE)
        if not is_within(ratio, fair > threshold_for(fair, share), divisions.all):
            messages.append(
                f"The rescorer leaves a ratio above {ratio:g} between some groups, even on the "
                f"training rows.{shortlist_words(share, splice.shortlist_cut, self.shortlist)}"
            )
        for message in messages:
            warnings.warn(message, TradeOffWarning, stacklevel=7)

    def _fair_and_base(self, X: Matrix) -> tuple[Floats, Floats]:
        scores = self._to_even_out(X)
        if not self.offsets_.size:
            return scores, scores
        moves = Moves(self.curves_, self.offsets_)

        def rescored(rows: Any) -> Floats:
            return rescore(scores[rows], self._chances(X[rows], scores[rows]), moves)

        return in_blocks(rescored, np.arange(len(scores)), _ROWS_AT_ONCE), scores

    def _base_scores(self, X: Matrix) -> Floats:
        return Wrapped._score(self, self._features(X))

    def _to_even_out(self, X: Matrix) -> Floats:
        """The base's scores of the encoded rows, refitted to the outcomes if that was taken up."""
        base = self._base_scores(X)
        refit = self.refit_
        if refit is None:
            return base

        def log_odds(rows: Any) -> Floats:
            return refit.log_odds(self._outcome_features(X[rows]), base[rows])

        return in_blocks(log_odds, np.arange(len(base)), _ROWS_AT_ONCE)

    def _features(self, X: Matrix) -> Matrix:
        """The part of an encoded matrix that the base may read, which here is all of it."""
        return X

    def _outcome_features(self, X: Matrix) -> Matrix:
        return self.encoder_.one_hot(self._features(X))

    def _chances(self, X: Matrix, base: Floats) -> Floats:
        if self.membership_ is None:
            return np.zeros((len(base), 0))
        return self.membership_.chances(self.encoder_.with_indicators(X), base, len(self.offsets_))
