"""Decision trees as plain arrays, which any release can store and walk safely."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.arrays import Floats, Matrix, Positions, in_blocks
from fairflag.detectors.algorithms.matrices import dense
from fairflag.errors import InputError
from fairflag.kernels import kernel

LEAF = -1
Tree = tuple[Any, ...]  # The arrays of a `Forest` but `roots`.


@dataclass
class Forest:
    """Trees laid end to end. `roots` has a row of first nodes for each output.

    The other arrays have an entry for each node. A row goes left if its `feature` is at most
    `threshold`.
    """

    roots: Positions
    feature: Positions
    threshold: Floats
    left: Positions
    right: Positions
    value: Floats

    def __post_init__(self) -> None:
        """The kernel checks no bounds, so refuse any arrays that are not trees."""
        self.roots, self.feature, self.left, self.right = (
            np.array(links, np.intp) for links in (self.roots, self.feature, self.left, self.right)
        )
        self.threshold, self.value = np.array(self.threshold, float), np.array(self.value, float)
        nodes = np.arange(len(self.left))
        parts = self.feature, self.threshold, self.left, self.right, self.value
        if self.roots.ndim != 2 or any(part.shape != nodes.shape for part in parts):
            raise ValueError("its trees' arrays differ in shape")
        inner = self.left != LEAF
        # Each node is reached in exactly one way, so a walk from a root cannot loop.
        reached = np.concatenate([self.roots.ravel(), self.left[inner], self.right[inner]])
        if not np.array_equal(np.sort(reached), nodes) or (self.feature < 0).any():
            raise ValueError("its nodes do not form trees")

    @classmethod
    def of(cls, trees: Sequence[Tree], outputs: int = 1) -> "Forest":
        """Join trees that take the outputs in turn."""
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        feature, threshold, left, right, value = map(np.concatenate, zip(*trees, strict=True))
        leaves, firsts = left == LEAF, np.repeat(roots, sizes)
        left, right = (np.where(leaves, LEAF, links + firsts) for links in (left, right))
        roots = roots.reshape(-1, outputs).T
        return cls(roots, np.where(leaves, 0, feature), threshold, left, right, value)

    def sums(self, X: Matrix) -> Floats:
        """For each row and output, the sum of the values of the leaves that the row reaches."""
        if self.feature.max() >= X.shape[1]:
            raise ValueError("its trees split on a column that it lacks")
        tree = self.feature, self.threshold, self.left, self.right, self.value
        roots = np.ascontiguousarray(self.roots)

        def walk(block: Matrix) -> Floats:
            return _walk(np.ascontiguousarray(dense(block), float), roots, tree)

        return in_blocks(walk, X, 2**16 // X.shape[1])


def isolation_trees(forest: Any) -> Forest:
    """A fitted IsolationForest, whose sums are mean path lengths over the length expected."""
    unit = len(forest.estimators_) * _expected_path(np.array(forest.max_samples_))
    trees = []
    for estimator, columns in zip(forest.estimators_, forest.estimators_features_, strict=True):
        tree = estimator.tree_
        subset = len(columns) < forest.n_features_in_
        feature = columns[np.maximum(tree.feature, 0)] if subset else tree.feature
        paths = tree.compute_node_depths() - 1 + _expected_path(tree.n_node_samples)
        links = tree.children_left, tree.children_right
        trees.append((feature, tree.threshold, *links, paths / (unit or 1)))
    return Forest.of(trees)


def boosted_trees(classifier: Any) -> tuple[Forest, Floats]:
    """A fitted HistGradientBoostingClassifier's trees, and the logits that they start from."""
    # scikit-learn has no public view of these trees, so check what was read against its answers.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        trees = []
        for nodes in (tree.nodes for trees in classifier._predictors for tree in trees):
            left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(np.intp))
            links = left, nodes["right"].astype(np.intp)
            trees.append((nodes["feature_idx"], nodes["num_threshold"], *links, nodes["value"]))
        forest = Forest.of(trees, classifier.n_trees_per_iteration_)
        start = classifier._baseline_prediction.ravel()
        probes = np.random.default_rng(0).choice(forest.threshold, (64, classifier.n_features_in_))
        logits = classifier.decision_function(probes).reshape(len(probes), -1)
        if np.allclose(forest.sums(probes) + start, logits):
            return forest, start
    raise InputError("This release of scikit-learn hides its trees. Upgrade fairflag, or use 1.9.")


def _expected_path(rows: Positions) -> Floats:
    """The mean depth at which a random tree isolates one of so many rows."""
    many = np.maximum(rows, 2)
    return np.where(rows > 2, 2 * (np.log(many - 1) + np.euler_gamma - (many - 1) / many), rows - 1)


@kernel
def _walk(X: Floats, roots: Positions, tree: Tree) -> Floats:
    totals = np.zeros((len(X), len(roots)))
    feature, threshold, left, right, value = tree
    for output in range(len(roots)):
        for root in roots[output]:
            for row in range(len(X)):
                node = root
                while left[node] != LEAF:
                    node = left[node] if X[row, feature[node]] <= threshold[node] else right[node]
                totals[row, output] += value[node]
    return totals
