"""Rule out the descriptors that a person has judged harmless, however they are padded or reworded.

A descriptor *repeats* an excluded one if some of its terms together cover exactly the same people.
That takes in every superset and every rewording. It leaves a wider group on offer: to judge
"pregnant" harmless says nothing of "female".
"""

import heapq
from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from fairflag.arrays import Mask
from fairflag.search.cover.queries import BestCover, Query, solve
from fairflag.search.cover.window import Goal
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

Escapes = list[frozenset[int]]


def escapes(terms: Terms, people: Mask) -> Escapes:
    """The ways not to repeat a descriptor of these cells: to go without all terms of some set.

    Only terms that lie wholly among its cells can help to repeat it, and they fail to if one cell
    is left out. So each cell gives the set of those terms that hold it, and the least sets suffice.
    """
    inside = np.flatnonzero(terms.sums((~people).astype(np.int64)) == 0)
    by_cell = terms.take(inside).by_cell
    spans = zip(by_cell.starts[:-1][people], by_cell.starts[1:][people], strict=True)
    distinct = {by_cell.members[start:stop].tobytes() for start, stop in spans}
    least: Escapes = []
    for key in sorted(distinct, key=lambda key: (len(key), key)):
        holders = frozenset(inside[np.frombuffer(key, dtype=np.int32)].tolist())
        if not any(smaller <= holders for smaller in least):
            least.append(holders)
    return least


def solve_without(query: Query, exclusions: Sequence[Escapes], rounds: Rounds) -> BestCover:
    """Solve, and whenever the answer repeats an exclusion, try each way out, best bound first."""
    sign = -1 if query.goal == Goal.MOST else 1  # Sizes carry this sign, so that less is better.
    best: Mask | None = None
    record = unsettled = query.terms.total + 1
    forced = frozenset[int]().union(*(ways[0] for ways in exclusions if len(ways) == 1))
    waiting, seen, arrival = [(min(0, sign * query.terms.total), 0, forced)], {forced}, count(1)
    ways_out_of = partial(_ways_out, exclusions)
    while waiting and waiting[0][0] < record:
        bound, _, banned = heapq.heappop(waiting)
        usable = query.usable.copy()
        usable[list(banned)] = False
        answer = solve(query._replace(usable=usable), rounds, not_worth_proving=ways_out_of)
        bound = 0 if query.goal == Goal.ANY else max(bound, sign * answer.bound)
        ways_out = ways_out_of(answer.chosen)
        if answer.chosen is not None and not ways_out:
            if query.goal == Goal.ANY:
                return answer
            if sign * answer.chosen.sum() < record:
                best, record = answer.chosen, sign * int(answer.chosen.sum())
        if not answer.finished and not ways_out:
            unsettled = min(unsettled, bound)
        for wider in (banned | way for way in ways_out):
            if wider not in seen:
                seen.add(wider)
                heapq.heappush(waiting, (bound, -next(arrival), wider))
        if rounds.exhausted:
            break
    bound = min(record, unsettled, *(entry[0] for entry in waiting[:1]))
    return BestCover(best, sign * bound, bound == record)


def _ways_out(exclusions: Sequence[Escapes], chosen: Mask | None) -> Escapes:
    """The escapes of an exclusion that the chosen terms repeat, if they repeat any."""
    terms = set() if chosen is None else set(np.flatnonzero(chosen).tolist())
    repeated = [ways for ways in exclusions if all(way & terms for way in ways)]
    return min(repeated, key=len, default=[])
