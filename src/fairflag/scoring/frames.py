"""Add scores and flags to a data frame, in the engine that holds it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairflag.arguments import check_whole
from fairflag.detectors.base import Detector
from fairflag.errors import InputError, mention
from fairflag.io.names import locate
from fairflag.scoring.reasons import find_evening, find_reasons
from fairflag.text import fold

PREFIX = "fairflag_"
MOST_REASONS = 100


@dataclass(frozen=True)
class Scorer:
    """A detector, with the names of the columns that it reads and adds in one table."""

    detector: Detector
    features: list[str]
    prefix: str
    reasons: int

    @classmethod
    def for_columns(
        cls, detector: Detector, columns: Sequence[str], prefix: str, reasons: int
    ) -> "Scorer":
        """Check the columns at once, since a lazy engine would only fail in a worker."""
        check_whole(mention("reasons"), reasons, 0, MOST_REASONS)
        wanted = features_of(widest(detector, reasons))
        scorer = cls(detector, [columns[at] for at in locate(wanted, columns)], prefix, reasons)
        for column in columns:
            if fold(column) in map(fold, scorer.added):
                raise InputError(
                    f"The data already have a column named {column!r}, which would be lost. "
                    f"Give the new columns other names, as with {mention('prefix', 'new_')}."
                )
        return scorer

    @property
    def added(self) -> dict[str, pl.DataType]:
        words = [f"reason_{place + 1}" for place in range(self.reasons)]
        words += ["evening"] if self.reasons and self.detector.needs_groups else []
        kinds = {"score": pl.Float64(), "flag": pl.Int8(), **dict.fromkeys(words, pl.String())}
        return {self.prefix + name: kind for name, kind in kinds.items()}

    def new_columns(self, rows: Any) -> dict[str, pl.Series]:
        """The `added` columns for the rows, of which a partition may have none."""
        scores = self.detector.outlier_score(rows) if len(rows) else np.empty(0)
        flags = scores > self.detector.threshold_
        columns = [pl.Series(scores), pl.Series(flags, dtype=pl.Int8)]
        if self.reasons:
            columns += find_reasons(self.detector, rows, flags, self.reasons)
        if self.reasons and self.detector.needs_groups:
            columns.append(find_evening(self.detector, rows, flags))
        return dict(zip(self.added, columns, strict=True))

    def pandas(self, frame: Any) -> Any:
        added = self.new_columns(frame)
        return frame.assign(**{name: values.to_numpy() for name, values in added.items()})

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(**self.new_columns(frame))

    def arrow(self, table: Any) -> Any:
        for name, values in self.new_columns(pl.DataFrame(table.select(self.features))).items():
            array = values.to_arrow()
            if values.dtype == pl.String:
                array = array.cast("string")  # Spark takes no other kind of text.
            table = table.append_column(name, array)
        return table

    def lazy_polars(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        schema = {**frame.collect_schema(), **self.added}
        return frame.map_batches(self.polars, schema=schema, streamable=True)

    def dask(self, frame: Any) -> Any:
        # With no meta given, Dask would try the detector on made-up rows.
        return frame.map_partitions(self.pandas, meta=self.pandas(frame._meta))

    def spark(self, frame: Any) -> Any:
        from pyspark.sql.types import ByteType, DoubleType, StringType, StructField, StructType

        kinds = [DoubleType(), ByteType(), *[StringType()] * len(self.added)]
        schema = StructType([*frame.schema.fields, *map(StructField, self.added, kinds)])
        return frame.mapInArrow(lambda batches: map(self.arrow, batches), schema)


def widest(detector: Any, reasons: int) -> Any:
    """The detector whose columns are read. Reasons need its base's, which may be more."""
    return detector.base_ if reasons and detector.needs_groups else detector


def features_of(detector: Detector) -> list[str]:
    """The columns that a detector needs."""
    if not hasattr(detector, "feature_names_in_"):
        raise InputError(
            "The detector knows no column names, so it cannot find its features in a table. "
            "Fit it on a data frame with named columns."
        )
    return list(detector.feature_names_in_)


def score_frame(detector: Detector, frame: Any, *, prefix: str = PREFIX, reasons: int = 0) -> Any:
    """Return the frame with two more columns: each row's score, and 1 or 0 for its flag.

    A lazy Polars, Dask or Spark frame stays lazy and is scored a partition at a time, with the
    same result as in memory. The workers need fairflag, but not JAX.

    Parameters
    ----------
    detector
        A detector from `fairflag.detectors`, fitted on a frame.
    frame
        A pandas, Polars, Arrow, Dask or PySpark frame that holds the detector's features.
    prefix
        The new columns are named with this, and then ``score`` and ``flag``.
    reasons
        Add this many columns, ``reason_1`` and on, that name what most raised a flagged row's
        score. A fair detector also adds ``evening``: whether that "added" or "removed" the flag.

    Examples
    --------
    >>> from fairflag.detectors import DistanceOutliers
    >>> detector = DistanceOutliers().fit(pl.DataFrame({"amount": range(100)}))
    >>> score_frame(detector, pl.DataFrame({"amount": [50, 900]}))["fairflag_flag"].to_list()
    [0, 1]
    """
    add_columns, columns = _engine(frame)
    scorer = Scorer.for_columns(detector, list(map(str, columns)), prefix, reasons)
    return add_columns(scorer, frame)


def _engine(frame: Any) -> tuple[Callable[[Scorer, Any], Any], Iterable[Any]]:
    if isinstance(frame, pl.LazyFrame):
        return Scorer.lazy_polars, frame.collect_schema()
    if isinstance(frame, pl.DataFrame):
        return Scorer.polars, frame.columns
    # Asked of the type, since these frames answer to the names of their columns too.
    kind = type(frame)
    if hasattr(kind, "append_column"):
        return Scorer.arrow, frame.column_names
    for method, add_columns in [
        ("mapInArrow", Scorer.spark),
        ("map_partitions", Scorer.dask),
        ("assign", Scorer.pandas),
    ]:
        if hasattr(kind, method) and hasattr(kind, "columns"):
            return add_columns, frame.columns
    raise InputError(
        f"Cannot score a {kind.__name__}. Pass a pandas, Polars, Arrow, Dask or PySpark frame."
    )
