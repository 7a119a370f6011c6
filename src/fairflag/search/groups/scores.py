"""How sharply a group's flag rate differs from everyone else's."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats
from fairflag.kernels import in_place_kernel, inlined, inner

EFFECTIVE_TABLE = np.dtype(
    [
        ("expected_flags", float),  # The group's surplus is its flags less these.
        ("chi_squared_scale", float),  # The surplus squared, times this, is Pearson's chi-squared.
        ("gain", float),  # The surplus times this is the surplus in this table.
        ("rows_in", float),
        ("rows_all", float),
        ("rate", float),
    ]
)
"""The two-by-two table that stands for a group's strata, less its flags. See `contrasts`."""

Tables = NDArray[np.void]

# Stands in for 0 in a logarithm or a divisor. It is far below any count or rate.
_TINY = 1e-100


@inner
def divergence(observed: float, expected: float) -> float:
    """One count's term of a log-likelihood ratio, which is 0 where nothing was observed."""
    return observed * math.log(max(observed, _TINY) / max(expected, _TINY))


@inner
def likelihood_ratio(rows_in: float, flagged_in: float, rows: float, flagged: float) -> float:
    """Log-likelihood ratio of two rates, inside and outside a group, against one for all.

    It is half the G statistic of the two-by-two table, and the score of Kulldorff's Bernoulli scan.

    >>> round(likelihood_ratio(10, 5, 100, 10), 3)
    6.267
    """
    rate = flagged / max(rows, _TINY)
    rows_out = rows - rows_in
    flagged_out = flagged - flagged_in
    inside = divergence(flagged_in, rows_in * rate)
    inside += divergence(rows_in - flagged_in, rows_in * (1 - rate))
    outside = divergence(flagged_out, rows_out * rate)
    outside += divergence(rows_out - flagged_out, rows_out * (1 - rate))
    return max(inside + outside, 0.0)  # Rounding could leave it just below.


@inner
def score_surplus(surplus: float, rows_in: float, rows_all: float, rate: float) -> float:
    """Score a table whose group has `surplus` flags more than the overall `rate` gives it."""
    flagged_all = rows_all * rate
    # An effective table only stands for the strata, so its margins may not hold the whole surplus.
    fewest = max(flagged_all - (rows_all - rows_in), 0.0)
    most = min(rows_in, flagged_all)
    flagged_in = min(max(rows_in * rate + surplus, fewest), most)
    return likelihood_ratio(rows_in, flagged_in, rows_all, flagged_all)


@inlined
def score_flags(flagged: float, table: Any) -> float:
    """Score a group that holds `flagged` flags, on its effective table."""
    surplus = table["gain"] * (flagged - table["expected_flags"])
    return score_surplus(surplus, table["rows_in"], table["rows_all"], table["rate"])


def table_scores(flagged: Floats, tables: Tables) -> Floats:
    """Score each group's flags on its effective table."""
    scores = np.empty(len(tables))
    _score_tables(flagged, tables, scores)
    return scores


def plain_scores(counts: Floats, totals: Floats) -> Floats:
    """Score each column of rows and flags against the `totals`."""
    scores = np.empty(counts.shape[1])
    _score_counts(counts, float(totals[0]), float(totals[1]), scores)
    return scores


@in_place_kernel
def _score_tables(flagged: Floats, tables: Tables, scores: Floats) -> None:
    for group in range(len(scores)):
        scores[group] = score_flags(flagged[group], tables[group])


@in_place_kernel
def _score_counts(counts: Floats, rows: float, flagged: float, scores: Floats) -> None:
    for group in range(len(scores)):
        scores[group] = likelihood_ratio(counts[0, group], counts[1, group], rows, flagged)
