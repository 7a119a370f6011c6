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
from fairflag.errors import InputError, mention
from fairflag.io.frames import check_aligned, keyed, open_frame, with_arrays
from fairflag.io.input_files import as_input_files
from fairflag.io.names import locate
from fairflag.io.rows import SAMPLE_ROWS, BadValue, Frame, Rows
from fairflag.io.table import Table, without_blank_rows
from fairflag.settings.conditions import Condition, split_missing
from fairflag.settings.roles import COUNTING_ROLES, Roles
from fairflag.settings.spelling import with_options
from fairflag.text import listed, quoted

_first_process = cache(os.getpid)


class MayHoldBlankRows(Exception):
    """The check for blank rows was skipped, and one could have been counted."""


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

    def select(self, columns: Mapping[str, str], skip_blank_row_check: bool = False) -> Rows:
        """The rows that are kept, with the named `columns` under the mapping's keys.

        Blank rows are found only by reading every column, which `skip_blank_row_check` spares.
        Alike rows may come back as one that is weighted, unless there is a `count` or a `unit`.
        """
        roles = self.roles
        keys = self.keys(columns.values())
        schema = self.frame.collect_schema()
        for key, name in zip(keys, columns.values(), strict=True):
            dtype = schema[key]
            if dtype.is_nested() or dtype == nw.Binary:
                raise InputError(f"The column {quoted(name)} holds {dtype}. It needs plain values.")

        tested_keys = self.keys(condition.column for condition in roles.conditions)
        used_keys = list(dict.fromkeys([*tested_keys, *keys]))
        rows = self._rows(used_keys, skip_blank_row_check)
        # A pass over text costs much the same whatever it reads, so one should serve for all.
        takes_several_passes = roles.missing or (roles.where and self.table.is_text)
        if takes_several_passes and not (roles.count or roles.keeps_rows_apart):
            rows = rows.condensed(used_keys)
        rows = self._apply_where(rows, skip_blank_row_check)
        rows = self._apply_missing(rows)
        named = (nw.col(key).alias(new) for key, new in zip(keys, columns, strict=True))
        return rows.having(rows.frame.select(*named, *rows.weights))

    def scan(self) -> pl.LazyFrame:
        """A file's kept rows as it has them. `without_blank_rows` must follow."""
        if not self.roles.where:
            return self.table.raw
        rows = self._apply_where(self._rows(self.frame.columns))
        return self._named(rows.frame.to_native())

    def load(self) -> pl.DataFrame:
        """The kept rows in memory. `missing` is applied to the columns that have a role."""
        # Blank rows are found sooner in memory, but `where` must not count them.
        rows = self._rows(self.frame.columns, skip_blank_row_check=not self.roles.where)
        rows = self._apply_where(rows)
        rows = Rows.of(without_blank_rows(rows.fetch(rows.frame)))
        rows = self._apply_missing(rows)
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
            raise self._with_its_line(error) from None
        except pl.exceptions.PolarsError as error:
            self.table.diagnose()
            name = self.table.source if self.table.paths else "the frame"
            raise InputError(f"Cannot read {name}: {str(error).splitlines()[0]}") from error

    def _with_its_line(self, error: BadValue) -> InputError:
        """Number the rows and repeat the steps, to find the first row that is at fault."""
        numbered = self.frame.to_native().with_row_index("row")
        if self.table.paths:
            numbered = numbered.filter(self.table.filled(1))
        frame = nw.from_native(numbered)
        for step in self._steps:
            frame = step(frame)
        [key] = self.keys([error.name])
        return error.locate(frame, key, self.table.place)

    def _named(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return frame.rename(dict(zip(self.frame.columns, self.table.names, strict=True)))

    def _rows(self, keys: Sequence[str], skip_blank_row_check: bool = False) -> Rows:
        """Begin a new reading of these columns. A small table is brought into memory."""
        self.counts = []
        self.notes = []
        self._steps = []
        table = self.table
        frame = self.frame
        if table.paths and not skip_blank_row_check:
            frame = nw.from_native(frame.to_native().filter(table.filled()))
        rows = Rows(frame.select(keys), height=table.height, dictionary_coded=table.is_parquet)
        if rows.height is not None or not rows.is_polars:
            return rows
        head = rows.frame.to_native().head(SAMPLE_ROWS + 1).collect()
        return Rows.of(head) if head.height <= SAMPLE_ROWS else rows

    def _apply_where(self, rows: Rows, may_hold_blank_rows: bool = False) -> Rows:
        """Each condition is counted among the rows that the earlier ones kept."""
        conditions = self.roles.conditions
        if not conditions:
            return rows
        keys = self.keys(condition.column for condition in conditions)
        tested = rows.condensed(list(dict.fromkeys(keys)))
        if may_hold_blank_rows and _has_blank_row(tested, keys):
            raise MayHoldBlankRows

        kept = tested
        rows_left = tested.total()
        self.counts.append(("Rows read", rows_left))
        for condition, key in zip(conditions, keys, strict=True):
            # A value is looked for among all rows, but a word spoils a comparison only if kept.
            among = kept if condition.is_comparison else tested
            missing = self.roles.missing_in(condition.column)
            step = keeper(among, key, condition, missing, self.roles.decimal)
            self._steps.append(step)
            kept = kept.having(step(kept.frame))
            rows = rows.having(step(rows.frame))

            rows_before = rows_left
            rows_left = kept.total()
            rule = f"{mention('where')} {condition}"
            self.counts.append((f"Left out by {rule}", rows_before - rows_left))
            if rows_before and not rows_left:
                raise InputError(f"No row is left after {rule}.")
        return rows

    def _apply_missing(self, rows: Rows) -> Rows:
        """Make null what `missing` names, and say how often."""
        roles = self.roles
        schema = rows.frame.collect_schema()
        with_a_role = [name for role, name in roles.columns if role not in COUNTING_ROLES]
        names = [*_named_in_missing(roles), *with_a_role]
        name_of = dict(zip(self.keys(names), names, strict=True))
        tests = {}
        for key, name in name_of.items():
            words = roles.missing_in(name, general=name in with_a_role)
            if words and key in schema:
                tests[key] = spelt_as(key, schema[key], words)
        if not tests:
            return rows

        found = rows.summarise(**{key: rows.people_with(test) for key, test in tests.items()})
        counts = listed(f"{found[key]:,} in {quoted(name_of[key])}" for key in tests if found[key])
        self.notes.append(f"Values read as missing: {counts or 'none in the columns with a role'}.")
        blanked = {key: nw.when(~test).then(nw.col(key)) for key, test in tests.items()}
        self._steps.append(lambda frame: frame.with_columns(**blanked))
        return rows.having(rows.frame.with_columns(**blanked))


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
    wanted = _wanted_columns(roles, others)
    table, foreign_frame = _open_table(data, roles, wanted, every_column)
    for ending in table.endings:
        is_kept = all(_may_keep(each, ending.cell(each.column)) for each in roles.conditions)
        if ending.fault and is_kept:
            raise InputError(f"{ending.place()}: the last row {ending.fault}")
    if roles.arrays and foreign_frame is not None:
        raise InputError(
            "The rows of this frame have no fixed order, so an array cannot be lined up with "
            "them. Add it to the frame, and name the column."
        )
    source = Source(table, keyed(table.raw) if foreign_frame is None else foreign_frame, roles)
    if roles.arrays:
        with source.reading():
            table = with_arrays(table, table.header if every_column else wanted, roles.arrays)
        return replace(source, table=table, frame=keyed(table.raw))
    return source


def _wanted_columns(roles: Roles, others: Sequence[str]) -> list[str]:
    """The columns that the table must hold."""
    names = [name for _, name in roles.columns if name not in roles.arrays]
    names += others
    names += [condition.column for condition in roles.conditions]
    names += _named_in_missing(roles)
    return list(dict.fromkeys(names))


def _named_in_missing(roles: Roles) -> list[str]:
    return [name for name, _ in map(split_missing, roles.missing) if name]


def _open_table(
    data: Any, roles: Roles, wanted: Sequence[str], every_column: bool
) -> tuple[Table, Frame | None]:
    """The table, and beside it any rows that stay in DuckDB, Dask or Spark."""
    options = {name: getattr(roles, name) for name in ("sheet", "encoding", "names", "skip_files")}
    files = as_input_files(data)
    if files is not None:
        return files.table(wanted, every_column=every_column, accept=roles.accept, **options), None
    for name, value in options.items():
        if value:
            raise InputError(
                f"{mention(name)} is for reading a file, but the data are already a frame."
            )
    check_aligned(data, roles.arrays)
    return open_frame(data, wanted, every_column)


def _has_blank_row(rows: Rows, keys: Sequence[str]) -> bool:
    """Whether some row is empty in all of these columns."""
    schema = rows.frame.collect_schema()
    is_empty = (spelt_as(key, schema[key], [""]) for key in keys)
    is_blank = nw.all_horizontal(*is_empty, ignore_nulls=True)
    return rows.having(rows.frame.filter(is_blank)).total() > 0


def _may_keep(condition: Condition, cell: str) -> bool:
    if condition.is_comparison:
        return bool(cell.strip())
    holds = category_key(cell) in map(category_key, condition.values)
    return holds == (condition.sign == "=")
