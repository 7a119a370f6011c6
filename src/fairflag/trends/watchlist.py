"""The comparisons that a trend watches, and the share of the error rate that each may spend.

No share depends on the flags. So an audit may pick any of them, and the alarm still holds.
"""

import math
from itertools import pairwise

import numpy as np

from fairflag.arrays import Counts, Floats, Integers, Mask
from fairflag.auditing.groups import Group
from fairflag.auditing.space import FREE, PAIRS, SINGLE, SearchSpace
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import Contrasts
from fairflag.trends.timeline import GapSeries, Timeline

# In the order of the audit's families. Single values and their pairs matter most, and are fewest.
FAMILY_SHARES = np.array([0.35, 0.15, 0.05, 0.1, 0.35])
# Each costs a pass over the cells in every period, and smaller ones are too thin to follow.
MOST_INTERSECTIONS = 1_000
# Over all the boxes that there are, the terms in `_box_share` add up to less than this.
_SUM_OVER_BOXES = 2


class Watchlist:
    """The audit's `leading` groups, then every value, the largest intersections and every pair.

    Attributes
    ----------
    evidence
        The design's evidence on each comparison in each period, which `by_comparison` lays out.
    is_recorded
        By comparison and period, whether none of its attributes has a lapse in recording.
    sums
        Its `Contrasts.sums` likewise, or 0 in a lapse. Adding them up pools periods quickly.
    duplicate_of
        For each comparison, the first that has the same two sides: F is also F against M.
    shares
        Each comparison's part of the error rate. They add up to at most 1.
    """

    def __init__(self, timeline: Timeline, leading: list[Group], lapses: Mask) -> None:
        self.timeline = timeline
        self.space = space = timeline.space
        self.leading = leading
        self._enumerated = _largest_groups(space)

        watched = [
            space.listed(leading),
            space.groups.comparisons(self._enumerated),
            space.values.comparisons(space.values.pairs),
        ]
        self.evidence = Evidence.join(
            [space.examine(each, tally) for tally in timeline.tallies() for each in watched]
        )
        sums = self.by_comparison(self.evidence.contrasts.sums)
        self.duplicate_of = _find_duplicates(sums)
        self.is_recorded: Mask = ~(self._attributes_named() @ lapses)
        self.sums = np.where(self.is_recorded[:, :, None], sums, 0)

        choices = _choices_of_range(space)
        self.shares = np.concatenate(
            [
                [_box_share(space, group, choices) for group in leading],
                _conjunction_shares(space, self._enumerated, choices),
                _pair_shares(space, choices),
            ]
        )

    def __len__(self) -> int:
        return len(self.sums)

    def by_comparison(self, figures: Floats) -> Floats:
        """Lay out what `evidence` gives, with a row for each comparison and a column per period."""
        return figures.reshape(len(self.timeline), -1, *figures.shape[1:]).swapaxes(0, 1)

    def with_duplicates(self, shares: Floats) -> Floats:
        """Each comparison's share, together with those of its other names."""
        return np.asarray(np.bincount(self.duplicate_of, shares), float)[self.duplicate_of]

    def pooled(self, periods: Mask) -> Evidence:
        """Each comparison over the periods marked in its row, as if people were independent.

        That is quick, and picks candidates. Only `GapSeries.during` is right for every design.
        """
        sums = np.einsum("cp,cps->cs", periods, self.sums)
        return Evidence(Contrasts(sums), self.evidence.odds)

    def group(self, index: int, turned: bool = False) -> Group:
        """A comparison as a group, which is its other side if `turned`."""
        space = self.space
        first_pair = len(self.leading) + len(self._enumerated)
        if index < len(self.leading):
            group = self.leading[index]
        elif index < first_pair:
            enumerated = self._enumerated[index - len(self.leading)]
            group = Group.of(space.layout, space.groups.conditions[enumerated])
        else:
            slot, against = space.values.pairs[index - first_pair]
            group = Group.pair(space.layout, slot, against)
        return _other_side(group) if turned else group

    def series(self, index: int, turned: bool = False) -> GapSeries:
        """Follow one comparison, from its other side if `turned`."""
        by_period = self.evidence[index :: len(self)]
        if turned:
            by_period = by_period.swapped()
        return GapSeries(
            self.timeline, self.group(index, turned), by_period, self.is_recorded[index]
        )

    def _attributes_named(self) -> Mask:
        """For each comparison, which attributes it has a condition on."""
        space = self.space
        attributes = np.arange(len(space.cells.attributes))
        attribute_of = np.append(space.layout.attribute_of, -1)  # Slot -1 is no condition.
        named = [np.isin(attributes, group.named)[None] for group in self.leading]
        for slots in (space.groups.conditions[self._enumerated], space.values.pairs):
            named.append((attribute_of[slots][:, :, None] == attributes).any(axis=1))
        return np.concatenate(named)


def _other_side(group: Group) -> Group:
    if not group.is_pair:
        return group.opposite().simplest()
    in_attribute = group.layout.attribute_of == group.named[0]
    [slot] = np.flatnonzero(group.mask & in_attribute)
    return Group.pair(group.layout, group.against, int(slot))


def _largest_groups(space: SearchSpace) -> Counts:
    """Of the audit's enumerated groups, the single values and the largest intersections."""
    smaller_side = np.minimum(space.screened.inside.rows, space.screened.outside.rows)
    is_intersection = space.groups.family != SINGLE
    ranked = np.lexsort((-smaller_side, is_intersection))
    chosen = ranked[: space.groups.span(SINGLE).stop + MOST_INTERSECTIONS]
    return np.sort(chosen[smaller_side[chosen] >= space.min_group])


def _find_duplicates(sums: Floats) -> Integers:
    """Fingerprint the counts to find identical comparisons, whichever way round they face.

    Random weights keep periods apart, and an irrational factor keeps flags apart from people.
    """
    weights = np.random.default_rng(0).random((sums.shape[1], 1))
    weighted = Contrasts((sums * weights).sum(axis=1))
    sides = [side.rows + math.pi * side.flagged for side in (weighted.inside, weighted.outside)]
    fingerprints = np.sort(sides, axis=0)
    _, firsts, kinds = np.unique(fingerprints, return_index=True, return_inverse=True, axis=1)
    return np.asarray(firsts[kinds])


def _choices_of_range(space: SearchSpace) -> Floats:
    """For each slot, the number of ranges from which the flags chose it. It is 1 for most.

    A range that the flags chose shares its part of the error rate with all the others.
    """
    choices = []
    for attribute, grouping in zip(space.cells.attributes, space.cells.groupings, strict=True):
        places_tried = [1, *(grouping.splits.get(cut, 1) for cut in grouping.cuts), 1]
        ranges_tried = [lower * upper for lower, upper in pairwise(places_tried)]
        by_value = dict(zip(grouping.attribute.values, ranges_tried, strict=False))
        choices += [by_value.get(value, 1) for value in attribute.values]
    return np.array(choices, float)


def _conjunction_shares(space: SearchSpace, groups: Counts, choices: Floats) -> Floats:
    """A family's share is divided evenly among sets of attributes, and then among their values."""
    attributes = len(space.cells.attributes)
    attribute_sets = np.array([math.comb(attributes, family + 1) for family in range(FREE)])
    alternatives = space.cells.sizes[space.layout.attribute_of] * choices
    alternatives = np.append(alternatives, 1.0)  # Slot -1 is no condition.

    family = space.groups.family[groups]
    value_sets = alternatives[space.groups.conditions[groups]].prod(axis=1)
    return np.asarray(FAMILY_SHARES[family] / attribute_sets[family] / value_sets)


def _pair_shares(space: SearchSpace, choices: Floats) -> Floats:
    """The pairs' share is divided evenly among attributes, and then among their pairs."""
    pairs = space.values.pairs
    values = space.cells.sizes[space.layout.attribute_of[pairs[:, 0]]].astype(np.float64)
    possible_pairs = values * (values - 1) / 2
    per_attribute = FAMILY_SHARES[PAIRS] / len(space.cells.attributes)
    return np.asarray(per_attribute / possible_pairs / choices[pairs].prod(axis=1))


def _box_share(space: SearchSpace, group: Group, choices: Floats) -> float:
    """Any box may be an audit's finding, so one that takes more words to describe gets less."""
    if group.is_pair:  # It has a share among the pairs.
        return 0.0
    named_slots = group.mask & np.isin(space.layout.attribute_of, group.named)
    attribute_lists = len(space.cells.attributes) ** len(group.named)
    prior = math.exp(-group.price(space.values.ordered)) / attribute_lists
    return float(FAMILY_SHARES[FREE] / _SUM_OVER_BOXES * (prior / choices[named_slots].prod()))
