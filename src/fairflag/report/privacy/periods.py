"""The rule for small groups over a history, in time that grows in step with its periods.

Each period is settled by itself. What could still leak is a sum over many periods less the periods
that are shown, which leaves a *remainder* in each period where something is hidden. A remainder
that is spread over `hide_under` periods is about at least so many people. So only the few periods
whose remainders have little company are put to the rule together.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Mask, Positions
from fairflag.auditing.estimates import Estimate
from fairflag.report.privacy.disclosure import MOST_RELEASED, Disclosure
from fairflag.report.privacy.groups import EVERYONE, GroupDisclosure, GroupKey, narrowed, sides_of
from fairflag.report.privacy.suppression import ZERO
from fairflag.tabulation.placing import PERIOD
from fairflag.tallies import Tally

# So many of the nearest periods are offered as cover, so that the smallest of them can be chosen.
NEIGHBOURS = 12


class _Sum(NamedTuple):
    """A group, by its number, added up over some periods."""

    side: int
    periods: tuple[int, ...]


class PeriodDisclosure:
    """Which periods, and which stretches of periods, may be shown for each comparison.

    Parameters
    ----------
    whole
        What is shown of the whole history. Release nothing more in it after this.
    comparisons
        The most important first.
    stretches
        Comparisons, each with the numbers of some periods that it is added up over. The most
        important come first, and single periods give way to them all.
    """

    def __init__(
        self,
        whole: GroupDisclosure,
        comparisons: Sequence[Estimate],
        stretches: Iterable[tuple[Estimate, Sequence[int]]] = (),
    ) -> None:
        history = whole.cells.history
        assert history is not None
        self._hide_under = whole.hide_under
        # People with no period make up one more, which is never shown.
        self._named_periods = range(len(history.periods))
        periods = max(len(history.periods), int(history.period.max()) + 1)
        self._every_period = tuple(range(periods))

        # A period's total is the least useful of its figures, so it goes last.
        wanted = sorted(dict.fromkeys(sides_of(*comparisons)), key=lambda key: key == EVERYONE)
        keys = list(dict.fromkeys([*wanted, *whole.shown, EVERYONE]))
        self._side_of: dict[GroupKey, int] = {key: side for side, key in enumerate(keys)}
        self._wanted = range(len(wanted))

        # An entry is one period's people who are in just the same groups.
        in_groups = np.column_stack([whole.inside(key) for key in keys])
        patterns, pattern_of_cell = _distinct_rows(in_groups)
        numbers = history.period.astype(np.int64) * len(patterns) + pattern_of_cell[history.cell]
        entries, entry_of = np.unique(numbers, return_inverse=True)
        heads = Tally(history.tally.rows, history.tally.hits)
        self._tally = heads.added_up(entry_of, len(entries))
        self._period = entries // len(patterns)
        self._in_groups = patterns[entries % len(patterns)]
        starts = np.searchsorted(self._period, self._every_period[1:])
        self._entries_of = np.split(np.arange(len(entries)), starts)

        self._long_sums = [_Sum(self._side_of[key], self._every_period) for key in whole.shown]
        self._release_stretches(stretches)
        self._sides_shown = [self._release_alone(period) for period in self._every_period]
        self._cover_remainders()
        if whole.is_in_a_document:
            self._release_in_document(whole, keys, history.periods)

    def shows(self, comparison: Estimate, period: int) -> bool:
        """Whether this comparison's figures may be shown for the period of this number."""
        return all(self._side_of[key] in self._sides_shown[period] for key in sides_of(comparison))

    def shows_stretch(self, comparison: Estimate, periods: Sequence[int]) -> bool:
        """Whether they may be shown for one of the stretches that were asked for."""
        return all(each in self._long_sums for each in self._sums(comparison, periods))

    def shows_tests(self, comparison: Estimate) -> bool:
        """Whether a figure that rests on every period, such as a p-value, may be shown.

        It would move with the flags of a hidden period, and so give them away.
        """
        sides = [self._side_of[key] for key in sides_of(comparison)]
        return all(
            side in shown or not self._tally.rows[entries][self._in_groups[entries, side]].any()
            for entries, shown in zip(
                self._entries_of[: len(self._named_periods)], self._sides_shown, strict=False
            )
            for side in sides
        )

    def _sums(self, comparison: Estimate, periods: Sequence[int]) -> list[_Sum]:
        return [_Sum(self._side_of[key], tuple(sorted(periods))) for key in sides_of(comparison)]

    def _rule_for(self, entries: Positions) -> Disclosure:
        tally = self._tally.take(entries)
        return Disclosure(tally.rows, tally.hits, self._hide_under, with_total=False)

    def _members(self, sums: Iterable[_Sum], entries: Positions) -> dict[_Sum, Positions]:
        """The places, among these entries, of those that each sum adds up."""
        period = self._period[entries]
        in_groups = self._in_groups[entries]
        members = {}
        for each in sums:
            is_counted = np.zeros(len(self._every_period), np.bool_)
            is_counted[list(each.periods)] = True
            members[each] = np.flatnonzero(in_groups[:, each.side] & is_counted[period])
        return members

    def _release_stretches(self, stretches: Iterable[tuple[Estimate, Sequence[int]]]) -> None:
        asked = [each for stretch in stretches for each in self._sums(*stretch)]
        entries = np.arange(len(self._period))
        rule = self._rule_for(entries)
        rule.record(list(self._members(self._long_sums, entries).values()))
        released = rule.release(self._members(asked, entries), essential=asked)
        self._long_sums = list(dict.fromkeys([*self._long_sums, *released]))

    def _release_alone(self, period: int) -> set[int]:
        """The sides that one period could show, if it were all that is shown."""
        if period not in self._named_periods:
            return set()
        entries = self._entries_of[period]
        groups = {side: self._in_groups[entries, side] for side in self._wanted}
        return set(self._rule_for(entries).allowed(groups, essential=self._wanted))

    def _cover_remainders(self) -> None:
        """Hide more in and around the periods whose remainders could be about too few people."""
        weak = self._weak_periods() if self._long_sums else []
        if not weak:
            return
        distances = abs(np.subtract.outer(self._every_period, weak)).min(axis=1)
        nearest_first = np.argsort(distances, kind="stable").tolist()

        # The long sums less the other periods are known, so these periods must be able to bear it.
        neighbours = NEIGHBOURS
        while True:
            periods = sorted(nearest_first[: len(weak) + neighbours])
            entries = np.concatenate([self._entries_of[period] for period in periods])
            known = self._members(self._long_sums, entries)
            known = {each: members for each, members in known.items() if len(members)}
            rule = self._rule_for(entries)
            is_borne = len(rule.allowed(known, essential=list(known))) == len(known)
            if is_borne or len(periods) == len(self._every_period):
                break
            neighbours *= 2
        rule.record(list(known.values()))

        asked = (_Sum(side, (at,)) for at in periods for side in self._sides_shown[at])
        groups = self._members(asked, entries)
        people = self._tally.rows[entries]
        in_order = sorted(groups, key=lambda each: (each.side, -people[groups[each]].sum()))
        for refused in groups.keys() - rule.release(groups, essential=in_order):
            self._sides_shown[refused.periods[0]].remove(refused.side)

    def _release_in_document(
        self, whole: GroupDisclosure, keys: Sequence[GroupKey], names: Sequence[str]
    ) -> None:
        """Hide what other parts of a document would give away. The latest periods come first."""
        stretches = [each for each in self._long_sums if each.periods != self._every_period]
        singly = [
            _Sum(side, (period,))
            for period in reversed(self._every_period)
            for side in sorted(self._sides_shown[period])
        ]
        groups = {
            each: narrowed(keys[each.side], {PERIOD: [names[at] for at in each.periods]})
            for each in (*stretches, *singly)
        }
        released = set(whole.release_in_document(list(groups.values())[:MOST_RELEASED]))
        refused = {each for each, key in groups.items() if key not in released}
        self._long_sums = [each for each in self._long_sums if each not in refused]
        for each in refused.intersection(singly):
            self._sides_shown[each.periods[0]].remove(each.side)

    def _weak_periods(self) -> list[int]:
        """The periods with a remainder that fewer than `hide_under` periods may share.

        Each round takes periods that span all the remainders still left. Whatever the last round
        spans, every round does, so it is spread over at least as many periods as there are rounds.
        """
        sides = [each.side for each in self._long_sums]
        is_counted = np.array(
            [np.isin(self._every_period, each.periods) for each in self._long_sums]
        )
        remainders = {}
        for period in self._every_period:
            remainder = self._remainder(period)[:, sides] * is_counted[:, period]
            if _is_nonzero(remainder):
                remainders[period] = remainder

        left = dict(remainders)
        spanned = np.empty((0, len(sides)))
        for _ in range(self._hide_under):
            spanned = np.empty((0, len(sides)))
            if not left:
                break
            for period, remainder in list(left.items()):
                beyond = _beyond(remainder, spanned)
                if _is_nonzero(beyond):
                    spanned = np.vstack([spanned, _row_basis(beyond)])
                    del left[period]
        return [at for at, each in remainders.items() if _is_nonzero(_beyond(each, spanned))]

    def _remainder(self, period: int) -> Floats:
        """What is left of each group in one period, after taking out those that are shown there."""
        entries = self._entries_of[period]
        groups = self._in_groups[entries[self._tally.rows[entries] > 0]].astype(np.float64)
        shown = groups[:, sorted(self._sides_shown[period])]
        return _beyond(groups.T, _row_basis(shown.T)).T


def _distinct_rows(marks: Mask) -> tuple[Mask, Positions]:
    """The distinct rows of a table of booleans, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(marks, axis=1))
    as_bytes = packed.view(f"V{packed.shape[1]}").ravel()  # Far quicker to sort than rows.
    _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    return marks[first], which


def _row_basis(matrix: Floats) -> Floats:
    """Orthonormal rows that span those of a matrix."""
    _, sizes, rows = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(rows[sizes > ZERO])


def _beyond(rows: Floats, basis: Floats) -> Floats:
    """The part of each row that an orthonormal basis does not span."""
    return np.asarray(rows - (rows @ basis.T) @ basis)


def _is_nonzero(matrix: Floats) -> bool:
    return bool(abs(matrix).max(initial=0) > ZERO)
