"""Take X as a data frame with named columns, or else as a checked matrix."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array

from fairflag.errors import InputError
from fairflag.io.frames import is_frame, lazy_frame


def as_table(data: Any) -> Any:
    """A frame in memory as it is, or a float64 array or CSR array."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if is_frame(data):
        if 0 in data.shape:
            raise InputError(
                f"X is empty: it has {data.shape[0]} rows and {data.shape[1]} columns."
            )
        return data
    if lazy_frame(data) is not None:
        raise InputError(
            "X is a Dask or Spark frame. Fit on a sample collected into memory, and score the "
            "whole with fairflag.scoring.score_frame(detector, frame)."
        )
    try:
        if np.ma.isMaskedArray(data):
            data = np.ma.filled(data.astype(float), np.nan)
        matrix = check_array(
            data, accept_sparse="csr", dtype="numeric", ensure_all_finite="allow-nan"
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    if not sparse.issparse(matrix):
        return np.asarray(matrix, dtype=np.float64)
    matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    return matrix


def column_names(table: Any) -> list[str] | None:
    """A frame's column names. A matrix has none, nor has a frame with numbered columns."""
    if not is_frame(table):
        return None
    is_arrow = hasattr(type(table), "column_names")
    names = table.column_names if is_arrow else table.columns
    if not any(isinstance(name, str) for name in names):
        return None
    return [str(name) for name in names]
