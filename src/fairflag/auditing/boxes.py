"""Search groups with any set of values, with more restarts than each permutation gets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairflag.auditing.estimates import BestBox
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.space import SearchSpace
from fairflag.auditing.trimming import trim
from fairflag.search.groups.climbing import Landscape, reweigh
from fairflag.search.groups.contrasts import Contrasts
from fairflag.search.groups.proof import AUDIT_BUDGET, prove_best_box

_STARTS_PER_FAMILY = 6
_MOST_BOXES = 4


class LocalOptimum(NamedTuple):
    """A box, and the landscape on which it was the best around."""

    box: Group
    landscape: Landscape

    def trimmed(self, space: SearchSpace) -> Group:
        return trim(self.box, self.landscape, space.cells.flagged)


def best_boxes(space: SearchSpace, budget: int | None) -> tuple[list[LocalOptimum], BestBox]:
    """A few distinct optima, best first, and what could be proved about the best."""
    cells = space.cells
    boxes = _climb_from_leaders(space, space.landscape, space.contrasts, _STARTS_PER_FAMILY)
    evidence: tuple[float, float | None, bool]
    if cells.strata.any():
        scores = space.compare(boxes).scores
        best, evidence = boxes[int(np.argmax(scores))], (float(scores.max()), None, False)
    else:
        proof = prove_best_box(
            cells.codes,
            cells.sizes,
            space.landscape.ordered,
            cells.rows,
            cells.flagged,
            boxes[0].mask,
            AUDIT_BUDGET if budget is None else budget,
        )
        best = Group(space.layout, proof.mask)
        evidence = float(proof.score), float(proof.bound), bool(proof.proved)
    boxes = [best, *(box for box in boxes if not np.array_equal(box.holds, best.holds))]
    optima = [LocalOptimum(box, space.landscape) for box in boxes]
    return optima, BestBox(best.simplest().conditions(cells.attributes), *evidence)


def masked_boxes(space: SearchSpace, best: LocalOptimum, critical: float) -> Iterator[LocalOptimum]:
    """Set the strongest group aside and climb again, for as long as that finds a significant box.

    One large effect draws every climb to itself, and would otherwise hide a box beside it.
    """
    cells, strata, aside = space.cells, space.cells.strata, best.trimmed(space)
    # Leaders among three conditions would cost the most, and these climbs seldom need them.
    simple = np.arange(space.bounds[min(2, len(space.levels))])
    for _ in range(_MOST_BOXES):
        strata = split_strata(strata, aside.holds)
        landscape = reweigh(space.landscape, cells.rows, cells.flagged, strata, space.min_group)
        leaders = space.contrast(simple, cells.rows, cells.flagged, strata)
        optimum = LocalOptimum(_climb_from_leaders(space, landscape, leaders, 1)[0], landscape)
        aside = optimum.trimmed(space)
        score = space.compare([aside], strata).scores[0]
        if score <= critical:
            return
        if score - aside.price(landscape.ordered) > 2 * leaders.scores.max(initial=0):
            yield optimum
        elif len(leaders):  # A simple group tells most of it, and is a candidate already.
            aside = Group.of(space.layout, space.conditions[np.argmax(leaders.scores)])


def _climb_from_leaders(
    space: SearchSpace, landscape: Landscape, groups: Contrasts, each: int
) -> list[Group]:
    """Climb from everyone in both directions, and from the best few `groups` of each family."""
    leaders = [
        start + np.argsort(-groups.scores[start:stop], kind="stable")[:each]
        for start, stop in zip(space.bounds, space.bounds[1:], strict=False)
    ]
    starts = np.concatenate([*leaders, [-1, -1]])
    signs = np.concatenate([np.where(groups.surplus[starts[:-2]] > 0, 1, -1), [1, -1]])
    flags = space.cells.flagged.astype(np.int32)[None]
    masks, climbed = space.climb(landscape, flags, np.zeros(len(starts), np.int64), starts, signs)
    _, distinct = np.unique(-climbed.round(6), return_index=True)
    return [Group(space.layout, masks[index]) for index in distinct[:_MOST_BOXES]]
