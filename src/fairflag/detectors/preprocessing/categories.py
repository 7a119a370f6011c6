"""Give each category a column of its own, and guess the categories that are not known.

An encoded matrix has one column for each feature, in which a category is its scaled rarity. No two
values of a category share a rarity, so that number also serves as the value's code.
"""

from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Floats, Mask, Matrix, Positions

# A value has its own indicator if it holds this share of the rows. The rarer ones share one, since
# all that a model could learn of them is that they are rare.
_LEAST_SHARE = 0.005
# These bound the width of the matrix, for one feature and for all together.
_MOST_INDICATORS_EACH = 24
_MOST_INDICATORS = 500
# The guesses are learnt from so many rows, and only where the covariance is quick to invert.
_ROWS_FOR_GUESSES = 20_000
_WIDEST_FOR_GUESSES = 1_000
# A category's indicators add up to 1, so their covariance needs a ridge to have an inverse.
_RIDGE = 0.01


@dataclass
class CategoricalColumns:
    """The categorical columns of an encoded matrix.

    Attributes
    ----------
    columns
        Where they stand.
    levels
        For each, the codes that have an indicator, commonest first. The last one also stands for
        all that are rarer.
    means, weights
        A linear model of each indicator, from the columns of `one_hot` that belong to the other
        features. Without one, a value that is not known stays at the median of the codes.
    """

    columns: Positions
    levels: list[Floats]
    means: Floats | None = None
    weights: Floats | None = None

    def indicators(self, X: Floats) -> Floats:
        """A column of 0 and 1 for each level."""
        found = np.zeros((len(X), self._starts[-1]))
        rows = np.arange(len(X))
        for column, levels, start in zip(self.columns, self.levels, self._starts, strict=False):
            midpoints = (levels[:-1] + levels[1:]) / 2  # So that rounding moves no row.
            found[rows, start + np.searchsorted(midpoints, X[:, column])] = 1
        return found

    def one_hot(self, X: Floats) -> Floats:
        """The indicators, and then the columns that hold numbers."""
        return np.hstack([self.indicators(X), np.delete(X, self.columns, axis=1)])

    def fill(self, X: Floats, unknown: Mask) -> None:
        """Where a category is `unknown`, put in the value that the row's other columns suggest.

        A value that was renamed is thus often recovered, and a blank moves nobody to a rare value.
        """
        rows = np.flatnonzero(unknown.any(axis=1))
        if self.weights is None or self.means is None or not rows.size:
            return
        evidence = self._centred(X[rows], unknown[rows])
        chances = evidence @ self.weights + self.means[: self._starts[-1]]
        for at, block in enumerate(self._blocks):
            is_unknown = unknown[rows, at]
            likeliest = chances[is_unknown, block].argmax(axis=1)
            X[rows[is_unknown], self.columns[at]] = self.levels[at][likeliest]

    def learn_guesses(self, X: Floats, unknown: Mask) -> None:
        """Regress each category's indicators on all the other features."""
        spaced = slice(None, None, len(X) // _ROWS_FOR_GUESSES + 1)
        X = X[spaced]
        unknown = unknown[spaced]
        if X.shape[1] + self._starts[-1] > _WIDEST_FOR_GUESSES:
            return
        expanded = self.one_hot(X)
        self.means = expanded.mean(axis=0)
        for at, block in enumerate(self._blocks):
            if not unknown[:, at].all():
                self.means[block] = expanded[~unknown[:, at], block].mean(axis=0)
        centred = self._centred(X, unknown)
        spread = centred.std(axis=0)
        spread[spread == 0] = 1
        standardised = centred / spread
        correlations = standardised.T @ standardised / len(X)
        precision = np.linalg.inv(correlations + _RIDGE * np.eye(len(spread)))
        self.weights = np.zeros((len(spread), self._starts[-1]))
        for block in self._blocks:
            # With P the inverse covariance, a block b has the mean −P_bb⁻¹ P_bo x_o given the rest.
            slopes = -np.linalg.solve(precision[block, block], precision[block])
            slopes[:, block] = 0
            self.weights[:, block] = slopes.T * spread[block] / spread[:, None]

    @property
    def _starts(self) -> Positions:
        """Where each category's indicators begin, and where the last one's end."""
        return np.cumsum([0, *map(len, self.levels)])

    @property
    def _blocks(self) -> list[slice]:
        starts = self._starts
        return [slice(starts[at], starts[at + 1]) for at in range(len(self.levels))]

    def _centred(self, X: Floats, unknown: Mask) -> Floats:
        """`one_hot` less its means. An unknown category is 0, and so counts for nothing."""
        assert self.means is not None
        centred = self.one_hot(X) - self.means
        for at, block in enumerate(self._blocks):
            centred[unknown[:, at], block] = 0
        return centred


def fit_categories(X: Matrix, columns: Positions, unknown: Mask) -> CategoricalColumns:
    """Find the levels of the categorical `columns` of a scaled matrix, and learn to guess them."""
    most = int(np.clip(_MOST_INDICATORS // len(columns), 2, _MOST_INDICATORS_EACH))
    levels = []
    for at, column in enumerate(columns):
        known = X[~unknown[:, at], column]
        codes, counts = np.unique(known if known.size else X[:1, column], return_counts=True)
        common = int((counts >= _LEAST_SHARE * len(X)).sum())
        levels.append(codes[: min(common + 1, most)])
    categories = CategoricalColumns(columns, levels)
    categories.learn_guesses(X, unknown)
    return categories
