"""Groups as sets of cells, and their simplest wording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.estimates import Conditions
from fairflag.columns.attribute import Attribute
from fairflag.designs.comparisons import Comparisons, SideMembers
from fairflag.search.groups.climbing import start_masks
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.contrasts import Contrasts, Members, contrast

EVERYONE_ELSE = -1


@dataclass(frozen=True, eq=False)
class Group:
    """The people whose every value `mask` allows or, if `excepted`, everyone else.

    They are compared with all other people, or only with those who hold the slot `against`. Both
    sides may be limited to the cells `within` one stratum.
    """

    layout: SlotIndex
    mask: Mask
    excepted: bool = False
    against: int = EVERYONE_ELSE
    within: Mask | None = None

    @classmethod
    def of(cls, layout: SlotIndex, conditions: Indices, excepted: bool = False) -> "Group":
        """The group with these slots as its conditions."""
        return cls(layout, start_masks(layout, conditions), bool(excepted))

    @classmethod
    def pair(cls, layout: SlotIndex, slot: int, against: int) -> "Group":
        """One value, to be compared with another."""
        return cls(layout, start_masks(layout, np.array([slot])), against=int(against))

    @property
    def is_pair(self) -> bool:
        return self.against != EVERYONE_ELSE

    @property
    def faces_everyone_else(self) -> bool:
        return not self.is_pair and self.within is None

    @cached_property
    def allowed(self) -> Counts:
        """How many of each attribute's values the box allows."""
        return np.add.reduceat(self.mask.astype(np.int64), self.layout.offsets[:-1])

    @cached_property
    def named(self) -> list[int]:
        """The attributes that have a condition."""
        return list(np.flatnonzero(self.allowed < np.diff(self.layout.offsets)))

    @property
    def named_slots(self) -> Counts:
        """The values that its conditions allow."""
        return np.flatnonzero(self.mask & np.isin(self.layout.attribute_of, self.named))

    @cached_property
    def holds(self) -> Mask:
        """Which cells are in the group."""
        in_box = np.ones(len(self.layout.slots), np.bool_)
        for attribute in self.named:
            in_box &= self.mask.take(self.layout.columns[attribute])
        return self._limited(~in_box if self.excepted else in_box)

    @cached_property
    def others(self) -> Mask:
        """Which cells the group is compared with."""
        if not self.is_pair:
            return self._limited(~self.holds)
        return self._limited(self.layout.columns[self.named[0]] == self.against)

    def _limited(self, cells: Mask) -> Mask:
        return cells if self.within is None else cells & self.within

    @property
    def sides(self) -> tuple[bytes, bytes]:
        """Equal for two groups that compare the same people, however they are worded."""
        return self.holds.tobytes(), self.others.tobytes()

    def without(self, attribute: int) -> "Group":
        """Drop the condition on one attribute."""
        return replace(self, mask=self.mask | (self.layout.attribute_of == attribute))

    def only(self, attribute: int) -> "Group":
        """Drop every other condition."""
        return replace(self, mask=self.mask | (self.layout.attribute_of != attribute))

    def opposite(self) -> "Group":
        return Group(self.layout, self.mask, not self.excepted, within=self.within)

    def simplest(self) -> "Group":
        """The same people, without `excepted` where a box holds them, and with no idle words."""
        if self.is_pair:
            return self
        if self.within is not None:  # Its words should not depend on who else is in the stratum.
            return replace(replace(self, within=None).simplest(), within=self.within)
        if not self.excepted:
            return self._without_idle_conditions()
        slots_held = self.layout.slots[self.holds].ravel()
        smallest_box = Group(self.layout, np.bincount(slots_held, minlength=len(self.mask)) > 0)
        if np.array_equal(smallest_box.holds, self.holds):
            return smallest_box.simplest()
        return self.opposite().simplest().opposite()

    def _without_idle_conditions(self) -> "Group":
        """Drop each condition that the others imply, trying the longest lists first."""
        box = self
        for attribute in sorted(self.named, key=lambda named: -self.allowed[named]):
            wider = box.without(attribute)
            if np.array_equal(wider.holds, self.holds):
                box = wider
        return box

    def price(self, ordered: Indices) -> float:
        """The score that the box's words must earn."""
        return sum(map(condition_price, self._masks_by_attribute(), ordered))

    def conditions(self, attributes: tuple[Attribute, ...]) -> Conditions:
        """The values allowed, by name, for each attribute that has a condition."""
        masks = self._masks_by_attribute()
        return {
            attributes[named].name: tuple(compress(attributes[named].values, masks[named]))
            for named in self.named
        }

    def _masks_by_attribute(self) -> list[Mask]:
        return np.split(self.mask, self.layout.offsets[1:-1])


@dataclass(frozen=True, eq=False)
class ListedGroups(Comparisons):
    """A few groups of any kind, each against its own `others`."""

    groups: Sequence[Group]
    strata: Indices

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def is_within_one_stratum(self) -> bool:
        return bool(self.groups) and all(group.within is not None for group in self.groups)

    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        if all(group.faces_everyone_else for group in self.groups):
            members = Members.of(group.holds for group in self.groups)
            return contrast(members, rows, flagged, self.strata)
        parts = []
        for group in self.groups:
            compared = group.holds | group.others
            members = Members.of([group.holds])
            parts.append(contrast(members, rows * compared, flagged * compared, self.strata))
        return Contrasts.join(parts)

    def members(self) -> Iterator[SideMembers]:
        inside = Members.of(group.holds for group in self.groups)
        if all(group.faces_everyone_else for group in self.groups):
            yield SideMembers(0, inside)
        else:
            yield SideMembers(0, inside, Members.of(group.others for group in self.groups))


def split_strata(strata: Indices, holds: Mask) -> Indices:
    """Cut every stratum in two by a group, and number those that hold any cell."""
    halves = 2 * strata + holds
    is_occupied = np.bincount(halves) > 0
    numbers = np.cumsum(is_occupied) - 1
    return np.asarray(numbers[halves], np.int32)


@cache
def word_prices(size: int) -> Floats:
    """The score that a list of 0, 1, ... `size` of an attribute's values must earn.

    Picking the best of many lists gains about the logarithm of their number by chance. One more is
    charged for each value named, and one for "all but", so that a tiny value never pads a list.

    >>> word_prices(4).round(1).tolist()
    [0.0, 2.4, 3.8, 3.4, 0.0]
    """
    length = np.arange(size)
    # There are C(size, k) lists of length k, and C(size, k) / C(size, k - 1) = (size - k + 1) / k.
    growth = np.append(1, (size - length[:-1]) / length[1:])
    log_lists = np.cumsum(np.log(growth))
    words = np.minimum(length, size - length + 1)
    return np.append(log_lists + words, 0.0)  # Allowing every value takes no words.


def condition_price(allowed: Mask, ordered: int) -> float:
    """The price of one attribute's condition. Each end of a range costs as much as one value."""
    prices = word_prices(len(allowed))
    others_allowed = int(allowed[ordered:].sum())
    if not ordered:
        return float(prices[others_allowed])
    ranges = allowed[:ordered]
    ends = np.count_nonzero(ranges[1:] != ranges[:-1])
    # With all the ranges allowed, it is the values left out that have to be named.
    others_named = len(allowed) - ordered - others_allowed if ranges.all() else others_allowed
    return float(prices[1] * (ends + others_named))
