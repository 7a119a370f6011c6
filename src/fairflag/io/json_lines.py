"""Open JSON Lines, or one JSON array of objects."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from fairflag.errors import InputError
from fairflag.io.streams import (
    CHUNK_BYTES,
    Content,
    bounded_lines,
    check_utf8,
    chunks_of_lines,
    has_endless_line,
)
from fairflag.io.table import Request, Table
from fairflag.text import fold

# Finding every key and its type takes a pass. A small file always gets it. In a large one, the
# opening records must do if they hold the wanted keys.
SMALL_BYTES = 4 << 20
OPENING_RECORDS = 1_000

# An object, or an array of objects or of lists. A CSV header such as [id],[name] is neither.
_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\["\]])')
_OBJECT = re.compile(r'\{\s*"')
_SHAPES = (
    'JSON must hold an object for each row, such as {"sex": "F", "alert": 1}, either on a line of '
    "its own or in one array."
)


def is_json(opening: str, source: str) -> bool:
    """Broken JSON is known by its name too, so that it is not refused as a bad CSV."""
    if source.endswith(".json") and _OBJECT.search(opening):
        return True
    return bool(_START.match(opening)) or source.endswith((".jsonl", ".ndjson"))


class JsonFile:
    """UTF-8 JSON. Numbers stay numbers, and a key whose values are of several types is text."""

    def __init__(self, content: Content, source: str) -> None:
        self._source = source
        self._is_small = content.size < SMALL_BYTES
        opening = content.first(CHUNK_BYTES)
        self._is_array = opening.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
        if not opening.strip():
            raise InputError(f"{source} is empty.")
        if self._is_array or not _is_strict(content):
            content = _as_strict_lines(content, source, self._is_array)
        self._lines = content
        self._schemas: dict[int | None, pl.Schema] = {}

    def table(self, request: Request) -> Table:
        has_seen_all = request.every_column or self._is_small
        if not has_seen_all:
            opening_keys = set(map(fold, self._schema(OPENING_RECORDS)))
            has_seen_all = not opening_keys.issuperset(map(fold, request.wanted))
        found = self._schema(None if has_seen_all else OPENING_RECORDS)
        # As pandas writes by default, or with a key for each person, which an error must not list.
        is_all_nested = all(dtype.is_nested() for dtype in found.dtypes())
        if is_all_nested and not set(map(fold, found)).issuperset(map(fold, request.wanted)):
            raise InputError(f"{self._source} holds only nested objects or lists. {_SHAPES}")
        # Whole numbers or Booleans may turn into something else further down. Text takes them all.
        kept_types = (pl.Float64, pl.Int64, pl.Boolean) if has_seen_all else (pl.Float64,)
        schema = {key: dtype if dtype in kept_types else pl.String for key, dtype in found.items()}
        if request.every_column:
            schema |= dict.fromkeys(self._too_long_for_floats(schema), pl.String)
        with self._lines.opened() as file:
            objects = pl.scan_lines(file).filter(pl.first().str.contains(r"\S"))
        return Table(
            self._source,
            list(schema),
            self._scan(schema=schema),
            self._place,
            diagnose=self._refuse_bad_line,
            json_objects=objects,
        )

    def _too_long_for_floats(self, schema: dict[str, Any]) -> list[str]:
        """The keys whose numbers include a fraction, and also one that a float would round."""
        floats = {key: dtype for key, dtype in schema.items() if dtype == pl.Float64}
        if not floats:
            return []
        is_too_long = self._scan(schema=floats).select(pl.all().abs().max() >= 2**53).collect()
        return [column.name for column in is_too_long if column[0]]

    def _scan(self, **options: Any) -> pl.LazyFrame:
        # This reader takes any path for a pattern. Given an open file, it keeps its own handle.
        with self._lines.opened() as file:
            return pl.scan_ndjson(file, **options)

    def _schema(self, records: int | None) -> pl.Schema:
        """The keys and types of the opening `records`, or of all."""
        if records not in self._schemas:
            try:
                self._schemas[records] = self._scan(infer_schema_length=records).collect_schema()
            except pl.exceptions.PolarsError:
                self._refuse_bad_line()
                raise
        return self._schemas[records]

    def _refuse_bad_line(self) -> None:
        _as_strict_lines(self._lines, self._source, is_array=False)

    def _place(self, row: int) -> str:
        with self._lines.as_text(errors="replace") as text:
            numbers = (number for number, line in enumerate(text, 1) if line.strip())
            number = next(islice(numbers, row, None))
        word = "object" if self._is_array else "line"
        return f"{self._source}, {word} {number:,}"


def _is_strict(content: Content) -> bool:
    """Whether the lines are free of what Python writes or reads, and Polars does not."""
    opening = content.first(CHUNK_BYTES)
    # The opening may end between a carriage return and its line feed, so one is allowed.
    has_lone_returns = opening.count(b"\r") - opening.count(b"\r\n") > 1
    if has_lone_returns or opening.startswith(codecs.BOM_UTF8):
        return False
    with content.opened() as file:
        for chunk in chunks_of_lines(file):
            if b"NaN" in chunk or b"Infinity" in chunk or has_endless_line(chunk):
                return False
    return True


def _as_strict_lines(content: Content, source: str, is_array: bool) -> Content:
    """Write the records again as Polars reads them, one to a line. Refuses a broken one."""
    records = _array_records(content, source) if is_array else _line_records(content, source)
    copy = Content()
    try:
        with copy.opened() as file:
            for record in records:
                line = "" if record is None else json.dumps(record)
                file.write(line.encode() + b"\n")
    except UnicodeDecodeError:
        check_utf8(content, source)
        raise
    return copy


def _line_records(content: Content, source: str) -> Iterator[dict[str, Any] | None]:
    """A blank line gives None, so that the others keep their numbers."""
    with content.as_text() as text:
        for number, line in enumerate(bounded_lines(text, source), 1):
            if not line.strip():
                yield None
                continue
            record = _parse(line.rstrip(), source, first_line=number)
            if not isinstance(record, dict):
                raise _not_an_object(source, number)
            yield record


def _array_records(content: Content, source: str) -> Iterator[dict[str, Any]]:
    with content.as_text() as text:
        records = _parse(text.read(), source, first_line=1)
    if not records:
        raise InputError(f"{source} is empty.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            what = "an array" if isinstance(record, list) else "a single value"
            raise InputError(f"{source} is a JSON array whose item {number:,} is {what}. {_SHAPES}")
        yield record


def _parse(text: str, source: str, first_line: int) -> Any:
    try:
        return json.loads(text, parse_constant=_read_constant)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(
            f"{source}, line {line:,} is not a JSON object, from character {error.colno:,} on. "
            f"{_SHAPES}"
        ) from None
    except (ValueError, RecursionError):  # A number of thousands of digits, or endless brackets.
        raise _not_an_object(source, first_line) from None


def _read_constant(name: str) -> str | None:
    """Python writes NaN for a gap. Infinity stays a word, for a score to refuse by name."""
    return None if name == "NaN" else name


def _not_an_object(source: str, line: int) -> InputError:
    return InputError(f"{source}, line {line:,} is not a JSON object. {_SHAPES}")
