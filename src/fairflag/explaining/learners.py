"""Learn the chance of a yes from the columns: an additive logistic model, blended with trees."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from fairflag.arrays import Floats, Integers, Mask, Matrix
from fairflag.detectors.algorithms.forest import boosted_trees
from fairflag.explaining.encoding import EncodedColumns
from fairflag.explaining.sampling import People

FOLDS = 3
# Each fold must hold this part of every class. A few large clusters cannot be dealt so evenly.
_LEAST_PART_OF_A_CLASS = 0.2
# Few and damped trees. They need only add what the additive model cannot see.
_TREES = {"learning_rate": 0.2, "max_iter": 50, "l2_regularization": 5, "early_stopping": False}
_FEWEST_LEAVES = 3  # The fewest that let two columns interact.
_MOST_LEAVES = 16
# Each row weighs the additive model's logit and the trees'.
_BLENDS = np.linspace([1, 0], [0, 1], 6)


class _FoldModels(NamedTuple):
    """The additive model, with each column's effects by code, and the trees."""

    intercept: float
    effects: list[Floats]
    forest: Any
    start: Floats


class CrossFit:
    """For each fold, both models fitted without it, blended to do best on the unseen rows.

    Nobody is predicted by a model that saw them (Chernozhukov and others, 2018).
    """

    def __init__(self, encoded: EncodedColumns, yes: Mask, weight: Floats, folds: Integers) -> None:
        self._encoded = encoded
        self._folds = folds

        # Sampling that depends on the answer moves only the intercept (Prentice and Pyke, 1979).
        # Weights cost precision, so that part of them is taken out and put into an offset.
        mean_weight_no, mean_weight_yes = np.bincount(yes, weight) / np.bincount(yes)
        evened = weight / np.where(yes, mean_weight_yes, mean_weight_no)
        self._offset = np.log(mean_weight_yes / mean_weight_no)

        terms = encoded.terms()
        self._models = [self._fit(terms, yes, evened, folds != fold) for fold in range(FOLDS)]

        logits = _BLENDS @ self._logits(encoded.codes, folds)
        log_losses = np.logaddexp(0, np.where(yes, -logits, logits)) @ weight
        self._blend = _BLENDS[np.argmin(log_losses)]

    def chances(self, codes: Integers, fold: int | None = None) -> Floats:
        """From the models that have not seen this `fold`, or else each row's own."""
        folds = self._folds if fold is None else np.full(len(codes), fold)
        return np.asarray(expit(self._blend @ self._logits(codes, folds)))

    def _fit(self, terms: Matrix, yes: Mask, weight: Floats, seen: Mask) -> _FoldModels:
        # With weights, even equal ones, scikit-learn's trees take a much slower way to their bins.
        sample_weight = None if np.allclose(weight, weight[0], rtol=0, atol=1e-9) else weight[seen]
        additive = LogisticRegression(solver="newton-cg").fit(terms[seen], yes[seen], sample_weight)
        bases = [coding.basis for coding in self._encoded.all_codings]
        ends = np.cumsum([basis.shape[1] for basis in bases])
        coefficients = np.split(additive.coef_[0], ends[:-1])
        effects = [basis @ own for basis, own in zip(bases, coefficients, strict=True)]

        # Trees may grow with the root of the rarer answer's count.
        leaves = int(np.clip(np.sqrt(np.bincount(yes).min()) / 3, _FEWEST_LEAVES, _MOST_LEAVES))
        trees = HistGradientBoostingClassifier(**_TREES, max_leaf_nodes=leaves)
        codes = self._encoded.expanded(self._encoded.codes[seen])
        trees.fit(self._for_trees(codes, _looked_up(effects, codes)), yes[seen], sample_weight)
        return _FoldModels(additive.intercept_[0], effects, *boosted_trees(trees))

    def _logits(self, codes: Integers, folds: Integers) -> Floats:
        """A row for the additive model, and one for the trees."""
        logits = np.full((2, len(codes)), self._offset)
        for fold in np.unique(folds):
            models = self._models[fold]
            in_fold = folds == fold
            rows = self._encoded.expanded(codes[in_fold])
            effects = _looked_up(models.effects, rows)
            tree_sums = models.forest.sums(self._for_trees(rows, effects))[:, 0]
            logits[0, in_fold] += models.intercept + effects.sum(axis=1)
            logits[1, in_fold] += models.start + tree_sums
        return logits

    def _for_trees(self, codes: Integers, effects: Floats) -> Floats:
        """A category stands where its additive effect puts it, however many there are."""
        is_category = [coding.is_category for coding in self._encoded.all_codings]
        return np.where(is_category, effects, codes)


def _looked_up(effects: list[Floats], codes: Integers) -> Floats:
    return np.column_stack([own[column] for own, column in zip(effects, codes.T, strict=True)])


def deal_folds(people: People, rng: np.random.Generator) -> Integers:
    """Each person's fold. Each class is dealt out evenly, unless whole clusters can be."""
    kind = 2 * people.member + people.hit
    if people.cluster is not None:
        # Otherwise a model could know someone by the others of their household.
        folds = rng.permutation(people.cluster.max() + 1)[people.cluster] % FOLDS
        in_each = np.bincount(4 * folds + kind, minlength=4 * FOLDS).reshape(FOLDS, 4)
        if (in_each > _LEAST_PART_OF_A_CLASS * in_each.sum(axis=0)).all():
            return np.asarray(folds)
    return np.lexsort((rng.random(len(kind)), kind)).argsort() % FOLDS
