"""Estimate each row's chance of being in each group, never by a model that was trained on it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.algorithms.forest import Forest, boosted_trees
from fairflag.threads import on_all_cores

FOLDS = 4
MOST_COLUMNS = 100
MOST_ROWS = 200_000


@dataclass
class Classifier:
    """Logits for the groups in `known`: `start`, plus the last of them from `forest`."""

    known: Positions
    start: Floats
    forest: Forest | None

    def chances(self, features: Floats) -> Floats:
        logits = np.tile(self.start, (len(features), 1))
        if self.forest is not None:
            logits[:, -len(self.forest.roots) :] += self.forest.sums(features)
        return np.asarray(special.softmax(logits, axis=1))


@dataclass
class Membership:
    """Cross-fitted classifiers. A row's own values pick its fold, in training and ever after.

    So a training row is always scored out of fold, and a new row exactly as one of those is.
    """

    columns: Positions
    classifiers: list[Classifier]

    def chances(self, X: Matrix, base_scores: Floats, groups: int) -> Floats:
        features, folds = _features(X, self.columns, base_scores, len(self.classifiers))
        chances = np.zeros((len(features), groups))
        for fold, classifier in enumerate(self.classifiers):
            rows = np.flatnonzero(folds == fold)
            chances[np.ix_(rows, classifier.known)] = classifier.chances(features[rows])
        return chances


def fit_membership(X: Matrix, base_scores: Floats, codes: Positions, seed: int) -> Membership:
    rows = np.random.default_rng(seed).permutation(len(codes))[:MOST_ROWS]
    X, base_scores, codes = X[rows], base_scores[rows], codes[rows]
    columns = _telling_columns(X, codes)
    features, folds = _features(X, columns, base_scores, FOLDS)

    def fit_without(fold: int) -> Classifier:
        # Only a table of a few distinct rows can fall wholly in one fold.
        others = (folds != fold) | (folds == fold).all()
        # One thread a fold: on a busy machine, OpenMP's waiting makes small trees crawl.
        with openmp.limit(limits=1):
            return _fit_classifier(features[others], codes[others], seed)

    openmp = ThreadpoolController().select(user_api="openmp")
    return Membership(columns, list(on_all_cores(fit_without, range(FOLDS), "Estimating groups")))


def _fit_classifier(features: Floats, codes: Positions, seed: int) -> Classifier:
    known = np.unique(codes)
    if len(known) == 1:
        return Classifier(known, np.zeros(1), None)
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.2,
        max_leaf_nodes=15,
        l2_regularization=10,
        early_stopping=False,
        random_state=seed,
    )
    forest, start = boosted_trees(model.fit(features, codes))
    # With two groups there is one logit, that of the second.
    return Classifier(known, np.pad(start, (len(known) - len(start), 0)), forest)


def _telling_columns(X: Matrix, codes: Positions) -> Positions:
    """The columns whose means differ most between the groups, where there are too many."""
    if X.shape[1] <= MOST_COLUMNS:
        return np.arange(X.shape[1])
    one_hot = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sums = one_hot @ X
    sums = sums.toarray() if sparse.issparse(sums) else sums
    overall = sums.sum(axis=0) ** 2 / len(codes)
    between = (sums**2 / np.maximum(np.bincount(codes), 1)[:, None]).sum(axis=0) - overall
    total = (X * X).sum(axis=0) - overall
    return np.sort(np.argsort(-between / np.maximum(total, 1e-12), kind="stable")[:MOST_COLUMNS])


def _features(
    X: Matrix, columns: Positions, scores: Floats, folds: int
) -> tuple[Floats, Positions]:
    """What the classifiers see, and each row's fold, from a hash of its leading digits."""
    chosen = X[:, columns].toarray() if sparse.issparse(X) else X[:, columns]
    hashes = np.zeros(len(chosen), np.uint64)
    for column in chosen.T:
        # Sign, exponent and eight bits: rounding errors leave these alone. Adding 0 mends -0.
        leading = (column + 0.0).view(np.uint64) >> np.uint64(44)
        hashes = (hashes ^ leading) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return np.column_stack([chosen, scores]), (hashes % np.uint64(folds)).astype(np.intp)
