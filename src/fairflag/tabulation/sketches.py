"""Count a large table in one pass, before the exact cuts of its score are known.

The opening rows say roughly where each cut will fall. Scores in a bracket around it are kept one
by one, and the rest are counted in bulk. A wrong guess costs further passes, never exactness.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairflag.io.rows import PEOPLE, Rows

Bracket = tuple[float, float]

GUIDING_ROWS = 1_000_000  # They narrow a bracket to well under 1% of the rows.
MARGIN = 4.0  # Standard errors on each side of a guessed rank.


@dataclass(frozen=True)
class Sketch:
    """People by their other columns and a span of scores, from `low` to `high`."""

    counts: pl.DataFrame

    @property
    def buckets(self) -> pl.DataFrame:
        """The spans alone, in order, as a `Distribution` holds them."""
        return self.counts.group_by("low", "high").agg(pl.sum(PEOPLE)).sort("low")

    def rows(self, key: str, cuts: Sequence[float]) -> Rows | None:
        """Rows whose `key` falls on the true side of each cut, unless a cut divides a span."""
        divided = pl.any_horizontal((pl.col("low") < cut) & (pl.col("high") >= cut) for cut in cuts)
        if self.counts.select(divided.any()).item():
            return None
        return Rows.of(self.counts.rename({"low": key}), weighted=True)


def sketch_scores(
    rows: Rows, key: str, others: Sequence[str], guide: NDArray[np.float64], shares: Sequence[float]
) -> Sketch | None:
    """Count Polars rows, exactly around each top share of the sorted `guide` scores.

    Gives None if a score is missing.
    """
    score = nw.col(key)
    brackets = _brackets(guide, shares)
    gaps = list(_between(brackets))
    is_near = reduce(or_, (score.is_between(*bracket) for bracket in brackets))
    # As figures and not keys, the gaps add no groups, which keeps the group-by in its cache.
    reached = {f"from{gap}": (score >= low).sum() for gap, (low, _) in enumerate(gaps)}
    rows = rows.having(rows.frame.with_columns(low=nw.when(is_near).then(score)))
    counts = rows.fetch(rows.grouped([*others, "low"], **reached))
    if (counts["from0"] != counts[PEOPLE]).any():  # Every number reaches the first gap.
        return None

    exact = counts.drop_nulls("low").select(*others, PEOPLE, "low", high="low")
    bulk = counts.filter(pl.col("low").is_null()).with_columns(beyond=0)
    parts = [exact]
    for (low, high), (this_gap, next_gap) in zip(gaps, pairwise([*reached, "beyond"]), strict=True):
        people = (pl.col(this_gap) - pl.col(next_gap)).alias(PEOPLE)
        parts.append(bulk.with_columns(people, low=low, high=high).select(exact.columns))
    spans = pl.concat(part.cast({PEOPLE: pl.Int64}) for part in parts)
    return Sketch(spans.filter(pl.col(PEOPLE) > 0))


def _brackets(guide: NDArray[np.float64], shares: Sequence[float]) -> list[Bracket]:
    """Brackets that should hold the cut for each top share, apart and from low to high.

    None reaches past the guide, where a sorted file has all its other rows.
    """
    brackets: list[Bracket] = []
    for share in sorted(shares, reverse=True):
        rank = (1 - share) * len(guide)
        # The count above a cut is about Poisson. The added MARGIN covers one that is near 0.
        slack = MARGIN * (math.sqrt(share * len(guide)) + MARGIN)
        low, high = guide.take([int(rank - slack), int(rank + slack)], mode="clip").tolist()
        if brackets and low <= brackets[-1][1]:
            earlier_low, earlier_high = brackets.pop()
            low = min(low, earlier_low)
            high = max(high, earlier_high)
        brackets.append((low, high))
    return brackets


def _between(brackets: Sequence[Bracket]) -> Iterator[Bracket]:
    """The spans of all other finite numbers."""
    starts = [-math.inf, *(high for _, high in brackets)]
    ends = [*(low for low, _ in brackets), math.inf]
    for start, end in zip(starts, ends, strict=True):
        yield math.nextafter(start, math.inf), math.nextafter(end, -math.inf)
