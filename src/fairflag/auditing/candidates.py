"""The significant groups from which findings are chosen, each facing its over-flagged side."""

from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.boxes import LocalOptimum, masked_boxes
from fairflag.auditing.groups import Group, word_prices
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import FREE, SearchSpace
from fairflag.search.groups.contrasts import Contrasts


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `enumerated` groups of the space, then the free `boxes`.

    `price` is what the words must earn. Merit is score less price, so simpler wins a near tie.
    """

    space: SearchSpace
    enumerated: Counts
    boxes: list[Group]
    excepted: Mask
    contrasts: Contrasts
    family: Counts
    price: Floats

    def group(self, index: int) -> Group:
        if index < len(self.enumerated):
            conditions = self.space.conditions[self.enumerated[index]]
            return Group.of(self.space.layout, conditions, self.excepted[index])
        box = self.boxes[index - len(self.enumerated)]
        return box.opposite() if self.excepted[index] else box

    def within(self, indices: Counts, strata: Indices) -> Contrasts:
        """Compare some candidates, in rising order, within other strata."""
        space, count = self.space, len(self.enumerated)
        enumerated = self.enumerated[indices[indices < count]]
        boxes = [self.boxes[index - count] for index in indices[indices >= count]]
        parts = [
            space.contrast(enumerated, space.cells.rows, space.cells.flagged, strata),
            space.compare(boxes, strata),
        ]
        return Contrasts.join(parts).swapped(self.excepted[indices])


def significant_groups(
    space: SearchSpace, null: NullDistribution, optima: list[LocalOptimum]
) -> Candidates:
    """Gather every group whose score passes its family's critical value."""
    # A box found with extra restarts counts only if the search that permutations get passed too.
    critical = np.where(null.scores[0] > null.critical, null.critical, np.inf)

    enumerated = np.flatnonzero(_passes(space, space.contrasts, critical[space.family]))
    searched = []
    if np.isfinite(critical[FREE]):
        searched = [*optima, *masked_boxes(space, optima[0], critical[FREE])]
    worded = (_simplest_that_passes(space, optimum, critical) for optimum in searched)
    boxes = [box for box in worded if box is not None and space.family_of(box) == FREE]
    contrasts = Contrasts.join([space.contrasts[enumerated], space.compare(boxes)])

    prices = np.array([word_prices(size)[1] for size in space.cells.sizes])
    conditions = space.conditions[enumerated]
    price = (prices[space.layout.attribute_of[conditions]] * (conditions >= 0)).sum(axis=1)
    price = np.append(price, [box.price(space.landscape.ordered) for box in boxes])
    family = np.append(space.family[enumerated], np.full(len(boxes), FREE))
    excepted = contrasts.surplus < 0
    price += excepted  # Saying "except" is one more word.
    return Candidates(
        space, enumerated, boxes, excepted, contrasts.swapped(excepted), family, price
    )


def _passes(space: SearchSpace, contrasts: Contrasts, critical: Floats) -> Mask:
    return (contrasts.scores > critical) & space.is_large_enough(contrasts)


def _simplest_that_passes(
    space: SearchSpace, optimum: LocalOptimum, critical: Floats
) -> Group | None:
    """The optimum trimmed or, where trimming costs its significance, as it is."""
    for box in (optimum.trimmed(space).simplest(), optimum.box.simplest()):
        if _passes(space, space.compare([box]), critical[space.family_of(box)])[0]:
            return box
    return None
