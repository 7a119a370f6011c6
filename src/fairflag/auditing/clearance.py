"""Work out which groups and pairs are shown to lie within the tolerance, and what could hide.

All must pass together, so this is an intersection-union test. It needs no allowance for their
number, and each gets a one-sided bound at the stated confidence.
"""

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.estimates import Clearance, Estimate
from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Compare, Measurer
from fairflag.auditing.ratios import Scale, exceeds
from fairflag.auditing.space import LARGE_SHARE, PAIRS, SearchSpace
from fairflag.cells import Cells
from fairflag.search.groups.contrasts import Contrasts
from fairflag.search.groups.pairs import MOST_VALUES, pair_up

MOST_VALUES_CLEARED = 1000
"""An attribute with more assessable values has too many pairs to check, and is never cleared."""
_MOST_LISTED = 5


class Clearing:
    """Which `slots` and `attributes` are cleared, and how many `more_people` the others need."""

    def __init__(self, measurer: Measurer) -> None:
        space, cells = measurer.space, measurer.space.cells
        required, owner = _required(space), space.layout.attribute_of
        compare = partial(space.contrast, required, strata=cells.strata)
        family = space.family[required]
        together = np.where(family > 0, (family > 0).sum(), 1)
        groups = _Bounds(measurer, compare, space.contrasts[required], family, together)
        singles = space.conditions[required[family == 0], 0]
        # The factor by which each attribute's people must grow, which is 1 once it is cleared.
        sizes = np.array(list(map(len, space.assessable)))
        growth = np.where((sizes > 1) & (sizes <= MOST_VALUES_CLEARED), 1, np.inf)
        np.maximum.at(growth, owner[singles], groups.growth[: len(singles)])

        # Pairs that the search left out matter only to an attribute whose every value passed.
        most = np.where(growth == 1, MOST_VALUES_CLEARED, MOST_VALUES)
        slots = np.concatenate(list(map(pair_up, space.assessable, most)))
        slots = slots[space.pair_family(slots) == PAIRS]
        compare_pairs = partial(space.margins.contrast, slots)
        contrasts = compare_pairs(cells.rows, cells.flagged)
        together = np.bincount(owner[slots[:, 0]])[owner[slots[:, 0]]]
        pairs = _Bounds(measurer, compare_pairs, contrasts, PAIRS, together)
        np.maximum.at(growth, owner[slots[:, 0]], pairs.growth)

        self.attributes, self.more_people = growth == 1, [_more_people(cells, g) for g in growth]
        self.slots = np.isin(range(len(owner)), singles[groups.growth[: len(singles)] == 1])
        self.slots[slots[(pairs.growth > 1) & space.is_comparable(contrasts)]] = False
        self.is_complete = groups.growth.max(initial=growth.max()) == 1
        highest, worst = np.hstack([groups.highest, pairs.highest]), [groups.worst, pairs.worst]
        self.summary = Clearance(
            groups=len(required),
            cleared=int((groups.growth == 1).sum()),
            pairs=len(slots),
            pairs_cleared=int((pairs.growth == 1).sum()),
            largest_ratio=float(highest.max()) if highest.size else None,
            not_cleared=_examples(measurer, required, slots, np.hstack(worst)),
            no_comparison=int(np.isnan(space.scale.ratios(space.contrasts[required])).sum()),
            always_flagged=int(cells.rows @ _in_strata_without(cells, cells.rows - cells.flagged)),
            above_per_row=int(exceeds(groups.per_row, measurer.tolerance).any(axis=0).sum()),
            more_people=_more_people(cells, groups.growth.max(initial=growth.max())),
        )


class _Bounds:
    """How high comparisons could be, and in row 1 their inverses. Each clears with its `peers`."""

    def __init__(
        self, measurer: Measurer, compare: Compare, contrasts: Contrasts, family: Any, peers: Counts
    ) -> None:
        space, cells, scale = measurer.space, measurer.space.cells, measurer.space.scale
        z, tolerance = NormalDist().inv_cdf(measurer.null.confidence), measurer.tolerance
        bound = partial(scale.judged_bound, critical=z**2 / 2, upper=True)
        bounds = [_both_ways(bound, contrasts)]
        bounds[0][:, ~space.is_comparable(contrasts)] = np.inf
        seen = _both_ways(scale.judged, contrasts)
        # Strata without discretion pull one side's ratio towards 1, and add no variance.
        mixed = ~_in_strata_without(cells, cells.flagged)
        mixed &= ~_in_strata_without(cells, cells.rows - cells.flagged)
        if not mixed.all():
            rest = compare(cells.rows * mixed, cells.flagged * mixed)
            bounds.append(_both_ways(bound, rest))
            seen = _both_ways(scale.judged, rest)
        # Rates near 0 in one stratum and near 1 in another pool to mild ratios on both sides. The
        # odds ratio does not, and in each stratum it is the product of the two.
        if cells.strata.any():
            odds = partial(Scale(odds=True).highest, critical=z**2 / 2)
            bounds.append(np.sqrt(_both_ways(odds, contrasts)))
        self.highest, self.per_row = np.max(bounds, axis=0), np.zeros_like(seen)
        if cells.records:
            self.per_row = _both_ways(scale.judged, compare(cells.records.rows, cells.records.hits))
        self.worst = np.fmax(self.highest, self.per_row)

        # To clear four times in five takes room for z standard errors, and for the largest chance
        # deviation of those that must clear together. Rates count as even unless significant.
        errors = z + np.sqrt(2 * np.log1p(peers))
        significant = contrasts.scores > measurer.null.critical[family]
        room = np.log(tolerance) - np.log(np.where(significant, seen.max(axis=0), 1))
        rate = cells.flagged.sum() / cells.rows.sum()
        variance = (1 if scale.odds else max(rate, 1 - rate) ** 2) / (rate * (1 - rate))
        with np.errstate(divide="ignore", invalid="ignore"):
            needed = np.fmax((errors / np.fmax(room, 0)) ** 2 * variance / contrasts.weight, 1.5)
        failed = [exceeds(ratios, tolerance).any(axis=0) for ratios in (self.highest, self.per_row)]
        self.growth = np.select(failed, [needed, np.inf], 1)


def _both_ways(measure: Callable[[Contrasts], Floats], contrasts: Contrasts) -> Floats:
    return np.array([measure(contrasts), measure(contrasts.swapped())])


def _required(space: SearchSpace) -> Counts:
    inside, outside = space.contrasts.inside, space.contrasts.outside
    large = inside.rows >= LARGE_SHARE * (inside.rows + outside.rows) - 1e-9
    own, rest = (space.cells.design.population(s.rows, s.flagged) for s in (inside, outside))
    large |= own >= LARGE_SHARE * (own + rest) - 1e-9
    return np.flatnonzero((large | (space.family == 0)) & space.is_large_enough(space.contrasts))


def _in_strata_without(cells: Cells, counts: Counts) -> Mask:
    """The cells of the strata where `counts` are all 0. Those do not sway an odds ratio."""
    empty = np.bincount(cells.strata, counts) == 0
    return np.asarray(empty[cells.strata] & cells.design.has_rates)


def _more_people(cells: Cells, growth: float) -> int | None:
    return int(float(f"{(growth - 1) * cells.rows.sum():.2g}")) if 1 < growth < np.inf else None


def _examples(
    measurer: Measurer, groups: Counts, pairs: Counts, worst: Floats
) -> tuple[Estimate, ...]:
    """A few distinct comparisons that were not cleared. The worst comes first.

    After it, groups come before pairs and complements, whose wider intervals would fill the list.
    """
    space, failed = measurer.space, exceeds(worst, measurer.tolerance)
    sides, places = np.nonzero(failed)
    sides ^= space.cells.design.lower_is_worse
    kinds = np.where(places < len(groups), 2 * sides, 1)
    order = np.argsort(-worst[failed], kind="stable")
    order[1:] = order[1:][np.argsort(kinds[order[1:]], kind="stable")]
    listed: dict[tuple[bytes, int], Group] = {}
    for place, side in zip(places[order], sides[order], strict=True):
        if place < len(groups):
            group = Group.of(space.layout, space.conditions[groups[place]], side)
        else:
            group = Group.pair(space.layout, *np.roll(pairs[place - len(groups)], side))
        listed.setdefault((group.holds.tobytes(), group.against), group)
        if len(listed) == _MOST_LISTED:
            break
    examples = list(listed.values())
    return tuple(measurer.estimates(examples, list(map(space.family_of, examples))))
