"""How sharply a group's flag rate differs from everyone else's."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def log_likelihood(rows: ArrayLike, flagged: ArrayLike, rate: ArrayLike) -> NDArray[np.float64]:
    """Binomial log-likelihood of `flagged` among `rows` at `rate`, without its constant."""
    unflagged = np.subtract(rows, flagged)
    with np.errstate(divide="ignore", invalid="ignore"):
        hits = np.where(np.greater(flagged, 0), np.multiply(flagged, np.log(rate)), 0.0)
        misses = np.where(unflagged > 0, unflagged * np.log1p(np.negative(rate)), 0.0)
    return np.asarray(hits + misses)


def best_log_likelihood(rows: ArrayLike, flagged: ArrayLike) -> NDArray[np.float64]:
    """The log-likelihood at the observed rate."""
    return log_likelihood(rows, flagged, np.divide(flagged, np.maximum(rows, 1e-300)))


def likelihood_ratio(
    rows_in: ArrayLike, flagged_in: ArrayLike, rows_all: ArrayLike, flagged_all: ArrayLike
) -> NDArray[np.float64]:
    """Log-likelihood ratio of two rates, inside and outside a group, against one for all.

    >>> round(float(likelihood_ratio(10, 5, 100, 10)), 3)
    6.266
    """
    inside = best_log_likelihood(rows_in, flagged_in)
    outside = best_log_likelihood(
        np.subtract(rows_all, rows_in), np.subtract(flagged_all, flagged_in)
    )
    return np.maximum(inside + outside - best_log_likelihood(rows_all, flagged_all), 0.0)
