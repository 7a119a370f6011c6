"""Exact weighted order statistics of a column that may be too large to bring back or to sort."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add, or_

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.columns.numerals import Numbers
from fairflag.io.rows import PEOPLE, SAMPLE_ROWS, Rows

BUCKETS = 16_384  # One split of a billion people leaves buckets that can be listed.
NARROWEST_BUCKET = 1e-300  # Dividing by less could overflow.


class Distribution:
    """The numbers in a column, as sorted buckets that are split until a question is answered.

    Buckets never overlap, and each knows bounds on its values. One whose bounds are equal is a
    single value, so every answer is exact and the same in every engine. `buckets` that were
    already counted take the place of the first pass.
    """

    def __init__(self, rows: Rows, numbers: Numbers, buckets: pl.DataFrame | None = None) -> None:
        self.rows = rows.having(numbers.added_to(rows.frame))
        self.numbers = numbers
        if buckets is None and rows.is_small:
            buckets = self._values([(numbers.low, numbers.high)])
        elif buckets is None:
            buckets = self._split(numbers.low, numbers.high)
        self._buckets = buckets
        self.total = int(self._buckets[PEOPLE].sum())

    @property
    def values(self) -> list[float]:
        """The distinct values in order, if every bucket is one. Otherwise none."""
        is_exact = self._buckets["low"].equals(self._buckets["high"])
        return self._buckets["low"].to_list() if is_exact else []

    def values_at(self, ranks: Sequence[int]) -> list[float]:
        """The value of the person at each rank, where the lowest has rank 1."""
        while True:
            ends = self._buckets[PEOPLE].cum_sum().to_numpy()
            found = self._buckets[np.searchsorted(ends, np.clip(ranks, 1, self.total))]
            if not self._refine(found):
                return found["low"].to_list()

    def people_below(self, value: float) -> int:
        """The number of people whose value is less than this one."""
        straddles = (pl.col("low") < value) & (pl.col("high") >= value)
        while self._refine(self._buckets.filter(straddles)):
            pass
        return int(self._buckets.filter(pl.col("high") < value)[PEOPLE].sum())

    def people_through(self, value: float) -> int:
        """The number of people whose value is at most this one."""
        return self.people_below(math.nextafter(value, math.inf))

    def _refine(self, buckets: pl.DataFrame) -> bool:
        """Split those of the buckets that hold several values, and say if there were any."""
        wide = buckets.filter(pl.col("low") < pl.col("high")).unique()
        if wide.is_empty():
            return False
        parts = []
        listable = []
        for low, high, people in wide.rows():
            if people <= SAMPLE_ROWS:
                listable.append((low, high))
            else:
                parts.append(self._split(low, high))
        if listable:
            parts.append(self._values(listable))
        rest = self._buckets.join(wide, on="low", how="anti")
        self._buckets = pl.concat([rest, *parts]).sort("low")
        return True

    def _values(self, spans: Sequence[tuple[float, float]]) -> pl.DataFrame:
        return self._group(spans, nw.col(self.numbers.key))

    def _split(self, low: float, high: float) -> pl.DataFrame:
        width = high / BUCKETS - low / BUCKETS  # The difference itself could overflow.
        if width < NARROWEST_BUCKET:
            return self._values([(low, high)])
        # Rounding can make this coarser, but never reverses two values.
        return self._group([(low, high)], ((nw.col(self.numbers.key) - low) / width).floor())

    def _group(self, spans: Sequence[tuple[float, float]], bucket: nw.Expr) -> pl.DataFrame:
        number = nw.col(self.numbers.key)
        inside = reduce(or_, (number.is_between(*span) for span in spans))
        groups = self.rows.frame.filter(inside).with_columns(bucket=bucket).group_by("bucket")
        query = groups.agg(self.rows.people, low=number.min(), high=number.max())
        found = self.rows.fetch(query).select("low", "high", pl.col(PEOPLE).cast(pl.Int64))
        return found.sort("low")


def steps_reached(number: nw.Expr, cuts: Sequence[float]) -> nw.Expr:
    """How many of the `cuts` a number is at or above."""
    return reduce(add, ((number.fill_null(-math.inf) >= cut).cast(nw.Int32) for cut in cuts))
