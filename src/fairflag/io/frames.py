"""Take data frames and arrays of any library. Everything in memory becomes Polars here."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import count
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_pandas_series
from numpy.typing import NDArray

from fairflag.errors import InputError
from fairflag.io.names import locate
from fairflag.io.rows import Frame
from fairflag.io.table import Table, unique_names
from fairflag.io.totals import Ending
from fairflag.text import as_text, fold, quoted


def columns_of(data: Any) -> tuple[list[str], Callable[[int], pl.Series]]:
    """A table's column names, and a function that converts the column at a position."""
    native: Callable[[int], Any]
    if is_pandas_dataframe(data):
        names, native = list(map(str, data.columns)), lambda place: data.iloc[:, place]
    elif isinstance(data, Mapping):
        check_aligned(data)
        names, native = list(map(str, data)), list(data.values()).__getitem__
    else:
        try:
            frame = nw.from_native(data, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise InputError(f"The table has columns of the same name. {error}") from error
        except TypeError as error:
            raise InputError(
                f"Expected a file's path or a data frame, but got {type(data).__name__}."
            ) from error
        names = frame.columns
        native = lambda place: frame.get_column(names[place]).to_native()  # noqa: E731
    return names, lambda place: to_series(native(place)).alias(names[place])


def is_frame(data: Any) -> bool:
    """Whether this is a data frame in memory."""
    return is_pandas_dataframe(data) or nw.dependencies.is_into_dataframe(data)


def to_columns(data: Any) -> list[pl.Series]:
    """The columns of a frame, a mapping or a 2-D array, or one column. Unnamed ones are ``""``."""
    if is_frame(data) or isinstance(data, Mapping):
        names, column_at = columns_of(data)
        return list(map(column_at, range(len(names))))
    if isinstance(name := getattr(data, "name", None), str):
        return [to_series(data).alias(name)]
    array = _as_array(data) if isinstance(data, list | tuple | np.ndarray) else None
    return list(map(to_series, array.T if array is not None and array.ndim == 2 else [data]))


def to_series(values: Any) -> pl.Series:
    """Convert one column or array to Polars. Every kind of gap among objects becomes null."""
    if isinstance(values, pl.Series):
        return _from_objects(values.to_list()) if values.dtype == pl.Object else values
    if hasattr(values, "factorize"):  # A pandas Series, Index or array.
        return _from_pandas(values)
    if nw.dependencies.is_into_series(values):
        return pl.Series(nw.from_native(values, series_only=True).to_polars())
    array = _as_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"Expected one value for each row, but got the shape {array.shape}.")
    if array.dtype.kind in "biuf" and not np.ma.is_masked(array):
        return pl.Series(np.asarray(array))
    return _from_objects((array.astype("M8[us]") if array.dtype.kind == "M" else array).tolist())


def map_values(column: pl.Series, function: Callable[[Any], Any]) -> NDArray[Any]:
    """Each row's result of a function that is called once for each distinct value."""
    values = column.alias("values").cast(pl.String if column.dtype == pl.Null else column.dtype)
    distinct = values.drop_nulls().unique()
    if values.dtype == pl.String:
        places = values.cast(pl.Enum(distinct)).to_physical()
    else:
        places = values.to_physical().replace_strict(distinct.to_physical(), range(len(distinct)))
    results = np.array([*map(function, distinct), function(None)])
    return np.asarray(results[places.cast(pl.Int64).fill_null(-1).to_numpy()])


def check_aligned(*given: Any) -> None:
    """Refuse pandas objects, alone or in mappings, that would be joined by position wrongly."""
    parts = (
        part for one in given for part in (one.values() if isinstance(one, Mapping) else [one])
    )
    indexes = [part.index for part in parts if is_pandas_series(part) or is_pandas_dataframe(part)]
    # Lengths that differ have a clearer message of their own.
    if any(len(index) == len(indexes[0]) and not index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "The arguments have different pandas indexes, so their values may belong to other "
            "rows. Align them first, or pass .to_numpy() if the order is right."
        )


def with_arrays(table: Table, wanted: Sequence[str], arrays: Mapping[str, Any]) -> Table:
    """Load the `wanted` columns, and add arrays that have a value for each row."""
    places = sorted(set(locate(wanted, table.header, table.source)))
    numbered = table.raw.with_row_index("<row>")
    rows = numbered.filter(table.filled(1)) if table.paths else numbered
    frame = rows.select(pl.nth(0, *(place + 1 for place in places))).collect()
    for name, values in arrays.items():
        series = to_series(values)
        if len(series) != frame.height:
            raise InputError(
                f"The {name.strip('<>')} has {len(series):,} values, but the table has "
                f"{frame.height:,} rows. It needs one value for each row, in the same order."
            )
        frame = frame.with_columns(series.alias(name))
    numbers = frame.drop_in_place("<row>")
    loaded = replace(table, header=frame.columns, raw=frame.lazy(), height=frame.height)
    return replace(loaded, place=lambda row: table.place(numbers[row]))


def lazy_frame(data: Any) -> Frame | None:
    """The data as a lazy frame in its own engine, or None if it is not one."""
    if is_pandas_dataframe(data):
        return None
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.LazyFrame) else None


def keyed(data: Any) -> Frame:
    """Name a lazy frame's columns by place: Polars reads ^a$ as a pattern, Spark a.b as a field."""
    keys = [f"column{at}" for at in range(len(_header(data)))]
    # Text is compared byte for byte, since a collation may take Peru and Perú for one value.
    if hasattr(type(data), "toDF"):
        texts = [
            key for key, (_, kind) in zip(keys, data.dtypes, strict=True) if " collate " in kind
        ]
        data = data.toDF(*keys)
        data = data.withColumns({key: data[key].cast("binary").cast("string") for key in texts})
    elif hasattr(type(data), "project"):
        binary = (' collate "binary"' * (str(kind) == "VARCHAR") for kind in data.dtypes)
        data = data.project(", ".join(map("#{}{} as {}".format, count(1), binary, keys)))
    frame: Frame = nw.from_native(data)
    return frame.rename(dict(zip(frame.collect_schema(), keys, strict=True)))


def _header(data: Any) -> list[str]:
    return list(map(str, data.collect_schema() if isinstance(data, pl.LazyFrame) else data.columns))


def open_frame(data: Any, wanted: Sequence[str], every_column: bool) -> tuple[Table, Frame | None]:
    """A frame as a table. Rows that stay in DuckDB, Dask or Spark come beside it, `keyed`."""
    table = Table("The table", [], pl.LazyFrame(), "Row {:,} (counting from 0)".format)
    data = nw.to_native(data, pass_through=True)
    if isinstance(data, pl.LazyFrame):
        return replace(table, header=_header(data), raw=data), None
    if hasattr(type(data), "toDF") or lazy_frame(data) is not None:
        raw = pl.LazyFrame(schema=unique_names(_header(data)))
        return replace(table, header=_header(data), raw=raw), keyed(data)
    if is_pandas_dataframe(data):
        absent = set(map(fold, wanted)) - set(map(fold, _header(data)))
        levels = [name for name in data.index.names if name and fold(str(name)) in absent]
        data = data.reset_index(levels) if levels else data
    names, column_at = columns_of(data)
    needed, columns = set(locate(wanted, names)), {}
    for place in range(len(names)) if every_column else sorted(needed):
        with suppress(*() if place in needed else [InputError]):
            columns[place] = column_at(place)
    if len({len(values) for values in columns.values()}) > 1:
        raise InputError("The columns differ in length.")
    header = [names[place] for place in columns]
    frame = pl.DataFrame(dict(zip(unique_names(header), columns.values(), strict=True)))
    table = replace(table, header=header, raw=frame.lazy(), height=frame.height)
    if every_column and frame.height:
        *above, last = ([as_text(cell) or "" for cell in row] for row in frame.tail(200).rows())
        table = replace(table, endings=[Ending(header, last, above, lambda: "The table")])
    return table, None


def _as_array(values: Any) -> Any:
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    return np.asanyarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _from_pandas(values: Any) -> pl.Series:
    array = getattr(values, "array", values)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return pl.Series(values.to_numpy())
    if getattr(values.dtype, "storage", None) == "pyarrow" and values.dtype.kind in "OUbiuf":
        return pl.Series(array.__arrow_array__())
    if values.dtype.kind == "f":
        return pl.Series(values.to_numpy(dtype=values.dtype.type, na_value=np.nan))
    if values.dtype.kind == "m":
        return pl.Series(values.to_numpy("m8[us]"))
    if values.dtype == "category":
        levels = pl.Series([*map(as_text, array.categories), None], dtype=pl.String)
        order = levels.drop_nulls().unique(maintain_order=True)
        kind = pl.Enum(order) if array.ordered else pl.Categorical
        return levels.cast(kind).gather(array.codes.astype(int))
    try:
        codes, distinct = values.factorize()
    except TypeError as error:
        name = str(getattr(values, "name", ""))
        raise InputError(f"The column {quoted(name)} needs plain values.") from error
    return _from_objects([*distinct, None]).gather(codes)  # A gap's code is -1.


def _from_objects(values: Sequence[Any]) -> pl.Series:
    """Objects of one kind keep it, since as text 1.125 could be over a thousand. A mix is text."""
    if set(map(type, values)) <= {str, type(None)}:
        with suppress(UnicodeEncodeError):  # A lone surrogate, which `as_text` spells out.
            return pl.Series(values, dtype=pl.String)
    gaps = {kind for kind in set(map(type, values)) if kind.__name__ in ("NAType", "NaTType")}
    values = [None if type(value) in gaps or _is_nan(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}

    def all_are(kind: Any) -> bool:
        return bool(kinds) and all(issubclass(found, kind) for found in kinds)

    if all_are(bool | np.bool_):
        return pl.Series([value if value is None else bool(value) for value in values])
    if all_are(Real | Decimal) and not any(map(_is_long, values)):
        numbers = pl.Series([value if value is None else float(value) for value in values])
        return numbers.cast(pl.Int64) if all_are(Integral) else numbers
    texts = pl.Series(list(map(as_text, values)), dtype=pl.String)
    if float in kinds:  # Among words, a fourth decimal keeps 1.125 from being over a thousand.
        typed = pl.Series([isinstance(value, float) for value in values])
        texts = texts.str.replace(r"\.\d{3}$", "${0}0").zip_with(typed, texts)
    if not all_are(datetime.date):
        return texts
    if (texts.str.len_chars() == 10).all():
        return texts.str.to_date()
    return texts.str.slice(0, 19).str.replace("^.{10}$", "$0 00:00:00").str.to_datetime()


def _is_nan(value: Any) -> bool:
    return isinstance(value, float | np.floating | Decimal) and value != value


def _is_long(value: Any) -> bool:
    """Whether a whole number, such as an ID, has more digits than a float keeps."""
    return isinstance(value, int | np.integer | Decimal) and abs(float(value)) >= 2**53
