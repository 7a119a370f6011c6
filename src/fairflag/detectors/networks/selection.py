"""What FairOD and its baselines share: train BASE, train candidates, and keep one of them."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from fairflag.arguments import check_number
from fairflag.arrays import Floats, Mask, Matrix
from fairflag.detectors.autoencoder import AutoEncoder
from fairflag.detectors.base import threshold_for
from fairflag.detectors.fair import FairDetector, Splice, shortlist_cut
from fairflag.detectors.networks.network import Network, Recipe
from fairflag.detectors.preprocessing.groups import Protected, least_size
from fairflag.metrics import Groups, fairness, group_fidelity

# Each candidate's settings, and the object whose `errors(X)` gives its scores.
TrainedGrid = Iterable[tuple[dict[str, float], Any]]

_MOST_PEER_GROUPS = 64  # Each has its own soft ranks in every step of training.
# Candidates this near the most even one are as good, so the outcomes may choose among them.
_AS_EVEN = 0.05


class Start(NamedTuple):
    """What every candidate starts from: the training rows, and BASE with its scores of them.

    Only rows whose base score is above `shortlist_cut` may be flagged. A candidate should keep
    BASE's order among `peers`, who share all their protected values.
    """

    X: Matrix
    groups: Protected
    recipe: Recipe
    base: Network
    base_scores: Floats
    shortlist_cut: float
    peers: Groups

    @property
    def shortlisted(self) -> Mask:
        return self.base_scores > self.shortlist_cut

    def splice(self, scores: Floats) -> Splice:
        return Splice.of(scores, self.base_scores, self.recipe.share, self.shortlist_cut)

    def flags(self, scores: Floats) -> Mask:
        """Whom a candidate with these scores would flag."""
        scores = self.splice(scores).join(scores, self.base_scores)
        return scores > threshold_for(scores, self.recipe.share)

    def parities(self, flags: Mask) -> Floats:
        """The Fairness of the flags on each attribute."""
        found = [
            fairness(flags, attribute, min_group=least_size(attribute, self.recipe.share))
            for attribute in self.groups.varying
        ]
        return np.nan_to_num(found)

    def measure(self, scores: Floats) -> dict[str, float]:
        """A candidate's entry in `candidates_`."""
        flags = self.flags(scores)
        measures = {
            "fairness": fmean(self.parities(flags)),
            "group_fidelity": group_fidelity(scores, self.base_scores, self.peers),
        }
        if self.groups.outcomes is not None:
            measures["caught"] = int((self.groups.outcomes[flags] == 1).sum())
        return measures


class FairAutoEncoder(FairDetector, AutoEncoder):
    """An autoencoder that uses the groups in training, and never in scoring.

    No network sees an outcome. Given `labels`, `fit` uses them only to choose, among networks that
    are about as even as the one that it would keep, the one that catches most.

    Attributes
    ----------
    candidates_ : list of dict
        Each setting tried, with its ``fairness`` and ``group_fidelity`` on the training rows, and
        the cases ``caught`` if there are labels. With several attributes, the first is a mean over
        them, and the second is within their combinations. Groups due fewer than five flags are
        left out of ``fairness``, if two others remain.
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
        start = self._start(self.encoder_.one_hot(X), groups)
        self.base_network_ = start.base
        self.base_threshold_ = threshold_for(start.base_scores, self.contamination)
        settings, networks = zip(*self._candidates(start), strict=True)
        scores = [network.errors(start.X) for network in networks]
        self.candidates_ = [
            setting | start.measure(own) for setting, own in zip(settings, scores, strict=True)
        ]
        kept = self._keep(scores, start)
        self.best_params_ = settings[kept]
        self.network_ = networks[kept]
        self.splice_ = start.splice(scores[kept])

    def _start(self, X: Matrix, groups: Protected) -> Start:
        share = self.contamination
        recipe = self._recipe(X)
        base = recipe.train(X)
        base_scores = base.errors(X)
        # The paper's baselines have no shortlist.
        cut = shortlist_cut(base_scores, share, getattr(self, "shortlist", None))
        peers = groups.pooled(least_size(groups.crossed, share), _MOST_PEER_GROUPS)
        return Start(X, groups, recipe, base, base_scores, cut, peers)

    def _fair_and_base(self, X: Matrix) -> tuple[Floats, Floats]:
        fair, base = self._errors([self.network_, self.base_network_], X)
        return fair, base

    def _keep(self, scores: list[Floats], start: Start) -> int:
        """The position of the candidate to keep: by default, the fairest."""
        fairest = int(np.argmax([found["fairness"] for found in self.candidates_]))
        return self._best_by_outcomes(fairest, range(len(scores)))

    def _best_by_outcomes(self, chosen: int, allowed: Iterable[int]) -> int:
        """The candidate that catches most, of those about as even as the one `chosen` so far."""
        least = self.candidates_[chosen]["fairness"] - _AS_EVEN
        rivals = [at for at in allowed if self.candidates_[at]["fairness"] >= least]
        return max([chosen, *rivals], key=lambda at: self.candidates_[at].get("caught", 0))


def as_grid(name: str, values: Any, most: float = math.inf) -> list[float]:
    """One number or several, each checked to lie between 0 and `most`."""
    grid = np.ravel(values).tolist() or [values]  # An empty grid is refused as no number.
    allowed = f"one or more numbers from 0 to {most}"
    return [check_number(name, value, lambda n: 0 <= n <= most, allowed) for value in grid]
