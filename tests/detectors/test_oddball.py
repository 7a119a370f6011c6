import naive_classic
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fairflag import InputError
from fairflag.datasets.public import load_reed
from fairflag.detectors import OddBall


def random_graph(seed, size=40, density=0.15):
    random = np.random.default_rng(seed)
    weights = random.lognormal(size=(size, size)) * (random.random((size, size)) < density)
    weights[0] = 1  # A hub.
    weights[:, -1] = 0  # An isolated node.
    return np.triu(weights, 1) + np.triu(weights, 1).T


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), density=st.sampled_from([0.02, 0.15, 0.9]))
def test_egonets_are_measured_as_defined(seed, density):
    graph = random_graph(seed, density=density)
    model = OddBall().fit(sparse.csr_array(graph))
    assert np.array(model.egonets_) == pytest.approx(naive_classic.egonets(graph), rel=1e-7)


def test_scores_measure_the_distance_from_each_law():
    graph = random_graph(0)
    measures = naive_classic.egonets(graph)
    expected = {
        law: naive_classic.power_law_scores(*measures[at : at + 2])
        for at, law in enumerate(["edges", "weight", "eigenvalue"])
    }
    expected["all"] = np.sum(list(expected.values()), axis=0)
    for law, scores in expected.items():
        model = OddBall(law=law, graph="adjacency").fit(graph)
        assert model.outlier_scores_ == pytest.approx(scores, abs=1e-7)


@pytest.mark.parametrize("width", [3, 20])
def test_a_table_is_scored_by_its_neighbour_graph(width):
    points = np.random.default_rng(1).exponential(size=(150, width))
    graph = naive_classic.neighbor_graph(points / points.std(axis=0), 5)
    expected = OddBall(graph="adjacency").fit(graph).outlier_scores_
    assert OddBall(n_neighbors=5).fit(points).outlier_scores_ == pytest.approx(expected)


def test_loops_and_edges_stored_one_way_change_nothing():
    graph = random_graph(2)
    untidy = sparse.coo_matrix(np.tril(graph) + np.eye(len(graph)))
    expected = OddBall(graph="adjacency").fit(graph).outlier_scores_
    assert OddBall().fit(untidy).outlier_scores_ == pytest.approx(expected)


def test_a_law_that_holds_exactly_flags_nobody():
    assert (OddBall(law="weight").fit_predict(sparse.csr_array(random_graph(3) > 0)) == 1).all()


def test_a_huge_star_needs_no_dense_egonet():
    rim = np.arange(1, 90_001)
    star = sparse.coo_array((np.ones(len(rim)), (0 * rim, rim)), shape=(90_001, 90_001))
    assert OddBall().fit(star).egonets_.eigenvalue[:2] == pytest.approx([300, 1])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 2)), "square"),
        (-np.ones((3, 3)), "negative"),
        (np.full((3, 3), np.nan), "gaps"),
    ],
)
def test_what_is_no_graph_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        OddBall(graph="adjacency").fit(matrix)


@pytest.mark.usefixtures("data_folder")
def test_the_reed_college_graph():
    graph, _ = load_reed()
    model = OddBall()
    assert (model.fit_predict(graph) == -1).sum() == 48
    assert np.array(model.egonets_) == pytest.approx(naive_classic.egonets(graph.toarray()))
