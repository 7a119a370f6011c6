"""Every value of every attribute, numbered as slots, and the pairs of them that are compared."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Indices, Mask
from fairflag.cells import Cells
from fairflag.columns.spelling import find_value
from fairflag.designs.comparisons import Comparisons, SideMembers, take_members
from fairflag.errors import InputError, mention
from fairflag.io.names import locate
from fairflag.search.groups.conjunctions import SlotIndex, equal_runs
from fairflag.search.groups.contrasts import Contrasts, Members
from fairflag.search.groups.pairs import Margins, pair_up
from fairflag.settings.kinds import as_list
from fairflag.text import MISSING, as_text, listed, quoted

LEAST_SHARE_TO_LEAD = 0.02
"""Of people, for the most selected value. A smaller one often has that place only by chance."""


@dataclass(frozen=True, eq=False)
class ValuePairs(Comparisons):
    """The first slot of each row of `slots` against the second, as if nobody else were there."""

    index: "ValueIndex"
    slots: Counts
    strata: Indices

    def __len__(self) -> int:
        return len(self.slots)

    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        return self.index.margins.contrast(self.slots, rows, flagged)

    def members(self) -> Iterator[SideMembers]:
        by_slot = self.index.members
        cells_visited = np.diff(by_slot.starts)[self.slots].sum(axis=1)
        for run in equal_runs(cells_visited):
            first, second = self.slots[run].T
            yield SideMembers(
                run.start, take_members(by_slot, first), take_members(by_slot, second)
            )


class ValueIndex:
    """The values of some cells' attributes, by slot.

    Attributes
    ----------
    names, is_missing, people, attribute_of
        Each slot's value, whether that is missing or means so, its head count and its attribute.
    ordered
        For each attribute, how many of its leading values are ranges.
    assessable
        For each attribute, the slots that hold `min_group` people, largest first.
    is_passed_over
        Nobody is found burdened merely against these slots. They are missing or, where the flag is
        favourable, too small to be the most selected value.
    pairs
        The pairs of those that an audit searches, one to a row.
    """

    def __init__(self, cells: Cells, min_group: int) -> None:
        self._cells = cells
        self.layout = SlotIndex.of(cells.codes, cells.sizes)
        self.attribute_of = self.layout.attribute_of
        self.ordered = np.array([attribute.ordered for attribute in cells.attributes], np.int32)
        self.names = [value for attribute in cells.attributes for value in attribute.values]
        self.is_missing: Mask = np.array(
            [
                not attribute.is_recorded(value)
                for attribute in cells.attributes
                for value in attribute.values
            ]
        )

        self.margins = Margins.of(self.layout, cells.strata)
        self.people = self.margins.by_slot(self.margins.by_entry(cells.rows))
        largest_first = np.lexsort((-self.people, self.attribute_of))
        self.assessable: list[Counts] = [
            slots[self.people[slots] >= min_group]
            for slots in np.split(largest_first, self.layout.offsets[1:-1])
        ]
        self.pairs = np.concatenate([pair_up(slots) for slots in self.assessable])

        self.is_passed_over = self.is_missing.copy()
        if cells.design.lower_is_worse:
            may_lead = ~self.is_missing & (self.people >= LEAST_SHARE_TO_LEAD * cells.rows.sum())
            may_lead &= self.people >= min_group
            has_a_leader = np.isin(self.attribute_of, self.attribute_of[may_lead])
            self.is_passed_over |= has_a_leader & ~may_lead

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def members(self) -> Members:
        """The cells that hold each slot."""
        slots = self.layout.columns.ravel()
        by_slot = np.argsort(slots, kind="stable")
        starts = np.searchsorted(slots[by_slot], np.arange(len(self) + 1))
        return Members(starts, (by_slot % len(self._cells)).astype(np.int32))

    @property
    def assessable_counts(self) -> Counts:
        """How many assessable values each attribute has."""
        return np.array([len(slots) for slots in self.assessable])

    def comparisons(self, pairs: Counts) -> ValuePairs:
        return ValuePairs(self, pairs, self._cells.strata)

    def assessable_slot(self, attribute: int, value: str | None) -> int | None:
        """A value's slot, unless too few people hold it."""
        return next(
            (int(slot) for slot in self.assessable[attribute] if self.names[slot] == value), None
        )

    def find_attribute(self, name: object, setting: str) -> int:
        """The position of the attribute that a user named in a `setting`."""
        names = [attribute.name for attribute in self._cells.attributes]
        return locate([str(name)], names, f"For {mention(setting)}, {mention('protected')}")[0]

    def find_slots(self, named: Mapping[str, Any]) -> list[int]:
        """The slots of the values that a user named for each attribute."""
        slots = []
        for name, wanted in named.items():
            position = self.find_attribute(name, "group")
            attribute = self._cells.attributes[position]
            for value in as_list(wanted) or [None]:
                code = find_value(value, attribute.values)
                if code is None:
                    raise self._no_such_value(position, value)
                slots.append(int(self.layout.offsets[position]) + code)
        return slots

    def _no_such_value(self, attribute: int, value: object) -> InputError:
        """Only the values that many people hold are listed, since a rare one may be a name."""
        name = quoted(self._cells.attributes[attribute].name)
        common = [
            quoted(self.names[slot] or MISSING) for slot in sorted(self.assessable[attribute])
        ]
        known = f" It has {listed(common)}." if common else ""
        return InputError(f"{name} has no {quoted(as_text(value) or MISSING)}.{known}")
