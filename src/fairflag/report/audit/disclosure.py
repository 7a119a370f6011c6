"""The order in which an audit's groups are put to the rule for small groups."""

import numpy as np

from fairflag.arrays import Mask
from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.report.privacy import Disclosure, cells_by_value
from fairflag.report.wording import Conditions

MOST_ATTRIBUTES = 200
WORST_FIRST = ("disparity", "open", "cleared")

Key = tuple[tuple[str, tuple[str | None, ...]], ...]


class AuditDisclosure(Disclosure):
    """Findings come first, so lesser figures give way. `hidden` has the values that do."""

    def __init__(self, result: AuditResult) -> None:
        self.cells = cells = result.cells
        super().__init__(cells.rows, cells.flagged, result.min_group)
        lines = sorted(result.scorecard, key=lambda line: WORST_FIRST.index(line.status))
        essential = sides(*result.findings)
        essential += [
            _key({line.attribute: [value]})
            for line in lines[:MOST_ATTRIBUTES]
            if line.gap and line.status == "disparity"
            for value in (line.gap.value, line.gap.against)
        ]
        parts = [part for finding in result.findings for part in finding.parts]
        not_cleared = () if result.findings else result.clearance.not_cleared
        first = sides(*result.minor_differences, *not_cleared[:1], *parts)
        names = [name for key in essential + first for name, _ in key]
        names += [line.attribute for line in lines]
        listed = list(dict.fromkeys(names))[:MOST_ATTRIBUTES]
        groups = {
            _key({attribute.name: [value]}): members
            for attribute, codes in zip(cells.attributes, cells.codes.T, strict=True)
            if attribute.name in listed
            for value, members in zip(attribute.values, cells_by_value(codes), strict=True)
        }
        others = [*essential, *first, *sides(*not_cleared)]
        groups |= {key: self.inside(key) for key in others if key not in groups}
        self._keys = set(self.release(groups, first, essential))
        self.hidden = {
            name: {value.value for value in values if not self.shows(value)}
            for name, values in result.attributes.items()
        }

    def shows(self, estimate: Estimate) -> bool:
        """Whether figures made from the flag counts of this comparison may be shown."""
        return self._keys.issuperset(sides(estimate))

    def allows(self, estimate: Estimate) -> bool:
        """As `shows`, after trying to release a comparison that is not the audit's own."""
        if asked := {key: self.inside(key) for key in sides(estimate) if key not in self._keys}:
            self._keys.update(self.release(asked, essential=list(asked)))
        return self.shows(estimate)

    def inside(self, key: Key) -> Mask:
        """Mark the cells of a group."""
        inside, conditions = np.ones(len(self.cells), np.bool_), dict(key)
        for attribute, codes in zip(self.cells.attributes, self.cells.codes.T, strict=True):
            if allowed := set(conditions.get(attribute.name, ())):
                inside &= np.array([value in allowed for value in attribute.values])[codes]
        return inside


def _key(group: Conditions) -> Key:
    return tuple((name, tuple(group[name])) for name in sorted(group))


def sides(*estimates: Estimate) -> list[Key]:
    """A group's count gives that of everyone else, so `excepted` makes no difference."""
    return [_key(group) for each in estimates for group in (each.group, each.against) if group]
