"""Invert the likelihood ratio of a two-by-two table, to bound its ratio of rates or of odds.

These are profile-likelihood intervals. A ratio's *misfit* is the log-likelihood that a table loses
when its rates are forced to have that ratio, and are otherwise fitted as well as they can be.

A table is a row: rows inside, rate inside, rows outside, rate outside.
"""

import math

import numpy as np

from fairflag.arrays import Floats
from fairflag.kernels import in_place_kernel, inner
from fairflag.search.groups.scores import divergence

_ROWS_IN, _RATE_IN, _ROWS_OUT, _RATE_OUT = range(4)

# The search is over the log of the ratio. This range is wider than any ratio of counts.
_WIDEST_LOG = 35.0
# Finer than any printed digit.
_LOG_PRECISION = 1e-10
# The first guess is this far above the observed log ratio, which suits a hundred flags or so.
_FIRST_STEP = 0.2
# Secants that converge do so in far fewer steps than this.
_MOST_SECANTS = 12


def highest_ratios(tables: Floats, critical: Floats, odds: bool) -> Floats:
    """The highest ratio that each table fits with a log-likelihood ratio within `critical`."""
    highest = np.empty(len(tables))
    _find_highest_ratios(tables, critical, odds, highest)
    return highest


@in_place_kernel
def _find_highest_ratios(tables: Floats, critical: Floats, odds: bool, highest: Floats) -> None:
    for table in range(len(tables)):
        rows_in = tables[table, _ROWS_IN]
        rate_in = tables[table, _RATE_IN]
        rows_out = tables[table, _ROWS_OUT]
        rate_out = tables[table, _RATE_OUT]
        if rows_in == 0 or rate_out == 0 or (odds and rate_in == 1):
            highest[table] = math.inf
            continue
        observed = rate_in / rate_out
        if odds:
            observed *= (1 - rate_out) / (1 - rate_in)

        # The root of the misfit is nearly linear in the log ratio, so a few secants find the end.
        # Where they stray or linger, bisection takes over. The end is always from `low` to `high`.
        wanted = math.sqrt(critical[table])
        low = max(math.log(observed), -_WIDEST_LOG)
        high = _WIDEST_LOG
        latest = low
        latest_error = -wanted  # The observed ratio has no misfit.
        guess = low + _FIRST_STEP
        steps = 0
        while high - low > _LOG_PRECISION and abs(latest_error) > _LOG_PRECISION:
            trial = guess if low < guess < high and steps < _MOST_SECANTS else (low + high) / 2
            misfit = _table_misfit(rows_in, rate_in, rows_out, rate_out, math.exp(trial), odds)
            error = math.sqrt(max(misfit, 0.0)) - wanted
            if error <= 0:
                low = trial
            else:
                high = trial
            guess = trial - error * (trial - latest) / (error - latest_error)
            latest = trial
            latest_error = error
            steps += 1
        is_unbounded = latest > _WIDEST_LOG - 10 * _LOG_PRECISION
        highest[table] = math.inf if is_unbounded else math.exp(latest)


@in_place_kernel
def misfits(tables: Floats, ratios: Floats, odds: bool, found: Floats) -> None:
    """Fill in each table's log-likelihood ratio against each ratio in its row of `ratios`."""
    for table in range(len(tables)):
        rows_in, rate_in, rows_out, rate_out = tables[table]
        if not rows_in > 0:  # There is no comparison.
            continue
        for column in range(ratios.shape[1]):
            ratio = ratios[table, column]
            found[table, column] = _table_misfit(rows_in, rate_in, rows_out, rate_out, ratio, odds)


@in_place_kernel
def tilt_to_odds_ratios(tables: Floats, ratios: Floats) -> None:
    """Give each table, whose two rates are the overall one, the rates that have this odds ratio."""
    for table in range(len(tables)):
        ratio = ratios[table]
        rows_in, overall_rate, rows_out, _ = tables[table]
        flagged = (rows_in + rows_out) * overall_rate
        if ratio == 0:  # The group has only the flags for which the others have no room.
            rate_in = max(flagged - rows_out, 0.0) / rows_in
            rate_out = min(flagged / rows_out, 1.0)
        elif ratio == math.inf:
            rate_in = min(flagged / rows_in, 1.0)
            rate_out = max(flagged - rows_in, 0.0) / rows_out
        elif ratio > 0:
            rate_in, rate_out = _rates_at_odds_ratio(ratio, rows_in, rows_out, flagged)
        else:
            continue  # Not a number: there is no comparison.
        tables[table, _RATE_IN] = rate_in
        tables[table, _RATE_OUT] = rate_out


@inner
def _table_misfit(
    rows_in: float, rate_in: float, rows_out: float, rate_out: float, ratio: float, odds: bool
) -> float:
    flagged = rows_in * rate_in + rows_out * rate_out
    if odds:  # The likeliest rates keep the table's margins.
        fit_in, fit_out = _rates_at_odds_ratio(ratio, rows_in, rows_out, flagged)
    else:
        # The likeliest outside rate p is the lesser root of a quadratic, as in Miettinen and
        # Nurminen's interval: ratio × all rows × p² - linear × p + flagged = 0.
        linear = ratio * (rows_in + rows_out * rate_out) + rows_out + rows_in * rate_in
        discriminant = linear * linear - 4 * ratio * (rows_in + rows_out) * flagged
        fit_out = 2 * flagged / (linear + math.sqrt(max(discriminant, 0.0)))
        fit_in = ratio * fit_out
    inside = divergence(rate_in, fit_in) + divergence(1 - rate_in, 1 - fit_in)
    outside = divergence(rate_out, fit_out) + divergence(1 - rate_out, 1 - fit_out)
    return rows_in * inside + rows_out * outside


@inner
def _rates_at_odds_ratio(
    ratio: float, rows_in: float, rows_out: float, flagged: float
) -> tuple[float, float]:
    """The rates inside and outside that have this odds ratio and give `flagged` flags in all."""
    # The outside odds x solve quadratic × x² + linear × x - flagged = 0.
    quadratic = ratio * (rows_in + rows_out - flagged)
    linear = ratio * (rows_in - flagged) + rows_out - flagged
    root = math.sqrt(linear * linear + 4 * quadratic * flagged)
    # Each form of the positive solution avoids subtracting near-equal numbers.
    odds_out = 2 * flagged / (linear + root) if linear > 0 else (root - linear) / (2 * quadratic)
    odds_in = ratio * odds_out
    return odds_in / (1 + odds_in), odds_out / (1 + odds_out)
