"""What `explain` and `trend` share: the gaps that they start from, and their results' methods."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from fairflag.auditing.groups import Group
from fairflag.auditing.result import AuditResult
from fairflag.auditing.steps import AuditRun
from fairflag.cells import Reading
from fairflag.presented import Presented


@dataclass(frozen=True, repr=False)
class FollowUp(Presented):
    """An answer to a question that an `audit` raises. `settings` reproduce it."""

    audit: AuditResult
    settings: Mapping[str, Any]

    @property
    def reading(self) -> Reading:
        return self.audit.reading

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        del figures["audit"]
        return self.audit.cells.document(figures | {"verdict": self.audit.verdict}, self.settings)

    def to_frame(self) -> pl.DataFrame:
        """The figures, unrounded, with a row for each group and each column or period."""
        return pl.DataFrame(self.present("text").records, infer_schema_length=None)

    def plot(self, ax: Any = None, *, index: int = 0) -> Any:
        """Draw the chart of the group at this `index` on Matplotlib axes, and return them."""
        return self._draw_part(index, ax)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.present('text').summary.title}>"


def reference_slots(run: AuditRun) -> dict[int, int]:
    """The slot of the value that each attribute's others are shown against, where there is one."""
    values = run.measurer.space.values
    slots = {}
    for line in run.result.scorecard:
        if line.reference is not None:
            [slot] = values.find_slots({line.attribute: line.reference})
            slots[int(values.attribute_of[slot])] = slot
    return slots


def values_against(group: Group, reference: int, run: AuditRun) -> list[Group]:
    """Each value of a group on one attribute, against the `reference`, if enough people hold it."""
    values = run.measurer.space.values
    held = np.unique(group.layout.columns[group.named[0]][group.holds])
    slots = held[(held != reference) & (values.people[held] >= run.result.min_group)]
    return [Group.pair(group.layout, slot, reference) for slot in slots]


def against_named_references(run: AuditRun) -> list[Group]:
    """The audit's leading groups, after their values against any reference that the user named."""
    leading = run.leading_groups()
    attributes = run.result.cells.attributes
    pairs = []
    for attribute, reference in reference_slots(run).items():
        if attributes[attribute].name in run.result.reference:
            for group in leading:
                if group.named == [attribute]:
                    pairs += values_against(group, reference, run)
    distinct = {group.sides: group for group in [*pairs, *leading]}
    return plainest_first(distinct.values())


def plainest_first(groups: Iterable[Group]) -> list[Group]:
    """The same order, but with "everyone except" last, as it is the hardest to act on."""
    return sorted(groups, key=lambda group: group.excepted)
