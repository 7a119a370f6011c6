"""Sets of cells or of people, with 64 members to a word."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from fairflag.arrays import Integer, Mask
from fairflag.kernels import inlined

Bits = NDArray[np.uint64]
"""Member m is in the set if word ``m // 64`` has the bit ``m % 64``."""

WORD_SIZE = 64
NO_BITS = np.uint64(0)
ALL_BITS = ~NO_BITS


def packed(members: Mask) -> Bits:
    """Pack the last axis, whose length is a multiple of 64."""
    return np.packbits(members, axis=-1, bitorder="little").view("<u8")


def words_to_hold(members: int) -> int:
    """The words that have room for so many members."""
    return (members + WORD_SIZE - 1) // WORD_SIZE


@inlined
def word_of(member: Integer) -> np.uint64:
    """The word that has a member's bit."""
    return np.uint64(member) // np.uint64(WORD_SIZE)


@inlined
def bit_of(member: Integer) -> np.uint64:
    """A member's bit within its word."""
    return np.uint64(1) << (np.uint64(member) % np.uint64(WORD_SIZE))


# Each of these is one instruction of the processor, for which Numba has no function of its own.


@intrinsic
def _bit_count(_typing: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(word), emit


@intrinsic
def _lowest_bit(_typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        is_never_zero = context.get_constant(numba.boolean, True)
        return builder.cttz(arguments[0], is_never_zero)

    return numba.int64(word), emit


bit_count: Any = _bit_count
"""How many bits of a word are set. Only for kernels."""

lowest_bit: Any = _lowest_bit
"""The position of the lowest bit that is set, in a word that is not 0. Only for kernels."""
