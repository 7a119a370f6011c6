"""Number the groups that protected attributes form, once, for every measure to share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Positions
from fairflag.errors import InputError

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
        return np.split(np.argsort(self.codes, kind="stable"), np.cumsum(self.sizes)[:-1])

    def count(self, marked: NDArray[np.bool_]) -> Positions:
        """The number of marked rows in each group."""
        return np.bincount(self.codes[marked], minlength=len(self))

    def take(self, rows: NDArray[Any]) -> "Groups":
        """The groups of some rows, without those that are left empty."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Groups(self.names, tuple(self.labels[code] for code in present), codes)

    def cross(self, other: "Groups") -> "Groups":
        """The combinations of these groups with others that occur."""
        pairs, codes = np.unique(self.codes * len(other) + other.codes, return_inverse=True)
        labels = (self.labels[p // len(other)] + other.labels[p % len(other)] for p in pairs)
        return Groups(self.names + other.names, tuple(labels), codes)


def as_groups(sensitive_features: Any) -> Groups:
    """Number the groups, crossing the attributes if there are several.

    Every measure takes the result, and is faster for it when it is called more than once.

    Parameters
    ----------
    sensitive_features
        A list, array or series; or a frame, a mapping or a 2-D array of such columns.

    Examples
    --------
    >>> as_groups({"sex": ["f", "m", "f"], "band": [1, 1, None]}).labels
    (('f', '1'), ('f', None), ('m', '1'))
    """
    groups, *others = each_attribute(sensitive_features)
    for other in others:
        groups = groups.cross(other)
    return groups


def each_attribute(sensitive_features: Any) -> list[Groups]:
    """Number the groups of each attribute apart.

    Examples
    --------
    >>> [len(groups) for groups in each_attribute({"sex": list("fmf"), "band": [1, 2, 3]})]
    [2, 3]
    """
    if isinstance(sensitive_features, Groups):
        return [sensitive_features]
    attributes = [_number(name, column) for name, column in _columns(sensitive_features)]
    lengths = {len(attribute.codes) for attribute in attributes}
    if len(lengths) != 1 or 0 in lengths:
        raise InputError("sensitive_features must hold one or more columns, with a value a row.")
    return attributes


def _columns(table: Any) -> list[tuple[str, NDArray[Any]]]:
    if isinstance(table, Mapping):
        return [(str(name), _array(column)) for name, column in table.items()]
    if hasattr(table, "columns"):
        names = getattr(table, "column_names", table.columns)
        return [(str(name), _array(table[name])) for name in names]
    values = _array(table)
    if values.ndim == 2:
        return [(f"attribute {n}", column) for n, column in enumerate(values.T, start=1)]
    return [(str(getattr(table, "name", None) or "group"), values)]


def _array(column: Any) -> NDArray[Any]:
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    return np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)


def _number(name: str, column: NDArray[Any]) -> Groups:
    if column.ndim != 1:
        raise InputError(f"{name} must be a column with a value for each row.")
    if column.dtype.kind in "biuf":
        found, codes = np.unique(column, return_inverse=True)
        texts = [_text(value) for value in found.tolist()]
        return Groups((name,), tuple((text,) for text in texts), codes)
    values = column.tolist()
    text_of = {value: _text(value) for value in set(values)}
    texts = sorted(set(text_of.values()), key=lambda text: (text is None, text))
    position = {text: code for code, text in enumerate(texts)}
    code_of = {value: position[text] for value, text in text_of.items()}
    codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
    return Groups((name,), tuple((text,) for text in texts), codes)


def _text(value: object) -> str | None:
    missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return None if missing else str(value)
