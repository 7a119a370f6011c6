"""Trim from a climbed box the values and conditions that only chance put there."""

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.groups import Group, condition_price, word_prices
from fairflag.search.groups.landscape import Landscape
from fairflag.search.groups.scores import plain_scores


def trim(box: Group, landscape: Landscape, flagged: Counts) -> Group:
    """Change one condition at a time while that raises the score less the price of the words."""
    layout, mask, attributes = box.layout, box.mask.copy(), len(landscape.ordered)
    counts = np.array([landscape.rows, np.bincount(landscape.merged, flagged, len(landscape.rows))])
    totals, failed = counts.sum(axis=1), ~mask[landscape.slots]
    failures = failed.sum(axis=0)
    attribute = settled = 0
    while settled < attributes:
        start, stop = layout.offsets[attribute : attribute + 2]
        others = np.flatnonzero(failures == failed[attribute])
        values = landscape.slots[attribute, others] - start
        tally = np.array([np.bincount(values, c[others], stop - start) for c in counts], float)
        current, ordered = mask[start:stop], landscape.ordered[attribute]
        rivals = (
            _wider_ranges(current, ordered) if ordered else [_best_list(current, tally, totals)]
        )
        options = np.array([current, np.ones_like(current), *rivals])
        prices = [condition_price(option, ordered) for option in options]
        merits = plain_scores(tally @ options.T, totals) - prices
        best, settled = np.argmax(merits), settled + 1
        if merits[best] - merits[0] > 1e-9 * (1 + abs(merits[0])):
            mask[start:stop], settled = options[best], 0
            failures -= failed[attribute]
            failed[attribute] = ~mask[landscape.slots[attribute]]
            failures += failed[attribute]
        attribute = (attribute + 1) % attributes
    return Group(layout, mask)


def _wider_ranges(current: Mask, ordered: int) -> list[Mask]:
    """The range as it is and opened at either end, with and without the values outside ranges."""
    values, inside = np.arange(len(current)), np.flatnonzero(current[:ordered])
    low, high = (inside[0], inside[-1]) if len(inside) else (ordered, -1)
    runs = (current, values <= high, values >= low, values >= 0)
    return [np.where(values < ordered, run, loose) for run in runs for loose in (current, False)]


def _best_list(current: Mask, tally: Floats, totals: Floats) -> Mask:
    """Rank values by how much better they fit the rate inside than outside, and cut there."""
    sides = tally @ current, totals - tally @ current
    own, rest = (min((flags + 0.5) / (rows + 1), 1 - 1e-12) for rows, flags in sides)
    rows, flags = tally
    gains = flags * np.log(own / rest) + (rows - flags) * np.log((1 - own) / (1 - rest))
    order = np.argsort(-gains, kind="stable")
    merits = plain_scores(tally.take(order, 1).cumsum(1), totals) - word_prices(len(order))[1:]
    return np.argsort(order) <= np.argmax(merits)
