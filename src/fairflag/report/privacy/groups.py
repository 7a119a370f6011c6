"""The order in which an audit's groups are put to the rule for small groups."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Protocol

import numpy as np

from fairflag.arrays import Codes, Mask, Positions
from fairflag.auditing.estimates import Estimate
from fairflag.cells import Cells
from fairflag.columns.attribute import Attribute
from fairflag.presented import Presented
from fairflag.report.privacy.disclosure import (
    MOST_RELEASED,
    Disclosure,
    Name,
    cells_by_value,
)
from fairflag.report.privacy.leaves import columns_and_codes, leaves_of
from fairflag.report.wording import ValuesByName

GroupKey = tuple[tuple[str, tuple[str | None, ...]], ...]
"""A group's conditions, in a form that can be looked up."""

EVERYONE: GroupKey = ()


class WiderRule(Protocol):
    """A further check, by a document of which one result is a part.

    With `hides_sizes`, the sizes of the part's groups are counts of another part's flags.
    """

    hides_sizes: bool

    def allows(self, unions: Sequence[Sequence[GroupKey]]) -> list[bool]:
        """Whether the document can show each of these. Each is the people of any of some groups."""

    def record(self, unions: Sequence[Sequence[GroupKey]]) -> None:
        """Note that these have been shown."""


def wider_rule_of(result: Presented, rule: WiderRule | None = None) -> WiderRule | None:
    """The rule of the document that a result is part of. Only the first call can give it one."""
    return result.remembered("wider rule", lambda: rule)


def group_key(group: ValuesByName) -> GroupKey:
    return tuple((name, tuple(group[name])) for name in sorted(group))


def narrowed(key: GroupKey, conditions: ValuesByName) -> GroupKey:
    """The people of a group who also meet some conditions on other columns."""
    return group_key({**dict(key), **conditions})


def sides_of(*comparisons: Estimate) -> list[GroupKey]:
    """The groups whose counts these comparisons give.

    The count of everyone else is the total less the group's, so it stands for the total. Within
    one stratum, that is the stratum's total.
    """
    keys = []
    for comparison in comparisons:
        stratum = {name: [value] for name, value in (comparison.within or {}).items()}
        keys += [
            group_key({**side, **stratum}) for side in (comparison.group, comparison.against or {})
        ]
    return keys


def holds(key: GroupKey, attributes: Sequence[Attribute], codes: Codes) -> Mask:
    """Which rows of `codes`, with a column for each of the `attributes`, are in a group."""
    conditions = dict(key)
    inside = np.ones(len(codes), np.bool_)
    for attribute, column in zip(attributes, codes.T, strict=True):
        if attribute.name in conditions:
            allowed = set(conditions[attribute.name])
            inside &= np.array([value in allowed for value in attribute.values])[column]
    return inside


class GroupDisclosure:
    """Which groups of some cells have been shown. One that is refused stays refused.

    The `leading` groups, which the reader came to compare, are released at once. Lesser figures
    give way to them, and so does the total unless it is one of them.

    Attributes
    ----------
    hides_sizes
        A group's size tells of flags too, so it is hidden with them.
    """

    def __init__(
        self,
        cells: Cells,
        hide_under: int,
        leading: Sequence[GroupKey],
        wider: WiderRule | None = None,
        each: str | None = None,
    ) -> None:
        self.cells = cells
        self.hide_under = hide_under
        self._wider = wider
        design = cells.design
        self.hides_sizes = design.metric == "false-discovery-rate" or not design.has_rates
        if wider is not None and wider.hides_sizes:
            self.hides_sizes = True

        leaves = leaves_of(cells, each)
        self._leaves = leaves
        self._rule = Disclosure(leaves.rows, leaves.flagged, hide_under, with_total=False)
        self._value_codes = leaves.codes[:, : len(cells.attributes)].T
        for codes in self._value_codes:
            self._rule.note_small(np.bincount(codes, leaves.rows)[codes] < hide_under)
        self._is_shown: dict[GroupKey, bool] = {}
        self._release_leading(leading)

    def _release_leading(self, sides: Sequence[GroupKey]) -> None:
        """Hide the total if that alone saves the comparisons. If not, hiding it gains nothing."""
        groups = {key: self._leaves_in(key) for key in (*sides, EVERYONE)}
        large = {key for key in sides if self._leaves.rows[groups[key]].sum() >= self.hide_under}
        # The settings of a cut at the top say how many are flagged.
        is_total_known = "top" in self.cells.reading.settings
        if is_total_known or not large.issubset(self._allowed(groups, essential=sides)):
            sides = [EVERYONE, *sides]
        self._decide(groups, first=[EVERYONE], essential=sides)

    def release(self, comparisons: Iterable[Estimate]) -> None:
        """Release the two sides of each comparison, in this order."""
        self.release_groups(sides_of(*comparisons))

    def release_groups(self, keys: Iterable[GroupKey]) -> None:
        """Release these groups, in this order."""
        fresh = [key for key in keys if key not in self._is_shown][:MOST_RELEASED]
        self._decide({key: self._leaves_in(key) for key in fresh}, first=fresh)

    def release_values(self, names: Iterable[str]) -> None:
        """Release the values of these attributes. Those that are not recorded give way first."""
        wanted = set(names)
        recorded: dict[GroupKey, Positions] = {}
        unrecorded: dict[GroupKey, Positions] = {}
        for attribute, codes in zip(self.cells.attributes, self._value_codes, strict=True):
            if attribute.name not in wanted:
                continue
            for value, cells in zip(attribute.values, cells_by_value(codes), strict=True):
                kind = recorded if attribute.is_recorded(value) else unrecorded
                kind[group_key({attribute.name: [value]})] = cells
        self._decide(recorded | unrecorded, last=list(unrecorded))

    def release_largest(self, keys: Iterable[GroupKey], first: Sequence[GroupKey] = ()) -> None:
        """Release those that come `first`, and then the other groups from the largest down."""
        self._decide({key: self._leaves_in(key) for key in keys}, first=first)

    def release_unions(self, unions: Mapping[Name, Sequence[GroupKey]]) -> list[Name]:
        """Release, in this order, the people who are in any of some groups, as descriptors are."""
        masks = {
            name: np.any([*map(self._leaves_in, keys)], axis=0) for name, keys in unions.items()
        }
        names = self._rule.allowed(masks, essential=list(masks))
        if self._wider is not None:
            names = list(compress(names, self._wider.allows([unions[name] for name in names])))
            self._wider.record([unions[name] for name in names])
        self._rule.record([masks[name] for name in names])
        return names

    def release_in_document(self, keys: Sequence[GroupKey]) -> list[GroupKey]:
        """Put groups that have passed a rule of their own, as periods have, to any wider one."""
        if self._wider is None:
            return list(keys)
        keys = self._allowed_in_document(keys)
        self._wider.record([[key] for key in keys])
        return keys

    def _allowed_in_document(self, keys: Sequence[GroupKey]) -> list[GroupKey]:
        if self._wider is None:
            return list(keys)
        return list(compress(keys, self._wider.allows([[key] for key in keys])))

    def _allowed(
        self, groups: Mapping[GroupKey, Any], **order: Sequence[GroupKey]
    ) -> list[GroupKey]:
        return self._allowed_in_document(self._rule.allowed(groups, **order))

    def _decide(self, groups: Mapping[GroupKey, Any], **order: Sequence[GroupKey]) -> None:
        fresh = {key: cells for key, cells in groups.items() if key not in self._is_shown}
        released = self.release_in_document(self._rule.allowed(fresh, **order))
        self._rule.record([fresh[key] for key in released])
        self._is_shown |= dict.fromkeys(fresh, False) | dict.fromkeys(released, True)

    def shows(self, comparison: Estimate) -> bool:
        """Whether figures made from the flag counts of this comparison may be shown."""
        return all(self._is_shown.get(key, False) for key in sides_of(comparison))

    def shows_group(self, group: ValuesByName) -> bool:
        """Whether one group's own count may be shown."""
        return self._is_shown.get(group_key(group), False)

    @property
    def is_in_a_document(self) -> bool:
        return self._wider is not None

    @property
    def shows_total(self) -> bool:
        return self._is_shown[EVERYONE]

    @property
    def shown(self) -> list[GroupKey]:
        return [key for key, is_shown in self._is_shown.items() if is_shown]

    def inside(self, key: GroupKey) -> Mask:
        """Mark the audit's cells that are in a group."""
        return holds(key, *columns_and_codes(self.cells))

    def _leaves_in(self, key: GroupKey) -> Mask:
        return holds(key, self._leaves.columns, self._leaves.codes)
