"""Find the periods in which an attribute went unrecorded far more often than before.

Values are often filled in late, and first for those who were flagged. Every ratio of such a period
is then an artefact, so the period is not judged.
"""

import numpy as np
from scipy.special import bdtrc

from fairflag.arrays import Floats, Mask
from fairflag.trends.timeline import Timeline

# A share has jumped if it is above `usual * JUMP_FACTOR + JUMP_POINTS`: from 0% to 2%, or from 20%
# to 27%. Recording wavers by less than that in sound data.
JUMP_FACTOR = 1.25
JUMP_POINTS = 0.02
# It must also be too high for chance, even once in a year of days.
JUMP_P_VALUE = 1e-4


def unrecorded_entries(timeline: Timeline) -> Mask:
    """For each attribute, which of the timeline's entries have no recorded value."""
    space = timeline.space
    return np.asarray(space.values.is_missing[space.layout.columns][:, timeline.cell])


def find_lapses(timeline: Timeline) -> Mask:
    """For each attribute, the periods whose unrecorded share has jumped.

    The flagged and the others are looked at apart, since either alone would bend a ratio.
    """
    tally = timeline.tally
    described = timeline.space.cells.design.described(tally)
    kinds_of_people = [tally.hits, described - tally.hits]

    def by_period(entries: Mask | bool) -> Floats:
        sums = [np.bincount(timeline.period, n * entries, len(timeline)) for n in kinds_of_people]
        return np.column_stack(sums).astype(np.float64)

    everyone = by_period(True)
    lapses = np.zeros((len(timeline.space.cells.attributes), len(timeline)), np.bool_)
    for attribute, entries in enumerate(unrecorded_entries(timeline)):
        if entries.any():
            lapses[attribute] = jumps(by_period(entries), everyone)
    return lapses


def jumps(unrecorded: Floats, people: Floats) -> Mask:
    """Which periods are far above the earlier sound ones. Each has a column per kind of people.

    No period depends on a later one, so a rerun never takes back what was judged.
    """
    has_jumped = np.zeros(len(people), np.bool_)
    earlier_unrecorded = np.zeros(people.shape[1])
    earlier_people = np.zeros(people.shape[1])
    for period in range(len(people)):
        # Laplace's rule of succession, so that a short past is not taken for a spotless one.
        usual = (earlier_unrecorded + 1) / (earlier_people + 2)
        is_far_above = unrecorded[period] > people[period] * (usual * JUMP_FACTOR + JUMP_POINTS)
        by_chance = bdtrc(unrecorded[period] - 1, people[period].astype(np.int64), usual)
        has_jumped[period] = (
            is_far_above & (by_chance < JUMP_P_VALUE) & (earlier_people > 0)
        ).any()
        if not has_jumped[period]:
            earlier_unrecorded += unrecorded[period]
            earlier_people += people[period]
    return has_jumped
