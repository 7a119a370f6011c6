"""The preprocessing that a detector learns at `fit`: which columns, as what numbers."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fairflag.arrays import Floats, Mask, Matrix, Positions, dense
from fairflag.columns.kinds import Profile, is_plain
from fairflag.columns.number_reader import NumberReader
from fairflag.columns.restatements import find_giveaways, find_restatements
from fairflag.columns.spelling import category_key
from fairflag.detectors.preprocessing.categories import CategoricalColumns, fit_categories
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.scaling import Scaler, Scaling, fit_scaler
from fairflag.detectors.preprocessing.tables import column_names
from fairflag.errors import InputError
from fairflag.io.frames import columns_of, is_frame, map_values
from fairflag.io.names import locate
from fairflag.text import listed, quoted

Rarities = dict[str, float]

BLANK = category_key(None)
# A value seen fewer times than this is not remembered, so identifiers stay out of model files.
FEWEST_SIGHTINGS = 3
# So many rows, all blank in a column that was mostly filled, mean a broken feed and not chance.
FEWEST_ROWS_TO_REFUSE = 10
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
        The rarity of any other category. It is NaN, for "not known", since format 3.
    score
        The place, among the columns in use, of an existing score. It may have no gaps.
    categories
        The indicators and guesses of the categorical columns, since format 3.
    mostly_blank
        The places of the columns of numbers that were blank in most training rows.
    """

    width: int
    positions: Positions
    names: list[str] | None
    rarities: list[Rarities | None]
    unseen: float
    scaler: Scaler
    score: int | None = None
    categories: CategoricalColumns | None = None
    mostly_blank: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        lengths = {len(self.positions), len(self.rarities), len(self.names or self.positions)}
        if len(lengths) > 1 or not all(isinstance(name, str) for name in self.names or ()):
            raise ValueError("its columns and their names do not match")

    def encode(self, table: Any, owner: str, *, is_whole: bool = True) -> Matrix:
        """Encode a table for the detector called `owner`.

        Unless the rows are only a batch of a larger whole, a column that is all blank is refused.
        """
        positions = self._positions_in(table, owner)
        columns = []
        if is_frame(table):
            columns = list(map(columns_of(table)[1], positions))
            matrix = _stack(columns, self.rarities, self.unseen)
        elif self.is_category.any():
            raise InputError(f"{owner} was fitted on a frame with categories. Pass a frame.")
        else:
            matrix = table[:, positions]
        if is_whole and matrix.shape[0] >= FEWEST_ROWS_TO_REFUSE and not sparse.issparse(matrix):
            self.refuse_blank(self._blank_places(matrix, columns))
        return self.scale(matrix)

    def scale(self, matrix: Matrix) -> Matrix:
        """Scale the columns in use, and fill their gaps."""
        if self.score is not None and np.isnan(dense(matrix[:, [self.score]])).any():
            name = quoted(self.names[self.score]) if self.names else "column"
            raise InputError(f"The score {name} has gaps. Give each row a score, or leave it out.")
        scaled = self.scaler.transform(matrix)
        if self.categories is not None:
            self.categories.fill(scaled, unknown=np.isnan(matrix[:, self.categories.columns]))
        return scaled

    def one_hot(self, X: Matrix) -> Matrix:
        """An encoded matrix with indicator columns in place of its categories."""
        return X if self.categories is None else self.categories.one_hot(X)

    def with_indicators(self, X: Matrix) -> Matrix:
        """An encoded matrix with indicator columns added, for trees, which can use both."""
        return X if self.categories is None else np.hstack([X, self.categories.indicators(X)])

    def refuse_blank(self, places: Iterable[int]) -> None:
        """Refuse columns that are blank in every row, unless that was usual in training."""
        labels = self.names or [str(position) for position in self.positions]
        needed = [
            quoted(labels[place])
            for place in places
            if place not in self.mostly_blank and BLANK not in (self.rarities[place] or ())
        ]
        if needed:
            raise InputError(f"The model needs {listed(needed)}, but every row is empty there.")

    @property
    def is_category(self) -> Mask:
        """Which of the columns in use are categorical."""
        return np.array([rarities is not None for rarities in self.rarities])

    def _blank_places(self, matrix: Floats, columns: list[pl.Series]) -> list[int]:
        places = []
        # The first row clears nearly every column.
        for place in np.flatnonzero(np.isnan(matrix[0]) | (matrix[0] == self.unseen)).tolist():
            if self.rarities[place] is None:
                is_blank = bool(np.isnan(matrix[:, place]).all())
            else:  # A category that is new is not known either, but it is not blank.
                is_blank = all(category_key(value) == BLANK for value in columns[place].unique())
            if is_blank:
                places.append(place)
        return places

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
    width = table.shape[1]
    names = column_names(table)
    positions = np.delete(np.arange(width), [*groups.named_in(names or []), *omitted])
    matrix, rarities = _read_columns(table, positions, score)

    kept = _not_protected(matrix, groups, is_score=positions == score)
    if not kept.size:
        raise InputError("X has no columns but the protected ones, and those are never features.")
    positions = positions[kept]
    if score is not None and score not in positions:
        raise InputError("The score is a protected column, or only restates one.")
    matrix = matrix[:, kept]

    encoder = Encoder(
        width=width,
        positions=positions,
        names=[names[at] for at in positions] if names else None,
        rarities=[rarities[at] for at in kept],
        unseen=math.nan,
        scaler=fit_scaler(matrix, scaling),
        score=None if score is None else positions.tolist().index(score),
    )
    scaled = encoder.scale(matrix)
    if sparse.issparse(matrix):
        return encoder, scaled
    gaps = np.isnan(matrix)
    encoder.mostly_blank = tuple(np.flatnonzero(gaps.mean(axis=0) > 0.5).tolist())
    categorical = np.flatnonzero(encoder.is_category)
    if categorical.size:
        encoder.categories = fit_categories(scaled, categorical, gaps[:, categorical])
        encoder.categories.fill(scaled, gaps[:, categorical])
    return encoder, scaled


def _read_columns(
    table: Any, positions: Positions, score: int | None
) -> tuple[Matrix, list[Rarities | None]]:
    """Some columns of a table as numbers, and the rarities of those that are categorical."""
    if not is_frame(table):
        matrix = table if len(positions) == table.shape[1] else table[:, positions]
        return matrix, [None] * len(positions)
    if not positions.size:
        return np.empty((table.shape[0], 0)), []
    labels, column_at = columns_of(table)
    used = [labels[at] for at in positions]
    locate(used, used, "X")  # Refuses repeated names.
    columns = list(map(column_at, positions.tolist()))
    rarities = [
        _rarities(column) if at != score and _holds_categories(column) else None
        for at, column in zip(positions, columns, strict=True)
    ]
    return _stack(columns, rarities, unseen=math.nan), rarities


def _not_protected(matrix: Matrix, groups: Protected, is_score: Mask) -> Positions:
    """The columns that neither restate a protected attribute nor spell one out between them."""
    attributes = groups.values()
    is_kept = np.ones(matrix.shape[1], np.bool_)
    is_kept[list(find_restatements(matrix, attributes))] = False
    is_kept[list(find_giveaways(matrix, attributes, np.flatnonzero(is_kept & ~is_score)))] = False
    return np.flatnonzero(is_kept)


def _holds_categories(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        has_digits = column.unique().str.contains("[0-9]").any()
        return not (has_digits and Profile.of(column).is_amount)
    return column.dtype in (pl.Categorical, pl.Enum)


def _rarities(column: pl.Series) -> Rarities:
    counts: Counter[str] = Counter()
    for value, count in column.alias("value").value_counts().iter_rows():
        counts[category_key(value)] += count
    # A blank means "not known", except in a column such as a tick box, where it means "no".
    blank_is_a_value = len(counts) == 2 or counts[BLANK] > len(column) / 2
    if not blank_is_a_value:
        del counts[BLANK]
    known = sorted(label for label, count in counts.items() if count >= FEWEST_SIGHTINGS)
    # Less than one sighting is added, to keep equally common values apart.
    return {
        label: math.log(len(column) / (counts[label] + place / len(known)))
        for place, label in enumerate(known)
    }


def _stack(columns: list[pl.Series], rarities: list[Rarities | None], unseen: float) -> Floats:
    """The columns as a matrix, with numbers as they are and categories as their rarities."""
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
