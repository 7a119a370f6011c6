"""The preprocessing that a detector learns at `fit`: which columns, as what numbers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from fairflag.detectors.columns import (
    Categories,
    Column,
    Floats,
    Indices,
    Matrix,
    as_categories,
    as_numbers,
    column_at,
    column_names,
    fold,
    is_frame,
    locate,
)
from fairflag.detectors.groups import Groups, copies_in, named_in
from fairflag.errors import InputError

Scaling = Literal["standard", "minmax"] | None
Rarities = dict[str, float]

# A value seen fewer times than this is not remembered, so identifiers stay out of model files.
FEWEST_SIGHTINGS = 3


@dataclass
class Encoder:
    """Turns a table into a float matrix with no gaps, one column for each column used.

    Attributes
    ----------
    width
        How many columns the training table had.
    positions, names
        The columns in use. A matrix has no names.
    rarities
        For each column in use, None for numbers, or each category's -log(share of the rows).
    unseen
        The rarity of any other category.
    fill, shift, scale
        A gap becomes `fill`, and then each value becomes ``(value - shift) / scale``.
    """

    width: int
    positions: Indices
    names: list[str] | None
    rarities: list[Rarities | None]
    unseen: float
    fill: Floats
    shift: Floats
    scale: Floats

    def encode(self, table: Any, owner: str) -> Matrix:
        positions = self._positions_in(table, owner)
        if is_frame(table):
            return self._standardise(self._stack([column_at(table, at) for at in positions]))
        if any(rarities is not None for rarities in self.rarities):
            raise InputError(f"{owner} was fitted on a frame with categories. Pass a frame.")
        return self._standardise(table[:, positions])

    def _positions_in(self, table: Any, owner: str) -> list[int]:
        names = column_names(table)
        if names is not None and self.names is not None:
            return locate(self.names, names)
        if table.shape[1] == self.width:
            return list(self.positions.tolist())
        if table.shape[1] == len(self.positions):
            return list(range(table.shape[1]))
        raise InputError(
            f"X has {table.shape[1]} features, but {owner} is expecting {self.width} features "
            "as input."
        )

    def _stack(self, columns: list[Column]) -> Floats:
        names = self.names or [str(position) for position in self.positions]
        return _stack(columns, names, self.rarities, self.unseen)

    def _standardise(self, matrix: Matrix) -> Matrix:
        """Fill and scale a matrix that the caller gives up. It stays sparse unless shifted."""
        if sparse.issparse(matrix) and not self.shift.any():
            gaps = np.isnan(matrix.data)
            matrix.data[gaps] = self.fill[matrix.indices[gaps]]
            matrix.data /= self.scale[matrix.indices]
            return matrix
        dense = np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
        np.copyto(dense, self.fill, where=np.isnan(dense))
        dense -= self.shift
        dense /= self.scale
        return dense


def fit_encoder(table: Any, groups: Groups | None, scaling: Scaling) -> tuple[Encoder, Matrix]:
    """Learn the preprocessing, leaving the protected columns out, and apply it."""
    rows, width = table.shape
    names = column_names(table)
    protected = named_in(groups, names) if groups and names else []
    positions = np.delete(np.arange(width), protected)
    rarities: list[Rarities | None] = [None] * width
    unseen = float(np.log(rows / FEWEST_SIGHTINGS))
    matrix = table
    if is_frame(table):
        used = [names[at] if names else str(at) for at in positions]
        locate(used, used)  # Refuses repeated names.
        columns = [column_at(table, at) for at in positions.tolist()]
        rarities = [_rarities(c) if isinstance(c, Categories) else None for c in columns]
        matrix = _stack(columns, used, rarities, unseen) if columns else np.empty((rows, 0))
    kept = np.delete(np.arange(len(positions)), copies_in(groups, matrix) if groups else [])
    if not kept.size:
        raise InputError("X has no columns but the protected ones, and those are never features.")
    matrix = matrix[:, kept]
    fill, shift, scale = _statistics(matrix, scaling)
    encoder = Encoder(
        width=width,
        positions=positions[kept],
        names=[names[at] for at in positions[kept]] if names else None,
        rarities=[rarities[at] for at in kept],
        unseen=unseen,
        fill=fill,
        shift=shift,
        scale=scale,
    )
    return encoder, encoder._standardise(matrix)


def _rarities(column: Categories) -> Rarities:
    counts: Counter[str] = Counter()
    for label, count in zip(column.labels, np.bincount(column.codes).tolist(), strict=False):
        counts[fold(label)] += count
    return {
        label: float(np.log(len(column) / count))
        for label, count in sorted(counts.items())
        if count >= FEWEST_SIGHTINGS
    }


def _stack(
    columns: list[Column], names: list[str], rarities: list[Rarities | None], unseen: float
) -> Floats:
    matrix = np.empty((len(columns), len(columns[0])))
    for out, column, name, known in zip(matrix, columns, names, rarities, strict=True):
        if known is None:
            out[:] = as_numbers(column, name)
        else:
            text = as_categories(column)
            out[:] = np.array([known.get(fold(label), unseen) for label in text.labels])[text.codes]
    return matrix.T


def _statistics(matrix: Matrix, scaling: Scaling) -> tuple[Floats, Floats, Floats]:
    """Each column's mean, shift and scale. A sparse matrix is not shifted, so it stays sparse."""
    if scaling not in ("standard", "minmax", None):
        raise InputError(f"scaling must be 'standard', 'minmax' or None, not {scaling!r}.")
    if sparse.issparse(matrix):
        mean, variance = mean_variance_axis(matrix, axis=0)
        low, high = min_max_axis(matrix, axis=0, ignore_nan=True)
    else:
        mean, variance, low, high = np.array([_summary(column) for column in matrix.T]).T
    mean, variance, low, high = np.nan_to_num([mean, variance, low, high])
    if scaling is None:
        return mean, np.zeros_like(mean), np.ones_like(mean)
    shift, scale = (mean, np.sqrt(variance)) if scaling == "standard" else (low, high - low)
    if sparse.issparse(matrix):
        shift = np.zeros_like(mean)
    return mean, shift, np.where((high > low) & (scale > 0), scale, 1.0)


def _summary(column: Floats) -> tuple[float, float, float, float]:
    present = column[~np.isnan(column)]
    if not present.size:
        return 0.0, 0.0, 0.0, 0.0
    return present.mean(), present.var(), present.min(), present.max()
