"""Add profiles up into `Cells`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairflag.arrays import Codes, Counts, Mask
from fairflag.cells import Cells, Cutoff, History, Rates
from fairflag.columns.attribute import Attribute
from fairflag.columns.grouping import Grouping
from fairflag.designs.design import Design
from fairflag.limits import cell_limit
from fairflag.settings.roles import Metric, Roles
from fairflag.tabulation.counting import Profiles, too_many_cells
from fairflag.tabulation.rates import rate_masks, unflagged_reviewed, value_rates
from fairflag.tabulation.score_cuts import FlagLevels
from fairflag.tallies import Tally

_LEFT_OUT = -1  # The cell of a profile whose people are all outside the audited rate.


@dataclass(frozen=True)
class Assembler:
    """Makes cells from profiles with these `controls` and `attributes`."""

    controls: Sequence[Grouping]
    attributes: Sequence[Grouping]
    flag_levels: FlagLevels
    roles: Roles
    design: Design

    def cells(
        self, people: Profiles, records: Profiles | None = None, dated: Profiles | None = None
    ) -> Cells:
        """From the profiles of people and, under `unit`, of their `records`.

        `dated` profiles have the period as one more attribute, and give the history.
        """
        metric = self.roles.metric
        level = self.flag_levels.chosen
        audited = self._tally(people, metric, level)
        index = _CellIndex(self, people, (audited.rows > 0) | (audited.hits > 0), records, dated)
        attributes = [grouping.attribute for grouping in self.attributes]
        rates: Rates = {}
        rate_counts = None
        if self.roles.label:
            rates, rate_counts = value_rates(people, attributes, self.roles, level, self.design)

        control_codes, attribute_codes = np.hsplit(index.codes, [len(self.controls)])
        stratum_examples, strata = distinct_rows(control_codes)
        used_attributes, attribute_codes = without_unused_values(attributes, attribute_codes)
        return Cells(
            attributes=used_attributes,
            codes=attribute_codes,
            tally=index.add_up(people, audited),
            strata=strata.astype(np.int32),
            design=self.design,
            controls=tuple(grouping.attribute for grouping in self.controls),
            stratum_codes=control_codes[stratum_examples],
            outcomes=self._outcomes(people, index),
            records=records and index.add_up(records, self._tally(records, metric, level)),
            cutoffs=self._cutoffs(people, index),
            rates=rates,
            rate_counts=rate_counts,
            history=dated and self._history(dated, index),
            # A distribution holds on to the rows.
            groupings=tuple(replace(each, distribution=None) for each in self.attributes),
            further_groupings=tuple(replace(each, distribution=None) for each in self.controls),
        )

    def parts(
        self, people: Profiles, records: Profiles | None, by: Attribute
    ) -> tuple[tuple[str | None, Cells], ...]:
        """The cells within each value of one more attribute, which the profiles have last."""
        parts = []
        for code in np.unique(people.codes[:, -1]):
            own = _with_last_code(people, code)
            if self._tally(own, self.roles.metric, self.flag_levels.chosen).rows.any():
                own_records = records and _with_last_code(records, code)
                parts.append((by.values[code], self.cells(own, own_records)))
        return tuple(parts)

    def _tally(self, profiles: Profiles, metric: Metric, level: int) -> Tally:
        in_rows, in_hits = rate_masks(profiles, metric, level)
        if self.roles.population is not None:  # The flagged are events, and the others residents.
            in_rows = ~in_hits
        return profiles.tally(in_rows, in_hits)

    def _outcomes(self, people: Profiles, index: "_CellIndex") -> Tally | None:
        """The flags that were reviewed, and those of them that proved right."""
        if self.roles.label is None or self.roles.metric != "flag-rate":
            return None
        reviewed, wrong = rate_masks(people, "false-discovery-rate", self.flag_levels.chosen)
        return index.add_up(people, people.tally(reviewed, reviewed & ~wrong))

    def _cutoffs(self, people: Profiles, index: "_CellIndex") -> tuple[Cutoff, ...]:
        """From the fewest flags to the most."""
        metric = self.roles.metric
        chosen = self.flag_levels.chosen
        cutoffs = []
        for number, threshold in enumerate(self.flag_levels.thresholds, 1):
            level = number * self.flag_levels.steps
            tally = self._tally(people, metric, level)
            # A milder cut adds people to the false-discovery rate, who need a cell and an outcome.
            if metric == "false-discovery-rate" and level < chosen:
                lacks_a_cell = tally.rows[index.cell_of(people) == _LEFT_OUT].any()
                if lacks_a_cell or not unflagged_reviewed(people, chosen):
                    continue
            everyone = self.design.analysed(self._tally(people, "flag-rate", level))
            share = float(everyone.hits.sum() / everyone.rows.sum())
            cutoffs.append(Cutoff(threshold, share, index.add_up(people, tally), level == chosen))
        return tuple(reversed(cutoffs))

    def _history(self, dated: Profiles, index: "_CellIndex") -> History:
        """One entry for each period, cell and cluster, in that order whatever the rows' was."""
        cell = index.cell_of(dated)
        kept = cell != _LEFT_OUT
        tally = self._tally(dated, self.roles.metric, self.flag_levels.chosen).take(kept)
        period = dated.codes[kept, -1]
        cell = cell[kept]
        cluster = np.zeros_like(cell) if tally.cluster is None else tally.cluster + 1  # From -1.
        examples, entry = distinct_rows(np.column_stack([period, cell, cluster]))
        merged = replace(tally, cluster=None).added_up(entry, len(examples))
        if tally.cluster is not None:
            merged = replace(merged, cluster=tally.cluster[examples])
        return History((), period[examples], cell[examples], merged)


class _CellIndex:
    """Numbers the combinations of values that the `audited` people have, in sorted order.

    `codes` has each one's controls and then its attributes. The `others` may be looked up too.
    """

    def __init__(
        self, assembler: Assembler, people: Profiles, audited: Mask, *others: Profiles | None
    ) -> None:
        width = len(assembler.controls) + len(assembler.attributes)
        listed = [people, *(profiles for profiles in others if profiles is not None)]
        codes = np.vstack([np.hstack([each.controls, each.codes])[:, :width] for each in listed])
        examples, combination = distinct_rows(codes)
        if len(examples) > cell_limit(width):
            raise too_many_cells(width)
        is_audited = np.zeros(len(examples), np.bool_)
        is_audited[combination[: len(audited)][audited]] = True
        cell = np.where(is_audited, np.cumsum(is_audited) - 1, _LEFT_OUT)[combination]

        self.codes = codes[examples[is_audited]]
        ends = np.cumsum([len(profiles.people) for profiles in listed])
        self._cells = dict(zip(map(id, listed), np.split(cell, ends[:-1]), strict=True))

    def cell_of(self, profiles: Profiles) -> Counts:
        return self._cells[id(profiles)]

    def add_up(self, profiles: Profiles, tally: Tally) -> Tally:
        """A tally for each cell, from one for each of these profiles."""
        cell = self.cell_of(profiles)
        kept = cell != _LEFT_OUT
        return tally.take(kept).added_up(cell[kept], len(self.codes))


def distinct_rows(codes: Codes | Counts) -> tuple[Counts, Counts]:
    """Number the distinct rows in sorted order. Gives one example of each, and every number."""
    # Each row is read as the digits of one number, with a base for each column.
    number = np.zeros(len(codes), np.int64)
    span = 1
    for column in codes.T:
        base = int(column.max()) + 1
        if span * base >= 2**63:  # Close the gaps between the numbers so far, to make room.
            number = np.unique(number, return_inverse=True)[1]
            span = len(codes)
        number = number * base + column
        span *= base
    _, examples, number = np.unique(number, return_index=True, return_inverse=True)
    return examples, number


def _with_last_code(profiles: Profiles, code: int) -> Profiles:
    """The profiles whose last attribute has this code, without that attribute."""
    own = profiles.take(profiles.codes[:, -1] == code)
    return own._replace(codes=own.codes[:, :-1])


def without_unused_values(
    attributes: Sequence[Attribute], codes: Codes
) -> tuple[tuple[Attribute, ...], Codes]:
    """The attributes with only the values that these rows hold, and the rows' new codes."""
    renumbered = np.empty(codes.shape, np.int32)
    trimmed = []
    for place, attribute in enumerate(attributes):
        is_used = np.bincount(codes[:, place]) > 0
        renumbered[:, place] = (np.cumsum(is_used) - 1)[codes[:, place]]
        values = tuple(attribute.values[code] for code in np.flatnonzero(is_used))
        ordered = int(is_used[: attribute.ordered].sum())
        trimmed.append(replace(attribute, values=values, ordered=ordered))
    return tuple(trimmed), renumbered
