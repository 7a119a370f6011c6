"""Check a delimited file's bytes for what Polars would misread in silence.

Unless it reads every column, which takes nearly twice as long for a wide file, Polars misses a row
with too many fields, and a quote in the middle of a field can swallow rows.
"""

import os
from itertools import pairwise
from threading import Lock
from typing import IO

import numpy as np
from numpy.typing import NDArray

from fairflag.io.streams import CHUNK_BYTES, rewound
from fairflag.threads import on_all_cores

QUOTE, LF, CR = b'"\n\r'
LONGEST_LINE = 1 << 24

Bits = NDArray[np.uint64]  # One bit for each byte makes the check a small part of the parsing.


def is_regular(stream: IO[bytes], separator: str, width: int, skip: int) -> bool:
    """Whether quotes only enclose fields, lines end in LF, and no row is wider than `width`."""
    rewound(stream)
    if any(b"\r" in stream.readline(LONGEST_LINE).removesuffix(b"\r\n") for _ in range(skip)):
        return False
    starts, size, lock = [stream.tell()], stream.seek(0, os.SEEK_END), Lock()
    while starts[-1] < size:
        stream.seek(min(size, starts[-1] + CHUNK_BYTES))
        starts.append(stream.tell() + len(stream.readline(LONGEST_LINE)))

    def check(span: tuple[int, int]) -> bool | None:
        with lock:
            stream.seek(span[0])
            chunk = stream.read(span[1] - span[0])
        return _check(chunk if chunk.endswith(b"\n") else chunk + b"\n", ord(separator), width)

    spans, opened = list(pairwise(starts)), None
    for (start, end), found in zip(spans, on_all_cores(check, spans, "Reading", 4), strict=True):
        if opened is not None:  # The last chunk ended inside quotes, so this one joins it.
            start, found = opened, check((opened, end))
        opened = start if found is None else None
        if found is False or (found is None and end - start > LONGEST_LINE):
            return False
    return opened is None


def _check(chunk: bytes, separator: int, width: int) -> bool | None:
    """As `is_regular`, or None if the chunk ends inside quotes."""
    data = np.frombuffer(chunk, np.uint8)
    separators, ends = _bits(data == separator), _bits(data == LF)
    returns = _bits(data == CR) if CR in chunk else np.uint64(0)
    if CR in chunk and (returns & ~_moved_back(ends)).any():
        return False
    if QUOTE in chunk:
        quotes = _bits(data == QUOTE)
        inside, edges = _running_parity(quotes), separators | quotes | ends | returns
        after_edge = edges << 1 | np.insert(edges[:-1] >> 63, 0, 1)
        if (quotes & ~(inside & after_edge | ~inside & _moved_back(edges))).any():
            return False
        if inside[-1] >> 63:
            return None
        separators, ends = separators & ~inside, ends & ~inside
    return bool(np.diff(_counts_before(separators, ends), prepend=0).max() < width)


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


def _moved_back(bits: Bits) -> Bits:
    """Give each byte the bit of the next."""
    return np.asarray(bits >> 1 | np.append(bits[1:], np.uint64(0)) << 63, np.uint64)


def _running_parity(bits: Bits) -> Bits:
    """Set each bit that has an odd number of set bits up to and including it."""
    parity = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    odd_before = np.bitwise_xor.accumulate(parity >> 63) ^ (parity >> 63)
    return np.where(odd_before, ~parity, parity)
