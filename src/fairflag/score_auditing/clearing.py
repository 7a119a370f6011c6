"""Show that all of an attribute's pairs lie within the tolerance, in each of several tallies."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fairflag.arrays import Mask
from fairflag.auditing.bounds import Bounds
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.space import PAIRS, SearchSpace
from fairflag.auditing.unrecorded import MOST_UNRECORDED, unrecorded_shares
from fairflag.score_auditing.sweeps import Pairs
from fairflag.tallies import Tally


def cleared_pairs(
    pairs: Pairs, hopeful: Mask, tallies: Iterable[Tally], measurer: Measurer
) -> Mask:
    """Those `hopeful` pairs that an audit would clear in every one of the tallies.

    All must pass together, so there is no allowance for their number.
    """
    is_cleared = hopeful.copy()
    for tally in tallies:
        left = np.flatnonzero(is_cleared)
        if not len(left):
            break
        cells = replace(pairs.space.cells, tally=tally, records=None)
        recounted = replace(measurer, space=SearchSpace(cells, pairs.space.min_group))
        comparisons = pairs.space.values.comparisons(pairs.slots[left])
        is_cleared[left] = Bounds(recounted, comparisons, PAIRS, np.ones_like(left)).is_cleared
    return is_cleared


def cleared_attributes(pairs: Pairs, is_cleared: Mask) -> list[bool]:
    """An attribute needs every pair of its values cleared, and few people without a value."""
    values = pairs.space.values
    is_well_recorded = unrecorded_shares(pairs.space) <= MOST_UNRECORDED + 1e-12
    attributes = []
    for attribute, slots in enumerate(values.assessable):
        recorded = int((~values.is_missing[slots]).sum())
        every_pair = recorded * (recorded - 1) // 2
        cleared = int(is_cleared[pairs.attribute == attribute].sum())
        attributes.append(bool(is_well_recorded[attribute]) and 0 < cleared == every_pair)
    return attributes
