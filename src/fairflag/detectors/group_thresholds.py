"""Even out a detector with a threshold for each group. It needs everyone's group to score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairflag.arrays import Floats, Matrix, Positions, dense
from fairflag.columns.kinds import Profile
from fairflag.columns.number_reader import NumberReader
from fairflag.columns.numerals import NUMERAL
from fairflag.columns.spelling import category_key
from fairflag.detectors.base import Detector
from fairflag.detectors.preprocessing.encoding import BLANK, FEWEST_ROWS_TO_REFUSE
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.tables import as_table, column_names
from fairflag.detectors.rescorer import FairRescorer
from fairflag.detectors.wrapped import Wrapped
from fairflag.errors import InputError
from fairflag.io.frames import columns_of, map_values
from fairflag.io.names import locate
from fairflag.metrics import Groups
from fairflag.text import quoted

UNKNOWN_GROUP = -1


@dataclass
class GroupLookup:
    """From the values of one protected column to the groups that training made of them.

    `codes` gives the group of each value. Where numbers were cut into ranges, it holds only what
    is no number, and a number belongs to the last range that `starts` at or below it.
    """

    name: str
    codes: dict[str, int]
    starts: Floats | None = None
    range_codes: Positions | None = None

    @classmethod
    def of(cls, column: pl.Series, groups: Groups) -> "GroupLookup":
        keys = map_values(column, category_key)
        numbers = np.full(len(column), np.nan)
        if len(set(keys)) > len(groups) and Profile.of(column).is_numeric:
            numbers = _numbers(column)
        is_number = np.isfinite(numbers)
        codes = dict(zip(keys[~is_number].tolist(), groups.codes[~is_number].tolist(), strict=True))
        if not is_number.any():
            return cls(column.name, codes)
        values, first_rows = np.unique(numbers[is_number], return_index=True)
        value_codes = groups.codes[is_number][first_rows]
        begins_a_range = np.diff(value_codes, prepend=UNKNOWN_GROUP) != 0
        return cls(column.name, codes, values[begins_a_range], value_codes[begins_a_range])

    def find(self, column: pl.Series) -> Positions:
        """Each row's group, or `UNKNOWN_GROUP`."""
        codes = map_values(column, lambda value: self.codes.get(category_key(value), UNKNOWN_GROUP))
        if self.starts is not None and self.range_codes is not None:
            numbers = _numbers(column)
            ranges = np.maximum(np.searchsorted(self.starts, numbers, side="right") - 1, 0)
            codes = np.where(np.isfinite(numbers), self.range_codes[ranges], codes)
        return np.asarray(codes, np.intp)


@dataclass(kw_only=True, repr=False, eq=False)
class GroupThresholds(FairRescorer):
    """Flag the highest scores within each true group, so that the groups' rates are even.

    It loses fewer cases than any method that is not told the groups. But **it reads each person's
    protected attributes when it scores, which many laws forbid**. So they must be columns of X, in
    `fit` and afterwards. A row whose group was not seen in training keeps the common threshold. It
    takes the parameters of `FairRescorer`.

    Examples
    --------
    >>> from fairflag.detectors import ScoreColumn
    >>> people = pl.DataFrame({"sex": ["F"] * 200 + ["M"] * 200, "risk": range(400)})
    >>> model = GroupThresholds(ScoreColumn("risk"), contamination=0.2)
    >>> flags = model.fit_predict(people, sensitive_features="sex") == -1
    >>> int(flags[:200].sum()), int(flags[200:].sum())
    (40, 40)
    """

    @property
    def base_(self) -> Wrapped:
        """The fitted detector under one threshold, which reads no protected column."""
        base = super().base_
        base.feature_names_in_ = self.feature_names_in_[: -len(self.lookups_)]
        base.n_features_in_ = len(base.feature_names_in_)
        return base

    @property
    def protected_names_(self) -> list[str]:
        """The protected columns that scoring needs. They are the last of `feature_names_in_`."""
        return [lookup.name for lookup in self.lookups_]

    def _learn(self, table: Any, groups: Protected) -> Floats:
        self._forget()
        names = column_names(table)
        if names is None or not all(column.name for column in groups.columns):
            raise InputError(
                "GroupThresholds reads each row's group when it scores. Pass a frame that holds "
                "the protected columns, and their names as sensitive_features."
            )
        columns = _named_columns(table, [column.name for column in groups.columns])
        self.lookups_ = list(map(GroupLookup.of, columns, groups.attributes))
        self.encoder_, features = self._fit_encoder(table, groups)
        self._describe_features(names)
        codes = [attribute.codes for attribute in groups.attributes]
        return self._fit_encoded(np.column_stack([features, *codes]), groups)

    def _encode(self, X: Any, *, is_whole: bool = True) -> Matrix:
        """The encoded features, and then a column of group codes for each attribute."""
        features = Detector._encode(self, X, is_whole=is_whole)
        columns = _named_columns(as_table(X), self.protected_names_)
        codes = []
        for lookup, column in zip(self.lookups_, columns, strict=True):
            is_blank = all(category_key(value) == BLANK for value in column.unique().head(10))
            if is_whole and is_blank and len(column) >= FEWEST_ROWS_TO_REFUSE:
                raise InputError(f"The model needs {quoted(lookup.name)}, but every row is empty.")
            codes.append(lookup.find(column))
        return np.column_stack([features, *codes])

    def _typical_row(self) -> Floats:
        unknown = np.full((1, len(self.lookups_)), UNKNOWN_GROUP)
        return np.hstack([super()._typical_row(), unknown])

    def _features(self, X: Matrix) -> Matrix:
        return X[:, : -len(self.lookups_)]

    def _describe_features(self, names: list[str] | None) -> None:
        super()._describe_features(names)
        self.feature_names_in_ = np.append(self.feature_names_in_, self.protected_names_)
        self.n_features_in_ = len(self.feature_names_in_)
        self.excluded_features_ = [
            name for name in names or () if name not in self.feature_names_in_
        ]

    def _learn_groups(self, X: Matrix, cells: Groups, seed: int) -> Floats:
        combinations, first_rows = np.unique(self._codes(X), axis=0, return_index=True)
        self.combinations_ = combinations
        self.cells_ = cells.codes[first_rows]
        self.cell_shares_ = cells.sizes / cells.sizes.sum()
        return self._chances(X, np.zeros(len(X)))

    def _chances(self, X: Matrix, base: Floats) -> Floats:
        """1 for each row's own cell. A row of no known cell gets each one's share of everybody."""
        if not hasattr(self, "cells_"):
            return np.zeros((len(X), 0))
        cell_of = dict(zip(map(tuple, self.combinations_.tolist()), self.cells_, strict=True))
        combinations, places = np.unique(self._codes(X), axis=0, return_inverse=True)
        cells = [cell_of.get(tuple(codes), UNKNOWN_GROUP) for codes in combinations.tolist()]
        chances = np.vstack([np.eye(len(self.cell_shares_)), self.cell_shares_])
        return np.asarray(chances[cells][places.ravel()])

    def _codes(self, X: Matrix) -> Positions:
        return dense(X[:, -len(self.lookups_) :]).astype(np.intp)


def _named_columns(table: Any, names: list[str]) -> list[pl.Series]:
    positions = locate(names, column_names(table) or [], "X")
    return list(map(columns_of(table)[1], positions))


def _numbers(column: pl.Series) -> Floats:
    """The column's numbers, and NaN for whatever else it holds."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    text = column.cast(pl.String)
    numerals = pl.select(pl.when(text.str.contains(NUMERAL)).then(text)).to_series()
    return NumberReader().read(numerals.alias(column.name)).to_numpy()
