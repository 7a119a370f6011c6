"""The group-by: count people by their values, their level and their outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes, Counts
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.grouping import Grouping
from fairflag.columns.numerals import holds_gap
from fairflag.errors import InputError
from fairflag.io.rows import PEOPLE, VALUE, Column, Frame, Rows
from fairflag.limits import cell_limit
from fairflag.tabulation.score_cuts import LEVEL
from fairflag.text import MARGINS, as_text, quoted

OUTCOME = "outcome"
_LEVELS = (LEVEL, "positive_level", "unknown_level")


class Profiles(NamedTuple):
    """People who are alike in everything that the audit asks, with their number.

    `controls` and `codes` have a column for each control and for each attribute.

    A person's `level` is the highest among their rows. `positive_level` and `unknown_level` are
    the highest among rows with that outcome, or -1 if there are none.
    """

    controls: Codes
    codes: Codes
    people: Counts
    level: Counts
    positive_level: Counts
    unknown_level: Counts

    def outcome(self, from_level: int = 0) -> Counts:
        """The outcome over rows of at least this level. Negative needs all of them reviewed."""
        unconfirmed = np.where(self.unknown_level >= from_level, UNKNOWN, NEGATIVE)
        return np.where(self.positive_level >= from_level, POSITIVE, unconfirmed)


@dataclass(frozen=True)
class ProfileCounter:
    """Counts rows that have their `LEVEL`, one of so many `levels`, and their `OUTCOME`."""

    rows: Rows
    controls: Sequence[Grouping]
    levels: int
    unit: Column | None

    def count_rows(self, attributes: Sequence[Grouping]) -> Profiles:
        rows, keys = self._grouped(attributes)
        limit = cell_limit(len(keys))
        possible = math.prod(len(each.attribute.values) for each in (*self.controls, *attributes))
        # Looking at the opening rows first keeps a hopeless table from filling the memory.
        is_large = min(possible, rows.height or possible) > limit
        if is_large and rows.head(2 * limit).distinct(keys) > limit:
            raise too_many_cells(len(keys))
        if (counts := rows.tally([*keys, *_LEVELS], 3 * self.levels * limit)) is None:
            raise too_many_cells(len(keys))
        return self._profiles(counts, attributes)

    def count_people(self, attributes: Sequence[Grouping]) -> Profiles:
        """With a unit, count it once for each combination of values that it has."""
        if self.unit is None:
            return self.count_rows(attributes)
        rows, keys = self._grouped(attributes, by_unit=True)
        units = _regroupable(rows.frame.group_by(self.unit.key, *keys).agg(nw.col(*_LEVELS).max()))
        counts = rows.fetch(units.group_by(*keys, *_LEVELS).agg(nw.len().alias(PEOPLE)))
        return self._profiles(counts, attributes)

    def check_units(self, attributes: Sequence[Grouping], people: Profiles) -> None:
        """Refuse rows that are nobody's, and people who were counted under several values."""
        if self.unit is not None:
            _refuse_nameless(self.rows, self.unit)
            rows, _ = self._grouped(attributes, by_unit=True)
            if people.people.sum() != rows.distinct([self.unit.key]):
                for grouping in (*self.controls, *attributes):
                    _refuse_changing(rows, self.unit, grouping.column)

    def recurrence(self, period: Column) -> float:
        """In how many periods a person appears, on average over each of their appearances."""
        if self.unit is None:
            return 1.0
        rows, _ = self._grouped([], by_unit=True)
        visits = _regroupable(rows.frame.group_by(self.unit.key, period.key).agg(rows=nw.len()))
        people = rows.having(_regroupable(visits.group_by(self.unit.key).agg(visits=nw.len())))
        each = nw.col("visits").cast(nw.Float64)
        sums = people.summarise(once=each.sum(), twice=(each * each).sum())
        return float(sums["twice"] / sums["once"])

    def _grouped(
        self, attributes: Sequence[Grouping], by_unit: bool = False
    ) -> tuple[Rows, list[str]]:
        frame, groupings = self.rows.frame, (*self.controls, *attributes)
        for grouping in groupings:
            frame = grouping.apply(grouping.merge_spellings(frame) if by_unit else frame)
        if by_unit and self.unit and frame.collect_schema()[self.unit.key] == nw.String:
            frame = frame.with_columns(nw.col(self.unit.key).str.strip_chars(MARGINS))
        keys = [grouping.column.key for grouping in groupings]
        return self.rows.having(_with_outcome_levels(frame)), keys

    def _profiles(self, counts: pl.DataFrame, attributes: Sequence[Grouping]) -> Profiles:
        def codes(groupings: Sequence[Grouping]) -> Codes:
            columns = [grouping.codes(counts[grouping.column.key]) for grouping in groupings]
            return np.array(columns, np.int32).reshape(len(groupings), counts.height).T

        figures = (counts[key].to_numpy().astype(np.int64) for key in (PEOPLE, *_LEVELS))
        return Profiles(codes(self.controls), codes(attributes), *figures)


def too_many_cells(columns: int) -> InputError:
    return InputError(
        f"The {columns:,} protected and control columns have more than {cell_limit(columns):,} "
        "combinations of values, which is the limit. Name fewer, or merge values."
    )


def _with_outcome_levels(frame: Frame) -> Frame:
    def level_if(outcome: int) -> nw.Expr:
        return (nw.col(LEVEL) + 1) * (nw.col(OUTCOME) == outcome).cast(nw.Int32) - 1

    return frame.with_columns(positive_level=level_if(POSITIVE), unknown_level=level_if(UNKNOWN))


def _regroupable(groups: Frame) -> Frame:
    """Dask's planner fails on grouping again by fewer keys, unless the first grouping is hidden."""
    if not groups.implementation.is_dask():
        return groups
    hidden: Frame = nw.from_native(groups.to_native().map_partitions(lambda partition: partition))
    return hidden


def _refuse_nameless(rows: Rows, unit: Column) -> None:
    """Rows that belong to nobody would otherwise be merged into one person."""

    def nameless(frame: Frame) -> Frame:
        return frame.filter(holds_gap(VALUE, frame.collect_schema()[VALUE]))

    rows.refuse(unit, nameless, "With --unit, every row must say whose it is.")


def _refuse_changing(rows: Rows, unit: Column, column: Column) -> None:
    pairs = _regroupable(rows.frame.group_by(unit.key, column.key).agg(nw.len().alias("rows")))
    changing = pairs.group_by(unit.key).agg(nw.len().alias("kinds")).filter(nw.col("kinds") > 1)
    found = rows.having(changing).summarise(units=nw.len())
    if found["units"]:
        example = rows.fetch(changing.sort(unit.key).head(1))[unit.key][0]
        raise InputError(
            f"The column {quoted(column.name)} differs between the rows of one "
            f"{quoted(unit.name)}, in {found['units']:,} of them, such as "
            f"{quoted(as_text(example) or '')}. With --unit, each person needs one value."
        )
