"""Take data frames and arrays of any library."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_index, is_pandas_series

from fairflag.errors import InputError
from fairflag.io.names import match_columns
from fairflag.io.rows import Frame
from fairflag.text import as_text, quoted


def to_polars(data: Any, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """Convert a frame in memory, or a mapping of columns, to Polars.

    Python objects and the levels of pandas categories become text, and every kind of gap among
    them becomes null. With `columns`, only those are converted, and they take those names.

    Examples
    --------
    >>> to_polars({"Sex": ["F", None], "age": [31, 40]}, ["sex"]).to_dict(as_series=False)
    {'sex': ['F', None]}
    """
    names, column_at = _columns_of(data)
    found = match_columns(columns or names, names)
    places = {name: place for place, name in enumerate(names)}
    series = {
        name: to_series(column_at(places[match]))
        for name, match in zip(columns or names, found, strict=True)
    }
    if len({len(values) for values in series.values()}) > 1:
        raise InputError("The columns differ in length.")
    return pl.DataFrame(series)


def to_series(values: Any) -> pl.Series:
    """Convert one column or array to Polars."""
    if isinstance(values, pl.Series):
        return _texts(values.to_list()) if values.dtype == pl.Object else values
    if is_pandas_series(values) or is_pandas_index(values):
        return _from_pandas(values)
    if isinstance(
        wrapped := nw.from_native(values, series_only=True, pass_through=True), nw.Series
    ):
        return wrapped.to_polars()
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"Expected one value for each row, but got the shape {array.shape}.")
    if np.ma.is_masked(values):
        return _texts(np.ma.ravel(values).tolist())
    return pl.Series(array) if array.dtype.kind in "biuf" else _objects(array.tolist())


def with_arrays(frame: pl.DataFrame, arrays: Mapping[str, Any], data: Any) -> pl.DataFrame:
    """Add arrays as columns, if they line up with the rows of `data`."""
    for name, values in arrays.items():
        series = to_series(values)
        if len(series) != frame.height:
            raise InputError(
                f"The {name.strip('<>')} has {len(series):,} values, but the table has "
                f"{frame.height:,} rows. It needs one value for each row, in the same order."
            )
        indexed = is_pandas_series(values) or is_pandas_dataframe(values)
        if indexed and is_pandas_dataframe(data) and not values.index.equals(data.index):
            raise InputError(
                f"The index of the {name.strip('<>')} differs from the frame's, so its values may "
                "belong to other rows. Align it first, or pass .to_numpy() if the order is right."
            )
        frame = frame.with_columns(series.alias(name))
    return frame


def lazy_frame(data: Any) -> Frame | None:
    """The data as a lazy frame in its own engine, or None if it is not one."""
    if is_pandas_dataframe(data):
        return None
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.LazyFrame) else None


def select_as(frame: Frame, names: Mapping[str, str]) -> Frame:
    """Keep the columns that `names` gives, under its keys."""
    schema = frame.collect_schema()
    found = match_columns(names.values(), [str(name) for name in schema])
    places = {str(name): (place, dtype) for place, (name, dtype) in enumerate(schema.items())}
    for name in found:
        if (dtype := places[name][1]).is_nested() or dtype == nw.Binary:
            raise InputError(f"The column {quoted(name)} holds {dtype}. It needs plain values.")
    # Columns go by their places, since Polars reads ^a$ as a pattern and Spark a.b as a field.
    plain = {name: f"column{place}" for place, name in enumerate(schema)}
    if frame.implementation.is_spark_like():
        frame = nw.from_native(frame.to_native().toDF(*plain.values()))
    else:
        frame = frame.rename(plain)
    chosen = (f"column{places[name][0]}" for name in found)
    return frame.select(nw.col(old).alias(key) for key, old in zip(names, chosen, strict=True))


def _columns_of(data: Any) -> tuple[list[str], Callable[[int], Any]]:
    if is_pandas_dataframe(data):
        return [str(name) for name in data.columns], lambda place: data.iloc[:, place]
    if isinstance(data, Mapping):
        return [str(name) for name in data], list(data.values()).__getitem__
    try:
        frame = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"The table has columns of the same name. {error}") from error
    except TypeError as error:
        raise InputError(
            f"Expected a file's path or a data frame, but got {type(data).__name__}."
        ) from error
    return frame.columns, lambda place: frame.get_column(frame.columns[place]).to_native()


def _from_pandas(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return pl.Series(values.to_numpy())
    if getattr(values.dtype, "storage", None) == "pyarrow" and values.dtype.kind in "OUbiuf":
        return pl.Series(values.array.__arrow_array__())
    if values.dtype.kind == "f":
        return pl.Series(values.to_numpy(dtype=values.dtype.type, na_value=np.nan))
    try:
        codes, distinct = values.factorize()
    except TypeError as error:
        raise InputError(f"The column {quoted(str(values.name))} needs plain values.") from error
    levels = [*distinct, None]  # A gap's code is -1.
    is_category = values.dtype == "category"
    return (_texts(levels).cast(pl.Categorical) if is_category else _objects(levels)).gather(codes)


def _objects(values: Sequence[Any]) -> pl.Series:
    """Floats stay numbers, since as text 1.125 could be over a thousand."""
    if {type(value) for value in values} - {int, type(None)} == {float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    return _texts(values)


def _texts(values: Sequence[Any]) -> pl.Series:
    gaps = ("NAType", "NaTType")
    texts = [None if type(value).__name__ in gaps else as_text(value) for value in values]
    return pl.Series(texts, dtype=pl.String)
