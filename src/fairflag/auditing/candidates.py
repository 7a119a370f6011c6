"""The significant groups from which findings are chosen, each facing its over-flagged side."""

from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.boxes import Summit, masked_boxes
from fairflag.auditing.groups import Group, word_prices
from fairflag.auditing.shuffles import Chance
from fairflag.auditing.space import FREE, Space
from fairflag.search.groups.contrasts import Contrasts


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `enumerated` groups of the space, then the free `boxes`.

    `price` is what the words must earn. Merit is score less price, so simpler wins a near tie.
    """

    space: Space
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


def significant_groups(space: Space, chance: Chance, summits: list[Summit]) -> Candidates:
    """Gather every group whose score passes its family's critical value."""
    # Boxes found with more effort than the deals had count only if the equal search passed too.
    critical = np.where(chance.scores[0] > chance.critical, chance.critical, np.inf)

    enumerated = np.flatnonzero(_passes(space, space.contrasts, critical[space.family]))
    searched = []
    if np.isfinite(critical[FREE]):
        searched = [*summits, *masked_boxes(space, summits[0], critical[FREE])]
    worded = (_simplest_that_passes(space, summit, critical) for summit in searched)
    boxes = [box for box in worded if box is not None and space.family_of(box) == FREE]
    contrasts = Contrasts.join([space.contrasts[enumerated], space.compare(boxes)])

    prices = np.array([word_prices(size)[1] for size in space.cells.sizes])
    conditions = space.conditions[enumerated]
    price = (prices[space.layout.attribute_of[conditions]] * (conditions >= 0)).sum(axis=1)
    price = np.append(price, [box.price(space.terrain.ordered) for box in boxes])
    family = np.append(space.family[enumerated], np.full(len(boxes), FREE))
    excepted = contrasts.surplus < 0
    price += excepted  # Saying "except" is one more word.
    return Candidates(
        space, enumerated, boxes, excepted, contrasts.swapped(excepted), family, price
    )


def _passes(space: Space, contrasts: Contrasts, critical: Floats) -> Mask:
    return (contrasts.scores > critical) & space.is_large_enough(contrasts)


def _simplest_that_passes(space: Space, summit: Summit, critical: Floats) -> Group | None:
    """The summit trimmed or, where trimming costs its significance, as it is."""
    for box in (summit.trimmed(space).simplest(), summit.box.simplest()):
        if _passes(space, space.compare([box]), critical[space.family_of(box)])[0]:
            return box
    return None
