"""RW, the reweighting baseline of the FairOD paper, after Kamiran and Calders."""

from collections.abc import Iterator

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.networks.recipe import Recipe
from fairflag.detectors.networks.selection import Candidate, FairAutoEncoder
from fairflag.detectors.preprocessing.groups import Protected


class RW(FairAutoEncoder):
    """An autoencoder whose training gives every group the same total weight.

    Several attributes are crossed. It takes the parameters of `AutoEncoder`.

    Examples
    --------
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> X, y, group = make_synth1()
    >>> int((RW(random_state=0).fit_predict(X, sensitive_features=group) == -1).sum())
    120
    """

    def _candidates(
        self, X: Matrix, groups: Protected, base_scores: Floats, recipe: Recipe
    ) -> Iterator[Candidate]:
        from fairflag.detectors.training.reconstruction import train_autoencoder

        sizes = groups.crossed.sizes
        yield {}, train_autoencoder(X, recipe, (sizes.mean() / sizes)[groups.crossed.codes])
