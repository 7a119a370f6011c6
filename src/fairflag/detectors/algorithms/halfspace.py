"""Tukey's half-space depth: the fewest points in a closed half-space that holds a given row."""

from functools import partial

import numpy as np

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.kernels import kernel
from fairflag.threads import on_all_cores

# Angles are whole numbers below 2^41, so rounding noise in decimals does not bend a straight line.
_ANGLE_BITS = 41
_ANGLE_MASK = 2**_ANGLE_BITS - 1
_QUARTER_TURN = 2 ** (_ANGLE_BITS - 1) - 1
# Simple slopes fall on whole and half numbers, so angles are rounded at neither.
_ANGLE_ROUNDING = 0.3
_SMALLEST_FLOAT = 5e-324  # Added to a divisor that may be 0.
# A projection varies in its last bits with its batch, and must still tie with itself.
_PROJECTION_SLACK = 1e-13
# The columns of a sector's tally.
_LEAVING = 0
_JOINING = 1
_SIZE = 2
_POINTS_IN_A_SECTOR = 16  # On average. Finer sectors bound better, but cost more to tally.
# The sizes of one thread's job.
_PAIRS_AT_ONCE = 2**24
_PROJECTIONS_AT_ONCE = 2**21


def planar_depth(X: Floats, points: Floats, counts: Positions) -> Positions:
    """The exact depth of each row of X among counted points in the plane."""
    # Scaling by powers of two spreads the angles out, and rounds nothing.
    quartiles = np.array([np.quantile(np.unique(column), [0.25, 0.75]) for column in points.T])
    _, exponents = np.frexp(quartiles[:, 1] - quartiles[:, 0])
    scale = np.ldexp(1.0, exponents)
    xs, ys = np.ascontiguousarray((points / scale).T)
    step = max(1, _PAIRS_AT_ONCE // len(points))
    blocks = [X[start : start + step] / scale for start in range(0, len(X), step)]
    measure = partial(_planar_depths, xs=xs, ys=ys, weights=counts.astype(np.intp))
    return np.concatenate(list(on_all_cores(measure, blocks, "Measuring depth")))


def directional_depth(
    X: Matrix, points: Matrix, counts: Positions, directions: Floats
) -> Positions:
    """The least depth along any of the directions, which is never below the exact depth."""
    slack = _PROJECTION_SLACK * (abs(X) @ np.abs(directions).max(axis=0))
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
    angles = np.empty_like(weights)
    moves = np.empty_like(weights)
    size = weights.sum()
    for row in range(len(X)):
        above, below = _look_around(X[row, 0], X[row, 1], xs, ys, weights, angles, moves)
        emptiest = _emptiest_side(angles, moves, above, above + below)
        at_the_row = size - above - below  # These are in every half-space that holds it.
        depths[row] = at_the_row + emptiest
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
    above = 0
    below = 0
    for point in range(len(xs)):
        across = xs[point] - x
        up = ys[point] - y
        # With `&` and `|`, which do not branch, the compiler can vectorise this loop.
        is_above = (up > 0) | ((up == 0) & (across > 0))
        is_below = (up < 0) | ((up == 0) & (across < 0))
        side = 1 if is_above else -1 if is_below else 0
        # A pseudo-angle, which rises from 0 to 2 in the order of the true angle.
        turn = 1 - side * across / (abs(across) + abs(up) + _SMALLEST_FLOAT)
        # The mask keeps even a NaN within range.
        angles[point] = int(turn * _QUARTER_TURN + _ANGLE_ROUNDING) & _ANGLE_MASK
        moves[point] = -side * weights[point]
        above += weights[point] if is_above else 0
        below += weights[point] if is_below else 0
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
        entries = np.empty(len(tallies), np.intp)  # The count as the line enters each sector.
        sizes = np.zeros(len(tallies), np.intp)  # Of the sectors to split, and 0 for the others.
        for sector in range(len(tallies)):
            entries[sector] = count
            least = min(least, count, total - count)
            count += tallies[sector, _JOINING] - tallies[sector, _LEAVING]
        for sector, entry in enumerate(entries):
            lowest = entry - tallies[sector, _LEAVING]
            highest = entry + tallies[sector, _JOINING]
            if min(lowest, total - highest) < least:
                sizes[sector] = tallies[sector, _SIZE]
        kept_angles, kept_moves, starts = _gather(angles, moves, sectors, sizes)
        for chosen in np.flatnonzero(sizes):
            start = starts[chosen]
            end = start + sizes[chosen]
            pending.append((kept_angles[start:end], kept_moves[start:end], entries[chosen]))
    return least


@kernel
def _gather(
    angles: Positions, moves: Positions, sectors: Positions, sizes: Positions
) -> tuple[Positions, Positions, Positions]:
    """The points of the sectors that have a size, grouped by sector, and where each starts."""
    places = sizes.cumsum()  # A counting sort, which fills each sector from its end.
    kept_angles = np.empty(places[-1], np.intp)
    kept_moves = np.empty(places[-1], np.intp)
    for point in range(len(sectors)):
        sector = sectors[point]
        if sizes[sector]:
            places[sector] -= 1
            kept_angles[places[sector]] = angles[point]
            kept_moves[places[sector]] = moves[point]
    return kept_angles, kept_moves, places


@kernel
def _tally_sectors(angles: Positions, moves: Positions) -> tuple[Positions, Positions]:
    """Cut the angles' range evenly. Tally each sector's leaving weight, joining weight and size."""
    low = angles[0]
    high = angles[0]
    for point in range(len(angles)):
        low = min(low, angles[point])
        high = max(high, angles[point])
    # A sector is 2^shift wide. There are at least two, unless all the angles are equal.
    last_sector = 3 + len(angles) // _POINTS_IN_A_SECTOR
    shift = 0
    while (high - low) >> shift > last_sector:
        shift += 1
    sectors = np.empty_like(angles)
    tallies = np.zeros((((high - low) >> shift) + 1, 3), np.intp)
    for point in range(len(angles)):
        sector = (angles[point] - low) >> shift
        sectors[point] = sector
        tallies[sector, _JOINING if moves[point] > 0 else _LEAVING] += abs(moves[point])
        tallies[sector, _SIZE] += 1
    return sectors, tallies
