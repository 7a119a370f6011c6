"""The preprocessing that a detector learns at `fit`: which columns, as what numbers."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairflag.arrays import Floats, Matrix, Positions, dense
from fairflag.columns.kinds import Profile, is_plain
from fairflag.columns.number_reader import NumberReader
from fairflag.columns.restatements import find_restatements
from fairflag.columns.spelling import category_key
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaler, Scaling, fit_scaler
from fairflag.detectors.preprocessing.tables import column_names
from fairflag.errors import InputError
from fairflag.io.frames import columns_of, is_frame, map_values
from fairflag.io.names import locate
from fairflag.text import quoted

Rarities = dict[str, float]

# A value seen fewer times than this is not remembered, so identifiers stay out of model files.
FEWEST_SIGHTINGS = 3
_WORD_AMONG_NUMBERS = (
    "Make it a gap or, if the column holds no amounts, fit on it as a categorical."
)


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
    score
        The place, among the columns in use, of an existing score. It may have no gaps.
    """

    width: int
    positions: Positions
    names: list[str] | None
    rarities: list[Rarities | None]
    unseen: float
    scaler: Scaler
    score: int | None = None

    def __post_init__(self) -> None:
        lengths = {len(self.positions), len(self.rarities), len(self.names or self.positions)}
        if len(lengths) > 1 or not all(isinstance(name, str) for name in self.names or ()):
            raise ValueError("its columns and their names do not match")

    def encode(self, table: Any, owner: str) -> Matrix:
        positions = self._positions_in(table, owner)
        if is_frame(table):
            columns = list(map(columns_of(table)[1], positions))
            return self.scale(_stack(columns, self.rarities, self.unseen))
        if any(rarities is not None for rarities in self.rarities):
            raise InputError(f"{owner} was fitted on a frame with categories. Pass a frame.")
        return self.scale(table[:, positions])

    def scale(self, matrix: Matrix) -> Matrix:
        if self.score is not None and np.isnan(dense(matrix[:, [self.score]])).any():
            name = quoted(self.names[self.score]) if self.names else "column"
            raise InputError(f"The score {name} has gaps. Give each row a score, or leave it out.")
        return self.scaler.transform(matrix)

    def _positions_in(self, table: Any, owner: str) -> list[int]:
        names = column_names(table)
        if names is not None and self.names is not None:
            return locate(self.names, names, "X")
        if table.shape[1] == self.width:
            return list(self.positions.tolist())
        if table.shape[1] == len(self.positions):
            return list(range(table.shape[1]))
        raise InputError(
            f"X has {table.shape[1]} features, but {owner} is expecting {self.width} features "
            "as input."
        )


def fit_encoder(
    table: Any,
    groups: Protected,
    scaling: Scaling,
    omitted: Iterable[int] = (),
    score: int | None = None,
) -> tuple[Encoder, Matrix]:
    """Learn the preprocessing, and apply it. The protected and `omitted` columns are left out."""
    rows, width = table.shape
    names = column_names(table)
    protected = groups.named_in(names or [])
    positions = np.delete(np.arange(width), [*protected, *omitted])
    rarities: list[Rarities | None] = [None] * width
    unseen = float(np.log(rows / (FEWEST_SIGHTINGS - 1)))
    if is_frame(table):
        labels, column_at = columns_of(table)
        used = [labels[at] for at in positions]
        locate(used, used, "X")  # Refuses repeated names.
        columns = list(map(column_at, positions.tolist()))
        rarities = [
            _rarities(column) if at != score and _holds_categories(column) else None
            for at, column in zip(positions, columns, strict=True)
        ]
        matrix = _stack(columns, rarities, unseen) if columns else np.empty((rows, 0))
    else:
        matrix = table if len(positions) == width else table[:, positions]
    restatements = find_restatements(matrix, groups.values())
    kept = np.delete(np.arange(len(positions)), list(restatements))
    if not kept.size:
        raise InputError("X has no columns but the protected ones, and those are never features.")
    if score is not None and score not in positions[kept]:
        raise InputError("The score is a protected column, or only restates one.")
    matrix = matrix[:, kept]
    encoder = Encoder(
        width=width,
        positions=positions[kept],
        names=[names[at] for at in positions[kept]] if names else None,
        rarities=[rarities[at] for at in kept],
        unseen=unseen,
        scaler=fit_scaler(matrix, scaling),
        score=None if score is None else positions[kept].tolist().index(score),
    )
    return encoder, encoder.scale(matrix)


def _holds_categories(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return not (column.unique().str.contains("[0-9]").any() and Profile.of(column).is_amount)
    return column.dtype in (pl.Categorical, pl.Enum)


def _rarities(column: pl.Series) -> Rarities:
    counts: Counter[str] = Counter()
    for value, count in column.alias("value").value_counts().iter_rows():
        counts[category_key(value)] += count
    known = sorted(label for label, count in counts.items() if count >= FEWEST_SIGHTINGS)
    # Less than one sighting is added, to keep equally common values apart.
    return {
        label: math.log(len(column) / (counts[label] + place / len(known)))
        for place, label in enumerate(known)
    }


def _stack(columns: list[pl.Series], rarities: list[Rarities | None], unseen: float) -> Floats:
    reader = NumberReader(advice=_WORD_AMONG_NUMBERS)
    matrix = np.empty((len(columns), len(columns[0])))
    for out, column, known in zip(matrix, columns, rarities, strict=True):
        is_readable = column.dtype == pl.Duration if known is None else column.dtype.is_temporal()
        if not (is_plain(column.dtype) or is_readable):
            raise InputError(
                f"The column {quoted(column.name)} holds {column.dtype.base_type()} values, which "
                "are neither numbers nor categories. Leave it out, or derive numbers from it, such "
                "as the hour or an age in days."
            )
        if known is None:
            out[:] = reader.read(column).to_numpy()
        else:
            out[:] = map_values(column, partial(_rarity, known, unseen))
    return matrix.T


def _rarity(known: Rarities, unseen: float, value: object) -> float:
    return known.get(category_key(value), unseen)
