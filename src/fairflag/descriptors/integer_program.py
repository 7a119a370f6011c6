"""The paper's integer programs, over cells instead of people, for CP-SAT or any other solver."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairflag.descriptors.exclusions import Escapes
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.terms import Descriptor
from fairflag.errors import InputError
from fairflag.output import PathLike, atomic_path
from fairflag.search.branching import ANY, MOST
from fairflag.search.querying import Answer, Query
from fairflag.search.runtime import core_count

try:
    from ortools.linear_solver.python import model_builder
except ImportError as error:
    raise InputError(
        '--solver ilp and --export need OR-Tools. Install it with: pip install "fairflag[ilp]"'
    ) from error

_WORK_IN_A_SECOND = 50_000_000  # CP-SAT counts its own work, in "deterministic seconds".


class IntegerProgram:
    """Binary variables: x for each term, y for each cell of unflagged, z for each of flagged.

    y is at least every x that covers its cell, and z is at most their sum. These are tighter than
    the paper's big-M rows, and allow the same x. Each way out of an exclusion has a w, which is at
    least each of its x, and some w of each exclusion must be 0.
    """

    def __init__(self, problem: Problem, query: Query, exclusions: Sequence[Escapes]) -> None:
        self._problem, self._query = problem, query
        self._model = _model(*_constraints(query, exclusions), query.goal)

    def solve(self, budget: int, parameters: str = "") -> Answer:
        """Solve with CP-SAT on all cores, and any further `parameters` of its own."""
        solver, status = model_builder.Solver("sat"), model_builder.SolveStatus
        solver.set_solver_specific_parameters(
            f"num_workers:{core_count()} max_deterministic_time:{budget / _WORK_IN_A_SECOND} "
            + parameters
        )
        outcome = solver.solve(self._model)
        if outcome not in (status.OPTIMAL, status.FEASIBLE):
            return Answer(None, 0, outcome == status.INFEASIBLE)
        terms = map(self._model.var_from_index, range(self._query.terms.total))
        chosen = np.array([solver.value(term) > 0.5 for term in terms])
        return Answer(chosen, round(solver.best_objective_bound), outcome == status.OPTIMAL)

    def export(self, path: PathLike) -> None:
        """Write an LP or MPS file, by the name's ending, with comments that name the terms."""
        writers = {
            ".lp": ("\\", self._model.export_to_lp_string),
            ".mps": ("*", self._model.export_to_mps_string),
        }
        if Path(path).suffix.lower() not in writers:
            raise InputError(f"--export must name an .lp or .mps file. Got {path}.")
        mark, write = writers[Path(path).suffix.lower()]
        terms = (self._problem.name(term) for term in range(self._query.terms.total))
        key = "".join(f"{mark} x{at}: {Descriptor((term,))}\n" for at, term in enumerate(terms))
        with atomic_path(path, [self._problem.cells.reading.source]) as scratch:
            scratch.write_text(key + write(), encoding="utf-8")


def _constraints(
    query: Query, exclusions: Sequence[Escapes]
) -> tuple[list[str], sparse.sparray, NDArray[np.float64]]:
    """The names of the variables, and the rows of ``matrix @ variables <= most``."""
    ways = [sorted(way) for ways in exclusions for way in ways]
    owners = np.repeat(np.arange(len(exclusions)), [len(ways) for ways in exclusions])
    starts, members, cell_count = query.terms
    shape = cell_count, query.terms.total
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
    matrix = sparse.block_array([blocks for blocks, _ in rows], format="csr", dtype=float)
    heights = [next(b for b in blocks if b is not None).shape[0] for blocks, _ in rows]
    most = np.concatenate([np.full(n, row[1]) for n, row in zip(heights, rows, strict=True)])
    counts = {"x": shape[1], "y": y.sum(), "z": z.sum(), "w": len(ways)}
    names = [f"{letter}{number}" for letter in counts for number in range(counts[letter])]
    return names, matrix, most.astype(float)


def _model(names: list[str], matrix: sparse.sparray, most: NDArray[np.float64], goal: int) -> Any:
    model: Any = model_builder.Model()  # type: ignore[no-untyped-call]
    counted = np.array([name[0] == "x" and goal != ANY for name in names], dtype=float)
    zeros, ones, no_least = np.zeros(len(names)), np.ones(len(names)), np.full(len(most), -np.inf)
    helper = model.helper
    helper.fill_model_from_sparse_data(
        zeros, ones, counted, no_least, most, sparse.csr_matrix(matrix)
    )
    helper.set_maximize(goal == MOST)
    for index, name in enumerate(names):
        helper.set_var_integrality(index, True)
        helper.set_var_name(index, name)
    return model


def _each_pair(table: sparse.sparray) -> tuple[sparse.sparray, sparse.sparray]:
    """One row for each entry of a table: a 1 under its column, and a 1 under its row."""
    rows, columns = table.nonzero()
    height, width = table.shape
    by_column = sparse.eye_array(width, format="csr")[columns]
    return by_column, sparse.eye_array(height, format="csr")[rows]
