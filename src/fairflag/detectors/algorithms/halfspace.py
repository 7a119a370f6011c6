"""Tukey's half-space depth: the fewest points in a closed half-space that holds a given row."""

from functools import partial

import numpy as np

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.kernels import kernel
from fairflag.threads import on_all_cores

# Angles are whole numbers below 2^41, so rounding noise in decimals does not bend a straight line.
_ANGLE_BITS = 41
_LEAVING, _JOINING, _SIZE = range(3)
_PAIRS_AT_ONCE = 2**24
_PROJECTIONS_AT_ONCE = 2**21


def planar_depth(X: Floats, points: Floats, counts: Positions) -> Positions:
    """The exact depth of each row of X among counted points in the plane."""
    # Scaling by powers of two spreads the angles out, and rounds nothing.
    gaps = [np.diff(np.quantile(np.unique(column), [0.25, 0.75]))[0] for column in points.T]
    scale = np.ldexp(1.0, np.frexp(gaps)[1])
    xs, ys = np.ascontiguousarray((points / scale).T)
    step = max(1, _PAIRS_AT_ONCE // len(points))
    blocks = [X[start : start + step] / scale for start in range(0, len(X), step)]
    measure = partial(_planar_depths, xs=xs, ys=ys, weights=counts.astype(np.intp))
    return np.concatenate(list(on_all_cores(measure, blocks, "Measuring depth")))


def directional_depth(
    X: Matrix, points: Matrix, counts: Positions, directions: Floats
) -> Positions:
    """The least depth along any of the directions, which is never below the exact depth."""
    # A row's projection varies in its last bits with its batch, and must still tie with itself.
    slack = 1e-13 * (abs(X) @ np.abs(directions).max(axis=0))
    training = points[np.repeat(np.arange(points.shape[0]), counts)]
    depths = np.full(X.shape[0], training.shape[0])
    step = max(1, _PROJECTIONS_AT_ONCE // max(X.shape[0], training.shape[0]))
    blocks = [directions[start : start + step] for start in range(0, len(directions), step)]

    def least_in(block: Floats) -> Positions:
        ranked = np.sort(np.ascontiguousarray(block @ training.T))
        return _lower_depths(np.ascontiguousarray(block @ X.T), ranked, slack, depths.copy())

    for found in on_all_cores(least_in, blocks, "Measuring depth"):
        depths = np.minimum(depths, found)
    return depths


@kernel
def _lower_depths(projected: Floats, ranked: Floats, slack: Floats, depths: Positions) -> Positions:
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
def _planar_depths(X: Floats, xs: Floats, ys: Floats, weights: Positions) -> Positions:
    depths = np.empty(len(X), np.intp)
    angles, moves = np.empty_like(weights), np.empty_like(weights)
    size = weights.sum()
    for row in range(len(X)):
        above, below = _look_around(X[row, 0], X[row, 1], xs, ys, weights, angles, moves)
        emptiest = _emptiest_side(angles, moves, above, above + below)
        depths[row] = size - above - below + emptiest
    return depths


@kernel
def _look_around(
    x: float,
    y: float,
    xs: Floats,
    ys: Floats,
    weights: Positions,
    angles: Positions,
    moves: Positions,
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
        # The mask keeps even a NaN within range.
        angles[point] = int(turn * (2 ** (_ANGLE_BITS - 1) - 1) + 0.3) & (2**_ANGLE_BITS - 1)
        moves[point] = -side * weights[point]
        above += is_above * weights[point]
        below += is_below * weights[point]
    return above, below


@kernel
def _emptiest_side(all_angles: Positions, all_moves: Positions, above: int, total: int) -> int:
    """The least count on either side during the turn, found without sorting the angles.

    Within a sector the count stays between its value on entry less all that leave, and that value
    plus all that join. Only sectors where those bounds beat the best so far are split further.
    """
    least = min(above, total - above)
    pending = [(all_angles, all_moves, above)]
    while pending:
        angles, moves, count = pending.pop()
        sectors, tallies = _tally_sectors(angles, moves)
        if len(tallies) == 1:
            continue  # These points are in line, and cross together.
        entries, sizes = np.empty(len(tallies), np.intp), np.zeros(len(tallies), np.intp)
        for sector in range(len(tallies)):
            entries[sector] = count
            least = min(least, count, total - count)
            count += tallies[sector, _JOINING] - tallies[sector, _LEAVING]
        for sector, entry in enumerate(entries):
            lowest, highest = entry - tallies[sector, _LEAVING], entry + tallies[sector, _JOINING]
            if min(lowest, total - highest) < least:
                sizes[sector] = tallies[sector, _SIZE]
        kept_angles, kept_moves, starts = _gather(angles, moves, sectors, sizes)
        for chosen in np.flatnonzero(sizes):
            start, end = starts[chosen], starts[chosen] + sizes[chosen]
            pending.append((kept_angles[start:end], kept_moves[start:end], entries[chosen]))
    return least


@kernel
def _gather(
    angles: Positions, moves: Positions, sectors: Positions, sizes: Positions
) -> tuple[Positions, Positions, Positions]:
    """The points of the sectors that have a size, grouped by sector, and where each starts."""
    places = sizes.cumsum()
    kept_angles, kept_moves = np.empty(places[-1], np.intp), np.empty(places[-1], np.intp)
    for point in range(len(sectors)):
        sector = sectors[point]
        if sizes[sector]:
            places[sector] -= 1
            kept_angles[places[sector]], kept_moves[places[sector]] = angles[point], moves[point]
    return kept_angles, kept_moves, places


@kernel
def _tally_sectors(angles: Positions, moves: Positions) -> tuple[Positions, Positions]:
    """Cut the angles' range evenly. Tally each sector's leaving weight, joining weight and size."""
    low, high, shift = angles[0], angles[0], 0
    for point in range(len(angles)):
        low, high = min(low, angles[point]), max(high, angles[point])
    while (high - low) >> shift > 3 + len(angles) // 16:
        shift += 1
    sectors = np.empty_like(angles)
    tallies = np.zeros((((high - low) >> shift) + 1, 3), np.intp)
    for point in range(len(angles)):
        sector = sectors[point] = (angles[point] - low) >> shift
        tallies[sector, _JOINING if moves[point] > 0 else _LEAVING] += abs(moves[point])
        tallies[sector, _SIZE] += 1
    return sectors, tallies
