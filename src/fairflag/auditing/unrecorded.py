"""How many people have no recorded value, and what they could do to a gap.

Nothing in a table shows whether their values went unrecorded at random. If they did not, even a
wide gap can be hidden.
"""

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.auditing.estimates import Gap
from fairflag.auditing.space import SearchSpace
from fairflag.tallies import Tally

MOST_UNRECORDED = 0.1
"""An attribute that is unrecorded for a greater share of people is never cleared."""


def unrecorded_cells(space: SearchSpace, attribute: int) -> Mask:
    return np.asarray(space.values.is_missing[space.layout.columns[attribute]])


def unrecorded_shares(space: SearchSpace) -> Floats:
    """For each attribute, the share of people whose value is not recorded."""
    values = space.values
    shares = np.zeros(len(space.cells.attributes))
    design = space.cells.design
    people = design.described(design.analysed(space.cells.tally))
    for attribute in np.unique(values.attribute_of[values.is_missing]):
        shares[attribute] = people[unrecorded_cells(space, attribute)].sum() / people.sum()
    return shares


def overturning_ratio(
    space: SearchSpace, attribute: int, slot: int, gap: Gap, tolerance: float
) -> float | None:
    """The ratio among the unrecorded that would bring the whole gap to the tolerance, if any would.

    They are taken to hold the values in the same shares as everyone else, and all of them but the
    gap's own value, in `slot`, to have one rate.
    """
    cells = space.cells
    counts = cells.design.analysed(cells.tally)
    is_unrecorded = unrecorded_cells(space, attribute)
    unrecorded = _sum(counts, is_unrecorded)
    recorded = _sum(counts, ~is_unrecorded)
    if not (unrecorded[0] and gap.ratio and gap.other_rate) or gap.ratio == np.inf:
        return None
    limit = 1 / tolerance if cells.design.lower_is_worse else tolerance
    share = _sum(counts, space.layout.columns[attribute] == slot)[0] / recorded[0]
    # For each recorded person there are f flags among the unrecorded. If their ratio is x, the
    # other side's rate gains b = f / (1 + share (x - 1)), and the value's gains x b. The whole
    # ratio (own rate + x b) / (other rate + b) is set to the limit, and solved for x.
    flags = unrecorded[1] / recorded[0]
    room = (limit - gap.ratio) * gap.other_rate
    numerator = room * (1 - share) + flags * limit
    denominator = flags - room * share
    return float(numerator / denominator) if numerator >= 0 and denominator > 0 else None


def _sum(counts: Tally, cells: Mask) -> tuple[float, float]:
    return float(counts.rows[cells].sum()), float(counts.hits[cells].sum())
