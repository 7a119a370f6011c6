"""FairOD, from Shekhar, Shah and Akoglu, "Fairness-aware Outlier Detection" (AIES 2021)."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from fairflag.arrays import Floats, Matrix
from fairflag.detectors.networks.recipe import Recipe
from fairflag.detectors.networks.selection import Candidate, FairAutoEncoder, as_grid
from fairflag.detectors.preprocessing.groups import LEAST_OVERLAP, Protected
from fairflag.errors import InputError, TradeOffWarning
from fairflag.metrics import top_overlap

# Half of the top rows may change, if a high GroupFidelity puts the new ones near the top.
_NEAR_OVERLAP, _NEAR_FIDELITY = 1 / 3, 0.95


@dataclass(kw_only=True, repr=False, eq=False)
class FairOD(FairAutoEncoder):
    """An autoencoder trained to flag groups evenly while keeping the order within each group.

    From the plain autoencoder's weights it minimises α·reconstruction + (1 − α)·disparity +
    γ·infidelity for every α and γ, and keeps the network whose Fairness and GroupFidelity are
    nearest to 1. It sees the groups only in `fit`. Each attribute is evened out by itself; for
    their intersections, see `FairRescorer`. It takes `AutoEncoder`'s parameters, and these.

    Parameters
    ----------
    alpha, gamma : float or sequence of float
        The grid. Single numbers train one network.
    parity : {"flags", "scores"}
        What must not correlate with a group. The paper has "scores", which evens out the mean
        score, but not always the tail that is flagged.
    fidelity : {"ndcg", "correlation", None}
        How each group's order is kept. "correlation" is the paper's FairOD-C, and None its
        FairOD-L.

    Examples
    --------
    >>> from fairflag.datasets.synthetic import make_synth1
    >>> from fairflag.metrics import fairness
    >>> X, y, group = make_synth1()
    >>> model = FairOD(random_state=0).fit(X, sensitive_features=group)
    >>> fairness(model.predict(X) == -1, group) > 0.9
    True
    """

    alpha: float | Sequence[float] = (0.01, 0.5, 0.9)
    gamma: float | Sequence[float] = (0.01, 0.1, 1.0)
    parity: Literal["flags", "scores"] = "flags"
    fidelity: Literal["ndcg", "correlation"] | None = "ndcg"

    def _keep(
        self, ranked: list[Candidate], X: Matrix, groups: Protected, base_scores: Floats
    ) -> Candidate:
        """Pass over networks that reach parity by flagging other people than BASE would."""

        def overlap(candidate: Candidate) -> float:
            scores, share = candidate[1].errors(X), self.contamination
            return min(top_overlap(scores, base_scores, g, share=share) for g in groups.attributes)

        def is_faithful(candidate: Candidate) -> bool:
            shared = overlap(candidate)
            if not _NEAR_OVERLAP <= shared < LEAST_OVERLAP:
                return shared >= LEAST_OVERLAP
            measured = self._measure(candidate[1].errors(X), base_scores, groups)
            return measured["group_fidelity"] >= _NEAR_FIDELITY

        if self.fidelity is None or len(ranked) == 1:
            return ranked[0]  # The ablation, and a setting that the user chose, stay as trained.
        kept = next(filter(is_faithful, ranked), None) or max(ranked, key=overlap)
        if kept is not ranked[0]:
            fairness = self._measure(kept[1].errors(X), base_scores, groups)["fairness"]
            warnings.warn(
                "FairOD could even these flags further only by flagging other people than the "
                f"plain detector would in the same groups. It kept the order, at a Fairness of "
                f"{fairness:.2f} on the training rows. FairRescorer may do better.",
                TradeOffWarning,
                stacklevel=5,
            )
        return kept

    def _candidates(
        self, X: Matrix, groups: Protected, base_scores: Floats, recipe: Recipe
    ) -> Iterable[Candidate]:
        from fairflag.detectors.training.fair_grid import Objective, train_grid

        if self.parity not in ("flags", "scores"):
            raise InputError(f"parity must be 'flags' or 'scores', not {self.parity!r}.")
        if self.fidelity not in ("ndcg", "correlation", None):
            raise InputError(
                f"fidelity must be 'ndcg', 'correlation' or None, not {self.fidelity!r}."
            )
        gammas = as_grid("gamma", self.gamma) if self.fidelity else [0.0]
        grid = list(product(as_grid("alpha", self.alpha, most=1), gammas))
        objective = Objective(self.parity, self.fidelity)
        networks = train_grid(X, groups, self.base_network_, base_scores, grid, objective, recipe)
        settings = [{"alpha": alpha, "gamma": gamma} for alpha, gamma in grid]
        return zip(settings, networks, strict=True)

    def _shortfall(self, result: dict[str, float]) -> float:
        return math.hypot(1 - result["fairness"], 1 - result["group_fidelity"])
