"""The people of each term as bits, so that unions can be counted a word at a time.

A cell has one bit for every binary digit of its count that is 1. Each word holds bits of one digit.
"""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Indices, Integers, Mask
from fairflag.kernels import in_place_kernel, inner
from fairflag.search.bits import WORD_SIZE, bit_count, words_to_hold
from fairflag.search.trie import Terms

MOST_BITSET_WORDS = 4_000_000
"""With more words than this in all bitsets, a single branch takes too long to be of use."""

_NO_BIT = -1


class Bitsets(NamedTuple):
    """One row of words for each term. Each bit of word `w` stands for ``worth[w]`` people."""

    words: Integers
    worth: Integers

    @classmethod
    def of(cls, terms: Terms, counts: Integers) -> "Bitsets":
        """The bitsets of the people whom `counts` gives for each cell."""
        words = np.zeros((terms.total, word_count(counts)), dtype=np.int64)
        worth = np.empty(words.shape[1], dtype=np.int64)
        words_used = 0
        for digit, has_digit in enumerate(_binary_digits(counts)):
            first_bit = WORD_SIZE * words_used
            bit_of_cell = np.where(has_digit, first_bit + np.cumsum(has_digit) - 1, _NO_BIT)
            _set_bits(terms.starts, terms.members, bit_of_cell, words)
            worth[words_used:] = 1 << digit
            words_used += words_to_hold(int(has_digit.sum()))
        return cls(words, worth)


def word_count(counts: Integers) -> int:
    """The words in each term's bitset."""
    return sum(words_to_hold(int(has_digit.sum())) for has_digit in _binary_digits(counts))


def _binary_digits(counts: Integers) -> list[Mask]:
    digits = int(counts.max()).bit_length()
    return [(counts >> digit) % 2 == 1 for digit in range(digits)]


@inner
def people_among(bitsets: Bitsets, term: int, among: Integers) -> int:
    """Count a term's people who are also in the bitset `among`."""
    total = 0
    for word in range(len(bitsets.worth)):
        total += bitsets.worth[word] * bit_count(bitsets.words[term, word] & among[word])
    return total


@in_place_kernel
def _set_bits(starts: Integers, members: Indices, bit_of_cell: Integers, words: Integers) -> None:
    for term in range(len(starts) - 1):
        for cell in members[starts[term] : starts[term + 1]]:
            bit = bit_of_cell[cell]
            if bit != _NO_BIT:
                words[term, bit // WORD_SIZE] |= 1 << (bit % WORD_SIZE)
