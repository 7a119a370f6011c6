"""Search groups with any set of values, with more restarts than each permutation gets."""

from collections.abc import Iterator

import numpy as np

from fairflag.auditing.estimates import BestBox
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.space import SearchSpace
from fairflag.auditing.trimming import trim
from fairflag.search.groups.climbing import climb, start_masks
from fairflag.search.groups.contrasts import Contrasts
from fairflag.search.groups.landscape import Landscape, weigh
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.proof import AUDIT_BUDGET, Proof, prove_best_box

_STARTS_PER_FAMILY = 6
_MOST_BOXES = 4


def best_boxes(space: SearchSpace, budget: int | None) -> tuple[list[Group], BestBox]:
    """A few distinct optima, best first, and what could be proved about the best."""
    cells = space.cells
    boxes = _climb_from_leaders(space, space.landscape, space.contrasts, _STARTS_PER_FAMILY)
    if cells.strata.any():
        scores = space.compare(boxes).scores
        proof = Proof(boxes[int(np.argmax(scores))].mask, float(scores.max()), None, False)
    else:
        table = cells.codes, cells.sizes, space.landscape.ordered, cells.rows, cells.flagged
        proof = prove_best_box(*table, boxes[0].mask, AUDIT_BUDGET if budget is None else budget)
    best = Group(space.layout, proof.mask)
    boxes = [best, *(box for box in boxes if not np.array_equal(box.holds, best.holds))]
    return boxes, BestBox(best.simplest().conditions(cells.attributes), *proof[1:])


def with_masked(space: SearchSpace, optima: list[Group], critical: float) -> Iterator[list[Group]]:
    """Yield each optimum trimmed and as it is, and then those that the best of them hides.

    One large effect draws every climb to itself. So it is set aside, for as long as climbing again
    finds a significant box.
    """
    versions = [[trim(box, space.landscape, space.rarer), box] for box in optima]
    yield from versions
    cells, strata, aside = space.cells, space.cells.strata, versions[0][0]
    # Leaders among three conditions would cost the most, and these climbs seldom need them.
    simple = np.arange(space.bounds[min(2, len(space.levels))])
    for _ in range(_MOST_BOXES):
        strata = split_strata(strata, aside.holds)
        weights = weigh(cells.rows, space.rarer, strata, space.min_group)
        landscape = space.landscape.with_rows(*weights)
        leaders = space.contrast(simple, cells.rows, cells.flagged, strata)
        box = _climb_from_leaders(space, landscape, leaders, 1)[0]
        aside = trim(box, landscape, space.rarer)
        score = space.compare([aside], strata).scores[0]
        if score <= critical:
            return
        if score - aside.price(landscape.ordered) > 2 * leaders.scores.max(initial=0):
            yield [aside, box]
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
    signs = np.concatenate([np.where(space.sign * groups.surplus[starts[:-2]] > 0, 1, -1), [1, -1]])
    masks = start_masks(space.layout, space.conditions[starts])
    climbed = climb(landscape, Batch.of(space.rarer), masks[None], signs[None])[0][0]
    _, distinct = np.unique(-climbed.round(6), return_index=True)
    return [Group(space.layout, masks[index]) for index in distinct[:_MOST_BOXES]]
