"""The one way to open any input, with `where` and `missing` applied and counted."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.cells import Reading
from fairflag.columns.conditions import Step, keeper, spelt_as
from fairflag.columns.spelling import category_key
from fairflag.errors import InputError
from fairflag.io.folders import open_tables, paths_in
from fairflag.io.frames import check_aligned, keyed, open_frame, with_arrays
from fairflag.io.names import locate
from fairflag.io.rows import SAMPLE_ROWS, BadValue, Frame, Rows
from fairflag.io.table import Table, without_blank_rows
from fairflag.settings.conditions import Condition, split_missing
from fairflag.settings.roles import COUNTING_ROLES, Roles
from fairflag.settings.spelling import with_options
from fairflag.text import listed, quoted

_first_process = cache(os.getpid)


class MayHoldBlankRows(Exception):
    """Rows were selected in haste, and a blank one could have been counted."""


@dataclass
class Source:
    """An opened input. Ask it for rows inside `reading`, so that errors name their line.

    `frame` has every row, in its own engine, under the `key` of each column. Asking for rows sets
    the `counts` of the reconciliation and the `notes`.
    """

    table: Table
    frame: Frame
    roles: Roles
    counts: list[tuple[str, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubtful_zeros: bool = False
    _steps: list[Step] = field(default_factory=list)

    def keys(self, names: Iterable[str]) -> list[str]:
        """A name for each of these columns that is safe in every engine."""
        return [f"column{at}" for at in locate(names, self.table.header, self.table.source)]

    def select(self, columns: Mapping[str, str], hasty: bool = False) -> Rows:
        """The rows that are kept, with the named `columns` under the mapping's keys.

        Blank rows are found only by reading every column, so `hasty` leaves them in. Alike rows
        may come back as one that is weighted, unless there is a `count` or a `unit`.
        """
        roles, keys = self.roles, self.keys(columns.values())
        used = list(dict.fromkeys([*self.keys(c.column for c in roles.conditions), *keys]))
        schema = self.frame.collect_schema()
        for key, name in zip(keys, columns.values(), strict=True):
            if (dtype := schema[key]).is_nested() or dtype == nw.Binary:
                raise InputError(f"The column {quoted(name)} holds {dtype}. It needs plain values.")
        rows = self._rows(used, hasty)
        # A pass over text costs much the same whatever it reads, so one should serve for all.
        is_worth_it = roles.missing or (roles.where and self.table.is_text)
        rows = rows.condensed(used) if is_worth_it and not (roles.count or roles.unit) else rows
        rows = self._blank(self._keep(rows, hasty))
        named = (nw.col(key).alias(new) for key, new in zip(keys, columns, strict=True))
        return rows.having(rows.frame.select(*named, *rows.weights))

    def scan(self) -> pl.LazyFrame:
        """A file's kept rows as it has them. `without_blank_rows` must follow."""
        if not self.roles.where:
            return self.table.raw
        return self._named(self._keep(self._rows(self.frame.columns)).frame.to_native())

    def load(self) -> pl.DataFrame:
        """The kept rows in memory. `missing` is applied to the columns that have a role."""
        rows = self._keep(self._rows(self.frame.columns, hasty=not self.roles.where))
        rows = self._blank(Rows.of(without_blank_rows(rows.fetch(rows.frame))))
        return self._named(rows.frame.to_native()).collect()

    def record(self, notes: Iterable[str] = (), digest: str | None = None) -> Reading:
        """What was read, with further `notes`. A `digest` stands in for that of the bytes."""
        table = self.table
        # A record reads the same from every interface, so it spells settings in one way.
        return Reading(
            source=table.source if table.paths else None,
            digest=table.digest() if digest is None else digest,
            reconciliation=tuple((with_options(step), count) for step, count in self.counts),
            notes=tuple(map(with_options, (*table.notes, *self.notes, *notes))),
            settings=self.roles.recorded(Roles),
            doubtful_zeros=self.doubtful_zeros,
            paths=tuple(table.paths),
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read the rows inside the block into an error that names the line."""
        try:
            yield
        except BadValue as error:
            if not self.frame.implementation.is_polars():
                raise
            frame = self.frame.to_native().with_row_index("row")
            frame = nw.from_native(
                frame.filter(self.table.filled(1)) if self.table.paths else frame
            )
            for step in self._steps:
                frame = step(frame)
            raise error.locate(frame, self.keys([error.name])[0], self.table.place) from None
        except pl.exceptions.PolarsError as error:
            self.table.diagnose()
            name = self.table.source if self.table.paths else "the frame"
            raise InputError(f"Cannot read {name}: {str(error).splitlines()[0]}") from error

    def _named(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return frame.rename(dict(zip(self.frame.columns, self.table.names, strict=True)))

    def _rows(self, keys: Sequence[str], hasty: bool = False) -> Rows:
        self.counts, self.notes, self._steps = [], [], []
        table, frame = self.table, self.frame
        if table.paths and not hasty:
            frame = nw.from_native(frame.to_native().filter(table.filled()))
        rows = Rows(frame.select(keys), height=table.height, dictionary_coded=table.is_parquet)
        if rows.height is not None or not rows.is_polars:
            return rows
        head = rows.frame.to_native().head(SAMPLE_ROWS + 1).collect()
        return Rows.of(head) if head.height <= SAMPLE_ROWS else rows

    def _keep(self, rows: Rows, hasty: bool = False) -> Rows:
        """Each condition is counted among the rows that the earlier ones kept."""
        if not (conditions := self.roles.conditions):
            return rows
        keys = self.keys(condition.column for condition in conditions)
        kept = seen = rows.condensed(list(dict.fromkeys(keys)))
        schema = seen.frame.collect_schema()
        blank = nw.all_horizontal(*(spelt_as(k, schema[k], [""]) for k in keys), ignore_nulls=True)
        if hasty and seen.having(seen.frame.filter(blank)).total():
            raise MayHoldBlankRows
        self.counts.append(("Rows read", left := seen.total()))
        for condition, key in zip(conditions, keys, strict=True):
            among = kept if condition.is_comparison else seen
            missing = self.roles.missing_in(condition.column)
            self._steps.append(step := keeper(among, key, condition, missing, self.roles.decimal))
            kept, rows = kept.having(step(kept.frame)), rows.having(step(rows.frame))
            before, left = left, kept.total()
            self.counts.append((f"Left out by --where {condition}", before - left))
            if before and not left:
                raise InputError(f"No row is left after --where {condition}.")
        return rows

    def _blank(self, rows: Rows) -> Rows:
        """Make null what `missing` names, and say how often."""
        roles, schema = self.roles, rows.frame.collect_schema()
        general = [name for role, name in roles.columns if role not in COUNTING_ROLES]
        special = [name for name, _ in map(split_missing, roles.missing) if name]
        named = dict(zip(self.keys(special + general), special + general, strict=True))
        tests = {
            key: spelt_as(key, schema[key], words)
            for key, name in named.items()
            if key in schema and (words := roles.missing_in(name, name in general))
        }
        if not tests:
            return rows
        found = rows.summarise(**{key: rows.people_with(test) for key, test in tests.items()})
        counts = listed(f"{found[key]:,} in {quoted(named[key])}" for key in tests if found[key])
        self.notes.append(f"Values read as missing: {counts or 'none in the columns with a role'}.")
        blanks = {key: nw.when(~test).then(nw.col(key)) for key, test in tests.items()}
        self._steps.append(lambda frame: frame.with_columns(**blanks))
        return rows.having(self._steps[-1](rows.frame))


def open_input(
    data: Any, roles: Roles, others: Sequence[str] = (), every_column: bool = False
) -> Source:
    """Open a path, a list of paths, a folder, ``-`` or a frame of any engine.

    It must hold the columns that `roles` name, and the `others`. Only those are sure to be read,
    unless `every_column` is.

    Examples
    --------
    >>> source = open_input({"year": [19, 20, 20]}, Roles(where=("year=20",)))
    >>> len(source.load()), source.record().reconciliation
    (2, (('Rows read', 3), ('Left out by --where year=20', 1)))
    """
    if _first_process() != os.getpid():
        raise InputError(
            "Polars hangs in a process that was forked after a table was read. Start workers with "
            'multiprocessing.get_context("spawn").'
        )
    named = [name for _, name in roles.columns if name not in roles.arrays]
    named += [*others, *(condition.column for condition in roles.conditions)]
    named += [name for name, _ in map(split_missing, roles.missing) if name]
    wanted = list(dict.fromkeys(named))
    if paths := paths_in(data):
        options = {"sheet": roles.sheet, "encoding": roles.encoding, "names": roles.names}
        table, foreign = open_tables(paths, wanted, every_column=every_column, **options), None
    else:
        for role in ("sheet", "encoding", "names"):
            if getattr(roles, role):
                raise InputError(f"{role} is for reading a file, but the data are already a frame.")
        check_aligned(data, roles.arrays)
        table, foreign = open_frame(data, wanted, every_column)
    for ending in table.endings:
        if ending.fault and all(_may_keep(c, ending.cell(c.column)) for c in roles.conditions):
            raise InputError(f"{ending.place()}: the last row {ending.fault}")
    if roles.arrays and foreign is not None:
        raise InputError(
            "The rows of this frame have no fixed order, so an array cannot be lined up with "
            "them. Add it to the frame, and name the column."
        )
    source = Source(table, keyed(table.raw) if foreign is None else foreign, roles)
    if roles.arrays:
        with source.reading():
            table = with_arrays(table, table.header if every_column else wanted, roles.arrays)
        return replace(source, table=table, frame=keyed(table.raw))
    return source


def _may_keep(condition: Condition, cell: str) -> bool:
    if condition.is_comparison:
        return bool(cell.strip())
    holds = category_key(cell) in map(category_key, condition.values)
    return holds == (condition.sign == "=")
