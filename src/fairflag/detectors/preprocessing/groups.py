"""Turn `sensitive_features` into group codes, and find the columns of X that give them away."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from fairflag import metrics
from fairflag.arrays import Matrix
from fairflag.columns.spelling import value_key
from fairflag.detectors.preprocessing.columns import (
    Categories,
    Column,
    as_categories,
    as_table,
    column_at,
    column_names,
    is_frame,
    locate,
    read_column,
)
from fairflag.errors import InputError
from fairflag.text import fold

MOST_NUMERIC_VALUES = 20
MOST_GROUPS = 500

# GroupFidelity passes even a reversed order. This overlap keeps two in three of the top rows.
LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Protected:
    """The protected attributes of the training rows. One that came with no name has the name ""."""

    attributes: tuple[metrics.Groups, ...]

    @cached_property
    def crossed(self) -> metrics.Groups:
        """The combinations of values that occur."""
        return reduce(metrics.Groups.cross, self.attributes)


def read_groups(sensitive_features: Any, table: Any) -> Protected:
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
    return Protected(tuple(_attribute(column, name) for name, column in named))


def least_size(attribute: metrics.Groups, share: float) -> int:
    """The smallest group worth evening out: one due five flags, or else the second largest.

    A smaller group's rate is mostly chance, and chasing it would spoil the order for everyone.
    """
    return min(math.ceil(5 / share), int(np.sort(attribute.sizes)[-2:][0]))


def named_in(groups: Protected, names: list[str]) -> list[int]:
    """The positions of the columns that have a protected attribute's name."""
    protected = {fold(name) for each in groups.attributes for name in each.names if name}
    return [position for position, name in enumerate(names) if fold(name) in protected]


def copies_in(groups: Protected, matrix: Matrix) -> list[int]:
    """The columns that only restate an attribute: a copy, a recoding or a one-hot column of it."""
    copies: list[int] = []
    for codes in (attribute.codes for attribute in groups.attributes):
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


def _named_columns(given: Any, table: Any) -> list[tuple[str, Column]]:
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
        labels = column_names(frame) or [""] * frame.shape[1]
        return [(name, column_at(frame, at)) for at, name in enumerate(labels)]
    if len(getattr(given, "shape", ())) == 1:
        name = getattr(given, "name", None)
        return [(name if isinstance(name, str) else "", read_column(given))]
    array = given if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if array.ndim not in (1, 2):
        raise InputError("sensitive_features must hold one value, or one row of values, per row.")
    return [("", read_column(values)) for values in np.atleast_2d(array.T)]


def _are_names(given: Any, table: Any) -> bool:
    if not isinstance(given, list | tuple) or not all(isinstance(item, str) for item in given):
        return False
    if set(given) <= set(column_names(table) or ()):
        return len(set(given)) == len(given)
    return len(given) != table.shape[0] and len(set(given)) == len(given) <= table.shape[1]


def _attribute(column: Column, name: str) -> metrics.Groups:
    """Group a column's rows. Spellings merge, and many-valued numbers are cut into quartiles."""
    if not isinstance(column, Categories):
        present = column[~np.isnan(column)]
        if len(np.unique(present)) > MOST_NUMERIC_VALUES:
            cuts = np.quantile(present, [0.25, 0.5, 0.75], method="lower")
            column = np.where(np.isnan(column), np.nan, np.searchsorted(cuts, column))
    categories = as_categories(column)
    labels, merged = np.unique(
        [value_key(label) for label in categories.labels], return_inverse=True
    )
    found, first, codes = np.unique(
        merged[categories.codes], return_index=True, return_inverse=True
    )
    if len(found) > min(MOST_GROUPS, max(MOST_NUMERIC_VALUES, len(codes) // 2)):
        raise InputError(
            f"The protected attribute {name or 'given'!r} has {len(found)} values in {len(codes)} "
            "rows. It looks like an identifier. Merge its values into fewer groups."
        )
    # Numbered by first appearance, so that how the groups are spelt leaves no trace.
    order = np.argsort(first)
    values = tuple((str(label) or None,) for label in labels[found[order]])
    return metrics.Groups((name,), values, np.argsort(order)[codes])
