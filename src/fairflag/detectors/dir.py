"""DIR, Feldman and others' disparate impact remover, as a baseline of the FairOD paper."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

from fairflag.arrays import Floats, Matrix, Positions
from fairflag.detectors.networks.network import Network
from fairflag.detectors.networks.selection import FairAutoEncoder, Start, TrainedGrid, as_grid

_KNOTS = 32  # The points of each column's curve from a value to its mean move.


@dataclass
class Repaired:
    """Moves each value as far as the training values like it moved on average, then scores."""

    knots: Floats
    moves: Floats
    network: Network

    def errors(self, X: Matrix) -> Floats:
        def moved(at: int, values: Floats) -> Floats:
            return np.asarray(values + np.interp(values, self.knots[at], self.moves[at]))

        return self.network.errors(_map_columns(X, moved))


@dataclass(kw_only=True, repr=False, eq=False)
class DIR(FairAutoEncoder):
    """An autoencoder trained on features that were edited to look alike in every group.

    Each value moves towards the median, over the groups, of its quantile in its own group. That
    needs the group, so in scoring a value makes the mean move of the training values near it. The
    fairest level is kept. It takes the parameters of `AutoEncoder`, and this one.

    Parameters
    ----------
    repair_level : float or sequence of float
        How far the values move, from 0 to 1.

    Examples
    --------
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> X, y, group = make_synth1()
    >>> DIR(repair_level=[0, 1], random_state=0).fit(X, sensitive_features=group).best_params_
    {'repair_level': 1.0}
    """

    repair_level: float | Sequence[float] = (1e-4, 1e-3, 0.01, 0.1, 1.0)

    def _candidates(self, start: Start) -> TrainedGrid:
        levels = as_grid("repair_level", self.repair_level, most=1)
        knots = np.empty((start.X.shape[1], _KNOTS))
        moves = np.empty_like(knots)

        def full_move(at: int, values: Floats) -> Floats:
            move = repair(values, start.groups.crossed.members) - values
            knots[at], moves[at] = _mean_moves(values, move)
            return move

        full_moves = _map_columns(start.X, full_move)
        for level in levels:
            network = start.recipe.train(start.X + level * full_moves)
            yield {"repair_level": level}, Repaired(knots, level * moves, network)


def repair(values: Floats, members: list[Positions]) -> Floats:
    """Give each group's values the same distribution, keeping the order within each."""
    # Feldman and others (2015): each quantile moves to its median over the groups.
    shares = np.empty_like(values)
    for rows in members:
        shares[rows] = (stats.rankdata(values[rows]) - 0.5) / len(rows)
    distinct, places = np.unique(shares, return_inverse=True)
    quantiles = [np.sort(values[rows])[(distinct * len(rows)).astype(int)] for rows in members]
    return np.asarray(np.median(quantiles, axis=0)[places])


def _mean_moves(values: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """The mean value and move in up to `_KNOTS` ranges, padded by repeating the last."""
    ranks = np.searchsorted(np.sort(values), values)
    ranges = ranks * _KNOTS // len(values)
    sizes = np.bincount(ranges)
    used = np.flatnonzero(sizes)
    used = np.pad(used, (0, _KNOTS - len(used)), mode="edge")
    mean_values = np.bincount(ranges, values)[used] / sizes[used]
    mean_moves = np.bincount(ranges, moves)[used] / sizes[used]
    return mean_values, mean_moves


def _map_columns(X: Matrix, change: Callable[[int, Floats], Floats]) -> Matrix:
    """Apply ``change(position, column)``. In a sparse matrix, the zeros stay as they are."""
    if not sparse.issparse(X):
        return np.column_stack([change(at, column) for at, column in enumerate(X.T)])
    columns = X.tocsc(copy=True)
    columns.eliminate_zeros()
    for at in range(X.shape[1]):
        stored = slice(columns.indptr[at], columns.indptr[at + 1])
        rows = columns.indices[stored]
        column = np.zeros(X.shape[0])
        column[rows] = columns.data[stored]
        columns.data[stored] = change(at, column)[rows]
    return columns.tocsr()
