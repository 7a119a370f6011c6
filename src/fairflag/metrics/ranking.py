"""How well a detector keeps the order of a base detector. Ties never depend on row order."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairflag.arguments import check_number, check_whole
from fairflag.arrays import Floats, Mask, Positions
from fairflag.io.frames import check_aligned
from fairflag.metrics.groups import Groups, Label, as_groups
from fairflag.metrics.vectors import as_scores


def group_ndcg(
    scores: ArrayLike, base_scores: ArrayLike, sensitive_features: Any
) -> dict[Label, float]:
    """Each group's NDCG when it is ranked by `scores` and the base detector sets the gains.

    A row's gain is ``2**b - 1``, where b is its base score scaled to [0, 1] over all the rows.
    Rows with equal scores share their gains.

    Examples
    --------
    >>> found = group_ndcg([1, 2, 2, 1], [0, 1, 0, 1], ["a", "a", "b", "b"])
    >>> {label: round(ndcg, 2) for label, ndcg in found.items()}
    {('a',): 1.0, ('b',): 0.63}
    """
    new, base, groups = _checked(scores, base_scores, sensitive_features)
    # Järvelin and Kekäläinen (2002), with the gains of the FairOD paper.
    relevance = (base - base.min()) / (np.ptp(base) or 1.0)
    gains = np.exp2(relevance) - 1
    discounts = 1 / np.log2(np.arange(groups.sizes.max()) + 2)
    return {
        label: _ndcg(new[rows], gains[rows], discounts[: len(rows)])
        for label, rows in zip(groups.labels, groups.members, strict=True)
    }


def group_fidelity(scores: ArrayLike, base_scores: ArrayLike, sensitive_features: Any) -> float:
    """GroupFidelity: the harmonic mean of `group_ndcg`. 1 keeps every group's order.

    It is lenient, since random scores often reach 0.9. Read it beside `top_overlap`.

    Examples
    --------
    >>> group_fidelity([5, 6, 1, 2], [1, 2, 3, 4], ["a", "a", "b", "b"])
    1.0
    """
    ndcg = group_ndcg(scores, base_scores, sensitive_features).values()
    return len(ndcg) / sum(1 / value for value in ndcg)


def top_overlap(
    scores: ArrayLike, base_scores: ArrayLike, sensitive_features: Any, *, share: float = 0.05
) -> float:
    """The Jaccard index of each group's own top `share` under the two detectors, averaged.

    Examples
    --------
    >>> top_overlap([1, 2, 2, 1], [1, 2, 1, 2], ["a", "a", "b", "b"], share=0.5)
    0.5
    """
    check_number("share", share, lambda number: 0 < number <= 1, "above 0 and at most 1")
    new, base, groups = _checked(scores, base_scores, sensitive_features)
    overlaps = [_jaccard(new[rows], base[rows], k) for rows, k in _top_counts(groups, share)]
    return float(np.mean(overlaps))


def share_changed(scores: Floats, base_scores: Floats, groups: Groups, share: float) -> float:
    """How many of the rows in their group's top `share` under the base leave it, as a share.

    Where the base ties at the cut, any choice among those rows is no change.
    """
    changed = 0.0
    total = 0
    for rows, k in _top_counts(groups, share):
        new = shared_flags(scores[rows], k / len(rows))
        base = shared_flags(base_scores[rows], k / len(rows))
        left_the_top = (1 - new[base == 1]).sum()
        joined_the_top = new[base == 0].sum()
        changed += max(left_the_top, joined_the_top)
        total += k
    return float(changed / total)


def shared_flags(scores: Floats, share: float) -> Floats:
    """1 for the top `share` and 0 below it. Rows that tie at the cut share the flags left."""
    cut = np.quantile(scores, 1 - share, method="nearest")
    above = scores > cut
    tied = scores == cut
    # Rounded, so that a whole number of flags stays whole.
    flags_left = np.round(share * len(scores) - above.sum(), 6)
    flags = above.astype(np.float64)
    flags[tied] = flags_left / tied.sum()
    return flags


def top_k_agreement(scores: ArrayLike, base_scores: ArrayLike, k: int) -> float:
    """The Jaccard index of the two detectors' `k` highest rows.

    A tie at the cut counts whole, unless it holds all the other rows, as the unflagged do.

    Examples
    --------
    >>> round(top_k_agreement([4, 3, 2, 1], [4, 2, 3, 1], k=2), 2)
    0.33
    """
    check_aligned(scores, base_scores)
    new = as_scores(scores)
    base = as_scores(base_scores, len(new))
    return _jaccard(new, base, check_whole("k", k, 1, len(new)))


def _checked(
    scores: ArrayLike, base_scores: ArrayLike, sensitive_features: Any
) -> tuple[Floats, Floats, Groups]:
    check_aligned(scores, base_scores, sensitive_features)
    groups = as_groups(sensitive_features)
    rows = len(groups.codes)
    return as_scores(scores, rows), as_scores(base_scores, rows), groups


def _top_counts(groups: Groups, share: float) -> list[tuple[Positions, int]]:
    """Each group's rows, and how many of them make up its top `share`."""
    return [(rows, max(1, round(share * len(rows)))) for rows in groups.members]


def _ndcg(scores: Floats, gains: Floats, discounts: Floats) -> float:
    ideal = (np.sort(gains)[::-1] * discounts).sum()
    if ideal == 0:
        return 1.0
    order = np.argsort(-scores)
    ranked = scores[order]
    # Each run of ties gets its mean gain at every one of its places (McSherry and Najork, 2008).
    run_starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    run_lengths = np.diff(run_starts, append=len(ranked))
    mean_gains = np.add.reduceat(gains[order], run_starts) / run_lengths
    achieved = (mean_gains * np.add.reduceat(discounts, run_starts)).sum()
    return min(1.0, float(achieved / ideal))


def _jaccard(scores: Floats, base_scores: Floats, k: int) -> float:
    new = _top(scores, k)
    base = _top(base_scores, k)
    return float(np.count_nonzero(new & base) / np.count_nonzero(new | base))


def _top(scores: Floats, k: int) -> Mask:
    """The `k` highest rows and their ties, unless that tie is the lowest score of all."""
    above_lowest: Mask = scores > scores.min()
    if 0 < above_lowest.sum() < k < len(scores):
        return above_lowest
    kth_highest = np.partition(scores, -k)[-k]
    return np.asarray(scores >= kth_highest)
