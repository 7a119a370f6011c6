"""Number each row's cluster, and pool clusters where there are very many.

Clusters that are pooled at random are still independent of each other, so the jackknife can leave
out a pool at a time. This is Kott's delete-a-group jackknife (2001).
"""

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.columns.spelling import GAP_PATTERN, category_key, is_gap
from fairflag.errors import InputError, mention
from fairflag.io.rows import Column, Rows, Values
from fairflag.tabulation.counting import refuse_blanks
from fairflag.tallies import NO_CLUSTER
from fairflag.text import MARGINS, as_text, quoted

# So many pools give the width of a range to about 3%, and bound the work for each comparison.
MOST_POOLS = 500


def with_clusters(rows: Rows, column: Column, allows_blanks: bool) -> tuple[Rows, int]:
    """Put a number in place of each cluster's name. Also count them, or give 0 for too many.

    A name counts as a file would hold it, so that 7, 7.0 and " 7" are one in every engine.
    """
    rows = rows.tidy([column.key])
    names = rows.values(column.key)
    if names is None:
        numbered = _pooled_by_hash(rows, column.key)
        blanks = numbered.summarise(blanks=(nw.col(column.key) == NO_CLUSTER).sum())["blanks"]
        count = 0
    else:
        numbered, count = _numbered_by_name(rows, column, names)
        blanks = any(is_gap(as_text(name)) for name in names)
    if blanks and not allows_blanks:
        refuse_blank_clusters(rows, column)
    return numbered, count


def refuse_blank_clusters(rows: Rows, column: Column) -> None:
    refuse_blanks(rows, column, "cluster", "which one it is in")


def _numbered_by_name(rows: Rows, column: Column, names: Values) -> tuple[Rows, int]:
    keys = {name: category_key(name) for name in names if not is_gap(as_text(name))}
    places = {key: place for place, key in enumerate(sorted(set(keys.values())))}
    if len(places) < 2:
        raise InputError(
            f"All rows have the same {quoted(column.name)}, so it cannot be the "
            f"{mention('cluster')}: nothing would show how much clusters differ."
        )
    pools = np.arange(len(places)) % MOST_POOLS
    if len(places) > MOST_POOLS:
        # Names often follow the groups. Dealt out in turn, they would make the pools too alike.
        np.random.default_rng(0).shuffle(pools)
    numbers = {name: int(pools[places[key]]) for name, key in keys.items()}
    number = nw.col(column.key).replace_strict(numbers, default=NO_CLUSTER, return_dtype=nw.Int32)
    return rows.having(rows.frame.with_columns(number)), len(places)


def _pooled_by_hash(rows: Rows, key: str) -> Rows:
    """Engines hash differently, so the rows of any other come back to Polars first."""
    if not rows.is_polars:
        rows = Rows.of(rows.fetch(rows.frame), rows.weighted)
    frame: pl.LazyFrame = rows.frame.to_native()
    dtype = frame.collect_schema()[key]
    name = pl.col(key)
    if dtype.is_integer():  # The usual case, and much the quickest.
        hashed = pl.when(name.is_not_null()).then(name.cast(pl.Int64, wrap_numerical=True).hash())
    else:
        frame = frame.with_columns(name.cast(pl.String).str.strip_chars(MARGINS))
        whole_number = name.str.strip_suffix(".0").cast(pl.Int64, strict=False)
        is_blank = name.str.contains(f"(?i)^(?:{GAP_PATTERN})?$")
        hashed = pl.when(whole_number.is_not_null()).then(whole_number.hash())
        hashed = pl.when(~is_blank).then(hashed.otherwise(name.hash()))
    pool = (hashed % MOST_POOLS).cast(pl.Int32).fill_null(NO_CLUSTER)
    pooled = rows.having(nw.from_native(frame.with_columns(pool.alias(key))))
    # Rows that are in memory anyway need be hashed only once.
    return pooled if rows.height is None else Rows.of(pooled.fetch(pooled.frame), rows.weighted)
