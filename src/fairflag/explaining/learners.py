"""Learn the chance of a yes from the columns: an additive logistic model, blended with trees."""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from fairflag.arrays import Floats, Integers, Mask
from fairflag.detectors.algorithms.forest import boosted_trees

FOLDS = 3
_TREES = {"learning_rate": 0.2, "max_iter": 50, "l2_regularization": 5, "early_stopping": False}
_KNOTS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)


def encode(columns: Floats, is_category: Mask) -> tuple[Integers, Any]:
    """Number all the columns' values in one run, and give each number's additive terms.

    Amounts are cut at quantiles. Their terms are a line and its bends. A gap has one of its own.
    """
    codes, bases, first = [], [], 0
    for values, category in zip(columns, is_category, strict=True):
        levels = np.unique(known := values[np.isfinite(values)])
        basis = sparse.eye(len(levels))
        if not category and len(levels) > 2:
            steps = (np.quantile(known, q, method="nearest") for q in (np.r_[:1:254j], _KNOTS))
            levels, knots = map(np.unique, steps)
            bends = [np.interp(levels, knots, unit) / 2 for unit in np.eye(len(knots))]
            basis = sparse.coo_array(np.array([(levels - known.mean()) / known.std(), *bends]).T)
        codes.append(first + np.searchsorted(levels, values))
        bases += [basis, sparse.eye(1)]
        first += len(levels) + 1
    return np.column_stack(codes), sparse.block_diag(bases, "csr")


class CrossFit:
    """For each fold, both models fitted without it, blended to do best on the unseen rows."""

    def __init__(
        self, codes: Integers, basis: Any, kinds: Mask, yes: Mask, weight: Floats, folds: Integers
    ) -> None:
        self._is_category, self._folds = kinds, folds
        # Sampling that depends on the answer moves only the intercept, and weights cost precision.
        means = np.bincount(yes, weight) / np.bincount(yes)
        evened = weight / np.where(yes, means[1], means[0])
        self._offset = np.log(means[1] / means[0])
        terms: Any = sum(basis[column] for column in codes.T)
        leaves = int(np.clip(np.sqrt(np.bincount(yes).min()) / 3, 3, 16))
        self._models = []
        for seen in (folds != fold for fold in range(FOLDS)):
            answers = yes[seen], evened[seen] if np.ptp(evened) > 1e-9 else None
            line = LogisticRegression(solver="newton-cg").fit(terms[seen], *answers)
            effects = basis @ line.coef_[0]
            trees = HistGradientBoostingClassifier(**_TREES, max_leaf_nodes=leaves)
            trees.fit(self._for_trees(codes[seen], effects), *answers)
            self._models.append((effects, line.intercept_[0], *boosted_trees(trees)))
        blends = np.linspace([1, 0], [0, 1], 6)
        logits = blends @ self._logits(codes, folds)
        self._blend = blends[np.argmin(np.logaddexp(0, np.where(yes, -logits, logits)) @ weight)]

    def chances(self, codes: Integers, fold: int | None = None) -> Floats:
        """From the models that have not seen this `fold`, or else each row's own."""
        folds = self._folds if fold is None else np.full(len(codes), fold)
        return np.asarray(special.expit(self._blend @ self._logits(codes, folds)))

    def _logits(self, codes: Integers, folds: Integers) -> Floats:
        logits = np.full((2, len(codes)), self._offset)
        for fold in np.unique(folds):
            (effects, intercept, forest, start), rows = self._models[fold], codes[folds == fold]
            trees = forest.sums(self._for_trees(rows, effects))[:, 0]
            logits[:, folds == fold] += intercept + effects[rows].sum(axis=1), start + trees
        return logits

    def _for_trees(self, codes: Integers, effects: Floats) -> Floats:
        """A category stands where its additive effect puts it, however many there are."""
        return np.where(self._is_category, effects[codes], codes)
