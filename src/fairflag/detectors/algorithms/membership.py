"""Estimate each row's chance of being in each group."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from fairflag.arrays import Floats, Mask, Matrix, Positions, dense
from fairflag.detectors.algorithms.forest import Forest, boosted_trees

# Beyond these the trees take longer, and tell the groups apart no better.
_MOST_COLUMNS_READ = 100
_MOST_ROWS_READ = 100_000
_MOST_LEAVES = 12
_FEWEST_MEMBERS = 10  # A smaller group may have no row in the validation split.
# Amounts are seen in this many steps to a standard deviation, so that a trivial change seldom
# crosses a split. Categories cannot change a little, and are all kept apart.
_STEPS_FOR_AMOUNTS = 12
_STEPS_FOR_CATEGORIES = 10**9
# Luck seldom makes the validation rows' groups e² times as likely as their shares alone do.
_LEAST_LOG_LIKELIHOOD_GAIN = 2


@dataclass
class Classifier:
    """Logits for the groups in `known`: `start`, plus the last of them from `forest`."""

    known: Positions
    start: Floats
    forest: Forest | None

    def chances(self, features: Floats) -> Floats:
        logits = np.tile(self.start, (len(features), 1))
        if self.forest is not None:  # With two groups it has one output, for the second.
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


def fit_membership(X: Matrix, is_amount: Mask, codes: Positions, seed: int) -> Membership:
    """Learn to tell each row's group, which is its entry in `codes`, from its features."""
    rows = np.random.default_rng(seed).permutation(len(codes))[:_MOST_ROWS_READ]
    sizes = np.bincount(codes[rows])
    rows = rows[sizes[codes[rows]] >= _FEWEST_MEMBERS]
    if len(np.unique(codes[rows])) < 2:
        one_group = Classifier(known=np.zeros(1, np.intp), start=np.zeros(1), forest=None)
        return Membership(np.arange(0), [one_group])
    columns = telling_columns(X[rows], codes[rows], _MOST_COLUMNS_READ)
    grid = [_STEPS_FOR_AMOUNTS if is_amount[at] else _STEPS_FOR_CATEGORIES for at in columns]
    classifier = _fit_classifier(dense(X[rows][:, columns]), codes[rows], grid, seed)
    return Membership(columns, [classifier])


def _fit_classifier(features: Floats, codes: Positions, grid: list[int], seed: int) -> Classifier:
    """The trees are small and stop early. Any that knew the training rows better than new ones
    would make those rows seem easy to even out, and leave new ones uneven."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    root = math.isqrt(len(codes))
    model = HistGradientBoostingClassifier(
        learning_rate=0.3,
        max_iter=100,
        max_leaf_nodes=min(max(3, root // 15), _MOST_LEAVES),
        min_samples_leaf=max(root // 2, _FEWEST_MEMBERS),
        l2_regularization=root / 4,
        early_stopping=True,
        validation_fraction=0.2,
        n_iter_no_change=2,
        tol=0.001,
        random_state=seed,
    )
    # Splits fall between the steps of a grid that has the commonest value on a step. Left to
    # itself, a tree splits at the very value, such as 0, that a crowd of rows shares.
    spread = features.std(axis=0)
    steps = np.where(spread > 0, spread, 1) / grid
    counted = [np.unique(column, return_counts=True) for column in features.T]
    modes = np.array([values[counts.argmax()] for values, counts in counted])
    # On a busy machine, OpenMP's waiting makes small trees crawl.
    with threadpool_limits(1, "openmp"):
        model.fit(np.rint((features - modes) / steps), codes)
        forest, start = boosted_trees(model)
    # Back in the column's own units, each split goes midway between two of its values.
    for at, (values, _) in enumerate(counted):
        nodes = forest.feature == at
        splits = modes[at] + (np.floor(forest.threshold[nodes]) + 0.5) * steps[at]
        above = values.searchsorted(splits)
        forest.threshold[nodes] = values.take([above - 1, above], mode="clip").mean(axis=0)
    gain_per_row = model.validation_score_[-1] - model.validation_score_[0]
    validation_rows = model.validation_fraction * len(codes)
    has_learnt = gain_per_row * validation_rows > _LEAST_LOG_LIKELIHOOD_GAIN
    # With two groups there is one logit, that of the second.
    start = np.pad(start, (len(model.classes_) - len(start), 0))
    return Classifier(model.classes_, start, forest if has_learnt else None)


def telling_columns(X: Matrix, codes: Positions, most: int) -> Positions:
    """The columns whose means differ most between the groups, where there are too many."""
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    # The correlation ratio η²: the sum of squares between the groups, over the total one.
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sums = dense(members @ X)
    sizes = np.maximum(np.bincount(codes), 1)
    of_the_mean = sums.sum(axis=0) ** 2 / len(codes)
    between = (sums**2 / sizes[:, None]).sum(axis=0) - of_the_mean
    total = (X * X).sum(axis=0) - of_the_mean
    correlation_ratios = between / np.maximum(total, 1e-12)
    return np.sort(np.argsort(-correlation_ratios, kind="stable")[:most])
