"""Number the groups that protected attributes form, once, for every measure to share."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from fairflag.arrays import Mask, Positions
from fairflag.columns.by_row import Grouped, read_groups
from fairflag.errors import InputError
from fairflag.io.frames import to_columns

Label = tuple[str | None, ...]


@dataclass(frozen=True, eq=False)
class Groups:
    """A division of rows into groups, none of them empty.

    Attributes
    ----------
    names
        The attributes that were crossed.
    labels
        For each group, its value of each attribute as text. Missing is `None`.
    codes
        For each row, its group's position in `labels`.
    """

    names: tuple[str, ...]
    labels: tuple[Label, ...]
    codes: Positions

    @classmethod
    def of(cls, grouped: Grouped) -> "Groups":
        """The groups of one attribute, without any of its values that no row has."""
        labels = tuple((value,) for value in grouped.attribute.values)
        groups = cls((grouped.attribute.name,), labels, grouped.codes.astype(np.intp))
        return groups if groups.sizes.all() else groups.take(slice(None))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def name(self) -> str:
        """The attributes' names, joined."""
        return " & ".join(self.names)

    @cached_property
    def sizes(self) -> Positions:
        """The number of rows in each group."""
        return np.bincount(self.codes, minlength=len(self))

    @cached_property
    def members(self) -> list[Positions]:
        """The rows of each group."""
        rows_by_group = np.argsort(self.codes, kind="stable")
        return np.split(rows_by_group, np.cumsum(self.sizes)[:-1])

    def count(self, marked: Mask) -> Positions:
        """The number of marked rows in each group."""
        return np.bincount(self.codes[marked], minlength=len(self))

    def take(self, rows: Any) -> "Groups":
        """The groups of some rows, without those that are left empty."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Groups(self.names, tuple(self.labels[code] for code in present), codes)

    def cross(self, other: "Groups") -> "Groups":
        """The combinations of these groups with others that occur."""
        pairs, codes = np.unique(self.codes * len(other) + other.codes, return_inverse=True)
        labels = []
        for pair in pairs:
            own_code, other_code = divmod(pair, len(other))
            labels.append(self.labels[own_code] + other.labels[other_code])
        return Groups(self.names + other.names, tuple(labels), codes)


def as_groups(sensitive_features: Any) -> Groups:
    """Number the groups, crossing the attributes if there are several.

    It takes a list, array or series; or a frame, a mapping or a 2-D array of such columns. Each is
    grouped as in an audit: spellings are merged, and many numbers are cut into ranges.
    Every measure takes the result, and is faster for it when it is called more than once.

    Examples
    --------
    >>> as_groups({"sex": ["f", "m", "f"], "band": [1, 1, None]}).labels
    (('f', '1'), ('f', None), ('m', '1'))
    """
    return reduce(Groups.cross, each_attribute(sensitive_features))


def each_attribute(sensitive_features: Any) -> list[Groups]:
    """Number the groups of each attribute apart.

    Examples
    --------
    >>> [len(groups) for groups in each_attribute({"sex": list("fmf"), "band": [1, 2, 3]})]
    [2, 3]
    """
    if isinstance(sensitive_features, Groups):
        return [sensitive_features]
    columns = to_columns(sensitive_features)
    lengths = set(map(len, columns))
    if len(lengths) != 1 or 0 in lengths:
        raise InputError("sensitive_features must hold one or more columns, with a value a row.")
    attributes = []
    for number, column in enumerate(columns, 1):
        default_name = f"attribute {number}" if len(columns) > 1 else "group"
        attributes.append(Groups.of(read_groups(column.alias(column.name or default_name))))
    return attributes
