"""Each family's best score in the data, under a design that the shuffles do not follow.

The shuffles are of independent, unweighted people. A design brings its scores to that same scale,
so it is its own best scores that are ranked among theirs.
"""

import numpy as np

from fairflag.arrays import Counts, Floats
from fairflag.auditing.groups import Group
from fairflag.auditing.space import FAMILIES, FREE, PAIRS, SINGLE, SearchSpace
from fairflag.designs.comparisons import Comparisons

_FIRST_BATCH = 16  # Of the groups that screen best. One of them is nearly always the best of all.


def observed_scores(space: SearchSpace, boxes: list[Group], as_searched: Floats) -> Floats:
    """`as_searched` has the scores that the search gave the data, as if they were a shuffle."""
    if space.cells.design.scores_head_counts:
        return as_searched
    scores = np.zeros(len(FAMILIES))
    is_large_enough = space.is_large_enough(space.screened)
    for family in range(len(space.groups.levels)):
        groups = np.flatnonzero(is_large_enough & (space.groups.family == family))
        scores[family] = _best_of_groups(space, groups)
    # The `boxes` had more restarts than a shuffle gets, and may gain nothing by that.
    best_box = min(_best_score(space, space.listed(boxes)), as_searched[FREE])
    scores[FREE] = max(best_box, scores.max())
    best_pair = _best_score(space, space.values.comparisons(space.values.pairs))
    scores[PAIRS] = max(best_pair, scores[SINGLE])
    return scores


def _best_score(space: SearchSpace, comparisons: Comparisons) -> float:
    evidence = space.examine(comparisons)
    return float(evidence.scores[space.is_large_enough(evidence)].max(initial=0))


def _best_of_groups(space: SearchSpace, groups: Counts) -> float:
    """No score is above its screened one, so only the leading groups need their full evidence."""
    screened = space.screened.scores
    waiting = groups[np.argsort(-screened[groups], kind="stable")]
    best = 0.0
    batch_size = _FIRST_BATCH
    while len(waiting):
        batch = np.sort(waiting[:batch_size])
        best = max(best, float(space.evidence_on(batch).scores.max()))
        waiting = waiting[batch_size:]
        waiting = waiting[screened[waiting] > best]
        batch_size *= 4
    return best
