"""The significant groups from which findings are chosen, each facing its burdened side."""

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.boxes import with_masked
from fairflag.auditing.groups import Group, word_prices
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import FREE, SearchSpace
from fairflag.search.groups.contrasts import Contrasts


class Candidates:
    """The `enumerated` groups that pass their family's critical score, then the free `boxes`.

    `contrasts` have the higher rate first. `price` is the score that a group's words must earn.
    `attribute` is that of a single value, and -1 for any other group.
    """

    def __init__(self, space: SearchSpace, null: NullDistribution, optima: list[Group]):
        self.space, design = space, space.cells.design
        # A box found with extra restarts counts only if the search that permutations get passed.
        critical = np.where(null.scores[0] > null.critical, null.critical, np.inf)
        self.enumerated = np.flatnonzero(self._passes(space.contrasts, critical[space.family]))
        searched = with_masked(space, optima, critical[FREE]) if critical[FREE] < np.inf else ()
        worded = (self._simplest_that_passes(versions, critical) for versions in searched)
        self.boxes = [box for box in worded if box is not None and space.family_of(box) == FREE]
        self.family = np.append(space.family[self.enumerated], np.full(len(self.boxes), FREE))
        self.critical = critical[self.family]

        prices = np.array([word_prices(size)[1] for size in space.cells.sizes])
        conditions = space.conditions[self.enumerated]
        price = (prices[space.layout.attribute_of[conditions]] * (conditions >= 0)).sum(axis=1)
        self.price = np.append(price, [box.price(space.landscape.ordered) for box in self.boxes])

        contrasts = Contrasts.join([space.contrasts[self.enumerated], space.compare(self.boxes)])
        self._lower = contrasts.surplus < 0
        self.contrasts = contrasts.swapped(self._lower)
        self.excepted = self._lower ^ design.lower_is_worse
        sides = self.contrasts.inside, self.contrasts.outside
        higher, lower = (design.population(side.rows, side.flagged) for side in sides)
        first = np.pad(space.layout.attribute_of[conditions[:, 0]], (0, len(self.boxes)))
        single = (self.family == 0) & (~self.excepted | (space.cells.sizes[first] == 2))
        self.attribute = np.where(single, first, -1)
        self.broad = (lower > higher if design.lower_is_worse else higher > lower) & ~single

    def group(self, index: int) -> Group:
        if index < len(self.enumerated):
            conditions = self.space.conditions[self.enumerated[index]]
            return Group.of(self.space.layout, conditions, self.excepted[index])
        box = self.boxes[index - len(self.enumerated)]
        return box.opposite() if self.excepted[index] else box

    def within(self, indices: Counts, strata: Indices) -> tuple[Contrasts, Mask]:
        """Compare candidates, in rising order, within other strata. Mark the still significant."""
        space, count = self.space, len(self.enumerated)
        enumerated = self.enumerated[indices[indices < count]]
        boxes = [self.boxes[index - count] for index in indices[indices >= count]]
        parts = [
            space.contrast(enumerated, space.cells.rows, space.cells.flagged, strata),
            space.compare(boxes, strata),
        ]
        within = Contrasts.join(parts).swapped(self._lower[indices])
        return within, (within.scores > self.critical[indices]) & (within.surplus > 0)

    def spares_only_missing(self, index: int) -> bool:
        """Whether the few outside a group are there just for having no value recorded."""
        group = self.group(index)
        outside = (group.mask == group.excepted) & np.isin(group.layout.attribute_of, group.named)
        return bool(self.broad[index] and self.space.missing[outside].all())

    def _passes(self, contrasts: Contrasts, critical: Floats) -> Mask:
        return (contrasts.scores > critical) & self.space.is_large_enough(contrasts)

    def _simplest_that_passes(self, versions: list[Group], critical: Floats) -> Group | None:
        """The optimum trimmed or, where trimming costs its significance, as it is."""
        for box in map(Group.simplest, versions):
            if self._passes(self.space.compare([box]), critical[self.space.family_of(box)])[0]:
                return box
        return None
