"""The chance band on curves simple enough to work out by hand.

There are 2 flagged and 1,000 unflagged. Every curve runs from no gain at β = 0 to all of it at
β = 2, and they differ only at β = 1, where the 39 shuffles gain 601 to 639.
"""

from types import SimpleNamespace

import numpy as np
import pytest

from fairflag import frontier
from fairflag.descriptors.chance import chance_band, count_found
from fairflag.descriptors.results.descriptor import ChanceCount
from fairflag.search.cover.queries import BestCover
from fairflag.search.cover.staircase import Staircase


def curve(middle_gain):
    return Staircase(np.zeros((3, 1), bool), np.arange(3), np.array([0, middle_gain, 1000]))


def band_of(sketched, shown=None):
    problem = SimpleNamespace(all_flagged=2, all_unflagged=1000)
    shuffled = [curve(gain) for gain in range(601, 640)]
    return chance_band(problem, curve(shown or sketched), curve(sketched), shuffled)


def test_the_bands_edge_is_the_second_deepest_shuffle():
    band, _ = band_of(700)
    # At β = 1 the median gain is 620.5, its absolute deviation is 10, and the edge gains 638. The
    # floor is 10/3 / 4 + 0.5 = 1.33, so at β = 0 the edge gains 1.33 × 17.5 / 11.33 = 2.06.
    assert band.low == (998, 362, 0)
    assert band.median == (1000, 380, 0)
    assert band.high == (1000, 399, 0)


@pytest.mark.parametrize(
    ("gain", "as_deep", "is_beyond"), [(640, 1, True), (639, 2, True), (638, 3, False)]
)
def test_the_data_is_ranked_among_forty_curves_and_loses_ties(gain, as_deep, is_beyond):
    band, beyond = band_of(gain)
    assert band.p_value == as_deep / 40
    assert beyond == [False, is_beyond, False]


def test_what_a_longer_search_gains_moves_the_band_and_is_no_evidence():
    band, beyond = band_of(630, shown=700)
    assert band.low[1] == 362 - 70
    assert band.p_value == 11 / 40
    assert not any(beyond)


def test_a_frontier_has_enough_shuffles_for_one_table_in_twenty():
    people = {"job": list("aabb"), "alert": [1, 0, 0, 0]}
    assert frontier(people, protected=["job"], flag="alert", chance=True).chance.shuffles == 39


def test_a_shuffle_whose_budget_ran_out_is_unknown():
    found = BestCover(np.ones(1, bool), bound=1, finished=False)
    none_exists = BestCover(None, bound=0, finished=True)
    ran_out = BestCover(None, bound=0, finished=False)
    counted = count_found([found, none_exists, ran_out, ran_out])
    assert counted == ChanceCount(shuffles=4, found=1, unknown=2)
