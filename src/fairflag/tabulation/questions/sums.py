"""The arithmetic of totals: whether one value's counts are the sum of other values' counts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Mask, Positions

NEAR = 0.05  # A published total may include small parts that were left out, or lack a few.
FAR_OFF = 0.25  # No rounding moves a subtotal's rows by so much.
MOST_PEOPLE_OFF = 0.1  # The share of a total that may lie in combinations that do not add up.
LEAST_SHARED = 0.25  # A value is compared with others only if so much of it occurs beside them.
ROUNDING_UNITS = (1000, 100, 50, 10, 5)
USUAL_ROUNDING = 10  # Rounder counts are believed to be rounded only if people and flags agree.
MOST_PARTS_TRIED_IN_FULL = 12  # They have 4,096 subsets.
FEWEST_IN_A_BREAKDOWN = 200
MOST_EQUATIONS = 400  # More add time to a regression, and nothing to its answer.


class Match(NamedTuple):
    """How well a value's counts equal the sum of its `parts`.

    `miss` is the share by which it is off, at worst, once rounding is allowed for. `chance` is
    about how often a value that is no total would come as close.
    """

    parts: Mask
    miss: float
    chance: float

    @property
    def is_exact(self) -> bool:
        return self.miss == 0


@dataclass(frozen=True, eq=False)
class CrossTable:
    """One column's values against the combinations of the other columns.

    `counts` has axes for the value, the combination and the measure, such as people and flags. A
    count that is not known is NaN. `people` lacks the last axis.
    """

    counts: Floats
    people: Floats

    @cached_property
    def sizes(self) -> Floats:
        """The people of each value."""
        return np.asarray(self.people.sum(axis=1))

    @cached_property
    def _margins(self) -> Floats:
        return np.asarray(np.nansum(self.counts, axis=1))

    def shared(self, value: int, parts: Mask) -> Mask:
        """The combinations in which the value and some of the parts both occur."""
        return np.asarray((self.people[value] > 0) & (self.people[parts].sum(axis=0) > 0))

    def match(self, value: int, parts: Mask, tries: float = 1.0) -> Match:
        """Compare a value with the best of so many `tries`, wherever both occur."""
        shared = self.shared(value, parts)
        if self.people[value, shared].sum() <= LEAST_SHARED * self.sizes[value]:
            return Match(parts, math.inf, 1.0)
        own = self.counts[value, shared]
        summands = self.counts[parts][:, shared]
        total = summands.sum(axis=0)
        own_people = self.people[value, shared]
        parts_people = self.people[parts][:, shared]

        slack = _rounding_slack(own, own_people, summands, parts_people)
        distance = np.abs(own - total)
        misses = np.where(distance > slack, distance / np.maximum(own, total).clip(1), 0.0)
        miss = _typical_worst(misses.max(axis=1), own_people)

        chance = tries * _chance_of_size(own_people.sum(), parts_people.sum(axis=1))
        chance *= _chance_of_shape(own, own_people.sum(), summands, parts_people.sum(axis=1))
        return Match(parts, miss, chance)

    def is_far_off(self, value: int, parts: Mask) -> bool:
        """A quick look at the people alone, which rules out most sets of parts."""
        distance = np.abs(self.people[value] - self.people[parts].sum(axis=0)).sum()
        return bool(distance > FAR_OFF * self.sizes[value])

    def needs_every_part(self, value: int, parts: Mask) -> bool:
        """Whether the sum fits far better than its largest part does, unlike men beside women."""
        shared = self.shared(value, parts)
        own = self.people[value, shared]
        summands = self.people[parts][:, shared]
        largest = summands[summands.sum(axis=1).argmax()]
        distance_from_sum = np.abs(own - summands.sum(axis=0)).sum()
        return bool(2 * distance_from_sum < np.abs(own - largest).sum())

    def likely_parts(self, value: int, pool: Mask) -> Iterator[tuple[Mask, float]]:
        """Subsets of the `pool` that may add up to the value, each with the tries that it took."""
        places = np.flatnonzero(pool)
        if len(places) < 2:
            return
        yield from self._runs(value, places)
        if len(places) <= MOST_PARTS_TRIED_IN_FULL:
            # Row i holds the binary digits of i, so the rows are all the subsets.
            subsets = (np.arange(2 ** len(places))[:, None] >> np.arange(len(places))) & 1
            subsets = subsets[subsets.sum(axis=1) > 1]
            best = self._nearest(value, subsets @ self._margins[places])
            if best is not None:
                yield self._mask(places[subsets[best] > 0]), 2.0 ** len(places)

    def fitted_parts(self, value: int, pool: Mask) -> Iterator[tuple[Mask, float]]:
        """With more counts than parts, least squares gives each part a weight near 0 or 1."""
        excess = (self.people - self.people[value]).clip(min=0).sum(axis=1)
        places = np.flatnonzero(pool & (excess <= NEAR * self.sizes))  # A part fits in its total.
        if len(places) <= MOST_PARTS_TRIED_IN_FULL:
            return
        equations = np.nan_to_num(self.counts.reshape(len(self.counts), -1))
        largest = np.argsort(-equations[value], kind="stable")[:MOST_EQUATIONS]
        if len(places) < len(largest):
            summands = equations[places][:, largest].T
            weights = np.linalg.lstsq(summands, equations[value, largest], rcond=None)[0]
            if np.count_nonzero(weights > 0.5) > 1:
                yield self._mask(places[weights > 0.5]), 2.0 ** len(places)

    def runs_as_large_as(self, value: int, pool: Mask) -> Iterator[Mask]:
        """Each run of neighbouring values whose margins are near this one's, from the top down."""
        places = np.flatnonzero(pool)
        starts, stops, sums = self._runs_around(self.sizes[value], places)
        for run in np.argsort(starts, kind="stable"):
            if stops[run] - starts[run] > 1 and self._nearest(value, sums[[run]]) is not None:
                yield self._mask(places[starts[run] : stops[run]])

    def equal_runs(self, pool: Mask) -> list[list[int]]:
        """Runs that follow each other from the top, with exactly the same people and flags."""
        places = np.flatnonzero(pool)
        sizes = self.sizes[places]
        # Round or equal numbers add up alike by design, and small ones by chance.
        if _divisor(sizes) > 1 or len(np.unique(sizes)) < len(sizes):
            return []
        people = sizes.cumsum()
        # Withheld counts can make the margins 0, but the people always rise, so each search ends.
        sums = np.column_stack([people, self._margins[places].cumsum(axis=0)])
        for length in range(2, min(MOST_PARTS_TRIED_IN_FULL, len(places) - 2) + 1):
            if not sums[length - 1].any():  # All withheld, and every multiple of 0 would match.
                continue
            stops = [length]
            while True:
                ends_a_run = (sums == sums[length - 1] * (len(stops) + 1)).all(axis=1)
                if not ends_a_run.any():
                    break
                stops.append(int(ends_a_run.argmax()) + 1)
            covers_most = people[stops[-1] - 1] > people[-1] / 2
            if len(stops) > 1 and covers_most and people[length - 1] >= FEWEST_IN_A_BREAKDOWN:
                return [places[start:stop].tolist() for start, stop in pairwise([0, *stops])]
        return []

    def _runs_around(self, people: float, places: Positions) -> tuple[Positions, Positions, Floats]:
        """From each start, the run that just reaches so many people, and the one just short of it.

        Gives their starts, their stops and their margins.
        """
        sums_before = np.pad(self._margins[places].cumsum(axis=0), ((1, 0), (0, 0)))
        people_before = np.pad(self.sizes[places].cumsum(), (1, 0))
        reaching = np.searchsorted(people_before, people_before[:-1] + people)
        starts = np.tile(np.arange(len(places)), 2)
        stops = np.concatenate([reaching, reaching - 1]).clip(max=len(places))
        return starts, stops, sums_before[stops] - sums_before[starts]

    def _runs(self, value: int, places: Positions) -> Iterator[tuple[Mask, float]]:
        """A report lists a total's parts together, and mostly next to it."""
        starts, stops, sums = self._runs_around(self.sizes[value], places)
        is_run = stops - starts > 1
        own_place = np.searchsorted(places, value)
        is_adjacent = (starts == own_place) | (stops == own_place)
        for kept, tries in ((is_run & is_adjacent, 2), (is_run & ~is_adjacent, len(places))):
            best = self._nearest(value, sums[kept])
            if best is not None:
                run = places[starts[kept][best] : stops[kept][best]]
                # Runs of more and smaller parts end closer together.
                yield self._mask(run), tries * len(run)

    def _nearest(self, value: int, sums: Floats) -> int | None:
        """The row of `sums` that is nearest to the value's margins, if any is worth a look."""
        own = self._margins[value]
        leeway = NEAR * own + USUAL_ROUNDING * math.sqrt(self.people.shape[1])
        distances = np.abs(sums - own) / leeway
        is_near = (distances <= 1).all(axis=1)
        if not is_near.any():
            return None
        return int(np.where(is_near, distances.sum(axis=1), np.inf).argmin())

    def _mask(self, places: Positions) -> Mask:
        mask = np.zeros(len(self.counts), bool)
        mask[places] = True
        return mask


def _rounding_slack(
    own: Floats, own_people: Floats, summands: Floats, parts_people: Floats
) -> Floats:
    """How far rounding could have moved each count from its sum: half a unit for each term.

    The total gets a whole unit, since its unflagged may be the difference of two rounded counts.
    """
    parts_unit = _rounding_unit(summands, parts_people)
    own_unit = _rounding_unit(own, own_people)
    # Beside a rounded total, some parts may be rounded totals over another column.
    term_unit = max(parts_unit, min(own_unit, USUAL_ROUNDING))
    slack = np.full(own.shape, own_unit + len(summands) * term_unit / 2)
    if not parts_unit:
        # Exact parts may stand beside totals that are each rounded to a few digits.
        for unit in (10, 100, 1000, 10_000):
            is_multiple = (own % unit == 0) & (own >= 10 * unit)
            slack = np.where(is_multiple, np.maximum(slack, unit / 2), slack)
    return slack


def _rounding_unit(counts: Floats, people: Floats) -> int:
    """What the counts seem to be rounded to, or 0 if they are exact."""

    def unit_of(numbers: Floats) -> int:
        divisor = _divisor(numbers)
        return next((unit for unit in ROUNDING_UNITS if divisor % unit == 0), 0)

    unit = unit_of(counts)
    # 2,000 people with 100 flags are an example's round numbers, and were not rounded to hundreds.
    return unit if unit == unit_of(people) else min(unit, USUAL_ROUNDING)


def _divisor(numbers: Floats) -> int:
    """The greatest common divisor, which is the step in which such numbers come."""
    return max(1, int(np.gcd.reduce(np.nan_to_num(numbers).astype(np.int64), axis=None)))


def _typical_worst(misses: Floats, people: Floats) -> float:
    """The worst miss, once the combinations of `MOST_PEOPLE_OFF` are set aside."""
    worst_first = np.argsort(-misses)
    excused = people[worst_first].cumsum() <= MOST_PEOPLE_OFF * people.sum()
    return float(misses[worst_first][~excused][0])


def _chance_of_size(own_people: float, parts_people: Floats) -> float:
    """The chance of coming so close in people, if any size up to its own were as likely."""
    step = _divisor(np.append(parts_people, own_people))
    return min(1.0, (2 * abs(own_people - parts_people.sum()) + step) / own_people)


def _chance_of_shape(own: Floats, own_people: float, summands: Floats, parts: Floats) -> float:
    """The chance that its people also spread over flags and combinations as the sum's do.

    The yardstick is how much the parts differ among themselves. Where all are flagged alike, as in
    an example of fair flags, a match in flags is no evidence.
    """
    summands = summands[parts > 0]
    parts = parts[parts > 0]
    shapes = summands / parts[:, None, None]
    sums_shape = summands.sum(axis=0) / parts.sum()
    variance = np.average((shapes - sums_shape) ** 2, axis=0, weights=parts) * own_people**2
    # Counts come in steps, so a closer match than half a step says nothing more.
    half_steps = np.array([_divisor(measure) / 2 for measure in summands.T])
    distance = np.maximum(np.abs(own - own_people * sums_shape), half_steps)
    varies = variance > 1
    if not varies.any():
        return 1.0
    ratio = min(1.0, float(np.sum(distance[varies] ** 2) / np.sum(variance[varies])))
    # Satterthwaite's degrees of freedom, since one large combination may outweigh all the rest. Its
    # measures move together, and count once.
    by_combination = np.where(varies, variance, 0).sum(axis=1)
    degrees = by_combination.sum() ** 2 / np.sum(by_combination**2)
    # Chernoff's bound on the lower tail of F with those degrees on both sides.
    return float((4 * ratio / (1 + ratio) ** 2) ** (degrees / 2))
