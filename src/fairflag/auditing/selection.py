"""Choose, from thousands of overlapping significant groups, the few that say different things.

This is forward selection. Each group taken becomes a control, and the others stay only while they
are still significant. A group within the tolerance is taken too, so that a small real difference
cannot lend its significance to a chance subgroup.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.auditing.candidates import Candidates
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.space import FREE
from fairflag.designs.evidence import exceeds

MOST_FINDINGS = 5
# Two groups are one finding if they share more than this part of the people in either.
_MOST_OVERLAP = 2 / 3
# A plainer group says the same thing more clearly if it has this part of a free box's score, or
# this part of a broad group's.
_FREE_DISCOUNT = 0.8
_BROAD_DISCOUNT = 0.5
_PRICE_OF_EXCEPT = 1  # The word counts as one more value named.


class Chosen(NamedTuple):
    """A group to report. It is `broad` if it holds most people and is not a single value.

    One that is inside a `stratum` is in no family's test, and has its own `critical` score and
    `p_value`.
    """

    group: Group
    family: int
    score: float
    price: float
    broad: bool = False
    stratum: int | None = None
    critical: float | None = None
    p_value: float | None = None


class Selection:
    """The distinct groups above the tolerance are `findings`, and those within it are `minor`."""

    def __init__(self, candidates: Candidates, tolerance: float) -> None:
        self.findings: list[Chosen] = []
        self.minor: list[Chosen] = []
        self._candidates = candidates
        self._tolerance = tolerance
        strength = candidates.evidence.strength(candidates.critical, tolerance)
        self._remaining = strength.significant
        self._above = strength.above
        self._beyond = strength.beyond
        # Each group's lowest score so far, as controls are added to `_strata`.
        self._scores = candidates.evidence.scores.copy()
        self._strata = candidates.space.cells.strata
        self._controls_for_a_disparity = False

        while self._remaining.any() and len(self.findings) < MOST_FINDINGS:
            self._take(self._next())

    def _next(self) -> int:
        candidates = self._candidates
        discount = np.where(candidates.family == FREE, _FREE_DISCOUNT, 1)
        # Whether a finding comes next must not depend on which outcome is called the flag.
        strongest = _argmax(discount * self._scores - candidates.price, self._remaining)
        if candidates.spares_only_passed_over(strongest):
            return strongest  # Or a large value would take the blame for it.

        is_last = len(self.findings) == MOST_FINDINGS - 1
        is_mild = not self._above[strongest]
        stark = self._remaining & self._beyond
        # A stark group is neither explained away by a mild one, nor crowded out of the list.
        if stark.any() and (is_last or is_mild):
            pool = stark
        elif is_mild:
            return strongest
        else:
            pool = self._remaining & self._above

        discount[candidates.broad] = _BROAD_DISCOUNT
        price = candidates.price + _PRICE_OF_EXCEPT * candidates.excepted
        merit = discount * self._scores - price
        best = _argmax(merit, pool)
        main_effects = np.zeros_like(pool) if is_last else self._main_effects(best, pool)
        return _argmax(merit, main_effects) if main_effects.any() else best

    def _main_effects(self, index: int, pool: Mask) -> Mask:
        """The single values that go before a combination, since they matter outside it too."""
        candidates = self._candidates
        combination = candidates.group(index)
        if len(combination.named) == 1:
            return np.zeros_like(pool)
        singles = pool & np.isin(candidates.attribute, combination.named)
        strata = split_strata(self._strata, combination.holds)
        _, still_significant = candidates.within(np.flatnonzero(singles), strata)
        singles[singles] = still_significant
        return singles

    def _take(self, index: int) -> None:
        """List the group if it is new, and make it a control."""
        candidates = self._candidates
        group = candidates.group(index).simplest()
        is_disparity = bool(self._above[index])
        listed = self.findings if is_disparity else self.minor
        repeats = any(self._overlaps(group, earlier.group) for earlier in listed)
        if repeats and is_disparity:
            # As a control, it would explain away the few people whom it adds, and name none.
            self._remaining[index] = False
            return
        if not repeats and not candidates.spares_only_passed_over(index):
            chosen = Chosen(
                group,
                family=candidates.family[index],
                score=self._scores[index],
                price=candidates.price[index],
                broad=candidates.broad[index],
            )
            listed.append(chosen)
        if len(self.minor) >= MOST_FINDINGS:
            self._remaining &= self._above
        self._controls_for_a_disparity |= is_disparity
        self._control_for(group)

    def _overlaps(self, group: Group, other: Group) -> bool:
        people = self._candidates.space.cells.rows
        in_both = people @ (group.holds & other.holds)
        in_either = people @ (group.holds | other.holds)
        return bool(in_both > _MOST_OVERLAP * in_either)

    def _control_for(self, group: Group) -> None:
        """Keep only the groups that still differ among people on the same side of this one."""
        self._strata = split_strata(self._strata, group.holds)
        tested = np.flatnonzero(self._remaining)
        evidence, keep = self._candidates.within(tested, self._strata)
        if self._controls_for_a_disparity:
            is_explained = self._above[tested] & ~exceeds(evidence.judged, self._tolerance)
            keep &= ~is_explained
        self._remaining[tested] = keep
        self._scores[tested] = np.minimum(self._scores[tested], evidence.scores)


def with_gaps(findings: list[Chosen], gaps: Iterable[Chosen], is_missing: Mask) -> list[Chosen]:
    """Add the gaps that name who is burdened where no finding does."""
    kept = list(findings)
    added = []
    for gap in sorted(gaps, key=lambda gap: -gap.score):
        attribute = gap.group.named[0]
        naming_it = [found for found in findings if _names_a_value(found, attribute, is_missing)]
        vague = [found for found in naming_it if _is_vague(found, is_missing)]
        # A long list, such as of postcodes, may tell far more than any two of its values.
        replaced = [found for found in vague if found.score <= 2 * gap.score]
        kept = [found for found in kept if found not in replaced]
        repeats = any(np.array_equal(found.group.holds, gap.group.holds) for found in naming_it)
        if (vague or not naming_it) and not repeats:
            added.append(gap)
    return kept + added[:MOST_FINDINGS]


def in_reading_order(findings: list[Chosen], is_missing: Mask) -> list[Chosen]:
    """The strongest first. Broad groups follow, and then those that name a missing value."""

    def place(found: Chosen) -> tuple[bool, bool, float]:
        group = found.group.simplest()
        names_missing = bool(is_missing[group.named_slots].any())
        return names_missing, found.broad, found.price - found.score

    return sorted(findings, key=place)


def _names_a_value(found: Chosen, attribute: int, is_missing: Mask) -> bool:
    """Whether it says anything of the people whose value of this attribute is recorded."""
    slots = found.group.named_slots
    own = slots[found.group.layout.attribute_of[slots] == attribute]
    return bool(len(own) and (found.group.excepted or not is_missing[own].all()))


def _is_vague(found: Chosen, is_missing: Mask) -> bool:
    """Whether it is most people or most values of one attribute, or mixes in the unrecorded."""
    group = found.group
    if len(group.named) > 1:
        return False
    attribute = group.named[0]
    values = np.diff(group.layout.offsets)[attribute]
    is_long = group.allowed[attribute] > max(2, values / 2)
    return bool(found.broad or is_long or is_missing[group.named_slots].any())


def _argmax(merit: Floats, among: Mask) -> int:
    """Rounding makes equal merits tie on every machine, and then the first wins."""
    return int(np.argmax(np.where(among, merit.round(6), -np.inf)))
