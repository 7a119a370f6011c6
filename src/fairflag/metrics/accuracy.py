"""Measures that need the true outcomes. Rows whose label is NaN are left out."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairflag.metrics.groups import as_groups
from fairflag.metrics.vectors import aligned, as_labels, as_scores

Measure = Callable[[ArrayLike, ArrayLike], float]


@aligned
def roc_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that an outlier outscores an inlier. NaN unless both kinds are present.

    Examples
    --------
    >>> roc_auc([0, 1, 0, 1], [1, 2, 3, 4])
    0.75
    """
    from sklearn.metrics import roc_auc_score

    return _on_known(roc_auc_score, labels, scores)


@aligned
def average_precision(labels: ArrayLike, scores: ArrayLike) -> float:
    """The mean precision at the ranks of the outliers. NaN unless both kinds are present.

    Examples
    --------
    >>> average_precision([1, 0, 0, 1], [1, 2, 3, 4])
    0.75
    """
    from sklearn.metrics import average_precision_score

    return _on_known(average_precision_score, labels, scores)


@aligned
def auc_ratio(labels: ArrayLike, scores: ArrayLike, sensitive_features: Any) -> float:
    """The largest group's `roc_auc` over another's: of several, the ratio furthest from 1.

    A group without both outcomes is left out.

    Examples
    --------
    >>> auc_ratio([0, 0, 1, 0, 1], [1, 2, 3, 5, 5], ["a", "a", "a", "b", "b"])
    2.0
    """
    return _majority_ratio(roc_auc, labels, scores, sensitive_features)


@aligned
def ap_ratio(labels: ArrayLike, scores: ArrayLike, sensitive_features: Any) -> float:
    """The largest group's `average_precision` over another's, chosen as in `auc_ratio`.

    Examples
    --------
    >>> ap_ratio([0, 0, 1, 1, 0], [1, 2, 3, 4, 5], ["a", "a", "a", "b", "b"])
    2.0
    """
    return _majority_ratio(average_precision, labels, scores, sensitive_features)


def furthest_from_one(ratios: ArrayLike) -> float:
    """The most uneven of the ratios that are known, taking a half to be as far as a double."""
    values = np.asarray(ratios)
    with np.errstate(divide="ignore"):
        return float(values[np.nan_to_num(np.abs(np.log(values)), nan=-1).argmax()])


def _on_known(measure: Measure, labels: ArrayLike, scores: ArrayLike) -> float:
    values = as_scores(scores)
    positive, known = as_labels(labels, len(values))
    if not 0 < positive.sum() < known.sum():
        return math.nan
    return float(measure(positive[known], values[known]))


def _majority_ratio(
    measure: Measure, labels: ArrayLike, scores: ArrayLike, sensitive_features: Any
) -> float:
    groups = as_groups(sensitive_features)
    values = as_scores(scores, len(groups.codes))
    positive, known = as_labels(labels, len(values))
    outcomes = np.where(known, positive, np.nan)
    largest_first = sorted(groups.members, key=len, reverse=True)
    found = np.array([measure(outcomes[rows], values[rows]) for rows in largest_first])
    found = found[~np.isnan(found)]
    if len(found) < 2:
        return math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        return furthest_from_one(np.where(found[1:] == found[0], 1.0, found[0] / found[1:]))
