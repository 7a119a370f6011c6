"""Open a file of any supported kind, which its first bytes tell."""

import codecs
import hashlib
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import IO, Any, cast

import polars as pl

from fairflag.errors import InputError
from fairflag.io.delimited import open_delimited
from fairflag.io.json_lines import open_json
from fairflag.io.output import PathLike, is_table
from fairflag.io.streams import (
    COMPRESSIONS,
    in_utf8,
    open_source,
    opening,
    rewound,
    scannable,
    spooled,
)
from fairflag.io.table import Request, Table
from fairflag.text import fold, listed

SMALL_BYTES = 4 << 20
_ZIP = b"PK\x03\x04"
_KINDS = "CSV, TSV, JSON, Parquet, Feather or a workbook"
_UNREAD_KINDS = {
    "a Stata": rb"<stata_dta>|[n-s][\x01\x02]\x01",
    "an SPSS": rb"\$FL[23]",
    "a SAS": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a Zstandard": rb"\x28\xb5\x2f\xfd",
    "a tar": rb"(?s).{257}ustar[\0 ]",
}
# An encrypted zip file raises RuntimeError.
_FAULTS = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile


def open_table(path: PathLike, wanted: Sequence[str] = (), **options: Any) -> Table:
    """Open a local file, or ``-`` for standard input. The other arguments make a `Request`.

    >>> path = getfixture("tmp_path") / "alerts.csv"
    >>> _ = path.write_text("Alerts in May\\nSex;Alert\\nF;1\\n", encoding="utf-8")
    >>> open_table(path, ["sex"]).raw.collect().to_dicts()
    [{'Sex': 'F', 'Alert': '1'}]
    """
    with refusing_unreadable(source := os.fspath(path)):
        stream = open_source(source)
        size = os.fstat(stream.fileno()).st_size
        table = _open_kind(_unpacked(stream, source), Request(source, wanted, **options))
    table.match(wanted)
    return replace(table, paths=[source], size=size, digest=lambda: _digest(stream))


@contextmanager
def refusing_unreadable(source: str) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"Cannot read {source}: {reason}.") from error


def _unpacked(stream: IO[bytes], source: str) -> IO[bytes]:
    for magic, module in COMPRESSIONS.values():
        if re.match(magic, opening(stream, 10)):
            return spooled(module.open(stream))
    if opening(stream, 4) != _ZIP or not zipfile.is_zipfile(stream):
        return stream
    with zipfile.ZipFile(stream) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if {"[Content_Types].xml", "mimetype"} & set(names):  # A workbook.
            return stream
        if len(tables := [name for name in names if is_table(PurePath(name))]) != 1:
            raise InputError(
                f"{source} holds {len(tables)} tables and not one. Unpack it, and name the folder "
                f"or some of its files: {listed(names, most=6)}."
            )
        return spooled(archive.open(tables[0]))


def _digest(stream: IO[bytes]) -> str:
    digest = hashlib.file_digest(cast(io.BufferedReader, rewound(stream)), "sha256")
    rewound(stream)
    return f"sha256:{digest.hexdigest()}"


def _open_kind(stream: IO[bytes], request: Request) -> Table:
    source, magic = request.source, opening(stream, 512)
    for kind in (kind for kind, pattern in _UNREAD_KINDS.items() if re.match(pattern, magic)):
        raise InputError(f"{source} is {kind} file. Convert it to {_KINDS}.")
    if magic.startswith((_ZIP, b"\xd0\xcf\x11\xe0")):
        from fairflag.io.workbooks import open_workbook

        return open_workbook(stream, request)
    if request.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {source} is not one.")
    if magic.startswith((b"PAR1", b"ARROW1")):
        scan = pl.scan_parquet if magic.startswith(b"PAR1") else pl.scan_ipc
        raw = scan(scannable(stream), glob=False, hive_partitioning=False)
        header, raw = raw.collect_schema().names(), _with_intervals_named(raw, request.wanted)
        return Table(source, header, raw, lambda row: f"{source}, row {row + 1:,}", is_parquet=True)
    original, (stream, notes) = stream, in_utf8(stream, request.encoding, source)
    plain_utf8 = stream is original and not magic.startswith(codecs.BOM_UTF8)
    start = opening(stream, 4096).decode("utf-8-sig", "replace")
    if start.count("\0") > len(start) / 20:
        raise InputError(
            f"{source} is not {_KINDS}. If it is text, name its encoding, such as "
            "--encoding utf-16-le."
        )
    if re.match(r'\s*(\[\s*)?\{\s*["}]', start) or source.endswith((".jsonl", ".ndjson")):
        is_small = os.fstat(stream.fileno()).st_size < SMALL_BYTES
        table = open_json(stream, source, request.wanted, request.every_column or is_small)
    else:
        table = open_delimited(stream, request)
    return replace(table, notes=[*notes, *table.notes], plain_utf8=plain_utf8, is_text=True)


def _with_intervals_named(raw: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
    """pandas stores an interval as its two ends. Name those in use as it does: (25, 45]."""
    for place, (name, dtype) in enumerate(raw.collect_schema().items()):
        is_interval = isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.interval"
        if is_interval and fold(name) in map(fold, columns):
            closed, ends = str(dtype), pl.nth(place).ext.storage().struct
            left = "[" if re.search('"(left|both)"}', closed) else "("
            right = "]" if re.search('"(right|both)"}', closed) else ")"
            raw = raw.with_columns(
                pl.format(f"{left}{{}}, {{}}{right}", ends[0], ends[1]).alias(name)
            )
    return raw
