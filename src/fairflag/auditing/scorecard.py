"""A line for each attribute: its status, its gap, and what stands in the way of a pass."""

import math
from statistics import NormalDist

import numpy as np

from fairflag.auditing.clearance import Clearing, planning_figure
from fairflag.auditing.estimates import Gap, Ratios, ScorecardLine, Standing, ratio_fields
from fairflag.auditing.gaps import AttributeGaps
from fairflag.auditing.measuring import NO_REFERENCE, Measurer
from fairflag.auditing.selection import Chosen
from fairflag.auditing.unrecorded import overturning_ratio, unrecorded_cells

_POWER = 0.8  # As for clearing: a planning figure should be enough four times in five.


def scorecard(
    measurer: Measurer, gaps: AttributeGaps, clearing: Clearing, in_strata: list[Chosen]
) -> tuple[ScorecardLine, ...]:
    """`in_strata` are the findings inside single strata, strongest first."""
    attributes = range(len(measurer.space.cells.attributes))
    return tuple(_line(measurer, gaps, clearing, in_strata, attribute) for attribute in attributes)


def _line(
    measurer: Measurer,
    gaps: AttributeGaps,
    clearing: Clearing,
    in_strata: list[Chosen],
    attribute: int,
) -> ScorecardLine:
    space = measurer.space
    gap = pooled_gap = gaps.measured.get(attribute)
    status: Standing = "cleared" if clearing.attributes[attribute] else "open"
    if attribute in gaps.disparities:
        status = "disparity"
    elif stratum_gap := _stratum_gap(measurer, in_strata, attribute):
        status = "disparity"
        gap = stratum_gap

    # More people would not clear a gap that is as wide as it looks. They would confirm it.
    looks_too_wide = gap is not None and gap.is_above(measurer.tolerance)
    more_people = people_to_confirm = None
    if status == "open" and looks_too_wide:
        people_to_confirm = _people_to_confirm(measurer, gaps, attribute)
    elif status == "open":
        more_people = clearing.more_people[attribute]

    overturning = None
    unrecorded = 0
    if clearing.unrecorded_shares[attribute]:
        heads = space.cells.design.described(space.cells.tally)
        unrecorded = int(heads[unrecorded_cells(space, attribute)].sum())
    if unrecorded and pooled_gap and gap is pooled_gap:
        [slot] = gaps.groups[attribute].named_slots
        overturning = overturning_ratio(space, attribute, slot, pooled_gap, measurer.tolerance)

    reference = gaps.references[attribute]
    return ScorecardLine(
        attribute=space.cells.attributes[attribute].name,
        status=status,
        reference=None if reference == NO_REFERENCE else space.values.names[reference],
        gap=gap,
        more_people=more_people,
        people_to_confirm=people_to_confirm,
        varies_by_stratum=bool(clearing.is_uneven[attribute]),
        unrecorded=unrecorded,
        unrecorded_share=float(clearing.unrecorded_shares[attribute]),
        overturning_ratio=overturning,
        passed_over=_passed_over(measurer, attribute),
    )


def _stratum_gap(measurer: Measurer, in_strata: list[Chosen], attribute: int) -> Gap | None:
    """The attribute's strongest finding that is a pair of recorded values in one stratum."""
    values = measurer.space.values
    for chosen in in_strata:
        group = chosen.group
        if group.is_pair and group.named == [attribute]:
            [slot] = group.named_slots
            if not values.is_missing[slot]:
                ratios: Ratios = measurer.finding(chosen)
                names = {"value": values.names[slot], "against": values.names[group.against]}
                return Gap(**ratio_fields(vars(ratios)), **names, beyond_tolerance=True)
    return None


def _people_to_confirm(measurer: Measurer, gaps: AttributeGaps, attribute: int) -> int | None:
    """About how many more people would make the gap significant, were it as wide as it looks."""
    space = measurer.space
    score = gaps.scores[attribute]
    if not (space.cells.design.gains_from_more_people and score > 0):
        return None
    critical = measurer.null.critical[space.family_of(gaps.groups[attribute])]
    deviate_needed = math.sqrt(2 * critical) + NormalDist().inv_cdf(_POWER)
    return planning_figure(space.cells, growth=deviate_needed**2 / (2 * score))


def _passed_over(measurer: Measurer, attribute: int) -> tuple[str | None, ...]:
    """The values that were selected most often of all, but are too small to lead."""
    space = measurer.space
    values = space.values
    slots = values.assessable[attribute]
    slots = np.sort(slots[~values.is_missing[slots]])
    is_small = values.is_passed_over[slots]
    if not is_small.any():
        return ()
    counts = space.cells.design.analysed(space.cells.tally)
    by_slot = counts.added_up(space.layout.columns[attribute].astype(np.int64), len(values))
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = (by_slot.hits / space.cells.design.population(by_slot.rows, by_slot.hits))[slots]
    leads = is_small & (rates > rates[~is_small].max())
    return tuple(values.names[slot] for slot in slots[leads])
