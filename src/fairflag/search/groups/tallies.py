"""Count the rows and flags that each value of an attribute has within a set of cells.

A *tally* holds rows in its upper 32 bits and flags in its lower, so one addition counts both.

In a wide table most cells are *regular*: they have the usual rows of their block, and one flag or
none. Those are counted 64 at a time, by their bits. The others are added one by one.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Indices
from fairflag.kernels import inlined, inner
from fairflag.search.bits import (
    ALL_BITS,
    NO_BITS,
    WORD_SIZE,
    Bits,
    bit_count,
    bit_of,
    lowest_bit,
    packed,
    word_of,
)
from fairflag.search.groups.landscape import BLOCK

ROWS_SHIFT = 32
FLAG_BITS = (1 << ROWS_SHIFT) - 1

CELLS_PER_SET = 4
"""Counting one value's bits in a block takes about as long as adding this many single cells."""


class CellTallies(NamedTuple):
    """The cells of a landscape, with the flags of one lane.

    Attributes
    ----------
    each
        Each cell's tally.
    usual
        For each block, the tally of a regular cell that has no flag.
    of_unusual_rows, flagged, irregular
        The cells whose rows are not the usual ones, that have any flag, and that are not regular.
    """

    each: Counts
    usual: Counts
    of_unusual_rows: Bits
    flagged: Bits
    irregular: Bits

    @classmethod
    def without_flags(cls, rows: Counts) -> "CellTallies":
        # Cells are sorted by their rows, so those of a block's middle cell are its median.
        usual_rows = rows[BLOCK // 2 :: BLOCK]
        of_unusual_rows = packed(rows != usual_rows.repeat(BLOCK))
        return cls(
            each=rows << ROWS_SHIFT,
            usual=usual_rows << ROWS_SHIFT,
            of_unusual_rows=of_unusual_rows,
            flagged=np.zeros_like(of_unusual_rows),
            irregular=of_unusual_rows.copy(),
        )


@inlined
def load_lane(tallies: CellTallies, merged: Indices, cells: Indices, flags: Indices) -> None:
    """Put a lane's `flags` in its `cells`, which are numbered as before they were `merged`."""
    each, _, of_unusual_rows, flagged, irregular = tallies
    for cell in range(len(each)):
        each[cell] &= ~FLAG_BITS
    for word in range(len(flagged)):
        flagged[word] = NO_BITS
        irregular[word] = of_unusual_rows[word]
    for place in range(len(cells)):
        if cells[place] < 0:  # The rest is padding.
            break
        merged_cell = np.uint64(merged[cells[place]])
        each[merged_cell] += flags[place]
        cell_flags = each[merged_cell] & FLAG_BITS
        word_of_cell = word_of(merged_cell)
        bit = bit_of(merged_cell)
        flagged[word_of_cell] |= bit if cell_flags > 0 else NO_BITS
        irregular[word_of_cell] |= bit if cell_flags > 1 else NO_BITS


@inner
def tally_by_value(
    cells: Bits,
    sign: int,
    tallies: CellTallies,
    slot_of: Indices,
    spans: Indices,
    sets: Bits,
    set_of: Counts,
    by_slot: Counts,
) -> None:
    """Add `cells` to the tallies `by_slot` of one attribute or, if `sign` is -1, take them off.

    `slot_of` and `spans` are the attribute's rows of the landscape's `slots` and `spans`.
    """
    each, usual, _, flagged, irregular = tallies
    # Were this a constant, the compiler would unroll the loops over it, and not vectorise them.
    block_words = np.uint64(len(cells) // len(spans))
    for block in range(len(spans)):
        first_word = np.uint64(block) * block_words
        words = range(first_word, first_word + block_words)
        any_cell = NO_BITS
        regular_count = 0
        regular_flags = 0
        for word in words:
            any_cell |= cells[word]
            regular = cells[word] & ~irregular[word]
            regular_count += bit_count(regular)
            regular_flags += bit_count(regular & flagged[word])
        if not any_cell:
            continue

        first_slot = np.int64(spans[block, 0])
        last_slot = spans[block, 1] - 1
        has_sets = set_of[first_slot] >= 0 or first_slot == last_slot
        by_bits = has_sets and regular_count > CELLS_PER_SET * (last_slot - first_slot)
        if by_bits:
            # The last value needs no count of its own, as it has what the others leave.
            remainder = usual[block] * regular_count + regular_flags
            for slot in range(first_slot, last_slot):
                row = np.uint64(set_of[slot])
                count = 0
                flags = 0
                for word in words:
                    held = cells[word] & ~irregular[word] & sets[row, word]
                    count += bit_count(held)
                    flags += bit_count(held & flagged[word])
                tally = usual[block] * count + flags
                by_slot[slot] += sign * tally
                remainder -= tally
            by_slot[last_slot] += sign * remainder

        for word in words:
            left = cells[word] & (irregular[word] if by_bits else ALL_BITS)
            while left:
                cell = word * np.uint64(WORD_SIZE) + np.uint64(lowest_bit(left))
                left &= left - np.uint64(1)  # This clears the lowest bit.
                by_slot[np.uint64(slot_of[cell])] += sign * each[cell]
