"""All of the paper's tests at once, within a budget that suits a report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fairflag.arguments import check_whole
from fairflag.arrays import Integers
from fairflag.cells import Cells
from fairflag.descriptors.chance import count_found, on_shuffles, sketch_frontier
from fairflag.descriptors.finding import as_result
from fairflag.descriptors.frontiers import as_frontier
from fairflag.descriptors.presets import PRESETS, alpha_and_beta
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.battery import DescriptorTests, SettingTest
from fairflag.errors import mention
from fairflag.search.cover.queries import BestCover, solve
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.tracing import trace_frontier
from fairflag.search.rounds import Rounds

# These budgets together take a second or two.
FRONTIER_BUDGET = 200_000_000
_SETTING_BUDGET = 20_000_000
_MEASURE_BUDGET = 60_000_000
_SHUFFLED_SETTING_BUDGET = 3_000_000
MOST_ENTRIES_TO_SHUFFLE = 1_000_000
"""Cells times attributes. In a larger table, setting the shuffles up would take too long."""

_TASK = "Running the descriptor tests"


class _OpenChoice(NamedTuple):
    """What stands in for the α or the β that a preset leaves open."""

    alpha: str | None = None
    beta: str | None = None


_OPEN_CHOICES = {
    None: _OpenChoice(),
    "beta": _OpenChoice(beta="50%"),
    "alpha": _OpenChoice(alpha="100%"),
}


class _Shuffle(NamedTuple):
    """What one shuffle of the flags gives: a quick frontier, and an answer for each setting."""

    frontier: Staircase
    answers: list[BestCover]


def descriptor_tests(cells: Cells, *, seed: int = 0) -> DescriptorTests:
    """Run the frontier, each of the paper's settings and its two measures, beside chance.

    Examples
    --------
    >>> import polars as pl
    >>> from fairflag import tabulate
    >>> people = pl.DataFrame({"job": list("aaabbbccc"), "alert": [1, 1, 0, 1, 0, 0, 0, 0, 0]})
    >>> tests = descriptor_tests(tabulate(people, protected=["job"], flag="alert"))
    >>> tests.least_alpha.value, tests.settings[0].name, tests.settings[0].outcome
    (3, 'vod', 'none exists')
    """
    options = {"seed": check_whole(mention("seed"), seed, 0)}
    problem = Problem(cells)
    known, complete = trace_frontier(
        problem.terms, problem.flagged, problem.unflagged, FRONTIER_BUDGET
    )
    alpha_is_proved = complete or _prove_measure(problem, known, _below_least_alpha)
    beta_is_proved = complete or _prove_measure(problem, known, _below_least_beta)
    tests = []
    if cells.design.has_rates:  # The presets count the unflagged.
        tests = [_test_preset(problem, name, known) for name in PRESETS]

    shuffles = []
    if cells.codes.size <= MOST_ENTRIES_TO_SHUFFLE:
        shuffles = on_shuffles(problem, seed, partial(_test_shuffle, problem, tests))
        for place, test in enumerate(tests):
            found = count_found([shuffle.answers[place] for shuffle in shuffles])
            tests[place] = replace(test, result=replace(test.result, chance=found))

    shuffled_frontiers = [shuffle.frontier for shuffle in shuffles]
    frontier = as_frontier(problem, known, complete, shuffled_frontiers, options)
    least_alpha = replace(frontier, complete=alpha_is_proved).least_alpha
    least_beta = replace(frontier, complete=beta_is_proved).least_beta
    return DescriptorTests(cells, options, frontier, tuple(tests), least_alpha, least_beta)


def _test_preset(problem: Problem, name: str, known: Staircase) -> SettingTest:
    choice = _OPEN_CHOICES[PRESETS[name].leaves]
    alpha, beta = alpha_and_beta(
        choice.alpha, choice.beta, name, problem.all_flagged, problem.all_unflagged
    )
    answer = solve(problem.query(alpha, beta, "min"), Rounds(_SETTING_BUDGET, _TASK), known)
    options = {"alpha": alpha, "beta": beta, "preset": name, "objective": "min"}
    return SettingTest(name, as_result(problem, answer, options))


def _test_shuffle(
    problem: Problem, tests: list[SettingTest], flagged: Integers, unflagged: Integers
) -> _Shuffle:
    frontier = sketch_frontier(problem, flagged, unflagged)
    answers = []
    for test in tests:
        query = problem.query(test.alpha, test.beta, "any")
        shuffled = query._replace(flagged=flagged, unflagged=unflagged)
        answers.append(solve(shuffled, Rounds(_SHUFFLED_SETTING_BUDGET, _TASK), frontier))
    return _Shuffle(frontier, answers)


def _below_least_alpha(problem: Problem, known: Staircase) -> tuple[int, int]:
    """The α and β that would beat the least α known at β = 0."""
    least_alpha = problem.all_unflagged - int(known.gain[0])
    return least_alpha - 1, 0


def _below_least_beta(problem: Problem, known: Staircase) -> tuple[int, int]:
    """The α and β that would beat the least β known at α = |O|."""
    alphas = problem.all_unflagged - known.gain
    least_beta = int(known.cost[alphas <= problem.all_flagged][0])
    return problem.all_flagged, least_beta - 1


def _prove_measure(
    problem: Problem, known: Staircase, to_beat: Callable[[Problem, Staircase], tuple[int, int]]
) -> bool:
    """Add points while a measure can be beaten. Return whether the last was proved the best."""
    rounds = Rounds(_MEASURE_BUDGET, _TASK)
    while not rounds.exhausted:
        alpha, beta = to_beat(problem, known)
        if alpha < 0 or beta < 0:
            return True
        answer = solve(problem.query(alpha, beta, "any"), rounds, known)
        if answer.chosen is None:
            return answer.finished
        left_out = ~problem.terms.union(answer.chosen)[None]
        known.add(answer.chosen[None], left_out @ problem.flagged, left_out @ problem.unflagged)
    return False
