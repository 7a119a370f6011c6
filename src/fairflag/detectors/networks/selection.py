"""What FairOD and its baselines share: train BASE, train candidates, keep one without labels."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.autoencoder import AutoEncoder
from fairflag.detectors.base import threshold_for
from fairflag.detectors.networks.recipe import Recipe
from fairflag.detectors.preprocessing.groups import Protected, least_size
from fairflag.errors import InputError
from fairflag.metrics import fairness, group_fidelity

# A candidate's settings, and the object whose `errors(X)` gives its scores.
Candidate = tuple[dict[str, float], Any]


class FairAutoEncoder(AutoEncoder):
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

    needs_groups: ClassVar[bool] = True

    @property
    def base_(self) -> AutoEncoder:
        """The fitted `AutoEncoder` with the same features, settings and seed."""
        return self._twin(AutoEncoder, network_=self.base_network_, threshold_=self.base_threshold_)

    @abstractmethod
    def _candidates(
        self, X: Matrix, groups: Protected, base_scores: Floats, recipe: Recipe
    ) -> Iterable[Candidate]:
        """Train a network for each setting."""

    def _shortfall(self, result: dict[str, float]) -> float:
        """The candidate with the least is kept: by default, the fairest."""
        return 1 - result["fairness"]

    def _fit(self, X: Matrix, groups: Protected | None) -> None:
        assert groups is not None
        recipe = self._recipe(X)
        from fairflag.detectors.training.reconstruction import train_autoencoder

        self.base_network_ = train_autoencoder(X, recipe)
        base_scores = self.base_network_.errors(X)
        self.base_threshold_ = threshold_for(base_scores, self.contamination)
        trained = list(self._candidates(X, groups, base_scores, recipe))
        self.candidates_ = [
            setting | self._measure(network.errors(X), base_scores, groups)
            for setting, network in trained
        ]
        ranking = np.argsort(
            [self._shortfall(result) for result in self.candidates_], kind="stable"
        )
        ranked = [trained[index] for index in ranking]
        self.best_params_, self.network_ = self._keep(ranked, X, groups, base_scores)

    def _keep(
        self, ranked: list[Candidate], X: Matrix, groups: Protected, base_scores: Floats
    ) -> Candidate:
        """The candidate to keep, given them all from the least shortfall to the most."""
        return ranked[0]

    def _measure(self, scores: Floats, base_scores: Floats, groups: Protected) -> dict[str, float]:
        flags = scores > threshold_for(scores, self.contamination)
        parities, fidelities = [], []
        for attribute in (each for each in groups.attributes if len(each) > 1):
            least = least_size(attribute, self.contamination)
            parities.append(fairness(flags, attribute, min_group=least))
            fidelities.append(group_fidelity(scores, base_scores, attribute))
        return {
            "fairness": float(np.nan_to_num(parities).mean()),
            "group_fidelity": float(np.mean(fidelities)),
        }


def as_grid(name: str, values: Any, most: float = math.inf) -> list[float]:
    """One number or several, each checked to lie between 0 and `most`."""
    grid = np.atleast_1d(values)
    if grid.dtype.kind not in "iuf" or grid.ndim != 1 or not grid.size:
        raise InputError(f"{name} must be a number or a list of numbers, not {values!r}.")
    if not (np.isfinite(grid) & (grid >= 0) & (grid <= most)).all():
        raise InputError(f"{name} must lie between 0 and {most}, not {values!r}.")
    return [float(value) for value in grid]
