"""Choose, from thousands of overlapping significant groups, the few that say different things.

Groups are taken by merit. Each one taken removes its *echoes*: the groups that stop being
significant once people are compared only with others on the same side of it. A group within the
tolerance is taken in the same way, so that a small real difference cannot lend its significance
to a chance subgroup.
"""

import numpy as np

from fairflag.arrays import Counts, Indices, Mask
from fairflag.auditing.candidates import Candidates
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.ratios import Scale, exceeds
from fairflag.auditing.shuffles import NullDistribution
from fairflag.auditing.space import FREE, LARGE_SHARE
from fairflag.search.groups.contrasts import Contrasts

MOST_FINDINGS = 5
# Two groups are one finding if they share more than this part of the people in either.
_MOST_OVERLAP = 2 / 3
# A simple group with this part of a free box's merit says the same thing more clearly.
_FREE_DISCOUNT = 0.8


class Selection:
    """`findings` and `minor` list the candidates taken, above the tolerance and within it."""

    def __init__(self, candidates: Candidates, null: NullDistribution, tolerance: float) -> None:
        self.findings: list[int] = []
        self.minor: list[int] = []
        self._candidates, self._null, self._tolerance = candidates, null, tolerance
        self._cells = candidates.space.cells
        self._scale = Scale.judged(self._cells)
        self._critical = null.critical[candidates.family]
        lowest = self._scale.lowest(candidates.contrasts, self._critical)
        self._above = exceeds(self._scale.ratios(candidates.contrasts), tolerance)
        self._beyond = exceeds(lowest, tolerance)
        self._open = lowest > 1
        # A group's evidence is the least score that it keeps beside any group taken.
        self._evidence = candidates.contrasts.scores.copy()
        self._holds: dict[int, Mask] = {}
        while self._open.any() and len(self.findings) < MOST_FINDINGS:
            self._take(self._next())
        self._drop_explained_exceptions()

    def _next(self) -> int:
        merit = (self._evidence - self._candidates.price).round(6)
        merit[self._candidates.family == FREE] *= _FREE_DISCOUNT
        best = int(np.argmax(np.where(self._open, merit, -np.inf)))
        if not self._above[best] and (self._open & self._beyond).any():
            # A mild group can owe its lead to a stark one inside it, which therefore goes first.
            best = int(np.argmax(np.where(self._open & self._beyond, merit, -np.inf)))
        parts = self._parts_that_stand_alone(self._candidates.group(best))
        if len(self.findings) == MOST_FINDINGS - 1:
            parts = [part for part in parts if not self._above[part]]
        return max(parts, key=lambda part: merit[part], default=best)

    def _parts_that_stand_alone(self, whole: Group) -> list[int]:
        """The single values in `whole` that also matter where `whole` says that they should not.

        They go first: "African-American or under 25" must not hide either half as its echo.
        """
        candidates, space = self._candidates, self._candidates.space
        singles = np.flatnonzero(self._open & (candidates.family == 0) & ~candidates.excepted)
        slots = space.conditions[candidates.enumerated[singles], 0]
        in_whole = whole.mask[slots] ^ whole.excepted
        standing: list[int] = []
        for attribute in whole.named:
            parts = singles[in_whole & (space.layout.attribute_of[slots] == attribute)]
            if len(parts):
                within = candidates.within(parts, self._strata_apart_from(whole, attribute))
                # Weak evidence is enough for a minor part, whose only effect is to demand more.
                weak = self._null.lone_critical
                needed = np.where(self._above[parts], self._critical[parts], weak)
                standing.extend(parts[(within.scores > needed) & (within.surplus > 0)])
        return standing

    def _strata_apart_from(self, whole: Group, attribute: int) -> Indices:
        """Strata that agree on `whole`, and on whether each of its other conditions is met."""
        strata = split_strata(self._cells.strata, whole.holds)
        for other in whole.named:
            if other != attribute:
                strata = split_strata(strata, whole.only(other).holds)
        return strata

    def _take(self, index: int) -> None:
        self._open[index] = False
        holds, rows = self._candidates.group(index).holds, self._cells.rows
        earlier = self.findings if self._above[index] else self.findings + self.minor
        for was in map(self._holds.__getitem__, earlier):
            if rows @ (holds & was) > _MOST_OVERLAP * (rows @ (holds | was)):
                return
        self._holds[index] = holds
        if not self._above[index]:
            self.minor.append(index)
            self._open &= self._above | (len(self.minor) < MOST_FINDINGS)
            self._drop_echoes(holds, of_finding=False)
            return
        self.findings.append(index)
        # "Everyone but these few", and "everyone but" a long list, have the most excess flags.
        # They would head the findings, and bury who is singled out.
        self._open &= self._candidates.contrasts.outside.rows >= LARGE_SHARE * rows.sum()
        self._open &= ~(self._candidates.excepted & (self._candidates.family == FREE))
        if len(self.findings) < MOST_FINDINGS:
            self._drop_echoes(holds, of_finding=True)
            if len(self.findings) > 1:
                covered = np.any([self._holds[finding] for finding in self.findings], axis=0)
                self._drop_echoes(covered, of_finding=True)

    def _drop_echoes(self, holds: Mask, *, of_finding: bool) -> None:
        # A minor difference excuses neither a single value above the tolerance, nor any group
        # whose whole interval lies above it.
        plain = self._beyond | (self._above & (self._candidates.family == 0))
        tested = np.flatnonzero(self._open if of_finding else self._open & ~plain)
        within = self._candidates.within(tested, split_strata(self._cells.strata, holds))
        distinct = (within.scores > self._critical[tested]) & (within.surplus > 0)
        if of_finding:
            still_above = exceeds(self._scale.ratios(within), self._tolerance)
            distinct &= (still_above | ~self._above[tested]) & ~self._pads(tested, within, holds)
        self._open[tested] = distinct
        self._evidence[tested] = np.minimum(self._evidence[tested], within.scores)

    def _drop_explained_exceptions(self) -> None:
        """Drop each "everyone except" that only restates findings that were taken after it."""
        direct = [index for index in self.findings if not self._candidates.excepted[index]]
        excepted = np.setdiff1d(self.findings, direct).astype(np.int64)
        if direct and len(excepted):
            covered = np.any([self._holds[index] for index in direct], axis=0)
            within = self._candidates.within(excepted, split_strata(self._cells.strata, covered))
            explained = excepted[
                within.scores * np.sign(within.surplus) <= self._critical[excepted]
            ]
            self.findings = [index for index in self.findings if index not in explained]

    def _pads(self, tested: Counts, within: Contrasts, holds: Mask) -> Mask:
        """Which are wider lists, such as "all but one", that owe `holds` most of their score."""
        candidates = self._candidates
        is_list = candidates.excepted[tested] | (candidates.family[tested] == FREE)
        wider = within.inside.rows > self._cells.rows @ holds
        owing = 2 * within.scores < candidates.contrasts.scores[tested]
        return np.asarray(is_list & wider & owing)
