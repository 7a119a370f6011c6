"""Tukey's half-space depth: the fewest points in a closed half-space that holds a given row."""

import numpy as np

from fairflag.detectors.columns import Floats, Indices, Matrix
from fairflag.search.runtime import kernel, on_all_cores

# Angles are whole numbers below 2^41, so rounding noise in decimals does not bend a straight line.
_ANGLE_BITS = 41
_PAIRS_AT_ONCE = 2**24
_PROJECTIONS_AT_ONCE = 2**21


def planar_depth(X: Floats, points: Floats, counts: Indices) -> Indices:
    """The exact depth of each row of X among counted points in the plane."""
    # Scaling by powers of two spreads the angles out, and rounds nothing.
    gaps = [np.diff(np.quantile(np.unique(column), [0.25, 0.75]))[0] for column in points.T]
    scale = np.ldexp(1.0, np.frexp(gaps)[1])
    xs, ys, weights = np.vstack([(points / scale).T, counts]).copy()
    sector_bits = max(1, len(points).bit_length() - 4)
    step = max(1, _PAIRS_AT_ONCE // len(points))
    blocks = [X[start : start + step] / scale for start in range(0, len(X), step)]
    depths = on_all_cores(
        lambda block: _planar_depths(block, xs, ys, weights.astype(np.intp), sector_bits),
        blocks,
        "Measuring depth",
    )
    return np.concatenate(list(depths))


def directional_depth(X: Matrix, points: Matrix, counts: Indices, directions: Floats) -> Indices:
    """The least depth along any of the directions, which is never below the exact depth."""
    # A row's projection varies in its last bits with its batch, and must still tie with itself.
    slack = 1e-13 * (abs(X) @ np.abs(directions).max(axis=0))
    training = points[np.repeat(np.arange(points.shape[0]), counts)]
    depths = np.full(X.shape[0], training.shape[0])
    step = max(1, _PROJECTIONS_AT_ONCE // max(X.shape[0], training.shape[0]))
    blocks = [directions[start : start + step] for start in range(0, len(directions), step)]

    def least_in(block: Floats) -> Indices:
        ranked = np.sort(np.ascontiguousarray(block @ training.T))
        return _lower_depths(np.ascontiguousarray(block @ X.T), ranked, slack, depths.copy())

    for found in on_all_cores(least_in, blocks, "Measuring depth"):
        depths = np.minimum(depths, found)
    return depths


@kernel
def _lower_depths(projected: Floats, ranked: Floats, slack: Floats, depths: Indices) -> Indices:
    """Lower each depth to the count on either side of its row, searching only where that helps."""
    size = ranked.shape[1]
    for direction in range(len(ranked)):
        line = ranked[direction]
        for row, depth in enumerate(depths):
            high = projected[direction, row] + slack[row]
            low = projected[direction, row] - slack[row]
            if depth and high < line[depth - 1]:
                depth = np.searchsorted(line, high, side="right")
            if depth and low > line[size - depth]:
                depth = size - np.searchsorted(line, low)
            depths[row] = depth
    return depths


@kernel
def _planar_depths(
    X: Floats, xs: Floats, ys: Floats, weights: Indices, sector_bits: int
) -> Indices:
    depths = np.empty(len(X), np.intp)
    angles, moves = np.empty_like(weights), np.empty_like(weights)
    size = weights.sum()
    for row in range(len(X)):
        above, below = _look_around(X[row, 0], X[row, 1], xs, ys, weights, angles, moves)
        emptiest = _emptiest_side(angles, moves, above, below, sector_bits)
        depths[row] = size - above - below + emptiest
    return depths


@kernel
def _look_around(
    x: float, y: float, xs: Floats, ys: Floats, weights: Indices, angles: Indices, moves: Indices
) -> tuple[int, int]:
    """Turn a line half a circle about (x, y), from the horizontal, watching its upper side.

    Fills in when each point crosses the line and how that moves the count. Returns the counts
    above and below at the start. Points at (x, y) are on neither side.
    """
    above = below = 0
    for point in range(len(xs)):
        across, up = xs[point] - x, ys[point] - y
        is_above = (up > 0) | ((up == 0) & (across > 0))
        is_below = (up < 0) | ((up == 0) & (across < 0))
        side = int(is_above) - int(is_below)
        turn = 1 - side * across / (abs(across) + abs(up) + 5e-324)  # Rises from 0 to 2.
        # The mask keeps even a NaN within the sectors.
        angles[point] = int(turn * (2 ** (_ANGLE_BITS - 1) - 1) + 0.3) & (2**_ANGLE_BITS - 1)
        moves[point] = -side * weights[point]
        above += is_above * weights[point]
        below += is_below * weights[point]
    return above, below


@kernel
def _emptiest_side(angles: Indices, moves: Indices, above: int, below: int, bits: int) -> int:
    """The least count on either side during the turn.

    Within a sector the count stays between its value on entry less all that leave, and that value
    plus all that join. So only sectors where those bounds beat the best boundary are sorted.
    """
    shift, total = _ANGLE_BITS - bits, above + below
    joining, leaving = np.zeros(1 << bits, np.intp), np.zeros(1 << bits, np.intp)
    for point, angle in enumerate(angles):
        joining[angle >> shift] += max(moves[point], 0)
        leaving[angle >> shift] += max(-moves[point], 0)
    counts = np.empty_like(joining)
    count, least = above, total
    for sector in range(len(counts)):
        counts[sector] = count
        least = min(least, count, total - count)
        count += joining[sector] - leaving[sector]
    promising = (counts - leaving < least) | (total - counts - joining < least)
    inside = np.array([point for point, angle in enumerate(angles) if promising[angle >> shift]])
    inside = inside[np.argsort(angles[inside], kind="mergesort")]
    for place, point in enumerate(inside):
        sector = angles[point] >> shift
        counts[sector] += moves[point]
        if place + 1 == len(inside) or angles[inside[place + 1]] != angles[point]:
            least = min(least, counts[sector], total - counts[sector])
    return least
