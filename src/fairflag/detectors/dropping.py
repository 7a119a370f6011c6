"""Even out a detector only by leaving out columns."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import stats
from sklearn.utils import check_random_state

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Matrix, dense
from fairflag.detectors.algorithms.membership import telling_columns
from fairflag.detectors.preprocessing.encoding import Encoder, fit_encoder
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.score_column import ScoreColumn
from fairflag.detectors.wrapped import Live, Wrapped, fit_live
from fairflag.errors import InputError, TradeOffWarning
from fairflag.metrics import roc_auc
from fairflag.metrics.ranking import share_changed, shared_flags
from fairflag.progress import advance
from fairflag.text import quoted

# Each of the trials has its own seed and its own rows to train on. All are judged on the same rows.
_TRIALS = 5
_TRAINING_ROWS = 2_000
_JUDGED_ROWS = 10_000
_MOST_TREES = 40  # The trials together make a large ensemble.
# So many columns are screened by shuffling them, and the best few are tried by refitting.
_MOST_SCREENED = 30
_MOST_REFITTED = 3
_LEAST_FALL = 0.1  # The share by which a drop must lower the disparity.
_PRIOR_FLAGS = 5  # Added to each group's flags and its due, which draws small groups to even.
# With outcomes, all the drops together may cost this share of the cases caught, and of the AUC's
# lead over guessing. Without, they may change this share of each group's top rows.
_MOST_LOST = 0.25
_MOST_CHANGED = 0.5
_FEWEST_CASES = 20  # With fewer known cases, the outcomes say less than the top rows do.


@dataclass(kw_only=True, repr=False, eq=False)
class DropColumns(Wrapped):
    """Leave out the columns that most skew a detector's flags. It infers nobody's group.

    It drops a column at a time, while that clearly lowers the disparity over five trials. Given
    `labels`, it refuses a drop that loses over a quarter of the cases. Without them, it refuses one
    that changes most of the top rows. It takes the parameters of `Wrapped`, and `max_dropped`.

    Attributes
    ----------
    dropped_ : dict
        Each column left out, with the share of the trials in which it was the best to drop.
    share_changed_ : float
        The share of each group's top rows that leaving them out changes.
    base_ : Wrapped
        The detector with every column.

    Examples
    --------
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> X, y, group = make_synth1()
    >>> DropColumns(random_state=0).fit(X, sensitive_features=group).dropped_
    {'0': 1.0}
    """

    max_dropped: int = 2
    needs_groups: ClassVar[bool] = True

    def _fit_encoder(self, table: Any, groups: Protected) -> tuple[Encoder, Matrix]:
        if isinstance(self.estimator, ScoreColumn):
            raise InputError("An existing score cannot be refitted without some of its columns.")
        encoder, X = super()._fit_encoder(table, groups)
        names = encoder.names or list(map(str, encoder.positions))
        dropped = self._search(X, groups, names)
        self.dropped_ = {names[column]: share for column, share in dropped.items()}
        self.base_ = self._twin(Wrapped)
        self.base_._learn(table, groups)
        omitted = np.delete(np.arange(encoder.width), np.delete(encoder.positions, list(dropped)))
        return fit_encoder(table, groups, self._scaling, omitted)

    def _search(self, X: Matrix, groups: Protected, names: list[str]) -> dict[int, float]:
        """Backward elimination. Gives each column dropped, and the share of trials that agreed."""
        steps = min(check_whole("max_dropped", self.max_dropped), X.shape[1] - 1)
        trials = _Trials(self, X, groups)
        kept = list(range(X.shape[1]))
        whole = trials.run(kept)
        current = whole
        dropped: dict[int, float] = {}
        refusals: dict[int, str] = {}
        for step in range(steps):
            advance("Choosing columns", step, steps)
            allowed = {}
            for column in trials.shortlist(kept):
                without = trials.run(_without(kept, column))
                if not _is_more_even(without, current):
                    continue
                harm = trials.harm(without, whole)
                if harm:
                    refusals.setdefault(column, harm)
                else:
                    allowed[column] = without
            if not allowed:
                break
            best = min(allowed, key=lambda column: allowed[column].disparities.mean())
            lowest = np.min([one.disparities for one in (current, *allowed.values())], axis=0)
            dropped[best] = float(np.mean(allowed[best].disparities == lowest))
            kept = _without(kept, best)
            current = allowed[best]
        self.share_changed_ = trials.share_changed(current, whole)
        for column, harm in refusals.items():
            if column in kept:
                message = (
                    f"Leaving out {quoted(names[column])} would make the flags more even, but it "
                    f"would {harm}. So it was kept."
                )
                warnings.warn(message, TradeOffWarning, stacklevel=7)
        return dropped


class _Run(NamedTuple):
    """Some columns' disparity in each trial, and each judged row's mean rank over the trials."""

    disparities: Floats
    ranks: Floats


class _Trials:
    """Small refits of a detector on some of its columns, always with the same rows and seeds."""

    def __init__(self, detector: DropColumns, X: Matrix, groups: Protected) -> None:
        self.detector = detector
        self.share = detector.contamination
        self.X = X
        self.codes = groups.crossed.codes
        self.random = check_random_state(detector.random_state)
        self.samples = [
            self.random.permutation(X.shape[0])[:_TRAINING_ROWS] for _ in range(_TRIALS)
        ]
        self.seeds = self.random.randint(np.iinfo(np.int32).max, size=_TRIALS)
        self.judged = self.random.permutation(X.shape[0])[:_JUDGED_ROWS]
        self.groups = groups.crossed.take(self.judged)
        self.outcomes = None if groups.outcomes is None else groups.outcomes[self.judged]

    def run(self, columns: list[int]) -> _Run:
        """Try a detector that reads these columns."""
        features = self.X[self.judged][:, columns]
        scores = [self._fit(trial, columns).outlier_score(features) for trial in range(_TRIALS)]
        disparities = np.array([self._disparity(own) for own in scores])
        return _Run(disparities, stats.rankdata(scores, axis=1).mean(axis=0))

    def shortlist(self, columns: list[int]) -> list[int]:
        """Shuffling a column shows roughly what leaving it out would do, with no refit."""
        model = self._fit(0, columns)
        features = dense(self.X[self.judged][:, columns])
        disparities = {}
        for at in telling_columns(self.X[:, columns], self.codes, _MOST_SCREENED):
            shuffled = features.copy()
            self.random.shuffle(shuffled[:, at])
            disparities[columns[at]] = self._disparity(model.outlier_score(shuffled))
        return sorted(disparities, key=disparities.__getitem__)[:_MOST_REFITTED]

    def harm(self, run: _Run, whole: _Run) -> str | None:
        """What some columns would cost against the `whole` table, in words, if that is too much."""
        outcomes = self.outcomes
        if outcomes is None or (outcomes == 1).sum() < _FEWEST_CASES or 0 not in outcomes:
            changed = self.share_changed(run, whole)
            return f"change {changed:.0%} of the top rows" if changed > _MOST_CHANGED else None
        before = shared_flags(whole.ranks, self.share)[outcomes == 1].sum()
        after = shared_flags(run.ranks, self.share)[outcomes == 1].sum()
        if after < (1 - _MOST_LOST) * before:
            return f"lose {1 - after / before:.0%} of the true cases that are caught"
        # A few cases at the top are noisy, and the AUC draws on all of them.
        lead_before = roc_auc(outcomes, whole.ranks) - 0.5
        lead_after = roc_auc(outcomes, run.ranks) - 0.5
        if lead_before > 0 and lead_after < (1 - _MOST_LOST) * lead_before:
            return "rank the true cases much nearer to guessing"
        return None

    def share_changed(self, run: _Run, whole: _Run) -> float:
        return share_changed(run.ranks, whole.ranks, self.groups, self.share)

    def _fit(self, trial: int, columns: list[int]) -> Live:
        estimator = self.detector._new_estimator(self.seeds[trial])
        if hasattr(estimator, "n_estimators"):
            estimator.n_estimators = min(estimator.n_estimators, _MOST_TREES)
        model, _ = fit_live(estimator, self.X[self.samples[trial]][:, columns])
        return model

    def _disparity(self, scores: Floats) -> float:
        """The spread of the crossed groups' log flag rates, with small groups' chance taken out."""
        # Rows that tie at the cut share their flags, so that flagging nobody cannot pass for even.
        flags = np.bincount(self.groups.codes, shared_flags(scores, self.share))
        due = self.share * self.groups.sizes
        log_rates = np.log((flags + _PRIOR_FLAGS) / (due + _PRIOR_FLAGS))
        return float(np.sqrt(np.average(log_rates**2, weights=np.sqrt(due))))


def _is_more_even(run: _Run, current: _Run) -> bool:
    """Whether the disparity falls by enough, and by more than the fall varies between trials."""
    falls = current.disparities - run.disparities
    return bool(falls.mean() > max(_LEAST_FALL * current.disparities.mean(), falls.std()))


def _without(columns: list[int], dropped: int) -> list[int]:
    return [column for column in columns if column != dropped]
