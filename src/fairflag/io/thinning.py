"""Sample rows in their own engine, whatever their order."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.io.rows import PEOPLE, Frame, Rows

LOTS = 2**24  # Few enough to count in memory, and enough to keep a billion rows' lots small.


def thinned(rows: Rows, keys: Sequence[str], chance: nw.Expr, seed: int) -> Rows:
    """Keep each of the weighted rows with at least this `chance` for each of its people.

    Rows fall into lots by their content, so alike ones stay or go together. A lot is therefore
    kept in proportion to all that it holds, and its people are weighted back by that.
    """
    frame = _with_lots(rows.frame, keys, seed)
    frame = frame.with_columns(chance=chance * nw.col(PEOPLE))
    lots = frame.group_by("lot").agg(nw.col("chance").sum().alias("kept"))
    # A lot's number is a hash, so it also serves as the lot's uniform random draw.
    lots = lots.filter(nw.col("lot") < nw.col("kept") * LOTS)
    if rows.is_polars:  # Or it would hold every row while it counts.
        lots = Rows.of(rows.fetch(lots)).frame
    # Inverse-probability weights (Horvitz and Thompson), where no probability is above 1.
    people = nw.col(PEOPLE) / nw.col("kept").clip(upper_bound=1)
    sample = frame.join(lots, on="lot")
    return rows.having(sample.select(*keys, people.alias(PEOPLE)))


def _with_lots(frame: Frame, keys: Sequence[str], seed: int) -> Frame:
    """Narwhals has no hash, so each engine is asked in its own words."""
    native = frame.with_columns(seed=nw.lit(str(seed))).to_native()
    keys = [*keys, "seed"]
    names = ", ".join(keys)
    engine = frame.implementation
    if engine.is_polars():
        native = native.with_columns(lot=pl.struct(keys).hash() % LOTS)
    elif engine.is_duckdb():
        native = native.select(f"*, hash(hash({names})) % {LOTS} AS lot")
    elif engine.is_dask():
        from pandas.util import hash_pandas_object

        hashes = native[keys].map_partitions(hash_pandas_object, index=False)
        native = native.assign(lot=hashes % LOTS)
    else:
        native = native.selectExpr("*", f"pmod(xxhash64({names}), {LOTS}) AS lot")
    hashed: Frame = nw.from_native(native)
    return hashed
