"""Even out a detector only by leaving out columns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Matrix, Positions, dense
from fairflag.detectors.algorithms.membership import telling_columns
from fairflag.detectors.preprocessing.encoding import Encoder, fit_encoder
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.score_column import ScoreColumn
from fairflag.detectors.wrapped import Live, Wrapped, fit_live
from fairflag.errors import InputError
from fairflag.metrics.ranking import shared_flags
from fairflag.progress import advance

# Each of the trials has its own seed, and its own sample of rows to train on and to judge by.
_TRIALS = 5
_TRAINING_ROWS = 2_000
_JUDGED_ROWS = 10_000
_MOST_TREES = 40  # The trials together make a large ensemble.
# So many columns are screened by shuffling them, and the best few are tried by refitting.
_MOST_SCREENED = 30
_MOST_REFITTED = 3
_LEAST_FALL = 0.1  # The share by which a drop must lower the disparity.
_PRIOR_FLAGS = 5  # Added to each group's flags and its due, which draws small groups to even.


@dataclass(kw_only=True, repr=False, eq=False)
class DropColumns(Wrapped):
    """Leave out the columns that most skew a detector's flags. It infers nobody's group.

    It drops a column at a time, without labels, while that clearly lowers the disparity over
    five trials. It takes the parameters of `Wrapped`, and `max_dropped`.

    Attributes
    ----------
    dropped_ : dict
        Each column left out, with the share of the trials in which it was the best to drop.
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
        dropped = self._search(X, groups)
        names = encoder.names or list(map(str, encoder.positions))
        self.dropped_ = {names[column]: share for column, share in dropped.items()}
        self.base_ = self._twin(Wrapped)
        self.base_._learn(table, groups)
        return fit_encoder(table, groups, self.scaling, encoder.positions[list(dropped)])

    def _search(self, X: Matrix, groups: Protected) -> dict[int, float]:
        """Backward elimination. Gives each column dropped, and the share of trials that agreed."""
        steps = min(check_whole("max_dropped", self.max_dropped), X.shape[1] - 1)
        trials = _Trials(self, X, groups)
        dropped: dict[int, float] = {}
        kept = list(range(X.shape[1]))
        before = trials.disparities(kept)
        for step in range(steps):
            advance("Choosing columns", step, steps)
            tried = trials.shortlist(kept)
            after = np.array([trials.disparities(_without(kept, column)) for column in tried])
            best = after.mean(axis=1).argmin()
            falls = before - after[best]
            if falls.mean() <= max(_LEAST_FALL * before.mean(), falls.std()):
                break
            was_best = (after.argmin(axis=0) == best) & (falls > 0)
            dropped[tried[best]] = float(was_best.mean())
            kept = _without(kept, tried[best])
            before = after[best]
        return dropped


class _Trials:
    """Small refits of a detector on some of its columns, always on the same samples of rows."""

    def __init__(self, detector: DropColumns, X: Matrix, groups: Protected) -> None:
        self.detector = detector
        self.X = X
        self.codes = groups.crossed.codes
        self.random = check_random_state(detector.random_state)
        self.samples = [self.random.permutation(X.shape[0])[:_JUDGED_ROWS] for _ in range(_TRIALS)]
        self.seeds = self.random.randint(np.iinfo(np.int32).max, size=_TRIALS)

    def disparities(self, columns: list[int]) -> Floats:
        """The disparity in each trial of a detector that reads these columns."""
        found = []
        for trial, rows in enumerate(self.samples):
            scores = self._fit(trial, columns).outlier_score(self.X[rows][:, columns])
            found.append(self._disparity(scores, rows))
        return np.array(found)

    def shortlist(self, columns: list[int]) -> list[int]:
        """Shuffling a column shows roughly what leaving it out would do, with no refit."""
        model = self._fit(0, columns)
        rows = self.samples[0]
        features = dense(self.X[rows][:, columns])
        disparities = {}
        for at in telling_columns(self.X[:, columns], self.codes, _MOST_SCREENED):
            shuffled = features.copy()
            self.random.shuffle(shuffled[:, at])
            disparities[columns[at]] = self._disparity(model.outlier_score(shuffled), rows)
        return sorted(disparities, key=disparities.__getitem__)[:_MOST_REFITTED]

    def _fit(self, trial: int, columns: list[int]) -> Live:
        estimator = self.detector._new_estimator(self.seeds[trial])
        if hasattr(estimator, "n_estimators"):
            estimator.n_estimators = min(estimator.n_estimators, _MOST_TREES)
        rows = self.samples[trial][:_TRAINING_ROWS]
        model, _ = fit_live(estimator, self.X[rows][:, columns])
        return model

    def _disparity(self, scores: Floats, rows: Positions) -> float:
        """The spread of the crossed groups' log flag rates, with small groups' chance taken out."""
        share = self.detector.contamination
        # Rows that tie at the cut share their flags, so that flagging nobody cannot pass for even.
        flags = np.bincount(self.codes[rows], shared_flags(scores, share))
        due = share * np.bincount(self.codes[rows])
        log_rates = np.log((flags + _PRIOR_FLAGS) / (due + _PRIOR_FLAGS))
        return float(np.sqrt(np.average(log_rates**2, weights=np.sqrt(due))))


def _without(columns: list[int], dropped: int) -> list[int]:
    return [column for column in columns if column != dropped]
