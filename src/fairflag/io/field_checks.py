"""Check a delimited file's bytes for what Polars would misread in silence.

Unless it reads every column, which takes nearly twice as long for a wide file, Polars misses a row
with too many fields, and a quote in the middle of a field can swallow rows.
"""

import os
import re
import sys
from io import BufferedReader
from itertools import pairwise
from threading import Lock
from typing import IO, cast

import numpy as np

from fairflag.io.streams import CHUNK_BYTES, rewound
from fairflag.threads import on_all_cores

LONGEST_LINE = 1 << 24
WORTH_LOADING_NUMBA = 1 << 25  # Bytes.


def is_regular(stream: IO[bytes], separator: str, width: int, skip: int) -> bool:
    """Whether quotes only enclose fields, lines end in LF, and no row is wider than `width`."""
    rewound(stream)
    if any(b"\r" in stream.readline(LONGEST_LINE).removesuffix(b"\r\n") for _ in range(skip)):
        return False
    starts, size, lock = [stream.tell()], stream.seek(0, os.SEEK_END), Lock()
    if size < WORTH_LOADING_NUMBA and "numba" not in sys.modules:
        stream.seek(starts[0])
        field = rf'(?:"[^"]*+(?:""[^"]*+)*"|[^"{separator}\r\n]*+)'
        row = rf"{field}(?:[{separator}]{field}){{0,{width - 1}}}\r?\n"
        return not any(re.findall(rf"(?s){row}|(.).*".encode(), stream.read() + b"\n"))
    from fairflag.io.field_kernel import IRREGULAR, LF, OPEN_QUOTE, check_lines

    while starts[-1] < size:
        stream.seek(min(size, starts[-1] + CHUNK_BYTES))
        starts.append(stream.tell() + len(stream.readline(LONGEST_LINE)))

    def check(span: tuple[int, int]) -> int:
        size = span[1] - span[0]
        data = np.empty(size + 64 - size % 64, np.uint8)
        data[size:] = LF
        with lock:
            stream.seek(span[0])
            cast(BufferedReader, stream).readinto(data[:size].data)
        return check_lines(data, ord(separator), width)

    spans, opened = list(pairwise(starts)), None
    for (start, end), found in zip(spans, on_all_cores(check, spans, "Reading", 4), strict=True):
        if opened is not None:  # The last chunk ended inside quotes, so this one joins it.
            start, found = opened, check((opened, end))
        opened = start if found == OPEN_QUOTE else None
        if found == IRREGULAR or (found == OPEN_QUOTE and end - start > LONGEST_LINE):
            return False
    return opened is None
