"""Hill climbing over boxes: give one attribute at a time its best subset of values.

A *step* tallies one attribute's values over the cells that all the other attributes allow, and
then chooses its subset. A *sweep* takes a step for each attribute in turn.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import in_place_kernel, inlined
from fairflag.search.bits import ALL_BITS, NO_BITS, WORD_SIZE, Bits, bit_count, bit_of, word_of
from fairflag.search.groups.conjunctions import SlotIndex
from fairflag.search.groups.landscape import Landscape, ValueCells
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.subsets import Aim, improve_subset, rank_by_rate
from fairflag.search.groups.tallies import (
    CELLS_PER_SET,
    CellTallies,
    load_lane,
    tally_by_value,
)
from fairflag.threads import interruptible

# Climbs are run in slices of about this many cell visits, so that Ctrl-C is heard.
_SLICE_VISITS = 10_000_000


class _Climbs(NamedTuple):
    """A row of climbs for each lane, and the cells of each lane's best box."""

    masks: Mask
    signs: Counts
    scores: Floats
    best_cells: Bits


class _Workspace(NamedTuple):
    """What a climb keeps between its steps.

    Attributes
    ----------
    box
        The mask of slots that `allowed` stands for.
    allowed
        For each attribute, the cells that it allows.
    allowed_after
        For each attribute, the cells that all later ones allow.
    allowed_before
        The cells that all attributes before this step's allow.
    tallied, by_slot
        For each attribute, the cells that its last step tallied. For each slot, its tally.
    changes
        The cells that this step must add to its tallies (row 0), and take off them (row 1).
    ranked
        The slots of this step's attribute, by flag rate.
    """

    box: Mask
    allowed: Bits
    allowed_after: Bits
    allowed_before: Bits
    tallied: Bits
    by_slot: Counts
    changes: Bits
    ranked: Counts

    @classmethod
    def of(cls, landscape: Landscape) -> "_Workspace":
        slots = landscape.offsets[-1]
        words = len(landscape.rows) // WORD_SIZE
        by_attribute = (len(landscape.slots), words)
        return cls(
            box=np.ones(slots, np.bool_),
            allowed=np.full(by_attribute, ALL_BITS),
            allowed_after=np.full(by_attribute, ALL_BITS),
            allowed_before=np.empty(words, np.uint64),
            tallied=np.zeros(by_attribute, np.uint64),
            by_slot=np.zeros(slots, np.int64),
            changes=np.empty((2, words), np.uint64),
            ranked=np.empty(slots, np.int64),
        )


def start_masks(layout: SlotIndex, conditions: Indices) -> Mask:
    """The box of each list of slots along the last axis. A negative slot is no condition."""
    condition = conditions[..., None]
    every_slot = np.arange(len(layout.attribute_of))
    same_attribute = layout.attribute_of == layout.attribute_of[condition]
    ruled_out = same_attribute & (every_slot != condition) & (condition >= 0)
    return np.asarray(~ruled_out.any(axis=-2))


def climb(landscape: Landscape, batch: Batch, masks: Mask, signs: Counts) -> tuple[Floats, Bits]:
    """Improve `masks` in place. Return their scores, and the cells of each lane's best box.

    Each lane has a row of climbs. One seeks a high rate if its sign is 1, or a low one if it is -1.
    """
    lanes = len(signs)
    tallies = CellTallies.without_flags(landscape.rows)
    workspace = _Workspace.of(landscape)
    best_cells = np.zeros((lanes, len(landscape.rows) // WORD_SIZE), np.uint64)
    climbs = _Climbs(masks, signs, np.zeros(signs.shape), best_cells)
    everyone = float(landscape.rows.sum())
    all_flagged = float(batch.flags[0].sum())

    lanes_at_once = max(_SLICE_VISITS // landscape.slots.size, 1)
    for first in interruptible(range(0, lanes, lanes_at_once)):
        stop = min(first + lanes_at_once, lanes)
        _climb_lanes(
            landscape, batch, first, stop, everyone, all_flagged, tallies, workspace, climbs
        )
    return climbs.scores, climbs.best_cells


@in_place_kernel
def _climb_lanes(
    landscape: Landscape,
    batch: Batch,
    first_lane: int,
    stop_lane: int,
    everyone: float,
    all_flagged: float,
    tallies: CellTallies,
    work: _Workspace,
    climbs: _Climbs,
) -> None:
    attributes = len(landscape.ordered)
    for lane in range(first_lane, stop_lane):
        load_lane(tallies, landscape.merged, batch.cells[lane], batch.flags[lane])
        best_score = -1.0
        for number in range(climbs.signs.shape[1]):
            mask = climbs.masks[lane, number]
            aim = Aim(everyone, all_flagged, landscape.min_rows, climbs.signs[lane, number])
            score = -1.0
            steps = 0
            settled = 0
            # Every move raises the score, so this ends, once no attribute has a better subset.
            # The last step never moves, even with one attribute, so `allowed` is then up to date.
            while settled < attributes or settled < 2:
                attribute = steps % attributes
                if settled <= 1:
                    _allow(landscape.offsets, landscape.value_cells, mask, work.box, work.allowed)
                _narrow(attribute, work.allowed, work.allowed_before, work.allowed_after)

                start = landscape.offsets[attribute]
                stop = landscape.offsets[attribute + 1]
                # In a lane's first sweep, the tallies are still those of the last lane's flags.
                is_stale = number == 0 and steps < attributes
                afresh = _list_changes(
                    work.allowed_before,
                    work.allowed_after[attribute],
                    work.tallied[attribute],
                    tallies.irregular,
                    CELLS_PER_SET * (stop - start) * len(tallies.usual),
                    is_stale,
                    work.changes,
                )
                if afresh:
                    for slot in range(start, stop):
                        work.by_slot[slot] = 0
                for row in range(1 if afresh else 2):
                    tally_by_value(
                        work.changes[row],
                        1 if row == 0 else -1,
                        tallies,
                        landscape.slots[attribute],
                        landscape.spans[attribute],
                        landscape.value_cells.sets,
                        landscape.value_cells.set_of,
                        work.by_slot,
                    )

                range_stop = start + landscape.ordered[attribute]
                count = rank_by_rate(work.by_slot, range_stop, stop, aim.sign, work.ranked)
                new_score = improve_subset(
                    work.by_slot, start, range_stop, stop, work.ranked, count, aim, score, mask
                )
                settled = 1 if new_score > score else settled + 1
                score = new_score
                steps += 1

            climbs.scores[lane, number] = score
            if score > best_score:
                best_score = score
                for word in range(work.allowed.shape[1]):
                    climbs.best_cells[lane, word] = (
                        work.tallied[attribute, word] & work.allowed[attribute, word]
                    )


@inlined
def _allow(offsets: Counts, values: ValueCells, mask: Mask, box: Mask, allowed: Bits) -> None:
    """Bring the `box`, and the cells that each attribute allows in it, into line with `mask`."""
    for attribute in range(len(allowed)):
        for slot in range(offsets[attribute], offsets[attribute + 1]):
            if box[slot] == mask[slot]:
                continue
            box[slot] = mask[slot]
            # No two values of an attribute share a cell, so one value's cells just change sides.
            if values.set_of[slot] >= 0:
                row = np.uint64(values.set_of[slot])
                for word in range(allowed.shape[1]):
                    allowed[attribute, word] ^= values.sets[row, word]
            for place in range(values.starts[slot], values.starts[slot + 1]):
                cell = values.listed[np.uint64(place)]
                allowed[attribute, word_of(cell)] ^= bit_of(cell)


@inlined
def _narrow(attribute: int, allowed: Bits, before: Bits, after: Bits) -> None:
    """Work out the cells that the attributes `before` this one allow, and those `after` it."""
    if attribute > 0:
        for word in range(len(before)):
            before[word] &= allowed[attribute - 1, word]
        return
    for word in range(len(before)):
        before[word] = ALL_BITS
    # No attribute moves until its turn, so these hold for the whole sweep.
    for later in range(len(allowed) - 1, 0, -1):
        for word in range(len(before)):
            after[later - 1, word] = after[later, word] & allowed[later, word]


@inlined
def _list_changes(
    before: Bits,
    after: Bits,
    tallied: Bits,
    irregular: Bits,
    cost_by_bits: int,
    is_stale: bool,
    changes: Bits,
) -> bool:
    """Bring the cells `tallied` to those allowed both `before` and `after`, and list the changes.

    Late steps change few cells. Where it is less work to tally afresh, list them all as added, and
    return True. `cost_by_bits` is the work of counting all regular cells, in single cells.
    """
    held = 0
    held_irregular = 0
    changed = 0
    for word in range(len(tallied)):
        cells = before[word] & after[word]
        held += bit_count(cells)
        held_irregular += bit_count(cells & irregular[word])
        changed += bit_count(cells ^ tallied[word])
    afresh = is_stale or changed > held or changed > held_irregular + cost_by_bits

    kept = NO_BITS if afresh else ALL_BITS
    for word in range(len(tallied)):
        cells = before[word] & after[word]
        old_cells = tallied[word] & kept
        changes[0, word] = cells & ~old_cells
        changes[1, word] = old_cells & ~cells
        tallied[word] = cells
    return afresh
