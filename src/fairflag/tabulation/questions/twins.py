"""Find two values of a column that hold the same people, as two models' results do."""

from itertools import combinations

import numpy as np

from fairflag.arguments import MIN_GROUP
from fairflag.arrays import Floats

LEAST_IN_EQUAL_GROUPS = 0.8  # Of the people. Withheld counts can upset the size of a few groups.
ROUNDING_UNITS = (1, 3, 5, 10)  # Those that statistical offices use.
ROUND_BY_DESIGN = 25  # Sizes that are all multiples of this were chosen, and not counted.
BY_CHANCE = 1e-3  # A rarer coincidence is worth a question.


def find_twins(people: Floats) -> tuple[int, int] | None:
    """Two rows that agree too well to be different people. Each column is a group's size.

    >>> find_twins(np.array([[613.0, 587], [620, 579], [613, 587]]))
    (0, 2)
    >>> print(find_twins(np.array([[9000.0, 1000], [9000, 1000]])))
    None
    """
    pairs = list(combinations(np.flatnonzero(people.any(axis=1)).tolist(), 2))
    for first, second in pairs:
        if _chance_of_agreeing(people[first], people[second]) * len(pairs) < BY_CHANCE:
            return first, second
    return None


def _chance_of_agreeing(first: Floats, second: Floats) -> float:
    """How often two separate samples of one population would be equal wherever these are."""
    equal = first[first == second]
    if equal.sum() < LEAST_IN_EQUAL_GROUPS * max(first.sum(), second.sum()):
        return 1.0
    # A trial may give all of its groups one size by design, so each size is evidence only once.
    sizes = np.unique(equal[equal >= MIN_GROUP]).astype(np.int64)
    if len(sizes) < 2 or not (sizes % ROUND_BY_DESIGN).any():
        return 1.0
    # Two Poisson counts near n are equal with a chance of 1 / √(4πn), and more often once rounded.
    rounding = max(unit for unit in ROUNDING_UNITS if not (sizes % unit).any())
    chances = rounding / np.sqrt(4 * np.pi * sizes)
    return float(chances.clip(max=1).prod())
