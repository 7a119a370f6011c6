"""Put columns of numbers on one scale, and fill their gaps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy import sparse

from fairflag.arguments import check_choice
from fairflag.arrays import Floats, Matrix, Positions, dense
from fairflag.columns.identifiers import FEW_VALUES
from fairflag.errors import InputError

ScalingName = Literal["robust", "standard", "minmax"]
Scaling = ScalingName | None

_LARGEST = 1e100  # Its square is still finite.
# Beyond 30 reaches from the median, compress less, so that extreme values stay extreme.
_FAR = np.arcsinh(30.0)
# Even a symmetric column bends at a thousand times its width, which keeps its reach finite.
_LEAST_BENDING = 1e-3
_VALUES_AT_ONCE = 2**16  # A block of columns that fits in the processor's cache.
_RARE_SHARE = 0.01  # A step to a value further out than this share of the rows is no usual step.
# Squared distances add up over the columns. One usual step may weigh as much as one column in this
# many, so in a wide table, such as counts of words, a rare value still stands out.
_COLUMNS_TO_A_STEP = 25


@dataclass
class Scaler:
    """For each column: fill gaps with the median, bend if asked, subtract `shift`, and scale.

    Attributes
    ----------
    reaches
        For each column, the distances below and above the median at which bending sets in.
    """

    median: Floats
    reaches: Floats | None
    shift: Floats
    scale: Floats

    def transform(self, matrix: Matrix) -> Matrix:
        """Scale a matrix. A sparse one stays sparse if the scaler was fitted on a sparse one."""
        everywhere = slice(None)
        if not sparse.issparse(matrix):
            return np.ascontiguousarray(self._map(matrix, everywhere))
        moves_zeros = self._map(np.zeros(matrix.shape[1]), everywhere).any()
        if moves_zeros:
            return self.transform(matrix.toarray())
        values = self._map(matrix.data, matrix.indices)
        return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)

    def _map(self, values: Floats, columns: Positions | slice) -> Floats:
        median = self.median[columns]
        values = np.where(np.isnan(values), median, values)
        if self.reaches is not None:
            below, above = self.reaches[:, columns]
            values = _bend(values - median, below, above)
        values -= self.shift[columns]
        values /= self.scale[columns]
        # An absurd value must score as an outlier, not overflow into a NaN that flags nobody.
        return np.clip(values, -_LARGEST, _LARGEST, out=values)


class _ColumnFits(NamedTuple):
    """What a `Scaler` needs, with a value for each column."""

    median: Floats
    below: Floats
    above: Floats
    shift: Floats
    scale: Floats


def fit_scaler(matrix: Matrix, scaling: Scaling) -> Scaler:
    """Learn each column's median, and the `scaling` of its values."""
    if scaling is not None:
        check_choice("scaling", scaling, get_args(ScalingName))
    fits = np.empty((len(_ColumnFits._fields), matrix.shape[1]))
    longest_step = math.sqrt(max(1, matrix.shape[1] / _COLUMNS_TO_A_STEP))
    with np.errstate(over="ignore", invalid="ignore"):
        for columns, block in _column_blocks(matrix):
            fits[:, columns] = _fit_columns(block, matrix.shape[0], scaling, longest_step)
    if not np.isfinite(fits).all():
        raise InputError("X holds numbers too large to add up. Rescale them, or make them gaps.")
    median, below, above, shift, scale = fits
    reaches = np.array([below, above]) if scaling == "robust" else None
    if sparse.issparse(matrix):  # Zero must map to zero.
        shift = _bend(-median, below, above) if scaling == "robust" else np.zeros_like(shift)
    return Scaler(median, reaches, shift, scale)


def _bend(offsets: Floats, below: Floats, above: Floats) -> Floats:
    """Measure each side by its own reach, and draw the tails in without capping them.

    Amounts of money are skewed and heavy-tailed. Left so, their squares drown every other column,
    and a detector flags little but the rich. One logarithm still leaves them the widest tails.
    Two would hide even an absurd amount, so far out the first one is added back.
    """
    logs = np.arcsinh(offsets / np.where(offsets < 0, below, above))
    far_out = logs - np.clip(logs, -_FAR, _FAR)
    return np.asarray(np.arcsinh(logs) + far_out)


def _column_blocks(matrix: Matrix) -> Iterator[tuple[Positions, Floats]]:
    """Some columns at a time, as dense (columns, values) copies of a bounded size.

    A sparse column keeps only enough of its zeros to still have 0 as its median.
    """
    rows, width = matrix.shape
    transposed = matrix.T
    lengths = np.full(width, rows)
    if sparse.issparse(matrix):
        # Move each column's stored values to its front, so that its zeros can be cut off.
        transposed = transposed.tocsr()
        stored = np.diff(transposed.indptr)
        places = np.arange(transposed.nnz) - np.repeat(transposed.indptr[:-1], stored)
        transposed = sparse.csr_array((transposed.data, places, transposed.indptr), (width, rows))
        # Lengths are rounded up to powers of two, so that many columns share a block.
        powers = np.ceil(np.log2(2 * stored + 1)).astype(int)
        lengths = np.minimum(lengths, 2**powers)
    for length in np.unique(lengths):
        of_this_length = np.flatnonzero(lengths == length)
        step = max(1, _VALUES_AT_ONCE // length)
        for start in range(0, len(of_this_length), step):
            columns = of_this_length[start : start + step]
            yield columns, dense(transposed[columns][:, :length])


def _fit_columns(block: Floats, rows: int, scaling: Scaling, longest_step: float) -> _ColumnFits:
    """Fit the columns of a block. Their other values, up to `rows`, are zeros."""
    ranked = np.sort(block, axis=1)  # Gaps sort last.
    present = (~np.isnan(block)).sum(axis=1)
    middle = (present[:, None] - 1) // 2
    median = np.nan_to_num(np.take_along_axis(ranked, middle, axis=1))
    values = np.where(np.isnan(block), median, block)
    below, above = _reaches(ranked - median, present)
    if scaling == "robust":
        values = _bend(values - median, below[:, None], above[:, None])
    width = np.ptp(values, axis=1)
    if scaling is None:
        shift = np.zeros_like(width)
        scale = np.ones_like(width)
    elif scaling == "minmax":
        shift = values.min(axis=1)
        scale = width
    else:
        shift = values.sum(axis=1) / rows
        zeros_cut_off = rows - block.shape[1]
        squares = ((values - shift[:, None]) ** 2).sum(axis=1) + zeros_cut_off * shift**2
        scale = np.sqrt(squares / rows)
    if scaling == "robust":
        scale = np.maximum(scale, _usual_steps(values, rows) / longest_step)
    is_constant = (width == 0) | (scale == 0)
    return _ColumnFits(median[:, 0], below, above, shift, np.where(is_constant, 1, scale))


def _usual_steps(values: Floats, rows: int) -> Floats:
    """In a column of few values, the largest usual step from one to the next. Otherwise 0.

    A yes that 2% of people give is seven standard deviations out. Measured so, it would get all of
    them flagged whatever else they did. So the units that a usual step counts for are limited.
    """
    steps = np.diff(np.sort(values, axis=1), axis=1)
    rare = min(int(_RARE_SHARE * rows), steps.shape[1] // 2)
    largest_usual = steps[:, rare : steps.shape[1] - rare].max(axis=1, initial=0)
    # Where nearly everybody has one value, the usual step is the smallest that there is.
    smallest = steps.min(axis=1, where=steps > 0, initial=np.inf)
    distinct = (steps > 0).sum(axis=1) + 1
    usual = np.where(largest_usual > 0, largest_usual, smallest)
    return np.where((distinct > 1) & (distinct <= FEW_VALUES), usual, 0)


def _reaches(offsets: Floats, present: Positions) -> tuple[Floats, Floats]:
    """Where bending sets in below and above the median, from each column's sorted offsets.

    A side's width is the mean distance of its inner three quarters, which outliers barely move.
    Bending sets in at that width if one side is twice the other, and moves out of sight as they
    grow equal. So a bell-shaped column stays straight, and its outliers stay far out.
    """
    totals = np.pad(offsets.cumsum(axis=1), ((0, 0), (1, 0)))
    count_below = (offsets < 0).sum(axis=1)
    count_above = (offsets > 0).sum(axis=1)
    below = -_mean_between(totals, count_below // 4, count_below)
    above = _mean_between(totals, present - count_above, present - count_above // 4)
    two_sided = (below > 0) & (above > 0)
    # A side on which nothing was seen borrows the other's reach.
    either = np.where(below + above > 0, below + above, 1)
    below = np.where(two_sided, below, either)
    above = np.where(two_sided, above, either)
    skew = np.where(two_sided, np.log2(above / below) ** 2, 1)
    strength = np.clip(skew, _LEAST_BENDING, 1)
    return below / strength, above / strength


def _mean_between(totals: Floats, start: Positions, stop: Positions) -> Floats:
    """Each column's mean from one place to another, given its running totals."""
    columns = np.arange(len(totals))
    sums = totals[columns, stop] - totals[columns, start]
    return np.asarray(sums / np.maximum(stop - start, 1))
