"""Refit a score to known outcomes: the log odds of a true case, given the columns and the score."""

import warnings
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fairflag.arrays import Floats, Matrix, Positions, dense
from fairflag.detectors.algorithms.forest import Forest, boosted_trees
from fairflag.detectors.algorithms.membership import telling_columns
from fairflag.detectors.algorithms.offsets import TailCurve
from fairflag.detectors.preprocessing.scaling import Scaler, fit_scaler

# With fewer of either outcome, neither a refit nor the test of it can be trusted.
FEWEST_OF_EACH_OUTCOME = 50
# Where most outcomes are unknown, those that are known were mostly chosen by the old system. A
# model of them would say nothing of everyone else (the problem of selective labels).
LEAST_SHARE_KNOWN = 0.5
_FOLDS = 3
# Beyond these the fit takes longer, and is no better.
_MOST_COLUMNS_READ = 100
_MOST_ROWS_READ = 100_000
_FARTHEST = 5.0  # In standard deviations. A linear model must not extrapolate without end.


@dataclass
class OutcomeModel:
    """The mean of a logistic regression's log odds and those of small boosted trees.

    The first is steadier on few rows, and the second finds thresholds and interactions. Both read
    some `columns`, and the normal score of the base on its `curve`.
    """

    columns: Positions
    scaler: Scaler
    curve: TailCurve
    weights: Floats
    intercept: float
    forest: Forest

    def log_odds(self, X: Matrix, base: Floats) -> Floats:
        inputs = _inputs(self.scaler.transform(dense(X[:, self.columns])), self.curve, base)
        linear = (inputs * self.weights).sum(axis=1)
        return np.asarray((linear + self.forest.sums(inputs)[:, 0] + self.intercept) / 2)


def can_refit(outcomes: Floats) -> bool:
    """Whether enough outcomes are known. They are 1, 0 and NaN."""
    rarer = min((outcomes == 1).sum(), (outcomes == 0).sum())
    return bool(
        rarer >= FEWEST_OF_EACH_OUTCOME and np.isfinite(outcomes).mean() >= LEAST_SHARE_KNOWN
    )


def fit_outcomes(X: Matrix, base: Floats, outcomes: Floats, seed: int) -> OutcomeModel:
    """Learn from the rows whose outcome is known."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    known = np.flatnonzero(np.isfinite(outcomes))
    rows = np.random.default_rng(seed).permutation(known)[:_MOST_ROWS_READ]
    is_case = outcomes[rows].astype(np.intp)
    columns = telling_columns(X[rows], is_case, _MOST_COLUMNS_READ)
    features = dense(X[rows][:, columns])
    scaler = fit_scaler(features, "robust")
    curve = TailCurve.of(base)
    inputs = _inputs(scaler.transform(features), curve, base[rows])
    # Both are held back hard, so that they score their own training rows as they will new ones.
    linear = LogisticRegression(C=0.1, max_iter=200)
    trees = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=40,
        max_leaf_nodes=5,
        min_samples_leaf=40,
        l2_regularization=10,
        early_stopping=False,
        random_state=seed,
    )
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Held-out rows judge the result.
        linear.fit(inputs, is_case)
        forest, start = boosted_trees(trees.fit(inputs, is_case))
    intercept = float(linear.intercept_[0] + start[0])
    return OutcomeModel(columns, scaler, curve, linear.coef_[0], intercept, forest)


def cross_fitted(X: Matrix, base: Floats, outcomes: Floats, seed: int) -> Floats:
    """Each row's log odds, from a model that did not see its outcome."""
    shuffled = np.random.default_rng(seed).permutation(len(base))
    by_outcome = shuffled[np.argsort(outcomes[shuffled], kind="stable")]
    log_odds = np.empty(len(base))
    for fold in range(_FOLDS):
        held_out = by_outcome[fold::_FOLDS]
        others = outcomes.copy()
        others[held_out] = np.nan
        model = fit_outcomes(X, base, others, seed)
        log_odds[held_out] = model.log_odds(X[held_out], base[held_out])
    return log_odds


def _inputs(scaled: Floats, curve: TailCurve, base: Floats) -> Floats:
    inputs = np.column_stack([scaled, curve.normal_scores(base)])
    return np.asarray(np.clip(inputs, -_FARTHEST, _FARTHEST))
