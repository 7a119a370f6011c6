"""Read any array, sparse matrix or data frame as columns of numbers and of categories."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.columns.spelling import value_key
from fairflag.errors import InputError
from fairflag.text import fold

_BOOLEANS = {"true": "1", "false": "0"}
_SHORT_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.[0-9]*)?")


@dataclass(frozen=True)
class Categories:
    """A column of text. Each code is a position in `labels`, where a gap is the empty text."""

    codes: Positions
    labels: list[str]

    def __len__(self) -> int:
        return len(self.codes)


Column = Floats | Categories


def category_key(label: str) -> str:
    """A category's identity, which survives a file reader that took it for a number or Boolean."""
    text = value_key(label)
    if _SHORT_NUMBER.fullmatch(text):
        return _label(float(text))
    return _BOOLEANS.get(text, text)


def as_table(data: Any) -> Any:
    """A pandas or Polars frame if `data` has column names, or else a checked matrix."""
    # The type is asked, since pandas would answer with a column of that name.
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    elif hasattr(type(data), "column_names"):  # Arrow
        data = pl.DataFrame(data)
    elif hasattr(type(data), "npartitions") or hasattr(type(data), "sparkSession"):
        raise InputError(
            "X is a Dask or Spark frame. Fit on a sample collected into memory, and score the "
            "whole with fairflag.scoring.score_frame(detector, frame)."
        )
    if not is_frame(data):
        return _as_matrix(data)
    if 0 in data.shape:
        raise InputError(f"X is empty: it has {data.shape[0]} rows and {data.shape[1]} columns.")
    return data


def is_frame(data: Any) -> bool:
    return isinstance(data, pl.DataFrame) or (hasattr(data, "iloc") and data.ndim == 2)


def column_names(table: Any) -> list[str] | None:
    """A frame's column names. A matrix has none, nor has a frame with numbered columns."""
    if not is_frame(table) or not any(isinstance(name, str) for name in table.columns):
        return None
    return [str(name) for name in table.columns]


def locate(wanted: Iterable[str], names: Sequence[str]) -> list[int]:
    """The position of each wanted column. Case and margins count only to tell two apart."""
    exact = {name: position for position, name in enumerate(names)}
    loose = {fold(name): position for position, name in enumerate(names)}
    repeats, loose_repeats = Counter(names), Counter(map(fold, names))
    positions, absent = [], []
    for name in wanted:
        if repeats[name] == 1:
            positions.append(exact[name])
        elif loose_repeats[fold(name)] == 1:
            positions.append(loose[fold(name)])
        elif loose_repeats[fold(name)]:
            raise InputError(f"More than one column is named {name!r}. Rename or drop one.")
        else:
            absent.append(name)
    if absent:
        raise InputError(f"The data lack the column {_list(absent)}. They have {_list(names)}.")
    return positions


def column_at(frame: Any, position: int) -> Column:
    if isinstance(frame, pl.DataFrame):
        return read_column(frame.to_series(position))
    return read_column(frame.iloc[:, position])


def read_column(values: Any) -> Column:
    """Numbers and Booleans become floats with NaN for gaps, and the rest become categories."""
    if isinstance(values, pl.Series):
        return _read_polars(values)
    if hasattr(values, "factorize"):
        return _read_pandas(values)
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    seen: dict[Any, int] = {}
    items = np.asarray(values, dtype=object)
    codes = np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.intp)
    return _from_objects(codes, list(seen), name="an array")


def as_categories(column: Column) -> Categories:
    if isinstance(column, Categories):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Categories(codes, [_label(value) for value in values.tolist()])


def as_numbers(column: Column, name: str) -> Floats:
    """The column as floats. Text is read strictly, and empty text is a gap."""
    if isinstance(column, Categories):
        values = np.array([_number(label, name) for label in column.labels])
        column = values[column.codes]
    if np.isinf(column).any():
        raise InputError(f"Column {name!r} holds an infinite value. Make it a gap or a number.")
    return column


def _as_matrix(data: Any) -> Matrix:
    try:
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


def _read_polars(series: pl.Series) -> Column:
    if series.dtype == pl.Duration:
        series = series.dt.total_microseconds() / 1e6
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        return series.cast(pl.Float64).to_numpy()
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise _unusable(series.name, series.dtype)
    text = series.cast(pl.String).fill_null("")
    labels = text.unique().sort()
    codes = text.cast(pl.Enum(labels)).to_physical().to_numpy()
    return Categories(codes.astype(np.intp), labels.to_list())


def _read_pandas(series: Any) -> Column:
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "biuf":
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    try:
        codes, distinct = series.factorize()
    except TypeError as error:
        raise _unusable(series.name, "lists or mappings") from error
    values = distinct.tolist()
    if (codes < 0).any():
        codes, values = codes + 1, [None, *values]
    if series.dtype.name == "category":
        return Categories(codes, [_label(value) for value in values])
    return _from_objects(codes, values, series.name)


def _from_objects(codes: Positions, values: list[Any], name: str) -> Column:
    present = [value for value in values if not _is_gap(value)]
    if any(isinstance(value, date | time | complex) for value in present):
        raise _unusable(name, type(present[0]).__name__)
    if all(isinstance(value, Real | Decimal | np.bool_) for value in present):
        return np.array([np.nan if _is_gap(value) else float(value) for value in values])[codes]
    return Categories(codes, [_label(value) for value in values])


def _is_gap(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _label(value: Any) -> str:
    if _is_gap(value):
        return ""
    # pandas turns whole numbers into floats as soon as their column has a gap.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _number(label: str, name: str) -> float:
    text = fold(label)
    try:
        return float(_BOOLEANS.get(text, text) or "nan")
    except ValueError:
        raise InputError(
            f"Column {name!r} held numbers when the detector was fitted, but here holds {label!r}."
        ) from None


def _unusable(name: str, kind: object) -> InputError:
    return InputError(
        f"Column {name!r} holds {kind} values, which are neither numbers nor categories. "
        "Leave it out, or derive numbers from it, such as the hour or an age in days."
    )


def _list(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
