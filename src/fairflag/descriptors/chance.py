"""What the same searches find when the flags are shuffled."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fairflag.arrays import Floats, Integers
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.descriptor import ChanceCount
from fairflag.descriptors.results.frontier import ChanceBand
from fairflag.errors import InputError, mention
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.queries import BestCover
from fairflag.search.cover.staircase import Staircase
from fairflag.search.groups.permutations import permute
from fairflag.search.rounds import Rounds
from fairflag.threads import on_all_cores

Found = TypeVar("Found")

SHUFFLES = 39  # With the data, 40 curves, of which the two most extreme make 5%.
_BAND_ERROR_RATE = 0.05
_SKETCH_BUDGET = 12_000_000  # It takes some hundredths of a second.
_GRID_STEPS = 200  # Finer than a chart can show.
# The curves nearly meet at both ends, where a dip of one person would otherwise look vast. So each
# spread is raised by this share of the mean spread, and by half a person.
_SPREAD_FLOOR_SHARE = 0.25
_SPREAD_FLOOR_PEOPLE = 0.5
# Dips this close are one dip computed in two ways. Ties count against significance.
_TIED_DIPS = 1e-9


def on_shuffles(
    problem: Problem, seed: int, search: Callable[[Integers, Integers], Found]
) -> list[Found]:
    """Run ``search(flagged, unflagged)`` on each shuffle. Flags stay within their strata."""
    cells = problem.cells
    if cells.design.cluster is not None:  # Ordinary clustering would pass for a disparity.
        raise InputError(
            f"Descriptors cannot be set beside chance with {mention('cluster')}, since their "
            "shuffles take every row as independent. An audit without descriptors allows for it, "
            f"and a search with {mention('chance', False)} gives the counts alone."
        )
    batch = permute(cells.rows, cells.flagged, cells.strata, SHUFFLES, np.random.default_rng(seed))
    shuffles = list(batch.by_cell(len(cells)).T.copy())

    def search_shuffle(flagged: Integers) -> Found:
        return search(flagged, cells.rows - flagged)

    return list(on_all_cores(search_shuffle, shuffles, "Shuffling the flags"))


def count_found(answers: Sequence[BestCover]) -> ChanceCount:
    """Count the shuffles that have a descriptor, and those whose budget ran out first."""
    found = [answer for answer in answers if answer.chosen is not None]
    unknown = [answer for answer in answers if answer.chosen is None and not answer.finished]
    return ChanceCount(len(answers), len(found), len(unknown))


def sketch_frontier(problem: Problem, flagged: Integers, unflagged: Integers) -> Staircase:
    """The quick search that the data and every shuffle are compared by."""
    explorer = Explorer(problem.terms, flagged, unflagged)
    Rounds(_SKETCH_BUDGET, "Sketching the frontier").finish(explorer)
    return explorer.staircase


def chance_band(
    problem: Problem, shown: Staircase, own_sketch: Staircase, shuffled: Sequence[Staircase]
) -> tuple[ChanceBand, list[bool]]:
    """A band that holds at all β at once, and whether each point that is `shown` lies below it.

    This is a global envelope test. A curve is ranked by its point that dips deepest below the
    median of all the hulls, in α. Hulls, because a step that falls a little early would count as a
    dip of its whole height. The data's `own_sketch` takes part just as the shuffles do, which keeps
    its rank exact.
    """
    grid = np.unique(np.arange(_GRID_STEPS + 1) * problem.all_flagged // _GRID_STEPS)
    curves = [own_sketch, *shuffled]
    hulls = np.array([_hull_on(grid, curve) for curve in curves])
    median = np.median(hulls, axis=0)
    spread = np.median(abs(hulls - median), axis=0)
    spread += spread.mean() * _SPREAD_FLOOR_SHARE + _SPREAD_FLOOR_PEOPLE

    def dips(curve: Staircase, typical_gain: Floats) -> Floats:
        extra_gain = curve.gain - np.interp(curve.cost, grid, typical_gain)
        return np.asarray(extra_gain / np.interp(curve.cost, grid, spread))

    deepest = np.array([dips(curve, median).max() for curve in curves])
    p_value = float(np.mean(deepest >= deepest[0] - _TIED_DIPS))
    extreme_curves = round(_BAND_ERROR_RATE * len(curves))
    critical_dip = np.sort(deepest[1:])[-extreme_curves]

    # The frontier shown was searched for longer, so the band moves by what that gained.
    gained = _hull_on(grid, shown) - hulls[0]
    own_dips = dips(shown, median + gained)
    # Where the sketch is significant, the deepest point shown is marked even if it has moved.
    is_deep = (own_dips > critical_dip) | (own_dips == own_dips.max())
    beyond_chance = is_deep & (p_value <= _BAND_ERROR_RATE)

    def alphas(gain: Floats) -> tuple[int, ...]:
        alpha = np.round(problem.all_unflagged - (gain + gained))
        alpha = np.clip(alpha, 0, problem.all_unflagged).astype(int)
        never_rising = np.maximum.accumulate(alpha[::-1])[::-1]  # As a frontier is.
        return tuple(never_rising.tolist())

    band = ChanceBand(
        shuffles=len(shuffled),
        p_value=p_value,
        beta=tuple(grid.tolist()),
        low=alphas(median + critical_dip * spread),
        median=alphas(median),
        high=alphas(hulls[1:].min(axis=0)),
    )
    return band, list(beyond_chance.tolist())


def _hull_on(grid: Integers, curve: Staircase) -> Floats:
    cost, gain = curve.hull()
    if cost[0] > 0:  # Binary columns may leave some of the flagged beyond any descriptor.
        cost = np.append(0, cost)
        gain = np.append(0, gain)
    return np.asarray(np.interp(grid, cost, gain))
