"""Say which cluster each row is in, and pool clusters where there are very many.

Clusters that are pooled at random are still independent of each other, so the jackknife can leave
out a pool at a time. This is Kott's delete-a-group jackknife (2001).
"""

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Counts
from fairflag.errors import InputError, mention
from fairflag.io.rows import Column, Rows
from fairflag.tallies import NO_CLUSTER
from fairflag.text import MARGINS, quoted

# So many pools give the width of a range to about 2%, and bound the work for each comparison.
MOST_POOLS = 1024


def count_clusters(rows: Rows, cluster: Column) -> int:
    names = rows.frame.select(cluster.key).drop_nulls()
    count = int(rows.having(names).summarise(count=nw.col(cluster.key).n_unique())["count"])
    if count < 2:
        raise InputError(
            f"All rows have the same {quoted(cluster.name)}, so it cannot be the "
            f"{mention('cluster')}: nothing would show how much clusters differ."
        )
    return count


def pooled_clusters(rows: Rows, cluster: Column, clusters: int) -> Rows:
    """Polars rows, with a number for each of their `clusters`, or for its pool.

    A name is hashed as a file would hold it, so that 7, 7.0 and " 7" fall alike.
    """
    frame: pl.LazyFrame = rows.frame.to_native()
    dtype = frame.collect_schema()[cluster.key]
    name = pl.col(cluster.key).cast(pl.String)
    if dtype.is_float():
        name = name.str.strip_suffix(".0")
    elif not dtype.is_integer():
        name = name.str.strip_chars(MARGINS).str.to_lowercase().str.strip_suffix(".0")
    number = name.hash()
    if clusters > MOST_POOLS:
        number %= MOST_POOLS
    # Residents, in a population table, may be in no cluster.
    number = pl.when(pl.col(cluster.key).is_not_null()).then(number)
    return rows.having(nw.from_native(frame.with_columns(number.alias(cluster.key))))


def number_clusters(hashes: pl.Series) -> Counts:
    """Number them from 0."""
    known = hashes.drop_nulls().unique().sort().to_numpy()
    numbers = np.searchsorted(known, hashes.fill_null(0).to_numpy())
    return np.where(hashes.is_null().to_numpy(), NO_CLUSTER, numbers)
