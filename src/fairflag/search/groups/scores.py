"""How sharply a group's flag rate differs from everyone else's.

Kernels compile these functions in, and their caches miss edits made here: after changing this
file, delete the folder's `__pycache__`.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

# A group's surplus of flags over `expected_flags`, times `gain`, is its surplus in this table.
# Squared and times `chi_squared_scale`, it is Pearson's chi-squared.
_FIELDS = ("expected_flags", "chi_squared_scale", "gain", "rows_in", "rows_all", "rate")
EFFECTIVE_TABLE = np.dtype([(name, float) for name in _FIELDS])
Tables = NDArray[np.void]

_TINY = 1e-100


@register_jitable
def divergence(observed: Any, expected: Any) -> Any:
    """One count's term of a log-likelihood ratio, which is 0 where nothing was observed."""
    return observed * np.log(np.maximum(observed, _TINY) / np.maximum(expected, _TINY))


@register_jitable
def likelihood_ratio(rows_in: Any, flagged_in: Any, rows_all: Any, flagged_all: Any) -> Any:
    """Log-likelihood ratio of two rates, inside and outside a group, against one for all.

    It takes numbers or arrays in Python, and numbers in a kernel.

    >>> round(float(likelihood_ratio(10, 5, 100, 10)), 3)
    6.267
    """
    rate = flagged_all / np.maximum(rows_all, _TINY)
    rows_out, flagged_out = rows_all - rows_in, flagged_all - flagged_in
    return np.maximum(
        divergence(flagged_in, rows_in * rate)
        + divergence(rows_in - flagged_in, rows_in * (1 - rate))
        + divergence(flagged_out, rows_out * rate)
        + divergence(rows_out - flagged_out, rows_out * (1 - rate)),
        0.0,
    )


@register_jitable
def score_flags(flagged: Any, table: Any) -> Any:
    """Score a group that holds `flagged` flags, on its effective table (see `contrasts`)."""
    surplus = table["gain"] * (flagged - table["expected_flags"])
    return score_surplus(surplus, table["rows_in"], table["rows_all"], table["rate"])


@register_jitable
def score_surplus(surplus: Any, rows_in: Any, rows_all: Any, rate: Any) -> Any:
    """Score a table whose group has `surplus` flags more than the overall `rate` gives it."""
    flagged_all = rows_all * rate
    least = np.maximum(flagged_all - (rows_all - rows_in), 0.0)
    most = np.minimum(rows_in, flagged_all)
    flagged_in = np.minimum(np.maximum(rows_in * rate + surplus, least), most)
    return likelihood_ratio(rows_in, flagged_in, rows_all, flagged_all)
