"""The best descriptors known so far, for every trade of flagged missed against unflagged covered.

A descriptor is a set of terms, and the cells that it leaves out are a box. The box's *cost* is the
flagged people in it (β), and its *gain* is the unflagged people in it (all unflagged, less α).
"""

import numpy as np

from fairflag.arrays import Integers, Mask

MOST_ENTRIES = 5_000_000
"""Points times terms. Thousands of values in millions of people would otherwise fill memory."""


def undominated(cost: Integers, gain: Integers) -> Integers:
    """Positions of the points that no other beats, by rising cost. Ties go to the earliest."""
    order = np.lexsort((-gain, cost))
    best_before = np.maximum.accumulate(np.concatenate([[-1], gain[order]]))[:-1]
    return np.asarray(order[gain[order] > best_before])


class Staircase:
    """Points of rising cost and gain, each with the terms of its descriptor."""

    def __init__(self, chosen: Mask, cost: Integers, gain: Integers) -> None:
        self.chosen, self.cost, self.gain = chosen[:0], cost[:0], gain[:0]
        self.explored = np.zeros(0, dtype=np.bool_)
        self.add(chosen, cost, gain)

    def __len__(self) -> int:
        return len(self.cost)

    @property
    def full(self) -> bool:
        """Whether searches must stop adding points."""
        return self.chosen.size > MOST_ENTRIES

    def add(self, chosen: Mask, cost: Integers, gain: Integers) -> None:
        """Take in the points that improve on these."""
        cost, gain = np.concatenate([self.cost, cost]), np.concatenate([self.gain, gain])
        kept = undominated(cost, gain)
        self.cost, self.gain = cost[kept], gain[kept]
        self.chosen = np.concatenate([self.chosen, chosen])[kept]
        self.explored = np.concatenate([self.explored, np.zeros(len(chosen), np.bool_)])[kept]

    def gain_at(self, cost: Integers | int) -> Integers:
        """The greatest gain for no more than this cost, or -1 where there is no point."""
        return np.asarray(np.append(self.gain, -1)[np.searchsorted(self.cost, cost, "right") - 1])

    def hull(self) -> tuple[Integers, Integers]:
        """The cost and gain at the corners of the least concave curve over the points."""
        cost, gain = self.cost, self.gain
        while len(cost) > 2:
            bends = np.diff(np.diff(gain) / np.diff(cost)) < 0
            if bends.all():
                break
            kept = np.concatenate([[True], bends, [True]])
            cost, gain = cost[kept], gain[kept]
        return cost, gain
