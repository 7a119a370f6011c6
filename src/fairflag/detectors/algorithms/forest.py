"""Decision trees as plain arrays, which any release can store and walk safely."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats, Matrix, Positions, dense, in_blocks
from fairflag.errors import InputError
from fairflag.kernels import kernel

LEAF = -1  # What a leaf has in place of its children.
_VALUES_AT_ONCE = 2**16  # A block of rows that stays in the cache while every tree walks it.
_PROBES = 64  # The rows on which trees that were read are checked against their library.


class Nodes(NamedTuple):
    """The nodes of one tree or of several, as in a `Forest`."""

    feature: Positions
    threshold: Floats
    left: Positions
    right: Positions
    value: Floats


class _Steps(NamedTuple):
    """A forest laid out for `_walk`, in which both `children` of a leaf are the leaf itself.

    Unsigned numbers spare the kernel a check for negative indices.
    """

    feature: NDArray[np.uint32]
    threshold: Floats
    children: NDArray[np.uint32]
    value: Floats
    depths: Positions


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
        self.roots = np.array(self.roots, np.intp, order="C")
        self.feature = np.array(self.feature, np.intp)
        self.threshold = np.array(self.threshold, float)
        self.left = np.array(self.left, np.intp)
        self.right = np.array(self.right, np.intp)
        self.value = np.array(self.value, float)
        nodes = np.arange(len(self.left))
        if self.roots.ndim != 2 or any(part.shape != nodes.shape for part in self._nodes):
            raise ValueError("its trees' arrays differ in shape")
        inner = self.left != LEAF
        # Each node is reached in exactly one way, so a walk from a root cannot loop.
        reached = np.concatenate([self.roots.ravel(), self.left[inner], self.right[inner]])
        if not np.array_equal(np.sort(reached), nodes) or (self.feature < 0).any():
            raise ValueError("its nodes do not form trees")

    @classmethod
    def of(cls, trees: Sequence[Nodes], outputs: int = 1) -> "Forest":
        """Join trees that take the outputs in turn."""
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes = Nodes._make(np.concatenate(parts) for parts in zip(*trees, strict=True))
        is_leaf = nodes.left == LEAF
        own_root = np.repeat(roots, sizes)  # Each tree numbered its nodes from 0.
        return cls(
            roots=roots.reshape(-1, outputs).T,
            feature=np.where(is_leaf, 0, nodes.feature),
            threshold=nodes.threshold,
            left=np.where(is_leaf, LEAF, nodes.left + own_root),
            right=np.where(is_leaf, LEAF, nodes.right + own_root),
            value=nodes.value,
        )

    @property
    def _nodes(self) -> Nodes:
        return Nodes(self.feature, self.threshold, self.left, self.right, self.value)

    @cached_property
    def _steps(self) -> "_Steps":
        is_leaf = self.left == LEAF
        children = np.column_stack([self.left, self.right])
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        # The nodes of each depth in turn, with the place of the root that they descend from.
        depths = np.zeros(self.roots.size, np.intp)
        nodes = self.roots.ravel()
        trees = np.arange(len(nodes))
        while nodes.size:
            trees = trees[~is_leaf[nodes]]
            nodes = nodes[~is_leaf[nodes]]
            depths[np.unique(trees)] += 1
            nodes = children[nodes].ravel()
            trees = trees.repeat(2)
        return _Steps(
            feature=self.feature.astype(np.uint32),
            threshold=self.threshold,
            children=children.astype(np.uint32),
            value=self.value,
            depths=depths.reshape(self.roots.shape),
        )

    def sums(self, X: Matrix) -> Floats:
        """For each row and output, the sum of the values of the leaves that the row reaches."""
        if self.feature.max() >= X.shape[1]:
            raise ValueError("its trees split on a column that it lacks")

        def walk(block: Matrix) -> Floats:
            return _walk(np.ascontiguousarray(dense(block), float), self.roots, self._steps)

        return in_blocks(walk, X, _VALUES_AT_ONCE // X.shape[1])


def isolation_trees(forest: Any) -> Forest:
    """A fitted IsolationForest, whose sums are mean path lengths over the length expected."""
    unit = len(forest.estimators_) * _expected_path(np.array(forest.max_samples_))
    trees = []
    for estimator, columns in zip(forest.estimators_, forest.estimators_features_, strict=True):
        tree = estimator.tree_
        feature = tree.feature
        if len(columns) < forest.n_features_in_:  # The tree numbers only the columns that it saw.
            feature = columns[np.maximum(feature, 0)]
        # A leaf that holds several rows adds the depth that would have parted them.
        paths = tree.compute_node_depths() - 1 + _expected_path(tree.n_node_samples)
        value = paths / (unit or 1)
        trees.append(Nodes(feature, tree.threshold, tree.children_left, tree.children_right, value))
    return Forest.of(trees)


def boosted_trees(classifier: Any) -> tuple[Forest, Floats]:
    """A fitted HistGradientBoostingClassifier's trees, and the logits that they start from."""
    # scikit-learn has no public view of these trees, so check what was read against its answers.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        trees = [_boosted_nodes(tree.nodes) for step in classifier._predictors for tree in step]
        forest = Forest.of(trees, classifier.n_trees_per_iteration_)
        start = classifier._baseline_prediction.ravel()
        shape = (_PROBES, classifier.n_features_in_)
        probes = np.random.default_rng(0).choice(forest.threshold, shape)
        logits = classifier.decision_function(probes).reshape(len(probes), -1)
        if np.allclose(forest.sums(probes) + start, logits):
            return forest, start
    raise InputError("This release of scikit-learn hides its trees. Upgrade fairflag, or use 1.9.")


def _boosted_nodes(records: Any) -> Nodes:
    return Nodes(
        feature=records["feature_idx"],
        threshold=records["num_threshold"],
        left=np.where(records["is_leaf"], LEAF, records["left"].astype(np.intp)),
        right=records["right"].astype(np.intp),
        value=records["value"],
    )


def _expected_path(rows: Positions) -> Floats:
    """The mean depth at which a random tree isolates one of so many rows."""
    # c(n) = 2 H(n − 1) − 2 (n − 1) / n, in Liu, Ting and Zhou, "Isolation Forest" (2008).
    many = np.maximum(rows, 2)
    harmonic = np.log(many - 1) + np.euler_gamma
    return np.where(rows > 2, 2 * (harmonic - (many - 1) / many), rows - 1)


@kernel
def _walk(X: Floats, roots: Positions, steps: _Steps) -> Floats:
    """All rows go down a tree together, a level at a time, so there is no branch to mispredict."""
    totals = np.zeros((len(X), len(roots)))
    feature, threshold, children, value, depths = steps
    places = np.empty(len(X), np.uint32)
    for output in range(len(roots)):
        for tree in range(roots.shape[1]):
            places[:] = roots[output, tree]
            for _ in range(depths[output, tree]):
                for row in range(len(X)):
                    node = places[row]
                    side = 0 if X[row, feature[node]] <= threshold[node] else 1
                    places[row] = children[node, side]
            for row in range(len(X)):
                totals[row, output] += value[places[row]]
    return totals
