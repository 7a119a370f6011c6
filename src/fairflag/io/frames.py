"""Take data frames and arrays of any library. Everything in memory becomes Polars here."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_pandas_series
from numpy.typing import NDArray

from fairflag.errors import InputError
from fairflag.io.headers import OPENING_ROWS
from fairflag.io.names import locate
from fairflag.io.rows import Frame
from fairflag.io.table import Table, unique_names
from fairflag.io.totals import Ending
from fairflag.text import EXACT_INTEGERS, as_text, fold, quoted

_NUMPY_NUMBERS = "biuf"  # NumPy's kinds: Boolean, integer, unsigned integer and float.
_PANDAS_GAPS = ("NAType", "NaTType")  # By name, as pandas may not be installed.
_ROW = "<row>"


def columns_of(data: Any) -> tuple[list[str], Callable[[int], pl.Series]]:
    """A table's column names, and a function that converts the column at a position."""
    if is_pandas_dataframe(data):
        return _converting(data.columns, lambda place: data.iloc[:, place])
    if isinstance(data, Mapping):
        check_aligned(data)
        columns = list(data.values())
        return _converting(data, lambda place: columns[place])
    try:
        frame = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"The table has columns of the same name. {error}") from error
    except TypeError as error:
        raise InputError(
            f"Expected a file's path, an open file or a data frame, but got {type(data).__name__}."
        ) from error
    names = frame.columns
    return _converting(names, lambda place: frame.get_column(names[place]).to_native())


def _converting(
    labels: Iterable[Any], native_column: Callable[[int], Any]
) -> tuple[list[str], Callable[[int], pl.Series]]:
    names = [str(label) for label in labels]
    return names, lambda place: to_series(native_column(place)).alias(names[place])


def opening_of(data: Any, size: int) -> Any:
    """The first so many rows of a table in memory, in its own form."""
    if is_pandas_dataframe(data):
        return data.iloc[:size]
    if isinstance(data, Mapping):
        return {name: _opening_values(values, size) for name, values in data.items()}
    return nw.from_native(data, eager_only=True).head(size).to_native()


def _opening_values(values: Any, size: int) -> Any:
    if is_pandas_series(values):
        return values.iloc[:size]
    return values[:size] if isinstance(values, Sequence | np.ndarray | pl.Series) else values


def is_frame(data: Any) -> bool:
    """Whether this is a data frame in memory."""
    return is_pandas_dataframe(data) or nw.dependencies.is_into_dataframe(data)


def to_columns(data: Any) -> list[pl.Series]:
    """The columns of a frame, a mapping or a 2-D array, or one column. Unnamed ones are ``""``."""
    if is_frame(data) or isinstance(data, Mapping):
        names, column_at = columns_of(data)
        return [column_at(place) for place in range(len(names))]
    name = getattr(data, "name", None)
    if isinstance(name, str):
        return [to_series(data).alias(name)]
    if isinstance(data, list | tuple | np.ndarray):
        array = _as_array(data)
        if array.ndim == 2:
            return [to_series(column) for column in array.T]
    return [to_series(data)]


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
    if array.dtype.kind in _NUMPY_NUMBERS and not np.ma.is_masked(array):
        return pl.Series(np.asarray(array))
    if array.dtype.kind == "M":
        array = array.astype("datetime64[us]")  # Nanoseconds would be listed as integers.
    return _from_objects(array.tolist())


def map_values(column: pl.Series, function: Callable[[Any], Any]) -> NDArray[Any]:
    """Each row's result of a function that is called once for each distinct value."""
    values = column.alias("values")
    if values.dtype == pl.Null:
        values = values.cast(pl.String)
    distinct = values.drop_nulls().unique()
    if values.dtype == pl.String:
        places = values.cast(pl.Enum(distinct)).to_physical()
    else:
        places = values.to_physical().replace_strict(distinct.to_physical(), range(len(distinct)))
    # The result for a gap comes last, where the place -1 finds it.
    results = np.array([*map(function, distinct), function(None)])
    return np.asarray(results[places.cast(pl.Int64).fill_null(-1).to_numpy()])


def check_aligned(*given: Any) -> None:
    """Refuse pandas objects, alone or in mappings, that would be joined by position wrongly."""
    parts: list[Any] = []
    for argument in given:
        parts += argument.values() if isinstance(argument, Mapping) else [argument]
    indexes = [part.index for part in parts if is_pandas_series(part) or is_pandas_dataframe(part)]
    for index in indexes[1:]:
        # Lengths that differ have a clearer message of their own.
        if len(index) == len(indexes[0]) and not index.equals(indexes[0]):
            raise InputError(
                "The arguments have different pandas indexes, so their values may belong to other "
                "rows. Align them first, or pass .to_numpy() if the order is right."
            )


def with_arrays(table: Table, wanted: Sequence[str], arrays: Mapping[str, Any]) -> Table:
    """Load the `wanted` columns, and add arrays that have a value for each row."""
    places = sorted(set(locate(wanted, table.header, table.source)))
    # Each row's number goes in front, for errors to name its line. That moves the columns by one.
    rows = table.raw.with_row_index(_ROW)
    if table.paths:
        rows = rows.filter(table.filled(first=1))
    frame = rows.select(pl.nth(0, *(place + 1 for place in places))).collect()
    for name, values in arrays.items():
        series = to_series(values)
        if len(series) != frame.height:
            raise InputError(
                f"The {name.strip('<>')} has {len(series):,} values, but the table has "
                f"{frame.height:,} rows. It needs one value for each row, in the same order."
            )
        frame = frame.with_columns(series.alias(name))
    row_numbers = frame.drop_in_place(_ROW)
    return replace(
        table,
        header=frame.columns,
        raw=frame.lazy(),
        height=frame.height,
        place=lambda row: table.place(row_numbers[row]),
    )


def lazy_frame(data: Any) -> Frame | None:
    """The data as a lazy frame in its own engine, or None if it is not one."""
    if is_pandas_dataframe(data):
        return None
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.LazyFrame) else None


def keyed(data: Any) -> Frame:
    """Name a lazy frame's columns by place: Polars reads ^a$ as a pattern, Spark a.b as a field."""
    keys = [f"column{place}" for place in range(len(_header(data)))]
    # Text is compared byte for byte, since a collation may take Peru and Perú for one value.
    if _is_spark(data):
        data = data.toDF(*keys)
        collated = [key for key, type_name in data.dtypes if " collate " in type_name]
        data = data.withColumns({key: data[key].cast("binary").cast("string") for key in collated})
    elif _is_duckdb(data):
        columns = []
        for number, (key, dtype) in enumerate(zip(keys, data.dtypes, strict=True), 1):
            collation = ' collate "binary"' if str(dtype) == "VARCHAR" else ""
            columns.append(f"#{number}{collation} as {key}")
        data = data.project(", ".join(columns))
    frame: Frame = nw.from_native(data)
    return frame.rename(dict(zip(frame.collect_schema(), keys, strict=True)))


def _is_spark(data: Any) -> bool:
    return hasattr(type(data), "toDF")  # The type is asked, as a column could have this name.


def _is_duckdb(data: Any) -> bool:
    return hasattr(type(data), "project")


def _header(data: Any) -> list[str]:
    names = data.collect_schema() if isinstance(data, pl.LazyFrame) else data.columns
    return [str(name) for name in names]


def open_frame(data: Any, wanted: Sequence[str], every_column: bool) -> tuple[Table, Frame | None]:
    """A frame as a table. Rows that stay in DuckDB, Dask or Spark come beside it, `keyed`."""
    data = nw.to_native(data, pass_through=True)
    if isinstance(data, pl.LazyFrame):
        return _frame_table(_header(data), data), None
    if _is_spark(data) or lazy_frame(data) is not None:
        no_rows = pl.LazyFrame(schema=unique_names(_header(data)))
        return _frame_table(_header(data), no_rows), keyed(data)
    if is_pandas_dataframe(data):
        data = _with_index_levels(data, wanted)
    header, frame = _converted(data, wanted, every_column)
    table = replace(_frame_table(header, frame.lazy()), height=frame.height)
    # A last row can be told from a total only by all of its cells.
    if every_column and frame.height:
        rows = [[as_text(cell) or "" for cell in row] for row in frame.tail(OPENING_ROWS).rows()]
        ending = Ending(header, rows[-1], rows[:-1], lambda: table.source)
        table = replace(table, endings=[ending])
    return table, None


def _frame_table(header: Sequence[str], raw: pl.LazyFrame) -> Table:
    return Table("The table", header, raw, lambda row: f"Row {row:,} (counting from 0)")


def _with_index_levels(data: Any, wanted: Sequence[str]) -> Any:
    """A level of a pandas index stands in for a wanted column that the frame lacks."""
    absent = set(map(fold, wanted)) - set(map(fold, _header(data)))
    levels = [name for name in data.index.names if name and fold(str(name)) in absent]
    return data.reset_index(levels) if levels else data


def _converted(
    data: Any, wanted: Sequence[str], every_column: bool
) -> tuple[list[str], pl.DataFrame]:
    """The names and values of the columns in use. One that is not wanted may fail to convert."""
    names, column_at = columns_of(data)
    needed = set(locate(wanted, names))
    header = []
    columns = []
    for place in range(len(names)) if every_column else sorted(needed):
        try:
            columns.append(column_at(place))
        except InputError:
            if place in needed:
                raise
        else:
            header.append(names[place])
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns differ in length.")
    return header, pl.DataFrame(dict(zip(unique_names(header), columns, strict=True)))


def _as_array(values: Any) -> Any:
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    return np.asanyarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _from_pandas(values: Any) -> pl.Series:
    array = getattr(values, "array", values)
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in _NUMPY_NUMBERS:
        return pl.Series(values.to_numpy())
    is_arrow = getattr(dtype, "storage", None) == "pyarrow"
    if is_arrow and dtype.kind in f"OU{_NUMPY_NUMBERS}":  # Text or numbers, which need no copy.
        return pl.Series(array.__arrow_array__())
    if dtype.kind == "f":
        return pl.Series(values.to_numpy(dtype=dtype.type, na_value=np.nan))
    if dtype.kind == "m":
        return pl.Series(values.to_numpy("timedelta64[us]"))
    if dtype == "category":
        # A gap's code is -1, which finds the last level.
        levels = pl.Series([*map(as_text, array.categories), None], dtype=pl.String)
        order = levels.drop_nulls().unique(maintain_order=True)
        kind = pl.Enum(order) if array.ordered else pl.Categorical
        return levels.cast(kind).gather(array.codes.astype(int))
    # Each distinct object is converted once.
    try:
        codes, distinct = values.factorize()
    except TypeError as error:
        name = str(getattr(values, "name", ""))
        raise InputError(f"The column {quoted(name)} needs plain values.") from error
    return _from_objects([*distinct, None]).gather(codes)  # A gap's code is -1.


def _from_objects(values: Sequence[Any]) -> pl.Series:
    """Objects of one kind keep it, since as text 1.125 could be over a thousand. A mix is text."""
    types = set(map(type, values))
    if types <= {str, type(None)}:
        with suppress(UnicodeEncodeError):  # A lone surrogate, which `as_text` spells out.
            return pl.Series(values, dtype=pl.String)
    gap_types = {each for each in types if each.__name__ in _PANDAS_GAPS}
    values = [None if type(value) in gap_types or _is_nan(value) else value for value in values]
    types = set(map(type, values)) - {type(None)}

    def all_are(base: Any) -> bool:
        return bool(types) and all(issubclass(each, base) for each in types)

    if all_are(bool | np.bool_):
        return pl.Series([value if value is None else bool(value) for value in values])
    if all_are(Real | Decimal) and not any(map(_is_long, values)):
        numbers = pl.Series([value if value is None else float(value) for value in values])
        return numbers.cast(pl.Int64) if all_are(Integral) else numbers
    texts = pl.Series([as_text(value) for value in values], dtype=pl.String)
    if all_are(datetime.date):
        return _as_dates(texts)
    if float in types:  # Among words, a fourth decimal keeps 1.125 from being over a thousand.
        was_float = pl.Series([isinstance(value, float) for value in values])
        padded = texts.str.replace(r"\.\d{3}$", "${0}0")
        return padded.zip_with(was_float, texts)
    return texts


def _as_dates(texts: pl.Series) -> pl.Series:
    """Dates and times from their text, each at the time that its own clock showed."""
    is_day = texts.str.len_chars() == len("2020-01-31")
    if is_day.all():
        return texts.str.to_date()
    to_the_second = texts.str.slice(0, len("2020-01-31 23:59:59"))
    at_midnight = texts + " 00:00:00"
    return at_midnight.zip_with(is_day.fill_null(False), to_the_second).str.to_datetime()


def _is_nan(value: Any) -> bool:
    return isinstance(value, float | np.floating | Decimal) and value != value


def _is_long(value: Any) -> bool:
    """Whether a whole number, such as an ID, has more digits than a float keeps."""
    return isinstance(value, int | np.integer | Decimal) and abs(float(value)) >= EXACT_INTEGERS
