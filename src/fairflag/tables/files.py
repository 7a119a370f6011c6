"""Open a file of any supported kind, which its first bytes tell."""

import gzip
import hashlib
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import IO, cast

import polars as pl

from fairflag.errors import InputError
from fairflag.output import PathLike
from fairflag.tables.delimited import open_delimited
from fairflag.tables.json_lines import open_json_lines
from fairflag.tables.streams import in_utf8, opening, rewound, spooled
from fairflag.tables.table import Table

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
        stream, digest = _open_bytes(source)
        if opening(stream, 2) == _GZIP:
            stream = spooled(gzip.GzipFile(fileobj=stream))
        table = _open_kind(stream, source, columns, sheet, encoding, names or ())
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"Cannot read {source}: {reason}.") from error
    table.match(columns)
    return replace(table, digest=digest)


def _open_bytes(source: str) -> tuple[IO[bytes], Callable[[], str]]:
    """A seekable stream, and a function that gives its digest."""
    path = Path(source).expanduser()
    if source != "-" and path.is_dir():
        raise InputError(f"{source} is a folder. Name one file: {_KINDS}.")
    if source != "-" and path.is_file():
        return path.open("rb"), _digest_in_background(path.open("rb"))
    if source == "-":
        stream = spooled(sys.stdin.buffer)
    else:
        with path.open("rb") as pipe:
            stream = spooled(pipe)
    digest = _digest(stream)
    return rewound(stream), lambda: digest


def _digest(stream: IO[bytes]) -> str:
    return "sha256:" + hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()


def _digest_in_background(stream: IO[bytes]) -> Callable[[], str]:
    found = []

    def work() -> None:
        with stream:
            found.append(_digest(stream))

    # A daemon, so that a refusal or Ctrl-C does not wait for a large file to be read.
    thread = Thread(target=work, daemon=True)
    thread.start()

    def result() -> str:
        thread.join()
        return found[0]

    return result


def _open_kind(
    stream: IO[bytes],
    source: str,
    columns: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    names: Sequence[str],
) -> Table:
    magic = opening(stream, 4)
    if magic in _WORKBOOKS:
        from fairflag.tables.workbooks import open_workbook

        return open_workbook(stream, source, columns, names, sheet)
    if sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {source} is not one.")
    if magic == _PARQUET:
        raw = pl.scan_parquet(stream)
        return Table(source, raw.collect_schema().names(), raw, lambda row: f"row {row + 1:,}")
    stream, notes = in_utf8(stream, encoding, source)
    start = opening(stream, 4096).decode("utf-8-sig", "replace")
    if start.count("\0") > len(start) / 20:
        raise InputError(
            f"{source} is not {_KINDS}. If it is text, name its encoding, such as "
            "--encoding utf-16-le."
        )
    if re.match(r"\s*\[\s*\{", start):
        raise InputError(f"{source} is one JSON array. Save it as JSON Lines: one object a line.")
    if re.match(r'\s*\{\s*["}]', start) or source.endswith((".jsonl", ".ndjson")):
        table = open_json_lines(stream, source, columns)
    else:
        table = open_delimited(stream, source, columns, names)
    return replace(table, notes=[*notes, *table.notes])
