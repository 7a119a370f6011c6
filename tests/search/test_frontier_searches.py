"""The frontier and query searches against trying every descriptor, on any table of terms."""

import naive_descriptors as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag.search.cover import queries, tracing
from fairflag.search.cover.bitsets import Bitsets
from fairflag.search.cover.covering import Wanted
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.longest import LongestSearch, even_charges
from fairflag.search.cover.queries import Query, solve
from fairflag.search.cover.window import Goal
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

AMPLE = 10**10


def terms_of(matrix):
    members = np.nonzero(matrix.T)[1].astype(np.int32)
    return Terms(np.cumsum([0, *matrix.sum(axis=0)]), members, len(matrix))


def random_table(seed, sizes, cells, most):
    """Attributes of these sizes, where a size of 1 stands for a sparse binary column."""
    rng = np.random.default_rng(seed)
    columns = [
        rng.random((cells, 1)) < 0.3 if size == 1 else np.eye(size)[rng.integers(size, size=cells)]
        for size in sizes
    ]
    rows = rng.integers(1, most + 1, cells)
    flagged = rng.binomial(rows, rng.random(cells) ** rng.integers(1, 4))
    return np.hstack(columns).astype(bool), rows - flagged, flagged


tables = st.builds(
    random_table,
    seed=st.integers(0, 10**6),
    sizes=st.sampled_from([(1,), (9,), (4, 5), (2, 3, 4), (2, 2, 2, 2), (1,) * 9, (1, 1, 1, 5)]),
    cells=st.integers(1, 90),
    most=st.sampled_from([1, 3, 40, 10**7]),
)


def counts_of(matrix, unflagged, flagged, chosen):
    covered = matrix[:, chosen].any(axis=1)
    return flagged[~covered].sum(), unflagged[covered].sum()


@pytest.mark.parametrize("local_search", [True, False])
@settings(max_examples=120)
@given(table=tables)
def test_frontier_equals_trying_every_descriptor(local_search, table):
    matrix, unflagged, flagged = table
    terms = terms_of(matrix)
    if local_search:
        stairs, complete = tracing.trace_frontier(terms, flagged, unflagged, AMPLE)
    else:  # Local search alone solves most small tables, and would hide a fault in the windows.
        stairs = Explorer(terms, flagged, unflagged).staircase
        complete = tracing.search_windows(terms, flagged, unflagged, stairs, Rounds(AMPLE, ""))
    points = list(zip(stairs.cost, unflagged.sum() - stairs.gain, strict=True))
    assert complete
    assert points == naive.frontier(*table)
    assert points == [counts_of(*table, chosen) for chosen in stairs.chosen]


@pytest.mark.parametrize("searches", ["both", "box alone", "by size alone"])
@settings(max_examples=120)
@given(table=tables, data=st.data())
def test_query_equals_trying_every_descriptor(searches, table, data):
    matrix, unflagged, flagged = table
    beta, alpha = data.draw(st.sampled_from(naive.frontier(*table)))
    alpha = max(0, alpha + data.draw(st.sampled_from([-1, 0, 0, 1, alpha // 10, alpha // 2])))
    with pytest.MonkeyPatch.context() as patch:
        if searches == "box alone":
            patch.setattr(queries, "MOST_BITSET_WORDS", -1)
            patch.setattr(Rounds, "finish", lambda *_, **__: None)
        patch.setattr(queries, "_HEAD_START", AMPLE if searches == "by size alone" else 0)
        for goal, objective in (Goal.FEWEST, "min"), (Goal.MOST, "max"), (Goal.ANY, "min"):
            usable = np.ones(matrix.shape[1], dtype=bool)
            query = Query(terms_of(matrix), flagged, unflagged, alpha, beta, goal, usable)
            answer = solve(query, Rounds(100 * AMPLE, ""))
            size = naive.best_size(*table, alpha, beta, objective)
            assert answer.finished
            assert (answer.chosen is None) == (size is None)
            if size is not None:
                missed, covered = counts_of(*table, answer.chosen)
                assert missed <= beta
                assert covered <= alpha
                assert goal == Goal.ANY or answer.chosen.sum() == answer.bound == size


@settings(max_examples=150)
@given(table=tables, data=st.data())
def test_what_only_long_searches_reach_equals_trying_every_descriptor(table, data):
    matrix, unflagged, flagged = table
    beta, alpha = data.draw(st.sampled_from(naive.frontier(*table)))
    alpha = max(0, alpha + data.draw(st.sampled_from([-1, 0, 1, alpha // 10, alpha // 2])))
    size = naive.best_size(*table, alpha, beta, "max")
    terms = terms_of(matrix)
    bits = Bitsets.of(terms, flagged), Bitsets.of(terms, unflagged)
    search = LongestSearch(Wanted(*bits, flagged.sum() - beta, alpha))
    while not search.finished:
        search.run(100)
    found = search.take_found()
    assert found.sum(axis=1).tolist() == ([] if size is None else [size])
    for chosen in found:
        missed, covered = counts_of(*table, chosen)
        assert missed <= beta
        assert covered <= alpha
        assert even_charges(terms.by_cell, unflagged, 20)[chosen].sum() <= 20 * covered


@pytest.mark.parametrize("budget", [2_000_000, 30_000_000])
def test_the_number_of_cores_changes_nothing(monkeypatch, budget):
    matrix, unflagged, flagged = random_table(1, (4, 5, 6, 7, 8), 1500, 20)
    terms = terms_of(matrix)
    usable = np.ones(30, dtype=bool)
    query = Query(
        terms, flagged, unflagged, unflagged.sum() // 2, flagged.sum() // 2, Goal.MOST, usable
    )
    answers = set()
    for cores in "137":
        monkeypatch.setenv("NUMBA_NUM_THREADS", cores)
        stairs, complete = tracing.trace_frontier(terms, flagged, unflagged, budget)
        chosen, *rest = solve(query, Rounds(budget, ""))
        answers.add((stairs.chosen.tobytes(), complete, chosen.tobytes(), *rest))
    assert len(answers) == 1


def test_charges_bound_the_most_terms_when_the_budget_ends():
    # Ten terms of one unflagged person each. With α = 7, exactly seven fit.
    terms = terms_of(np.eye(10, dtype=bool))
    ones = np.ones(10, np.int64)
    query = Query(terms, ones, ones, alpha=7, beta=10, goal=Goal.MOST, usable=ones > 0)
    one_round = queries._CALL_WORK + (1 + queries._SET_UP_WORK_PER_MEMBER) * 10 + 1
    answer = solve(query, Rounds(one_round, ""))
    assert (answer.chosen.sum(), answer.bound, answer.finished) == (7, 7, True)
