"""Add profiles up into `Cells`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairflag.arrays import Codes, Counts
from fairflag.cells import Cells, Cutoff, History
from fairflag.columns.attribute import Attribute
from fairflag.columns.grouping import Grouping
from fairflag.designs.design import Design, PopulationSample
from fairflag.limits import cell_limit
from fairflag.settings.roles import Metric, Roles
from fairflag.tabulation.counting import Profiles, too_many_cells
from fairflag.tabulation.rates import rate_masks, unflagged_reviewed, value_rates
from fairflag.tabulation.score_cuts import FlagLevels
from fairflag.tallies import Tally


def assemble(
    people: Profiles,
    records: Profiles | None,
    groupings: Sequence[Grouping],
    decision: FlagLevels,
    roles: Roles,
    dated: Profiles | None = None,
) -> Cells:
    """Make cells from the profiles of people and, under `unit`, of their rows.

    `dated` profiles have the period as one more attribute, and give the history.
    """
    attributes: Sequence[Attribute] = [grouping.attribute for grouping in groupings]
    width = people.controls.shape[1] + people.codes.shape[1]
    stacked = [each for each in (people, records, dated) if each]
    codes = np.vstack([np.hstack([each.controls, each.codes])[:, :width] for each in stacked])
    firsts, cell_of = distinct_rows(codes)
    places = np.split(cell_of, np.cumsum([len(each.people) for each in stacked[:-1]]))
    if len(firsts) > cell_limit(codes.shape[1]):
        raise too_many_cells(codes.shape[1])

    def tally(profiles: Profiles, metric: Metric, level: int) -> Tally:
        cells = places[profiles is not people]
        rows, hits = (
            np.bincount(cells, profiles.people * mask, len(firsts)).astype(np.int64)
            for mask in rate_masks(profiles, metric, level)
        )
        return Tally(rows, hits)

    audited = tally(people, roles.metric, decision.chosen)
    kept = audited.rows > 0

    def trimmed(counts: Tally) -> Tally:
        return Tally(counts.rows[kept], counts.hits[kept])

    cutoffs = []
    for level, threshold in enumerate(decision.thresholds, 1):
        counts = tally(people, roles.metric, level)
        # A milder cut adds people to the false-discovery rate, who need a cell and an outcome.
        adds_people = roles.metric == "false-discovery-rate" and level < decision.chosen
        if adds_people and (
            counts.rows[~kept].any() or not unflagged_reviewed(people, decision.chosen)
        ):
            continue
        share = float(people.people[people.level >= level].sum() / people.people.sum())
        cutoffs.append(Cutoff(threshold, share, trimmed(counts), level == decision.chosen))

    outcomes = None
    if roles.label is not None and roles.metric == "flag-rate":
        wrong = trimmed(tally(people, "false-discovery-rate", decision.chosen))
        outcomes = Tally(wrong.rows, wrong.rows - wrong.hits)

    history = None
    if dated:
        inside, cell = kept[places[-1]], (np.cumsum(kept) - 1)[places[-1]]
        masks = rate_masks(dated, roles.metric, decision.chosen)
        counts = Tally(*((dated.people * mask)[inside] for mask in masks))
        history = History((), dated.codes[inside, -1], cell[inside], counts)

    rates, rate_counts = (
        value_rates(people, attributes, roles, decision.chosen) if roles.label else ({}, None)
    )
    control_codes, attribute_codes = np.hsplit(codes[firsts[kept]], [people.controls.shape[1]])
    attributes, attribute_codes = _without_unused_values(attributes, attribute_codes)
    return Cells(
        attributes=attributes,
        codes=attribute_codes,
        tally=audited.take(kept),
        strata=distinct_rows(control_codes)[1].astype(np.int32),
        design=(
            PopulationSample if roles.population_sample and roles.metric == "flag-rate" else Design
        )(
            roles.metric,
            tuple(sorted(roles.controls)),
            by_unit=records is not None,
        ),
        outcomes=outcomes,
        records=records and trimmed(tally(records, roles.metric, decision.chosen)),
        cutoffs=tuple(reversed(cutoffs)),
        rates=rates,
        history=history,
        rate_counts=rate_counts,
        # A distribution holds on to the rows.
        groupings=tuple(replace(each, distribution=None) for each in groupings),
    )


def distinct_rows(codes: Codes) -> tuple[Counts, Counts]:
    """Number the distinct rows in sorted order. Gives one example of each, and every number."""
    number, span = np.zeros(len(codes), np.int64), 1
    for column in codes.T:
        size = int(column.max()) + 1
        if span * size >= 2**63:
            number, span = np.unique(number, return_inverse=True)[1], len(codes)
        number, span = number * size + column, span * size
    _, firsts, number = np.unique(number, return_index=True, return_inverse=True)
    return firsts, number


def _without_unused_values(
    attributes: Sequence[Attribute], codes: Codes
) -> tuple[tuple[Attribute, ...], Codes]:
    renumbered = np.empty(codes.shape, np.int32)
    trimmed = []
    for place, attribute in enumerate(attributes):
        used = np.bincount(codes[:, place]) > 0
        renumbered[:, place] = (np.cumsum(used) - 1)[codes[:, place]]
        values = tuple(attribute.values[code] for code in np.flatnonzero(used))
        trimmed.append(
            replace(attribute, values=values, ordered=int(used[: attribute.ordered].sum()))
        )
    return tuple(trimmed), renumbered
