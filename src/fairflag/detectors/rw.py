"""RW, the reweighting baseline of the FairOD paper, after Kamiran and Calders."""

from fairflag.detectors.networks.selection import FairAutoEncoder, Start, TrainedGrid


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

    def _candidates(self, start: Start) -> TrainedGrid:
        groups = start.groups.crossed
        group_weights = groups.sizes.mean() / groups.sizes
        yield {}, start.recipe.train(start.X, group_weights[groups.codes])
