"""Trim from a climbed box the values and conditions that only chance put there."""

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.groups import Group, condition_price, word_prices
from fairflag.search.groups.landscape import Landscape
from fairflag.search.groups.scores import plain_scores

_LEAST_GAIN = 1e-9  # Relative. A smaller one is rounding, and could make the search cycle.


def trim(box: Group, landscape: Landscape, flagged: Counts) -> Group:
    """Change one condition at a time while that raises the score less the price of the words."""
    mask = box.mask.copy()
    attributes = len(landscape.ordered)
    # Like every tally here, `counts` has a row of people and a row of flags.
    counts = np.array([landscape.rows, np.bincount(landscape.merged, flagged, len(landscape.rows))])
    totals = counts.sum(axis=1)
    fails = (~mask).take(landscape.slots)  # For each attribute and cell.
    conditions_failed = fails.sum(axis=0, dtype=np.int32)

    attribute = 0
    unchanged_in_a_row = 0
    while unchanged_in_a_row < attributes:
        start, stop = box.layout.offsets[attribute : attribute + 2]
        meets_the_others = np.flatnonzero(conditions_failed == fails[attribute])
        codes = landscape.slots[attribute].take(meets_the_others) - start
        by_value = np.array(
            [np.bincount(codes, row.take(meets_the_others), stop - start) for row in counts], float
        )
        better = _better_condition(mask[start:stop], landscape.ordered[attribute], by_value, totals)
        if better is None:
            unchanged_in_a_row += 1
        else:
            unchanged_in_a_row = 0
            mask[start:stop] = better
            conditions_failed -= fails[attribute]
            fails[attribute] = (~mask).take(landscape.slots[attribute])
            conditions_failed += fails[attribute]
        attribute = (attribute + 1) % attributes
    return Group(box.layout, mask)


def _better_condition(current: Mask, ordered: int, by_value: Floats, totals: Floats) -> Mask | None:
    """The best other condition on one attribute, or none at all, if it beats the current one."""
    rivals = _wider_ranges(current, ordered) if ordered else [_best_list(current, by_value, totals)]
    options = np.array([current, np.ones_like(current), *rivals])
    prices = [condition_price(option, ordered) for option in options]
    merits = plain_scores(by_value @ options.T, totals) - prices
    best = np.argmax(merits)
    gain = merits[best] - merits[0]
    return np.asarray(options[best]) if gain > _LEAST_GAIN * (1 + abs(merits[0])) else None


def _wider_ranges(current: Mask, ordered: int) -> list[Mask]:
    """The range as it is and opened at either end, with and without the values outside ranges."""
    codes = np.arange(len(current))
    inside = np.flatnonzero(current[:ordered])
    lowest = inside.min(initial=ordered)
    highest = inside.max(initial=-1)
    runs = [current, codes <= highest, codes >= lowest, codes >= 0]
    is_range = codes < ordered
    return [np.where(is_range, run, others) for run in runs for others in (current, False)]


def _best_list(current: Mask, by_value: Floats, totals: Floats) -> Mask:
    """Rank values by how much better they fit the rate inside than outside, and cut there."""
    inside = by_value @ current
    rate_in = _smoothed_rate(inside)
    rate_out = _smoothed_rate(totals - inside)
    rows, flags = by_value
    flagged_gain = flags * np.log(rate_in / rate_out)
    unflagged_gain = (rows - flags) * np.log((1 - rate_in) / (1 - rate_out))
    best_first = np.argsort(-(flagged_gain + unflagged_gain), kind="stable")

    lists = by_value.take(best_first, axis=1).cumsum(axis=1)
    merits = plain_scores(lists, totals) - word_prices(len(best_first))[1:]
    rank = np.argsort(best_first)
    return rank <= np.argmax(merits)


def _smoothed_rate(counts: Floats) -> float:
    """Half a flag is added (Jeffreys), which keeps the logarithms finite."""
    rows, flags = counts
    return float(min((flags + 0.5) / (rows + 1), 1 - 1e-12))
