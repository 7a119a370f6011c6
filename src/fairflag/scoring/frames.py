"""Add scores and flags to a data frame, in the engine that holds it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairflag.detectors.base import Detector
from fairflag.errors import InputError
from fairflag.io.names import locate
from fairflag.text import fold

PREFIX = "fairflag_"


@dataclass(frozen=True)
class Scorer:
    """A detector, with the names of the columns that it reads and adds in one table."""

    detector: Detector
    features: list[str]
    score: str
    flag: str

    @classmethod
    def for_columns(cls, detector: Detector, columns: Sequence[str], prefix: str) -> "Scorer":
        """Check the columns at once, since a lazy engine would only fail in a worker."""
        features = [columns[at] for at in locate(features_of(detector), columns)]
        score, flag = f"{prefix}score", f"{prefix}flag"
        for column in columns:
            if fold(column) in (fold(score), fold(flag)):
                raise InputError(
                    f"The data already have a column named {column!r}, which would be lost. "
                    "Give the new columns other names with --prefix, such as --prefix new_."
                )
        return cls(detector, features, score, flag)

    @property
    def added(self) -> dict[str, pl.DataType]:
        return {self.score: pl.Float64(), self.flag: pl.Int8()}

    def new_columns(self, rows: Any) -> dict[str, NDArray[Any]]:
        """The score and the flag for each of the rows, of which a partition may have none."""
        scores = self.detector.outlier_score(rows) if len(rows) else np.empty(0)
        return {self.score: scores, self.flag: (scores > self.detector.threshold_).astype(np.int8)}

    def pandas(self, frame: Any) -> Any:
        return frame.assign(**self.new_columns(frame))

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(**self.new_columns(frame))

    def arrow(self, table: Any) -> Any:
        for name, values in self.new_columns(table.select(self.features)).items():
            table = table.append_column(name, pl.Series(values).to_arrow())
        return table

    def lazy_polars(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        schema = {**frame.collect_schema(), **self.added}
        return frame.map_batches(self.polars, schema=schema, streamable=True)

    def dask(self, frame: Any) -> Any:
        # With no meta given, Dask would try the detector on made-up rows.
        return frame.map_partitions(self.pandas, meta=self.pandas(frame._meta))

    def spark(self, frame: Any) -> Any:
        from pyspark.sql.types import ByteType, DoubleType, StructField, StructType

        def scored(batches: Iterable[Any]) -> Iterator[Any]:
            return map(self.arrow, batches)

        added = [StructField(self.score, DoubleType()), StructField(self.flag, ByteType())]
        return frame.mapInArrow(scored, StructType([*frame.schema.fields, *added]))


def features_of(detector: Detector) -> list[str]:
    """The columns that a detector needs."""
    if not hasattr(detector, "feature_names_in_"):
        raise InputError(
            "The detector knows no column names, so it cannot find its features in a table. "
            "Fit it on a data frame with named columns."
        )
    return list(detector.feature_names_in_)


def score_frame(detector: Detector, frame: Any, *, prefix: str = PREFIX) -> Any:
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

    Examples
    --------
    >>> from fairflag.detectors import DistanceOutliers
    >>> detector = DistanceOutliers().fit(pl.DataFrame({"amount": range(100)}))
    >>> score_frame(detector, pl.DataFrame({"amount": [50, 900]}))["fairflag_flag"].to_list()
    [0, 1]
    """
    add_columns, columns = _engine(frame)
    return add_columns(Scorer.for_columns(detector, list(map(str, columns)), prefix), frame)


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
