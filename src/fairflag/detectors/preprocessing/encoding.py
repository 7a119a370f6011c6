"""The preprocessing that a detector learns at `fit`: which columns, as what numbers."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.preprocessing.columns import (
    Categories,
    Column,
    as_categories,
    as_numbers,
    category_key,
    column_at,
    column_names,
    is_frame,
    locate,
)
from fairflag.detectors.preprocessing.groups import Protected, copies_in, named_in
from fairflag.detectors.preprocessing.scaling import Scaler, Scaling, fit_scaler
from fairflag.errors import InputError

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
    """

    width: int
    positions: Positions
    names: list[str] | None
    rarities: list[Rarities | None]
    unseen: float
    scaler: Scaler

    def __post_init__(self) -> None:
        lengths = {len(self.positions), len(self.rarities), len(self.names or self.positions)}
        if len(lengths) > 1 or not all(isinstance(name, str) for name in self.names or ()):
            raise ValueError("its columns and their names do not match")

    def encode(self, table: Any, owner: str) -> Matrix:
        positions = self._positions_in(table, owner)
        if is_frame(table):
            columns = [column_at(table, at) for at in positions]
            names = self.names or [str(position) for position in positions]
            return self.scaler.transform(_stack(columns, names, self.rarities, self.unseen))
        if any(rarities is not None for rarities in self.rarities):
            raise InputError(f"{owner} was fitted on a frame with categories. Pass a frame.")
        return self.scaler.transform(table[:, positions])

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


def fit_encoder(table: Any, groups: Protected | None, scaling: Scaling) -> tuple[Encoder, Matrix]:
    """Learn the preprocessing, leaving the protected columns out, and apply it."""
    rows, width = table.shape
    names = column_names(table)
    protected = named_in(groups, names) if groups and names else []
    positions = np.delete(np.arange(width), protected)
    rarities: list[Rarities | None] = [None] * width
    unseen = float(np.log(rows / (FEWEST_SIGHTINGS - 1)))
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
    encoder = Encoder(
        width=width,
        positions=positions[kept],
        names=[names[at] for at in positions[kept]] if names else None,
        rarities=[rarities[at] for at in kept],
        unseen=unseen,
        scaler=fit_scaler(matrix, scaling),
    )
    return encoder, encoder.scaler.transform(matrix)


def _rarities(column: Categories) -> Rarities:
    counts: Counter[str] = Counter()
    for label, count in zip(column.labels, np.bincount(column.codes).tolist(), strict=False):
        counts[category_key(label)] += count
    known = sorted(label for label, count in counts.items() if count >= FEWEST_SIGHTINGS)
    # Less than one sighting is added, to keep equally common values apart.
    return {
        label: math.log(len(column) / (counts[label] + place / len(known)))
        for place, label in enumerate(known)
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
            out[:] = np.array([known.get(category_key(label), unseen) for label in text.labels])[
                text.codes
            ]
    return matrix.T
