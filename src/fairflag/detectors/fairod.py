"""FairOD, from Shekhar, Shah and Akoglu, "Fairness-aware Outlier Detection" (AIES 2021)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from fairflag.arguments import TOLERANCE, check_choice
from fairflag.arrays import Floats
from fairflag.detectors.algorithms.offsets import is_within
from fairflag.detectors.fair import SHORTLIST, shortlist_words
from fairflag.detectors.networks.selection import FairAutoEncoder, Start, TrainedGrid, as_grid
from fairflag.errors import TradeOffWarning
from fairflag.metrics.ranking import share_changed

# GroupFidelity passes even a reversed order, so only this share of the top rows may change.
_MOST_CHANGED = 1 / 3
# Half of them may, if a high GroupFidelity shows that the new ones were near the top.
_MOST_CHANGED_IF_NEAR = 1 / 2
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
    shortlist : float or None
        Nobody is flagged whom the plain autoencoder ranks below this many times `contamination`.
        The paper has no such limit.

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
    shortlist: float | None = SHORTLIST

    def _candidates(self, start: Start) -> TrainedGrid:
        from fairflag.detectors.training.fair_grid import Objective, train_grid

        check_choice("parity", self.parity, ["flags", "scores"])
        if self.fidelity is not None:
            check_choice("fidelity", self.fidelity, ["ndcg", "correlation"])
        gammas = as_grid("gamma", self.gamma) if self.fidelity else [0.0]
        pairs = product(as_grid("alpha", self.alpha, most=1), gammas)
        grid = [{"alpha": alpha, "gamma": gamma} for alpha, gamma in pairs]
        networks = train_grid(start, grid, Objective(self.parity, self.fidelity, len(start.peers)))
        return zip(grid, networks, strict=True)

    def _keep(self, scores: list[Floats], start: Start) -> int:
        """Pass over networks that reach parity by flagging other people than BASE would."""
        points = [(found["fairness"], found["group_fidelity"]) for found in self.candidates_]
        ranked = sorted(range(len(points)), key=lambda at: math.dist(points[at], (1, 1)))
        if self.fidelity is None or len(ranked) == 1:
            # The ablation, and a setting that the user chose, stay as trained.
            kept = self._best_by_outcomes(ranked[0], ranked)
            self._warn_if_uneven(scores[kept], start, passed_over=False)
            return kept

        changed = [_share_changed(own, start) for own in scores]
        faithful = [at for at in ranked if _is_faithful(changed[at], points[at][1])]
        if faithful:
            kept = self._best_by_outcomes(faithful[0], faithful)
            self._warn_if_uneven(scores[kept], start, passed_over=faithful[0] != ranked[0])
            return kept
        kept = min(ranked, key=changed.__getitem__)
        warnings.warn(
            "Every FairOD network flags other people than the plain detector would in the same "
            f"groups. It kept the nearest, which changes {changed[kept]:.0%} of the top rows, at "
            f"{_reached(scores[kept], start)}. It may detect much less.",
            TradeOffWarning,
            stacklevel=7,
        )
        return kept

    def _warn_if_uneven(self, scores: Floats, start: Start, *, passed_over: bool) -> None:
        if not passed_over and is_within(TOLERANCE, start.flags(scores), start.groups.varying):
            return
        message = (
            "FairOD could even these flags further only by flagging other people than the plain "
            f"detector would in the same groups. It kept the order, at {_reached(scores, start)}."
        )
        message += shortlist_words(self.contamination, start.shortlist_cut, self.shortlist)
        warnings.warn(message, TradeOffWarning, stacklevel=8)


def _share_changed(scores: Floats, start: Start) -> float:
    in_use = start.splice(scores).join(scores, start.base_scores)
    return share_changed(in_use, start.base_scores, start.peers, start.recipe.share)


def _is_faithful(changed: float, group_fidelity: float) -> bool:
    is_near = group_fidelity >= _NEAR_FIDELITY
    return changed <= (_MOST_CHANGED_IF_NEAR if is_near else _MOST_CHANGED)


def _reached(scores: Floats, start: Start) -> str:
    worst = start.parities(start.flags(scores)).min()
    return f"a Fairness of {worst:.2f} on the training rows' worst attribute"
