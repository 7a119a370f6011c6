"""Measure each node's egonet: the node, its neighbours, and the edges among them."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.kernels import kernel
from fairflag.threads import on_all_cores

_NODES_AT_ONCE = 256
_MOST_STEPS = 5000


class Egonets(NamedTuple):
    """For each node: its neighbours, and its egonet's edges, weight and leading eigenvalue."""

    neighbors: Floats
    edges: Floats
    weight: Floats
    eigenvalue: Floats


def measure_egonets(graph: Matrix) -> Egonets:
    """Measure a symmetric CSR graph with sorted indices, positive weights and no loops."""
    starts, ends = graph.indptr.astype(np.intp), graph.indices.astype(np.intp)
    nodes = np.arange(graph.shape[0])
    measures = on_all_cores(
        lambda egos: _measure(egos, starts, ends, graph.data),
        np.split(nodes, nodes[_NODES_AT_ONCE::_NODES_AT_ONCE]),
        "Measuring egonets",
    )
    return Egonets(np.diff(starts).astype(np.float64), *np.concatenate(list(measures)).T)


@kernel
def _measure(egos: Positions, starts: Positions, ends: Positions, weights: Floats) -> Floats:
    measures = np.zeros((len(egos), 3))
    for row, ego in enumerate(egos):
        edges = _edges_around(ego, starts, ends, weights)
        for _, _, weight in edges:
            measures[row, 0] += 1
            measures[row, 1] += weight
        if edges:
            size = starts[ego + 1] - starts[ego] + 1
            measures[row, 2] = _leading_eigenvalue(edges, size, measures[row, 1])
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
        earlier, friends = members[:at], ends[starts[member] : starts[member + 1]]
        swapped = len(friends) < len(earlier)
        shorter, longer = (friends, earlier) if swapped else (earlier, friends)
        for walked, node in enumerate(shorter):
            found = np.searchsorted(longer, node)
            if found < len(longer) and longer[found] == node:
                other, entry = (found, walked) if swapped else (walked, found)
                edges.append((at, other, weights[starts[member] + entry]))
    return edges


@kernel
def _leading_eigenvalue(edges: list[tuple[int, int, float]], size: int, total: float) -> float:
    """Power iteration, on weights that sum to 1 so that no square overflows.

    Adding a share of the vector back stops it from swinging between a star's hub and its rim.
    """
    vector, product = np.full(size, size**-0.5), np.empty(size)
    value = 0.0
    for _ in range(_MOST_STEPS):
        product[:] = 0
        for left, right, weight in edges:
            product[left] += weight / total * vector[right]
            product[right] += weight / total * vector[left]
        previous, value, length = value, 0.0, 0.0
        for node in range(size):
            value += vector[node] * product[node]
        if abs(value - previous) <= max(1e-13, 2e-16 * size) * value:  # Long sums round more.
            break
        for node in range(size):
            vector[node] = product[node] + 0.3 * value * vector[node]
            length += vector[node] ** 2
        for node in range(size):
            vector[node] /= length**0.5
    return value * total
