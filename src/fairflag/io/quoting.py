"""Split delimited text as a person would, and write it again where Polars would not.

Polars takes every quote for the start or end of a value, so two inch marks swallow the rows
between them, in silence. It also ends a line only at a line feed. Python's csv module reads such
files as a spreadsheet does, but too slowly to read every file.
"""

import codecs
import csv
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from fairflag.errors import InputError
from fairflag.io.streams import (
    Content,
    bounded_lines,
    check_utf8,
    chunks_of_lines,
    has_endless_line,
)
from fairflag.limits import MAX_LINE_LENGTH
from fairflag.progress import advance

if TYPE_CHECKING:
    from _csv import Reader

# Polars matches this many chunks side by side, which hold 32 MB together.
CHUNKS_AT_ONCE = 16
_LONE_RETURN = re.compile(rb"\r(?!\n)")  # As old Macs end a line.


def split_rows(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    # The module's own limit of 131,072 would make a long comment look like an unclosed quote.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_regular(content: Content, separator: str, skip: int) -> bool:
    """Whether, after `skip` lines, quotes only enclose values and lines end in a line feed."""
    size = content.size
    is_in_quotes = False
    quoted_chunks = []
    with content.opened() as file:
        for _ in range(skip):
            if _LONE_RETURN.search(file.readline(MAX_LINE_LENGTH)):
                return False
        for chunk in chunks_of_lines(file):
            if has_endless_line(chunk):
                return False
            if is_in_quotes or b'"' in chunk:
                # A value with line breaks may span chunks, so each part gets quotes of its own.
                if is_in_quotes:
                    chunk = b'"' + chunk
                is_in_quotes = chunk.count(b'"') % 2 == 1
                quoted_chunks.append(chunk + b'"' if is_in_quotes else chunk)
            elif b"\r" in chunk and _LONE_RETURN.search(chunk):
                return False
            if len(quoted_chunks) == CHUNKS_AT_ONCE:
                if not _are_well_quoted(quoted_chunks, separator):
                    return False
                quoted_chunks.clear()
                advance("Reading", file.tell(), size)
    return not is_in_quotes and _are_well_quoted(quoted_chunks, separator)


def _are_well_quoted(chunks: list[bytes], separator: str) -> bool:
    """Whether each follows the grammar of RFC 4180, with any number of fields in a row."""
    if not chunks:
        return True
    field = rf'(?:"(?:[^"]|"")*"|[^"{separator}\r\n]*)'
    grammar = rf"\A{field}(?:(?:[{separator}]|\r?\n){field})*\z"
    matches = pl.first().cast(pl.String).str.contains(grammar)
    try:
        answers = pl.collect_all(pl.LazyFrame([[chunk]]).select(matches) for chunk in chunks)
    except pl.exceptions.PolarsError:  # It is not UTF-8, and `requoted` will say where.
        return False
    return all(answer.item() for answer in answers)


def requoted(content: Content, separator: str, skip: int, source: str) -> Content:
    """A regular copy of the file, with every row on the same line as before."""
    copy = Content()
    with copy.opened() as file:
        file.write(b"-\n" * skip)
        writer = csv.writer(
            codecs.getwriter("utf-8")(file), delimiter=separator, lineterminator="\n"
        )
        writer.writerows(row for _, row in numbered_rows(content, separator, skip, source))
    return copy


def numbered_rows(
    content: Content, separator: str, skip: int, source: str
) -> Generator[tuple[int, list[str]], None, None]:
    """Each row after `skip` lines, and the line on which it starts. Refuses what is broken."""
    line_number = skip + 1
    lines_of_row = []

    def remembered(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            lines_of_row.append(line)
            yield line

    try:
        with content.as_text() as text:
            lines = islice(bounded_lines(text, source), skip, None)
            for row in split_rows(remembered(lines), separator):
                # A row may span lines only if its quotes are in order, or it has swallowed others.
                if len(lines_of_row) > 1:
                    next(split_rows(lines_of_row, separator, strict=True))
                yield line_number, row
                line_number += len(lines_of_row)
                lines_of_row.clear()
    except csv.Error:
        raise InputError(
            f"{source}, line {line_number:,}: a quote opens a value and does not close it. "
            "Close the quote, or delete it."
        ) from None
    except UnicodeDecodeError:
        check_utf8(content, source)
        raise
