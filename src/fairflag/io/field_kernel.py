"""The test of `field_checks`, compiled: forty times as fast as its pattern."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

from fairflag.kernels import kernel

QUOTE, LF, CR = b'"\n\r'
REGULAR, IRREGULAR, OPEN_QUOTE = range(3)

intrinsic: Any = extending.intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def _marks(_: Any, data: Any, start: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `start` that equals `byte`, by one vector comparison."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, array = ir.VectorType(ir.IntType(8), 64), context.make_array(data)
        first = builder.gep(array(context, builder, arguments[0]).data, [arguments[1]])
        found = builder.load(builder.bitcast(first, block.as_pointer()), align=1)
        one = builder.insert_element(block(None), arguments[2], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, repeated), ir.IntType(64))

    return types.int64(data, types.int64, types.uint8), emit


@kernel
def check_lines(data: NDArray[np.uint8], separator: int, width: int) -> int:
    """Judge whole lines, 64 bytes at a time. The last byte's bits carry over to the next block."""
    inside = closing = returns = fields = 0
    edges = -1
    for start in range(0, len(data), 64):
        was_edge, was_closing, was_return = edges < 0, closing < 0, returns < 0
        separators, ends = _marks(data, start, separator), _marks(data, start, LF)
        quotes, returns = _marks(data, start, QUOTE), _marks(data, start, CR)
        edges, parity = separators | ends | quotes | returns, quotes
        for shift in range(6 if quotes else 0):
            parity ^= parity << (1 << shift)
        inside = parity ^ (inside >> 63)
        closing, returns = quotes & ~inside, returns & ~inside
        stray = quotes & inside & ~(edges << 1 | was_edge) | (closing << 1 | was_closing) & ~edges
        if stray or (returns << 1 | was_return) & ~ends:
            return IRREGULAR
        separators, ends = separators & ~inside, ends & ~inside
        while ends:
            line = ends ^ (ends - 1)
            if fields + _count(separators & line) >= width:
                return IRREGULAR
            separators, ends, fields = separators & ~line, ends & ~line, 0
        fields += _count(separators)
    return OPEN_QUOTE if inside < 0 else REGULAR


@kernel
def _count(bits: int) -> int:
    count = 0
    while bits:  # The compiler knows this loop, and makes it one instruction.
        bits, count = bits & (bits - 1), count + 1
    return count
