"""The best descriptors known so far, at every trade of flagged missed against unflagged covered."""

import numpy as np

from fairflag.arrays import Integers, Mask

MOST_POINTS_TIMES_TERMS = 5_000_000
"""Thousands of values in millions of people would otherwise fill memory."""


def undominated(cost: Integers, gain: Integers) -> Integers:
    """Positions of the points that no other beats, by rising cost. Ties go to the earliest."""
    order = np.lexsort((-gain, cost))
    best_before = np.maximum.accumulate(np.concatenate([[-1], gain[order]]))[:-1]
    return np.asarray(order[gain[order] > best_before])


class Staircase:
    """Points of rising cost and gain, each with the terms `chosen` for its descriptor.

    A point is `explored` once local search has tried every change of one term to it.
    """

    def __init__(self, chosen: Mask, cost: Integers, gain: Integers) -> None:
        self.chosen = chosen[:0]
        self.cost = cost[:0]
        self.gain = gain[:0]
        self.explored = np.zeros(0, dtype=np.bool_)
        self.add(chosen, cost, gain)

    def __len__(self) -> int:
        return len(self.cost)

    @property
    def full(self) -> bool:
        """Whether searches must stop adding points."""
        return self.chosen.size > MOST_POINTS_TIMES_TERMS

    @property
    def work_to_add(self) -> int:
        """The work of one `add`, which copies `chosen` eight entries at a time."""
        return self.chosen.size // 8

    def add(self, chosen: Mask, cost: Integers, gain: Integers) -> None:
        """Take in the points that improve on these."""
        all_costs = np.concatenate([self.cost, cost])
        all_gains = np.concatenate([self.gain, gain])
        kept = undominated(all_costs, all_gains)
        self.cost = all_costs[kept]
        self.gain = all_gains[kept]
        self.chosen = np.concatenate([self.chosen, chosen])[kept]
        self.explored = np.concatenate([self.explored, np.zeros(len(chosen), np.bool_)])[kept]

    def gain_at(self, cost: Integers | int) -> Integers:
        """The greatest gain for no more than this cost, or -1 where there is no point."""
        affordable_points = np.searchsorted(self.cost, cost, "right")
        return np.asarray(np.append(-1, self.gain)[affordable_points])

    def hull(self) -> tuple[Integers, Integers]:
        """The cost and gain at the corners of the least concave curve over the points."""
        cost = self.cost
        gain = self.gain
        while len(cost) > 2:
            slopes = np.diff(gain) / np.diff(cost)
            is_corner = np.diff(slopes) < 0
            if is_corner.all():
                break
            kept = np.concatenate([[True], is_corner, [True]])
            cost = cost[kept]
            gain = gain[kept]
        return cost, gain


def slope_between(hull: tuple[Integers, Integers], low: int, high: int) -> float:
    """The slope of a staircase's hull over the costs from `low` to `high`."""
    cost, gain = hull
    if high <= cost[0]:
        return float(gain[-1] + 1)  # Nothing is worth any cost here.
    gain_before, gain_after = np.interp([low - 1, high], cost, gain)
    cost_before = max(low - 1, int(cost[0]))
    return float(gain_after - gain_before) / (high - cost_before)
