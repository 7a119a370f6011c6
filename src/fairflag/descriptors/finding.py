"""The descriptor for one setting of α and β."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairflag.arrays import Integers
from fairflag.descriptors import chance as shuffling
from fairflag.descriptors.decisions import judged_harmless
from fairflag.descriptors.exclusions import escapes, solve_without
from fairflag.descriptors.matching import read_exclusions
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.descriptor import DescriptorResult, Status
from fairflag.descriptors.settings import limits
from fairflag.errors import InputError
from fairflag.search.cover.queries import BestCover
from fairflag.search.cover.window import Goal
from fairflag.search.rounds import Rounds
from fairflag.settings.declaring import takes
from fairflag.settings.descriptors import DescriptorSettings
from fairflag.tabulation.procedure import cells_of

_SHUFFLE_BUDGET = 100_000_000


@takes(DescriptorSettings)
def find_descriptor(data: Any, settings: DescriptorSettings) -> DescriptorResult:
    """Find an OR of protected values that covers all but β flagged people and at most α others.

    This is Davidson and Ravi's (α, β)-VOD. Their α-VOD has β = 0, and their VOD has α = 0 too.
    That no descriptor exists does not show that the flags are even: `fairflag.audit` tests that.

    Parameters
    ----------
    data
        A path, any data frame, or `Cells`.
    settings

    Examples
    --------
    >>> import polars as pl
    >>> people = pl.DataFrame({"job": list("aaabbbccc"), "alert": [1, 1, 0, 1, 0, 0, 0, 0, 0]})
    >>> result = find_descriptor(people, protected=["job"], flag="alert", alpha=1, beta=1)
    >>> result.status, result.descriptor.to_dict(), result.flagged_covered
    ('optimal', {'job': ['a']}, 2)
    """
    cells = cells_of(data, settings)
    alpha, beta, preset = settings.alpha, settings.beta, settings.preset
    objective, exclude, decisions = settings.objective, settings.exclude, settings.decisions
    cross, binary, solver, export = (
        settings.cross,
        settings.binary,
        settings.solver,
        settings.export,
    )
    chance, seed, budget = settings.chance, settings.seed, settings.budget
    if preset is not None and not cells.design.has_rates:
        raise InputError(
            "The presets count the unflagged, and --population-sample has only a sample of "
            "everyone. Give --alpha as a number of sampled people, and --beta."
        )
    problem = Problem(cells, cross, binary, every_pair=objective == "max")
    counts = limits(alpha, beta, preset, problem.all_flagged, problem.all_unflagged)
    query = problem.query(*counts, objective)
    harmless, notes = ([], []) if decisions is None else judged_harmless(decisions, cells)
    excluded = tuple(dict.fromkeys(read_exclusions(exclude, cells) + harmless))
    people = [descriptor.covers(cells) for descriptor in excluded]
    exclusions = [escapes(problem.terms, covered) for covered in people if covered.any()]

    if export is not None or solver == "ilp":  # Only these load SciPy.
        from fairflag.descriptors.exporting import export_program
        from fairflag.descriptors.integer_program import integer_program, solve_with_cp_sat

        program = integer_program(query, exclusions)
    if export is not None:
        export_program(export, program, problem)
    if solver == "ilp":
        answer = solve_with_cp_sat(program, budget)
    else:
        answer = solve_without(query, exclusions, Rounds(budget, "Searching for a descriptor"))

    def exists(flagged: Integers, unflagged: Integers) -> BestCover:
        shuffled = query._replace(flagged=flagged, unflagged=unflagged, goal=Goal.ANY)
        return solve_without(shuffled, exclusions, Rounds(min(budget, _SHUFFLE_BUDGET), ""))

    options: dict[str, Any] = {"alpha": counts[0], "beta": counts[1], "preset": preset}
    options |= {"objective": objective, "cross": cross, "binary": bool(binary), "solver": solver}
    options |= {"chance": bool(chance), "seed": seed, "budget": budget}
    result = as_result(problem, answer, options)
    found = shuffling.count_found(shuffling.on_shuffles(problem, seed, exists)) if chance else None
    return replace(result, excluded=excluded, chance=found, notes=tuple(notes))


def as_result(problem: Problem, answer: BestCover, options: Mapping[str, Any]) -> DescriptorResult:
    """Name the answer's terms and count its people. `options` has α, β and the objective."""
    setting = options["alpha"], options["beta"], options["objective"]
    if answer.chosen is None:
        status: Status = "infeasible" if answer.finished else "unknown"
        return DescriptorResult(problem.cells, options, status, *setting)
    covered = problem.terms.union(answer.chosen)
    return DescriptorResult(
        problem.cells,
        options,
        "optimal" if answer.finished else "feasible",
        *setting,
        descriptor=problem.descriptor(answer.chosen),
        flagged_covered=int(problem.flagged @ covered),
        unflagged_covered=int(problem.unflagged @ covered),
        bound=None if options["objective"] == "any" else answer.bound,
    )
