"""Work out which groups, pairs and attributes are shown to lie within the tolerance."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.bounds import CLEARED, Bounds, in_strata_all_flagged
from fairflag.auditing.estimates import Clearance, Estimate, ScorecardLine
from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.space import PAIRS, SINGLE, SearchSpace
from fairflag.auditing.strata import StratumGap
from fairflag.auditing.unrecorded import MOST_UNRECORDED, unrecorded_shares
from fairflag.cells import Cells
from fairflag.designs.evidence import exceeds
from fairflag.search.groups.pairs import MOST_VALUES_PAIRED, pair_up

LARGE_SHARE = 0.05
"""A group that holds this share of people must be cleared for `within_tolerance`."""
MOST_VALUES_CLEARED = 1000
"""An attribute with more assessable values has too many pairs to check, and is never cleared."""
_MOST_LISTED = 5


class Clearing:
    """What is cleared, among the comparisons that a pass requires.

    Attributes
    ----------
    slots, attributes
        Whether each value, and each attribute, is cleared.
    more_people
        For each attribute, about how many more people would clear it.
    is_uneven, unrecorded_shares
        For each attribute, whether its gaps vary too much between strata, and the share of people
        for whom it is not recorded. Either can keep it from being cleared.
    is_complete
        Everything is cleared.
    """

    def __init__(self, measurer: Measurer) -> None:
        self._measurer = measurer
        space = measurer.space
        attribute_of = space.layout.attribute_of

        self._groups = _required_groups(space)
        family = space.groups.family[self._groups]
        is_single = family == SINGLE
        peers = np.where(is_single, 1, np.sum(~is_single))
        self._on_groups = Bounds(measurer, space.groups.comparisons(self._groups), family, peers)
        singles = space.groups.conditions[self._groups[is_single], 0]

        # The factor by which the table must grow for each attribute to clear.
        values = space.values.assessable_counts
        growth = np.where((values > 1) & (values <= MOST_VALUES_CLEARED), CLEARED, np.inf)
        np.maximum.at(growth, attribute_of[singles], self._on_groups.growth[is_single])

        self._pairs = _required_pairs(space, growth)
        pairs_attributes = attribute_of[self._pairs[:, 0]]
        peers = np.bincount(pairs_attributes)[pairs_attributes]
        self._on_pairs = Bounds(measurer, space.values.comparisons(self._pairs), PAIRS, peers)
        np.maximum.at(growth, pairs_attributes, self._on_pairs.growth)

        self.unrecorded_shares = unrecorded_shares(space)
        is_poorly_recorded = self.unrecorded_shares > MOST_UNRECORDED + 1e-12
        growth[is_poorly_recorded] = np.inf

        self.is_uneven = np.zeros(len(growth), np.bool_)
        self.is_uneven[attribute_of[singles[self._on_groups.strata.is_uneven[is_single]]]] = True
        self.is_uneven[pairs_attributes[self._on_pairs.strata.is_uneven]] = True

        self.attributes = growth == CLEARED
        self.more_people = [planning_figure(space.cells, factor) for factor in growth]
        self.slots = np.zeros(len(space.values), np.bool_)
        self.slots[singles] = self._on_groups.is_cleared[is_single]
        failed_pairs = ~self._on_pairs.is_cleared & space.is_comparable(self._on_pairs.evidence)
        self.slots[self._pairs[failed_pairs]] = False
        self.slots[is_poorly_recorded[attribute_of]] = False
        self._growth = self._on_groups.growth.max(initial=growth.max())
        self.is_complete = bool(self._growth == CLEARED)

    def stratum_gaps(self) -> Iterator[tuple[Group, StratumGap]]:
        """Each gap inside one stratum, with its comparison turned to the burdened side."""
        lower_is_worse = self._measurer.space.cells.design.lower_is_worse
        for first, bounds in ((0, self._on_groups), (len(self._groups), self._on_pairs)):
            for gap in bounds.strata.gaps:
                yield self._group_at(first + gap.comparison, gap.is_lower != lower_is_worse), gap

    def summary(self, lines: Sequence[ScorecardLine]) -> Clearance:
        cells = self._measurer.space.cells
        tolerance = self._measurer.tolerance
        looks_too_wide = any(line.gap and line.gap.is_above(tolerance) for line in lines)
        highest = np.hstack([self._on_groups.highest, self._on_pairs.highest])
        return Clearance(
            groups=len(self._groups),
            cleared=int(self._on_groups.is_cleared.sum()),
            pairs=len(self._pairs),
            pairs_cleared=int(self._on_pairs.is_cleared.sum()),
            largest_ratio=float(highest.max()) if highest.size else None,
            not_cleared=self._examples(),
            no_comparison=int(np.isnan(self._on_groups.evidence.ratios).sum()),
            always_flagged=int(cells.rows[in_strata_all_flagged(cells)].sum()),
            above_per_row=int(self._on_groups.is_above_per_row.sum()),
            more_people=None if looks_too_wide else planning_figure(cells, self._growth),
            uneven=int(
                self._on_groups.strata.is_uneven.sum() + self._on_pairs.strata.is_uneven.sum()
            ),
        )

    def _examples(self) -> tuple[Estimate, ...]:
        """A few distinct comparisons that were not cleared. The worst comes first.

        After it, groups come before pairs and complements, whose wider ranges would fill the list.
        """
        measurer = self._measurer
        worst = np.hstack([self._on_groups.worst, self._on_pairs.worst])
        failed = exceeds(worst, measurer.tolerance)
        rows, places = np.nonzero(failed)
        # Row 1 has the inverses. There it is the other side that could be burdened.
        is_turned = (rows == 1) != measurer.space.cells.design.lower_is_worse
        is_pair = places >= len(self._groups)
        precedence = np.select([is_pair, is_turned], [1, 2], 0)
        order = np.argsort(-worst[failed], kind="stable")
        after_first = order[1:]
        order[1:] = after_first[np.argsort(precedence[after_first], kind="stable")]

        distinct: dict[tuple[bytes, int], Group] = {}
        for index in order:
            group = self._group_at(places[index], is_turned[index])
            distinct.setdefault((group.holds.tobytes(), group.against), group)
            if len(distinct) == _MOST_LISTED:
                break
        return tuple(measurer.estimates(list(distinct.values())))

    def _group_at(self, place: int, is_turned: bool) -> Group:
        """One of the required groups and then pairs, or its other side."""
        space = self._measurer.space
        if place < len(self._groups):
            return Group.of(space.layout, space.groups.conditions[self._groups[place]], is_turned)
        first, second = self._pairs[place - len(self._groups)]
        if is_turned:
            return Group.pair(space.layout, second, first)
        return Group.pair(space.layout, first, second)


def planning_figure(cells: Cells, growth: float) -> int | None:
    """The people to add for the table to grow by this factor, if that makes sense."""
    if not (CLEARED < growth < np.inf and cells.design.gains_from_more_people):
        return None
    return int(float(f"{(growth - 1) * cells.rows.sum():.2g}"))  # It is good to two digits at most.


def _required_groups(space: SearchSpace) -> Counts:
    """The single values, and the large groups of two or three."""
    inside = space.screened.inside
    outside = space.screened.outside
    population = space.cells.design.population
    # Beside a sample, a group may be a large part of the rows or of the population.
    is_large = _is_large(inside.rows, outside.rows) | _is_large(
        population(inside.rows, inside.flagged), population(outside.rows, outside.flagged)
    )
    is_single = space.groups.family == SINGLE
    return np.flatnonzero((is_large | is_single) & space.is_large_enough(space.screened))


def _is_large(people: Floats, others: Floats) -> Mask:
    return people >= LARGE_SHARE * (people + others) - 1e-9  # Exactly 5% counts.


def _required_pairs(space: SearchSpace, growth: Floats) -> Counts:
    """Pairs that the search left out matter only to an attribute whose every value passed."""
    most_values = np.where(growth == CLEARED, MOST_VALUES_CLEARED, MOST_VALUES_PAIRED)
    pairs = np.concatenate(list(map(pair_up, space.values.assessable, most_values)))
    return np.asarray(pairs[space.pair_family(pairs) == PAIRS])
