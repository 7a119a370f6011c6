"""The best free boxes in the data, sought harder than in any deal."""

import numpy as np

from fairflag.auditing.estimates import BestBox
from fairflag.auditing.groups import Group
from fairflag.auditing.space import Space
from fairflag.search.proof import AUDIT_BUDGET, prove_best_box

_STARTS_PER_FAMILY = 6
_MOST_BOXES = 4


def best_boxes(space: Space, budget: int | None) -> tuple[list[Group], BestBox]:
    """A few distinct summits, best first, and what could be proved about the best."""
    cells, boxes = space.cells, _summits(space)
    if cells.strata.any():
        scores = space.compare(boxes).scores
        best = boxes[int(np.argmax(scores))].simplest()
        return boxes, BestBox(best.conditions(cells.attributes), float(scores.max()), None, False)
    proof = prove_best_box(
        cells.codes,
        cells.sizes,
        space.terrain.ordered,
        cells.rows,
        cells.flagged,
        boxes[0].mask,
        AUDIT_BUDGET if budget is None else budget,
    )
    best = Group(space.layout, proof.mask)
    if not np.array_equal(best.holds, boxes[0].holds):
        boxes = [best, *boxes]
    conditions = best.simplest().conditions(cells.attributes)
    return boxes, BestBox(conditions, float(proof.score), float(proof.bound), bool(proof.proved))


def _summits(space: Space) -> list[Group]:
    scores, surplus = space.contrasts.scores, space.contrasts.surplus
    leaders = [
        start + np.argsort(-scores[start:stop], kind="stable")[:_STARTS_PER_FAMILY]
        for start, stop in zip(space.bounds, space.bounds[1:], strict=False)
    ]
    starts = np.concatenate([*leaders, [-1, -1]])
    signs = np.concatenate([np.where(surplus[starts[:-2]] > 0, 1, -1), [1, -1]])
    flags = space.cells.flagged.astype(np.int32)[None]
    masks, climbed = space.climb(flags, np.zeros(len(starts), np.int64), starts, signs)
    _, distinct = np.unique(-climbed.round(6), return_index=True)
    return [Group(space.layout, masks[index]) for index in distinct[:_MOST_BOXES]]
