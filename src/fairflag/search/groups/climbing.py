"""Hill climbing over boxes: give one attribute at a time its best subset of values."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import kernel
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.scanning import Words
from fairflag.search.groups.scores import likelihood_ratio

# A cell's rows and flags share one integer, so that one addition counts both.
_SHIFT = 32
_FLAGS = (1 << _SHIFT) - 1
# Under strata, rows are replaced by expected flags scaled up to this total.
_SCALED_ROWS = 2e9


class Landscape(NamedTuple):
    """Cells prepared for climbing, with strata merged: input cell c went into ``merged[c]``.

    Sets of cells are bit sets. A slot's set is kept as its non-zero words alone:
    ``word_bits[i]`` at ``word_index[i]``, for i from ``word_starts[slot]``.
    """

    slots: Indices
    offsets: Indices
    ordered: Indices
    merged: Counts
    rows: Counts
    min_rows: float
    word_starts: Counts
    word_index: Counts
    word_bits: Words


class _Scratch(NamedTuple):
    packed: Counts
    allowed: Words
    others: Words
    tally: Counts
    order: Counts
    keys: Floats
    choice: Mask


def build_landscape(
    layout: SlotIndex,
    ordered: Indices,
    rows: Counts,
    flagged: Counts,
    strata: Indices,
    min_rows: int,
) -> Landscape:
    """Prepare cells for `climb`. `ordered` counts the leading values that are ranges."""
    slots, merged = layout.slots, np.arange(len(rows))
    if strata.any():
        slots, merged = np.unique(slots, axis=0, return_inverse=True)
    columns = np.ascontiguousarray(slots.T)
    words = _bit_sets(columns, int(layout.offsets[-1]))
    landscape = Landscape(columns, layout.offsets, ordered, merged, rows, float(min_rows), *words)
    return reweigh(landscape, rows, flagged, strata, min_rows) if strata.any() else landscape


def reweigh(
    landscape: Landscape, rows: Counts, flagged: Counts, strata: Indices, min_rows: int
) -> Landscape:
    """Steer climbs by flags against the flags expected within strata.

    Those add up over cells, as the stratified score does not. The boxes must be scored again.
    """
    rate = np.bincount(strata, flagged) / np.maximum(np.bincount(strata, rows), 1)
    expected = np.bincount(landscape.merged, rows * rate[strata])
    scaled = np.rint(expected * _SCALED_ROWS / expected.sum()).astype(np.int64)
    return landscape._replace(rows=scaled, min_rows=float(min_rows * _SCALED_ROWS / rows.sum()))


def _bit_sets(columns: Indices, slot_count: int) -> tuple[Counts, Counts, Words]:
    # Narrow integers get NumPy's radix sort.
    keys = columns.astype(np.min_scalar_type(slot_count))
    cells = np.argsort(keys, axis=1, kind="stable")
    slots, cells = np.take_along_axis(keys, cells, axis=1).ravel(), cells.ravel()
    words = cells >> 6
    changes = (slots[1:] != slots[:-1]) | (words[1:] != words[:-1])
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    bits = np.add.reduceat(np.uint64(1) << (cells & 63).astype(np.uint64), starts)
    return np.searchsorted(slots[starts], np.arange(slot_count + 1)), words[starts], bits


def start_masks(layout: SlotIndex, conditions: Indices) -> Mask:
    """The box of each row of slots. A negative slot is no condition."""
    masks = np.ones((len(conditions), len(layout.attribute_of)), np.bool_)
    for slot in conditions.T[:, :, None]:
        rivals = (layout.attribute_of == layout.attribute_of[slot]) & (slot >= 0)
        masks &= ~rivals | (np.arange(masks.shape[1]) == slot)
    return masks


def climb(
    landscape: Landscape, permuted: Indices, lanes: Counts, signs: Counts, masks: Mask
) -> Floats:
    """Improve each of `masks` in place, and return their scores.

    Climb i uses the flags in row ``lanes[i]`` of `permuted`, and seeks a high rate if
    ``signs[i]`` is 1 or a low one if it is -1.
    """
    attributes, cells = landscape.slots.shape
    words, slots = -(-cells // 64), masks.shape[1]
    scratch = _Scratch(
        packed=np.empty(cells, np.int64),
        allowed=np.empty((attributes, words), np.uint64),
        others=np.empty(words, np.uint64),
        tally=np.empty(slots, np.int64),
        order=np.empty(slots, np.int64),
        keys=np.empty(slots),
        choice=np.empty(slots, np.bool_),
    )
    scores = np.zeros(len(masks))
    _climb_all(landscape, permuted, lanes, signs, masks, scratch, scores)
    return scores


class _Goal(NamedTuple):
    rows: float
    flagged: float
    min_rows: float
    sign: int


@kernel
def _climb_all(
    landscape: Landscape,
    permuted: Indices,
    lanes: Counts,
    signs: Counts,
    masks: Mask,
    scratch: _Scratch,
    scores: Floats,
) -> None:
    attributes, total = len(landscape.ordered), 0
    for index in range(len(masks)):
        if index == 0 or lanes[index] != lanes[index - 1]:
            total = _pack(landscape, permuted[lanes[index]], scratch.packed)
        goal = _Goal(
            float(total >> _SHIFT), float(total & _FLAGS), landscape.min_rows, signs[index]
        )
        mask = masks[index]
        scratch.allowed.fill(0)
        for attribute in range(attributes):
            for slot in range(landscape.offsets[attribute], landscape.offsets[attribute + 1]):
                if mask[slot]:
                    _toggle(landscape, slot, scratch.allowed[attribute])
        # Every move raises the score, so this ends, once no attribute has a better subset.
        attribute, settled = 0, 0
        while settled < attributes:
            scores[index], moved = _step(landscape, attribute, goal, mask, scratch)
            settled = 1 if moved else settled + 1
            attribute = (attribute + 1) % attributes


@kernel
def _pack(landscape: Landscape, flags: Indices, packed: Counts) -> int:
    total = 0
    for cell in range(len(packed)):
        packed[cell] = landscape.rows[cell] << _SHIFT
        total += packed[cell]
    for cell in range(len(flags)):
        packed[landscape.merged[cell]] += flags[cell]
        total += flags[cell]
    return total


@kernel
def _toggle(landscape: Landscape, slot: int, cells: Words) -> None:
    for entry in range(landscape.word_starts[slot], landscape.word_starts[slot + 1]):
        cells[landscape.word_index[entry]] ^= landscape.word_bits[entry]


@kernel
def _step(
    landscape: Landscape, attribute: int, goal: _Goal, mask: Mask, scratch: _Scratch
) -> tuple[float, bool]:
    """Give one attribute its best subset. Return the box's score, and whether the box changed."""
    start, stop = landscape.offsets[attribute], landscape.offsets[attribute + 1]
    _tally_values(landscape.slots[attribute], attribute, start, stop, scratch)
    held = 0
    for slot in range(start, stop):
        held += scratch.tally[slot] * mask[slot]
    current = _score(held, goal)
    best = _best_subset(start, start + landscape.ordered[attribute], stop, goal, scratch)
    if best <= current * (1 + 1e-9) + 1e-9:
        return current, False
    for slot in range(start, stop):
        if mask[slot] != scratch.choice[slot]:
            mask[slot] = scratch.choice[slot]
            _toggle(landscape, slot, scratch.allowed[attribute])
    return best, True


@kernel
def _tally_values(slots: Indices, attribute: int, start: int, stop: int, scratch: _Scratch) -> None:
    """Count, for each of an attribute's values, the cells that the other attributes allow."""
    others, allowed, tally, packed = scratch.others, scratch.allowed, scratch.tally, scratch.packed
    for word in range(len(others)):
        others[word] = ~np.uint64(0)
    others[-1] >>= np.uint64(64 * len(others) - len(slots))
    for other in range(len(allowed)):
        if other != attribute:
            for word in range(len(others)):
                others[word] &= allowed[other, word]
    for slot in range(start, stop):
        tally[slot] = 0
    for word in range(len(others)):
        bits = others[word]
        while bits:
            cell = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
            tally[np.uint64(slots[cell])] += packed[cell]
            bits &= bits - np.uint64(1)


@kernel
def _score(packed: int, goal: _Goal) -> float:
    rows, flagged = float(packed >> _SHIFT), float(packed & _FLAGS)
    if min(rows, goal.rows - rows) < goal.min_rows:
        return 0.0
    if goal.sign * (flagged * goal.rows - goal.flagged * rows) <= 0:
        return 0.0
    return float(likelihood_ratio(rows, flagged, goal.rows, goal.flagged))


@kernel
def _best_subset(start: int, loose: int, stop: int, goal: _Goal, scratch: _Scratch) -> float:
    """Put in `choice` the best run of the slots before `loose`, with any of those after it.

    The score is convex in rows and flags, so whatever the run, the best loose values are a prefix
    of them sorted by flag rate.
    """
    tally, order = scratch.tally, scratch.order
    count = _sort_by_rate(loose, stop, goal.sign, scratch)
    best, best_low, best_high, best_count = 0.0, 0, 0, 0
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
                score = _score(held, goal)
                if score > best:
                    best, best_low, best_high, best_count = score, low, high, taken
    for slot in range(start, stop):
        scratch.choice[slot] = best_low <= slot < best_high
    for taken in range(best_count):
        scratch.choice[order[taken]] = True
    return best


@kernel
def _sort_by_rate(start: int, stop: int, sign: int, scratch: _Scratch) -> int:
    """List in `order` the slots that hold anyone, best rate first. Return how many there are."""
    order, keys, count = scratch.order, scratch.keys, 0
    for slot in range(start, stop):
        if scratch.tally[slot] > 0:
            rate = (scratch.tally[slot] & _FLAGS) / (scratch.tally[slot] >> _SHIFT)
            order[count], keys[count] = slot, -sign * rate
            count += 1
    # Shell's sort: most attributes have a few values, for which np.argsort's allocations dominate.
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for index in range(gap, count):
            slot, key, place = order[index], keys[index], index
            while place >= gap and keys[place - gap] > key:
                order[place], keys[place] = order[place - gap], keys[place - gap]
                place -= gap
            order[place], keys[place] = slot, key
        gap //= 3
    return count
