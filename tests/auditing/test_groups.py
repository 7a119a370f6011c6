from itertools import product

import naive
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from populations import tables

from fairflag.auditing.groups import Group
from fairflag.search.groups.conjunctions import SlotIndex


@given(tables(), st.integers(0, 999), st.booleans())
def test_the_simplest_wording_holds_the_same_people_and_avoids_except(table, seed, excepted):
    mask = np.random.default_rng(seed).random(table.sizes.sum()) < 0.7
    people = naive.box_holds(table.codes, table.sizes, mask) ^ excepted
    simplest = Group(SlotIndex.of(table.codes, table.sizes), mask, excepted).simplest()
    assert (
        naive.box_holds(table.codes, table.sizes, simplest.mask) ^ simplest.excepted == people
    ).all()
    for attribute in simplest.named:
        assert (simplest.without(attribute).holds != people).any()
    if simplest.excepted and table.sizes.sum() <= 8:
        for other in product([False, True], repeat=table.sizes.sum()):
            assert (naive.box_holds(table.codes, table.sizes, np.array(other)) != people).any()
