"""Turn columns into codes for trees, and into the terms of an additive model."""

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


class Encoded(NamedTuple):
    """Some columns' values, numbered in one run across all of them.

    `codes` has a row for each person. `basis` has a row for each code, with its additive terms.
    """

    codes: Integers
    basis: Matrix
    is_category: Mask

    def terms(self) -> Matrix:
        """The additive model's sparse matrix, with a row for each person."""
        return sum(self.basis[column] for column in self.codes.T)

    def without_last(self) -> "Encoded":
        """The other columns, under the same codes."""
        return Encoded(self.codes[:, :-1], self.basis, self.is_category[:-1])


def as_numbers(column: pl.Series) -> Floats:
    """Amounts as they are, and categories by the place of their names in the alphabet."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    keys = sorted(set(map(category_key, [*column.unique(), None])))
    places = {key: float(place) for place, key in enumerate(keys)}
    return map_values(column.cast(pl.String), lambda raw: places[category_key(raw)])


def encode(columns: list[Floats], is_category: Mask) -> Encoded:
    """A category has a term for each value, and an amount a line and its bends. So has a gap."""
    codes = []
    bases = []
    first_code = 0
    for values, category in zip(columns, is_category, strict=True):
        known = values[np.isfinite(values)]
        levels = np.unique(known)
        if category or len(levels) <= 2:
            basis = sparse.eye(len(levels))
        else:
            levels = _distinct_quantiles(known, np.linspace(0, 1, MOST_LEVELS))
            basis = _line_and_bends(levels, known)
        codes.append(first_code + np.searchsorted(levels, values))  # NaN sorts after every level.
        bases += [basis, sparse.eye(1)]
        first_code += len(levels) + 1
    return Encoded(np.column_stack(codes), sparse.block_diag(bases, "csr"), is_category)


def _distinct_quantiles(values: Floats, shares: Floats | tuple[float, ...]) -> Floats:
    return np.unique(np.quantile(values, shares, method="nearest"))


def _line_and_bends(levels: Floats, values: Floats) -> Matrix:
    """The standardised amount, and a linear B-spline that peaks at each knot."""
    knots = _distinct_quantiles(values, KNOTS)
    line = (levels - values.mean()) / values.std()
    bends = [np.interp(levels, knots, peak) * _BEND_SCALE for peak in np.eye(len(knots))]
    return sparse.coo_array(np.column_stack([line, *bends]))
