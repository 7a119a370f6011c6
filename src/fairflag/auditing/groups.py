"""Groups as sets of cells, and their simplest wording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairflag.auditing.estimates import Conditions
from fairflag.cells import Attribute
from fairflag.search.climbing import Masks, start_masks
from fairflag.search.conjunctions import Counts, Indices, Layout
from fairflag.search.contrasts import Floats, Members


@dataclass(frozen=True, eq=False)
class Group:
    """The people whose every value `mask` allows or, if `excepted`, everyone else."""

    layout: Layout
    mask: Masks
    excepted: bool = False

    @classmethod
    def of(cls, layout: Layout, conditions: Indices, excepted: bool = False) -> "Group":
        """The group with these slots as its conditions."""
        return cls(layout, start_masks(layout, conditions[None])[0], bool(excepted))

    @cached_property
    def allowed(self) -> Counts:
        """How many of each attribute's values the box allows."""
        return np.add.reduceat(self.mask.astype(np.int64), self.layout.offsets[:-1])

    @cached_property
    def named(self) -> list[int]:
        """The attributes that have a condition."""
        return list(np.flatnonzero(self.allowed < np.diff(self.layout.offsets)))

    @cached_property
    def holds(self) -> Masks:
        """Which cells are in the group."""
        inside = np.ones(len(self.layout.slots), np.bool_)
        for attribute in self.named:
            inside &= self.mask[self.layout.slots[:, attribute]]
        return inside ^ self.excepted

    def without(self, attribute: int) -> "Group":
        """Drop the condition on one attribute."""
        return Group(
            self.layout, self.mask | (self.layout.attribute_of == attribute), self.excepted
        )

    def only(self, attribute: int) -> "Group":
        """Drop every other condition."""
        return Group(
            self.layout, self.mask | (self.layout.attribute_of != attribute), self.excepted
        )

    def opposite(self) -> "Group":
        return Group(self.layout, self.mask, not self.excepted)

    def simplest(self) -> "Group":
        """The same people, without `excepted` where a box holds them, and with no idle words."""
        if self.excepted:
            box = Group(self.layout, _values_held(self.layout, self.holds))
            if not np.array_equal(box.holds, self.holds):
                return self.opposite().simplest().opposite()
            return box.simplest()
        box = self
        for attribute in sorted(self.named, key=lambda named: -self.allowed[named]):
            if np.array_equal((wider := box.without(attribute)).holds, self.holds):
                box = wider
        return box

    def conditions(self, attributes: tuple[Attribute, ...]) -> Conditions:
        """The values allowed, by name, for each attribute that has a condition."""
        offsets = self.layout.offsets
        return {
            attributes[named].name: tuple(
                attributes[named].values[value]
                for value in np.flatnonzero(self.mask[offsets[named] : offsets[named + 1]])
            )
            for named in self.named
        }


def _values_held(layout: Layout, holds: Masks) -> Masks:
    return np.bincount(layout.slots[holds].ravel(), minlength=layout.offsets[-1]) > 0


def members_of(groups: list[Group]) -> Members:
    """List the cells of each group."""
    cells = [np.flatnonzero(group.holds) for group in groups]
    starts = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    return Members(starts, np.concatenate([np.empty(0, np.int64), *cells]).astype(np.int32))


def word_prices(layout: Layout) -> Floats:
    """The score that naming one of each attribute's values must earn: a little over chance."""
    return np.asarray(1 + np.log(np.diff(layout.offsets)))


def word_count(allowed: Masks, ordered: int) -> int:
    """The values, or ends of ranges, that a condition on one attribute takes to say."""
    loose = int(allowed[ordered:].sum())
    if not ordered:
        return min(loose, len(allowed) - loose)
    ranges = allowed[:ordered]
    cuts = int(np.count_nonzero(ranges[1:] != ranges[:-1]))
    return cuts + (len(allowed) - ordered - loose if ranges.all() else loose)
