"""Turn `sensitive_features` into group codes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from fairflag.arrays import Floats
from fairflag.columns.restatements import ProtectedValues
from fairflag.detectors.preprocessing.tables import column_names
from fairflag.errors import InputError
from fairflag.io.frames import check_aligned, columns_of, to_columns
from fairflag.io.names import locate
from fairflag.metrics import Groups, as_groups
from fairflag.text import fold, quoted

MOST_PROTECTED_VALUES = 500  # Each value adds a term to the loss of every batch.
# With fewer flags due, a group's rate is mostly chance, and often 0.
FEWEST_FLAGS_TO_COUNT = 5


@dataclass(frozen=True)
class Protected:
    """What training may know of each row, and no feature may say.

    These are the protected attributes, with the `columns` that they were made from, and any known
    `outcomes`, as 1, 0 and NaN.
    """

    attributes: tuple[Groups, ...] = ()
    columns: tuple[pl.Series, ...] = ()
    outcomes: Floats | None = None

    @property
    def varying(self) -> list[Groups]:
        """The attributes that have something to even out."""
        return [groups for groups in self.attributes if len(groups) > 1]

    @cached_property
    def crossed(self) -> Groups:
        """The combinations of values that occur."""
        return reduce(Groups.cross, self.attributes)

    def pooled(self, least: int, most: int | None = None) -> Groups:
        """The crossed groups. Those under `least` rows, or beyond the `most` largest, are one."""
        crossed = self.crossed
        is_pooled = crossed.sizes < least
        if most is not None:
            is_pooled[np.argsort(-crossed.sizes, kind="stable")[most:]] = True
        codes = np.where(is_pooled[crossed.codes], is_pooled.argmax(), crossed.codes)
        return replace(crossed, codes=codes).take(slice(None))

    def values(self) -> list[ProtectedValues]:
        """The attributes as the search for restatements takes them."""
        found = []
        for attribute, column in zip(self.attributes, self.columns, strict=True):
            labels = pl.Series([value for (value,) in attribute.labels], dtype=pl.Categorical)
            found.append(ProtectedValues(attribute.name, labels.gather(attribute.codes), column))
        return found

    def named_in(self, names: list[str]) -> list[int]:
        """The positions of the columns that have a protected attribute's name."""
        protected = {fold(column.name) for column in self.columns if column.name}
        return [position for position, name in enumerate(names) if fold(name) in protected]


def read_protected(sensitive_features: Any, table: Any) -> Protected:
    """Read an array, Series, frame or mapping of groups, or the names of columns of `table`."""
    if sensitive_features is None:
        return Protected()
    check_aligned(table, sensitive_features)
    columns = _columns(sensitive_features, table)
    if not columns:
        raise InputError("sensitive_features is empty. Give at least one protected attribute.")
    for column in columns:
        if len(column) != table.shape[0]:
            raise InputError(
                f"sensitive_features has {len(column)} rows, but X has {table.shape[0]}."
            )
    return Protected(tuple(map(_attribute, columns)), tuple(columns))


def least_size(attribute: Groups, share: float) -> int:
    """The smallest group worth evening out: one due a few flags, or else the second largest.

    Chasing a smaller group's rate would spoil the order for everyone.
    """
    two_largest = np.sort(attribute.sizes)[-2:]
    return min(math.ceil(FEWEST_FLAGS_TO_COUNT / share), int(two_largest[0]))


def _columns(given: Any, table: Any) -> list[pl.Series]:
    if isinstance(given, str):
        given = [given]
    if not _are_names(given, table):
        return to_columns(given)
    names = column_names(table)
    if given and names is None:
        raise InputError(
            f"sensitive_features names the columns {list(given)}, but X has no column names. "
            "Pass the groups themselves, one for each row."
        )
    positions = dict.fromkeys(locate(given, names or [], "X"))
    return [columns_of(table)[1](position) for position in positions]


def _are_names(given: Any, table: Any) -> bool:
    """Whether a list of strings names columns, and is not each row's group."""
    if not isinstance(given, list | tuple) or not all(isinstance(item, str) for item in given):
        return False
    if len(set(given)) < len(given):
        return False
    if set(given) <= set(column_names(table) or ()):
        return True
    rows, width = table.shape
    return bool(len(given) != rows and len(given) <= width)  # They are names, but mistyped.


def _attribute(column: pl.Series) -> Groups:
    groups = as_groups(column)
    if len(groups) > MOST_PROTECTED_VALUES:
        raise InputError(
            f"The protected attribute {quoted(groups.name)} has {len(groups):,} values. Training "
            f"takes at most {MOST_PROTECTED_VALUES}, so merge them into fewer groups."
        )
    # Numbered by first appearance, so that how the groups are spelt leaves no trace.
    first_rows = np.unique(groups.codes, return_index=True)[1]
    order = np.argsort(first_rows)
    labels = tuple(groups.labels[code] for code in order)
    new_codes = np.argsort(order)
    return replace(groups, labels=labels, codes=new_codes[groups.codes])
