"""`tabulate`: from a file or a frame, and the roles of its columns, to cells."""

import hashlib
import os
from dataclasses import replace
from typing import Any, Unpack

import narwhals as nw
import polars as pl

from fairflag.arguments import CONFIDENCE, MIN_GROUP
from fairflag.cells import Cells
from fairflag.errors import InputError
from fairflag.io.files import open_table
from fairflag.io.frames import check_aligned, lazy_frame, select_as, to_polars, with_arrays
from fairflag.io.names import match_columns
from fairflag.io.rows import SAMPLE_ROWS, BadValue, Rows
from fairflag.tabulation.reduction import reduce_rows, role_columns
from fairflag.tabulation.roles import RoleOptions, Roles, given_options, read_roles
from fairflag.tabulation.splitting import Splitter

MOST_BYTES_DIGESTED = 250_000_000  # Hashing a file can take as long as grouping it.


def tabulate(
    data: Any,
    *,
    confidence: float = CONFIDENCE,
    min_group: int = MIN_GROUP,
    **roles: Unpack[RoleOptions],
) -> Cells:
    """Count people and flags for each combination of protected values.

    Parameters
    ----------
    data
        A file's path (``-`` is standard input), or a pandas, Polars, Arrow, DuckDB, Dask or Spark
        frame. A lazy frame is grouped in its own engine. `Cells` are returned as they are.
    protected, bins
        The attributes to search, and cut points for numeric ones, such as ``{"age": [25, 45]}``.
        ``{"zip": "none"}`` keeps numbers as categories.
    flag, flagged
        The decision, as a column or an array, and its values that mean flagged if they are not
        1, true or yes.
    score, top, threshold, low_is_outlier
        Or a score, as a column or an array, with the share (``"5%"``) or number (``200``) to
        flag, or the value at or above which to flag. `low_is_outlier` turns the score around.
    count
        A column that says how many people each row stands for.
    unit
        A column that says whose each row is. A person counts once, as flagged if any row is.
    controls
        Legitimate factors. People are compared only with others who share them.
    label, positive, negative
        The outcome, its values that confirm a flag if they are not 1, true or yes, and those
        that clear a person. Empty outcomes, and any that are in neither list, are unknown.
    metric
        The rate to audit: ``flag-rate`` (the default), ``false-positive-rate``,
        ``false-discovery-rate`` or ``miss-rate``.
    population_sample
        The rows that are not flagged are a random sample of everyone.
    sheet, encoding, names
        A workbook's sheet, a text file's encoding, and the columns of a file with no header.
    decimal
        ``"point"`` or ``"comma"``, for numbers such as 1,250 that could be read both ways.
    confidence, min_group
        As in `fairflag.audit`. They say when a range is split because flags differ within it.

    Raises
    ------
    InputError
        If the data or the roles cannot be used.

    Examples
    --------
    >>> table = {"sex": ["F", "F", "M", "M", None], "alert": [1, 0, 0, 0, 1]}
    >>> cells = tabulate(table, protected=["sex"], flag="alert")
    >>> cells.attributes[0].values, cells.rows.tolist(), cells.flagged.tolist()
    (('F', 'M', None), [2, 2, 1], [1, 0, 1])
    """
    if isinstance(data, Cells):
        if given := given_options(roles):
            raise InputError(f"Cells already have their roles. Leave out {', '.join(given)}.")
        return data
    checked, splitter = read_roles(roles), Splitter(confidence, min_group)
    if isinstance(data, str | os.PathLike):
        return _from_file(data, checked, splitter)
    for role in ("sheet", "encoding", "names"):
        if getattr(checked, role):
            raise InputError(f"{role} is for reading a file, but the data are already a frame.")
    cells = _from_frame(data, checked, splitter)
    return replace(cells, reading=replace(cells.reading, digest=_digest(cells)))


def _from_file(path: str | os.PathLike[str], roles: Roles, splitter: Splitter) -> Cells:
    wanted = _named_columns(roles)
    table = open_table(path, wanted, sheet=roles.sheet, encoding=roles.encoding, names=roles.names)
    names = dict(zip(wanted, table.match(wanted), strict=True))

    def reduce(frame: pl.LazyFrame) -> Cells:
        rows = _polars_rows(frame, roles, names)
        return reduce_rows(replace(rows, dictionary_coded=table.is_parquet), roles, splitter)

    with table.reading():
        try:
            # Finding blank rows means reading every column. One would show as an empty flag.
            cells = reduce(table.rows if roles.arrays else table.raw)
        except BadValue:
            if roles.arrays:
                raise
            cells = reduce(table.rows)
    notes = (*table.notes, *cells.reading.notes)
    digest = table.digest() if table.size <= MOST_BYTES_DIGESTED else _digest(cells)
    reading = replace(cells.reading, source=table.source, digest=digest, notes=notes)
    return replace(cells, reading=reading)


def _from_frame(data: Any, roles: Roles, splitter: Splitter) -> Cells:
    lazy = lazy_frame(data)
    if lazy is not None and not lazy.implementation.is_polars():
        if roles.arrays:
            raise InputError(
                "The rows of this frame have no fixed order, so an array cannot be lined up with "
                "them. Add it to the frame, and name the column."
            )
        return reduce_rows(Rows(select_as(lazy, _keys(roles, {}))), roles, splitter)
    frame = data if lazy is not None else to_polars(data, _named_columns(roles))
    check_aligned(data, roles.arrays)
    try:
        return reduce_rows(_polars_rows(frame, roles, {}), roles, splitter)
    except BadValue as error:
        if error.name in roles.arrays:
            frame = with_arrays(frame.lazy().collect(), roles.arrays)
        [column] = match_columns([error.name], frame.collect_schema().names())
        raise error.locate(
            frame.lazy(), column, "Row {:,} (counting from 0)".format, None
        ) from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read the frame: {str(error).splitlines()[0]}") from error


def _polars_rows(frame: pl.DataFrame | pl.LazyFrame, roles: Roles, names: dict[str, str]) -> Rows:
    if roles.arrays:
        wanted = {name: names.get(name, name) for name in _named_columns(roles)}
        chosen = select_as(nw.from_native(frame.lazy()), wanted).to_native().collect()
        frame, names = with_arrays(chosen, roles.arrays), {}
    keyed = select_as(nw.from_native(frame.lazy()), _keys(roles, names))
    if isinstance(frame, pl.DataFrame):
        return Rows(keyed, height=frame.height)
    head = keyed.to_native().head(SAMPLE_ROWS + 1).collect()
    return Rows.of(head) if head.height <= SAMPLE_ROWS else Rows(keyed)


def _named_columns(roles: Roles) -> list[str]:
    return list(dict.fromkeys(name for _, name in roles.columns if name not in roles.arrays))


def _keys(roles: Roles, names: dict[str, str]) -> dict[str, str]:
    return {key: names.get(name, name) for _, (key, name) in role_columns(roles)}


def _digest(cells: Cells) -> str:
    """The counts stand for a frame, which has no bytes of its own, and for a large file."""
    design = cells.design
    digest = hashlib.sha256(ascii((cells.attributes, design.controls, design.metric)).encode())
    for counts in (cells.codes, cells.strata, cells.rows, cells.flagged):
        digest.update(counts.astype(counts.dtype.newbyteorder("<")).tobytes())
    return f"cells-sha256:{digest.hexdigest()}"
