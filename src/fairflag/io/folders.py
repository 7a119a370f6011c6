"""Open several files, or a folder of them, as one table whose columns are matched by name."""

import hashlib
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from fairflag.errors import InputError
from fairflag.io.files import open_table, refusing_unreadable
from fairflag.io.output import PathLike, files_in, status
from fairflag.io.table import Table
from fairflag.text import counted, fold, listed

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def paths_in(data: Any) -> list[str]:
    """The path or paths that `data` is. A frame has none."""
    items = data if isinstance(data, list | tuple) else [data]
    are_paths = all(isinstance(item, str | os.PathLike) for item in items)
    return [os.fspath(item) for item in items] if are_paths else []


def open_tables(paths: Sequence[str], columns: Sequence[str], **options: Any) -> Table:
    """As `open_table`. Every file must hold the `columns`, and others are empty where absent."""
    tables, seen = [], set()
    for path in paths:
        if not (files := files_in(path)):
            raise InputError(f"The folder {path} holds no table, such as a .csv or .parquet file.")
        for file in files:
            if (key := found[1:3] if (found := status(file)) else file) in seen:
                raise InputError(f"{file} is given twice, so its people would be counted twice.")
            seen.add(key)
            _allow_more_open_files(3 * len(seen) + 256)
            folders = Path(file).parts[len(Path(path).parts) : -1]
            tables.append(_open_partition(file, folders, columns, options))
    if (sources := [table.source for table in tables]) == paths[:1]:
        return tables[0]
    notes = [f"{counted(len(tables), 'file')} made one table: {listed(sources, most=6)}."]
    if copies := listed(_copies(tables), most=6):
        notes.append(f"Counted twice, as each is a copy of another file: {copies}.")
    notes += dict.fromkeys(note for table in tables for note in table.notes)
    with refusing_unreadable(source := listed(paths, most=3)):
        return replace(_joined(tables), source=source, paths=paths, notes=notes)


def _copies(tables: Sequence[Table]) -> Iterator[str]:
    """The files that have rows, and the same bytes as an earlier one in their folder."""
    keys = [(Path(table.source).parent, table.size) for table in tables]
    alike, seen = Counter(keys), set()
    for key, table in zip(keys, tables, strict=True):
        if alike[key] > 1:
            if (content := (key, table.digest())) in seen and table.raw.head(1).collect().height:
                yield table.source
            seen.add(content)


def _allow_more_open_files(count: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def _open_partition(
    file: PathLike, folders: Sequence[str], columns: Sequence[str], options: dict[str, Any]
) -> Table:
    """A folder such as year=2020 gives its files a column, as in Spark and Hive."""
    values = dict(unquote(name).split("=", 1) for name in folders if "=" in name)
    table = open_table(file, [c for c in columns if fold(c) not in map(fold, values)], **options)
    added = {
        name: pl.when(table.filled()).then(pl.lit(value).replace(_NO_VALUE, None))
        for name, value in values.items()
        if fold(name) not in map(fold, table.header)
    }
    return replace(table, header=[*table.header, *added], raw=table.raw.with_columns(**added))


def _joined(tables: Sequence[Table]) -> Table:
    spellings = {fold(name): name for table in reversed(tables) for name in table.names}

    def respelt(table: Table) -> pl.LazyFrame:
        taken = set(table.names)
        new = {name: spellings[fold(name)] for name in table.names}
        return table.raw.rename({old: name for old, name in new.items() if name not in taken})

    def place(row: int) -> str:
        for table in tables:
            if row < (height := table.raw.select(pl.len()).collect().item()):
                break
            row -= height
        return table.place(row)

    def digest() -> str:
        digests = "".join(table.digest() for table in tables)
        return f"files-sha256:{hashlib.sha256(digests.encode()).hexdigest()}"

    raw = pl.concat(map(respelt, tables), how="diagonal_relaxed")
    return replace(
        tables[0],
        header=raw.collect_schema().names(),
        raw=raw,
        place=place,
        diagnose=lambda: [table.diagnose() for table in tables],
        digest=digest,
        size=sum(table.size for table in tables),
        endings=[ending for table in tables for ending in table.endings],
    )
