"""Choose and name the ranges that a numeric attribute is cut into."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from fairflag.columns.quantiles import Distribution

TAILS = (0.001, 0.01, 0.05)  # The shares of people at each end that a cut may set apart.
LEEWAY = 0.1  # To be round, a cut may miss its place by this share of its range.


class _Target(NamedTuple):
    """Where a cut should fall: the share of people `below` it, and the `size` of its range."""

    below: float
    size: float


def choose_cuts(distribution: Distribution, ranges: int) -> list[float]:
    """Round cut points that make about this many ranges of about equal size."""
    targets = [_Target(cut / ranges, 1 / ranges) for cut in range(1, ranges)]
    return _cuts_near(distribution, targets)


def tail_cuts(distribution: Distribution) -> list[float]:
    """Round cut points that set apart the extremes, at either end."""
    targets = [_Target(below, tail) for tail in TAILS for below in (tail, 1 - tail)]
    return _cuts_near(distribution, targets)


def cuts_below_top(distribution: Distribution, shares: Sequence[float]) -> list[float]:
    """Round cut points that have about these shares of people at or above them."""
    edges = [0, *sorted(shares), 1]
    targets = [
        _Target(1 - share, min(share - fewer, more - share))
        for fewer, share, more in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    return _cuts_near(distribution, targets)


def _cuts_near(distribution: Distribution, targets: Sequence[_Target]) -> list[float]:
    """The roundest number near each target. A tie at a target is kept whole."""
    total = distribution.total
    numbers = replace(distribution.numbers, sign=1)  # Numbers that were turned around stay so.
    ranks = [
        round(total * (target.below + target.size * side))
        for target in targets
        for side in (-LEEWAY, LEEWAY)
    ]
    values = distribution.values_at(ranks)
    cuts = set()
    for target, low, high in zip(targets, values[::2], values[1::2], strict=True):
        if low == high:
            through_tie = distribution.people_through(low)
            if low > numbers.low:
                cuts.add(numbers.typed(low))
                tied = through_tie - distribution.people_below(low)
                if tied < target.size * total:
                    continue
            # A value that fills a range, such as no income, gets one of its own.
            [high] = distribution.values_at([through_tie + 1])
        if low < high:
            cuts.add(_roundest(numbers.typed(low), numbers.typed(high)))
    return sorted(cuts)


def range_names(cuts: Sequence[float], whole: bool, years: bool = False) -> list[str]:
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
    if years:
        return [f"before {shown(cuts[0])}", *middle, f"{shown(cuts[-1])} and later"]
    return [f"under {shown(cuts[0])}", *middle, f"{shown(cuts[-1])} and over"]


def joined_range(first: str, last: str) -> str:
    """Name the range from the start of `first` to the end of `last`.

    >>> joined_range("under 25", "25 to 44"), joined_range("1990 to 1999", "2000 and later")
    ('up to 44', '1990 and later')
    """
    if first == last:
        return first
    low = first.split(" to ")[0]
    high = last.split(" to ")[-1]
    from_lowest = first.startswith(("under ", "before "))
    if " and " in last:
        return "any number" if from_lowest else f"{low} and {last.split()[-1]}"
    if from_lowest:
        return high if high.startswith("under ") else f"up to {high}"
    return f"{low} to {high}"


def shown(number: float) -> str:
    """A number in full, so that typing it back gives the same one."""
    return repr(float(number)).removesuffix(".0")


def _roundest(above: float, at_most: float) -> float:
    """The roundest number that is above the first and at most the second."""
    low = Decimal(repr(above))
    high = Decimal(repr(at_most))
    power = Decimal(10) ** (max(abs(low), abs(high)).adjusted() + 1)
    while True:
        for step in (power, power / 2):
            cut = float(math.floor(high / step) * step)
            if cut > above:
                return cut
        power /= 10
