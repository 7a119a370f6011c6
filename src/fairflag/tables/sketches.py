"""Count a large table in one pass, before the exact cuts of its score are known.

The opening rows say roughly where each cut will fall. Scores in a bracket around it are kept one
by one, and the rest are counted in bulk. A wrong guess costs further passes, never exactness.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairflag.tables.rows import PEOPLE, Rows

GUIDING_ROWS = 1_000_000
MARGIN = 4.0  # Standard errors on each side of a guessed rank.


@dataclass(frozen=True)
class Sketch:
    """People by their other columns and a span of scores, from its true `low` to its `high`."""

    counts: pl.DataFrame

    @property
    def buckets(self) -> pl.DataFrame:
        """The spans alone, in order, as a `Distribution` holds them."""
        spans = self.counts.group_by("bucket").agg(pl.min("low"), pl.max("high"), pl.sum(PEOPLE))
        return spans.drop("bucket").sort("low")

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
    score = nw.col(key)
    # The sum rises with the score inside a bracket, and is level between brackets.
    bucket = reduce(add, (score.clip(*_bracket(guide, share)) for share in set(shares)))
    rows = rows.having(rows.frame.with_columns(bucket=bucket))
    query = rows.grouped([*others, "bucket"], low=score.min(), high=score.max())
    counts = rows.fetch(query).cast({PEOPLE: pl.Int64})
    return None if counts["low"].has_nulls() else Sketch(counts)


def _bracket(guide: NDArray[np.float64], share: float) -> tuple[float, float]:
    """Two scores that should have the cut for a top share, and all its ties, between them."""
    rank = (1 - share) * len(guide)
    slack = MARGIN * (math.sqrt(share * len(guide)) + MARGIN)
    low, high = guide.take([math.floor(rank - slack), math.ceil(rank + slack)], mode="clip")
    # A bracket never reaches past the guide, where a sorted file would put all its other rows.
    around = np.searchsorted(guide, low) - 1, np.searchsorted(guide, high, "right")
    below, above = guide.take(around, mode="clip")
    return float(below), float(above)
