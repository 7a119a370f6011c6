"""Open JSON Lines, or one JSON array of objects."""

import codecs
import json
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import IO

import polars as pl

from fairflag.errors import InputError
from fairflag.io.streams import CHUNK_BYTES, check_utf8, opening, rewound, scratch, text_lines
from fairflag.io.table import Table
from fairflag.text import fold

OPENING_RECORDS = 1_000

_parse = partial(json.loads, parse_constant=lambda name: None if name == "NaN" else name)


def open_json(stream: IO[bytes], source: str, wanted: Sequence[str], every_key: bool) -> Table:
    """Open UTF-8 JSON. Numbers stay numbers, and a mix of kinds is text.

    Finding `every_key` and its kind takes a pass, so otherwise the opening records must do.
    """
    start = opening(stream, CHUNK_BYTES)
    is_array = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    is_odd = start.startswith(codecs.BOM_UTF8) or start.count(b"\r") > start.count(b"\r\n") + 1
    chunks = iter(lambda: stream.read(CHUNK_BYTES) + stream.readline(), b"")
    if is_array or is_odd or any(b"NaN" in chunk or b"Infinity" in chunk for chunk in chunks):
        stream = _rewritten(stream, source, is_array)
    try:
        length = None if every_key else OPENING_RECORDS
        kinds = pl.scan_ndjson(rewound(stream), infer_schema_length=length).collect_schema()
    except pl.exceptions.PolarsError:
        _rewritten(stream, source)
        raise
    if not every_key and set(map(fold, wanted)) - set(map(fold, kinds)):
        return open_json(stream, source, wanted, every_key=True)

    def place(row: int) -> str:
        with text_lines(stream, errors="replace") as text:
            numbers = (number for number, line in enumerate(text, 1) if line.strip())
            word = "object" if is_array else "line"
            return f"{source}, {word} {next(islice(numbers, row, None)):,}"

    typed = (pl.Float64, pl.Int64, pl.Boolean) if every_key else (pl.Float64,)
    schema = {key: kind if kind in typed else pl.String for key, kind in kinds.items()}
    raw = pl.scan_ndjson(rewound(stream), schema=schema)
    return Table(source, list(schema), raw, place, diagnose=lambda: _rewritten(stream, source))


def _rewritten(stream: IO[bytes], source: str, is_array: bool = False) -> IO[bytes]:
    """Strict JSON Lines, from what Python reads and Polars may not. Refuses a broken line."""
    check_utf8(stream, source)
    copy = scratch()
    with text_lines(stream) as text:
        for number, line in enumerate([text.read()] if is_array else text, 1):
            try:
                records = _parse(line) if is_array else [_parse(line)] if line.strip() else []
                lines = "\n".join(json.dumps({**record}) for record in records)
            except (ValueError, TypeError, RecursionError) as error:
                number += getattr(error, "lineno", 1) - 1 if is_array else 0
                raise InputError(f"{source}, line {number:,} is not a JSON object.") from None
            copy.write(lines.encode() + b"\n")
    return rewound(copy)
