"""The types of arrays, named for what they hold, and work on their rows in blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Integers = NDArray[np.int64]
Codes = NDArray[np.int32]
Indices = NDArray[np.int32]  # Half the width, for the arrays that kernels scan.
Positions = NDArray[np.intp]
Matrix = Any  # A float64 array or CSR array. SciPy ships no types for the latter.


def dense(X: Matrix) -> Floats:
    """A matrix as a NumPy array, whether or not it was sparse."""
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X)


def in_blocks(work: Callable[[Matrix], Floats], X: Matrix, size: int) -> Floats:
    """Apply `work` to `size` rows at a time, which bounds its memory."""
    size = max(1, size)
    return np.concatenate([work(X[at : at + size]) for at in range(0, X.shape[0] or 1, size)])
