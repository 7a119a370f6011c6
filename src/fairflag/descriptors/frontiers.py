"""The whole frontier of a table."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fairflag.descriptors import chance as shuffling
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.frontier import Frontier, FrontierPoint
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.tracing import trace_frontier
from fairflag.settings.declaring import takes
from fairflag.settings.descriptors import FrontierSettings
from fairflag.tabulation.procedure import cells_of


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
    cross, binary, chance = settings.cross, settings.binary, settings.chance
    seed, budget = settings.seed, settings.budget
    problem = Problem(cells_of(data, settings), cross, binary)
    staircase, complete = trace_frontier(problem.terms, problem.flagged, problem.unflagged, budget)
    sketch = partial(shuffling.sketch, problem)
    shuffled = shuffling.on_shuffles(problem, seed, sketch) if chance else []
    options = {"cross": cross, "binary": bool(binary), "chance": bool(chance), "seed": seed}
    return as_frontier(problem, staircase, complete, shuffled, {**options, "budget": budget})


def as_frontier(
    problem: Problem,
    staircase: Staircase,
    complete: bool,
    shuffled: Sequence[Staircase],
    options: Mapping[str, Any],
) -> Frontier:
    beta, alpha = staircase.cost, problem.all_unflagged - staircase.gain
    unshuffled = None, [None] * len(staircase)
    band, beyond = shuffling.chance_band(problem, staircase, shuffled) if shuffled else unshuffled
    descriptors = map(problem.descriptor, staircase.chosen)
    points = tuple(map(FrontierPoint, beta.tolist(), alpha.tolist(), descriptors, beyond))
    return Frontier(problem.cells, options, points, complete, band)
