"""Rule out the descriptors that a person has judged harmless, however they are padded or reworded.

A descriptor *repeats* an excluded one if some of its terms together cover exactly the same people.
That takes in every superset and every rewording. It leaves a wider group on offer: to judge
"pregnant" harmless says nothing of "female".
"""

import heapq
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Mask
from fairflag.search.cover.queries import BestCover, Query, solve
from fairflag.search.cover.window import Goal
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

Escapes = list[frozenset[int]]
"""The ways not to repeat one excluded descriptor. Each is to go without all the terms of a set."""


def escapes(terms: Terms, excluded_cells: Mask) -> Escapes:
    """The escapes from a descriptor that covers these cells.

    Only terms that lie wholly among its cells can help to repeat it, and they fail to if one cell
    is left out. So each cell gives the set of those terms that hold it, and the least sets suffice.
    """
    cells_outside = terms.sums((~excluded_cells).astype(np.int64))
    terms_inside = np.flatnonzero(cells_outside == 0)
    by_cell = terms.take(terms_inside).by_cell
    starts = by_cell.starts[:-1][excluded_cells]
    stops = by_cell.starts[1:][excluded_cells]
    distinct_sets = {
        by_cell.members[start:stop].tobytes() for start, stop in zip(starts, stops, strict=True)
    }
    least_sets: Escapes = []
    for as_bytes in sorted(distinct_sets, key=lambda as_bytes: (len(as_bytes), as_bytes)):
        holders = frozenset(terms_inside[np.frombuffer(as_bytes, dtype=np.int32)].tolist())
        if not any(smaller <= holders for smaller in least_sets):
            least_sets.append(holders)
    return least_sets


class _Subproblem(NamedTuple):
    """The query without some `banned` terms. These sort best bound first, and then newest first."""

    bound: int
    age: int
    banned: frozenset[int]


def solve_without(query: Query, exclusions: Sequence[Escapes], rounds: Rounds) -> BestCover:
    """Solve, and whenever the answer repeats an exclusion, try each escape, best bound first."""
    # Sizes and bounds here carry this sign, so that less is always better.
    sign = -1 if query.goal == Goal.MOST else 1
    best: Mask | None = None
    record = query.terms.total + 1
    unfinished_bound = record  # The best that a search which ran out of budget could have found.

    only_escapes = [ways[0] for ways in exclusions if len(ways) == 1]
    always_banned = frozenset[int]().union(*only_escapes)
    waiting = [_Subproblem(bound=min(0, sign * query.terms.total), age=0, banned=always_banned)]
    seen = {always_banned}
    escapes_needed_by = partial(_escapes_needed, exclusions)
    while waiting and waiting[0].bound < record:
        subproblem = heapq.heappop(waiting)
        usable = query.usable.copy()
        usable[list(subproblem.banned)] = False
        answer = solve(query._replace(usable=usable), rounds, not_worth_proving=escapes_needed_by)
        bound = 0 if query.goal == Goal.ANY else max(subproblem.bound, sign * answer.bound)

        needed = escapes_needed_by(answer.chosen)
        for escape in needed:
            banned = subproblem.banned | escape
            if banned not in seen:
                heapq.heappush(waiting, _Subproblem(bound, age=-len(seen), banned=banned))
                seen.add(banned)
        if not needed and answer.chosen is not None:
            if query.goal == Goal.ANY:
                return answer
            size = sign * int(answer.chosen.sum())
            if size < record:
                best = answer.chosen
                record = size
        if not needed and not answer.finished:
            unfinished_bound = min(unfinished_bound, bound)
        if rounds.exhausted:
            break

    bound = min(record, unfinished_bound)
    if waiting:
        bound = min(bound, waiting[0].bound)
    return BestCover(best, sign * bound, finished=bound == record)


def _escapes_needed(exclusions: Sequence[Escapes], chosen: Mask | None) -> Escapes:
    """The escapes from an exclusion that the chosen terms repeat, if they repeat any."""
    terms = set() if chosen is None else set(np.flatnonzero(chosen).tolist())
    repeated = [ways for ways in exclusions if all(escape & terms for escape in ways)]
    return min(repeated, key=len, default=[])  # The fewest escapes make the fewest branches.
