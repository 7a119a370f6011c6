"""FairOD, from Shekhar, Shah and Akoglu, "Fairness-aware Outlier Detection" (AIES 2021)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

from fairflag.arguments import check_choice
from fairflag.detectors.networks.selection import FairAutoEncoder, Start, TrainedGrid, as_grid
from fairflag.errors import TradeOffWarning
from fairflag.metrics import top_overlap

# GroupFidelity passes even a reversed order. This overlap keeps two in three of the top rows.
_LEAST_OVERLAP = 0.5
# Half of the top rows may change, if a high GroupFidelity puts the new ones near the top.
_NEAR_OVERLAP = 1 / 3
_NEAR_FIDELITY = 0.95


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

    def _candidates(self, start: Start) -> TrainedGrid:
        from fairflag.detectors.training.fair_grid import Objective, train_grid

        check_choice("parity", self.parity, ["flags", "scores"])
        if self.fidelity is not None:
            check_choice("fidelity", self.fidelity, ["ndcg", "correlation"])
        gammas = as_grid("gamma", self.gamma) if self.fidelity else [0.0]
        pairs = product(as_grid("alpha", self.alpha, most=1), gammas)
        grid = [{"alpha": alpha, "gamma": gamma} for alpha, gamma in pairs]
        networks = train_grid(start, grid, Objective(self.parity, self.fidelity))
        return zip(grid, networks, strict=True)

    def _keep(self, networks: tuple[Any, ...], start: Start) -> int:
        """Pass over networks that reach parity by flagging other people than BASE would."""

        def overlap(at: int) -> float:
            scores = networks[at].errors(start.X)
            return min(
                top_overlap(scores, start.base_scores, attribute, share=self.contamination)
                for attribute in start.groups.varying
            )

        def is_faithful(at: int) -> bool:
            is_near = self.candidates_[at]["group_fidelity"] >= _NEAR_FIDELITY
            return overlap(at) >= (_NEAR_OVERLAP if is_near else _LEAST_OVERLAP)

        points = [(found["fairness"], found["group_fidelity"]) for found in self.candidates_]
        ranked = sorted(range(len(points)), key=lambda at: math.dist(points[at], (1, 1)))
        if self.fidelity is None or len(ranked) == 1:
            return ranked[0]  # The ablation, and a setting that the user chose, stay as trained.
        faithful = next(filter(is_faithful, ranked), None)
        kept = max(ranked, key=overlap) if faithful is None else faithful
        worst = start.parities(networks[kept].errors(start.X)).min()
        reached = f"a Fairness of {worst:.2f} on the training rows' worst attribute"
        if faithful is None:
            message = (
                "Every FairOD network flags other people than the plain detector would in the "
                f"same groups. It kept the nearest (top overlap {overlap(kept):.2f}), at "
                f"{reached}. It may detect much less."
            )
        else:
            message = (
                "FairOD could even these flags further only by flagging other people than the "
                f"plain detector would in the same groups. It kept the order, at {reached}."
            )
        if faithful != ranked[0]:
            warnings.warn(message, TradeOffWarning, stacklevel=7)
        return kept
