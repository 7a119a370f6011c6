"""Search groups with any set of values, with more restarts than each permutation gets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairflag.auditing.estimates import BestBox
from fairflag.auditing.groups import Group, split_strata
from fairflag.auditing.scanner import EVERYONE, Scanner
from fairflag.auditing.trimming import trim
from fairflag.designs.evidence import Evidence
from fairflag.search.groups.climbing import climb, start_masks
from fairflag.search.groups.landscape import Landscape
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.proof import Proof, prove_best_box

_STARTS_PER_FAMILY = 6
_MOST_BOXES = 4
# A box that is found behind another is offered only if it scores this many times what the best
# simple group does there. Otherwise the simple group tells most of it, and is a candidate already.
_LEAD_OVER_SIMPLE_GROUPS = 2


class Optimum(NamedTuple):
    """A box that climbing reached, and what is left of it once chance values are trimmed."""

    trimmed: Group
    climbed: Group


def best_boxes(scanner: Scanner, budget: int | None) -> tuple[list[Group], BestBox]:
    """A few distinct optima, best first, and what a `budget` of work proves of the best."""
    space = scanner.space
    cells = space.cells
    boxes = _climb_from_leaders(scanner, scanner.landscape, space.screened, _STARTS_PER_FAMILY)
    # The proof is of the plain score, which strata and weights would change.
    if budget is None or cells.strata.any() or not cells.design.scores_head_counts:
        scores = space.examine(space.listed(boxes)).scores
        first = int(np.argmax(scores.round(6)))
        proof = Proof(boxes[first].mask, float(scores[first]), None, False)
    else:
        proof = prove_best_box(
            cells.codes,
            cells.sizes,
            space.values.ordered,
            cells.rows,
            cells.flagged,
            start=boxes[0].mask,
            budget=budget,
        )
    best = Group(space.layout, proof.mask)
    others = [box for box in boxes if not np.array_equal(box.holds, best.holds)]
    conditions = best.simplest().conditions(cells.attributes)
    return [best, *others], BestBox(conditions, proof.score, proof.bound, proof.proved)


def with_masked(scanner: Scanner, boxes: list[Group], critical: float) -> Iterator[Optimum]:
    """Yield each of the `boxes`, and then those that the best of them hides.

    One large effect draws every climb to itself. So it is set aside as a control, for as long as
    climbing again finds a significant box.
    """
    space = scanner.space
    optima = [Optimum(trim(box, scanner.landscape, scanner.rarer), box) for box in boxes]
    yield from optima

    # Leaders among three conditions would cost the most, and these climbs seldom need them.
    simple_groups = np.flatnonzero(space.groups.family < 2)
    strata = space.cells.strata
    set_aside = optima[0].trimmed
    for _ in range(_MOST_BOXES):
        strata = split_strata(strata, set_aside.holds)
        landscape = scanner.landscape_within(strata)
        simple = space.screen(space.groups.comparisons(simple_groups, strata))
        box = _climb_from_leaders(scanner, landscape, simple, starts_per_family=1)[0]
        set_aside = trim(box, landscape, scanner.rarer)
        score = space.examine(space.listed([set_aside], strata)).scores[0]
        if score <= critical:
            return
        merit = score - set_aside.price(landscape.ordered)
        if merit > _LEAD_OVER_SIMPLE_GROUPS * simple.scores.max(initial=0):
            yield Optimum(set_aside, box)
        elif len(simple):
            set_aside = Group.of(space.layout, space.groups.conditions[np.argmax(simple.scores)])


def _climb_from_leaders(
    scanner: Scanner, landscape: Landscape, evidence: Evidence, starts_per_family: int
) -> list[Group]:
    """Climb from everyone in both directions, and from each family's best groups in `evidence`."""
    groups = scanner.space.groups
    layout = scanner.space.layout
    by_family = []
    for family in range(len(groups.levels)):
        best_first = np.argsort(-evidence.scores[groups.span(family)], kind="stable")
        by_family.append(groups.bounds[family] + best_first[:starts_per_family])
    leaders = np.concatenate(by_family)
    leaders_directions = np.where(scanner.sign * evidence.surplus[leaders] > 0, 1, -1)
    starts = np.append(leaders, [EVERYONE, EVERYONE])
    directions = np.append(leaders_directions, [1, -1])

    masks = start_masks(layout, groups.conditions[starts])
    # The data are a batch of one lane. Climbing changes the masks in place.
    scores, _ = climb(landscape, Batch.of(scanner.rarer), masks[None], directions[None])
    _, distinct_best_first = np.unique(-scores[0].round(6), return_index=True)
    return [Group(layout, masks[index]) for index in distinct_best_first[:_MOST_BOXES]]
