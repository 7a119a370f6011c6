"""Put columns of numbers on one scale, and fill their gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy import sparse

from fairflag.arguments import check_choice
from fairflag.arrays import Floats, Matrix, Positions
from fairflag.errors import InputError

Method = Literal["robust", "standard", "minmax"]
Scaling = Method | None

_LARGEST = 1e100
# Beyond 30 reaches from the median, compress less, so that extreme values stay extreme.
_FAR = np.arcsinh(30.0)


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
        if self._map(np.zeros(matrix.shape[1]), everywhere).any():
            return self.transform(matrix.toarray())
        values = self._map(matrix.data, matrix.indices)
        return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)

    def _map(self, values: Floats, columns: Positions | slice) -> Floats:
        median = self.median[columns]
        values = np.where(np.isnan(values), median, values)
        if self.reaches is not None:
            values = _bend(values - median, *self.reaches[:, columns])
        values -= self.shift[columns]
        values /= self.scale[columns]
        # An absurd value must score as an outlier, not overflow into a NaN that flags nobody.
        return np.clip(values, -_LARGEST, _LARGEST, out=values)


def fit_scaler(matrix: Matrix, scaling: Scaling) -> Scaler:
    if scaling is not None:
        check_choice("scaling", scaling, get_args(Method))
    fits = np.empty((5, matrix.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for columns, block in _column_blocks(matrix):
            fits[:, columns] = _fit_columns(block, matrix.shape[0], scaling)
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
    return np.asarray(np.arcsinh(logs) + (logs - np.clip(logs, -_FAR, _FAR)))


def _column_blocks(matrix: Matrix) -> Iterator[tuple[Positions, Floats]]:
    """Some columns at a time, as dense (columns, values) copies of a bounded size.

    A sparse column keeps only enough of its zeros to still have 0 as its median.
    """
    rows, width = matrix.shape
    transposed, lengths = matrix.T, np.full(width, rows)
    if sparse.issparse(matrix):
        transposed = transposed.tocsr()
        stored = np.diff(transposed.indptr)
        seats = np.arange(transposed.nnz) - np.repeat(transposed.indptr[:-1], stored)
        transposed = sparse.csr_array((transposed.data, seats, transposed.indptr), (width, rows))
        lengths = np.minimum(lengths, 2 ** np.ceil(np.log2(2 * stored + 1)).astype(int))
    for length in np.unique(lengths):
        alike, step = np.flatnonzero(lengths == length), max(1, 2**16 // length)
        for columns in np.split(alike, range(step, len(alike), step)):
            block = transposed[columns][:, :length]
            yield columns, block.toarray() if sparse.issparse(block) else block


def _fit_columns(block: Floats, rows: int, scaling: Scaling) -> Floats:
    """The fields of `Scaler`, for columns whose other values, up to `rows`, are zeros."""
    ranked = np.sort(block, axis=1)  # Gaps sort last.
    present = (~np.isnan(block)).sum(axis=1)
    median = np.nan_to_num(np.take_along_axis(ranked, (present[:, None] - 1) // 2, axis=1))
    values = np.where(np.isnan(block), median, block)
    offsets = values - median
    below, above = _reaches(ranked - median, present)
    if scaling == "robust":
        values = _bend(offsets, below[:, None], above[:, None])
    width = np.ptp(values, axis=1)
    if scaling is None:
        shift, scale = np.zeros_like(width), np.ones_like(width)
    elif scaling == "minmax":
        shift, scale = values.min(axis=1), width
    else:
        shift = values.sum(axis=1) / rows
        squares = ((values - shift[:, None]) ** 2).sum(axis=1) + (rows - block.shape[1]) * shift**2
        scale = np.sqrt(squares / rows)
    return np.array([median[:, 0], below, above, shift, np.where(width * scale == 0, 1, scale)])


def _reaches(offsets: Floats, present: Positions) -> tuple[Floats, Floats]:
    """Where bending sets in below and above the median, from each column's sorted offsets.

    A side's width is the mean distance of its inner three quarters, which outliers barely move.
    Bending sets in at that width if one side is twice the other, and moves out of sight as they
    grow equal. So a bell-shaped column stays straight, and its outliers stay far out.
    """
    totals = np.pad(offsets.cumsum(axis=1), ((0, 0), (1, 0)))
    fewer, more = (offsets < 0).sum(axis=1), (offsets > 0).sum(axis=1)
    below = -_mean_between(totals, fewer // 4, fewer)
    above = _mean_between(totals, present - more, present - more // 4)
    two_sided = (below > 0) & (above > 0)
    # A side on which nothing was seen borrows the other's reach.
    either = np.where(below + above > 0, below + above, 1)
    below, above = np.where(two_sided, [below, above], either)
    skew = np.where(two_sided, np.log2(above / below) ** 2, 1)
    strength = np.clip(skew, 1e-3, 1)
    return below / strength, above / strength


def _mean_between(totals: Floats, start: Positions, stop: Positions) -> Floats:
    columns = np.arange(len(totals))
    sums = totals[columns, stop] - totals[columns, start]
    return np.asarray(sums / np.maximum(stop - start, 1))
