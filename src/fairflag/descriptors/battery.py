"""All of the paper's tests at once, within a budget that suits a report."""

from dataclasses import replace

from fairflag.arguments import check_whole
from fairflag.arrays import Integers
from fairflag.cells import Cells
from fairflag.descriptors import chance
from fairflag.descriptors.finding import as_result
from fairflag.descriptors.frontiers import as_frontier
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.results.battery import DescriptorTests, SettingTest
from fairflag.descriptors.settings import PRESETS, limits
from fairflag.search.cover.queries import BestCover, solve
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.tracing import trace_frontier
from fairflag.search.rounds import Rounds

FRONTIER_BUDGET = 200_000_000
SETTING_BUDGET = 20_000_000
_SHUFFLE_BUDGET = 3_000_000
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
    counts = problem.flagged, problem.unflagged
    known, complete = trace_frontier(problem.terms, *counts, FRONTIER_BUDGET)
    alpha_proved = complete or _tighten(problem, known, "alpha")
    beta_proved = complete or _tighten(problem, known, "beta")
    tests = [_test(problem, name, known) for name in PRESETS if cells.design.has_rates]

    def search(flagged: Integers, unflagged: Integers) -> tuple[Staircase, list[BestCover]]:
        sketch = chance.sketch(problem, flagged, unflagged)
        queries = (problem.query(test.alpha, test.beta, "any") for test in tests)
        shuffled = (query._replace(flagged=flagged, unflagged=unflagged) for query in queries)
        return sketch, [solve(query, Rounds(_SHUFFLE_BUDGET, _TASK), sketch) for query in shuffled]

    shuffles = []
    if cells.codes.size <= MOST_ENTRIES_TO_SHUFFLE:
        shuffles = chance.on_shuffles(problem, seed, search)
        for at, test in enumerate(tests):
            found = chance.count_found([answers[at] for _, answers in shuffles])
            tests[at] = replace(test, result=replace(test.result, chance=found))
    frontier = as_frontier(problem, known, complete, [sketch for sketch, _ in shuffles], options)
    least_alpha = replace(frontier, complete=alpha_proved).least_alpha
    least_beta = replace(frontier, complete=beta_proved).least_beta
    return DescriptorTests(cells, options, frontier, tuple(tests), least_alpha, least_beta)


def _test(problem: Problem, name: str, known: Staircase) -> SettingTest:
    preset = PRESETS[name]
    *given, remark = _OPEN_CHOICES[preset.leaves]
    alpha, beta = limits(given[0], given[1], name, problem.all_flagged, problem.all_unflagged)
    answer = solve(problem.query(alpha, beta, "min"), Rounds(SETTING_BUDGET, _TASK), known)
    options = {"alpha": alpha, "beta": beta, "preset": name, "objective": "min"}
    result = as_result(problem, answer, options)
    explanation = (preset.explanation + remark).format(**result.words._asdict())
    return SettingTest(name, preset.title, explanation, result)


def _tighten(problem: Problem, known: Staircase, measure: str) -> bool:
    """Add points while the least α or β can be beaten. Return whether the last was proved best."""
    rounds = Rounds(3 * SETTING_BUDGET, _TASK)
    while not rounds.exhausted:
        alphas = problem.all_unflagged - known.gain
        alpha, beta = int(alphas[0]) - 1, 0
        if measure == "beta":
            alpha, beta = problem.all_flagged, int(known.cost[alphas <= problem.all_flagged][0]) - 1
        if min(alpha, beta) < 0:
            return True
        answer = solve(problem.query(alpha, beta, "any"), rounds, known)
        if answer.chosen is None:
            return answer.finished
        left = ~problem.terms.union(answer.chosen)[None]
        known.add(answer.chosen[None], left @ problem.flagged, left @ problem.unflagged)
    return False
