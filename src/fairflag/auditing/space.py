"""What an audit may compare, and the way from any of it to the design's evidence."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Indices, Mask
from fairflag.auditing.enumeration import Enumeration
from fairflag.auditing.groups import Group, ListedGroups
from fairflag.auditing.values import ValueIndex
from fairflag.cells import Cells
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.evidence import Evidence
from fairflag.errors import InputError, mention
from fairflag.search.groups.conjunctions import DEPTH, SlotIndex
from fairflag.tallies import Tally

# The groups of a family share one critical score.
FAMILIES = ("one condition", "two conditions", "three conditions", "free boxes", "pairs of values")
SINGLE = 0
FREE = DEPTH
PAIRS = DEPTH + 1


class SearchSpace:
    """Some cells' `values` and enumerated `groups`, with the latter `screened` for evidence.

    Each is made when it is first needed, so a space that only weighs given comparisons is cheap.
    """

    def __init__(self, cells: Cells, min_group: int) -> None:
        self.cells = cells
        self.min_group = min_group

    @cached_property
    def values(self) -> ValueIndex:
        return ValueIndex(self.cells, self.min_group)

    @property
    def layout(self) -> SlotIndex:
        return self.values.layout

    @cached_property
    def groups(self) -> Enumeration:
        return Enumeration(self.cells, self.layout, self.min_group)

    @cached_property
    def screened(self) -> Evidence:
        return self.screen(self.groups.comparisons())

    def screen(self, comparisons: Comparisons) -> Evidence:
        """As `examine`, but quick, and with scores that may be too high. Counts are the same."""
        return self.cells.design.screen(comparisons, self.cells.tally)

    def evidence_on(self, groups: Counts) -> Evidence:
        """The evidence on some enumerated groups, in rising order."""
        return self.cells.design.complete(
            self.screened[groups], self.groups.comparisons(groups), self.cells.tally
        )

    def examine(self, comparisons: Comparisons, tally: Tally | None = None) -> Evidence:
        """The evidence on some comparisons, in the audited rate unless another is given."""
        return self.cells.design.evidence(comparisons, self.cells.tally if tally is None else tally)

    def listed(self, groups: Sequence[Group], strata: Indices | None = None) -> ListedGroups:
        """Any few groups as comparisons, in the audit's strata unless others are given."""
        return ListedGroups(groups, self.cells.strata if strata is None else strata)

    def is_large_enough(self, evidence: Evidence) -> Mask:
        """Whether each side has `min_group` people."""
        return np.minimum(evidence.inside.rows, evidence.outside.rows) >= self.min_group

    def is_comparable(self, evidence: Evidence) -> Mask:
        """Whether enough people share strata, in which some but not all of them are flagged."""
        compared = np.minimum(evidence.inside.compared_rows, evidence.outside.compared_rows)
        return (compared >= self.min_group) & evidence.is_informative

    def pair_family(self, pairs: Counts) -> Counts:
        """Where an attribute has just two values, their pair is one value against everyone else."""
        attributes = self.layout.attribute_of[pairs[:, 0]]
        return np.where(self.cells.sizes[attributes] > 2, PAIRS, SINGLE)

    def family_of(self, group: Group) -> int:
        """The first family that holds the group or its opposite."""
        if group.is_pair:
            return int(self.pair_family(np.array([[group.against]]))[0])
        depth = len(group.named)
        allowed = group.allowed[group.named]
        is_one_value = allowed == 1
        if depth == 1:  # All values but one are that one's opposite.
            is_one_value |= allowed == self.cells.sizes[group.named] - 1
        is_enumerated = is_one_value.all() and 0 < depth <= len(self.groups.levels)
        return depth - 1 if is_enumerated else FREE

    def named_group(self, named: Mapping[str, Any], against: Mapping[str, Any]) -> Group:
        """The group with the `named` values of each attribute, perhaps `against` one other."""
        attribute_of = self.layout.attribute_of
        slots = self.values.find_slots(named)
        mask = ~np.isin(attribute_of, attribute_of[slots])
        mask[slots] = True
        if not against:
            return Group(self.layout, mask)
        other, *more = self.values.find_slots(against)
        if more or other in slots or (attribute_of[slots] != attribute_of[other]).any():
            raise InputError(
                f"{mention('against')} names one other value of the only attribute in "
                f"{mention('group')}."
            )
        return Group(self.layout, mask, against=other)
