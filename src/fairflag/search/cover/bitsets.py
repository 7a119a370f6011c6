"""The people of each term as bits, so that unions can be counted a word at a time."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import kernel
from fairflag.search.trie import Terms

MOST_WORDS = 4_000_000
"""With more words than this in all bitsets, a single branch takes too long to be of use."""


class Bitsets(NamedTuple):
    """One row of words for each term. Each bit of word `w` stands for ``worth[w]`` people."""

    words: Integers
    worth: Integers


def word_count(counts: Integers) -> int:
    return sum(-(-int(plane.sum()) // 64) for plane in _planes(counts))


def _planes(counts: Integers) -> list[Mask]:
    return [(counts >> digit) & 1 == 1 for digit in range(int(counts.max()).bit_length())]


def bitsets(terms: Terms, counts: Integers) -> Bitsets:
    """Give each cell one bit for every binary digit of its count."""
    words = np.zeros((terms.total, word_count(counts)), dtype=np.int64)
    worth = np.empty(words.shape[1], dtype=np.int64)
    used = 0
    for digit, plane in enumerate(_planes(counts)):
        bits = np.where(plane, 64 * used + np.cumsum(plane) - 1, -1)
        _set_bits(terms.starts, terms.members, bits, words)
        worth[used:] = 1 << digit
        used += -(-int(plane.sum()) // 64)
    return Bitsets(words, worth)


@kernel
def _set_bits(starts: Integers, members: Indices, bits: Integers, words: Integers) -> None:
    for term in range(len(starts) - 1):
        for cell in members[starts[term] : starts[term + 1]]:
            bit = bits[cell]
            if bit >= 0:
                words[term, bit // 64] |= 1 << (bit % 64)
