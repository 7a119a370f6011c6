"""Sets of cells or of people, with 64 members to a word."""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from fairflag.arrays import Mask
from fairflag.kernels import inner

Words = NDArray[np.uint64]
EMPTY, FULL = np.uint64(0), ~np.uint64(0)


def packed(members: Mask) -> Words:
    """Pack the last axis, whose length is a multiple of 64."""
    return np.packbits(members, axis=-1, bitorder="little").view("<u8")


@intrinsic
def _population_count(_: Any, word: Any) -> Any:
    return numba.int64(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


bit_count: Any = _population_count
"""How many bits are set, by the processor's own instruction."""


@inner
def first_member(word: int, bits: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The first member in one word of a set, and the word's bits without it."""
    return np.uint64(64 * word) + trailing_zeros(bits), bits & (bits - np.uint64(1))  # type: ignore[call-arg]


@inner
def bit(member: int | np.uint64) -> np.uint64:
    """A member's bit within its word."""
    return np.uint64(1) << np.uint64(member & 63)
