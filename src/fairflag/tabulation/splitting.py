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
from fairflag.tabulation.counting import ProfileCounter, Profiles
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
        finest = {place: _finest(grouping) for place, grouping in enumerate(attributes)}
        splittable = {place: fine for place, fine in finest.items() if fine}
        if not splittable or self.confidence == 1:
            return list(attributes)
        # Each bin is tried alone, and with those before it. A score passes x with a chance of at
        # most about exp(-x) (Chernoff), so this is Bonferroni's bound.
        tests = 2 * sum(len(fine.cuts) + 1 for fine in splittable.values())
        critical = math.log(tests / (SHARE_OF_ERROR_RATE * (1 - self.confidence)))

        split = list(attributes)
        for place, fine in splittable.items():
            bins = _FineBins.of(fine, counter.count_people([fine], by_cluster=False), metric, level)
            cuts = list(split[place].cuts)
            while len(cuts) < MOST_CUTS:
                more = bins.best_split(cuts, critical, self.min_group)
                if not more:
                    break
                cuts = sorted({*cuts, *more})
            added = {cut: len(fine.cuts) for cut in cuts if cut not in split[place].cuts}
            split[place] = replace(split[place], cuts=cuts, splits=added)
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
    numbers = distribution.numbers
    values = distribution.values
    if 0 < len(values) <= min(MAX_VALUES, distribution.total / PEOPLE_PER_VALUE):
        cuts = sorted({*grouping.cuts, *map(numbers.typed, values[1:])})
        return _ByValue(grouping.column, grouping.categories, numbers, cuts)
    return replace(grouping, cuts=sorted({*grouping.cuts, *tail_cuts(distribution)}))


@dataclass(frozen=True)
class _FineBins:
    """`hits` out of `rows` by stratum and by bin. Bin b holds the numbers from ``starts[b]``."""

    starts: Floats
    strata: Counts
    bins: Counts
    rows: Counts
    hits: Counts

    @classmethod
    def of(cls, fine: Grouping, people: Profiles, metric: Metric, level: int) -> "_FineBins":
        starts = np.array([-math.inf, *fine.cuts])
        bins = people.codes[:, 0].astype(np.int64)
        _, strata = distinct_rows(people.controls)
        tally = people.tally(*rate_masks(people, metric, level))
        kept = (bins < len(starts)) & (tally.rows > 0)  # Later codes are words, or missing.
        return cls(starts, strata[kept], bins[kept], tally.rows[kept], tally.hits[kept])

    def best_split(self, cuts: Sequence[float], critical: float, min_group: int) -> list[float]:
        """The cuts around the single bin, or the end of a range, that stands out the most."""
        range_of = np.searchsorted(cuts, self.starts, "right")
        by_bin = self._seen_and_expected(range_of, ranges=len(cuts) + 1)
        # The candidates are each bin with those before it in its range, and then each bin alone.
        running = np.cumsum(by_bin, axis=-1)
        before = np.concatenate([np.zeros((2, 2, 1)), running], axis=-1)
        before_range = before[..., np.searchsorted(range_of, range_of, "left")]
        whole_range = before[..., np.searchsorted(range_of, range_of, "right")] - before_range
        inside = np.concatenate([running - before_range, by_bin], axis=-1)
        outside = np.tile(whole_range, 2) - inside

        # Axes: inside or outside, flagged or not, and the candidate.
        seen = np.array([inside[0], outside[0]])
        expected = np.array([inside[1], outside[1]])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(seen / expected)
            scores = np.where(seen > 0, seen * logs, 0).sum(axis=(0, 1))
            is_wide = (np.abs(logs[0] - logs[1]) > math.log(LEAST_RATIO)).any(axis=0)
        is_large_enough = (seen.sum(axis=1) >= min_group).all(axis=0)
        scores = np.where(is_wide & is_large_enough, scores, 0)
        if not scores.size or scores.max() <= critical:
            return []

        best = int(scores.argmax())
        is_alone = best >= len(self.starts)
        last_bin = best % len(self.starts)
        first_cut = last_bin if is_alone else last_bin + 1
        return [cut for cut in self.starts[first_cut : last_bin + 2] if cut > -math.inf]

    def _seen_and_expected(self, range_of: Counts, ranges: int) -> Floats:
        """Axes: seen or expected at the rate of its range and stratum, flagged or not, and bin."""
        block = self.strata * ranges + range_of[self.bins]
        rates = np.bincount(block, self.hits) / np.maximum(np.bincount(block, self.rows), 1)
        expected = self.rows * rates[block]
        counts = [self.hits, self.rows - self.hits, expected, self.rows - expected]
        by_bin = [np.bincount(self.bins, each, len(self.starts)) for each in counts]
        return np.reshape(by_bin, (2, 2, -1))
