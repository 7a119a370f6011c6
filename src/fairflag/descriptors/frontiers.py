"""The whole frontier of a table."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fairflag.cells import Cells
from fairflag.descriptors.chance import chance_band, on_shuffles, sketch_frontier
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.frontier import Frontier, FrontierPoint
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.tracing import trace_frontier
from fairflag.settings.declaring import takes
from fairflag.settings.descriptors import FrontierSettings
from fairflag.tabulation.procedure import cells_of

# A result states these settings even at their defaults.
_RECORDED_OF_FRONTIER = ("cross", "binary", "chance", "seed", "budget")


@takes(FrontierSettings)
def frontier(data: Any, settings: FrontierSettings) -> Frontier:
    """Find the least α at every β, with a descriptor for each point.

    The frontier answers every question of whether a descriptor exists at once.

    Parameters
    ----------
    data
        A path, any data frame, or `Cells`.
    settings

    Examples
    --------
    >>> import polars as pl
    >>> people = pl.DataFrame({"job": list("aaabbbccc"), "alert": [1, 1, 0, 1, 0, 0, 0, 0, 0]})
    >>> for point in frontier(people, protected=["job"], flag="alert").points:
    ...     print(point.beta, point.alpha, point.descriptor)
    0 3 job is a or b
    1 1 job is a
    3 0 nobody
    """
    return frontier_of_cells(cells_of(data, settings), settings)


def frontier_of_cells(cells: Cells, settings: FrontierSettings) -> Frontier:
    """`frontier`, once the table has been read."""
    problem = Problem(cells, settings.cross, settings.binary)
    staircase, complete = trace_frontier(
        problem.terms, problem.flagged, problem.unflagged, settings.budget
    )
    shuffled = []
    if settings.chance:
        shuffled = on_shuffles(problem, settings.seed, partial(sketch_frontier, problem))
    options = {name: getattr(settings, name) for name in _RECORDED_OF_FRONTIER}
    options |= settings.recorded_hiding()
    return as_frontier(problem, staircase, complete, shuffled, options)


def as_frontier(
    problem: Problem,
    staircase: Staircase,
    complete: bool,
    shuffled: Sequence[Staircase],
    options: Mapping[str, Any],
) -> Frontier:
    """Name the descriptor of each point, and set it beside the `shuffled` frontiers, if any."""
    band = None
    beyond_chance: Sequence[bool | None] = [None] * len(staircase)
    if shuffled:
        own_sketch = sketch_frontier(problem, problem.flagged, problem.unflagged)
        band, beyond_chance = chance_band(problem, staircase, own_sketch, shuffled)
    betas = staircase.cost.tolist()
    alphas = (problem.all_unflagged - staircase.gain).tolist()
    descriptors = map(problem.descriptor, staircase.chosen)
    points = tuple(map(FrontierPoint, betas, alphas, descriptors, beyond_chance))
    return Frontier(problem.cells, options, points, complete, band)
