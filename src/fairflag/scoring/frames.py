"""Add scores and flags to a data frame, in the engine that holds it."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairflag.detectors.base import Detector
from fairflag.errors import InputError, as_keyword, mention, spell
from fairflag.scoring.checks import FlagCounts, strange_share
from fairflag.scoring.scorer import Scorer
from fairflag.settings.training import AddedColumnSettings


def score_frame(
    detector: Detector,
    frame: Any,
    *,
    prefix: str | None = None,
    reasons: int = 0,
    top: int | float | str | None = None,
    any_share: bool = False,
) -> Any:
    """Return the frame with two more columns: each row's score, and 1 or 0 for its flag.

    A lazy Polars, Dask or Spark frame stays lazy and is scored a partition at a time, with the
    same result as in memory. The workers need fairflag, but not JAX. A feature that is blank in
    all of ten or more rows is refused, in a frame or in any one partition.

    Parameters
    ----------
    detector
        A detector from `fairflag.detectors`, fitted on a frame.
    frame
        A pandas, Polars, Arrow, Dask or PySpark frame that holds the detector's features, or a
        dict for one row.
    prefix
        The new columns are named with this, or else ``fairflag_``, and then ``score`` and ``flag``.
    reasons
        Add this many columns, ``reason_1`` and on, that name what most raised a flagged row's
        score. A fair detector also adds ``evening``: whether that "added" or "removed" the flag.
    top
        Flag this many of the highest scores, or a share such as ``"5%"``, in place of the model's
        own threshold. The frame must be in memory.
    any_share
        Give no warning if a frame in memory gets a far larger or smaller share of flags than the
        training rows did.

    Examples
    --------
    >>> from fairflag.detectors import DistanceOutliers
    >>> detector = DistanceOutliers().fit(pl.DataFrame({"amount": range(100)}))
    >>> score_frame(detector, pl.DataFrame({"amount": [50, 900]}))["fairflag_flag"].to_list()
    [0, 1]
    >>> score_frame(detector, {"id": "A7", "amount": 900})["fairflag_flag"]
    1
    """
    settings = AddedColumnSettings(prefix=prefix, reasons=reasons, top=top, any_share=any_share)
    add_columns, columns = _engine(frame)
    is_lazy = add_columns in (_Engines.lazy_polars, _Engines.dask, _Engines.spark)
    if settings.top and (is_lazy or isinstance(frame, Mapping)):
        raise InputError(f"{mention('top')} needs a whole frame in memory, or `score_file`.")
    scorer = Scorer.for_columns(detector, list(map(str, columns)), settings)
    return add_columns(_Engines(scorer, checks_share=not (is_lazy or any_share)), frame)


@dataclass(frozen=True)
class _Engines:
    """How each kind of frame takes a scorer's columns. A lazy one sends this to its workers."""

    scorer: Scorer
    checks_share: bool

    def one_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        values = {name: row[name] for name in self.scorer.features}
        if any(
            isinstance(value, Iterable) and not isinstance(value, str) for value in values.values()
        ):
            raise InputError("A dict stands for one row, with a plain value for each feature.")
        frame = pl.DataFrame({name: [value] for name, value in values.items()})
        return {**row, **{name: column[0] for name, column in self._columns(frame).items()}}

    def pandas(self, frame: Any) -> Any:
        added = self._columns(frame)
        return frame.assign(**{name: values.to_numpy() for name, values in added.items()})

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(**self._columns(frame))

    def arrow(self, table: Any) -> Any:
        features = pl.DataFrame(table.select(self.scorer.features))
        for name, values in self._columns(features).items():
            array = values.to_arrow()
            if values.dtype == pl.String:
                array = array.cast("string")  # Spark takes no other kind of text.
            table = table.append_column(name, array)
        return table

    def lazy_polars(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        schema = {**frame.collect_schema(), **self.scorer.added}
        return frame.map_batches(self.polars, schema=schema, streamable=True)

    def dask(self, frame: Any) -> Any:
        # With no meta given, Dask would try the detector on made-up rows.
        return frame.map_partitions(self.pandas, meta=self.pandas(frame._meta))

    def spark(self, frame: Any) -> Any:
        from pyspark.sql.types import ByteType, DoubleType, StringType, StructField, StructType

        spark_types = {pl.Float64(): DoubleType(), pl.Int8(): ByteType(), pl.String(): StringType()}
        added = [StructField(name, spark_types[kind]) for name, kind in self.scorer.added.items()]
        schema = StructType([*frame.schema.fields, *added])
        return frame.mapInArrow(lambda batches: map(self.arrow, batches), schema)

    def _columns(self, rows: Any) -> dict[str, pl.Series]:
        decisions = self.scorer.decide(rows)
        if self.checks_share:
            counts = FlagCounts()
            counts.add(decisions)
            problem = strange_share(self.scorer.detector, counts)
            if problem:
                warnings.warn(spell(problem, as_keyword), stacklevel=4)
        if self.scorer.settings.top:
            decisions = decisions.queued(self.scorer.settings.top)
        return self.scorer.new_columns(rows, decisions)


def _engine(frame: Any) -> tuple[Callable[[_Engines, Any], Any], Iterable[Any]]:
    """The way to add columns to a frame, and the names of those that it has."""
    if isinstance(frame, Mapping):
        return _Engines.one_row, frame.keys()
    if isinstance(frame, pl.LazyFrame):
        return _Engines.lazy_polars, frame.collect_schema()
    if isinstance(frame, pl.DataFrame):
        return _Engines.polars, frame.columns
    # Asked of the type, since these frames answer to the names of their columns too.
    kind = type(frame)
    if hasattr(kind, "append_column"):
        return _Engines.arrow, frame.column_names
    for method, add_columns in [
        ("mapInArrow", _Engines.spark),
        ("map_partitions", _Engines.dask),
        ("assign", _Engines.pandas),
    ]:
        if hasattr(kind, method) and hasattr(kind, "columns"):
            return add_columns, frame.columns
    raise InputError(
        f"Cannot score a {kind.__name__}. Pass a pandas, Polars, Arrow, Dask or PySpark frame, or "
        "a dict for one row."
    )
