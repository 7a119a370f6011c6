"""The significant groups from which findings are chosen, each facing its burdened side."""

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.boxes import Optimum, with_masked
from fairflag.auditing.groups import Group, word_prices
from fairflag.auditing.scanner import Scanner
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import FREE, SINGLE
from fairflag.designs.evidence import Evidence

NO_ATTRIBUTE = -1


class Candidates:
    """The `enumerated` groups that pass their family's critical score, then the free `boxes`.

    Attributes
    ----------
    evidence
        With the higher rate first.
    family, critical, price
        Each one's family, the score that it had to pass, and the score that its words must earn.
    excepted
        The burdened are everyone but those whom the conditions describe.
    attribute
        That of a single value, and `NO_ATTRIBUTE` for any other group.
    broad
        The burdened are most people, and are not a single value.
    """

    def __init__(self, scanner: Scanner, null: NullDistribution, boxes: list[Group]) -> None:
        self.space = space = scanner.space
        # A box found with extra restarts counts only if the search that permutations get passed.
        critical = np.where(null.observed > null.critical, null.critical, np.inf)
        needed = critical[space.groups.family]
        promising = np.flatnonzero(self._passes(space.screened, needed))
        on_promising = space.evidence_on(promising)
        passing = self._passes(on_promising, needed[promising])
        self.enumerated = promising[passing]
        self.boxes = self._free_boxes(scanner, boxes, critical)

        self.family = np.append(
            space.groups.family[self.enumerated], np.full(len(self.boxes), FREE)
        )
        self.critical = critical[self.family]
        self.price = self._prices()

        on_boxes = space.examine(space.listed(self.boxes))
        evidence = Evidence.join([on_promising[passing], on_boxes])
        self._is_lower = evidence.surplus < 0
        self.evidence = evidence.swapped(self._is_lower)
        self.excepted = self._is_lower != space.cells.design.lower_is_worse
        self.attribute = self._single_attributes()
        self.broad = self._burdens_most_people() & (self.attribute == NO_ATTRIBUTE)

    def group(self, index: int) -> Group:
        if index < len(self.enumerated):
            conditions = self.space.groups.conditions[self.enumerated[index]]
            return Group.of(self.space.layout, conditions, self.excepted[index])
        box = self.boxes[index - len(self.enumerated)]
        return box.opposite() if self.excepted[index] else box

    def within(self, indices: Counts, strata: Indices) -> tuple[Evidence, Mask]:
        """Compare candidates, in rising order, within other strata. Mark the still significant."""
        space = self.space
        is_box = indices >= len(self.enumerated)
        enumerated = self.enumerated[indices[~is_box]]
        boxes = [self.boxes[index] for index in indices[is_box] - len(self.enumerated)]
        parts = [
            space.screen(space.groups.comparisons(enumerated, strata)),
            space.screen(space.listed(boxes, strata)),
        ]
        evidence = Evidence.join(parts).swapped(self._is_lower[indices])
        # This only thins out groups that have passed, so their design effects need not be redone.
        evidence = evidence.allowing_for(self.evidence[indices].effect)
        return evidence, (evidence.scores > self.critical[indices]) & (evidence.surplus > 0)

    def spares_only_passed_over(self, index: int) -> bool:
        """Whether the few outside a group all hold values that are passed over."""
        group = self.group(index)
        is_named = np.isin(group.layout.attribute_of, group.named)
        spared_values = is_named & (group.mask == group.excepted)
        return bool(self.broad[index] and self.space.values.is_passed_over[spared_values].all())

    def _passes(self, evidence: Evidence, critical: Floats) -> Mask:
        return (evidence.scores > critical) & self.space.is_large_enough(evidence)

    def _free_boxes(self, scanner: Scanner, boxes: list[Group], critical: Floats) -> list[Group]:
        """The significant boxes that are not among the enumerated groups."""
        if critical[FREE] == np.inf:
            return []
        optima = with_masked(scanner, boxes, critical[FREE])
        passing = (self._simplest_that_passes(optimum, critical) for optimum in optima)
        return [box for box in passing if box and self.space.family_of(box) == FREE]

    def _simplest_that_passes(self, optimum: Optimum, critical: Floats) -> Group | None:
        """The optimum trimmed or, where trimming costs its significance, as it is."""
        space = self.space
        for box in map(Group.simplest, optimum):
            if self._passes(space.examine(space.listed([box])), critical[space.family_of(box)])[0]:
                return box
        return None

    def _prices(self) -> Floats:
        space = self.space
        one_value = np.array([word_prices(size)[1] for size in space.cells.sizes])
        slots = space.groups.conditions[self.enumerated]
        by_condition = np.where(slots >= 0, one_value[space.layout.attribute_of[slots]], 0)
        of_boxes = [box.price(space.values.ordered) for box in self.boxes]
        return np.append(by_condition.sum(axis=1), of_boxes)

    def _single_attributes(self) -> Counts:
        space = self.space
        first_slots = space.groups.conditions[self.enumerated, 0]
        attributes = np.pad(space.layout.attribute_of[first_slots], (0, len(self.boxes)))
        # Where there are two values, everyone but one is the other.
        is_one_value = ~self.excepted | (space.cells.sizes[attributes] == 2)
        return np.where((self.family == SINGLE) & is_one_value, attributes, NO_ATTRIBUTE)

    def _burdens_most_people(self) -> Mask:
        design = self.space.cells.design
        higher = design.population(self.evidence.inside.rows, self.evidence.inside.flagged)
        lower = design.population(self.evidence.outside.rows, self.evidence.outside.flagged)
        return np.asarray(lower > higher if design.lower_is_worse else higher > lower)
