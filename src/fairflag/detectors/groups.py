"""Turn `sensitive_features` into group codes, and find the columns of X that give them away."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairflag.detectors.columns import (
    Categories,
    Column,
    Indices,
    Matrix,
    as_categories,
    as_table,
    column_at,
    column_names,
    fold,
    is_frame,
    locate,
    read_column,
)
from fairflag.errors import InputError

MOST_NUMERIC_VALUES = 20
MOST_GROUPS = 500


@dataclass(frozen=True)
class Groups:
    """The protected attributes of the training rows.

    Attributes
    ----------
    names
        Each attribute's name, or None where it came without one.
    attributes
        For each attribute, every row's group, numbered from 0 in order of first appearance.
    """

    names: tuple[str | None, ...]
    attributes: tuple[Indices, ...]

    @cached_property
    def intersections(self) -> Indices:
        """Every row's combination of values, numbered from 0."""
        codes = self.attributes[0]
        for attribute in self.attributes[1:]:
            codes = _renumber(codes * (attribute.max() + 1) + attribute)
        return codes


def read_groups(sensitive_features: Any, table: Any) -> Groups:
    """Read an array, Series, frame or mapping of groups, or the names of columns of `table`."""
    named = _named_columns(sensitive_features, table)
    if not named:
        raise InputError("sensitive_features is empty. Give at least one protected attribute.")
    for _, column in named:
        if len(column) != table.shape[0]:
            raise InputError(
                f"sensitive_features has {len(column)} rows, but X has {table.shape[0]}."
            )
    indexed = hasattr(sensitive_features, "iloc") and hasattr(table, "iloc")
    if indexed and not sensitive_features.index.equals(table.index):
        raise InputError(
            "sensitive_features and X have different pandas indexes, so their rows may not "
            "match. Align them, or pass sensitive_features.to_numpy() if the order is right."
        )
    return Groups(
        tuple(name for name, _ in named), tuple(_codes(column, name) for name, column in named)
    )


def named_in(groups: Groups, names: list[str]) -> list[int]:
    """The positions of the columns that have a protected attribute's name."""
    protected = {fold(name) for name in groups.names if name is not None}
    return [position for position, name in enumerate(names) if fold(name) in protected]


def copies_in(groups: Groups, matrix: Matrix) -> list[int]:
    """The columns that only restate an attribute: a copy, a recoding or a one-hot column of it."""
    copies: list[int] = []
    for codes in groups.attributes:
        first = np.unique(codes, return_index=True)[1]
        if 2 * len(first) > len(codes):
            continue  # With a row or so in each group, any column would pass.
        examples = _dense(matrix[first])
        suspects = np.flatnonzero(~_same(examples, examples[0]).all(axis=0))
        for start in range(0, len(codes), 256):
            if not suspects.size:
                break
            rows = slice(start, start + 256)
            expected = examples[:, suspects][codes[rows]]
            suspects = suspects[_same(_dense(matrix[rows][:, suspects]), expected).all(axis=0)]
        copies.extend(suspects.tolist())
    return copies


def _dense(matrix: Matrix) -> Matrix:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _same(left: Matrix, right: Matrix) -> Matrix:
    return (left == right) | (np.isnan(left) & np.isnan(right))


def _named_columns(given: Any, table: Any) -> list[tuple[str | None, Column]]:
    if isinstance(given, str):
        given = [given]
    if _are_names(given, table):
        names = column_names(table)
        if names is None:
            raise InputError(
                f"sensitive_features names the columns {list(given)}, but X has no column names. "
                "Pass the groups themselves, one for each row."
            )
        return [(names[at], column_at(table, at)) for at in dict.fromkeys(locate(given, names))]
    if isinstance(given, Mapping):
        return [(str(name), read_column(values)) for name, values in given.items()]
    if is_frame(given) or hasattr(given, "column_names"):
        frame = as_table(given)
        labels = column_names(frame) or [None] * frame.shape[1]
        return [(name, column_at(frame, at)) for at, name in enumerate(labels)]
    if len(getattr(given, "shape", ())) == 1:
        name = getattr(given, "name", None)
        return [(name if isinstance(name, str) and name else None, read_column(given))]
    array = given if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if array.ndim not in (1, 2):
        raise InputError("sensitive_features must hold one value, or one row of values, per row.")
    return [(None, read_column(values)) for values in np.atleast_2d(array.T)]


def _are_names(given: Any, table: Any) -> bool:
    if not isinstance(given, list | tuple) or not all(isinstance(item, str) for item in given):
        return False
    if set(given) <= set(column_names(table) or ()):
        return len(set(given)) == len(given)
    return len(given) != table.shape[0] and len(set(given)) == len(given) <= table.shape[1]


def _codes(column: Column, name: str | None) -> Indices:
    if not isinstance(column, Categories):
        present = column[~np.isnan(column)]
        if len(np.unique(present)) > MOST_NUMERIC_VALUES:
            cuts = np.quantile(present, [0.25, 0.5, 0.75], method="lower")
            column = np.where(np.isnan(column), np.nan, np.searchsorted(cuts, column))
    categories = as_categories(column)
    merged = np.unique([fold(label) for label in categories.labels], return_inverse=True)[1]
    codes = _renumber(merged[categories.codes])
    count = int(codes.max()) + 1
    if count > MOST_GROUPS or count > max(MOST_NUMERIC_VALUES, len(codes) // 2):
        raise InputError(
            f"The protected attribute {name or 'given'!r} has {count} values in {len(codes)} rows. "
            "It looks like an identifier. Merge its values into fewer groups."
        )
    return codes


def _renumber(codes: Indices) -> Indices:
    """Number by first appearance, so that how the groups are spelt leaves no trace."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
