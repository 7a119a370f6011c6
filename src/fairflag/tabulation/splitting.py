"""Split an automatic range where it would hide a tail or a single code that is flagged unevenly.

Each test compares people within one range and one stratum. The audit, which sees only the ranges'
totals, loses none of its power to them, and a split in fair flags is far rarer than a false alarm.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes, Counts, Floats
from fairflag.columns.grouping import Grouping
from fairflag.columns.ranges import tail_cuts
from fairflag.io.rows import Frame
from fairflag.limits import MAX_VALUES
from fairflag.settings.roles import Metric
from fairflag.tabulation.assembly import distinct_rows
from fairflag.tabulation.counting import ProfileCounter
from fairflag.tabulation.rates import rate_masks

MOST_CUTS = 10  # No split is added to so many, which keeps an attribute's table readable.
LEAST_RATIO = 1.1  # In millions of people, even a gentle slope is significant in every range.
SHARE_OF_ERROR_RATE = 0.2  # For a bound that is itself ten or more times too cautious.
PEOPLE_PER_VALUE = 10  # With fewer, the numbers are amounts, and only their tails are tried.


@dataclass(frozen=True)
class Splitter:
    """A split leaves `min_group` people on each side. At a `confidence` of 1 there is none."""

    confidence: float
    min_group: int

    def split(
        self, attributes: Sequence[Grouping], counter: ProfileCounter, metric: Metric, level: int
    ) -> list[Grouping]:
        """The attributes, with cuts added where the `metric` at this flag `level` needs them."""
        finest = {at: fine for at, each in enumerate(attributes) if (fine := _finest(each))}
        tests = 2 * sum(len(fine.cuts) + 1 for fine in finest.values())
        split = list(attributes)
        for at, fine in finest.items() if self.confidence < 1 else ():
            people = counter.count_people([fine])
            bins, starts = people.codes[:, 0].astype(np.int64), np.array([-math.inf, *fine.cuts])
            rows, hits = (people.people * mask for mask in rate_masks(people, metric, level))
            columns = distinct_rows(people.controls)[1], bins, rows, hits
            tally = _Tally(
                starts, *(column[(bins < len(starts)) & (rows > 0)] for column in columns)
            )
            critical = math.log(tests / (SHARE_OF_ERROR_RATE * (1 - self.confidence)))
            cuts = list(split[at].cuts)
            while len(cuts) < MOST_CUTS and (
                more := tally.best_split(cuts, critical, self.min_group)
            ):
                cuts = sorted({*cuts, *more})
            added = {cut: len(fine.cuts) for cut in cuts if cut not in split[at].cuts}
            split[at] = replace(split[at], cuts=cuts, splits=added)
        return split


class _ByValue(Grouping):
    """A range for each distinct number. Too many cuts for a query, so they are applied after it."""

    def apply(self, frame: Frame) -> Frame:
        assert self.numbers
        numbers = nw.col(self.numbers.key).alias(self.column.key)
        return self.numbers.added_to(frame).with_columns(numbers)

    def codes(self, applied: pl.Series) -> Codes:
        assert self.numbers
        cuts = [*map(self.numbers.stored, self.cuts), math.inf]  # Gaps sort after infinity.
        return np.searchsorted(cuts, applied.to_numpy(), "right").astype(np.int32)


def _finest(grouping: Grouping) -> Grouping | None:
    """The grouping with every cut that a split may use, if its own cuts were chosen."""
    if (distribution := grouping.distribution) is None:
        return None
    numbers, values = distribution.numbers, distribution.values
    if 0 < len(values) <= min(MAX_VALUES, distribution.total / PEOPLE_PER_VALUE):
        cuts = sorted({*grouping.cuts, *map(numbers.typed, values[1:])})
        return _ByValue(grouping.column, grouping.categories, numbers, cuts)
    return replace(grouping, cuts=sorted({*grouping.cuts, *tail_cuts(distribution)}))


@dataclass(frozen=True)
class _Tally:
    """`hits` out of `rows` by stratum and by bin. Bin b holds the numbers from ``starts[b]``."""

    starts: Floats
    strata: Counts
    bins: Counts
    rows: Counts
    hits: Counts

    def best_split(self, cuts: Sequence[float], critical: float, min_group: int) -> list[float]:
        """The cuts around the single bin, or the end of a range, that stands out the most."""
        ranges = np.searchsorted(cuts, self.starts, "right")
        blocks = self.strata * (len(cuts) + 1) + ranges[self.bins]
        rates = np.bincount(blocks, self.hits) / np.maximum(np.bincount(blocks, self.rows), 1)
        expected = self.rows * rates[blocks]
        figures = self.hits, self.rows - self.hits, expected, self.rows - expected
        single = np.array([np.bincount(self.bins, each, len(ranges)) for each in figures])
        before = np.pad(single.cumsum(axis=1), ((0, 0), (1, 0)))
        first, stop = (np.searchsorted(ranges, ranges, side) for side in ("left", "right"))
        inside = np.hstack([before[:, 1:] - before[:, first], single])
        outside = np.tile(before[:, stop] - before[:, first], 2) - inside
        # Axes: inside or outside, flagged or not, and the candidate.
        seen, due = np.array([inside[:2], outside[:2]]), np.array([inside[2:], outside[2:]])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(seen / due)
            scores = np.where(seen > 0, seen * logs, 0).sum(axis=(0, 1))
            is_wide = (np.abs(logs[0] - logs[1]) > math.log(LEAST_RATIO)).any(axis=0)
        scores = np.where(is_wide & (seen.sum(axis=1) >= min_group).all(axis=0), scores, 0)
        if not scores.size or scores.max() <= critical:
            return []
        is_single, last = divmod(int(scores.argmax()), len(ranges))
        return [cut for cut in self.starts[last + 1 - is_single : last + 2] if cut > -math.inf]
