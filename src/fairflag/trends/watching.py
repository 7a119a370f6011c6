"""The comparisons that a trend watches, and the share of the error rate that each may spend.

No share depends on the flags. So an audit may pick any of them, and the alarm still holds.
"""

import math
from collections.abc import Callable, Iterator
from operator import mul
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Floats
from fairflag.auditing.groups import Group
from fairflag.auditing.space import FREE, PAIRS, SearchSpace
from fairflag.cells import History
from fairflag.search.groups.contrasts import Contrasts

Compare = Callable[[Counts, Counts], Contrasts]

SHARES = np.array([0.35, 0.15, 0.05, 0.1, 0.35])  # In the order of the audit's families.
MOST_CROSSED = 1_000


class Watch:
    """The `leading` groups, then every value, the largest intersections and every pair.

    `sums` has the sums of `Contrasts` for each comparison and period. `twins` has, for each
    comparison, the first that has the same two sides.
    """

    def __init__(self, space: SearchSpace, history: History, leading: list[Group]) -> None:
        self.space, self.leading = space, leading
        smaller = np.minimum(space.evidence.inside.rows, space.evidence.outside.rows)
        ranked = np.lexsort((-smaller, space.groups.family > 0))[
            : space.groups.bounds[1] + MOST_CROSSED
        ]
        self._groups = np.sort(ranked[smaller[ranked] >= space.min_group])
        self.sums = by_period(self._compare, history, history.tally.rows, history.tally.hits)
        # Several names for the same two sides, such as F and F against M, pool their shares.
        mixer = np.random.default_rng(0).random(len(history.periods))
        mixed = Contrasts((self.sums * mixer[:, None]).sum(axis=1))
        prints = [side.rows + math.pi * side.flagged for side in (mixed.inside, mixed.outside)]
        _, firsts, kinds = np.unique(np.sort(prints, axis=0), True, True, axis=1)
        self.twins = firsts[kinds]
        self.shares = self._shares()

    def pooled(self, shares: Floats) -> Floats:
        """Each comparison's share, with those of its other names."""
        return np.asarray(np.bincount(self.twins, shares), float)[self.twins]

    def group(self, index: int, turned: bool = False) -> Group:
        """A comparison as a group, which is its other side if `turned`."""
        space, listed = self.space, index - len(self.leading)
        if listed < 0:
            group = self.leading[index]
        elif listed < len(self._groups):
            group = Group.of(space.layout, space.groups.conditions[self._groups[listed]])
        else:
            group = Group.pair(space.layout, *space.values.pairs[listed - len(self._groups)])
        if turned and group.against >= 0:
            own = np.flatnonzero(group.mask & (space.layout.attribute_of == group.named[0]))
            return Group.pair(space.layout, group.against, own[0])
        return group.opposite().simplest() if turned else group

    def _compare(self, rows: Counts, flagged: Counts) -> Contrasts:
        space = self.space
        parts = [
            space.listed(self.leading).contrast(rows, flagged),
            space.groups.comparisons(self._groups).contrast(rows, flagged),
            space.values.comparisons(space.values.pairs).contrast(rows, flagged),
        ]
        return Contrasts.join(parts)

    def _shares(self) -> Floats:
        """A family's share is divided evenly among attributes, and then among their values."""
        space, width = self.space, len(self.space.cells.attributes)
        chosen = np.append(list(_choices(space)), 1.0)  # Slot -1 is no condition.
        sizes = np.append(space.cells.sizes[space.layout.attribute_of], 1.0)
        family, slots = space.groups.family[self._groups], space.groups.conditions[self._groups]
        crossings = np.array([math.comb(width, depth + 1) for depth in range(FREE)])
        groups = SHARES[family] / crossings[family] / (sizes * chosen)[slots].prod(axis=1)
        values = sizes[space.values.pairs[:, 0]]
        pairs = (
            SHARES[PAIRS] / width / (values * (values - 1) / 2) / chosen[space.values.pairs].prod(1)
        )
        # Over all the boxes that there are, these terms add up to less than 2.
        boxes = [
            math.exp(-box.price(space.values.ordered))
            * (box.against < 0)
            / width ** len(box.named)
            / chosen[:-1][box.mask & np.isin(space.layout.attribute_of, box.named)].prod()
            for box in self.leading
        ]
        return np.concatenate([SHARES[FREE] / 2 * np.array(boxes), groups, pairs])


def by_period(compare: Compare, history: History, rows: Any, hits: Any) -> Floats:
    """The sums of the contrasts that `compare` makes in each period, given each entry's counts."""
    sums, cells = [], history.cell.max() + 1
    for own in (np.flatnonzero(history.period == at) for at in range(len(history.periods))):
        counts = (np.bincount(history.cell[own], n[own], cells).astype(int) for n in (rows, hits))
        sums.append(compare(*counts).sums)
    return np.stack(sums, axis=1)


def _choices(space: SearchSpace) -> Iterator[float]:
    """For each value, the number of ranges from which the flags chose it. It is 1 for most."""
    for attribute, grouping in zip(space.cells.attributes, space.cells.groupings, strict=True):
        tried = [1, *(grouping.splits.get(cut, 1) for cut in grouping.cuts), 1]
        choices = dict(zip(grouping.attribute.values, map(mul, tried, tried[1:]), strict=False))
        yield from (choices.get(value, 1) for value in attribute.values)
