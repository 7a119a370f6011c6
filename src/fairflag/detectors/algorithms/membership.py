"""Estimate each row's chance of being in each group."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.algorithms.forest import Forest, boosted_trees
from fairflag.detectors.algorithms.matrices import dense

MOST_COLUMNS = 100
MOST_ROWS = 100_000
FEWEST_MEMBERS = 10
# Amounts are seen this coarsely, so that a trivial change seldom crosses a split. Categories
# cannot change a little, and are all kept apart.
STEPS_IN_A_DEVIATION = {False: 12, True: 10**9}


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
    """Averages classifiers of some columns. Only format 1's are several, or read the base score."""

    columns: Positions
    classifiers: list[Classifier]

    def chances(self, X: Matrix, base_scores: Floats, groups: int) -> Floats:
        features = np.column_stack([dense(X[:, self.columns]), base_scores])
        chances = np.zeros((len(features), groups))
        for classifier in self.classifiers:
            chances[:, classifier.known] += classifier.chances(features)
        return chances / len(self.classifiers)


def fit_membership(X: Matrix, is_category: list[bool], codes: Positions, seed: int) -> Membership:
    rows = np.random.default_rng(seed).permutation(len(codes))[:MOST_ROWS]
    rows = rows[np.bincount(codes[rows])[codes[rows]] >= FEWEST_MEMBERS]
    classifier, columns = Classifier(np.zeros(1, np.intp), np.zeros(1), None), np.arange(0)
    if len(np.unique(codes[rows])) > 1:
        columns = telling_columns(X[rows], codes[rows], MOST_COLUMNS)
        grid = [STEPS_IN_A_DEVIATION[is_category[at]] for at in columns]
        classifier = _fit_classifier(dense(X[rows][:, columns]), codes[rows], grid, seed)
    return Membership(columns, [classifier])


def _fit_classifier(features: Floats, codes: Positions, grid: list[int], seed: int) -> Classifier:
    """The trees are small and stop early. Any that knew the training rows better than new ones
    would make those rows seem easy to even out, and leave new ones uneven."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    root = math.isqrt(len(codes))
    model = HistGradientBoostingClassifier(
        learning_rate=0.4,
        max_iter=100,
        max_leaf_nodes=max(3, root // 30),
        min_samples_leaf=3 * root,
        l2_regularization=root / 2,
        early_stopping=True,
        validation_fraction=0.2,
        n_iter_no_change=2,
        tol=0.002,
        random_state=seed,
    )
    # Splits fall between the steps of a grid that has the commonest value on a step. Left to
    # itself, a tree splits at the very value, such as 0, that a crowd of rows shares.
    steps = np.where((spread := features.std(axis=0)) > 0, spread, 1) / grid
    counted = [np.unique(column, return_counts=True) for column in features.T]
    modes = np.array([values[counts.argmax()] for values, counts in counted])
    # On a busy machine, OpenMP's waiting makes small trees crawl.
    with threadpool_limits(1, "openmp"):
        forest, start = boosted_trees(model.fit(np.rint((features - modes) / steps), codes))
    for at, (values, _) in enumerate(counted):  # Each split goes midway between two values.
        nodes = forest.feature == at
        above = values.searchsorted(modes[at] + (forest.threshold[nodes] // 1 + 0.5) * steps[at])
        forest.threshold[nodes] = values.take([above - 1, above], mode="clip").mean(axis=0)
    # Luck seldom makes the validation rows' groups seven times as likely as their shares do.
    gain = model.validation_score_[-1] - model.validation_score_[0]
    has_learnt = gain * model.validation_fraction * len(codes) > 2
    # With two groups there is one logit, that of the second.
    start = np.pad(start, (len(model.classes_) - len(start), 0))
    return Classifier(model.classes_, start, forest if has_learnt else None)


def telling_columns(X: Matrix, codes: Positions, most: int) -> Positions:
    """The columns whose means differ most between the groups, where there are too many."""
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    sums = dense(sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ X)
    overall = sums.sum(axis=0) ** 2 / len(codes)
    between = (sums**2 / np.maximum(np.bincount(codes), 1)[:, None]).sum(axis=0) - overall
    total = (X * X).sum(axis=0) - overall
    return np.sort(np.argsort(-between / np.maximum(total, 1e-12), kind="stable")[:most])
