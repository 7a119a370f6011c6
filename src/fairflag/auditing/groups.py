"""Groups as sets of cells, and their simplest wording."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.estimates import Conditions
from fairflag.columns.attribute import Attribute
from fairflag.search.groups.climbing import start_masks
from fairflag.search.groups.conjunctions import SlotIndex


@dataclass(frozen=True, eq=False)
class Group:
    """The people whose every value `mask` allows or, if `excepted`, everyone else.

    They are compared with all other people, or only with those who hold the slot `against`.
    """

    layout: SlotIndex
    mask: Mask
    excepted: bool = False
    against: int = -1

    @classmethod
    def of(cls, layout: SlotIndex, conditions: Indices, excepted: bool = False) -> "Group":
        """The group with these slots as its conditions."""
        return cls(layout, start_masks(layout, conditions), bool(excepted))

    @classmethod
    def pair(cls, layout: SlotIndex, slot: int, against: int) -> "Group":
        """One value, to be compared with another."""
        return cls(layout, start_masks(layout, np.array([slot])), against=int(against))

    @cached_property
    def allowed(self) -> Counts:
        """How many of each attribute's values the box allows."""
        return np.add.reduceat(self.mask.astype(np.int64), self.layout.offsets[:-1])

    @cached_property
    def named(self) -> list[int]:
        """The attributes that have a condition."""
        return list(np.flatnonzero(self.allowed < np.diff(self.layout.offsets)))

    @cached_property
    def holds(self) -> Mask:
        """Which cells are in the group."""
        inside = np.ones(len(self.layout.slots), np.bool_)
        for attribute in self.named:
            inside &= self.mask.take(self.layout.columns[attribute])
        return inside ^ self.excepted

    @cached_property
    def others(self) -> Mask:
        """Which cells the group is compared with."""
        if self.against < 0:
            return ~self.holds
        return np.asarray(self.layout.columns[self.named[0]] == self.against)

    def without(self, attribute: int) -> "Group":
        """Drop the condition on one attribute."""
        return replace(self, mask=self.mask | (self.layout.attribute_of == attribute))

    def only(self, attribute: int) -> "Group":
        """Drop every other condition."""
        return replace(self, mask=self.mask | (self.layout.attribute_of != attribute))

    def opposite(self) -> "Group":
        return Group(self.layout, self.mask, not self.excepted)

    def simplest(self) -> "Group":
        """The same people, without `excepted` where a box holds them, and with no idle words."""
        if self.against >= 0:
            return self
        if self.excepted:
            held = np.bincount(self.layout.slots[self.holds].ravel(), minlength=len(self.mask))
            box = Group(self.layout, held > 0)
            if not np.array_equal(box.holds, self.holds):
                return self.opposite().simplest().opposite()
            return box.simplest()
        box = self
        for attribute in sorted(self.named, key=lambda named: -self.allowed[named]):
            if np.array_equal((wider := box.without(attribute)).holds, self.holds):
                box = wider
        return box

    def price(self, ordered: Indices) -> float:
        """The score that the box's words must earn."""
        return sum(map(condition_price, np.split(self.mask, self.layout.offsets[1:-1]), ordered))

    def conditions(self, attributes: tuple[Attribute, ...]) -> Conditions:
        """The values allowed, by name, for each attribute that has a condition."""
        masks = np.split(self.mask, self.layout.offsets[1:-1])
        named = ((attributes[at], masks[at]) for at in self.named)
        return {each.name: tuple(compress(each.values, mask)) for each, mask in named}


def split_strata(strata: Indices, holds: Mask) -> Indices:
    """Cut every stratum in two by a group, and number those that hold any cell."""
    halves = 2 * strata + holds
    return np.asarray((np.cumsum(np.bincount(halves) > 0) - 1)[halves], np.int32)


@cache
def word_prices(size: int) -> Floats:
    """The score that a list of 0, 1, ... `size` of an attribute's values must earn.

    Picking the best of many lists gains about the logarithm of their number by chance. One more is
    charged for each value named, and one for "all but", so that a tiny value never pads a list.

    >>> word_prices(4).round(1).tolist()
    [0.0, 2.4, 3.8, 3.4, 0.0]
    """
    listed = np.arange(size)
    log_lists = np.cumsum(np.log(np.append(1, (size - listed[:-1]) / listed[1:])))
    return np.append(log_lists + np.minimum(listed, size - listed + 1), 0.0)


def condition_price(allowed: Mask, ordered: int) -> float:
    """The price of one attribute's condition. Each end of a range costs as much as one value."""
    prices, loose = word_prices(len(allowed)), int(allowed[ordered:].sum())
    if not ordered:
        return float(prices[loose])
    ranges = allowed[:ordered]
    cuts = np.count_nonzero(ranges[1:] != ranges[:-1])
    return float(prices[1] * (cuts + (len(allowed) - ordered - loose if ranges.all() else loose)))
