"""Slow, obvious twins of the audit's kernels and statistics. Nothing here comes from fairflag."""

import math
from fractions import Fraction
from itertools import combinations, product

import numpy as np
from scipy import optimize, stats


def likelihood_ratio(rows_in, flagged_in, rows_all, flagged_all):
    def fit(rows, flagged):
        return sum(count * math.log(count / rows) for count in (flagged, rows - flagged) if count)

    outside = fit(rows_all - rows_in, flagged_all - flagged_in)
    return fit(rows_in, flagged_in) + outside - fit(rows_all, flagged_all)


def score(holds, rows, flagged, min_rows=1):
    inside = rows[holds].sum()
    if min(inside, rows.sum() - inside) < min_rows:
        return 0.0
    return likelihood_ratio(inside, flagged[holds].sum(), rows.sum(), flagged.sum())


def conjunctions(codes, sizes, depth):
    """Each group of `depth` conditions, as its (attribute, value) pairs and the cells it holds."""
    for attributes in combinations(range(len(sizes)), depth):
        for values in product(*(range(sizes[attribute]) for attribute in attributes)):
            holds = (codes[:, attributes] == values).all(axis=1)
            yield tuple(zip(attributes, values, strict=True)), holds


def box_holds(codes, sizes, mask):
    allowed = np.split(mask, np.cumsum(sizes)[:-1])
    return np.all([own[column] for own, column in zip(allowed, codes.T, strict=True)], axis=0)


def subsets(size, ordered):
    """Every condition on one attribute, whose first `ordered` values must form a range."""
    for subset in product([False, True], repeat=size):
        chosen = np.flatnonzero(subset[:ordered])
        if len(chosen) == 0 or chosen[-1] - chosen[0] + 1 == len(chosen):
            yield subset


def strata_tables(holds, rows, flagged, strata):
    """Rows and flags inside and outside, for each stratum that holds both sides."""
    for stratum in set(strata):
        sides = (holds & (strata == stratum), ~holds & (strata == stratum))
        table = [int(counts[side].sum()) for side in sides for counts in (rows, flagged)]
        if table[0] and table[2]:
            yield table


def mantel_haenszel(tables):
    """The two sums of the risk ratio, then the two of the odds ratio."""
    terms = [
        np.array([a * n0, c * n1, a * (n0 - c), c * (n1 - a)]) / (n1 + n0)
        for n1, a, n0, c in tables
    ]
    return sum(terms, np.zeros(4))


def cochran_mantel_haenszel(tables):
    laws = [
        (a, stats.hypergeom(n1 + n0, a + c, n1)) for n1, a, n0, c in tables if 0 < a + c < n1 + n0
    ]
    with np.errstate(all="ignore"):
        variance = sum(law.var() for _, law in laws)
        return sum(a - law.mean() for a, law in laws) ** 2 / variance if variance else 0.0


def profile_misfit(table, ratio, odds):
    """The log-likelihood lost by forcing a table's ratio, with the outside rate free."""
    n1, a, n0, c = table

    def loss(logit):
        outside = 1 / (1 + math.exp(-logit))
        if odds:
            inside = ratio * outside / (1 - outside + ratio * outside)
        else:
            outside *= min(1, 1 / ratio)
            inside = ratio * outside
        return -stats.binom.logpmf([a, c], [n1, n0], [inside, outside]).sum()

    best = optimize.minimize_scalar(loss, bounds=(-25, 25), options={"xatol": 1e-9})
    return best.fun + stats.binom.logpmf([a, c], [n1, n0], [a / n1, c / n0]).sum()


def exact_p_value(rows_in, flagged_in, rows_all, flagged_all):
    """The chance that shuffled flags score as high as these, for one binary attribute."""
    observed = likelihood_ratio(rows_in, flagged_in, rows_all, flagged_all)
    possible = range(max(0, flagged_all - rows_all + rows_in), min(rows_in, flagged_all) + 1)
    ways = sum(
        math.comb(rows_in, k) * math.comb(rows_all - rows_in, flagged_all - k)
        for k in possible
        if likelihood_ratio(rows_in, k, rows_all, flagged_all) >= observed - 1e-9
    )
    return float(Fraction(ways, math.comb(rows_all, flagged_all)))
