"""Turn columns into codes for trees, and into the terms of an additive model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from fairflag.arrays import Floats, Integers, Mask, Matrix
from fairflag.columns.spelling import category_key
from fairflag.io.frames import map_values

MOST_LEVELS = 254  # With a gap as one more, that fills the 255 bins of scikit-learn's trees.
# The quantiles at which an amount's effect may bend. They crowd in the tails, where flags lie.
KNOTS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
_BEND_SCALE = 0.5  # Smaller terms are penalised more, so a straight line is preferred to a bend.


class Coding(NamedTuple):
    """A column's `levels`, and a row of `basis` with the additive terms of each.

    A value's code is its place among the levels. A gap has the code after the last.
    """

    levels: Floats
    basis: Matrix
    is_category: bool

    @classmethod
    def of(cls, values: Floats, is_category: bool) -> "Coding":
        """A category has a term for each value, and an amount a line and its bends."""
        known = values[np.isfinite(values)]
        levels = np.unique(known)
        if is_category or len(levels) <= 2:
            return cls(levels, sparse.eye_array(len(levels) + 1, format="csr"), is_category)
        if len(levels) > MOST_LEVELS:
            levels = _distinct_quantiles(known, np.linspace(0, 1, MOST_LEVELS))
        basis = sparse.block_diag([_line_and_bends(levels, known), np.ones((1, 1))], "csr")
        return cls(levels, sparse.csr_array(basis), is_category)

    def codes(self, values: Floats) -> Integers:
        """Each value is rounded up to a level, or down to the last."""
        places = np.searchsorted(self.levels, values).clip(max=len(self.levels) - 1)
        return np.where(np.isfinite(values), places, len(self.levels))


class Interaction(NamedTuple):
    """A column made from two others. Its `table` has its code for each pair of theirs."""

    first: int
    second: int
    table: Integers
    coding: Coding


@dataclass(frozen=True, eq=False)
class EncodedColumns:
    """Some columns' `codings`, each person's `codes` in them, and any `interactions`."""

    codes: Integers
    codings: tuple[Coding, ...]
    interactions: tuple[Interaction, ...] = ()

    @classmethod
    def of(cls, features: pl.DataFrame) -> "EncodedColumns":
        codings = []
        codes = []
        for column in features:
            values = as_numbers(column)
            codings.append(Coding.of(values, is_category=not column.dtype.is_numeric()))
            codes.append(codings[-1].codes(values))
        return cls(np.column_stack(codes), tuple(codings))

    def with_side(self, member: Mask) -> "EncodedColumns":
        """With one more column, whose code is 1 for a member and 0 for anyone else."""
        coding = Coding.of(np.array([0.0, 1.0]), is_category=False)
        codes = np.column_stack([self.codes, member])
        return replace(self, codes=codes, codings=(*self.codings, coding))

    @property
    def all_codings(self) -> list[Coding]:
        """Those of the columns, and then of the interactions."""
        return [*self.codings, *(each.coding for each in self.interactions)]

    def expanded(self, codes: Integers) -> Integers:
        """Any people's codes, followed by those that they have in the interactions."""
        made = [
            each.table[codes[:, each.first], codes[:, each.second]] for each in self.interactions
        ]
        return np.column_stack([codes, *made])

    def terms(self) -> Matrix:
        """The additive model's sparse matrix, with a row for each person."""
        columns = zip(self.all_codings, self.expanded(self.codes).T, strict=True)
        return sparse.hstack([coding.basis[codes] for coding, codes in columns], "csr")

    def term_owners(self) -> Floats:
        """For each column, its part in each term. Two columns share an interaction evenly."""
        one_column = np.eye(len(self.codings))
        shared = [
            (one_column[each.first] + one_column[each.second]) / 2 for each in self.interactions
        ]
        widths = [coding.basis.shape[1] for coding in self.all_codings]
        return np.repeat([*one_column, *shared], widths, axis=0).T


def as_numbers(column: pl.Series) -> Floats:
    """Amounts as they are, and categories by the place of their names in the alphabet."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    keys = sorted(set(map(category_key, [*column.unique(), None])))
    places = {key: float(place) for place, key in enumerate(keys)}
    return map_values(column.cast(pl.String), lambda raw: places[category_key(raw)])


def coarse_classes(coding: Coding, codes: Integers, most: int) -> Integers:
    """For each code, one of a few classes: an amount's quantile, or a common value or the rest."""
    people = np.bincount(codes, minlength=len(coding.levels) + 1)
    if np.count_nonzero(people) <= most:
        return np.asarray((np.cumsum(people > 0) - 1).clip(0))
    if coding.is_category:
        rank = np.argsort(np.argsort(-people, kind="stable"))
        return np.asarray(np.minimum(rank, most - 1))
    middles = np.cumsum(people) - people / 2
    return np.asarray((most * middles / people.sum()).astype(np.int64).clip(max=most - 1))


def _distinct_quantiles(values: Floats, shares: Floats | tuple[float, ...]) -> Floats:
    return np.unique(np.quantile(values, shares, method="nearest"))


def _line_and_bends(levels: Floats, values: Floats) -> Matrix:
    """The standardised amount, and a linear B-spline that peaks at each knot."""
    knots = _distinct_quantiles(values, KNOTS)
    line = (levels - values.mean()) / values.std()
    bends = [np.interp(levels, knots, peak) * _BEND_SCALE for peak in np.eye(len(knots))]
    return sparse.coo_array(np.column_stack([line, *bends]))
