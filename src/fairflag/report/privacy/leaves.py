"""The finest cells that an audit's report can tell of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Codes, Counts, Positions
from fairflag.cells import Cells
from fairflag.columns.attribute import Attribute


class Leaves(NamedTuple):
    """An audit's cells or, under `each`, those of all its parts.

    Attributes
    ----------
    columns
        The attributes, then the controls, then any column of `each`.
    codes
        A row for each leaf, with its value in each of those columns.
    cell
        The cell of the whole audit that each leaf is part of.
    """

    columns: tuple[Attribute, ...]
    codes: Codes
    rows: Counts
    flagged: Counts
    cell: Positions


def leaves_of(cells: Cells, each: str | None = None) -> Leaves:
    columns, codes = columns_and_codes(cells)
    if each is None:
        return Leaves(columns, codes, cells.rows, cells.flagged, np.arange(len(cells)))

    parts = [part for _, part in cells.parts]
    in_whole = np.vstack([_recoded(*columns_and_codes(part), columns) for part in parts])
    by_part = Attribute(each, tuple(value for value, _ in cells.parts))
    part_of_leaf = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    return Leaves(
        columns=(*columns, by_part),
        codes=np.column_stack([in_whole, part_of_leaf]),
        rows=np.concatenate([part.rows for part in parts]),
        flagged=np.concatenate([part.flagged for part in parts]),
        cell=find_rows(in_whole, codes),
    )


def columns_and_codes(cells: Cells) -> tuple[tuple[Attribute, ...], Codes]:
    """The attributes and then the controls, with each cell's value in them."""
    if not cells.controls or cells.stratum_codes is None:
        return cells.attributes, cells.codes
    codes = np.hstack([cells.codes, cells.stratum_codes[cells.strata]])
    return (*cells.attributes, *cells.controls), codes


def find_rows(wanted: Codes, table: Codes) -> Positions:
    """The place of each `wanted` row in a table of distinct rows, or -1 if it is not there."""
    both = np.ascontiguousarray(np.vstack([table, wanted]), np.int32)
    as_bytes = both.view(
        f"V{both.itemsize * both.shape[1]}"
    ).ravel()  # Far quicker to sort than rows.
    distinct, numbers = np.unique(as_bytes, return_inverse=True)
    place = np.full(len(distinct), -1)
    place[numbers[: len(table)]] = np.arange(len(table))
    return np.asarray(place[numbers[len(table) :]])


def recoding(own: Attribute, other: Attribute) -> Codes:
    """The code that each of one attribute's values has in another, or -1."""
    code_of = {value: code for code, value in enumerate(other.values)}
    return np.array([code_of.get(value, -1) for value in own.values], np.int32)


def _recoded(own: Sequence[Attribute], codes: Codes, whole: Sequence[Attribute]) -> Codes:
    """A part lacks some of the whole's values, so it numbers them differently."""
    columns = zip(own, whole, codes.T, strict=True)
    return np.column_stack([recoding(ours, theirs)[column] for ours, theirs, column in columns])
