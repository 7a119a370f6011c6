"""Make sure that Polars will split a delimited file as a person would.

Polars takes a quote in the middle of a field as opening one, which can swallow rows, and does not
notice a row with too many fields unless every column is read.
"""

import csv
import io
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairflag.errors import InputError
from fairflag.tables.streams import CHUNK_BYTES, rewound, scratch, text_lines

if TYPE_CHECKING:
    from _csv import Reader

QUOTE, LF, CR = b'"\n\r'
Bytes = NDArray[np.uint8]


def is_regular(stream: IO[bytes], separator: str, width: int, skip: int, source: str) -> bool:
    """Whether quotes only enclose fields and lines end in LF. Refuses a row that is too wide."""
    line, mark = skip + 1, ord(separator)
    rewound(stream)
    if any(b"\r" in stream.readline().rstrip(b"\r\n") for _ in range(skip)):
        return False
    for chunk in _whole_rows(stream):
        data = np.frombuffer(chunk, np.uint8)
        separators, ends = data == mark, np.flatnonzero(data == LF)
        if CR in chunk and np.count_nonzero(data == CR) != np.count_nonzero(data[ends - 1] == CR):
            return False
        row_ends = ends
        if QUOTE in chunk:
            quotes = data == QUOTE
            if not _quotes_enclose_fields(data, np.flatnonzero(quotes), mark):
                return False
            outside = ~np.logical_xor.accumulate(quotes)
            separators, row_ends = separators & outside, ends[outside[ends]]
        fields = np.diff(_count_before(separators, row_ends), prepend=0) + 1
        if fields.max() > width:
            row = int(np.argmax(fields > width))
            line += int(np.searchsorted(ends, row_ends[row - 1])) + 1 if row else 0
            raise InputError(
                f"{source}, line {line:,}: the row has {fields[row]} fields, but the header has "
                f"{width}. Put quotes around a value that holds {separator!r}."
            )
        line += len(ends)
    return True


def requoted(stream: IO[bytes], separator: str, skip: int, source: str) -> IO[bytes]:
    """A regular copy of the file, with every row on the same line as before."""
    copy = io.TextIOWrapper(scratch(), "utf-8", newline="")
    writer = csv.writer(copy, delimiter=separator, lineterminator="\n")
    with text_lines(stream) as text:
        copy.writelines("-\n" for _ in zip(range(skip), text, strict=False))
        line, spanned = skip + 1, []

        def remembered() -> Iterator[str]:
            for text_line in text:
                spanned.append(text_line)
                yield text_line

        try:
            for row in split_rows(remembered(), separator):
                if len(spanned) > 1:  # A row may span lines only if its quotes are in order.
                    next(split_rows(iter(spanned), separator, strict=True))
                writer.writerow(row)
                line += len(spanned)
                spanned.clear()
        except csv.Error:
            raise InputError(
                f"{source}, line {line:,}: a quote opens a value and does not close it. "
                "Close the quote, or delete it."
            ) from None
    return rewound(copy.detach())


def split_rows(lines: Iterator[str], separator: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    """Chunks that end in LF, and outside quotes unless a quote stays open for very long."""
    while chunk := stream.read(CHUNK_BYTES):
        parts = [chunk, stream.readline(8 * CHUNK_BYTES)]
        quotes = sum(part.count(QUOTE) for part in parts if QUOTE in part)
        while quotes % 2 and len(parts) < 10_000 and (line := stream.readline(CHUNK_BYTES)):
            parts.append(line)
            quotes += line.count(QUOTE)
        chunk = b"".join(parts)
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"


def _quotes_enclose_fields(data: Bytes, quotes: NDArray[np.intp], separator: int) -> bool:
    edge = np.zeros(256, np.bool_)
    edge[[separator, QUOTE, LF, CR]] = True
    # The byte "before" the first is the chunk's last, an LF.
    opening, closing = data[quotes[::2] - 1], data[quotes[1::2] + 1]
    return len(quotes) % 2 == 0 and bool(edge[opening].all() and edge[closing].all())


def _count_before(marks: NDArray[np.bool_], places: NDArray[np.intp]) -> NDArray[np.int64]:
    """How many marks precede each place. Counting 64 at a time keeps up with the disk."""
    packed = np.packbits(marks, bitorder="little")
    words = np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")
    through = np.cumsum(np.bitwise_count(words), dtype=np.int64)
    word = places >> 6
    later = np.bitwise_count(words[word] >> (places & 63).astype(np.uint64))
    counts: NDArray[np.int64] = through[word] - later
    return counts
