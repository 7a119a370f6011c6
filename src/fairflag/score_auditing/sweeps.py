"""Compare pairs of values in a sequence of nested sets, such as those beyond each cut of a score.

Neighbouring sets share most of their people, so their tests nearly repeat each other. Hunter's
(1976) and Worsley's (1982) bound allows for that: the chance that any test passes is at most that
of the first, plus that of each passing where the one before it did not.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.estimates import Interval
from fairflag.auditing.space import SearchSpace
from fairflag.designs.evidence import Evidence, exceeds
from fairflag.tallies import Tally

_FURTHEST_DEVIATE = 12.0  # No error rate that can be asked for lies further out.


def critical_of_chains(correlations: Floats, tests: int, error_rate: float) -> float:
    """The score that any of so many two-sided `tests` passes with at most this chance.

    `correlations` are between neighbours. Each test has at most one before it.

    >>> round(critical_of_chains(np.array([]), 1, 0.05), 2)
    1.92
    >>> [round(critical_of_chains(np.full(9, rho), 10, 0.05), 2) for rho in (0, 0.9, 1)]
    [3.94, 3.4, 1.92]
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr, owens_t

    clipped = np.clip(correlations, 0, 1)
    slopes = np.sqrt((1 - clipped) / (1 + clipped))
    firsts = max(tests - len(slopes), 1)

    def excess(deviate: float) -> float:
        # For two normals, P(X <= z < Y) is twice Owen's T at z and this slope.
        one_side = firsts * ndtr(-deviate) + 2 * owens_t(deviate, slopes).sum()
        return float(2 * one_side - error_rate)

    return float(brentq(excess, 0, _FURTHEST_DEVIATE, xtol=1e-9) ** 2 / 2)


class Pairs:
    """The pairs of recorded values that are tested, and then any more that a reference needs.

    `references` has a slot for each attribute that has one.
    """

    def __init__(self, space: SearchSpace, references: Mapping[int, int]) -> None:
        self.space = space
        self.references = references
        values = space.values
        tested = values.pairs[~values.is_missing[values.pairs].any(axis=1)]
        self._places = {frozenset(pair): place for place, pair in enumerate(tested.tolist())}
        more = []
        for attribute in references:
            for pair in self._with_reference(attribute):
                if frozenset(pair) not in self._places:
                    self._places[frozenset(pair)] = len(self._places)
                    more.append(pair)
        self.slots: Counts = np.vstack([tested, np.array(more, np.int64).reshape(-1, 2)])
        self.is_tested = np.arange(len(self.slots)) < len(tested)
        self.attribute = values.attribute_of[self.slots[:, 0]]
        self.comparisons = values.comparisons(self.slots)

    def __len__(self) -> int:
        return len(self.slots)

    def against_reference(self, attribute: int) -> list[tuple[int, bool]]:
        """Each pair with the reference, largest first, and whether it has the reference first."""
        places = [self._places[frozenset(pair)] for pair in self._with_reference(attribute)]
        return [(at, bool(self.slots[at, 0] == self.references[attribute])) for at in places]

    def names(self, pair: int, is_turned: bool) -> tuple[str | None, str | None]:
        first, second = self.slots[pair, ::-1] if is_turned else self.slots[pair]
        return self.space.values.names[first], self.space.values.names[second]

    def _with_reference(self, attribute: int) -> list[tuple[int, int]]:
        if attribute not in self.references:
            return []
        reference = self.references[attribute]
        values = self.space.values
        others = values.assessable[attribute].tolist()
        return [(at, reference) for at in others if at != reference and not values.is_missing[at]]


class Sweep:
    """The evidence on some `pairs` in each of some `tallies`.

    Its arrays have a row for each tally and a column for each pair. Call `judge` before the rest.
    """

    def __init__(self, pairs: Pairs, tallies: Sequence[Tally]) -> None:
        self.pairs = pairs
        self._tallies = tallies
        self._shape = (len(tallies), len(pairs))
        space = pairs.space
        self._evidence = Evidence.join([space.examine(pairs.comparisons, each) for each in tallies])
        self.is_comparable = self._shaped(space.is_comparable(self._evidence))
        self.is_tested = self.is_comparable & pairs.is_tested
        self.scores = np.where(self.is_comparable, self._shaped(self._evidence.scores), 0)
        self.is_higher = self._shaped(self._evidence.surplus > 0)

    @property
    def variances(self) -> Floats:
        """Of each surplus of hits, if they fell at random."""
        return np.asarray(
            self._shaped(self._evidence.inside.spread + self._evidence.outside.spread)
        )

    def critical_score(self, correlations: Floats, error_rate: float) -> float:
        """One for all the tests, given the correlation of each row with the next."""
        are_neighbours = self.is_tested[1:] & self.is_tested[:-1]
        return critical_of_chains(correlations[are_neighbours], self.is_tested.sum(), error_rate)

    def judge(self, critical: float, lone_critical: float, tolerance: float) -> None:
        """Say which gaps are real, and how wide.

        One `is_wide` by its estimate. It `looks_too_wide` if, were it the only test, its whole
        range would be beyond the tolerance. Where it is significant, its ratio is `at_least` so
        far from 1, either way round. That leaves the complement aside, as does `has_wide_ratio`.
        """
        self._critical = critical
        criticals = np.where(self.is_comparable, critical, np.inf).ravel()
        strength = self._evidence.strength(criticals, tolerance)
        self.significant, self.above, self.beyond = map(self._shaped, strength)
        gaps = self._evidence.swapped(self._evidence.surplus < 0)
        self.is_wide = self.is_comparable & self._shaped(exceeds(gaps.judged, tolerance))
        is_real = self.significant.ravel()
        at_least = np.ones(len(gaps))
        at_least[is_real] = gaps[is_real].lowest(critical)
        self.at_least: Floats = self._shaped(at_least)
        self.has_wide_ratio: Mask = self._shaped(exceeds(gaps.ratios, tolerance))
        alone = self._evidence.strength(
            np.where(self.is_wide, lone_critical, np.inf).ravel(), tolerance
        )
        self.looks_too_wide = self._shaped(alone.beyond)

    def figures(self, shown: Sequence[tuple[int, bool]]) -> list[list[dict[str, Any]]]:
        """The fields of a `PairRatio` in each tally, for some pairs, which may be turned."""
        if not shown:
            return []
        steps = len(self._tallies)
        pairs, turned = (np.repeat(column, steps) for column in zip(*shown, strict=True))
        step = np.tile(np.arange(steps), len(shown))
        evidence = self._evidence[step * len(self.pairs) + pairs].swapped(turned)
        is_comparable = self.is_comparable[step, pairs]
        intervals = self._intervals(evidence, is_comparable)
        # The other side matters where it is further from 1, whichever way.
        opposite = evidence.complement()
        with np.errstate(divide="ignore", invalid="ignore"):
            is_wider = abs(np.log(opposite.ratios)) > abs(np.log(evidence.ratios))
        complements = self._intervals(opposite, is_comparable & is_wider)
        slots = np.where(turned[:, None], self.pairs.slots[pairs, ::-1], self.pairs.slots[pairs])

        records = []
        for at, interval in enumerate(intervals):
            place = (step[at], pairs[at])
            rates = self._rates[step[at], slots[at]].tolist()
            records.append(
                {
                    "ratio": interval and interval.ratio,
                    "ratio_low": interval and interval.low,
                    "ratio_high": interval and interval.high,
                    "complement": complements[at],
                    "significant": bool(self.significant[place]),
                    "above_tolerance": bool(self.above[place]),
                    "beyond_tolerance": bool(self.beyond[place]),
                    "rows": int(evidence.inside.rows[at]),
                    "other_rows": int(evidence.outside.rows[at]),
                    "flagged": int(evidence.inside.flagged[at]),
                    "other_flagged": int(evidence.outside.flagged[at]),
                    "rate": None if math.isnan(rates[0]) else rates[0],
                    "other_rate": None if math.isnan(rates[1]) else rates[1],
                }
            )
        return [records[first : first + steps] for first in range(0, len(records), steps)]

    @cached_property
    def _rates(self) -> Floats:
        """Each slot's raw rate in each tally."""
        space = self.pairs.space
        margins = space.values.margins
        counts = map(space.cells.design.analysed, self._tallies)
        entries = np.array([[margins.by_entry(c.hits), margins.by_entry(c.rows)] for c in counts])
        hits, rows = np.add.reduceat(entries, margins.starts[:-1], axis=2).swapaxes(0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(hits / rows)

    def _intervals(self, evidence: Evidence, wanted: Mask) -> list[Interval | None]:
        intervals: list[Interval | None] = [None] * len(evidence)
        some = evidence[wanted]
        ends = np.array([some.ratios, some.lowest(self._critical), some.highest(self._critical)])
        for at, figures in zip(np.flatnonzero(wanted), ends.T.tolist(), strict=True):
            intervals[at] = Interval(*figures)
        return intervals

    def _shaped(self, figures: Any) -> Any:
        return np.reshape(figures, self._shape)
