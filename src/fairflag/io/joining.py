"""Make one table of several files, whose columns are matched by name."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from fairflag.errors import InputError
from fairflag.io.files import TableFile
from fairflag.io.names import NoSuchColumn
from fairflag.io.table import Request, Table
from fairflag.text import fold, quoted

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"  # How Spark and Hive name the folder of a missing value.


class PartitionedFile(NamedTuple):
    """A file, and the columns that the names of its folders give it."""

    file: TableFile
    partition: Mapping[str, str]


def partition_values(file: Path, top_folder: str) -> dict[str, str]:
    """A folder such as year=2020 gives its files a column, as in Spark and Hive.

    >>> partition_values(Path("stops/year=2020/area=St%20Ives/1.csv"), "stops")
    {'year': '2020', 'area': 'St Ives'}
    """
    values = {}
    for folder in file.relative_to(top_folder).parent.parts:
        name, sign, value = folder.partition("=")
        if sign:
            values[unquote(name)] = unquote(value)
    return values


def tables_of(parts: Sequence[PartitionedFile], request: Request) -> list[Table]:
    """Each part's table. All must hold the wanted columns."""
    tables = []
    failures = []
    for part in parts:
        try:
            tables.append(_table_of(part, request))
        except NoSuchColumn as error:
            failures.append((part.file.source, error))
        if tables and failures:
            source, failure = failures[0]
            raise _unlike(tables[0], source, failure) from None
    for _, failure in failures:
        raise failure
    return tables


def _unlike(good: Table, source: str, failure: NoSuchColumn) -> InputError:
    """The error for a file that lacks a column. Only a sure header is listed, never a person."""
    shared_names = set(map(fold, good.header)) & set(map(fold, failure.available))
    if len(shared_names - {""}) >= len(failure.available) / 2:
        return failure
    return InputError(
        f"{source} has no column {quoted(failure.name)}, as {good.source} has. It seems to have "
        "no header, or to be another table. Give it the same header, or leave it out."
    )


def _table_of(part: PartitionedFile, request: Request) -> Table:
    from_folders = {fold(name) for name in part.partition}
    wanted = [name for name in request.wanted if fold(name) not in from_folders]
    table = part.file.table(request._replace(source=part.file.source, wanted=wanted))
    own_names = {fold(name) for name in table.header}
    added = {}
    for name, value in part.partition.items():
        if fold(name) not in own_names:
            column = pl.lit(None if value == _NO_VALUE else value, pl.String)
            added[name] = pl.when(table.filled()).then(column)  # A blank row must stay blank.
    if not added:
        return table
    raw = table.raw.with_columns(**added)
    return replace(table, header=[*table.header, *added], raw=raw, json_objects=None)


def joined(tables: Sequence[Table]) -> Table:
    """The rows of each table in turn. A column that one of them lacks is empty there."""

    def place(row: int) -> str:
        for table in tables:
            height = table.raw.select(pl.len()).collect().item()
            if row < height:
                break
            row -= height
        return table.place(row)

    def diagnose() -> None:
        for table in tables:
            table.diagnose()

    def digest() -> str:
        digests = "".join(table.digest() for table in tables)
        return f"files-sha256:{hashlib.sha256(digests.encode()).hexdigest()}"

    raw = pl.concat(_with_common_types(_with_common_names(tables)), how="diagonal_relaxed")
    objects = [table.json_objects for table in tables if table.json_objects is not None]
    return replace(
        tables[0],
        json_objects=pl.concat(objects) if len(objects) == len(tables) else None,
        header=raw.collect_schema().names(),
        raw=raw,
        place=place,
        diagnose=diagnose,
        digest=digest,
        size=sum(table.size for table in tables),
        endings=[ending for table in tables for ending in table.endings],
    )


def _with_common_names(tables: Sequence[Table]) -> list[pl.LazyFrame]:
    """Spell each column as the first file that has it does."""
    spellings: dict[str, str] = {}
    frames = []
    for table in tables:
        names = table.names
        taken = set(names)
        renamed = {}
        for name in names:
            spelling = spellings.setdefault(fold(name), name)
            if spelling not in taken:
                renamed[name] = spelling
                taken.add(spelling)
        frames.append(table.raw.rename(renamed))
    return frames


def _with_common_types(frames: Sequence[pl.LazyFrame]) -> list[pl.LazyFrame]:
    """Cast the columns whose values Polars would change in finding one type for all the files."""
    schemas = [frame.collect_schema() for frame in frames]
    types_of = defaultdict(set)
    for schema in schemas:
        for name, dtype in schema.items():
            if dtype != pl.Null:
                types_of[name].add(dtype)

    cast_frames = []
    for frame, schema in zip(frames, schemas, strict=True):
        casts = [
            _as_common(pl.nth(place), dtype, types_of[name])
            for place, (name, dtype) in enumerate(schema.items())
            if len(types_of[name]) > 1
        ]
        cast_frames.append(frame.with_columns(casts) if casts else frame)
    return cast_frames


def _as_common(column: pl.Expr, dtype: pl.DataType, all_types: set[pl.DataType]) -> pl.Expr:
    are_numbers = all(each.is_numeric() or each == pl.Boolean for each in all_types)
    if are_numbers:
        # Widened, a single-precision 0.7 is 0.699999988, and falls below a threshold of 0.7.
        # Its shortest decimal form is what was meant.
        is_narrow = dtype.is_float() and dtype != pl.Float64
        return column.cast(pl.String).cast(pl.Float64) if is_narrow else column
    are_dates = all(each in (pl.Date, pl.Datetime) for each in all_types)
    are_durations = all(each == pl.Duration for each in all_types)
    if are_dates or are_durations or any(each.is_nested() for each in all_types):
        return column
    if dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)  # As a lone file's durations are read.
    # Beside numbers, a date would become a count of days. Categories of two files do not join.
    are_amounts = all(each.is_numeric() or each == pl.Duration for each in all_types)
    return column if are_amounts else column.cast(pl.String)
