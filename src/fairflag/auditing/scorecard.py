"""A line for each attribute: its gap, its status, and the value that its table is shown against."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairflag.arrays import Counts
from fairflag.auditing.clearance import Clearing
from fairflag.auditing.estimates import Gap, ScorecardLine, Standing
from fairflag.auditing.groups import Group, word_prices
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.ratios import exceeds
from fairflag.auditing.selection import Choice
from fairflag.auditing.space import SearchSpace
from fairflag.columns.spelling import find_value
from fairflag.errors import InputError
from fairflag.io.names import locate
from fairflag.search.groups.pairs import MOST_VALUES
from fairflag.text import as_text, listed, quoted

REFERENCE_SHARE = 0.02  # A smaller value is often the most selected only by chance.


class Scorecard:
    """Each attribute's gap and reference. The gaps in `disparities` are fit to be findings."""

    def __init__(self, measurer: Measurer, given: Mapping[int, int]) -> None:
        self._space, self._gaps, self.disparities = measurer.space, {}, dict[int, Choice]()
        space, cells, tolerance = measurer.space, measurer.space.cells, measurer.tolerance
        contrasts = space.margins.contrast(space.pairs, cells.rows, cells.flagged)
        family, owner = space.pair_family(space.pairs), space.layout.attribute_of[space.pairs[:, 0]]
        critical = measurer.null.critical[family]
        _, above, beyond = space.scale.standing(contrasts, critical, tolerance)
        lower, scores = contrasts.surplus < 0, contrasts.scores
        # The strongest of many pairs overstates its ratio, so it must pass after shrinkage too.
        values = np.array(list(map(len, space.assessable)))[owner]
        kept = 1 - np.log(values / 2) / np.maximum(scores, np.log(values))
        shrunk = space.scale.judged(contrasts.swapped(lower)) ** kept
        above &= beyond | exceeds(shrunk, tolerance)
        turned = lower ^ cells.design.lower_is_worse
        pairs = np.where(turned[:, None], space.pairs[:, ::-1], space.pairs)
        usable = space.is_comparable(contrasts) & ~space.missing[pairs[:, 1]]

        # The strongest pair is the gap, unless it is no disparity and another surely is.
        ranked, chosen = np.argsort(-scores.round(6), kind="stable"), dict[int, int]()
        for pair in ranked[usable[ranked]].tolist():
            if not above[chosen.setdefault(owner[pair], pair)] and beyond[pair]:
                chosen[owner[pair]] = pair
        measured = measurer.pairs(pairs[list(chosen.values())])
        for (at, pair), ratios in zip(chosen.items(), measured, strict=True):
            names = {"value": space.values[pairs[pair, 0]], "against": space.values[pairs[pair, 1]]}
            self._gaps[at] = Gap(**vars(ratios), **names, beyond_tolerance=bool(beyond[pair]))
            if above[pair]:
                group, price = Group.pair(space.layout, *pairs[pair]), word_prices(values[pair])[1]
                self.disparities[at] = Choice(group, family[pair], scores[pair], 2 * price)
        self.references = [
            given.get(at, _default_reference(space, at, self._gaps.get(at)))
            for at in range(len(cells.attributes))
        ]

    def line(self, at: int, clearing: Clearing) -> ScorecardLine:
        """The line of the attribute in this position."""
        status: Standing = "cleared" if clearing.attributes[at] else "open"
        status = "disparity" if at in self.disparities else status
        reference = self._space.values[slot] if (slot := self.references[at]) >= 0 else None
        more = clearing.more_people[at] if status == "open" else None
        name = self._space.cells.attributes[at].name
        return ScorecardLine(name, status, reference, self._gaps.get(at), more)


def given_references(space: SearchSpace, reference: Mapping[str, Any] | None) -> dict[int, int]:
    """The slot that the user names for each attribute. It must be large enough to assess."""
    if not isinstance(reference, Mapping | None):
        raise InputError("reference maps an attribute to a value, such as {'race': 'White'}.")
    names, slots = [attribute.name for attribute in space.cells.attributes], {}
    for given, value in (reference or {}).items():
        (at,) = locate([str(given)], names, "For --reference, --protected")
        usable = {space.values[slot] or "": slot for slot in _possible(space, at)}
        if (place := find_value(value, list(usable))) is None:
            raise InputError(
                f"--reference needs a value of {quoted(names[at])} that {space.min_group:,} or "
                f"more people hold: {listed(map(quoted, usable), 'or') or 'there is none'}. "
                f"It got {quoted(as_text(value) or '')}."
            )
        slots[at] = list(usable.values())[place]
    return slots


def _possible(space: SearchSpace, attribute: int) -> Counts:
    """The values that may be a reference, largest first."""
    slots = space.assessable[attribute]
    return slots.compress(~space.missing[slots])


def _default_reference(space: SearchSpace, attribute: int, gap: Gap | None) -> int:
    """The most selected value, or the lower side of the gap, or the largest value, or -1."""
    slots = _possible(space, attribute)
    if len(slots) > MOST_VALUES:  # Only the ranges of pairs that were searched allow for a choice.
        slots = slots[np.isin(slots, space.pairs[:, 0])]
    if space.cells.design.lower_is_worse and len(slots):
        singles = np.searchsorted(space.conditions[: space.bounds[1], 0], slots)
        expected = np.maximum(space.contrasts.tables["expected_flags"][singles], 1e-9)
        is_large = space.contrasts.inside.rows[singles] >= REFERENCE_SHARE * space.cells.rows.sum()
        return int(slots[np.lexsort((-space.contrasts.surplus[singles] / expected, ~is_large))[0]])
    against = gap.against if gap and gap.ratio != np.inf else None  # Else all would be infinite.
    lower_side = [slot for slot in slots if space.values[slot] == against]
    return int([*lower_side, *slots, -1][0])
