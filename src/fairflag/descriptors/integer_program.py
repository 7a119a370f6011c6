"""The paper's integer programs, over cells instead of people."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairflag.arrays import Integers
from fairflag.descriptors.exclusions import Escapes
from fairflag.errors import InputError
from fairflag.search.cover.queries import BestCover, Query
from fairflag.search.cover.window import Goal
from fairflag.threads import core_count, stoppable

_WORK_IN_A_SECOND = 50_000_000  # CP-SAT counts its own work, in "deterministic seconds".
_FULL_PORTFOLIO = 8  # With fewer workers it drops its strongest bounds, and is slower on any cores.


class Program(NamedTuple):
    """Minimise ``costs @ variables`` over binary variables, with ``matrix @ variables <= most``."""

    names: list[str]
    costs: Integers
    matrix: sparse.csr_array
    most: Integers


def integer_program(query: Query, exclusions: Sequence[Escapes] = ()) -> Program:
    """Give each term an x, each cell with unflagged people a y, and each with flagged a z.

    y is at least every x that covers its cell, and z is at most their sum. These rows are tighter
    than the paper's big-M ones, and allow the same x. Each way out of an exclusion has a w, which
    is at least each of its x, and some w of each exclusion must be 0. The largest descriptor
    minimises minus its size, since MPS has no portable way to maximise.
    """
    ways = [sorted(way) for ways in exclusions for way in ways]
    owners = np.repeat(np.arange(len(exclusions)), [len(ways) for ways in exclusions])
    starts, members = query.terms.starts, query.terms.members
    shape = query.terms.cell_count, query.terms.total
    holds = sparse.csc_array((np.ones(len(members)), members, starts), shape).tocsr()
    in_way = sparse.lil_array((len(ways), shape[1]))
    for row, way in enumerate(ways):
        in_way[row, way] = 1
    y, z = query.unflagged > 0, query.flagged > 0
    (x_of_y, y_of_x), (x_of_w, w_of_x) = _each_pair(holds[y]), _each_pair(in_way)
    w_of_exclusion = sparse.eye_array(len(exclusions), format="csc")[:, owners]
    rows = [  # Blocks for x, y, z and w, and the most that each row may come to.
        ([x_of_y, -y_of_x, None, None], 0),
        ([-holds[z], None, sparse.eye_array(z.sum()), None], 0),
        ([None, query.unflagged[None, y], None, None], query.alpha),
        ([None, None, -query.flagged[None, z], None], query.beta - query.flagged.sum()),
        ([x_of_w, None, None, -w_of_x], 0),
        ([None, None, None, w_of_exclusion], np.bincount(owners) - 1),
    ]
    matrix = sparse.block_array([blocks for blocks, _ in rows], format="csr").astype(np.int64)
    heights = [next(b for b in blocks if b is not None).shape[0] for blocks, _ in rows]
    most = np.concatenate([np.full(n, row[1]) for n, row in zip(heights, rows, strict=True)])
    counts = {"x": shape[1], "y": y.sum(), "z": z.sum(), "w": len(ways)}
    names = [f"{letter}{number}" for letter in counts for number in range(counts[letter])]
    costs = np.zeros(len(names), dtype=np.int64)
    costs[: shape[1]] = {Goal.ANY: 0, Goal.MOST: -1}.get(query.goal, 1)
    return Program(names, costs, matrix, most)


def _each_pair(table: sparse.sparray) -> tuple[sparse.sparray, sparse.sparray]:
    """One row for each entry of a table: a 1 under its column, and a 1 under its row."""
    rows, columns = table.nonzero()
    height, width = table.shape
    by_column = sparse.eye_array(width, format="csr")[columns]
    return by_column, sparse.eye_array(height, format="csr")[rows]


def solve_with_cp_sat(program: Program, budget: int, parameters: str = "") -> BestCover:
    """Solve on all cores, with any further `parameters` of CP-SAT's own."""
    try:
        from ortools.linear_solver.python import model_builder
    except ImportError as error:
        raise InputError(
            '--solver ilp needs OR-Tools. Install it with: pip install "fairflag[ilp]"'
        ) from error
    builder: Any = model_builder  # Its type stubs are wrong.
    model, solver, count = builder.Model(), builder.Solver("sat"), len(program.names)
    variables = np.zeros(count), np.ones(count), program.costs.astype(float)
    rows = np.full(len(program.most), -np.inf), program.most.astype(float)
    matrix = sparse.csr_matrix(program.matrix, dtype=float)
    model.helper.fill_model_from_sparse_data(*variables, *rows, matrix)
    for index in range(count):
        model.helper.set_var_integrality(index, True)
    limit = f"max_deterministic_time:{budget / _WORK_IN_A_SECOND}"
    workers = max(core_count(), _FULL_PORTFOLIO)
    own = f"num_workers:{workers} {limit} catch_sigint_signal:false"
    solver.set_solver_specific_parameters(f"{own} {parameters}")
    outcome = stoppable(lambda: solver.solve(model), solver.stop_search)
    status = builder.SolveStatus
    if outcome not in (status.OPTIMAL, status.FEASIBLE):
        return BestCover(None, 0, outcome == status.INFEASIBLE)
    terms = [index for index, name in enumerate(program.names) if name[0] == "x"]
    chosen = np.array([solver.value(model.var_from_index(term)) > 0.5 for term in terms])
    return BestCover(chosen, abs(round(solver.best_objective_bound)), outcome == status.OPTIMAL)
