"""An audit's gaps and findings as groups again, for the questions that follow from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.result import AuditResult
from fairflag.auditing.space import SearchSpace
from fairflag.columns.spelling import find_value
from fairflag.errors import InputError
from fairflag.io.names import locate
from fairflag.settings.kinds import as_list
from fairflag.text import MISSING, as_text, listed, quoted


def revisit(audit: AuditResult) -> tuple[Measurer, list[Group]]:
    """What measured the audit, and its distinct findings and gaps, strongest first."""
    space = SearchSpace(audit.cells, audit.min_group)
    groups = [group_of(space, f.group, f.against, f.excepted) for f in audit.findings]
    for name, gap in ((line.attribute, line.gap) for line in audit.scorecard if line.gap):
        groups.append(group_of(space, {name: [gap.value]}, {name: [gap.against]}))
    groups = [*{(g.holds.tobytes(), g.others.tobytes()): g for g in groups}.values()]
    scores = space.compare_on(groups, audit.cells.rows, audit.cells.flagged).scores
    merit = scores - [group.price(space.landscape.ordered) for group in groups]
    strongest = np.argsort(-merit.round(6), kind="stable")
    return Measurer(space, audit.null, audit.tolerance), [groups[at] for at in strongest]


def group_of(space: SearchSpace, named: Any, against: Any = None, excepted: bool = False) -> Group:
    """The group with the `named` values of each attribute, perhaps `against` one other value."""
    slots, owner = _slots(space, named), space.layout.attribute_of
    mask = ~np.isin(owner, owner[slots]) | np.isin(np.arange(len(owner)), slots)
    if not against:
        return Group(space.layout, mask, excepted)
    other, *more = _slots(space, against)
    if more or other in slots or (owner[slots] != owner[other]).any():
        raise InputError("--against names one other value of the only attribute in --group.")
    return Group(space.layout, mask, against=other)


def _slots(space: SearchSpace, named: Any) -> list[int]:
    if not isinstance(named, Mapping):
        raise InputError("A group maps attributes to values, such as {'race': 'Black'}.")
    slots, names = [], [attribute.name for attribute in space.cells.attributes]
    for name, at in zip(named, locate(map(str, named), names, "--protected"), strict=True):
        values = space.cells.attributes[at].values
        for value in as_list(named[name]) or [None]:
            if (code := find_value(value, values)) is None:
                wanted, *known = (quoted(as_text(each) or MISSING) for each in (value, *values))
                raise InputError(f"{quoted(names[at])} has no {wanted}. It has {listed(known)}.")
            slots.append(int(space.layout.offsets[at]) + code)
    return slots
