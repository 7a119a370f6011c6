"""Each column's part in the gap between two rates, as a Shapley value."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.isotonic import IsotonicRegression

from fairflag.arrays import Floats, Integers, Mask
from fairflag.explaining.sampling import People, systematic_sample
from fairflag.modelling.attribution import column_steps

PAIRS = 6_000  # The luck of so many pairs moves a share by about one point in a hundred.
_LEAST_BOOST = 1e-12  # Somebody must be drawn even if a model predicts no flags at all.


def column_gaps(
    chances: Callable[[NDArray[Any]], Floats],
    table: NDArray[Any],
    member: Mask,
    weight: Floats,
    pairs: int,
    rng: np.random.Generator,
) -> Floats:
    """Each column's part in the gap between the two sides' mean `chances`."""
    predicted = chances(table)
    # Importance sampling: rare flags hang on few rows, so those are drawn more and weighted back.
    boost = predicted + np.average(predicted, weights=weight) + _LEAST_BOOST
    members = rng.permutation(systematic_sample(weight * boost * member, pairs, rng))
    others = rng.permutation(systematic_sample(weight * boost * ~member, pairs, rng))
    steps = column_steps(chances, table[members], table[others], int(rng.integers(2**32)))
    parts = np.average(steps, axis=0, weights=1 / (boost[members] * boost[others]))

    # The whole gap is known exactly, so the pairs' luck goes back to the columns that moved.
    own_rate = np.average(predicted, weights=weight * member)
    other_rate = np.average(predicted, weights=weight * ~member)
    luck = own_rate - other_rate - parts.sum()
    movement = np.abs(steps).mean(axis=0)
    return np.asarray(parts + luck * movement / (movement.sum() or 1))


def through_model(model: Any, people: People, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each person's chance of a hit at their score, and each column's part in the gap in that."""
    features = people.features

    def score(rows: Integers) -> Any:
        """Score people who take each column's value from the row that `rows` gives for it."""
        columns = (column[sources] for column, sources in zip(features, rows.T, strict=True))
        return model.outlier_score(pl.DataFrame(columns))

    def chances(rows: Integers) -> Floats:
        return np.asarray(link.predict(score(rows)))

    as_they_are = np.indices(features.shape)[0]
    link = IsotonicRegression(increasing="auto", out_of_bounds="clip")
    predicted = link.fit_transform(score(as_they_are), people.hit, sample_weight=people.weight)
    return predicted, column_gaps(chances, as_they_are, people.member, people.weight, PAIRS, rng)
