"""Fairness on the held-out rows, over the groups that are large enough to count."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.special import bdtrc

from fairflag.arrays import Mask
from fairflag.detectors.preprocessing.groups import FEWEST_FLAGS_TO_COUNT
from fairflag.metrics import FairnessEstimate, Groups, estimate_fairness
from fairflag.metrics.parity import PERMUTATIONS

# A group that is due few flags often gets none by chance, which would make every Fairness 0. Such
# groups are set aside, while they hold at most this share of the rows between them.
MOST_SET_ASIDE = 0.1
# But one counts if chance would give it so many flags with less than this probability.
SURPRISING = 0.01


@dataclass(frozen=True, eq=False)
class Evenness:
    """Measures any flags on these `attributes`, of which about a `share` are flagged."""

    attributes: list[Groups]
    share: float
    confidence: float
    seed: int
    min_group: int = 1

    @cached_property
    def divisions(self) -> list[Groups]:
        """Each attribute and, if there are several, their crossing."""
        if len(self.attributes) == 1:
            return self.attributes
        return [*self.attributes, reduce(Groups.cross, self.attributes)]

    def fairness(self, flags: Mask) -> float:
        """Fairness on the worst attribute."""
        if flags.all() or not flags.any():
            return math.nan
        return float(self.lowest(flags, lambda groups: groups.count(flags)))

    def estimates(self, flags: Mask) -> dict[str, FairnessEstimate]:
        """Fairness with its range, for each of the `divisions` by name."""
        found = {}
        for groups in self.divisions:
            rows = self.counted(flags, groups)[groups.codes]
            found[groups.name] = estimate_fairness(
                flags[rows], groups.take(rows), confidence=self.confidence, seed=self.seed
            )
        return found

    def worst(self, flags: Mask, estimates: list[FairnessEstimate]) -> FairnessEstimate:
        """One estimate from the attributes' own. Any may be the worst in truth, and by chance."""
        known = [found for found in estimates if not math.isnan(found.value)]
        if len(known) < 2:
            return known[0] if known else estimates[0]
        rng = np.random.default_rng(self.seed)

        def permuted(groups: Groups) -> Any:
            return rng.multivariate_hypergeometric(groups.sizes, flags.sum(), PERMUTATIONS)

        return FairnessEstimate(
            value=min(found.value for found in known),
            low=min(found.low for found in known),
            high=min(found.high for found in known),
            ceiling=float(self.lowest(flags, permuted).mean()),
        )

    def lowest(self, flags: Mask, count: Callable[[Groups], Any]) -> Any:
        """The worst attribute's Fairness, for each row of what `count` gives for its groups.

        The `flags` only decide which groups count.
        """
        lowest: Any = np.nan
        for groups in self.attributes:
            is_counted = self.counted(flags, groups)
            if is_counted.sum() > 1:
                rates = (count(groups) / groups.sizes)[..., is_counted]
                highest = np.maximum(rates.max(axis=-1), np.finfo(float).tiny)
                lowest = np.fmin(lowest, rates.min(axis=-1) / highest)
        return lowest

    def counted(self, flags: Mask, groups: Groups) -> Mask:
        """The groups that count. A small group's burden must not hide behind its size."""
        chance_of_as_many = bdtrc(groups.count(flags) - 1, groups.sizes, flags.mean())
        is_private = groups.sizes < self.min_group  # Fairness would give its rate away.
        is_burdened = (chance_of_as_many < SURPRISING) & ~is_private
        return np.asarray(~self._too_small(groups) | is_burdened)

    def notes(self) -> Iterator[str]:
        """Say who is too few to count towards Fairness."""
        for groups in self.divisions:
            small = self._too_small(groups)
            if small.any():
                yield (
                    f"Fairness leaves out {small.sum():,} of the {len(groups):,} groups by "
                    f"{groups.name} ({groups.sizes[small].sum():,} held-out rows), since each is "
                    f"due fewer than {FEWEST_FLAGS_TO_COUNT} flags. One that a method flags far "
                    f"more than its due does count, if it has {self.min_group:,} rows."
                )

    def _too_small(self, groups: Groups) -> Mask:
        """Small groups are set aside only while they hold few rows, and two others remain."""
        is_private = groups.sizes < self.min_group
        is_small = groups.sizes * self.share < FEWEST_FLAGS_TO_COUNT
        hold_few_rows = groups.sizes[is_small].sum() <= MOST_SET_ASIDE * len(groups.codes)
        if hold_few_rows and (~is_small).sum() > 1:
            return np.asarray(is_small | is_private)
        return np.asarray(is_private)
