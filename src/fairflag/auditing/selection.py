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
from fairflag.auditing.ratios import exceeds
from fairflag.auditing.space import FREE

MOST_FINDINGS = 5
# Two groups are one finding if they share more than this part of the people in either.
_MOST_OVERLAP = 2 / 3
# A plainer group with this part of the evidence says the same thing more clearly.
_FREE_DISCOUNT, _BROAD_DISCOUNT = 0.8, 0.5


class Choice(NamedTuple):
    """A group to report. It is `broad` if it holds most people and is not a single value."""

    group: Group
    family: int
    evidence: float
    price: float
    broad: bool = False


class Selection:
    """The distinct groups above the tolerance are `findings`, and those within it are `minor`."""

    def __init__(self, candidates: Candidates, tolerance: float) -> None:
        self.findings, self.minor = list[Choice](), list[Choice]()
        self._candidates, scale = candidates, candidates.space.scale
        standing = scale.standing(candidates.contrasts, candidates.critical, tolerance)
        self._remaining, self._above, self._beyond = standing
        self._evidence = candidates.contrasts.scores.copy()
        self._strata, any_above = candidates.space.cells.strata, False
        while self._remaining.any() and len(self.findings) < MOST_FINDINGS:
            if (group := self._take(best := self._next())) is None:
                continue
            any_above |= self._above[best]
            self._strata = split_strata(self._strata, group.holds)
            tested = np.flatnonzero(self._remaining)
            within, significant = candidates.within(tested, self._strata)
            still_above = exceeds(scale.judged(within), tolerance)
            explained = any_above & self._above[tested] & ~still_above
            self._remaining[tested] = significant & ~explained
            self._evidence[tested] = np.minimum(self._evidence[tested], within.scores)

    def _next(self) -> int:
        candidates, remaining, above = self._candidates, self._remaining, self._above
        discount = np.where(candidates.family == FREE, _FREE_DISCOUNT, 1)
        # Whether a finding comes next must not depend on which outcome is called the flag.
        best = _argmax(discount * self._evidence - candidates.price, remaining)
        if candidates.spares_only_missing(best):  # Or a large value would take the blame for it.
            return best
        is_last, pool = len(self.findings) == MOST_FINDINGS - 1, remaining & above
        # A stark group is neither explained away by a mild one, nor crowded out of the list.
        if (remaining & self._beyond).any() and (is_last or not above[best]):
            pool = remaining & self._beyond
        elif not above[best]:
            return best
        discount[candidates.broad] = _BROAD_DISCOUNT
        merit = discount * self._evidence - candidates.price - candidates.excepted
        best = _argmax(merit, pool)
        # Main effects go before the combination that holds them, if they matter outside it too.
        if len((whole := candidates.group(best)).named) == 1 or is_last:
            return best
        singles = pool & np.isin(candidates.attribute, whole.named)
        strata = split_strata(self._strata, whole.holds)
        singles[singles] = candidates.within(np.flatnonzero(singles), strata)[1]
        return _argmax(merit, singles) if singles.any() else best

    def _take(self, index: int) -> Group | None:
        """List the group if it is new, and give it back if it is to become a control."""
        candidates, rows = self._candidates, self._candidates.space.cells.rows
        group, broad = candidates.group(index).simplest(), candidates.broad[index]
        listed = self.findings if self._above[index] else self.minor
        earlier = [(group.holds & was.group.holds, group.holds | was.group.holds) for was in listed]
        repeats = any(rows @ both > _MOST_OVERLAP * (rows @ either) for both, either in earlier)
        if repeats and self._above[index]:
            # As a control, it would explain away the few people whom it adds, and name none.
            self._remaining[index] = False
            return None
        if not repeats and not candidates.spares_only_missing(index):
            evidence, price = self._evidence[index], candidates.price[index]
            listed.append(Choice(group, candidates.family[index], evidence, price, broad))
        self._remaining &= self._above | (len(self.minor) < MOST_FINDINGS)
        return group


def _is_vague(found: Choice) -> bool:
    """Whether it is most people, or most of the values, of one attribute."""
    group, attribute = found.group, found.group.named[0]
    many = group.allowed[attribute] > max(2, np.diff(group.layout.offsets)[attribute] / 2)
    return len(group.named) == 1 and bool(found.broad or many)


def _argmax(merit: Floats, among: Mask) -> int:
    return int(np.argmax(np.where(among, merit.round(6), -np.inf)))


def with_gaps(findings: list[Choice], gaps: Iterable[Choice]) -> list[Choice]:
    """Add the gaps that name who is burdened where no finding does, and put the strongest first."""
    kept, added = list(findings), list[Choice]()
    for gap in sorted(gaps, key=lambda gap: -gap.evidence):
        naming = [found for found in findings if gap.group.named[0] in found.group.named]
        vague = [found for found in naming if _is_vague(found)]
        # A long list, such as of postcodes, tells more than any two of its values.
        kept = [found for found in kept if found not in vague or found.evidence > 2 * gap.evidence]
        repeats = any(np.array_equal(found.group.holds, gap.group.holds) for found in naming)
        if (vague or not naming) and not repeats:
            added.append(gap)
    both = kept + added[:MOST_FINDINGS]
    return sorted(both, key=lambda found: (found.broad, found.price - found.evidence))
