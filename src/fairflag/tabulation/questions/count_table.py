"""Look over a table of counts of any size, before its rows become people."""

from collections.abc import Iterator, Mapping, Sequence

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.conditions import spelt_as
from fairflag.columns.numerals import Numbers
from fairflag.io.rows import SAMPLE_ROWS, Rows, batches_of
from fairflag.limits import MAX_VALUES
from fairflag.tabulation.opening import doubtful_endings
from fairflag.tabulation.questions.counts import ask_about_weights
from fairflag.tabulation.questions.totals import FLAG, ask_about_totals
from fairflag.tabulation.source import Source

MOST_COMBINATIONS = 500_000  # Beyond so many, columns are looked at a few at a time.


def look_over(
    source: Source,
    rows: Rows,
    labels: Mapping[str, str],
    counts: Sequence[Numbers],
    may_merge: bool,
) -> Rows:
    """Ask about weights and totals. `labels` names the other columns, by key.

    Gives rows that hold the same people, without any totals that were asked about. If it
    `may_merge` them, they have only the labels and the counts.
    """
    count_keys = [numbers.key for numbers in counts]
    opening = rows.fetch(rows.frame.select(*labels, *count_keys).head(SAMPLE_ROWS + 1))
    if opening.is_empty():
        return rows
    if ask_about_weights(source, opening, counts[0], labels):
        return rows  # A survey has no totals.

    totals: dict[str, list[str]] = {}
    tables = [opening]
    if opening.height > SAMPLE_ROWS:
        tables = list(_summaries(rows, opening, labels, count_keys))
        in_use = [key for key, name in labels.items() if source.has_role(name)]
        is_complete = may_merge and not any(numbers.unread for numbers in counts)
        if len(tables) == 1 and is_complete and set(in_use) <= set(tables[0].columns):
            rows = Rows.of(tables[0])  # This spares the pass that would count them again.
    for table in tables:
        names = {key: name for key, name in labels.items() if key in table.columns}
        totals |= ask_about_totals(source, table, names, count_keys)
    for ending in doubtful_endings(source.table, source.roles):
        if ending.has_gaps and not totals:  # A row with no gap has been judged by its arithmetic.
            raise ending.error()

    schema = rows.frame.collect_schema()
    for key, values in totals.items():
        rows = rows.having(rows.frame.filter(~spelt_as(key, schema[key], values)))
    return rows


def _summaries(
    rows: Rows,
    opening: pl.DataFrame,
    labels: Mapping[str, str],
    count_keys: Sequence[str],
) -> Iterator[pl.DataFrame]:
    """The counts, added up for all columns together if they repeat, or else for a few at a time."""
    sizes = {key: opening[key].n_unique() for key in labels}
    sizes = {key: size for key, size in sizes.items() if size <= MAX_VALUES}

    def added_up(keys: Sequence[str]) -> pl.DataFrame | None:
        sums = rows.frame.group_by(*keys).agg(nw.col(*count_keys).sum())
        table = rows.fetch(sums.head(MOST_COMBINATIONS + 1))
        return table.sort(keys) if table.height <= MOST_COMBINATIONS else None

    whole = added_up(list(sizes)) if sizes and rows.repeats(list(sizes)) else None
    if whole is not None:
        yield whole
        return
    flags = [FLAG] if sizes.pop(FLAG, None) else []
    for batch in batches_of(sizes):
        table = added_up([*batch, *flags])
        if table is not None:
            yield table
