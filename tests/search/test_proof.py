import naive_descriptors as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag.search.groups.proof import prove_best_box


def random_cells(seed, sizes, count, most_rows):
    rng = np.random.default_rng(seed)
    sizes = np.array(sizes, dtype=np.int32)
    codes = np.unique(rng.integers(0, sizes, (count, len(sizes)), dtype=np.int32), axis=0)
    rows = rng.integers(1, most_rows + 1, len(codes))
    flagged = rng.binomial(rows, [0.1, 0.5, rng.random(len(codes))][seed % 3])
    return codes, sizes, rows, flagged


def prove(codes, sizes, ordered, rows, flagged, budget=10**10):
    everyone = np.ones(sizes.sum(), dtype=bool)
    ordered = np.array(ordered, dtype=np.int32)
    return prove_best_box(codes, sizes, ordered, rows, flagged, everyone, budget)


def box_of(mask, sizes):
    return [np.flatnonzero(part).tolist() for part in np.split(mask, np.cumsum(sizes)[:-1])]


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    sizes=st.sampled_from([(1,), (7,), (2, 5), (4, 5), (2, 3, 4), (1, 3, 3), (2, 2, 2, 3)]),
    count=st.integers(1, 40),
    most_rows=st.sampled_from([1, 3, 50, 10**7]),
    data=st.data(),
)
def test_equals_trying_every_box(seed, sizes, count, most_rows, data):
    ordered = [data.draw(st.sampled_from([0, size - 1, size])) for size in sizes]
    codes, sizes, rows, flagged = random_cells(seed, sizes, count, most_rows)
    proof = prove(codes, sizes, ordered, rows, flagged)
    box = box_of(proof.mask, sizes)
    best = pytest.approx(naive.best_box_score(codes, sizes, ordered, rows, flagged), abs=1e-5)
    assert proof.proved
    assert proof.score == proof.bound == best
    assert naive.box_score(codes, rows, flagged, box) == best
    assert all(map(naive.is_range, box, ordered))


@pytest.mark.parametrize("budget", [0, 30_000, 300_000])
def test_a_search_that_stops_early_gives_a_valid_bound(budget):
    codes, sizes, rows, flagged = random_cells(0, (5, 5, 6, 6), 200, 20)
    best = prove(codes, sizes, [0] * 4, rows, flagged).score
    proof = prove(codes, sizes, [0] * 4, rows, flagged, budget)
    assert not proof.proved
    assert proof.score <= best <= proof.bound
    assert proof.score == pytest.approx(
        naive.box_score(codes, rows, flagged, box_of(proof.mask, sizes)), abs=1e-9
    )


@pytest.mark.parametrize("budget", [3_000_000, 10**10])
def test_the_number_of_cores_changes_nothing(monkeypatch, budget):
    codes, sizes, rows, flagged = random_cells(3, (5, 5, 6, 7), 500, 20)
    answers = set()
    for cores in "137":
        monkeypatch.setenv("NUMBA_NUM_THREADS", cores)
        proof = prove(codes, sizes, [0] * 4, rows, flagged, budget)
        answers.add((proof.mask.tobytes(), *proof[1:]))
    assert len(answers) == 1


def one_attribute(rows, flagged, start, budget=10**10):
    codes = np.arange(len(rows), dtype=np.int32)[:, None]
    sizes = np.array([len(rows)], np.int32)
    counts = np.array(rows), np.array(flagged)
    return prove_best_box(codes, sizes, np.zeros(1, np.int32), *counts, np.array(start), budget)


def test_a_lead_of_three_flags_in_three_million_people_is_no_tie():
    proof = one_attribute([10**6] * 3, [100_000, 100_001, 100_003], start=[True] * 3)
    best = naive.score(10**6, 100_003, 3 * 10**6, 300_004)
    assert proof.score == pytest.approx(best, rel=1e-3)


def test_a_start_that_is_one_person_short_of_the_best_is_not_proved():
    proof = one_attribute([10**6, 10**6, 1], [200_000, 100_000, 1], start=[True, False, False])
    best = naive.score(10**6 + 1, 200_001, 2 * 10**6 + 1, 300_001)
    assert proof.score == pytest.approx(best, rel=1e-8)


def test_with_no_budget_the_bound_is_the_best_set_of_cells():
    proof = one_attribute([100, 100, 100], [30, 5, 28], start=[True] * 3, budget=0)
    assert proof.bound == pytest.approx(naive.score(200, 58, 300, 63))
