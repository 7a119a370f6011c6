"""Trim from a climbed box the values and conditions that only chance put there."""

import numpy as np

from fairflag.auditing.groups import Group, word_count, word_prices
from fairflag.search.climbing import Masks, Terrain
from fairflag.search.conjunctions import Counts
from fairflag.search.contrasts import Floats
from fairflag.search.scores import likelihood_ratio


def trim(box: Group, terrain: Terrain, flagged: Counts) -> Group:
    """Change one condition at a time while that raises the score less the price of the words."""
    layout, mask = box.layout, box.mask.copy()
    counts = np.array([terrain.rows, np.bincount(terrain.merged, flagged)], dtype=np.float64)
    totals, prices = counts.sum(axis=1), word_prices(layout)
    failed = ~mask[terrain.slots]
    failures = failed.sum(axis=0)
    attribute = settled = 0
    while settled < len(prices):
        start, stop = layout.offsets[attribute : attribute + 2]
        others = np.flatnonzero(failures == failed[attribute])
        values = terrain.slots[attribute, others] - start
        tally = np.array([np.bincount(values, c[others], stop - start) for c in counts], float)
        ordered = terrain.ordered[attribute]
        options = _options(mask[start:stop], ordered, tally, totals, prices[attribute])
        words = np.array([word_count(option, ordered) for option in options])
        merits = likelihood_ratio(*(tally @ options.T), *totals) - prices[attribute] * words
        best, settled = np.argmax(merits), settled + 1
        if merits[best] > merits[0] * (1 + 1e-9 * np.sign(merits[0])) + 1e-9:
            mask[start:stop], settled = options[best], 0
            failures -= failed[attribute]
            failed[attribute] = ~mask[terrain.slots[attribute]]
            failures += failed[attribute]
        attribute = (attribute + 1) % len(prices)
    return Group(layout, mask)


def _options(current: Masks, ordered: int, tally: Floats, totals: Floats, price: float) -> Masks:
    """Conditions worth trying on one attribute, the current one first."""
    values = np.arange(len(current))
    if ordered:
        ranges, inside = values < ordered, np.flatnonzero(current[:ordered])
        low, high = (inside[0], inside[-1]) if len(inside) else (ordered, -1)
        runs = (current, values <= high, values >= low, ranges)
        options = [np.where(ranges, run, loose) for run in runs for loose in (current, False)]
    else:
        gains = _gains(current, tally, totals)
        options = [current, gains > price, gains > -price]
        options += [values == np.argmax(gains), values != np.argmin(gains)]
    return np.array([*options, values >= 0])


def _gains(current: Masks, tally: Floats, totals: Floats) -> Floats:
    """How much better each value fits the rate inside the box than the rate outside it."""
    held = tally @ current
    inside, outside = (
        min((flagged + 0.5) / (rows + 1), 1 - 1e-12) for rows, flagged in (held, totals - held)
    )
    rows, flagged = tally
    unflagged_gain = np.log((1 - inside) / (1 - outside))
    return np.asarray(flagged * np.log(inside / outside) + (rows - flagged) * unflagged_gain)
