"""What FairOD and its baselines share: train BASE, train candidates, keep one without labels."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from fairflag.arguments import check_number
from fairflag.arrays import Floats, Matrix
from fairflag.detectors.autoencoder import AutoEncoder
from fairflag.detectors.base import threshold_for
from fairflag.detectors.fair import FairDetector
from fairflag.detectors.networks.network import Network, Recipe
from fairflag.detectors.preprocessing.groups import Protected, least_size
from fairflag.metrics import fairness, group_fidelity

# Each candidate's settings, and the object whose `errors(X)` gives its scores.
TrainedGrid = Iterable[tuple[dict[str, float], Any]]


class Start(NamedTuple):
    """What every candidate starts from: the training rows, and BASE with its scores of them."""

    X: Matrix
    groups: Protected
    recipe: Recipe
    base: Network
    base_scores: Floats

    def parities(self, scores: Floats) -> Floats:
        """The Fairness of these scores' flags on each attribute."""
        share = self.recipe.share
        flags = scores > threshold_for(scores, share)
        found = [fairness(flags, g, min_group=least_size(g, share)) for g in self.groups.varying]
        return np.nan_to_num(found)

    def measure(self, scores: Floats) -> dict[str, float]:
        fidelities = [group_fidelity(scores, self.base_scores, g) for g in self.groups.varying]
        return {"fairness": fmean(self.parities(scores)), "group_fidelity": fmean(fidelities)}


class FairAutoEncoder(FairDetector, AutoEncoder):
    """An autoencoder that uses the groups in training, and never in scoring.

    Attributes
    ----------
    candidates_ : list of dict
        Each setting tried, with its ``fairness`` and ``group_fidelity`` on the training rows.
        With several attributes, these are means over the attributes. Groups due fewer than
        five flags are left out of ``fairness``, if two others remain.
    best_params_ : dict
        The setting that was kept.
    """

    @property
    def base_(self) -> AutoEncoder:
        """The fitted `AutoEncoder` with the same features, settings and seed."""
        return self._twin(AutoEncoder, network_=self.base_network_, threshold_=self.base_threshold_)

    @abstractmethod
    def _candidates(self, start: Start) -> TrainedGrid:
        """Train a network for each setting."""

    def _fit(self, X: Matrix, groups: Protected) -> None:
        recipe = self._recipe(X)
        self.base_network_ = recipe.train(X)
        start = Start(X, groups, recipe, self.base_network_, self.base_network_.errors(X))
        settings, networks = zip(*self._candidates(start), strict=True)
        measures = [start.measure(network.errors(X)) for network in networks]
        self.candidates_ = [one | found for one, found in zip(settings, measures, strict=True)]
        kept = self._keep(networks, start)
        self.best_params_ = settings[kept]
        self.network_ = networks[kept]
        self._fit_splice(self.network_.errors(X), start.base_scores)

    def _fair_and_base(self, X: Matrix) -> tuple[Floats, Floats]:
        return self.network_.errors(X), self.base_network_.errors(X)

    def _keep(self, networks: tuple[Any, ...], start: Start) -> int:
        """The position of the candidate to keep: by default, the fairest."""
        return int(np.argmax([found["fairness"] for found in self.candidates_]))


def as_grid(name: str, values: Any, most: float = math.inf) -> list[float]:
    """One number or several, each checked to lie between 0 and `most`."""
    grid = np.ravel(values).tolist() or [values]  # An empty grid is refused as no number.
    allowed = f"one or more numbers from 0 to {most}"
    return [check_number(name, value, lambda n: 0 <= n <= most, allowed) for value in grid]
