"""All of the paper's tests at once, within a budget that suits a report."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairflag.arguments import check_whole
from fairflag.arrays import Integers
from fairflag.cells import Cells
from fairflag.descriptors import chance
from fairflag.descriptors.finding import as_result, query_for
from fairflag.descriptors.frontiers import as_frontier
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results import measures
from fairflag.descriptors.results.battery import DescriptorTests, SettingTest
from fairflag.descriptors.settings import PRESETS, limits
from fairflag.search.cover.frontier import trace_frontier
from fairflag.search.cover.queries import BestCover, Query, solve
from fairflag.search.cover.staircase import Staircase
from fairflag.search.rounds import Rounds

FRONTIER_BUDGET = 200_000_000
SETTING_BUDGET = 20_000_000
_SHUFFLED_SETTING_BUDGET = 3_000_000
MOST_ENTRIES_TO_SHUFFLE = 1_000_000  # Cells times attributes.
_TASK = "Running the descriptor tests"
_OPEN_CHOICES = {
    None: (None, None, ""),
    "beta": (None, "50%", " The paper leaves β open, and here it is half."),
    "alpha": ("100%", None, " The paper leaves α open, and here it equals the {flagged}."),
}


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
    options = {"seed": check_whole("--seed", seed, 0)}
    problem = Problem(cells)
    known, complete = trace_frontier(
        problem.layout, problem.flagged, problem.unflagged, FRONTIER_BUDGET
    )
    alpha_proved = complete or _tighten(problem, known, lambda: _below_least_alpha(problem, known))
    beta_proved = complete or _tighten(problem, known, lambda: _below_least_beta(problem, known))
    tests = [_test(problem, name, known) for name in PRESETS if cells.design.has_rates]
    sketches = []
    if cells.codes.size <= MOST_ENTRIES_TO_SHUFFLE:
        queries = [query_for(problem, test.alpha, test.beta, "any") for test in tests]
        shuffles = chance.on_shuffles(problem, seed, lambda *f: _on_shuffle(problem, queries, *f))
        sketches = [sketch for sketch, _ in shuffles]
        for at, test in enumerate(tests):
            found = chance.count_found([answers[at] for _, answers in shuffles])
            tests[at] = replace(test, result=replace(test.result, chance=found))
    frontier = as_frontier(problem, known, complete, sketches, options)
    return DescriptorTests(
        cells,
        options,
        frontier,
        tuple(tests),
        measures.least_alpha(cells, frontier.alpha_at(0), alpha_proved),
        measures.least_beta(cells, frontier.beta_at(problem.all_flagged), beta_proved),
    )


def _test(problem: Problem, name: str, known: Staircase) -> SettingTest:
    preset = PRESETS[name]
    *given, remark = _OPEN_CHOICES[preset.leaves]
    alpha, beta = limits(given[0], given[1], name, problem.all_flagged, problem.all_unflagged)
    answer = solve(query_for(problem, alpha, beta, "min"), Rounds(SETTING_BUDGET, _TASK), known)
    options = {"alpha": alpha, "beta": beta, "preset": name, "objective": "min"}
    explanation = (preset.explanation + remark).format(**problem.cells.design.words._asdict())
    return SettingTest(name, preset.title, explanation, as_result(problem, answer, options))


def _on_shuffle(
    problem: Problem, queries: list[Query], flagged: Integers, unflagged: Integers
) -> tuple[Staircase, list[BestCover]]:
    known = chance.sketch(problem, flagged, unflagged)
    budget = _SHUFFLED_SETTING_BUDGET
    answers = [
        solve(query._replace(flagged=flagged, unflagged=unflagged), Rounds(budget, _TASK), known)
        for query in queries
    ]
    return known, answers


def _below_least_alpha(problem: Problem, known: Staircase) -> tuple[int, int]:
    return problem.all_unflagged - int(known.gain[0]) - 1, 0


def _below_least_beta(problem: Problem, known: Staircase) -> tuple[int, int]:
    affordable = known.gain >= problem.all_unflagged - problem.all_flagged
    return problem.all_flagged, int(known.cost[affordable][0]) - 1


def _tighten(problem: Problem, known: Staircase, harder: Callable[[], tuple[int, int]]) -> bool:
    """Add points while a `harder` setting can be met. Return whether the last was proved best."""
    rounds = Rounds(3 * SETTING_BUDGET, _TASK)
    while not rounds.exhausted:
        alpha, beta = harder()
        if min(alpha, beta) < 0:
            return True
        answer = solve(query_for(problem, alpha, beta, "any"), rounds, known)
        if answer.chosen is None:
            return answer.finished
        left = ~problem.terms.union(answer.chosen)
        counts = np.array([problem.flagged @ left]), np.array([problem.unflagged @ left])
        known.add(answer.chosen[None], *counts)
    return False
