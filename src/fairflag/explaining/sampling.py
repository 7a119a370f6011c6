"""The rows of one gap, and the people who are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import ndtr, stdtrit

from fairflag.arrays import Floats, Integers, Mask, Positions
from fairflag.auditing.estimates import Estimate
from fairflag.explaining.fetching import (
    CLUSTER,
    CONTENT,
    FETCHED,
    HIT,
    MOST_IN_CLASS,
    OWN_SIDE,
    OWN_WEIGHT,
    class_key,
    class_sizes,
)
from fairflag.io.rows import PEOPLE


@dataclass(frozen=True, eq=False)
class People:
    """Those drawn for one gap, one to a row. Each stands for `weight` people."""

    features: pl.DataFrame
    member: Mask
    hit: Mask
    weight: Floats
    cluster: Integers | None = None

    def with_only(self, names: Sequence[str]) -> "People":
        """The same people, with these of their features."""
        return replace(self, features=pl.DataFrame(self.features[name] for name in names))

    def margin(self, influence: Floats, critical: float) -> float:
        """Half of the range of an estimate on which each person has this `influence`."""
        deviate = np.sqrt(2 * critical)
        independent = deviate * np.linalg.norm(influence)
        if self.cluster is None:
            return float(independent)
        # A cluster pulls the estimate towards itself, and so hides its own influence by as much as
        # its part in the estimate. Undoing that gives the jackknife (MacKinnon and White, 1985).
        parts = np.bincount(self.cluster, influence**2) / (influence @ influence or 1)
        if parts.max() >= 1:
            return np.inf
        sums = np.bincount(self.cluster, influence) / (1 - parts)
        clusters = 1 / (parts @ parts or 1)  # Kish's effective number.
        error = np.sqrt(sums @ sums * (1 - 1 / clusters))
        return float(max(-stdtrit(max(clusters - 1, 1), ndtr(-deviate)) * error, independent))


@dataclass(frozen=True, eq=False)
class Records:
    """The fetched rows of one gap's two sides.

    A row held `fetched_people`, and stands for `people` once any thinning is undone. Each of them
    has the sampling `weight`, whose mean is 1.
    """

    features: pl.DataFrame
    member: Mask
    hit: Mask
    people: Floats
    fetched_people: Floats
    weight: Floats
    cluster: Integers | None

    @classmethod
    def of(cls, features: pl.DataFrame, rows: pl.DataFrame, number: int) -> "Records":
        """Those of the gap with this `number`, with identical rows merged and put in order.

        So neither the order of the input's rows nor their format leaves a trace.
        """
        side = rows[class_key(number)].to_numpy() // 2
        compared = np.flatnonzero(side > 0)
        kinds = 2 * rows[CONTENT].to_numpy() + (side == OWN_SIDE)
        _, firsts, merged = np.unique(kinds[compared], return_index=True, return_inverse=True)
        examples = compared[firsts]

        def total(key: str) -> Floats:
            return np.bincount(merged, rows[key].to_numpy()[compared]).astype(np.float64)

        people = total(PEOPLE)
        weight = np.ones(len(examples))
        if OWN_WEIGHT in rows and len(examples):
            weight = rows[OWN_WEIGHT].to_numpy()[examples]
            weight = weight / np.average(weight, weights=people)
        cluster = None
        if CLUSTER in rows:
            cluster = np.unique(rows[CLUSTER].to_numpy()[examples], return_inverse=True)[1]
        return cls(
            features=pl.DataFrame(column[examples] for column in features),
            member=side[examples] == OWN_SIDE,
            hit=rows[HIT].to_numpy()[examples] == 1,
            people=people,
            fetched_people=total(FETCHED),
            weight=weight,
            cluster=cluster,
        )

    @property
    def are_independent_people(self) -> bool:
        """Whether they are everyone, each counting once."""
        is_whole = np.array_equal(self.people, self.fetched_people)
        return is_whole and self.cluster is None and not np.ptp(self.weight)

    def with_only(self, names: Sequence[str]) -> "Records":
        """The same rows, with these of their features."""
        return replace(self, features=pl.DataFrame(self.features[name] for name in names))

    def draw(self, gap: Estimate, rng: np.random.Generator) -> People:
        """Everyone in each class, or as many as a class may have."""
        classes = 2 * self.member + self.hit
        sizes = np.array(class_sizes(gap))
        counts = np.minimum(sizes, MOST_IN_CLASS)
        samples = [
            systematic_sample(self.people * (classes == own_class), count, rng)
            for own_class, count in enumerate(counts)
        ]
        drawn = np.concatenate(samples)
        return People(
            features=pl.DataFrame(column[drawn] for column in self.features),
            member=self.member[drawn],
            hit=self.hit[drawn],
            weight=np.repeat(sizes / counts.clip(1), counts) * self.weight[drawn],
            cluster=None if self.cluster is None else self.cluster[drawn],
        )


def systematic_sample(weights: Floats, count: int, rng: np.random.Generator) -> Positions:
    """Draw positions in proportion to `weights`, at even steps from a random start.

    >>> systematic_sample(np.array([1.0, 0, 3]), 4, np.random.default_rng(0)).tolist()
    [0, 2, 2, 2]
    """
    ends = np.cumsum(weights)
    steps: Floats = (np.arange(count) + rng.random()) * (ends[-1] / max(count, 1))
    return np.searchsorted(ends, steps)
