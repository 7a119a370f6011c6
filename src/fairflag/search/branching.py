"""The branch-and-bound kernels over boxes. They call each other, so they share a file.

Both searches settle the trie's terms from last to first, and keep all their state in arrays so
that they can stop and resume. Both prune by a weighted sum of the cells' counts. The bound lets
every node decide for itself whether its term is allowed:
``reach[node] = weight[node] + sum(max(0, reach[child]))``. A real box must decide all the nodes of
a term alike, so it weighs no more than ``reach[root]``, and exactly that once all are settled.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.kernels import inner, kernel
from fairflag.search.trie import Parents

OPEN, REFUSED, ALLOWED = 0, 1, 2
REGISTERS = 6
LEVEL, BAR, FOUND, STEPS, REFUSALS, RECORD = range(REGISTERS)  # Positions in `registers`.
FRONTIER, ANY, FEWEST, MOST = range(4)  # What a window is searched for.
_STEP_COST = 12  # What a branch costs besides its nodes, in visits of a node.
_FEW_NODES = 128


class Heaviest(NamedTuple):
    """The state of a search for the heaviest box."""

    neighbours: Integers  # The terms below (row 0) and above each one of a range, or -1.
    reach: Integers
    choice: Integers
    untried: Integers
    best: Integers
    registers: Integers


class Window(NamedTuple):
    """The state of a search for boxes that hold few flagged (cost) and many others (gain).

    A box is wanted if, for some step j, it costs less than ``step_cost[j + 1]`` and gains more than
    ``step_gain[j]``. Each one found takes a row of `found` and of `found_counts`.
    """

    goal: int
    per_gain: int
    per_cost: int
    reach: Integers
    cost: Integers
    gain: Integers
    choice: Integers
    untried: Integers
    step_cost: Integers
    step_gain: Integers
    found: Mask
    found_counts: Integers
    scratch: Integers
    registers: Integers


@kernel
def relax(parent: Parents, reach: Integers) -> None:
    """Turn the weights of the nodes into their reach."""
    for node in range(len(parent) - 1, 0, -1):
        reach[parent[node]] += max(reach[node], 0)


@kernel
def search_heaviest(first: Integers, parent: Parents, state: Heaviest, budget: int) -> int:
    """Find boxes that weigh more than the bar, raising it to each. Return the work done."""
    neighbours, reach, choice, untried, best, registers = state
    level, work = registers[LEVEL], 0
    while level < len(choice) and work < budget:
        start, stop = first[level], first[level + 1]
        work += stop - start + _STEP_COST
        old = choice[level]
        if old != OPEN:
            new, untried[level] = untried[level], OPEN
        elif neighbours[0, level] >= 0 or neighbours[1, level] >= 0:
            new, untried[level] = _range_choices(neighbours, choice, level)
        else:
            new, untried[level] = _free_choices(parent, reach, start, stop)
        _resettle(parent, reach, start, stop, old, new)
        choice[level] = new
        if new == OPEN:
            level += 1
        elif reach[0] > registers[BAR]:
            if level > 0:
                level -= 1
            else:
                registers[BAR], registers[FOUND] = reach[0], 1
                for term in range(len(choice)):
                    best[term] = choice[term]
    registers[LEVEL] = level
    return work


@inner
def _free_choices(parent: Parents, reach: Integers, start: int, stop: int) -> tuple[int, int]:
    """The choices worth trying. One will do if it is no worse whatever the open terms become."""
    certain = gains = losses = 0
    for node in range(start, stop):
        weight = reach[node]
        if parent[node] == 0:
            certain = weight
        else:
            gains += max(weight, 0)
            losses += min(weight, 0)
    if certain + losses >= 0:
        return ALLOWED, OPEN
    if certain + gains <= 0:
        return REFUSED, OPEN
    return (ALLOWED, REFUSED) if certain + gains + losses > 0 else (REFUSED, ALLOWED)


@inner
def _range_choices(neighbours: Integers, choice: Integers, term: int) -> tuple[int, int]:
    """The choices that keep the allowed values of an ordered attribute next to each other."""
    sides_allowed = 0
    for side in range(2):
        other, cut_off = neighbours[side, term], False
        while other >= 0 and choice[other] != ALLOWED:
            cut_off |= choice[other] == REFUSED
            other = neighbours[side, other]
        if other >= 0 and cut_off:
            return REFUSED, OPEN
        sides_allowed += other >= 0
    return ALLOWED, (OPEN if sides_allowed == 2 else REFUSED)


@inner
def _resettle(parent: Parents, reach: Integers, start: int, stop: int, old: int, new: int) -> None:
    """Change the choice for one term's leaves, and carry the difference up to the root."""
    of_gain = np.int64(new != REFUSED) - np.int64(old != REFUSED)
    of_loss = np.int64(new == ALLOWED) - np.int64(old == ALLOWED)
    at_root = 0
    for leaf in range(start, stop):
        change = reach[leaf] * (of_gain if reach[leaf] > 0 else of_loss)
        node = parent[leaf]
        while change != 0 and node != 0:
            before = reach[node]
            reach[node] = before + change
            change = max(before + change, 0) - max(before, 0)
            node = parent[node]
        at_root += change
    reach[0] += at_root


@kernel
def search_window(first: Integers, parent: Parents, window: Window, budget: int) -> int:
    """Find the wanted boxes of a window, until `found` is full. Return the work done."""
    choice, untried, registers = window.choice, window.untried, window.registers
    reach, cost = window.reach, window.cost
    level, work, bar = registers[LEVEL], 0, _lowest_corner(window)
    most_cost = window.step_cost[registers[STEPS]] - 1
    while level < len(choice) and work < budget and registers[FOUND] < len(window.found):
        start, stop = first[level], first[level + 1]
        work += 2 * (stop - start + _STEP_COST)
        old = choice[level]
        if old != OPEN:
            new, untried[level] = untried[level], OPEN
        else:
            new, untried[level] = _window_choices(window, start, stop)
        _resettle(parent, reach, start, stop, old, new)
        _merge(parent, window, start, stop, int(new == ALLOWED) - int(old == ALLOWED))
        registers[REFUSALS] += np.int64(new == REFUSED) - np.int64(old == REFUSED)
        choice[level] = new
        if new == OPEN:
            level += 1
            continue
        if reach[0] < bar or cost[0] > most_cost:
            continue
        # These bounds cost a visit of every open node, which repays itself only at a fork: on both
        # sides of it when few nodes are open, and on its second side when sizes are bounded too.
        few = start <= max(_FEW_NODES, 2 * level)
        second = old != OPEN and (few or window.goal >= FEWEST)
        if level == 0 or second or (few and untried[level] != OPEN):
            work += 5 * start + registers[STEPS] // 4
            if window.goal >= FEWEST and not _size_can_improve(first, parent, window, level):
                continue
            if not _hull_clears_a_step(window, start):
                continue
        if level > 0:
            level -= 1
        else:
            _record(window)
            bar = _lowest_corner(window)
            work += len(choice) + registers[STEPS]
    registers[LEVEL] = level
    return work


@inner
def _merge(parent: Parents, window: Window, start: int, stop: int, times: int) -> None:
    """Add one term's leaves to their parents, or with -1 take them out again."""
    cost, gain = window.cost, window.gain
    for leaf in range(start, stop if times else start):
        cost[parent[leaf]] += times * cost[leaf]
        gain[parent[leaf]] += times * gain[leaf]


@inner
def _lowest_corner(window: Window) -> int:
    """The least that a wanted box can weigh."""
    lowest = 2**63 - 1
    for step in range(window.registers[STEPS]):
        gain, cost = window.step_gain[step] + 1, window.step_cost[step + 1] - 1
        lowest = min(lowest, window.per_gain * gain - window.per_cost * cost)
    return lowest


@inner
def _window_choices(window: Window, start: int, stop: int) -> tuple[int, int]:
    """The choices worth trying. A term that only gains, or only costs, needs no branch."""
    weight = cost = gain = 0
    for leaf in range(start, stop):
        weight += window.reach[leaf]
        cost += window.cost[leaf]
        gain += window.gain[leaf]
    if cost == 0 and window.goal != MOST:
        return ALLOWED, OPEN
    if gain == 0 and window.goal != FEWEST:
        return REFUSED, OPEN
    return (ALLOWED, REFUSED) if weight >= 0 else (REFUSED, ALLOWED)


@inner
def _hull_clears_a_step(window: Window, nodes: int) -> bool:
    """Whether a box would be wanted if it could take any fraction of any open node."""
    cost, gain, scratch = window.cost, window.gain, window.scratch
    items, keys, order = scratch[0], scratch[1].view(np.float64), scratch[2]
    spent, gained = cost[0], gain[0]
    room, count = window.step_cost[window.registers[STEPS]] - 1 - spent, 0
    for node in range(1, nodes):
        gained += gain[node] * (cost[node] == 0)
        items[count] = node
        count += (gain[node] > 0) & (cost[node] > 0) & (cost[node] <= room)
    for item in range(count):
        node = items[item]
        keys[item] = cost[node] * window.per_cost / (1.0 * window.per_gain * gain[node])
    if not _sort(keys, count, order, scratch[3]):
        return True
    item = 0
    for step in range(window.registers[STEPS]):
        limit, fraction = window.step_cost[step + 1] - 1, 0.0
        while item < count:
            node = items[order[item]]
            if spent + cost[node] > limit:
                fraction = (limit - spent) / cost[node] * gain[node]
                break
            spent, gained, item = spent + cost[node], gained + gain[node], item + 1
        if spent <= limit and gained + fraction * (1 + 1e-12) >= window.step_gain[step] + 1:
            return True
    return False


@inner
def _sort(keys: Floats, count: int, order: Integers, ends: Integers) -> bool:
    """Order keys that are spread around 1, by bucket and insertion. Give up if that is slow."""
    for bucket in range(count + 1):
        ends[bucket] = 0
    for item in range(count):
        ends[int(count - count / (1 + keys[item]))] += 1
    for bucket in range(count):
        ends[bucket + 1] += ends[bucket]
    for item in range(count):
        bucket = int(count - count / (1 + keys[item]))
        ends[bucket] -= 1
        order[ends[bucket]] = item
    moves = 0
    for place in range(1, count):
        item, hole = order[place], place
        while hole > 0 and keys[order[hole - 1]] > keys[item]:
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = item
        moves += place - hole
        if moves > 32 * count:
            return False
    return True


@inner
def _size_can_improve(first: Integers, parent: Parents, window: Window, level: int) -> bool:
    """Whether refusing open terms could meet the one step with a record number of refusals."""
    cost, gain = window.scratch[0], window.scratch[1]
    for node in range(first[level]):
        cost[node], gain[node] = window.cost[node], window.gain[node]
    for node in range(first[level] - 1, 0, -1):
        cost[parent[node]] += cost[node]
        gain[parent[node]] += gain[node]
    to_shed, to_spare = cost[0] - (window.step_cost[1] - 1), gain[0] - (window.step_gain[0] + 1)
    amounts, count = window.scratch[2], 0
    for term in range(level):
        shed = lost = lost_alone = 0
        for node in range(first[term], first[term + 1]):
            shed += cost[node]
            lost += gain[node]
            lost_alone += gain[node] * (parent[node] == 0)  # No two terms share these.
        if lost <= to_spare:
            amounts[count] = -shed if window.goal == FEWEST else lost_alone
            count += 1
    to_record = window.registers[RECORD] - window.registers[REFUSALS]
    if window.goal == FEWEST:
        return bool(to_record > 0 and -_least_sum(amounts[:count], to_record - 1) >= to_shed)
    return bool(count > to_record and _least_sum(amounts[:count], to_record + 1) <= to_spare)


@inner
def _least_sum(amounts: Integers, count: int) -> int:
    """The sum of the `count` least amounts, by bisecting for the greatest of them."""
    count, low, high = max(0, min(count, len(amounts))), 0, 0
    for amount in amounts:
        low, high = min(low, amount), max(high, amount)
    while low < high:
        middle, within = (low + high) // 2, 0
        for place in range(len(amounts)):
            within += amounts[place] <= middle
        low, high = (low, middle) if within >= count else (middle + 1, high)
    total = count * low
    for amount in amounts:
        total += min(amount - low, 0)
    return total


@inner
def _record(window: Window) -> None:
    """Keep the box just settled. On the frontier it becomes a step."""
    registers, step_cost, step_gain = window.registers, window.step_cost, window.step_gain
    row, cost, gain = registers[FOUND], window.cost[0], window.gain[0]
    for term in range(len(window.choice)):
        window.found[row, term] = window.choice[term] == REFUSED
    window.found_counts[row, 0], window.found_counts[row, 1] = cost, gain
    registers[FOUND], registers[RECORD] = row + 1, registers[REFUSALS]
    if window.goal != FRONTIER:
        return
    steps, below, above = registers[STEPS], 0, 0
    for step in range(steps):
        below += step_cost[step] < cost
        above += step_gain[step] > gain
    shift = below + 1 - (steps - above)
    for moved in range(above + 1):
        step = steps - moved if shift > 0 else steps - above + moved
        step_cost[step + shift], step_gain[step + shift] = step_cost[step], step_gain[step]
    step_cost[below], step_gain[below] = cost, gain
    registers[STEPS] = steps + shift
