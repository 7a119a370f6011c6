"""Move each group's scores by the least that brings the flag rates within a tolerance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import optimize
from threadpoolctl import threadpool_limits

from fairflag.arrays import Floats, Mask, Positions
from fairflag.metrics import Groups, fairness

MOST_ROWS = 100_000
_KNOTS = 256
# Each stage's width of the smooth flags, and its weight on evenness at other shares.
_STAGES = ((0.25, 0.6), (0.08, 0.6), (0.02, 0.1), (0.006, 0.05))
# The price of a move of one unit, in squared standard errors of disparity. It keeps noise from
# deciding who is flagged.
_PRICE = 0.01


@dataclass
class TailCurve:
    """−log of the share of rows that score above a base score. It rises without end."""

    scores: Floats
    tails: Floats
    slope: float

    @classmethod
    def of(cls, scores: Floats) -> "TailCurve":
        values, counts = np.unique(scores, return_counts=True)
        tails = -np.log(1 - (np.cumsum(counts) - counts / 2) / len(scores))
        kept = np.unique(np.searchsorted(tails, np.linspace(tails[0], tails[-1], _KNOTS)))
        return cls(values[kept], tails[kept], 1 / (scores.std() or 1))

    def __call__(self, scores: Floats) -> Floats:
        beyond = scores - np.clip(scores, self.scores[0], self.scores[-1])
        return np.asarray(np.interp(scores, self.scores, self.tails) + self.slope * beyond)


def rescore(base: Floats, chances: Floats, curves: list[TailCurve], offsets: Floats) -> Floats:
    """Each row's score on each group's curve, weighted by its chance of being in that group."""
    scores = np.column_stack([curve(base) for curve in curves]) + offsets
    return np.asarray((chances * scores).sum(axis=1))


def is_within(tolerance: float, flags: Mask, divisions: Sequence[Groups]) -> bool:
    """Whether the flag rates are. Beyond its two largest groups, a division counts only those
    that are further from the overall rate than chance would put them."""
    for groups in divisions:
        due = groups.sizes * flags.mean()
        counts = np.abs(groups.count(flags) - due) > 2 * np.sqrt(due)
        counts[np.argsort(groups.sizes)[-2:]] = True
        rows = counts[groups.codes]
        if not fairness(flags[rows], groups.take(rows)) * tolerance >= 1:
            return False
    return True


def fit_offsets(
    base: Floats, chances: Floats, divisions: Sequence[Groups], share: float, tolerance: float
) -> tuple[list[TailCurve], Floats]:
    """A curve and an offset for each column of `chances`, which even out each of `divisions`.

    Each curve is the base's own, stretched about the cut. L-BFGS trades the base scores of the
    flagged against disparity beyond the tolerance, on smooth flags that sharpen by stages.
    Exact parity is also sought at half and twice the share. A tolerance asks for cases instead.
    """
    curve, cut = TailCurve.of(base), -math.log(share)
    rows = np.random.default_rng(0).permutation(len(base))[:MOST_ROWS]
    tails, weights = curve(base[rows]) - cut, chances[rows]
    cells = reduce(Groups.cross, divisions).take(rows)
    # Each division as the group of each cell, so that the rows are counted only once.
    examples = rows[np.unique(cells.codes, return_index=True)[1]]
    codes = [groups.take(examples).codes for groups in divisions]
    sizes: list[Any] = [np.bincount(column, cells.sizes) for column in codes]

    def loss(moves: Floats, worth: float, width: float, aside: float) -> tuple[float, Floats]:
        offsets, stretches = moves.reshape(2, -1) @ weights.T
        scores = tails * (1 + stretches) + offsets
        total, pulls = _PRICE * float(moves @ moves), np.zeros(len(scores))
        for times, weight in [(1, 1), (0.5, aside), (2, aside / 2)][: 3 if tolerance == 1 else 1]:
            part = min(share * times, 0.75)
            near, flags, slopes = _smooth_flags(scores, part * len(scores), width)
            counts, prices = np.bincount(cells.codes[near], flags, len(cells)), np.zeros(len(cells))
            for column, size in zip(codes, sizes, strict=True):
                penalty, gradient = _disparity(np.bincount(column, counts), part * size, tolerance)
                total, prices = total + weight * penalty, prices + gradient[column]
            costs = -worth * tails[near] / (part * len(scores))
            total += weight * float(costs @ flags)
            costs += prices[cells.codes[near]]
            # A row that gains a flag takes it from those at the cut.
            pulls[near] += weight * slopes * (costs - slopes @ costs / slopes.sum())
        return total, (np.stack([pulls, pulls * tails]) @ weights).ravel() + 2 * _PRICE * moves

    count = chances.shape[1]
    moves, bounds = np.zeros(2 * count), [(None, None)] * count + [(-0.7, 3)] * count
    settings = {"jac": True, "bounds": bounds, "options": {"maxiter": 20 + 3 * count, "ftol": 3e-4}}
    # What a unit of the flagged rows' mean tail score is worth. It falls if the ratio is missed.
    for worth in [1] if tolerance == 1 else [4, 0.5]:
        with threadpool_limits(1):  # The products are too small to share out.
            for stage in _STAGES:
                moves = optimize.minimize(loss, moves, (worth, *stage), **settings).x
        offsets, stretches = moves.reshape(2, -1)
        curves = [replace(curve, tails=cut + (curve.tails - cut) * (1 + by)) for by in stretches]
        scores = rescore(base, chances, curves, offsets)
        if is_within(tolerance, scores > np.quantile(scores, 1 - share), divisions):
            break
    return curves, offsets


def _smooth_flags(scores: Floats, due: float, width: float) -> tuple[Positions, Floats, Floats]:
    """The rows near or above the cut, their smooth flags, which add up to `due`, and the slopes."""
    place = max(1, int(due))
    cut = np.partition(scores, -place)[-place]
    near = np.flatnonzero(scores > cut - 6 * width)
    margins = (scores[near] - cut) / width
    for _ in range(2):  # Newton's method.
        flags = 0.5 + np.tanh(margins / 2) / 2
        slopes = flags * (1 - flags) + 1e-12
        margins -= (step := np.clip((flags.sum() - due) / slopes.sum(), -1, 1))
    return near, flags - step * slopes, slopes / width


def _disparity(flags: Any, due: Floats, ratio: float) -> tuple[float, Floats]:
    """How far pairs of groups' log rates are beyond `ratio`, and its gradient in their `flags`.

    At a ratio of 1 it is about the chi-squared statistic, so small groups weigh little. Each pair
    is aimed a standard error inside the ratio, so that new rows meet it too.
    """
    counts = flags + 0.5
    logs = np.log(counts / (due + 0.5))
    allowed = np.maximum(math.log(ratio) - np.sqrt(1 / due[:, None] + 1 / due), 0)
    excess = np.maximum(logs[:, None] - logs - allowed, 0)
    weighted = excess * np.outer(due, due) / due.sum()
    gradient = 2 * (weighted.sum(axis=1) - weighted.sum(axis=0)) / counts
    return float((weighted * excess).sum()), gradient
