"""How sharply a group's flag rate differs from everyone else's."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats
from fairflag.kernels import inner, kernel

# A group's surplus of flags over `expected_flags`, times `gain`, is its surplus in this table.
# Squared and times `chi_squared_scale`, it is Pearson's chi-squared.
_FIELDS = ("expected_flags", "chi_squared_scale", "gain", "rows_in", "rows_all", "rate")
EFFECTIVE_TABLE = np.dtype([(name, float) for name in _FIELDS])
Tables = NDArray[np.void]

_TINY = 1e-100


@inner
def divergence(observed: float, expected: float) -> float:
    """One count's term of a log-likelihood ratio, which is 0 where nothing was observed."""
    return observed * math.log(max(observed, _TINY) / max(expected, _TINY))


@inner
def likelihood_ratio(rows_in: float, flagged_in: float, rows: float, flagged: float) -> float:
    """Log-likelihood ratio of two rates, inside and outside a group, against one for all.

    >>> round(likelihood_ratio(10, 5, 100, 10), 3)
    6.267
    """
    rate, score = flagged / max(rows, _TINY), 0.0
    for people, flags in ((rows_in, flagged_in), (rows - rows_in, flagged - flagged_in)):
        score += divergence(flags, people * rate) + divergence(people - flags, people * (1 - rate))
    return max(score, 0.0)


@inner
def score_flags(flagged: float, table: Any) -> float:
    """Score a group that holds `flagged` flags, on its effective table (see `contrasts`)."""
    surplus = table["gain"] * (flagged - table["expected_flags"])
    return score_surplus(surplus, table["rows_in"], table["rows_all"], table["rate"])


@inner
def score_surplus(surplus: float, rows_in: float, rows_all: float, rate: float) -> float:
    """Score a table whose group has `surplus` flags more than the overall `rate` gives it."""
    flagged_all = rows_all * rate
    least, most = max(flagged_all - (rows_all - rows_in), 0.0), min(rows_in, flagged_all)
    flagged_in = min(max(rows_in * rate + surplus, least), most)
    return likelihood_ratio(rows_in, flagged_in, rows_all, flagged_all)


@kernel
def table_scores(flagged: Floats, tables: Tables) -> Floats:
    """Score each group's flags on its effective table."""
    scores = np.empty(len(tables))
    for at in range(len(tables)):
        scores[at] = score_flags(flagged[at], tables[at])
    return scores


@kernel
def plain_scores(counts: Floats, totals: Floats) -> Floats:
    """Score each column of rows and flags against the `totals`."""
    scores = np.empty(counts.shape[1])
    for at in range(len(scores)):
        scores[at] = likelihood_ratio(counts[0, at], counts[1, at], totals[0], totals[1])
    return scores
