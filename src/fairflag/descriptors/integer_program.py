"""The paper's integer programs, over cells instead of people."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fairflag.arrays import Integers
from fairflag.descriptors.exclusions import Escapes
from fairflag.errors import InputError, mention
from fairflag.search.cover.queries import BestCover, Query
from fairflag.search.cover.window import Goal
from fairflag.threads import stoppable

_WORK_IN_A_SECOND = 50_000_000  # CP-SAT counts its own work, in "deterministic seconds".
# Several workers race, and so return another of the best descriptors on a rerun. One does not. It
# is given the full linear relaxation, from which the strongest bounds come.
_REPEATABLE_SEARCH = "num_workers:1 linearization_level:2"
# The largest descriptor minimises minus its size, since MPS has no portable way to maximise.
_COST_OF_A_TERM = {Goal.FEWEST: 1, Goal.MOST: -1, Goal.ANY: 0}


class Program(NamedTuple):
    """Minimise ``costs @ variables`` over binary variables, with ``matrix @ variables <= most``."""

    names: list[str]
    costs: Integers
    matrix: sparse.csr_array
    most: Integers


class _Constraints(NamedTuple):
    """Rows of a program: the most that each may come to, and a block for each kind of variable."""

    most: ArrayLike
    x: Any = None
    y: Any = None
    z: Any = None
    w: Any = None

    @property
    def blocks(self) -> list[Any]:
        return [self.x, self.y, self.z, self.w]

    @property
    def most_by_row(self) -> Integers:
        height = next(block.shape[0] for block in self.blocks if block is not None)
        return np.full(height, self.most)


def integer_program(query: Query, exclusions: Sequence[Escapes] = ()) -> Program:
    """Give each term an x, each cell with unflagged people a y, and each with flagged a z.

    Each escape from an exclusion has a w. The rows for y and z are tighter than the paper's big-M
    ones, and allow the same x.
    """
    terms = query.terms
    entries = (np.ones(len(terms.members)), terms.members, terms.starts)
    covers = sparse.csc_array(entries, shape=(terms.cell_count, terms.total)).tocsr()
    has_unflagged = query.unflagged > 0
    has_flagged = query.flagged > 0

    all_escapes = [sorted(escape) for ways in exclusions for escape in ways]
    bans = sparse.lil_array((len(all_escapes), terms.total))
    for row, escape in enumerate(all_escapes):
        bans[row, escape] = 1
    exclusion_of = np.repeat(np.arange(len(exclusions)), [len(ways) for ways in exclusions])
    escapes_of = sparse.eye_array(len(exclusions), format="csc")[:, exclusion_of]

    covered_cell, covering_term = _one_row_per_entry(covers[has_unflagged])
    banning_escape, banned_term = _one_row_per_entry(bans)
    constraints = [
        # A cell's y is at least each x that covers it, and its z is at most their sum.
        _Constraints(0, x=covering_term, y=-covered_cell),
        _Constraints(0, x=-covers[has_flagged], z=sparse.eye_array(has_flagged.sum())),
        # At most α unflagged are covered, and all but β flagged.
        _Constraints(query.alpha, y=query.unflagged[None, has_unflagged]),
        _Constraints(query.beta - query.flagged.sum(), z=-query.flagged[None, has_flagged]),
        # An escape's w is at least each x that it bans, and some w of each exclusion is 0.
        _Constraints(0, x=banned_term, w=-banning_escape),
        _Constraints(np.bincount(exclusion_of) - 1, w=escapes_of),
    ]
    matrix = sparse.block_array([rows.blocks for rows in constraints], format="csr")
    most = np.concatenate([rows.most_by_row for rows in constraints])

    counts = {
        "x": terms.total,
        "y": has_unflagged.sum(),
        "z": has_flagged.sum(),
        "w": len(all_escapes),
    }
    names = [f"{letter}{number}" for letter, count in counts.items() for number in range(count)]
    costs = np.zeros(len(names), dtype=np.int64)
    costs[: terms.total] = _COST_OF_A_TERM[query.goal]
    return Program(names, costs, matrix.astype(np.int64), most)


def _one_row_per_entry(table: sparse.sparray) -> tuple[sparse.sparray, sparse.sparray]:
    """Two blocks with a row for each entry of a table: a 1 under its row, and under its column."""
    rows, columns = table.nonzero()
    height, width = table.shape
    by_row = sparse.eye_array(height, format="csr")[rows]
    by_column = sparse.eye_array(width, format="csr")[columns]
    return by_row, by_column


def solve_with_cp_sat(
    program: Program, budget: int, parameters: str = _REPEATABLE_SEARCH
) -> BestCover:
    """Solve within the budget. `parameters` are CP-SAT's own, and say how it searches."""
    try:
        from ortools.linear_solver.python import model_builder
    except ImportError as error:
        raise InputError(
            f"{mention('solver', 'ilp')} needs OR-Tools. "
            'Install it with: pip install "fairflag[ilp]"'
        ) from error
    builder: Any = model_builder  # Its type stubs are wrong.

    model = builder.Model()
    variable_count = len(program.names)
    model.helper.fill_model_from_sparse_data(
        np.zeros(variable_count),  # Each variable's least and most, and its cost.
        np.ones(variable_count),
        program.costs.astype(float),
        np.full(len(program.most), -np.inf),  # Each row's least and most.
        program.most.astype(float),
        sparse.csr_matrix(program.matrix, dtype=float),
    )
    for index in range(variable_count):
        model.helper.set_var_integrality(index, True)

    solver = builder.Solver("sat")
    limit = f"max_deterministic_time:{budget / _WORK_IN_A_SECOND}"
    solver.set_solver_specific_parameters(f"{limit} catch_sigint_signal:false {parameters}")
    outcome = stoppable(lambda: solver.solve(model), solver.stop_search)
    status = builder.SolveStatus
    if outcome not in (status.OPTIMAL, status.FEASIBLE):
        return BestCover(None, bound=0, finished=outcome == status.INFEASIBLE)

    terms = [index for index, name in enumerate(program.names) if name.startswith("x")]
    chosen = np.array([round(solver.value(model.var_from_index(term))) == 1 for term in terms])
    bound = abs(round(solver.best_objective_bound))
    return BestCover(chosen, bound, finished=outcome == status.OPTIMAL)
