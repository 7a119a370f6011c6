"""What the same searches find when the flags are shuffled."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.descriptor import ChanceCount
from fairflag.descriptors.results.frontier import ChanceBand
from fairflag.search.dealing import deal
from fairflag.search.querying import Answer
from fairflag.search.runtime import on_all_cores
from fairflag.search.staircase import Staircase
from fairflag.search.tracing import sketch_frontier
from fairflag.search.trie import Integers

Outcome = TypeVar("Outcome")

SHUFFLES = 39  # With the data, 40 curves, of which the two most extreme make 5%.
_SKETCH_BUDGET = 12_000_000
_GRID_STEPS = 200


def on_shuffles(
    problem: Problem, seed: int, search: Callable[[Integers, Integers], Outcome]
) -> list[Outcome]:
    """Run ``search(flagged, unflagged)`` on each shuffle. Flags stay within their strata."""
    cells = problem.cells
    deals = deal(cells.rows, cells.flagged, cells.strata, SHUFFLES, np.random.default_rng(seed))
    jobs = [np.ascontiguousarray(flagged, dtype=np.int64) for flagged in deals]
    return list(on_all_cores(lambda f: search(f, cells.rows - f), jobs, "Shuffling the flags"))


def count_found(answers: Sequence[Answer]) -> ChanceCount:
    found = sum(answer.chosen is not None for answer in answers)
    unknown = sum(answer.chosen is None and not answer.finished for answer in answers)
    return ChanceCount(len(answers), found, unknown)


def sketch(problem: Problem, flagged: Integers, unflagged: Integers) -> Staircase:
    """The quick search that the data and every shuffle are compared by."""
    return sketch_frontier(problem.layout, flagged, unflagged, _SKETCH_BUDGET)


def alphas_on_grid(problem: Problem, staircase: Staircase) -> Integers:
    """The least α at each β of the band. Where there is none, it is one more than can be."""
    return problem.all_unflagged - staircase.gain_at(_grid(problem))


def chance_band(problem: Problem, shown: Staircase, shuffled: Sequence[Integers]) -> ChanceBand:
    """A band that holds at all β at once, from each curve's deepest dip below the median.

    The data's own sketch takes part in the median and the spread just as the shuffles do, which
    keeps the rank of its dip exact.
    """
    own = alphas_on_grid(problem, sketch(problem, problem.flagged, problem.unflagged))
    curves = np.array([own, *shuffled])
    median = np.median(curves, axis=0)
    spread = np.median(abs(curves - median), axis=0)
    spread += spread.mean() / 4 + 0.5  # The curves nearly meet at both ends.
    dips = ((median - curves) / spread).max(axis=1)
    critical = np.sort(dips[1:])[-(len(curves) // 20)]
    low = np.ceil(median - critical * spread - 1e-7)
    # The frontier shown was searched for longer. Lower the band by what that gained, so that the
    # longer search cannot take the data below it.
    gained = own - alphas_on_grid(problem, shown)
    edges = np.array([low, median, curves[1:].max(axis=0)]) - gained
    # No frontier rises, so one that is under some later stretch of the band does dip below it.
    edges = np.maximum.accumulate(edges[:, ::-1], axis=1)[:, ::-1]
    edges = np.clip(edges, 0, problem.all_unflagged).astype(int)
    p_value = float(np.mean(dips >= dips[0] - 1e-12))
    grid = tuple(_grid(problem).tolist())
    return ChanceBand(len(shuffled), p_value, grid, *map(tuple, edges.tolist()))


def beyond_chance(band: ChanceBand, beta: Integers, alpha: Integers) -> list[bool]:
    """Whether each point lies below the band, at the next β of its grid."""
    return list((alpha < np.array(band.low)[np.searchsorted(band.beta, beta)]).tolist())


def _grid(problem: Problem) -> Integers:
    return np.unique(np.arange(_GRID_STEPS + 1) * problem.all_flagged // _GRID_STEPS)
