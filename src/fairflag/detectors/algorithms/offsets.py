"""Move each group's scores by the least that brings the flag rates within a tolerance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from threadpoolctl import threadpool_limits

from fairflag.arguments import MIN_GROUP
from fairflag.arrays import Floats, Mask, Positions
from fairflag.metrics import Groups, fairness

_MOST_ROWS_FITTED = 100_000  # More would hardly move the offsets.
_KNOTS = 256  # The points of a `TailCurve`.
# A curve keeps at least 0.3 of its slope, so that the base's order always counts, and at most 4.
_STRETCH_BOUNDS = (-0.7, 3)
_LARGEST_SHARE = 0.75  # Twice the share flagged can be everybody, who are always even.
# A row this many widths below the cut has a smooth flag of under 0.003, and is left out.
_NEAR_WIDTHS = 6
_UNLIKELY = 0.025  # Each tail of a binomial test at the 5% level.


class _Stage(NamedTuple):
    """The width of the smooth flags, and the weight on evenness at other shares flagged."""

    width: float
    other_shares: float


class _Prices(NamedTuple):
    """What else counts beside disparity, in its own unit of squared standard errors.

    `worth` is that of a unit of the flagged rows' mean tail score. `move` is the price of a move of
    one unit. Without it, two groups that the features barely tell apart would get huge and opposite
    offsets, which even out the training rows and no others.
    """

    worth: float
    move: float


_FOR_PARITY = (_Prices(worth=1, move=0.01),)
# A tolerance asks for cases. Only if its ratio is missed does a second try put evenness first.
_FOR_A_TOLERANCE = (_Prices(worth=4, move=0.03), _Prices(worth=0.5, move=0.01))
# Wide flags find the region of the best offsets, and narrow ones the offsets themselves.
_STAGES = (_Stage(0.25, 0.6), _Stage(0.08, 0.6), _Stage(0.02, 0.1), _Stage(0.006, 0.05))


@dataclass
class TailCurve:
    """−log of the share of rows that score above a base score. It rises without end."""

    scores: Floats
    tails: Floats
    slope: float

    @classmethod
    def of(cls, scores: Floats) -> "TailCurve":
        values, counts = np.unique(scores, return_counts=True)
        share_below = (np.cumsum(counts) - counts / 2) / len(scores)  # Ties count as half.
        tails = -np.log(1 - share_below)
        knots = np.unique(np.searchsorted(tails, np.linspace(tails[0], tails[-1], _KNOTS)))
        return cls(values[knots], tails[knots], 1 / (scores.std() or 1))

    def __call__(self, scores: Floats) -> Floats:
        beyond = scores - np.clip(scores, self.scores[0], self.scores[-1])
        return np.asarray(np.interp(scores, self.scores, self.tails) + self.slope * beyond)

    def normal_scores(self, scores: Floats) -> Floats:
        """Where a standard normal variable has as large a share above it."""
        tails = np.maximum(self(scores), self.tails[0])  # Nothing ranks below the lowest.
        return np.asarray(-special.ndtri_exp(-tails))

    def stretched(self, about: float, by: float) -> "TailCurve":
        """The curve made steeper by the share `by`, and unmoved at the height `about`."""
        return replace(self, tails=about + (self.tails - about) * (1 + by))


class Moves(NamedTuple):
    """Each group's own curve, and the offset that is added to it."""

    curves: list[TailCurve]
    offsets: Floats


def rescore(base: Floats, chances: Floats, moves: Moves) -> Floats:
    """Each row's score on each group's curve, weighted by its chance of being in that group."""
    scores = np.column_stack([curve(base) for curve in moves.curves]) + moves.offsets
    return np.asarray((chances * scores).sum(axis=1))


def is_within(tolerance: float, flags: Mask, divisions: Sequence[Groups]) -> bool:
    """Whether the flag rates are within the tolerance in each division of the rows.

    Beyond its two largest groups, a division counts only those that are further from the overall
    rate than chance would put them, and are more than a stray value.
    """
    for groups in divisions:
        flagged = groups.count(flags)
        as_few = special.bdtr(flagged, groups.sizes, flags.mean())
        as_many = special.bdtrc(flagged - 1, groups.sizes, flags.mean())
        is_counted = (np.minimum(as_few, as_many) < _UNLIKELY) & (groups.sizes >= MIN_GROUP)
        is_counted[np.argsort(groups.sizes)[-2:]] = True
        rows = is_counted[groups.codes]
        evenness = fairness(flags[rows], groups.take(rows))
        if math.isnan(evenness) or evenness * tolerance < 1:
            return False
    return True


def fit_offsets(
    base: Floats,
    chances: Floats,
    divisions: Sequence[Groups],
    share: float,
    tolerance: float,
    shortlisted: Mask,
) -> Moves:
    """A curve and an offset for each column of `chances`, which even out each of `divisions`.

    Each curve is the base's own, stretched about the cut. L-BFGS trades the base scores of the
    flagged against disparity beyond the tolerance, on smooth flags that sharpen by stages.
    Exact parity is also sought at half and twice the share. A tolerance asks for cases instead.
    Only the rows that are `shortlisted` can be flagged.
    """
    curve = TailCurve.of(base)
    cut = -math.log(share)
    rows = np.random.default_rng(0).permutation(len(base))[:_MOST_ROWS_FITTED]
    sampled = [groups.take(rows) for groups in divisions]
    count = chances.shape[1]
    if not shortlisted[rows].any():
        return Moves([curve] * count, np.zeros(count))
    tails = curve(base[rows]) - cut
    loss = _OffsetLoss(tails, chances[rows], sampled, share, tolerance, shortlisted[rows])

    moves = np.zeros(2 * count)  # Each group's offset, and then each group's stretch.
    bounds = [(None, None)] * count + [_STRETCH_BOUNDS] * count
    limits = {"maxiter": 20 + 3 * count, "ftol": 3e-4}  # Each stage need only start the next.
    for prices in _FOR_PARITY if tolerance == 1 else _FOR_A_TOLERANCE:
        with threadpool_limits(1):  # The products are too small to share out.
            for stage in _STAGES:
                moves = optimize.minimize(
                    loss, moves, args=(prices, stage), jac=True, bounds=bounds, options=limits
                ).x
        offsets, stretches = moves.reshape(2, -1)
        found = Moves([curve.stretched(about=cut, by=stretch) for stretch in stretches], offsets)
        scores = rescore(base, chances, found)
        scores[~shortlisted] = scores.min()
        if is_within(tolerance, scores > np.quantile(scores, 1 - share), divisions):
            break
    return found


class _OffsetLoss:
    """Disparity, less the worth of the flagged rows, plus the price of the moves.

    `tails` are the rows' base scores on the tail curve, measured from the cut. Calling it gives the
    loss and its gradient in the moves.
    """

    def __init__(
        self,
        tails: Floats,
        chances: Floats,
        divisions: Sequence[Groups],
        share: float,
        tolerance: float,
        shortlisted: Mask,
    ) -> None:
        self.rows = len(tails)
        self.tails = tails[shortlisted]
        self.chances = chances[shortlisted]
        self.share = share
        self.tolerance = tolerance
        # Flags are counted once, by cell, and each division then adds up its cells.
        self.cells = reduce(Groups.cross, divisions)
        first_rows = np.unique(self.cells.codes, return_index=True)[1]
        self.groups_of_cells = [groups.codes[first_rows] for groups in divisions]
        self.sizes = [groups.sizes for groups in divisions]
        self.cell_codes = self.cells.codes[shortlisted]

    def __call__(self, moves: Floats, prices: _Prices, stage: _Stage) -> tuple[float, Floats]:
        offsets, stretches = moves.reshape(2, -1) @ self.chances.T
        scores = self.tails * (1 + stretches) + offsets
        total = prices.move * float(moves @ moves)
        by_score = np.zeros(len(scores))  # The gradient in each row's score.
        for share, weight in self._shares(stage):
            due = min(share * self.rows, len(scores))
            near, flags, slopes = _smooth_flags(scores, due, stage.width)
            cells = self.cell_codes[near]
            by_cell = np.zeros(len(self.cells))
            for penalty, gradient in self._disparities(cells, flags, share):
                total += weight * penalty
                by_cell += gradient
            by_flag = -prices.worth * self.tails[near] / due
            total += weight * float(by_flag @ flags)
            by_flag += by_cell[cells]
            # A row that gains a flag takes it from those at the cut.
            at_the_cut = slopes @ by_flag / slopes.sum()
            by_score[near] += weight * slopes * (by_flag - at_the_cut)
        by_move = np.stack([by_score, by_score * self.tails]) @ self.chances
        return total, by_move.ravel() + 2 * prices.move * moves

    def _shares(self, stage: _Stage) -> list[tuple[float, float]]:
        """The shares flagged at which to be even, each with its weight."""
        if self.tolerance > 1:
            return [(self.share, 1)]
        half = self.share / 2
        twice = min(2 * self.share, _LARGEST_SHARE)
        return [(self.share, 1), (half, stage.other_shares), (twice, stage.other_shares / 2)]

    def _disparities(
        self, cells: Positions, flags: Floats, share: float
    ) -> list[tuple[float, Floats]]:
        """Each division's disparity, and its gradient in the flags of each cell."""
        flags_by_cell = np.bincount(cells, flags, len(self.cells))
        found = []
        for groups, sizes in zip(self.groups_of_cells, self.sizes, strict=True):
            flags_by_group = np.bincount(groups, flags_by_cell).astype(np.float64)
            due = share * sizes.astype(np.float64)
            penalty, gradient = _disparity(flags_by_group, due, self.tolerance)
            found.append((penalty, gradient[groups]))
        return found


def _smooth_flags(scores: Floats, due: float, width: float) -> tuple[Positions, Floats, Floats]:
    """The rows near or above the cut, their smooth flags, which add up to `due`, and the slopes."""
    place = max(1, int(due))
    cut = np.partition(scores, -place)[-place]
    near = np.flatnonzero(scores > cut - _NEAR_WIDTHS * width)
    margins = (scores[near] - cut) / width
    for _ in range(2):  # Newton's method moves the cut until the flags add up.
        flags = 0.5 + np.tanh(margins / 2) / 2  # The logistic function.
        slopes = flags * (1 - flags) + 1e-12
        step = np.clip((flags.sum() - due) / slopes.sum(), -1, 1)
        margins -= step
    return near, flags - step * slopes, slopes / width


def _disparity(flags: Floats, due: Floats, ratio: float) -> tuple[float, Floats]:
    """How far pairs of groups' log rates are beyond `ratio`, and its gradient in their `flags`.

    At a ratio of 1 it is about the chi-squared statistic, so small groups weigh little. Each pair
    is aimed a standard error inside the ratio, so that new rows meet it too.
    """
    counts = flags + 0.5  # Haldane's correction keeps the logarithm finite.
    log_rates = np.log(counts / (due + 0.5))
    standard_errors = np.sqrt(1 / due[:, None] + 1 / due)  # Of the log ratio of Poisson counts.
    allowed = np.maximum(math.log(ratio) - standard_errors, 0)
    excess = np.maximum(log_rates[:, None] - log_rates - allowed, 0)
    weighted = excess * np.outer(due, due) / due.sum()
    gradient = 2 * (weighted.sum(axis=1) - weighted.sum(axis=0)) / counts
    return float((weighted * excess).sum()), gradient
