"""Invert the likelihood ratio of a two-by-two table, to bound its ratio of rates or of odds.

A table is a row: rows inside, rate inside, rows outside, rate outside.
"""

import math

import numpy as np

from fairflag.arrays import Floats
from fairflag.kernels import inner, kernel
from fairflag.search.groups.scores import divergence

# Wider than any ratio of counts, and finer than any printed digit.
_LOG_RANGE, _PRECISION = 35.0, 1e-10
_SECANTS = 12


@kernel
def tilt_to_odds_ratios(tables: Floats, ratios: Floats) -> None:
    """Give each table, whose two rates are the overall one, the rates that have this odds ratio."""
    for index, ratio in enumerate(ratios):
        rows_in, rate, rows_out, _ = tables[index]
        flagged = (rows_in + rows_out) * rate
        if ratio == 0:
            rates = max(flagged - rows_out, 0.0) / rows_in, min(flagged / rows_out, 1.0)
        elif ratio == math.inf:
            rates = min(flagged / rows_in, 1.0), max(flagged - rows_in, 0.0) / rows_out
        elif ratio > 0:
            rates = _rates_at_odds_ratio(ratio, rows_in, rows_out, flagged)
        else:
            continue  # Not a number: there is no comparison.
        tables[index, 1], tables[index, 3] = rates


@kernel
def highest_ratios(tables: Floats, critical: Floats, odds: bool) -> Floats:
    """The highest ratio that each table fits with a log-likelihood ratio within `critical`."""
    highest = np.empty(len(tables))
    for index in range(len(tables)):
        rows_in, rate_in, rows_out, rate_out = tables[index]
        if rows_in == 0 or rate_out == 0 or (odds and rate_in == 1):
            highest[index] = math.inf
            continue
        observed = rate_in / rate_out * ((1 - rate_out) / (1 - rate_in) if odds else 1.0)
        low, high = max(math.log(observed), -_LOG_RANGE), _LOG_RANGE
        # The root of the misfit is nearly linear in the log ratio, so a few secants find the end.
        # Where they stray or linger, halving takes over.
        wanted, steps = math.sqrt(critical[index]), 0
        last, last_gap, guess = low, -wanted, low + 0.2
        while high - low > _PRECISION and abs(last_gap) > _PRECISION:
            at = guess if low < guess < high and steps < _SECANTS else (low + high) / 2
            misfit = _table_misfit(rows_in, rate_in, rows_out, rate_out, math.exp(at), odds)
            gap = math.sqrt(max(misfit, 0.0)) - wanted
            low, high = (at, high) if gap <= 0 else (low, at)
            guess = at - gap * (at - last) / (gap - last_gap)
            last, last_gap, steps = at, gap, steps + 1
        highest[index] = math.inf if last > _LOG_RANGE - 1e-9 else math.exp(last)
    return highest


@kernel
def misfits(tables: Floats, ratios: Floats, odds: bool, found: Floats) -> None:
    """Fill in each table's log-likelihood ratio against each ratio in its row of `ratios`."""
    for index in range(len(tables)):
        rows_in, rate_in, rows_out, rate_out = tables[index]
        for at, ratio in enumerate(ratios[index]):
            if rows_in > 0:
                found[index, at] = _table_misfit(rows_in, rate_in, rows_out, rate_out, ratio, odds)


@inner
def _table_misfit(
    rows_in: float, rate_in: float, rows_out: float, rate_out: float, ratio: float, odds: bool
) -> float:
    flagged = rows_in * rate_in + rows_out * rate_out
    if odds:
        fit_in, fit_out = _rates_at_odds_ratio(ratio, rows_in, rows_out, flagged)
    else:
        # The likeliest outside rate at this ratio is the lesser root of a quadratic.
        linear = ratio * (rows_in + rows_out * rate_out) + rows_out + rows_in * rate_in
        root = math.sqrt(max(linear**2 - 4 * ratio * (rows_in + rows_out) * flagged, 0.0))
        fit_out = 2 * flagged / (linear + root)
        fit_in = ratio * fit_out
    inside = divergence(rate_in, fit_in) + divergence(1 - rate_in, 1 - fit_in)
    outside = divergence(rate_out, fit_out) + divergence(1 - rate_out, 1 - fit_out)
    return rows_in * inside + rows_out * outside


@inner
def _rates_at_odds_ratio(
    ratio: float, rows_in: float, rows_out: float, flagged: float
) -> tuple[float, float]:
    """The rates inside and outside that have this odds ratio and give `flagged` flags in all."""
    # The outside odds solve a quadratic. Each branch avoids subtracting near-equal numbers.
    square = ratio * (rows_in + rows_out - flagged)
    linear = ratio * (rows_in - flagged) + rows_out - flagged
    root = math.sqrt(linear**2 + 4 * square * flagged)
    outside = 2 * flagged / (linear + root) if linear > 0 else (root - linear) / (2 * square)
    return ratio * outside / (1 + ratio * outside), outside / (1 + outside)
