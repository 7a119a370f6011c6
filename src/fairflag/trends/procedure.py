"""`trend`, from data to each gap's present state, its changes and its first alarm."""

from typing import Any

import numpy as np

from fairflag.arrays import Mask
from fairflag.auditing.follow_up import against_named_references
from fairflag.auditing.procedure import run_audit
from fairflag.cells import Cells
from fairflag.errors import InputError
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import TrendSettings
from fairflag.tabulation.procedure import cells_of
from fairflag.trends.alarm import first_crossings
from fairflag.trends.choosing import Shortlist
from fairflag.trends.mix import SteadyTreatment
from fairflag.trends.recording import find_lapses, unrecorded_entries
from fairflag.trends.result import Lapse, Trend
from fairflag.trends.timeline import Timeline
from fairflag.trends.watchlist import Watchlist


@takes(TrendSettings)
def trend(data: Any, settings: TrendSettings) -> Trend:
    """Follow each gap from period to period, and say where it stands now.

    Parameters
    ----------
    data
        A path or any data frame.
    settings

    Examples
    --------
    >>> counts = {"year": [2023, 2023, 2024, 2024], "sex": ["F", "M", "F", "M"]}
    >>> counts |= {"people": [2000] * 4, "alerts": [100, 100, 250, 100]}
    >>> result = trend(counts, by="year", protected="sex", count="people", flagged_count="alerts")
    >>> result.changed, result.alarm.period, [each.ratio for each in result.groups[0].by_period]
    (True, '2024', [1.0, 2.5])
    >>> latest = result.groups[0].latest
    >>> latest.direction, latest.first, latest.ratio, latest.status
    ('wider', '2024', 2.5, 'above')
    """
    if isinstance(data, Cells):
        raise InputError("A trend needs the table itself, since cells have no periods.")
    return follow_cells(cells_of(data, settings), settings)


def follow_cells(cells: Cells, settings: TrendSettings) -> Trend:
    """`trend`, once the table has been read."""
    run = run_audit(cells, settings)
    timeline = Timeline(run.measurer.space)
    lapses = find_lapses(timeline)
    watchlist = Watchlist(timeline, against_named_references(run), lapses)

    people_recur = timeline.recurrence > 1
    level = 1 - settings.confidence
    crossings = {} if people_recur else first_crossings(watchlist, settings.tolerance, level)
    shortlist = Shortlist(run.measurer, watchlist, crossings)

    treatment = SteadyTreatment(timeline)
    groups = {
        index: follower.describe(shortlist.stretches[index], treatment, crossings.get(index))
        for index, follower in shortlist.followers.items()
    }
    own_settings = {"by": settings.by, "cut_each_period": settings.cut_each_period}
    return Trend(
        audit=run.result,
        settings=run.result.settings | own_settings,
        changed=any(group.changed for group in groups.values()),
        p_value=shortlist.p_value,
        alarm=next((groups[index].alarm for index in crossings), None),
        people_recur=people_recur,
        watched=len(set(watchlist.duplicate_of)),
        periods=timeline.periods,
        lapses=_described(timeline, lapses),
        groups=tuple(groups.values()),
    )


def _described(timeline: Timeline, lapses: Mask) -> tuple[Lapse, ...]:
    attributes = timeline.space.cells.attributes
    people = timeline.space.cells.design.described(timeline.tally)
    is_unrecorded = unrecorded_entries(timeline)
    described = []
    for place in np.flatnonzero(lapses.any(axis=1)):
        in_lapse = lapses[place][timeline.period]
        lapse = Lapse(
            attribute=attributes[place].name,
            periods=tuple(timeline.periods[period] for period in np.flatnonzero(lapses[place])),
            share=float(np.average(is_unrecorded[place], weights=people * in_lapse)),
            usual_share=float(np.average(is_unrecorded[place], weights=people * ~in_lapse)),
        )
        described.append(lapse)
    return tuple(described)
