"""Measures that need the true outcomes. Rows whose label is NaN are left out."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, roc_auc_score

from fairflag.io.frames import check_aligned
from fairflag.metrics.groups import as_groups
from fairflag.metrics.vectors import as_labels, as_scores

AccuracyMeasure = Callable[[ArrayLike, ArrayLike], float]  # Takes labels, and then scores.


def roc_auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that an outlier outscores an inlier. NaN unless both kinds are present.

    Examples
    --------
    >>> roc_auc([0, 1, 0, 1], [1, 2, 3, 4])
    0.75
    """
    return _on_known(roc_auc_score, labels, scores)


def average_precision(labels: ArrayLike, scores: ArrayLike) -> float:
    """The mean precision at the ranks of the outliers. NaN unless both kinds are present.

    Examples
    --------
    >>> average_precision([1, 0, 0, 1], [1, 2, 3, 4])
    0.75
    """
    return _on_known(average_precision_score, labels, scores)


def auc_ratio(labels: ArrayLike, scores: ArrayLike, sensitive_features: Any) -> float:
    """The largest group's `roc_auc` over another's: of several, the ratio furthest from 1.

    A group without both outcomes is left out.

    Examples
    --------
    >>> auc_ratio([0, 0, 1, 0, 1], [1, 2, 3, 5, 5], ["a", "a", "a", "b", "b"])
    2.0
    """
    return _majority_ratio(roc_auc, labels, scores, sensitive_features)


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
        distances = np.abs(np.log(values))
    distances = np.nan_to_num(distances, nan=-1)  # An unknown ratio is chosen last.
    return float(values[distances.argmax()])


def _on_known(measure: AccuracyMeasure, labels: ArrayLike, scores: ArrayLike) -> float:
    check_aligned(labels, scores)
    values = as_scores(scores)
    outcomes = as_labels(labels, len(values))
    if 0 not in outcomes or 1 not in outcomes:
        return math.nan
    known = ~np.isnan(outcomes)
    return float(measure(outcomes[known] == 1, values[known]))


def _majority_ratio(
    measure: AccuracyMeasure, labels: ArrayLike, scores: ArrayLike, sensitive_features: Any
) -> float:
    check_aligned(labels, scores, sensitive_features)
    groups = as_groups(sensitive_features)
    values = as_scores(scores, len(groups.codes))
    outcomes = as_labels(labels, len(values))
    largest_first = sorted(groups.members, key=len, reverse=True)
    by_group = np.array([measure(outcomes[rows], values[rows]) for rows in largest_first])
    by_group = by_group[~np.isnan(by_group)]
    if len(by_group) < 2:
        return math.nan
    majority = by_group[0]
    others = by_group[1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(others == majority, 1.0, majority / others)  # Two zeros are even too.
    return furthest_from_one(ratios)
