"""The types of arrays, named for what they hold."""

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
