"""Every value of every attribute, numbered as slots, and the pairs of them that are compared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Indices, Mask
from fairflag.cells import Cells
from fairflag.columns.spelling import find_value
from fairflag.designs.comparisons import Comparisons
from fairflag.errors import InputError, mention
from fairflag.io.names import locate
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.contrasts import Contrasts
from fairflag.search.groups.pairs import Margins, pair_up
from fairflag.settings.kinds import as_list
from fairflag.text import MISSING, as_text, listed, quoted


@dataclass(frozen=True, eq=False)
class ValuePairs(Comparisons):
    """The first slot of each row of `slots` against the second, as if nobody else were there."""

    margins: Margins
    slots: Counts
    strata: Indices

    def __len__(self) -> int:
        return len(self.slots)

    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        return self.margins.contrast(self.slots, rows, flagged)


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

    def __len__(self) -> int:
        return len(self.names)

    @property
    def assessable_counts(self) -> Counts:
        """How many assessable values each attribute has."""
        return np.array([len(slots) for slots in self.assessable])

    def comparisons(self, pairs: Counts) -> ValuePairs:
        return ValuePairs(self.margins, pairs, self._cells.strata)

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
