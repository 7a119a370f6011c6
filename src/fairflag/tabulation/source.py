"""The one way to open any input, with `derive`, `where` and `missing` applied."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.cells import Reading
from fairflag.columns.conditions import spelt_as
from fairflag.errors import InputError, Question, needs_answers
from fairflag.io.frames import columns_of, keyed, opening_of, with_arrays
from fairflag.io.names import locate
from fairflag.io.rows import MOST_CELLS_HELD, SAMPLE_ROWS, BadValue, Frame, Rows
from fairflag.io.table import Table, without_blank_rows
from fairflag.settings.roles import COUNTING_ROLES, Roles
from fairflag.settings.spelling import with_options
from fairflag.tabulation.opening import (
    doubtful_endings,
    named_in_missing,
    open_table,
    wanted_columns,
)
from fairflag.tabulation.selection import Selector, Step, describe
from fairflag.text import fold, listed, quoted

_first_process = cache(os.getpid)


class MayHoldBlankRows(Exception):
    """The check for blank rows was skipped, and one could have been counted."""


@dataclass
class Source:
    """An opened input. Ask it for rows inside `reading`, so that errors name their line.

    `frame` has every row, in its own engine, under the `key` of each column. Those that `derive`
    makes, the `new_columns`, are empty there. A frame that was `given` in memory may have further
    columns. Asking for rows sets the `counts` of the reconciliation, and all that follows them.
    """

    table: Table
    frame: Frame
    roles: Roles
    given: Any = None
    new_columns: Sequence[str] = ()
    counts: list[tuple[str, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    possible_totals: list[tuple[str, str]] = field(default_factory=list)
    doubtful_zeros: bool = False
    residents: "Source | None" = None  # Under `population`.
    has_a_second_table: bool = False  # Then a rule may be for a value that only the other has.
    _steps: list[Step] = field(default_factory=list)
    _may_hold_blank_rows: bool = False
    _parsed: pl.DataFrame | None = None  # Every column of a text file's opening rows.

    def keys(self, names: Iterable[str]) -> list[str]:
        """A name for each of these columns that is safe in every engine."""
        return [f"column{at}" for at in locate(names, self.table.header, self.table.source)]

    def has_role(self, name: str) -> bool:
        return any(fold(name) == fold(column) for _, column in self.roles.columns)

    def is_derived(self, name: str) -> bool:
        return any(fold(name) == fold(each.column) for each in self.roles.derivations)

    def dtype_as_given(self, name: str) -> Any:
        """A column's type in the user's table, where it may be a date or an ordered category."""
        [key] = self.keys([name])
        return nw.String() if self.is_derived(name) else self.frame.collect_schema()[key]

    @property
    def column_names(self) -> tuple[str, ...]:
        """Those of all the columns, also of a frame that was converted only in part."""
        if self.given is None:
            return tuple(self.table.header)
        own = columns_of(self.given)[0]
        return (*own, *(name for name in self.table.header if name not in own))

    def unused_names(self) -> list[str]:
        """The columns of plain values that have no role, and a name of their own."""
        # For counts every column was converted, so any that the table lacks cannot be.
        header = self.table.header if self.roles.count else self.column_names
        dtypes = dict(zip(self.table.header, self.frame.collect_schema().values(), strict=True))
        times = Counter(map(fold, header))
        times.update(fold(name) for _, name in self.roles.columns)
        return [
            name
            for name in header
            if name.strip() and times[fold(name)] == 1 and _is_plain(dtypes.get(name, nw.String()))
        ]

    def ask(self, question: Question | BadValue) -> None:
        """Keep a question until `reading` ends, so that all are raised together."""
        if isinstance(question, Question):
            self.questions.append(question)
        else:
            self.rule_out_blank_rows()
            self.questions += self._with_its_line(question).questions

    def rule_out_blank_rows(self) -> None:
        """Start again with the check for blank rows, if it was skipped, before a gap is blamed."""
        if self._may_hold_blank_rows:
            raise MayHoldBlankRows

    def select(self, columns: Mapping[str, str], skip_blank_row_check: bool = False) -> Rows:
        """The rows that are kept, with the named `columns` under the mapping's keys.

        Blank rows are found only by reading every column, which `skip_blank_row_check` spares.
        Alike rows may come back as one that is weighted, unless the roles need them apart.
        """
        roles = self.roles
        keys = self.keys(columns.values())
        schema = self.frame.collect_schema()
        for key, name in zip(keys, columns.values(), strict=True):
            dtype = schema[key]
            if dtype.is_nested() or dtype == nw.Binary:
                raise InputError(f"The column {quoted(name)} holds {dtype}. It needs plain values.")

        used_keys = list(dict.fromkeys([*self._tested_keys, *keys]))
        rows = self._rows(used_keys, skip_blank_row_check)
        self._may_hold_blank_rows = skip_blank_row_check
        rows = self._on_local_clocks(rows)
        # A pass over text costs much the same whatever it reads, so one should serve for all.
        takes_several_passes = roles.missing or roles.derive or (roles.where and self.table.is_text)
        if takes_several_passes and not (roles.count or roles.keeps_rows_apart):
            rows = rows.condensed(used_keys)
        rows = self._apply_missing(self._apply_rules(rows))
        return rows.select([nw.col(key).alias(new) for key, new in zip(keys, columns, strict=True)])

    def opening_rows(self, size: int, columns: Mapping[str, str]) -> Rows:
        """What the last `select` keeps of the first so many rows, tidied.

        The `columns` may be unused ones too. One that cannot be converted is left out.
        """
        converted = set(map(fold, self.table.header))
        own = {key: name for key, name in columns.items() if fold(name) in converted}
        frame = self.frame.head(size)
        if self._parsed is not None and min(size, self._parsed.height) <= SAMPLE_ROWS:
            frame = nw.from_native(self._parsed.head(size).lazy())
        spare = self._spare_columns(size, {key: columns[key] for key in columns if key not in own})
        if spare:
            frame = nw.from_native(frame.to_native().with_columns(**spare))
        for step in self._steps:
            frame = step(frame)
        named = (
            nw.col(key).alias(new) for key, new in zip(self.keys(own.values()), own, strict=True)
        )
        # With no height they stream, without which Polars would parse the whole of a text file.
        return Rows(frame.select(*named, *spare)).tidy()

    def scan(self) -> pl.LazyFrame:
        """A file's kept rows as it has them, but for `derive`. `without_blank_rows` must follow."""
        if not (self.roles.where or self.roles.derive):
            return self.table.raw
        # A rule for a value that one batch lacks is no mistake.
        rows = self._apply_rules(self._rows(self.frame.columns), is_lenient=True)
        return self._named(rows.frame.to_native())

    def load(self) -> pl.DataFrame:
        """The kept rows in memory. `missing` is applied to the columns that have a role."""
        # Blank rows are found sooner in memory, but no rule must count them or fill them in.
        has_rules = bool(self.roles.where or self.roles.derive)
        rows = self._apply_rules(self._rows(self.frame.columns, skip_blank_row_check=not has_rules))
        rows = Rows.of(without_blank_rows(rows.fetch(rows.frame)))
        rows = self._apply_missing(rows)
        return self._named(rows.frame.to_native()).collect()

    def record(self, notes: Iterable[str] = (), digest: str | None = None) -> Reading:
        """What was read, with further `notes`. A `digest` stands in for that of the bytes."""
        table = self.table
        columns = set(map(fold, self.column_names))
        accepted = [name for name in self.roles.accept if fold(name) in columns]  # Not the files.
        answers = [
            f"It was confirmed that {quoted(name)} can be read as it stands." for name in accepted
        ]
        # A record reads the same from every interface, so it spells settings in one way.
        return Reading(
            source=table.source if table.paths else None,
            digest=table.digest() if digest is None else digest,
            reconciliation=tuple((with_options(step), count) for step, count in self.counts),
            notes=tuple(map(with_options, (*table.notes, *answers, *self.notes, *notes))),
            settings=self.roles.recorded(Roles),
            doubtful_zeros=self.doubtful_zeros,
            paths=tuple(table.paths),
            possible_totals=tuple(self.possible_totals),
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Raise the block's questions together, or else an error that names the line at fault."""
        try:
            yield
        except InputError as error:
            if isinstance(error, BadValue):
                self.rule_out_blank_rows()
            if self.questions and not error.questions:
                # It may only follow from what has yet to be answered.
                raise needs_answers(self.questions) from None
            located = self._with_its_line(error) if isinstance(error, BadValue) else error
            if self.questions:
                raise needs_answers([*self.questions, *located.questions]) from None
            raise located from located.__cause__
        except pl.exceptions.PolarsError as error:
            self.table.diagnose()
            name = self.table.source if self.table.paths else "the frame"
            raise InputError(f"Cannot read {name}: {str(error).splitlines()[0]}") from error
        if self.questions:
            raise needs_answers(self.questions)

    @property
    def _tested_keys(self) -> list[str]:
        """The columns that `derive` and `where` read or write."""
        names = [condition.column for condition in self.roles.conditions]
        for derivation in self.roles.derivations:
            names += [derivation.column, *derivation.tested_columns]
        return list(dict.fromkeys(self.keys(names)))

    def _spare_columns(self, size: int, columns: Mapping[str, str]) -> dict[str, pl.Series]:
        """The first values of columns that only the `given` frame has."""
        if not columns:
            return {}
        names, column_at = columns_of(opening_of(self.given, size))
        spare = {}
        for key, name in columns.items():
            with suppress(InputError):
                values = column_at(names.index(name))
                is_whole = len(values) == min(size, self.table.height or 0)
                if is_whole and _is_plain(nw.from_native(values, series_only=True).dtype):
                    spare[key] = values
        return spare

    def _with_its_line(self, error: BadValue) -> InputError:
        """Number the rows and repeat the steps, to find the first row that is at fault."""
        if not self.frame.implementation.is_polars():
            return error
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
        self.questions = []
        self.possible_totals = []
        self._steps = []
        self._may_hold_blank_rows = False
        table = self.table
        frame = self.frame
        if table.paths and not skip_blank_row_check:
            frame = nw.from_native(frame.to_native().filter(table.filled()))
        rows = Rows(frame.select(keys), height=table.height, dictionary_coded=table.is_parquet)
        if rows.height is not None or not rows.is_polars:
            return rows
        query = frame.to_native().head(SAMPLE_ROWS + 1)
        # Text is parsed in all its columns anyway, and questions are asked of the unused ones.
        if table.is_text and len(table.header) * SAMPLE_ROWS <= MOST_CELLS_HELD:
            self._parsed = query.collect()
            query = self._parsed.lazy()
        head = Rows.of(query.select(keys).collect())
        return head if head.is_small else replace(rows, opening=head.frame)

    def _on_local_clocks(self, rows: Rows) -> Rows:
        """Take each time as its own zone shows it, since some engines hand times back in UTC."""
        local_times = []
        for key, dtype in rows.frame.collect_schema().items():
            if isinstance(dtype, nw.Datetime) and dtype.time_zone:
                local_times.append(nw.col(key).dt.replace_time_zone(None))
                name = self.table.header[self.frame.columns.index(key)]
                self.notes.append(
                    f"Times in {quoted(name)} are those of the zone {dtype.time_zone}."
                )
        if not local_times:
            return rows
        self._steps.append(lambda frame: frame.with_columns(local_times))
        return rows.having(rows.frame.with_columns(local_times))

    def _apply_rules(self, rows: Rows, is_lenient: bool = False) -> Rows:
        """Apply `derive` and `where`."""
        keys = self._tested_keys
        if not keys:
            return rows
        tested = rows.condensed(keys)
        if self._may_hold_blank_rows and _has_blank_row(tested, keys):
            raise MayHoldBlankRows
        earlier_steps = len(self._steps)
        is_lenient |= self.has_a_second_table
        selector = Selector(
            tested, self.roles, lambda name: self.keys([name])[0], self._steps, is_lenient
        )
        selector.run()
        self.counts += selector.counts
        for derivation in self.roles.derivations:
            self.notes.append(describe(derivation, derivation.column in self.new_columns))
        for step in self._steps[earlier_steps:]:
            rows = rows.having(step(rows.frame))
        return rows

    def _apply_missing(self, rows: Rows) -> Rows:
        """Make null what `missing` names, and say how often."""
        roles = self.roles
        schema = rows.frame.collect_schema()
        with_a_role = [name for role, name in roles.columns if role not in COUNTING_ROLES]
        names = [*named_in_missing(roles), *with_a_role]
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
    wanted = wanted_columns(roles, others)
    # Only the whole header shows whether a rule makes a column or recodes one.
    derived = {fold(each.column) for each in roles.derivations}
    every_column = every_column or not derived <= set(map(fold, wanted))
    table, foreign_frame = open_table(data, roles, wanted, every_column)
    for ending in doubtful_endings(table, roles):
        if not (roles.count and ending.is_summary):  # There it is asked about with other totals.
            raise ending.error()
    if roles.arrays and foreign_frame is not None:
        raise InputError(
            "The rows of this frame have no fixed order, so an array cannot be lined up with "
            "them. Add it to the frame, and name the column."
        )
    source = Source(table, keyed(table.raw) if foreign_frame is None else foreign_frame, roles)
    if not table.paths and table.height is not None:
        source.given = data
    if roles.arrays:
        with source.reading():
            table = with_arrays(table, table.header if every_column else wanted, roles.arrays)
        source = replace(source, table=table, frame=keyed(table.raw))
    return _with_new_columns(source)


def _with_new_columns(source: Source) -> Source:
    """Add an empty column for each one that `derive` makes, so that it can be named like any."""
    table = source.table
    known = set(map(fold, table.header))
    names = [each.column for each in source.roles.derivations if fold(each.column) not in known]
    if not names:
        return source
    header = [*table.header, *names]
    raw = table.raw.with_columns(pl.lit("").alias(name) for name in names)
    source = replace(source, table=replace(table, header=header, raw=raw), new_columns=names)
    empty = (nw.lit("").alias(key) for key in source.keys(names))
    return replace(source, frame=source.frame.with_columns(empty))


def _is_plain(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype in (nw.String, nw.Categorical, nw.Enum, nw.Boolean))


def _has_blank_row(rows: Rows, keys: Sequence[str]) -> bool:
    """Whether some row is empty in all of these columns."""
    schema = rows.frame.collect_schema()
    is_empty = (spelt_as(key, schema[key], [""]) for key in keys)
    is_blank = nw.all_horizontal(*is_empty, ignore_nulls=True)
    return rows.having(rows.frame.filter(is_blank)).total() > 0
