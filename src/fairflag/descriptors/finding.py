"""The descriptor for one setting of α and β."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairflag.arrays import Integers
from fairflag.cells import Cells
from fairflag.descriptors.chance import count_found, on_shuffles
from fairflag.descriptors.decisions import judged_harmless
from fairflag.descriptors.exclusions import Escapes, escapes, solve_without
from fairflag.descriptors.matching import read_exclusions
from fairflag.descriptors.presets import alpha_and_beta
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.descriptor import DescriptorResult, DescriptorStatus
from fairflag.descriptors.terms import Descriptor
from fairflag.errors import InputError, mention
from fairflag.search.cover.queries import BestCover, Query
from fairflag.search.cover.window import Goal
from fairflag.search.rounds import Rounds
from fairflag.settings.declaring import takes
from fairflag.settings.descriptors import DescriptorSettings
from fairflag.tabulation.procedure import cells_of

# With this much work for each, all the shuffles together take about the default budget.
_MOST_WORK_PER_SHUFFLE = 100_000_000
# A result states these settings even at their defaults, after α and β as counts.
_RECORDED_SETTINGS = (
    "preset",
    "objective",
    "cross",
    "binary",
    "solver",
    "chance",
    "seed",
    "budget",
)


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
    return describe_cells(cells_of(data, settings), settings)


def describe_cells(cells: Cells, settings: DescriptorSettings) -> DescriptorResult:
    """`find_descriptor`, once the table has been read."""
    if settings.preset is not None and not cells.design.has_rates:
        raise InputError(
            f"The presets count the unflagged, and {mention('population_sample')} has only a "
            f"sample of everyone. Give {mention('alpha')} as a number of sampled people, and "
            f"{mention('beta')}."
        )
    problem = Problem(
        cells, settings.cross, settings.binary, every_pair=settings.objective == "max"
    )
    alpha, beta = alpha_and_beta(
        settings.alpha, settings.beta, settings.preset, problem.all_flagged, problem.all_unflagged
    )
    query = problem.query(alpha, beta, settings.objective)

    excluded, notes = _excluded_descriptors(settings, cells)
    excluded_cells = [descriptor.covers(cells) for descriptor in excluded]
    exclusions = [escapes(problem.terms, covered) for covered in excluded_cells if covered.any()]

    answer = _solve_as_asked(problem, query, exclusions, settings)
    options = {"alpha": alpha, "beta": beta}
    options |= {name: getattr(settings, name) for name in _RECORDED_SETTINGS}
    options |= settings.recorded_hiding()
    result = replace(as_result(problem, answer, options), excluded=excluded, notes=notes)
    if not settings.chance:
        return result

    def find_any(flagged: Integers, unflagged: Integers) -> BestCover:
        shuffled = query._replace(flagged=flagged, unflagged=unflagged, goal=Goal.ANY)
        rounds = Rounds(min(settings.budget, _MOST_WORK_PER_SHUFFLE), task="")
        return solve_without(shuffled, exclusions, rounds)

    return replace(result, chance=count_found(on_shuffles(problem, settings.seed, find_any)))


def _excluded_descriptors(
    settings: DescriptorSettings, cells: Cells
) -> tuple[tuple[Descriptor, ...], tuple[str, ...]]:
    """Those named and those that a review judged harmless, once each, and notes on the review."""
    harmless: list[Descriptor] = []
    notes: list[str] = []
    if settings.decisions is not None:
        harmless, notes = judged_harmless(settings.decisions, cells)
    named = read_exclusions(settings.exclude, cells)
    return tuple(dict.fromkeys(named + harmless)), tuple(notes)


def _solve_as_asked(
    problem: Problem, query: Query, exclusions: Sequence[Escapes], settings: DescriptorSettings
) -> BestCover:
    if settings.export is not None or settings.solver == "ilp":  # Only these load SciPy.
        from fairflag.descriptors.exporting import export_program
        from fairflag.descriptors.integer_program import integer_program, solve_with_cp_sat

        program = integer_program(query, exclusions)
        if settings.export is not None:
            export_program(settings.export, program, problem)
        if settings.solver == "ilp":
            return solve_with_cp_sat(program, settings.budget)
    return solve_without(query, exclusions, Rounds(settings.budget, "Searching for a descriptor"))


def as_result(problem: Problem, answer: BestCover, options: Mapping[str, Any]) -> DescriptorResult:
    """Name the answer's terms and count its people. `options` has α, β and the objective."""
    result = DescriptorResult(
        problem.cells,
        options,
        status=_status_of(answer),
        alpha=options["alpha"],
        beta=options["beta"],
        objective=options["objective"],
    )
    if answer.chosen is None:
        return result
    covered = problem.terms.union(answer.chosen)
    return replace(
        result,
        descriptor=problem.descriptor(answer.chosen),
        flagged_covered=int(problem.flagged @ covered),
        unflagged_covered=int(problem.unflagged @ covered),
        bound=None if options["objective"] == "any" else answer.bound,
    )


def _status_of(answer: BestCover) -> DescriptorStatus:
    if answer.chosen is None:
        return "infeasible" if answer.finished else "unknown"
    return "optimal" if answer.finished else "feasible"
