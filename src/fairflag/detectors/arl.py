"""ARL, adversarial representation learning, as a baseline of the FairOD paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.networks.network import Network
from fairflag.detectors.networks.recipe import Recipe
from fairflag.detectors.networks.selection import Candidate, FairAutoEncoder, as_grid
from fairflag.detectors.preprocessing.groups import Protected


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

    def _candidates(
        self, X: Matrix, groups: Protected, base_scores: Floats, recipe: Recipe
    ) -> Iterator[Candidate]:
        from fairflag.detectors.training.reconstruction import train_autoencoder
        from fairflag.detectors.training.representations import train_encoders

        grid = as_grid("adversary_weight", self.adversary_weight)
        encoders = train_encoders(X, groups.crossed, self.base_network_.view, grid, recipe)
        for weight, encoder in zip(grid, encoders, strict=True):
            network = train_autoencoder(encoder.hidden(X), recipe)
            yield {"adversary_weight": weight}, Encoded(encoder, network)
