"""Open a file of any supported kind, which its first bytes tell."""

import codecs
import gzip
import hashlib
import io
import os
import re
import signal
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, cast

import polars as pl

from fairflag.errors import InputError
from fairflag.io.delimited import open_delimited
from fairflag.io.json_lines import open_json_lines
from fairflag.io.output import PathLike, expanded
from fairflag.io.streams import in_utf8, opening, rewound, scannable, self_closing, spooled
from fairflag.io.table import Table

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_KINDS = "CSV, TSV, JSON Lines (each also gzipped), Parquet or xlsx"


def open_table(
    path: PathLike,
    columns: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    names: Sequence[str] | None = None,
    every_column: bool = False,
) -> Table:
    """Open CSV, TSV, JSON Lines, Parquet or xlsx as a table that streams.

    Parameters
    ----------
    path
        A local file, or ``-`` for standard input.
    columns
        Names that the header must hold. They tell it from title lines, and settle the separator.
    sheet, encoding, names
        As in `fairflag.tabulate`.
    every_column
        Read JSON Lines to its end for keys that the opening records lack.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "alerts.csv"
    >>> _ = path.write_text("Alerts in May\\nSex;Alert\\nF;1\\n", encoding="utf-8")
    >>> table = open_table(path, ["sex"])
    >>> table.rows.select(table.match(["sex"])).collect().rows()
    [('F',)]
    """
    source = os.fspath(path)
    try:
        stream = original = _open_bytes(source)
        size = os.fstat(stream.fileno()).st_size
        if opening(stream, 2) == _GZIP:
            stream = spooled(gzip.GzipFile(fileobj=stream))
        table = _open_kind(stream, source, columns, sheet, encoding, names or (), every_column)
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"Cannot read {source}: {reason}.") from error
    table.match(columns)
    return replace(table, paths=[source], size=size, digest=lambda: _digest(original))


def _open_bytes(source: str) -> IO[bytes]:
    """A stream that can be read more than once."""
    if source == "-":
        return _from_pipe(sys.stdin.buffer)
    path = expanded(source)
    if path.is_file():
        return self_closing(path.open("rb"), path.absolute())
    try:
        pipe = path.open("rb")
    except ValueError:
        raise InputError(f"{source!a} cannot be the name of a file.") from None
    with pipe:
        return _from_pipe(pipe)


def _from_pipe(pipe: IO[bytes]) -> IO[bytes]:
    if sys.platform != "win32":  # Polars' handler restarts reads, so Ctrl-C would wait for input.
        signal.siginterrupt(signal.SIGINT, True)
    return spooled(pipe)


def _digest(stream: IO[bytes]) -> str:
    digest = hashlib.file_digest(cast(io.BufferedReader, rewound(stream)), "sha256")
    rewound(stream)
    return f"sha256:{digest.hexdigest()}"


def _open_kind(
    stream: IO[bytes],
    source: str,
    columns: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    names: Sequence[str],
    every_column: bool,
) -> Table:
    magic = opening(stream, 4)
    if magic in _WORKBOOKS:
        from fairflag.io.workbooks import open_workbook

        return open_workbook(stream, source, columns, names, sheet)
    if sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {source} is not one.")
    if magic == _PARQUET:
        raw = pl.scan_parquet(scannable(stream), glob=False, hive_partitioning=False)
        header = raw.collect_schema().names()
        return Table(source, header, raw, lambda row: f"{source}, row {row + 1:,}", is_parquet=True)
    original, (stream, notes) = stream, in_utf8(stream, encoding, source)
    plain_utf8 = stream is original and not magic.startswith(codecs.BOM_UTF8)
    start = opening(stream, 4096).decode("utf-8-sig", "replace")
    if start.count("\0") > len(start) / 20:
        raise InputError(
            f"{source} is not {_KINDS}. If it is text, name its encoding, such as "
            "--encoding utf-16-le."
        )
    if re.match(r"\s*\[\s*\{", start):
        raise InputError(f"{source} is one JSON array. Save it as JSON Lines: one object a line.")
    if re.match(r'\s*\{\s*["}]', start) or source.endswith((".jsonl", ".ndjson")):
        table = open_json_lines(stream, source, columns, every_column)
    else:
        table = open_delimited(stream, source, columns, names)
    return replace(table, notes=[*notes, *table.notes], plain_utf8=plain_utf8, is_text=True)
