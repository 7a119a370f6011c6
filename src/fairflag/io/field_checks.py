"""Check a delimited file's bytes for what Polars would misread in silence.

Polars takes a quote in the middle of a field as opening one, which can swallow rows, and does not
notice a row with too many fields unless every column is read.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from itertools import accumulate, pairwise
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.errors import InputError
from fairflag.io.streams import CHUNK_BYTES, rewound

QUOTE, LF, CR = b'"\n\r'
LONGEST_LINE = 1 << 24
THREADS = min(4, os.cpu_count() or 1)


class Shape(Enum):
    REGULAR = auto()
    IRREGULAR = auto()
    OPEN_QUOTE = auto()


class WideRow(NamedTuple):
    offset: int
    fields: int


def is_regular(stream: IO[bytes], separator: str, width: int, skip: int, source: str) -> bool:
    """Whether quotes only enclose fields and lines end in LF. Refuses a row that is too wide."""
    rewound(stream)
    if any(b"\r" in stream.readline(LONGEST_LINE).removesuffix(b"\r\n") for _ in range(skip)):
        return False
    spans, lock = list(pairwise(_line_starts(stream))), Lock()

    def check(span: tuple[int, int]) -> Shape | WideRow:
        with lock:
            stream.seek(span[0])
            chunk = stream.read(span[1] - span[0])
        return _shape(chunk if chunk.endswith(b"\n") else chunk + b"\n", ord(separator), width)

    pool, opened = ThreadPoolExecutor(THREADS), None
    try:
        for (start, end), shape in zip(spans, pool.map(check, spans), strict=True):
            if opened is not None:  # The last chunk ended inside quotes, so this one joins it.
                start, shape = opened, check((opened, end))
            opened = start if shape is Shape.OPEN_QUOTE else None
            if shape is not Shape.REGULAR and (opened is None or end - start > LONGEST_LINE):
                break
        else:
            return opened is None
    finally:
        pool.shutdown(cancel_futures=True)
    if isinstance(shape, WideRow):
        raise InputError(
            f"{source}, line {_line_at(stream, start + shape.offset):,}: the row has "
            f"{shape.fields} fields, but the header has {width}. "
            f"Put quotes around a value that holds {separator!r}."
        )
    return False


def _line_starts(stream: IO[bytes]) -> list[int]:
    """Offsets about a chunk apart, from the stream's position to its end."""
    starts = [stream.tell()]
    size = stream.seek(0, os.SEEK_END)
    while starts[-1] < size:
        stream.seek(min(size, starts[-1] + CHUNK_BYTES))
        stream.readline(LONGEST_LINE)
        starts.append(stream.tell())
    return starts


def _shape(chunk: bytes, separator: int, width: int) -> Shape | WideRow:
    data = np.frombuffer(chunk, np.uint8)
    separators, ends = _bits(data == separator), _bits(data == LF)
    returns = _bits(data == CR) if CR in chunk else np.zeros_like(ends)
    if returns.any() and (returns & ~_shifted(ends, later=False)).any():
        return Shape.IRREGULAR
    if QUOTE in chunk:
        quotes = _bits(data == QUOTE)
        inside = _running_parity(quotes)
        edges = separators | quotes | ends | returns
        stray = (inside & ~_shifted(edges, later=True)) | (~inside & ~_shifted(edges, later=False))
        if (quotes & stray).any():
            return Shape.IRREGULAR
        if inside[-1] >> 63:
            return Shape.OPEN_QUOTE
        separators, ends = separators & ~inside, ends & ~inside
    fields = np.diff(_counts_before(separators, ends), prepend=0) + 1
    if fields.max() <= width:
        return Shape.REGULAR
    row = int(np.argmax(fields > width))
    places = np.flatnonzero(np.unpackbits(ends.view(np.uint8), bitorder="little"))
    return WideRow(int(places[row - 1]) + 1 if row else 0, int(fields[row]))


# One bit for each byte, 64 to a word, makes the check a small part of the time to parse.
Bits = NDArray[np.uint64]


def _bits(marks: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(marks, bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


def _counts_before(bits: Bits, marks: Bits) -> NDArray[np.int32]:
    """How many of the `bits` come before each of the `marks`, in order."""
    through = np.cumsum(np.bitwise_count(bits), dtype=np.int32)
    counts = []
    while (marked := np.flatnonzero(marks != 0)).size:  # Each round takes one mark from a word.
        bits, marks, through = bits[marked], marks[marked], through[marked]
        counts.append(through - np.bitwise_count(bits & (marks ^ -marks)))
        marks = marks & (marks - 1)
    return np.sort(np.concatenate(counts), kind="stable")


def _shifted(bits: Bits, *, later: bool) -> Bits:
    """Move each bit to the next byte or the one before. The chunk's ends count as set."""
    ones = np.array([2**64 - 1], np.uint64)
    step, carry = np.uint64(1), np.uint64(63)
    if later:
        moved: Bits = bits << step | np.concatenate([ones, bits[:-1]]) >> carry
    else:
        moved = bits >> step | np.concatenate([bits[1:], ones]) << carry
    return moved


def _running_parity(bits: Bits) -> Bits:
    """Set each bit that has an odd number of set bits up to and including it."""
    parity = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    odd_before = np.bitwise_xor.accumulate(parity >> 63) ^ (parity >> 63)
    return np.where(odd_before, ~parity, parity)


def _line_at(stream: IO[bytes], offset: int) -> int:
    ends = accumulate(map(len, rewound(stream)))
    return next(number for number, end in enumerate(ends, 1) if end > offset)
