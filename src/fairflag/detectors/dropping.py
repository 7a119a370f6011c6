"""Even out a detector only by leaving out columns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.algorithms.matrices import dense
from fairflag.detectors.algorithms.membership import telling_columns
from fairflag.detectors.preprocessing.encoding import Encoder, fit_encoder
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.score_column import ScoreColumn
from fairflag.detectors.wrapped import Live, Wrapped, fit_live
from fairflag.errors import InputError
from fairflag.metrics.ranking import shared_flags
from fairflag.progress import advance

# Each of the trials has its own seed, and its own sample of rows to train on and to judge by.
TRIALS, TRAINING_ROWS, JUDGED_ROWS = 5, 2_000, 10_000
MOST_SCREENED, MOST_REFITTED, MOST_TREES = 30, 3, 40
LEAST_GAIN = 0.1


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
        steps = min(check_whole("max_dropped", self.max_dropped), X.shape[1] - 1)
        random = check_random_state(self.random_state)
        samples = [random.permutation(X.shape[0])[:JUDGED_ROWS] for _ in range(TRIALS)]
        seeds = random.randint(np.iinfo(np.int32).max, size=TRIALS)
        dropped: dict[int, float] = {}

        def fit(trial: int, kept: list[int]) -> Live:
            estimator = self._new_estimator(seeds[trial])
            if hasattr(estimator, "n_estimators"):  # The trials together make a large ensemble.
                estimator.n_estimators = min(estimator.n_estimators, MOST_TREES)
            return fit_live(estimator, X[samples[trial][:TRAINING_ROWS]][:, kept])[0]

        def judge(trial: int, model: Live, rows: Matrix) -> float:
            return _disparity(model.outlier_score(rows), groups, samples[trial], self.contamination)

        def disparities(kept: list[int]) -> list[float]:
            return [judge(t, fit(t, kept), X[samples[t]][:, kept]) for t in range(TRIALS)]

        def shortlist(kept: list[int]) -> list[int]:
            """Shuffling a column shows roughly what leaving it out would do, with no refit."""
            model, rows = fit(0, kept), dense(X[samples[0]][:, kept])
            found = {}
            for at in telling_columns(X[:, kept], groups.crossed.codes, MOST_SCREENED):
                shuffled = rows.copy()
                random.shuffle(shuffled[:, at])
                found[kept[at]] = judge(0, model, shuffled)
            return sorted(found, key=found.__getitem__)[:MOST_REFITTED]

        kept = list(range(X.shape[1]))
        before = np.array(disparities(kept))
        for step in range(steps):
            advance("Choosing columns", step, steps)
            tried = shortlist(kept)
            after = np.array([disparities([at for at in kept if at != out]) for out in tried])
            best = after.mean(axis=1).argmin()
            gains = before - after[best]
            if gains.mean() <= max(LEAST_GAIN * before.mean(), gains.std()):
                break
            dropped[tried[best]] = float(np.mean((after.argmin(axis=0) == best) & (gains > 0)))
            kept, before = [at for at in kept if at != tried[best]], after[best]
        return dropped


def _disparity(scores: Floats, groups: Protected, rows: Positions, share: float) -> float:
    """The spread of the crossed groups' log flag rates, with small groups' chance taken out."""
    # Rows that tie at the cut share their flags, so that flagging nobody cannot pass for even.
    flags, codes = shared_flags(scores, share), groups.crossed.codes[rows]
    due = share * np.bincount(codes)
    logs = np.log((np.bincount(codes, flags) + 5) / (due + 5))
    return float(np.sqrt(np.average(logs**2, weights=np.sqrt(due))))
