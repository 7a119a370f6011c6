"""Work out which groups are shown to lie within the tolerance, and what could still hide."""

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.estimates import Clearance
from fairflag.auditing.groups import Group
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.ratios import Scale, exceeds
from fairflag.auditing.space import LARGE_SHARE, SearchSpace
from fairflag.cells import Cells
from fairflag.search.groups.contrasts import Contrasts

_MOST_LISTED = 5


def clear(measurer: Measurer) -> tuple[Clearance, Mask]:
    """Try to clear every group that the verdict needs. Also mark the slots that were cleared."""
    space, scale = measurer.space, Scale.judged(measurer.space.cells)
    groups = _required(space)
    contrasts, critical = space.contrasts[groups], measurer.null.critical[space.family[groups]]
    # Row 0 is each group, and row 1 is everyone else.
    highest = _highest(scale, contrasts, critical)
    if space.cells.strata.any():
        highest = np.maximum(highest, _highest_in_strata(space, groups, critical))
    per_row = _ratios_per_row(space, groups)
    worst = np.fmax(highest, per_row)
    failed = exceeds(worst, measurer.tolerance)
    cleared = ~failed.any(axis=0)

    clearance = Clearance(
        groups=len(groups),
        cleared=int(cleared.sum()),
        largest_ratio=float(highest.max()) if len(groups) else None,
        not_cleared=tuple(measurer.estimates(*_examples(space, groups, worst, failed))),
        no_comparison=int(np.isnan(scale.ratios(contrasts)).sum()),
        always_flagged=int(space.cells.rows @ _saturated(space.cells, scale)),
        above_per_row=int(exceeds(per_row, measurer.tolerance).any(axis=0).sum()),
    )
    slots = np.zeros(space.layout.offsets[-1], np.bool_)
    slots[space.conditions[groups[cleared & (space.family[groups] == 0)], 0]] = True
    return clearance, slots


def _required(space: SearchSpace) -> Counts:
    inside, outside = space.contrasts.inside, space.contrasts.outside
    large = inside.rows >= LARGE_SHARE * (inside.rows + outside.rows) - 1e-9
    own, rest = (space.cells.design.population(s.rows, s.flagged) for s in (inside, outside))
    large |= own >= LARGE_SHARE * (own + rest) - 1e-9
    return np.flatnonzero((large | (space.family == 0)) & space.is_large_enough(space.contrasts))


def _both_sides(contrasts: Contrasts) -> tuple[Contrasts, Contrasts]:
    return contrasts, contrasts.swapped()


def _highest(scale: Scale, contrasts: Contrasts, critical: Floats) -> Floats:
    return np.array([scale.highest(side, critical) for side in _both_sides(contrasts)])


def _highest_in_strata(space: SearchSpace, groups: Counts, critical: Floats) -> Floats:
    """Stricter bounds, for the ways in which pooling strata can give false comfort."""
    cells, scale, contrasts = space.cells, Scale.judged(space.cells), space.contrasts[groups]
    compared = np.minimum(contrasts.inside.compared_rows, contrasts.outside.compared_rows)
    bounds = [np.where(compared < space.min_group, np.inf, np.zeros((2, 1)))]
    if cells.design.words.among:
        # The rate among the people whom a group is compared with may lie across one half.
        rates, inverse = (_highest(s, contrasts, critical) for s in (Scale.RATES, Scale.COMPLEMENT))
        bounds.append(np.where(contrasts.rate > 0.5, inverse, rates))
    if (saturated := _saturated(cells, scale)).any():
        rest = space.contrast(
            groups, cells.rows * ~saturated, cells.flagged * ~saturated, cells.strata
        )
        bounds.append(_highest(scale, rest, critical))
    return np.asarray(np.max(bounds, axis=0))


def _saturated(cells: Cells, scale: Scale) -> Mask:
    """The cells of strata with no discretion, which pull every ratio to 1 and add no variance."""
    exceptions = cells.flagged if scale is Scale.COMPLEMENT else cells.rows - cells.flagged
    saturated = np.bincount(cells.strata, exceptions) == 0
    return np.asarray(saturated[cells.strata] & (scale is not Scale.ODDS))


def _ratios_per_row(space: SearchSpace, groups: Counts) -> Floats:
    if (records := space.cells.records) is None:
        return np.full((2, len(groups)), np.nan)
    contrasts = space.contrast(groups, records.rows, records.hits, space.cells.strata)
    return np.array([Scale.RATES.ratios(side) for side in _both_sides(contrasts)])


def _examples(
    space: SearchSpace, groups: Counts, worst: Floats, failed: Mask
) -> tuple[list[Group], list[int]]:
    """A few distinct groups that were not cleared, with their families. The worst comes first.

    After it, groups come before their complements, whose wider intervals would fill the list.
    """
    sides, places = np.nonzero(failed)
    order = np.argsort(-worst[failed], kind="stable")
    order[1:] = order[1:][np.argsort(sides[order[1:]], kind="stable")]
    listed: dict[bytes, tuple[Group, int]] = {}
    for index, side in zip(groups[places[order]], sides[order], strict=True):
        group = Group.of(space.layout, space.conditions[index], side)
        listed.setdefault(group.holds.tobytes(), (group, space.family[index]))
        if len(listed) == _MOST_LISTED:
            break
    return [group for group, _ in listed.values()], [family for _, family in listed.values()]
