"""The group-by: count people by their values, their level and their outcome."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes, Counts, Mask
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.grouping import Grouping
from fairflag.columns.numerals import holds_gap
from fairflag.errors import InputError, mention
from fairflag.io.rows import PEOPLE, VALUE, Column, Frame, Rows
from fairflag.limits import cell_limit
from fairflag.tabulation.score_cuts import LEVEL
from fairflag.tallies import Tally
from fairflag.text import MARGINS

OUTCOME = "outcome"
_LEVELS = (LEVEL, "positive_level", "unknown_level")
_OUTCOMES = 3  # Positive, negative and unknown.


class Profiles(NamedTuple):
    """People who are alike in everything that the audit asks, with their number.

    `controls` and `codes` have a column for each control and for each attribute.

    A person's `level` is the highest among their rows. `positive_level` and `unknown_level` are
    the highest among rows with that outcome, or -1 if there are none. `extra` and `cluster` are as
    in a `Tally`.
    """

    controls: Codes
    codes: Codes
    people: Counts
    level: Counts
    positive_level: Counts
    unknown_level: Counts
    extra: Mapping[str, Counts] = MappingProxyType({})
    cluster: Counts | None = None

    def outcome(self, from_level: int = 0) -> Counts:
        """The outcome over rows of at least this level. Negative needs all of them reviewed."""
        unconfirmed = np.where(self.unknown_level >= from_level, UNKNOWN, NEGATIVE)
        return np.where(self.positive_level >= from_level, POSITIVE, unconfirmed)

    def tally(self, in_rows: Mask, in_hits: Mask) -> Tally:
        """A rate's counts for each profile, given those in its denominator and its numerator."""
        extra = {name: Tally(sums * in_rows, sums * in_hits) for name, sums in self.extra.items()}
        return Tally(self.people * in_rows, self.people * in_hits, extra, self.cluster)

    def take(self, which: Mask | Counts) -> "Profiles":
        return Profiles(
            controls=self.controls[which],
            codes=self.codes[which],
            people=self.people[which],
            level=self.level[which],
            positive_level=self.positive_level[which],
            unknown_level=self.unknown_level[which],
            extra={name: sums[which] for name, sums in self.extra.items()},
            cluster=None if self.cluster is None else self.cluster[which],
        )


@dataclass(frozen=True)
class ProfileCounter:
    """Counts rows that have their `LEVEL`, one of so many `levels`, and their `OUTCOME`.

    `extra` has the further columns that the design adds up, by key, each with the user's column
    from which it comes.
    """

    rows: Rows
    controls: Sequence[Grouping]
    levels: int
    unit: Column | None = None
    cluster: Column | None = None
    extra: Mapping[str, Column] = field(default_factory=dict)

    def count_rows(self, attributes: Sequence[Grouping], by_cluster: bool = True) -> Profiles:
        """Count every row, or all the people whom it stands for."""
        rows, keys = self._grouped(attributes)
        limit = cell_limit(len(keys))
        possible = math.prod(len(each.attribute.values) for each in (*self.controls, *attributes))
        # Looking at the opening rows first keeps a hopeless table from filling the memory.
        may_be_too_many = min(possible, rows.height or possible) > limit
        if may_be_too_many and rows.head(2 * limit).distinct(keys) > limit:
            raise too_many_cells(len(keys))
        return self._count(rows, keys, attributes, by_cluster)

    def count_people(self, attributes: Sequence[Grouping], by_cluster: bool = True) -> Profiles:
        """With a unit, count it once for each combination of values that it has."""
        if self.unit is None:
            return self.count_rows(attributes, by_cluster)
        rows, keys = self.one_row_each(attributes, highest=_LEVELS)
        return self._count(rows, keys, attributes, by_cluster)

    def one_row_each(
        self, attributes: Sequence[Grouping], highest: Sequence[str]
    ) -> tuple[Rows, list[str]]:
        """The rows with their groupings' keys. A unit's become one, with the `highest` of these."""
        if self.unit is None:
            return self._grouped(attributes)
        rows, keys = self._grouped(attributes, by_unit=True)
        traits = [*keys, *self._design_columns]
        units = rows.frame.group_by(self.unit.key, *traits).agg(nw.col(*highest).max())
        return rows.having(_regroupable(units)), keys

    def has_steady_units(self, attributes: Sequence[Grouping], people: Profiles) -> bool:
        """Whether nobody was counted under several values. Rows that are nobody's are refused."""
        assert self.unit
        refuse_blanks(self.rows, self.unit, "unit", "whose it is")
        rows, _ = self._grouped(attributes, by_unit=True)
        return bool(people.people.sum() == rows.distinct([self.unit.key]))

    def traits(self, attributes: Sequence[Grouping]) -> dict[str, str]:
        """The names of the columns in which a unit needs one value, by key."""
        names = {each.column.key: each.column.name for each in (*self.controls, *attributes)}
        return names | {key: column.name for key, column in self._design_columns.items()}

    def changing_units(self, attributes: Sequence[Grouping], keys: Sequence[str]) -> Rows:
        """The units whose rows differ in any of these `traits`."""
        assert self.unit
        unit = self.unit.key
        rows, _ = self._grouped(attributes, by_unit=True)
        variants = _regroupable(rows.frame.group_by(unit, *keys).agg(nw.len().alias("rows")))
        units = variants.group_by(unit).agg(nw.len().alias("variants"))
        return replace(
            rows, frame=units.filter(nw.col("variants") > 1).select(unit), weighted=False
        )

    def without(self, units: Rows) -> "ProfileCounter":
        assert self.unit
        frame = self._without_margins(self.rows.frame).join(units.frame, self.unit.key, "anti")
        return replace(self, rows=self.rows.having(frame))

    def recurrence(self, period: Column) -> float:
        """In how many periods a person appears, on average over each of their appearances."""
        if self.unit is None:
            return 1.0
        rows, _ = self._grouped([], by_unit=True)
        visits = _regroupable(rows.frame.group_by(self.unit.key, period.key).agg(rows=nw.len()))
        people = rows.having(_regroupable(visits.group_by(self.unit.key).agg(visits=nw.len())))
        periods = nw.col("visits").cast(nw.Float64)
        sums = people.summarise(plain=periods.sum(), squares=(periods * periods).sum())
        return float(sums["squares"] / sums["plain"])

    @property
    def _design_columns(self) -> dict[str, Column]:
        cluster = {self.cluster.key: self.cluster} if self.cluster else {}
        return {**self.extra, **cluster}

    def _grouped(
        self, attributes: Sequence[Grouping], by_unit: bool = False
    ) -> tuple[Rows, list[str]]:
        """The rows with their groupings applied, and the keys of those."""
        frame = self.rows.frame
        groupings = (*self.controls, *attributes)
        for grouping in groupings:
            frame = grouping.apply(grouping.merge_spellings(frame) if by_unit else frame)
        if by_unit:
            frame = self._without_margins(frame)
        keys = [grouping.column.key for grouping in groupings]
        return self.rows.having(_with_outcome_levels(frame)), keys

    def _without_margins(self, frame: Frame) -> Frame:
        """Spaces around a unit's name make no other person."""
        if self.unit and frame.collect_schema()[self.unit.key] == nw.String:
            return frame.with_columns(nw.col(self.unit.key).str.strip_chars(MARGINS))
        return frame

    def _count(
        self, rows: Rows, keys: list[str], attributes: Sequence[Grouping], by_cluster: bool
    ) -> Profiles:
        sums = {key: nw.col(key).sum() for key in self.extra}
        group_keys = [*keys, *_LEVELS]
        limit = _OUTCOMES * self.levels * cell_limit(len(keys))
        cluster = self.cluster.key if self.cluster and by_cluster else None
        if cluster:  # The limit on cells is checked once their clusters are added up.
            counts = rows.fetch(rows.grouped([*group_keys, cluster], **sums))
        else:
            counts = rows.fetch(rows.grouped(group_keys, **sums).head(limit + 1))
            if counts.height > limit:
                raise too_many_cells(len(keys))

        def whole_numbers(key: str) -> Counts:
            return counts[key].cast(pl.Int64).to_numpy()

        return Profiles(
            controls=codes_of(self.controls, counts),
            codes=codes_of(attributes, counts),
            people=whole_numbers(PEOPLE),
            level=whole_numbers(LEVEL),
            positive_level=whole_numbers("positive_level"),
            unknown_level=whole_numbers("unknown_level"),
            extra={key: whole_numbers(key) for key in self.extra},
            cluster=whole_numbers(cluster) if cluster else None,
        )


def too_many_cells(columns: int) -> InputError:
    return InputError(
        f"The {columns:,} protected and control columns have more than {cell_limit(columns):,} "
        "combinations of values, which is the limit. Name fewer, or merge values."
    )


def codes_of(groupings: Sequence[Grouping], counts: pl.DataFrame) -> Codes:
    """A column of codes for each grouping, from counts that are grouped by them."""
    columns = [grouping.codes(counts[grouping.column.key]) for grouping in groupings]
    return np.array(columns, np.int32).reshape(len(groupings), counts.height).T


def _with_outcome_levels(frame: Frame) -> Frame:
    def level_if(outcome: int) -> nw.Expr:
        """The row's level if it has this outcome, and otherwise -1, without a slow branch."""
        has_it = (nw.col(OUTCOME) == outcome).cast(nw.Int32)
        return (nw.col(LEVEL) + 1) * has_it - 1

    return frame.with_columns(positive_level=level_if(POSITIVE), unknown_level=level_if(UNKNOWN))


def _regroupable(groups: Frame) -> Frame:
    """Dask's planner fails on grouping again by fewer keys, unless the first grouping is hidden."""
    if not groups.implementation.is_dask():
        return groups
    hidden: Frame = nw.from_native(groups.to_native().map_partitions(lambda partition: partition))
    return hidden


def refuse_blanks(rows: Rows, column: Column, setting: str, needed: str) -> None:
    """Rows with no name would otherwise be merged into one person, or one cluster."""

    def blanks(frame: Frame) -> Frame:
        return frame.filter(holds_gap(VALUE, frame.collect_schema()[VALUE]))

    rows.refuse(column, blanks, f"With {mention(setting)}, every row must say {needed}.")
