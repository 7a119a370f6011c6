"""ARL, adversarial representation learning, as a baseline of the FairOD paper."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.networks.network import Network
from fairflag.detectors.networks.selection import FairAutoEncoder, Start, TrainedGrid, as_grid


@dataclass
class Encoded:
    """Scores the last hidden layer of `encoder`."""

    encoder: Network
    network: Network

    def errors(self, X: Matrix) -> Floats:
        return self.network.errors(self.encoder.hidden(X))


@dataclass(kw_only=True, repr=False, eq=False)
class ARL(FairAutoEncoder):
    """An autoencoder trained on a code from which an adversary cannot tell the group.

    The encoder minimises its reconstruction error less λ times the adversary's loss. The fairest
    λ is kept. It takes the parameters of `AutoEncoder`, and this one.

    Parameters
    ----------
    adversary_weight : float or sequence of float
        λ.

    Examples
    --------
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> X, y, group = make_synth1()
    >>> ARL(adversary_weight=0.9, random_state=0).fit(X, sensitive_features=group).best_params_
    {'adversary_weight': 0.9}
    """

    adversary_weight: float | Sequence[float] = (1e-4, 1e-3, 0.01, 0.1, 0.9)

    def _candidates(self, start: Start) -> TrainedGrid:
        from fairflag.detectors.training.autoencoders import train_encoders

        grid = as_grid("adversary_weight", self.adversary_weight)
        for weight, encoder in zip(grid, train_encoders(start, grid), strict=True):
            network = start.recipe.train(encoder.hidden(start.X))
            yield {"adversary_weight": weight}, Encoded(encoder, network)
