"""The types of arrays, named for what they hold, and their layout in memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Integer = Any  # One whole number in a kernel, of whatever width and sign.
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Integers = NDArray[np.int64]
Codes = NDArray[np.int32]
Indices = NDArray[np.int32]  # Half the width, for the arrays that kernels scan.
Positions = NDArray[np.intp]
Matrix = Any  # A float64 array or CSR array. SciPy ships no types for the latter.

_CACHE_LINE_BYTES = 64


def dense(X: Matrix) -> Floats:
    """A matrix as a NumPy array, whether or not it was sparse."""
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X)


def in_blocks(work: Callable[[Matrix], Floats], X: Matrix, size: int) -> Floats:
    """Apply `work` to `size` rows at a time, which bounds its memory."""
    size = max(1, size)
    # With no rows there is still one empty block, which gives the result its shape.
    starts = range(0, max(X.shape[0], 1), size)
    return np.concatenate([work(X[start : start + size]) for start in starts])


def aligned_zeros(shape: tuple[int, ...], kind: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two takes longer to read."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    memory = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + size].view(kind).reshape(shape)
