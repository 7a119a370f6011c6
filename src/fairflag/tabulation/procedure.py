"""`tabulate`: from a file or a frame, and the roles of its columns, to cells."""

import hashlib
from dataclasses import replace
from typing import Any, Unpack

from fairflag.arguments import CONFIDENCE, MIN_GROUP
from fairflag.cells import Cells
from fairflag.errors import InputError
from fairflag.io.rows import BadValue
from fairflag.tabulation.reduction import reduce_rows
from fairflag.tabulation.roles import RoleOptions, given_options, read_roles
from fairflag.tabulation.source import MayHoldBlankRows, Source, open_input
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
        A path (``-`` is standard input), a list of paths, a folder, or a pandas, Polars, Arrow,
        DuckDB, Dask or Spark frame. A lazy frame is grouped in its own engine. `Cells` are
        returned as they are.
    where
        Keep these rows, such as ``["year=2020", "action!=6", "age>=18"]``. Values given with ``=``
        for one column are alternatives. All else must hold together.
    missing
        Values to read as missing: ``"999"`` anywhere, or ``"age=999"`` in one column.
    protected, bins
        The attributes to search, and cut points for numeric ones, such as ``{"age": [25, 45]}``.
        ``{"zip": "none"}`` keeps numbers as categories.
    flag, flagged
        The decision, as a column or an array, and its values that mean flagged if they are not
        1, true or yes.
    blank_flag
        ``"skip"`` leaves out rows with no flag, and ``"no"`` reads them as not flagged.
    score, top, threshold, low_is_outlier
        Or a score, as a column or an array, with the share (``"5%"``) or number (``200``) to
        flag, or the value at or above which to flag. `low_is_outlier` turns the score around.
    count, flagged_count
        A column that says how many people each row stands for and, in place of `flag`, one that
        says how many of them were flagged.
    unit
        A column that says whose each row is. A person counts once, as flagged if any row is.
    controls
        Legitimate factors. People are compared only with others who share them.
    label, positive, negative
        The outcome, its values that confirm a flag if they are not 1, true or yes, and those
        that clear a person. Any that are in neither list are unknown. So are empty ones, unless
        `negative` has ``""``.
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
    return tabulate_source(open_input(data, checked, every_column=bool(checked.count)), splitter)


def tabulate_source(source: Source, splitter: Splitter) -> Cells:
    """The cells of an input that is already open."""
    roles, table = source.roles, source.table
    # In haste, a blank row shows as an empty flag or score, and is refused unless that is allowed.
    allows_blanks = roles.count or roles.blank_flag or "" in roles.flagged
    hasty = bool(table.paths) and not allows_blanks
    with source.reading():
        try:
            cells = reduce_rows(source, splitter, hasty)
        except (BadValue, MayHoldBlankRows):
            if not hasty:
                raise
            cells = reduce_rows(source, splitter, hasty=False)
    is_hashed = table.paths and table.size <= MOST_BYTES_DIGESTED
    return replace(cells, reading=source.record(digest=None if is_hashed else _digest(cells)))


def _digest(cells: Cells) -> str:
    """The counts stand for a frame, which has no bytes of its own, and for a large file."""
    design = cells.design
    digest = hashlib.sha256(ascii((cells.attributes, design.controls, design.metric)).encode())
    for counts in (cells.codes, cells.strata, cells.rows, cells.flagged):
        digest.update(counts.astype(counts.dtype.newbyteorder("<")).tobytes())
    return f"cells-sha256:{digest.hexdigest()}"
