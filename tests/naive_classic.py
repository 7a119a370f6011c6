"""Slow, obvious twins of the classic detectors, straight from their definitions."""

from fractions import Fraction

import numpy as np


def distance_outliers(points, epsilon, pi):
    """Whether at most a share pi of the other points lie within epsilon of each."""
    near = np.linalg.norm(points[:, None] - points, axis=2) <= epsilon
    return near.sum(axis=1) - 1 <= float(Fraction(str(pi)) * (len(points) - 1))


def planar_depth(query, points):
    """Try each line through the query and a point, tilted a hair each way. Takes integers."""
    x, y = (np.asarray(points, np.int64) - query).T
    across, along = np.outer(x, y) - np.outer(y, x), np.outer(x, x) + np.outer(y, y)
    return min(
        (np.where(across == 0, tilt * along, side * across) >= 0).sum(axis=1).min()
        for side in (1, -1)
        for tilt in (1, -1)
    )


def directional_depth(query, points, directions):
    heights = (points - query) @ directions.T
    return min((heights >= 0).sum(axis=0).min(), (heights <= 0).sum(axis=0).min())


def smoothing_factor(points, removed):
    rest = np.delete(points, removed, axis=0)
    return len(rest) * (points.var(axis=0).sum() - rest.var(axis=0).sum())


def exception_set(points, orders, most):
    """The best of each order's exception sets, with every variance worked out afresh."""
    sets = []
    for order in orders:
        factors = {
            row: smoothing_factor(points[order[: place + 1]], [place])
            for place, row in enumerate(order)
            if place
        }
        largest = sorted(factors, key=factors.get, reverse=True)[:most]
        sets.append(sorted(row for row in largest if factors[row] > 0))
    return max(sets, key=lambda removed: smoothing_factor(points, removed))


def egonets(adjacency):
    """Each node's neighbours, edges, weight and leading eigenvalue, as four rows."""
    measures = []
    for ego, links in enumerate(adjacency):
        members = [ego, *np.flatnonzero(links)]
        egonet = adjacency[np.ix_(members, members)]
        edges, weight = np.count_nonzero(egonet) / 2, egonet.sum() / 2
        measures.append([len(members) - 1, edges, weight, np.linalg.eigvalsh(egonet)[-1]])
    return np.transpose(measures)


def power_law_scores(x, y):
    exponent, intercept = np.polyfit(np.log(x[x > 0]), np.log(y[x > 0]), 1)
    expected = np.exp(intercept) * x**exponent
    return [
        max(a, b) / min(a, b) * np.log(abs(a - b) + 1) if a else 0
        for a, b in zip(y, expected, strict=True)
    ]


def neighbor_graph(points, count):
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    chosen = distances.argsort(axis=1).argsort(axis=1) <= count
    np.fill_diagonal(chosen, False)
    return (chosen | chosen.T) * (1 + distances / distances[chosen].mean())
