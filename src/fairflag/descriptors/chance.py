"""What the same searches find when the flags are shuffled."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fairflag.arrays import Floats, Integers
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.descriptor import ChanceCount
from fairflag.descriptors.results.frontier import ChanceBand
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.queries import BestCover
from fairflag.search.cover.staircase import Staircase
from fairflag.search.groups.permutations import permute
from fairflag.search.rounds import Rounds
from fairflag.threads import on_all_cores

Outcome = TypeVar("Outcome")

SHUFFLES = 39  # With the data, 40 curves, of which the two most extreme make 5%.
_SKETCH_BUDGET = 12_000_000
_GRID_STEPS = 200


def on_shuffles(
    problem: Problem, seed: int, search: Callable[[Integers, Integers], Outcome]
) -> list[Outcome]:
    """Run ``search(flagged, unflagged)`` on each shuffle. Flags stay within their strata."""
    cells, rng = problem.cells, np.random.default_rng(seed)
    permuted = permute(cells.rows, cells.flagged, cells.strata, SHUFFLES, rng)
    jobs = list(permuted.by_cell(len(cells)).T.copy())
    return list(on_all_cores(lambda f: search(f, cells.rows - f), jobs, "Shuffling the flags"))


def count_found(answers: Sequence[BestCover]) -> ChanceCount:
    found = sum(answer.chosen is not None for answer in answers)
    unknown = sum(answer.chosen is None and not answer.finished for answer in answers)
    return ChanceCount(len(answers), found, unknown)


def sketch(problem: Problem, flagged: Integers, unflagged: Integers) -> Staircase:
    """The quick search that the data and every shuffle are compared by."""
    explorer = Explorer(problem.terms, flagged, unflagged)
    Rounds(_SKETCH_BUDGET, "Sketching the frontier").finish(explorer)
    return explorer.staircase


def chance_band(
    problem: Problem, shown: Staircase, shuffled: Sequence[Staircase]
) -> tuple[ChanceBand, list[bool]]:
    """A band that holds at all β at once, and whether each point that is shown lies below it.

    A curve is ranked by its point that dips deepest below the median of all the hulls. Hulls,
    because a step that falls a little early would count as a dip of its whole height. The data's
    own sketch takes part just as the shuffles do, which keeps its rank exact.
    """
    grid = np.unique(np.arange(_GRID_STEPS + 1) * problem.all_flagged // _GRID_STEPS)
    curves = [sketch(problem, problem.flagged, problem.unflagged), *shuffled]
    hulls = np.array([_hull_on(grid, curve) for curve in curves])
    median = np.median(hulls, axis=0)
    spread = np.median(abs(hulls - median), axis=0)
    spread += spread.mean() / 4 + 0.5  # The curves nearly meet at both ends.

    def dips(curve: Staircase, typical: Floats) -> Floats:
        excess = curve.gain - np.interp(curve.cost, grid, typical)
        return np.asarray(excess / np.interp(curve.cost, grid, spread))

    deepest = np.array([dips(curve, median).max() for curve in curves])
    critical = np.sort(deepest[1:])[-(len(curves) // 20)]
    p_value = float(np.mean(deepest >= deepest[0] - 1e-9))
    # The frontier shown was searched for longer, so the band moves by what that gained.
    gained = _hull_on(grid, shown) - hulls[0]
    own = dips(shown, median + gained)
    beyond = (p_value <= 0.05) & ((own > critical) | (own == own.max()))
    gains = np.array([median + critical * spread, median, hulls[1:].min(axis=0)]) + gained
    alphas = np.clip(np.round(problem.all_unflagged - gains), 0, problem.all_unflagged).astype(int)
    edges = np.maximum.accumulate(alphas[:, ::-1], axis=1)[:, ::-1]  # No frontier rises.
    band = ChanceBand(len(shuffled), p_value, tuple(grid.tolist()), *map(tuple, edges.tolist()))
    return band, list(beyond.tolist())


def _hull_on(grid: Integers, curve: Staircase) -> Floats:
    cost, gain = curve.hull()
    if cost[0] > 0:  # Binary columns may leave some of the flagged beyond any descriptor.
        cost, gain = np.append(0, cost), np.append(0, gain)
    return np.asarray(np.interp(grid, cost, gain))
