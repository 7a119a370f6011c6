"""Split delimited text as a person would, and write it again where Polars would not.

Polars takes every quote for the start or end of a value, so two inch marks swallow the rows
between them, in silence. It also ends a line only at a line feed. Python's csv module reads such
files as a spreadsheet does, but too slowly to read every file.
"""

import codecs
import csv
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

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

WORTH_REPORTING_BYTES = 100_000_000  # A smaller file is checked in a blink.


def split_rows(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    # The module's own limit of 131,072 would make a long comment look like an unclosed quote.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_regular(content: Content, separator: str, skip: int) -> bool:
    """Whether, after `skip` lines, quotes only enclose values and lines end in a line feed."""
    size = content.size
    is_in_quotes = False
    with content.opened() as file:
        for _ in range(skip):
            if b"\r" in file.readline(MAX_LINE_LENGTH).removesuffix(b"\r\n"):
                return False
        for chunk in chunks_of_lines(file):
            if has_endless_line(chunk):
                return False
            if is_in_quotes or b'"' in chunk or b"\r" in chunk:
                # A value with line breaks may span chunks, so it is opened again in the next.
                start = b'\n"' if is_in_quotes else b"\n"
                text = np.frombuffer(start + chunk + b"\n", np.uint8)
                quotes = np.flatnonzero(text == ord('"'))
                if _has_stray_quote(text, quotes, separator) or _has_lone_return(text, quotes):
                    return False
                is_in_quotes = len(quotes) % 2 == 1
            if size > WORTH_REPORTING_BYTES:
                advance("Reading", file.tell(), size)
    return not is_in_quotes


def _has_stray_quote(text: NDArray[np.uint8], quotes: NDArray[np.intp], separator: str) -> bool:
    """Quotes open and close in turn, each at the edge of a field or doubled (RFC 4180)."""
    before_opening = text[quotes[0::2] - 1]
    after_closing = text[quotes[1::2] + 1]
    neighbours = before_opening.tobytes() + after_closing.tobytes()
    strangers = neighbours.translate(None, delete=f'{separator}\r\n"'.encode())
    return len(strangers) > 0


def _has_lone_return(text: NDArray[np.uint8], quotes: NDArray[np.intp]) -> bool:
    """Whether, outside quotes, a carriage return alone ends a line, as on old Macs."""
    is_lone = (text[:-1] == ord("\r")) & (text[1:] != ord("\n"))
    quotes_before = np.searchsorted(quotes, np.flatnonzero(is_lone))
    return bool(np.any(quotes_before % 2 == 0))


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
