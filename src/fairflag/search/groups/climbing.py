"""Hill climbing over boxes: give one attribute at a time its best subset of values."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import inner, kernel
from fairflag.search.bits import EMPTY, FULL, Words, bit, bit_count, first_member, packed
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.landscape import BLOCK, Landscape
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scores import likelihood_ratio
from fairflag.threads import interruptible

# A cell's rows and flags share one integer, so that one addition counts both.
_SHIFT = 32
_FLAGS = (1 << _SHIFT) - 1
_WORDS = BLOCK // 64
# More values settle slowly, so after two sweeps it is less work to correct their tally.
_FEW_VALUES = 12
# Climbs are run in slices of about this many cell visits, so that Ctrl-C is heard.
_SLICE_VISITS = 10_000_000


class _Lane(NamedTuple):
    # A cell has `extra` flags, and one more if `flagged`. Unless it is `odd`, it has no extra ones
    # and its block's `usual` rows. In a wide table few are odd, and the rest are counted by bits.
    usual: Counts
    odd: Words
    flagged: Words
    extra: Indices


class _Goal(NamedTuple):
    rows: float
    flagged: float
    min_rows: float
    sign: int


def start_masks(layout: SlotIndex, conditions: Indices) -> Mask:
    """The box of each list of slots along the last axis. A negative slot is no condition."""
    slots, owner = conditions[..., None], layout.attribute_of
    rivals = (owner == owner[slots]) & (slots >= 0) & (slots != np.arange(len(owner)))
    return np.asarray(~rivals.any(axis=-2))


def climb(landscape: Landscape, batch: Batch, masks: Mask, signs: Counts) -> tuple[Floats, Words]:
    """Improve `masks` in place. Return their scores, and the cells of each lane's best box.

    Each lane has a row of climbs. One seeks a high rate if its sign is 1, or a low one if it is -1.
    """
    usual, words = landscape.rows[BLOCK // 2 :: BLOCK].copy(), len(landscape.rows) // 64
    odd, flagged = np.empty((2, words), np.uint64)
    lane = _Lane(usual, odd, flagged, np.empty(64 * words, np.int32))
    uneven = packed(landscape.rows != usual.repeat(BLOCK))
    batch = Batch(landscape.merged.take(batch.cells), batch.flags)
    sets = np.full((3, len(landscape.slots) + 1, words), FULL)
    scratch = uneven, sets, np.ones_like(masks[0, 0]), np.empty((2, masks.shape[2]), np.int64)
    totals = float(landscape.rows.sum()), float(batch.flags[0].sum()), landscape.min_rows
    found = np.zeros(signs.shape), np.zeros((len(signs), words), np.uint64)
    step = max(_SLICE_VISITS // landscape.slots.size, 1)
    for first in interruptible(range(0, len(signs), step)):
        stop = min(first + step, len(signs))
        _climb_lanes(landscape, batch, (first, stop), (masks, signs), totals, lane, scratch, found)
    return found


@kernel
def _climb_lanes(
    landscape: Landscape,
    batch: Batch,
    lanes: tuple[int, int],
    starts: tuple[Mask, Counts],
    totals: tuple[float, float, float],
    lane: _Lane,
    scratch: tuple[Words, Words, Mask, Counts],
    found: tuple[Floats, Words],
) -> None:
    (masks, signs), (uneven, sets, shown, by_slot), (scores, boxes) = starts, scratch, found
    # For each attribute: the cells that it allows in the box `shown`, those last `counted`, and
    # those that all from it onward allow. `others[0]` has those that all earlier ones allow.
    allowed, counted, others, inside, changed = sets[0], sets[1], sets[2], sets[0, -1], sets[1, -1]
    attributes, tally, order = len(landscape.ordered), by_slot[0], by_slot[1]
    for at in range(*lanes):
        _load(batch.cells[at], batch.flags[at], uneven, lane)
        best = -1.0
        for index in range(signs.shape[1]):
            goal, mask = _Goal(*totals, signs[at, index]), masks[at, index]
            for attribute in range(attributes):
                _allow(landscape, attribute, mask, shown, allowed[attribute])
            # Every move raises the score, so this ends, once no attribute has a better subset.
            steps, settled = 0, 0
            while settled < attributes:
                attribute, steps = steps % attributes, steps + 1
                if attribute == 0:
                    _intersect(others[-1], others[-1], others[0], EMPTY)
                    for later in range(attributes - 1, 0, -1):
                        _intersect(others[later + 1], allowed[later], others[later], EMPTY)
                _intersect(others[0], others[attribute + 1], inside, EMPTY)
                start, stop = landscape.offsets[attribute], landscape.offsets[attribute + 1]
                if stop - start > _FEW_VALUES and steps > 2 * attributes:
                    _intersect(counted[attribute], inside, changed, FULL)
                    _tally(landscape, attribute, lane, changed, np.int64(-1), tally)
                    _intersect(inside, counted[attribute], changed, FULL)
                    _tally(landscape, attribute, lane, changed, np.int64(1), tally)
                else:
                    tally[start:stop] = 0
                    _tally(landscape, attribute, lane, inside, np.int64(1), tally)
                if stop - start > _FEW_VALUES:
                    _intersect(inside, inside, counted[attribute], EMPTY)
                loose = start + landscape.ordered[attribute]
                scores[at, index], moved = _choose(start, loose, stop, goal, tally, order, mask)
                settled = 1 if moved else settled + 1
                if moved:
                    _allow(landscape, attribute, mask, shown, allowed[attribute])
                for word in range(len(inside)):
                    others[0, word] &= allowed[attribute, word]
            if scores[at, index] > best:
                best = scores[at, index]
                _intersect(others[0], others[attribute + 1], boxes[at], EMPTY)


@inner
def _load(cells: Indices, flags: Indices, uneven: Words, lane: _Lane) -> None:
    lane.extra[:] = 0
    for word in range(len(uneven)):
        lane.odd[word], lane.flagged[word] = uneven[word], EMPTY
    for place in range(len(cells)):
        cell = np.uint64(cells[place])
        first = flags[place] > 0 and not lane.flagged[cell >> 6] & bit(cell)
        lane.flagged[cell >> 6] |= bit(cell) * np.uint64(first)
        if flags[place] > first:
            lane.odd[cell >> 6] |= bit(cell)
            lane.extra[cell] += flags[place] - first


@inner
def _intersect(one: Words, other: Words, both: Words, flip: np.uint64) -> None:
    """The cells in `one` and in the `other` or, if `flip` is FULL, not in the other."""
    for word in range(len(both)):
        both[word] = one[word] & (other[word] ^ flip)


@inner
def _allow(landscape: Landscape, attribute: int, mask: Mask, shown: Mask, allowed: Words) -> None:
    """Bring the cells that an attribute allows from the box `shown` to the box `mask`."""
    for slot in range(landscape.offsets[attribute], landscape.offsets[attribute + 1]):
        if shown[slot] != mask[slot]:
            shown[slot], row = mask[slot], np.uint64(landscape.set_of[slot])
            for word in range(len(allowed) if row else 0):
                allowed[word] ^= landscape.sets[row, word]
            for cell in landscape.listed[landscape.starts[slot] : landscape.starts[slot + 1]]:
                allowed[np.uint64(cell >> 6)] ^= bit(cell)


@inner
def _tally(
    landscape: Landscape, attribute: int, lane: _Lane, cells: Words, sign: np.int64, tally: Counts
) -> None:
    """Add `cells` to the tallies of an attribute's values, or take them off."""
    slots, odd, flagged = landscape.slots, lane.odd, lane.flagged
    for block in range(len(lane.usual)):
        words = range(np.uint64(_WORDS * block), np.uint64(_WORDS * block + _WORDS))
        held, count, usual = EMPTY, 0, lane.usual[block] << _SHIFT
        for word in words:
            held |= cells[word]
        if not held:
            continue
        for word in words:
            count += bit_count(cells[word] & ~odd[word])
        low, high = landscape.spans[attribute, block, 0], landscape.spans[attribute, block, 1]
        by_sets = count > 8 * (high - low) and (landscape.set_of[low] > 0 or high - low == 1)
        for slot in range(low, high if by_sets else low):
            count, flags, row = 0, 0, np.uint64(landscape.set_of[slot])
            for word in words:
                bits = cells[word] & ~odd[word] & landscape.sets[row, word]
                count, flags = count + bit_count(bits), flags + bit_count(bits & flagged[word])
            tally[slot] += sign * (usual * count + flags)
        for word in words:
            bits = cells[word] & (odd[word] if by_sets else FULL)
            while bits:
                cell, bits = first_member(word, bits)
                own = usual
                if odd[word] & bit(cell):
                    own = (landscape.rows[cell] << _SHIFT) + lane.extra[cell]
                own += bit_count(flagged[word] & bit(cell))
                tally[np.uint64(slots[attribute, cell])] += sign * own


@inner
def _score(counts: int, goal: _Goal, bar: float) -> float:
    """A box's score, or 0 if it is too small, leans the wrong way or surely misses `bar`."""
    rows, flagged = float(counts >> _SHIFT), float(counts & _FLAGS)
    lead = flagged * goal.rows - goal.flagged * rows
    if min(rows, goal.rows - rows) < goal.min_rows or goal.sign * lead <= 0:
        return 0.0
    # A count that is d from its expected e adds at most d² / (e + min(e, count)) to it.
    rate, surplus, bound = goal.flagged / goal.rows, lead / goal.rows, 0.0
    for side, gap in ((rows, surplus), (goal.rows - rows, -surplus)):
        bound += 1 / (2 * side * rate + min(gap, 0)) + 1 / (2 * side * (1 - rate) - max(gap, 0))
    if 0 < bound * surplus**2 < bar:
        return 0.0
    return likelihood_ratio(rows, flagged, goal.rows, goal.flagged)


@inner
def _choose(
    start: int, loose: int, stop: int, goal: _Goal, tally: Counts, order: Counts, mask: Mask
) -> tuple[float, bool]:
    """Allow the best run of the slots before `loose`, with any of those after it.

    The score is convex in rows and flags, so whatever the run, the best loose values are a prefix
    of them sorted by flag rate. Return the box's score, and whether the box changed.
    """
    held = 0
    for slot in range(start, stop):
        held += tally[slot] * mask[slot]
    current, count = _score(held, goal, 0.0), _sort_by_rate(loose, stop, goal.sign, tally, order)
    best, best_low, best_high, best_count = current * (1 + 1e-9) + 1e-9, 0, 0, -1
    for low in range(start, loose + 1):
        run = 0
        for high in range(low, loose + 1):
            if high > low:
                run += tally[high - 1]
            elif low > start:
                continue  # The empty run is tried once.
            held = run
            for taken in range(count + 1):
                if taken > 0:
                    held += tally[order[taken - 1]]
                score = _score(held, goal, best)
                if score > best:
                    best, best_low, best_high, best_count = score, low, high, taken
    for slot in range(start, start if best_count < 0 else stop):
        mask[slot] = best_low <= slot < best_high
    for taken in range(best_count):
        mask[order[taken]] = True
    return (current, False) if best_count < 0 else (best, True)


@inner
def _sort_by_rate(start: int, stop: int, sign: int, tally: Counts, order: Counts) -> int:
    """List in `order` the slots that hold anyone, best rate first. Return how many there are."""
    count = 0
    for slot in range(start, stop):
        order[count], count = slot, count + (tally[slot] > 0)
    # Shell's sort: most attributes have a few values, for which np.argsort's allocations dominate.
    gap = count
    while gap > 1:
        gap = gap // 10 * 3 + 1
        for index in range(gap, count):
            slot, place = order[index], index
            rows, flags = sign * (tally[slot] >> _SHIFT), sign * (tally[slot] & _FLAGS)
            while place >= gap:
                other = tally[order[place - gap]]
                if (other & _FLAGS) * rows >= flags * (other >> _SHIFT):
                    break
                order[place], place = order[place - gap], place - gap
            order[place] = slot
    return count
