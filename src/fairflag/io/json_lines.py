"""Open JSON Lines."""

import codecs
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

import polars as pl

from fairflag.errors import InputError
from fairflag.io.streams import CHUNK_BYTES, check_utf8, opening, rewound, scratch, text_lines
from fairflag.io.table import Table
from fairflag.text import fold

OPENING_RECORDS = 1_000


def open_json_lines(
    stream: IO[bytes], source: str, wanted: Sequence[str], every_key: bool
) -> Table:
    """Open UTF-8 text with one JSON object on each line. Every value is read as text."""
    if _needs_rewriting(stream):
        stream = _rewritten(stream, source)
    keys = _keys(stream, source, wanted, every_key)

    def place(row: int) -> str:
        with text_lines(stream, errors="replace") as text:
            numbers = (number for number, line in enumerate(text, 1) if line.strip())
            return f"{source}, line {next(islice(numbers, row, None)):,}"

    def diagnose() -> None:
        for _ in _records(stream, source):
            pass

    raw = pl.scan_ndjson(rewound(stream), schema=dict.fromkeys(keys, pl.String))
    return Table(source, keys, raw, place, diagnose=diagnose)


def _keys(stream: IO[bytes], source: str, wanted: Sequence[str], every_key: bool) -> list[str]:
    """The keys of the opening records, and of later ones while a wanted key has yet to appear."""
    keys: dict[str, None] = {}
    absent = {fold(name) for name in wanted}
    for seen, record in enumerate(_records(stream, source)):
        if record and not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
            absent -= {fold(key) for key in record}
        if seen >= OPENING_RECORDS and not absent and not every_key:
            break
    return list(keys)


def _records(stream: IO[bytes], source: str) -> Iterator[dict[str, Any] | None]:
    """Each line's object, or None for a blank line."""
    with text_lines(stream) as text:
        try:
            for number, line in enumerate(text, 1):
                yield _parse(line, f"{source}, line {number:,}") if line.strip() else None
        except UnicodeDecodeError:
            check_utf8(stream, source)


def _parse(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line, parse_constant=lambda name: None if name == "NaN" else name)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{where} is not a JSON object. JSON Lines has one on each line.")
    return record


def _needs_rewriting(stream: IO[bytes]) -> bool:
    """Whether the file may hold what Python writes or reads as JSON, and Polars does not."""
    start = opening(stream, CHUNK_BYTES)
    if start.startswith(codecs.BOM_UTF8) or start.count(b"\r") > start.count(b"\r\n") + 1:
        return True
    chunks = iter(lambda: stream.read(CHUNK_BYTES) + stream.readline(), b"")
    return any(b"NaN" in chunk or b"Infinity" in chunk for chunk in chunks)


def _rewritten(stream: IO[bytes], source: str) -> IO[bytes]:
    copy = scratch()
    for record in _records(stream, source):
        copy.write(b"\n" if record is None else json.dumps(record).encode() + b"\n")
    return rewound(copy)
