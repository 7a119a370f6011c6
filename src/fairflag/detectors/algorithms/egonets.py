"""Measure each node's egonet: the node, its neighbours, and the edges among them."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.kernels import kernel
from fairflag.threads import on_all_cores

_NODES_AT_ONCE = 256  # One thread's job.
# Power iteration stops after this many steps, or once a step changes the value by less than this
# share. A large egonet's sums round by about one machine epsilon for each node.
_MOST_STEPS = 5000
_CONVERGED = 1e-13
_ROUNDING_PER_NODE = 2e-16
# Adding this share of the vector back stops it from swinging between a star's hub and its rim.
_DAMPING = 0.3


class Egonets(NamedTuple):
    """For each node: its neighbours, and its egonet's edges, weight and leading eigenvalue."""

    neighbors: Floats
    edges: Floats
    weight: Floats
    eigenvalue: Floats


def measure_egonets(graph: Matrix) -> Egonets:
    """Measure a symmetric CSR graph with sorted indices, positive weights and no loops."""
    starts = graph.indptr.astype(np.intp)
    ends = graph.indices.astype(np.intp)
    nodes = np.arange(graph.shape[0])
    measures = on_all_cores(
        lambda egos: _measure(egos, starts, ends, graph.data),
        np.split(nodes, nodes[_NODES_AT_ONCE::_NODES_AT_ONCE]),
        "Measuring egonets",
    )
    edges, weight, eigenvalue = np.concatenate(list(measures)).T
    neighbors = np.diff(starts).astype(np.float64)
    return Egonets(neighbors, edges, weight, eigenvalue)


@kernel
def _measure(egos: Positions, starts: Positions, ends: Positions, weights: Floats) -> Floats:
    """A row for each ego, with its egonet's edges, weight and leading eigenvalue."""
    measures = np.zeros((len(egos), 3))
    for row, ego in enumerate(egos):
        edges = _edges_around(ego, starts, ends, weights)
        if not edges:
            continue
        total_weight = 0.0
        for _, _, weight in edges:
            total_weight += weight
        size = starts[ego + 1] - starts[ego] + 1
        measures[row, 0] = len(edges)
        measures[row, 1] = total_weight
        measures[row, 2] = _leading_eigenvalue(edges, size, total_weight)
    return measures


@kernel
def _edges_around(
    ego: int, starts: Positions, ends: Positions, weights: Floats
) -> list[tuple[int, int, float]]:
    """The egonet's edges, with the neighbours numbered from 0 and the ego last.

    Each intersection walks the shorter list and searches the longer, so a hub's many small
    neighbours do not each pay for its degree.
    """
    members = ends[starts[ego] : starts[ego + 1]]
    edges = [(len(members), at, weights[starts[ego] + at]) for at in range(len(members))]
    for at, member in enumerate(members):
        earlier = members[:at]
        friends = ends[starts[member] : starts[member + 1]]
        walks_friends = len(friends) < len(earlier)
        shorter = friends if walks_friends else earlier
        longer = earlier if walks_friends else friends
        for walked, node in enumerate(shorter):
            found = np.searchsorted(longer, node)
            if found < len(longer) and longer[found] == node:
                among_earlier = found if walks_friends else walked
                among_friends = walked if walks_friends else found
                edges.append((at, among_earlier, weights[starts[member] + among_friends]))
    return edges


@kernel
def _leading_eigenvalue(edges: list[tuple[int, int, float]], size: int, total: float) -> float:
    """Power iteration, on weights that sum to 1 so that no square overflows."""
    vector = np.full(size, size**-0.5)
    product = np.empty(size)
    precision = max(_CONVERGED, _ROUNDING_PER_NODE * size)
    value = 0.0
    for _ in range(_MOST_STEPS):
        product[:] = 0
        for left, right, weight in edges:
            product[left] += weight / total * vector[right]
            product[right] += weight / total * vector[left]
        previous = value
        value = 0.0  # The Rayleigh quotient.
        for node in range(size):
            value += vector[node] * product[node]
        if abs(value - previous) <= precision * value:
            break
        squared_length = 0.0
        for node in range(size):
            vector[node] = product[node] + _DAMPING * value * vector[node]
            squared_length += vector[node] ** 2
        for node in range(size):
            vector[node] /= squared_length**0.5
    return value * total
