"""Choose and name the ranges that a numeric attribute is cut into."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from fairflag.columns.numerals import Numbers
from fairflag.columns.quantiles import Distribution


def choose_cuts(distribution: Distribution, numbers: Numbers, ranges: int) -> list[float]:
    """Round cut points that make about this many ranges of about equal size."""
    step = distribution.total / ranges
    ranks = [round(step * (cut + side)) for cut in range(1, ranges) for side in (-0.1, 0.1)]
    values = distribution.values_at(ranks)
    cuts = set()
    for low, high in zip(values[::2], values[1::2], strict=True):
        if low == high:
            through = distribution.people_through(low)
            if low > numbers.low:
                cuts.add(numbers.typed(low))
            # A value that fills a range, such as no income, gets one of its own.
            if low > numbers.low and through - distribution.people_below(low) < step:
                continue
            [high] = distribution.values_at([through + 1])
        if low < high:
            cuts.add(_roundest(numbers.typed(low), numbers.typed(high)))
    return sorted(cuts)


def range_names(cuts: Sequence[float], whole: bool) -> list[str]:
    """Name the ranges. A cut point belongs to the range above it.

    >>> range_names([25, 45, 46], whole=True)
    ['under 25', '25 to 44', '45', '46 and over']
    >>> range_names([0.5, 2], whole=False)
    ['under 0.5', '0.5 to under 2', '2 and over']
    """
    whole = whole and all(float(cut).is_integer() for cut in cuts)

    def between(low: float, high: float) -> str:
        if not whole:
            return f"{shown(low)} to under {shown(high)}"
        return shown(low) if high - low == 1 else f"{shown(low)} to {shown(high - 1)}"

    middle = [between(low, high) for low, high in pairwise(cuts)]
    return [f"under {shown(cuts[0])}", *middle, f"{shown(cuts[-1])} and over"]


def shown(number: float) -> str:
    """A number in full, so that typing it back gives the same one."""
    return repr(float(number)).removesuffix(".0")


def _roundest(above: float, at_most: float) -> float:
    """The roundest number that is above the first and at most the second."""
    low, high = Decimal(repr(above)), Decimal(repr(at_most))
    power = Decimal(10) ** (max(abs(low), abs(high)).adjusted() + 1)
    while True:
        for step in (power, power / 2):
            if (cut := float(math.floor(high / step) * step)) > above:
                return cut
        power /= 10
