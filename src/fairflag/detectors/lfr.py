"""LFR, Zemel and others' learned fair representations, as a baseline of the FairOD paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairflag.arguments import check_whole
from fairflag.arrays import Floats, Matrix
from fairflag.detectors.networks.network import Inputs, Network, View, prototype_shares
from fairflag.detectors.networks.selection import FairAutoEncoder, Start, TrainedGrid, as_grid


@dataclass
class Prototyped:
    """Rebuilds each row as a mixture of `prototypes`, and scores that.

    `places` are the prototypes' coordinates within their own span, so wide rows are never built.
    """

    view: View
    prototypes: Floats
    places: Floats
    network: Network

    def errors(self, X: Matrix) -> Floats:
        return self.network.errors(_mixtures(X, self.view, self.prototypes, self.places))


@dataclass(kw_only=True, repr=False, eq=False)
class LFR(FairAutoEncoder):
    """An autoencoder trained on rows rebuilt from prototypes that every group uses alike.

    The prototypes minimise A_z·disparity + (1 − A_z)·reconstruction, with no classification term.
    The fairest A_z is kept. It takes the parameters of `AutoEncoder`, and these.

    Parameters
    ----------
    parity_weight : float or sequence of float
        A_z, from 0 to 1.
    n_prototypes : int

    Examples
    --------
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> X, y, group = make_synth1()
    >>> len(LFR(random_state=0).fit(X, sensitive_features=group).candidates_)
    5
    """

    parity_weight: float | Sequence[float] = (1e-4, 1e-3, 0.01, 0.1, 0.9)
    n_prototypes: int = 10

    def _candidates(self, start: Start) -> TrainedGrid:
        from fairflag.detectors.training.autoencoders import train_prototypes

        count = check_whole("n_prototypes", self.n_prototypes)
        grid = as_grid("parity_weight", self.parity_weight, most=1)
        view = start.base.view
        for weight, prototypes in zip(grid, train_prototypes(start, count, grid), strict=True):
            # R of the QR decomposition holds the prototypes in an orthonormal basis of their span.
            places = np.asarray(np.linalg.qr(prototypes.T, mode="r"))
            network = start.recipe.train(_mixtures(start.X, view, prototypes, places))
            yield {"parity_weight": weight}, Prototyped(view, prototypes, places, network)


def _mixtures(X: Matrix, view: View, prototypes: Floats, places: Floats) -> Floats:
    """Each row as its mixture of the prototypes, in the coordinates of `places`."""

    def mix(rows: Inputs) -> Floats:
        shares, _ = prototype_shares(prototypes, rows, np)
        return np.asarray(places @ shares)

    return view.apply(X, mix)
