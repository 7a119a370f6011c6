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

Span = tuple[float, float]

GUIDING_ROWS = 1_000_000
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


def sketch(
    rows: Rows, key: str, others: Sequence[str], guide: NDArray[np.float64], shares: Sequence[float]
) -> Sketch | None:
    """Count Polars rows, exactly around each top share of the sorted `guide` scores.

    Gives None if a score is missing.
    """
    score, brackets = nw.col(key), _brackets(guide, shares)
    near = reduce(or_, (score.is_between(*bracket) for bracket in brackets))
    gaps = list(_between(brackets))
    # As figures and not keys, the gaps add no groups, which keeps the group-by in its cache.
    reached = {f"from{gap}": (score >= low).sum() for gap, (low, _) in enumerate(gaps)}
    rows = rows.having(rows.frame.with_columns(low=nw.when(near).then(score)))
    counts = rows.fetch(rows.grouped([*others, "low"], **reached))
    if (counts["from0"] != counts[PEOPLE]).any():
        return None
    bulk = counts.filter(pl.col("low").is_null()).with_columns(beyond=0)
    parts = [counts.drop_nulls("low").select(*others, PEOPLE, "low", high="low")]
    for (low, high), (this, later) in zip(gaps, pairwise([*reached, "beyond"]), strict=True):
        people = (pl.col(this) - pl.col(later)).alias(PEOPLE)
        parts.append(bulk.with_columns(people, low=low, high=high).select(parts[0].columns))
    spans = pl.concat(part.cast({PEOPLE: pl.Int64}) for part in parts)
    return Sketch(spans.filter(pl.col(PEOPLE) > 0))


def _brackets(guide: NDArray[np.float64], shares: Sequence[float]) -> list[Span]:
    """Spans that should hold the cut for each top share, apart and from low to high.

    None reaches past the guide, where a sorted file has all its other rows.
    """
    brackets: list[Span] = []
    for share in sorted(shares, reverse=True):
        rank, slack = (1 - share) * len(guide), MARGIN * (math.sqrt(share * len(guide)) + MARGIN)
        low, high = guide.take([int(rank - slack), int(rank + slack)], mode="clip").tolist()
        if brackets and low <= brackets[-1][1]:
            start, end = brackets.pop()
            low, high = min(low, start), max(high, end)
        brackets.append((low, high))
    return brackets


def _between(brackets: Sequence[Span]) -> Iterator[Span]:
    """The spans of all other finite numbers."""
    for (_, end), (start, _) in pairwise([(0, -math.inf), *brackets, (math.inf, 0)]):
        yield math.nextafter(end, math.inf), math.nextafter(start, -math.inf)
