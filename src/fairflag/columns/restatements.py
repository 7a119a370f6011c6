"""Find the columns that restate a protected attribute, or an outcome.

Training, `explain` and the detectors' own preprocessing all ask here. Columns arrive as a matrix of
numbers, dense or sparse, in which any one-to-one coding may stand for a category and NaN is a gap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairflag.arrays import Floats, Mask, Matrix, Positions, dense
from fairflag.columns.identifiers import FEW_VALUES
from fairflag.columns.kinds import Profile

# Nearly every column is cleared by the first few rows, so rows are compared a block at a time.
_ROWS_AT_ONCE = 256
_OPENING_ROWS = 2_000
# A column whose values seldom repeat gives away anything, so it must have this many rows to a
# value on average, and this share of its rows must share their value with another.
_ROWS_TO_A_VALUE = 10
_LEAST_SHARE_REPEATED = 0.95
# Columns spell out a group if the others whom they cannot tell from it are under this share of
# it. That leaves room for a small "other", which one-hot codings often drop as their baseline.
# Such a group must be too large to be matched by luck, and a few columns must do.
_MOST_LOOKALIKES = 0.2
_SMALLEST_SPELT_GROUP = 20
_MOST_SPELLING_COLUMNS = 8
_MOST_CANDIDATES = 64  # The columns that are tried for that, of those that tell most.
_COLUMNS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class ProtectedValues:
    """One protected attribute: each row's group, null where unknown, and the column as it came."""

    name: str
    groups: pl.Series
    original: pl.Series

    @cached_property
    def group_codes(self) -> Positions:
        return _codes(self.groups)

    @cached_property
    def codings(self) -> list[Positions]:
        """Its groups, and its own values where those are finer, as ages are than their bands."""
        if self.original.n_unique() <= self.groups.n_unique():
            return [self.group_codes]
        return [self.group_codes, _codes(Profile.of(self.original).values)]


def find_restatements(
    matrix: Matrix, attributes: Sequence[ProtectedValues]
) -> dict[int, list[str]]:
    """The columns that protected attributes determine: copies, recodings, bands and one-hots.

    Each column's position leads to the names of the attributes that give it.

    Examples
    --------
    >>> sex = pl.Series(["F", "M", "F", "M"])
    >>> matrix = np.array([[1.0, 5], [0, 5], [1, 7], [0, 6]])
    >>> find_restatements(matrix, [ProtectedValues("sex", sex, sex)])
    {0: ['sex']}
    """
    sources: dict[int, list[str]] = {}
    for attribute in attributes:
        for position in _given_by(attribute, matrix):
            sources.setdefault(position, [attribute.name])
    for position, names in _given_together(attributes, matrix):
        sources.setdefault(position, names)
    return sources


def find_giveaways(
    matrix: Matrix, attributes: Sequence[ProtectedValues], suspects: Positions
) -> dict[int, str]:
    """Those of the `suspects` that spell out a protected group between them.

    The other one-hot columns of an attribute do: whoever is neither white nor Hispanic is Black.
    Each column's position leads to the attribute's name.

    Examples
    --------
    >>> race = np.arange(90) % 3
    >>> black = pl.Series(race == 0)
    >>> matrix = np.column_stack([race == 1, race == 2, np.arange(90) < 45]).astype(float)
    >>> find_giveaways(matrix, [ProtectedValues("black", black, black)], np.arange(3))
    {0: 'black', 1: 'black'}
    """
    found: dict[int, str] = {}
    for attribute in attributes:
        sizes = np.bincount(attribute.group_codes)
        is_large = (sizes >= _SMALLEST_SPELT_GROUP) & (sizes <= sizes.sum() - _SMALLEST_SPELT_GROUP)
        for code in np.flatnonzero(is_large):
            for position in _spelling_out(attribute.group_codes == code, matrix, suspects):
                found.setdefault(position, attribute.name)
    return dict(sorted(found.items()))


def is_finer_than(values: Floats, attribute: ProtectedValues) -> bool:
    """Whether each of a column's values comes with one group, as a title does with one sex."""
    groups = attribute.group_codes[:, None].astype(np.float64)
    opening_codes = np.unique(values[:_OPENING_ROWS], return_inverse=True)[1]
    if not _constant_within(opening_codes, groups[:_OPENING_ROWS], np.arange(1)).size:
        return False
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    recorded = ~np.isnan(values)
    distinct = len(np.unique(values[recorded]))
    if distinct * _ROWS_TO_A_VALUE > recorded.sum():
        return False
    if counts[counts > 1].sum() <= _LEAST_SHARE_REPEATED * len(values):
        return False
    return bool(_functions_of(codes, groups))


def share_of_errors_left(
    values: Floats, positives: Floats, negatives: Floats, *, by_threshold: bool = False
) -> float:
    """How badly a column predicts an outcome, where 0 is a copy of it (label leakage).

    It is the errors of the best rule on the column, over those of always guessing the commoner
    outcome: one less Goodman and Kruskal's λ (1954). Each row stands for so many `positives` and
    `negatives`. The rule gives each value its commoner outcome, or else cuts at one threshold.

    Examples
    --------
    >>> outcome = np.array([1.0, 1, 0, 0, 0])
    >>> share_of_errors_left(np.array([7.0, 3, 3, 3, 3]), outcome, 1 - outcome)
    0.5
    """
    codes = np.unique(values, return_inverse=True)[1]
    positives_by_value = np.bincount(codes, positives)
    negatives_by_value = np.bincount(codes, negatives)
    errors_by_guessing = min(positives.sum(), negatives.sum())
    if errors_by_guessing == 0:
        return 1.0
    if by_threshold:
        # The errors of predicting a positive above each value. The opposite rule makes the rest.
        errors_above = negatives.sum() + np.cumsum(positives_by_value - negatives_by_value)
        errors_below = positives.sum() + negatives.sum() - errors_above
        errors = min(errors_above.min(), errors_below.min())
    else:
        errors = np.minimum(positives_by_value, negatives_by_value).sum()
    return float(errors / errors_by_guessing)


def _given_by(attribute: ProtectedValues, matrix: Matrix) -> Iterator[int]:
    for codes in attribute.codings:
        yield from _functions_of(codes, matrix)
    recorded = attribute.groups.is_not_null().to_numpy()
    if 0.5 < recorded.mean() < 1:  # A copy may have the attribute's gaps filled in.
        yield from _functions_of(_codes(attribute.groups.drop_nulls()), matrix[recorded])
    profile = Profile.of(attribute.original)
    if len(profile.distinct) > FEW_VALUES and profile.is_numeric:
        numbers = profile.values.cast(pl.Float64, strict=False).to_numpy()
        yield from _monotone_in(numbers, matrix)


def _given_together(
    attributes: Sequence[ProtectedValues], matrix: Matrix
) -> Iterator[tuple[int, list[str]]]:
    """Columns that several attributes give between them, as two one-hot columns give a third."""
    if len(attributes) < 2:
        return
    codings = [(attribute.name, codes) for attribute in attributes for codes in attribute.codings]
    # Those with the fewest values come first, so that a fine one cannot hide what the rest give.
    codings.sort(key=lambda coding: coding[1].max())
    crossed = codings[0][1]
    for count in range(2, len(codings) + 1):
        crossed = _crossed([crossed, codings[count - 1][1]])
        if _proves_nothing(crossed):
            return
        for position in _functions_of(crossed, matrix):
            yield position, _fewest_sources(codings[:count], matrix[:, [position]])


def _spelling_out(is_member: Mask, matrix: Matrix, suspects: Positions) -> list[int]:
    """A few columns on which all members agree, and nearly everybody else differs from them."""
    members = np.flatnonzero(is_member)
    for rows in (members[:_ROWS_AT_ONCE], members):
        if suspects.size:
            suspects = _constant_within(np.zeros(len(rows), np.intp), matrix[rows], suspects)
    if not suspects.size:
        return []
    outsiders = np.flatnonzero(~is_member)
    example = dense(matrix[members[:1]])[0]
    suspects = _most_telling(
        matrix[outsiders[:: len(outsiders) // _OPENING_ROWS + 1]], suspects, example
    )
    differs = ~_same(dense(matrix[:, suspects])[outsiders], example[suspects])
    allowed = _MOST_LOOKALIKES * min(len(members), len(outsiders))
    # Greedy set cover: take the column that tells most of the remaining outsiders from members.
    chosen: list[int] = []
    while suspects.size and len(chosen) < _MOST_SPELLING_COLUMNS:
        best = differs.sum(axis=0).argmax()
        chosen.append(int(suspects[best]))
        differs = differs[~differs[:, best]]
        if len(differs) <= allowed:
            return chosen
    return []


def _most_telling(sample: Matrix, suspects: Positions, example: Floats) -> Positions:
    """The suspects of few values in which most rows of a sample differ from the example."""
    differing = np.zeros(len(suspects), np.intp)
    for start in range(0, len(suspects), _COLUMNS_AT_ONCE):
        columns = suspects[start : start + _COLUMNS_AT_ONCE]
        same = _same(dense(sample[:, columns]), example[columns])
        differing[start : start + len(columns)] = (~same).sum(axis=0)
    best = suspects[np.argsort(-differing, kind="stable")[:_MOST_CANDIDATES]]
    distinct = np.array([len(np.unique(column)) for column in dense(sample[:, best]).T])
    return best[distinct <= FEW_VALUES]  # An amount that only one group lacks is still an amount.


def _fewest_sources(codings: list[tuple[str, Positions]], column: Matrix) -> list[str]:
    """The names of the attributes that are needed to give a column that all of them give."""
    needed = codings
    for coding in codings:
        others = [other for other in needed if other is not coding]
        if len(others) > 1 and _functions_of(_crossed([codes for _, codes in others]), column):
            needed = others
    return list(dict.fromkeys(name for name, _ in needed))


def _functions_of(codes: Positions, matrix: Matrix) -> list[int]:
    """The columns that differ between the groups in `codes`, but never within one."""
    if _proves_nothing(codes):
        return []
    _, first_rows, sizes = np.unique(codes, return_index=True, return_counts=True)
    examples = dense(matrix[first_rows[sizes > 1]])  # A row alone in its group proves nothing.
    differs_between = ~_same(examples, examples[0]).all(axis=0)
    return list(_constant_within(codes, matrix, np.flatnonzero(differs_between)).tolist())


def _proves_nothing(codes: Positions) -> bool:
    """With a row or so in each group, any column would be constant within each."""
    return bool(2 * (codes.max() + 1) > len(codes))


def _constant_within(codes: Positions, matrix: Matrix, suspects: Positions) -> Positions:
    """Those of the `suspects` in which every row equals the first row of its group."""
    first_rows = np.unique(codes, return_index=True)[1]
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        if not suspects.size:
            break
        rows = slice(start, start + _ROWS_AT_ONCE)
        found = dense(matrix[rows][:, suspects])
        expected = dense(matrix[first_rows[codes[rows]]][:, suspects])
        suspects = suspects[_same(found, expected).all(axis=0)]
    return suspects


def _monotone_in(numbers: Floats, matrix: Matrix) -> list[int]:
    """The columns of many values that only rise with the numbers, or only fall."""
    ascending = np.argsort(numbers)[: np.isfinite(numbers).sum()]
    if len(ascending) <= FEW_VALUES:
        return []
    spaced_sample = ascending[:: len(ascending) // _ROWS_AT_ONCE + 1]
    suspects = np.arange(matrix.shape[1])
    for rows in (spaced_sample, ascending):
        steps = np.diff(dense(matrix[rows][:, suspects]), axis=0)
        rises = (steps > 0).sum(axis=0)
        falls = (steps < 0).sum(axis=0)
        is_monotone = (rises == 0) | (falls == 0)
        suspects = suspects[is_monotone & (rises + falls > FEW_VALUES)]
    return list(suspects.tolist())


def _codes(values: pl.Series) -> Positions:
    """Number the distinct values from 0, with gaps as one of them."""
    ranks = values.to_physical().rank("dense").fill_null(0).to_numpy().astype(np.intp)
    return np.asarray(ranks - ranks.min())


def _crossed(codings: list[Positions]) -> Positions:
    """Number the combinations that occur."""
    crossed = codings[0]
    for codes in codings[1:]:
        crossed = np.unique(crossed * (codes.max() + 1) + codes, return_inverse=True)[1]
    return crossed


def _same(left: Floats, right: Floats) -> Mask:
    return np.asarray((left == right) | (np.isnan(left) & np.isnan(right)))
