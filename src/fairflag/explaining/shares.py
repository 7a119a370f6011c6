"""Each column's part in the gap between two rates, as a Shapley value."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.isotonic import IsotonicRegression

from fairflag.arrays import Floats, Integers, Mask
from fairflag.explaining.encoding import EncodedColumns
from fairflag.explaining.projection import Projection
from fairflag.explaining.result import ColumnShare
from fairflag.explaining.sampling import People, systematic_sample
from fairflag.modelling.attribution import column_steps

PAIRS = 6_000
_LUCK_OF_PAIRS = 0.02  # With so many, their luck seldom moves a share by more than this.
_LEAST_BOOST = 1e-12  # Somebody must be drawn even if a model predicts no flags at all.


class RateGap(NamedTuple):
    """The group's rate and the other side's."""

    own: float
    other: float

    @classmethod
    def of(cls, people: People) -> "RateGap":
        own = np.average(people.hit, weights=people.weight * people.member)
        other = np.average(people.hit, weights=people.weight * ~people.member)
        return cls(float(own), float(other))

    @property
    def difference(self) -> float:
        return self.own - self.other

    def share_left_by(self, ratio: float) -> float:
        """The share of the difference that an adjusted ratio leaves to the group itself.

        It is the group's own Shapley value: the mean of what its members would lose without that
        ratio, and what the others would gain with it.

        >>> RateGap(0.4, 0.1).share_left_by(1), round(RateGap(0.4, 0.1).share_left_by(4), 9)
        (0.0, 1.0)
        """
        lost = self.own - self.own / ratio
        gained = self.other * ratio - self.other
        return (lost + gained) / 2 / self.difference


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


def influence_on_difference(people: People, values: Floats | Mask) -> Floats:
    """How far each person moves the members' mean of some values, less the others' mean."""
    influence = np.zeros(len(values))
    for side, sign in ((people.member, 1), (~people.member, -1)):
        shares = people.weight[side] / people.weight[side].sum()
        influence[side] = sign * shares * (values[side] - shares @ values[side])
    return influence


def share_margins(
    encoded: EncodedColumns, people: People, outcome: Floats | Mask, shares: Floats, critical: float
) -> Floats:
    """How far each share could be out, judged by its twin in a linear model of the `outcome`.

    There a column's part is the difference of its terms' means times their coefficients (Oaxaca and
    Blinder). Chance moves the means, the coefficients and the whole gap (Jann, 2008).
    """
    terms = encoded.terms()
    linear = Projection(terms, people.weight)
    coefficients = linear.coefficients(outcome)
    residuals = outcome - terms @ coefficients
    own = people.weight * people.member
    others = people.weight * ~people.member
    mean_differences = terms.T @ (own / own.sum() - others / others.sum())
    on_whole_gap = influence_on_difference(people, people.hit)
    whole_gap = RateGap.of(people).difference

    margins = []
    for share, owned in zip(shares, encoded.term_owners(), strict=False):
        on_means = influence_on_difference(people, terms @ (owned * coefficients))
        on_coefficients = linear.leverage_on(owned * mean_differences) * residuals
        influence = (on_means + on_coefficients - share * on_whole_gap) / whole_gap
        margins.append(people.margin(influence, critical))
    return np.hypot(margins, _LUCK_OF_PAIRS)


def agreeing_with(total: float, shares: Floats, margins: Floats) -> tuple[Floats, Floats]:
    """Shares that add up to `total`, and their margins, each widened by as much as it was moved.

    A surrogate shrinks what it is unsure of, so the large and the uncertain shares move most.
    """
    room = np.square(shares) + np.square(margins)
    moves = (total - shares.sum()) * room / room.sum()
    return shares + moves, np.hypot(margins, moves)


def described_shares(names: list[str], shares: Floats, margins: Floats) -> tuple[ColumnShare, ...]:
    """The largest first."""
    figures = np.column_stack([shares, shares - margins, shares + margins]).tolist()
    columns = [ColumnShare(name, *own) for name, own in zip(names, figures, strict=True)]
    return tuple(sorted(columns, key=lambda column: -column.share))
