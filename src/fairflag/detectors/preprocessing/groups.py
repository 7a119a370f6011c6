"""Turn `sensitive_features` into group codes, and find the columns of X that give them away."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from fairflag.arrays import Matrix, Positions
from fairflag.columns.identifiers import FEW_VALUES
from fairflag.columns.kinds import Profile
from fairflag.detectors.algorithms.matrices import dense
from fairflag.detectors.preprocessing.tables import column_names
from fairflag.errors import InputError
from fairflag.io.frames import check_aligned, columns_of, to_columns
from fairflag.io.names import locate
from fairflag.metrics import Groups, as_groups
from fairflag.text import fold, quoted

MOST_GROUPS = 500
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Protected:
    """The protected attributes of the training rows, and the `columns` that they were made from."""

    attributes: tuple[Groups, ...] = ()
    columns: tuple[pl.Series, ...] = ()

    @property
    def varying(self) -> list[Groups]:
        """The attributes that have something to even out."""
        return [groups for groups in self.attributes if len(groups) > 1]

    @cached_property
    def crossed(self) -> Groups:
        """The combinations of values that occur."""
        return reduce(Groups.cross, self.attributes)


def read_groups(sensitive_features: Any, table: Any) -> Protected:
    """Read an array, Series, frame or mapping of groups, or the names of columns of `table`."""
    if sensitive_features is None:
        return Protected()
    check_aligned(table, sensitive_features)
    columns = _columns(sensitive_features, table)
    if not columns:
        raise InputError("sensitive_features is empty. Give at least one protected attribute.")
    if lengths := set(map(len, columns)) - {table.shape[0]}:
        raise InputError(f"sensitive_features has {min(lengths)} rows, but X has {table.shape[0]}.")
    return Protected(tuple(map(_attribute, columns)), tuple(columns))


def least_size(attribute: Groups, share: float) -> int:
    """The smallest group worth evening out: one due five flags, or else the second largest.

    A smaller group's rate is mostly chance, and chasing it would spoil the order for everyone.
    """
    return min(math.ceil(5 / share), int(np.sort(attribute.sizes)[-2:][0]))


def named_in(groups: Protected, names: list[str]) -> list[int]:
    """The positions of the columns that have a protected attribute's name."""
    protected = {fold(column.name) for column in groups.columns if column.name}
    return [position for position, name in enumerate(names) if fold(name) in protected]


def copies_in(groups: Protected, matrix: Matrix) -> list[int]:
    """The columns that only restate attributes, alone or together: copies, recodings, one-hots."""
    copies = _functions_of(groups.crossed.codes, matrix) if len(groups.attributes) > 1 else []
    for attribute, column in zip(groups.attributes, groups.columns, strict=True):
        copies += _functions_of(attribute.codes, matrix)
        known = np.array([None not in label for label in attribute.labels])[attribute.codes]
        if 0.5 < known.mean() < 1:  # A copy may have the attribute's gaps filled in.
            copies += _functions_of(attribute.take(known).codes, matrix[known])
        if column.n_unique() > FEW_VALUES and (profile := Profile.of(column)).is_numeric:
            copies += _copies_of_numbers(profile, matrix)
    return copies


def _functions_of(codes: Positions, matrix: Matrix) -> list[int]:
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    if 2 * len(first) > len(codes):
        return []  # With a row or so in each group, any column would pass.
    examples = dense(matrix[first])
    shared = examples[sizes > 1]  # A row that is alone in its group proves nothing.
    suspects = np.flatnonzero(~_same(shared, shared[0]).all(axis=0))
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        if not suspects.size:
            break
        rows = slice(start, start + _ROWS_AT_ONCE)
        expected = examples[:, suspects][codes[rows]]
        suspects = suspects[_same(dense(matrix[rows][:, suspects]), expected).all(axis=0)]
    return list(suspects)


def _copies_of_numbers(profile: Profile, matrix: Matrix) -> list[int]:
    """Functions of the exact values or, where those seldom repeat, columns in the same order."""
    codes = profile.values.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    copies = _functions_of(np.unique(codes, return_inverse=True)[1], matrix)
    numbers = profile.values.cast(pl.Float64, strict=False).to_numpy()
    order = np.argsort(numbers)[: np.isfinite(numbers).sum()]
    suspects = np.arange(matrix.shape[1] if len(order) > FEW_VALUES else 0)
    for rows in (order[:: len(order) // _ROWS_AT_ONCE + 1], order):
        steps = np.diff(dense(matrix[rows][:, suspects]), axis=0)
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        suspects = suspects[(rises * falls == 0) & (rises + falls > FEW_VALUES)]
    return [*copies, *suspects]


def _same(left: Matrix, right: Matrix) -> Matrix:
    return (left == right) | (np.isnan(left) & np.isnan(right))


def _columns(given: Any, table: Any) -> list[pl.Series]:
    given = [given] if isinstance(given, str) else given
    if not _are_names(given, table):
        return to_columns(given)
    if given and column_names(table) is None:
        raise InputError(
            f"sensitive_features names the columns {list(given)}, but X has no column names. "
            "Pass the groups themselves, one for each row."
        )
    places = dict.fromkeys(locate(given, column_names(table) or [], "X"))
    return [columns_of(table)[1](place) for place in places]


def _are_names(given: Any, table: Any) -> bool:
    if not isinstance(given, list | tuple) or not all(isinstance(item, str) for item in given):
        return False
    if set(given) <= set(column_names(table) or ()):
        return len(set(given)) == len(given)
    return len(given) != table.shape[0] and len(set(given)) == len(given) <= table.shape[1]


def _attribute(column: pl.Series) -> Groups:
    groups = as_groups(column)
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"The protected attribute {quoted(groups.name)} has {len(groups):,} values. Training "
            f"takes at most {MOST_GROUPS}, so merge them into fewer groups."
        )
    # Numbered by first appearance, so that how the groups are spelt leaves no trace.
    order = np.argsort(np.unique(groups.codes, return_index=True)[1])
    labels = tuple(groups.labels[code] for code in order)
    return replace(groups, labels=labels, codes=np.argsort(order)[groups.codes])
