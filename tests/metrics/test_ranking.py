from math import log2

import naive_metrics as naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairflag import InputError
from fairflag.metrics import as_groups, group_fidelity, top_k_agreement, top_overlap
from fairflag.metrics.ranking import share_changed

ROWS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(-2, 4), st.sampled_from("abc")), min_size=1, max_size=6
)


def test_fidelity_on_a_worked_case():
    # Scaled, the base scores are 1, 1/2 and 0. Group a is turned over, and b is kept.
    half = 2**0.5 - 1
    turned = (half / log2(3) + 1 / 2) / (1 + half / log2(3))
    found = group_fidelity([1, 2, 3, 9, 8], [30, 20, 10, 30, 10], list("aaabb"))
    assert found == pytest.approx(2 / (1 / turned + 1))


@given(ROWS)
def test_fidelity_matches_the_mean_over_tied_orders(rows):
    columns = list(zip(*rows, strict=True))
    assert group_fidelity(*columns) == pytest.approx(naive.group_fidelity(*columns))


def test_large_base_scores_do_not_overflow():
    assert group_fidelity([1, 2, 3], [1e3, 1e6, 1e300], list("aaa")) == 1


@given(ROWS, st.data())
def test_agreement_matches_the_sets(rows, data):
    scores, base, _ = zip(*rows, strict=True)
    k = data.draw(st.integers(1, len(rows)))
    assert top_k_agreement(scores, base, k) == naive.top_k_agreement(scores, base, k)


def test_overlap_is_averaged_over_groups_whatever_their_size():
    # The top half of a shares one row in three with the base's, and that of b is the same.
    found = top_overlap([4, 3, 2, 1, 9, 8], [4, 2, 3, 1, 1, 0], list("aaaabb"), share=0.5)
    assert found == pytest.approx((1 / 3 + 1) / 2)


def test_constant_scores_get_no_credit_from_the_order_of_the_rows():
    assert top_overlap([0] * 100, range(100, 0, -1), ["a"] * 100) == 0.05


def test_bad_scores_and_sizes_are_refused():
    with pytest.raises(InputError, match="finite"):
        group_fidelity([1, float("nan")], [1, 2], list("ab"))
    with pytest.raises(InputError, match="k must"):
        top_k_agreement([1, 2], [1, 2], 3)
    with pytest.raises(InputError, match="share must"):
        top_overlap([1, 2], [1, 2], list("ab"), share=5)


def test_flags_on_different_people_do_not_overlap_however_few_they_are():
    old, new, everyone = np.arange(1000) < 40, np.arange(1000) >= 960, as_groups([0] * 1000)
    assert top_overlap(new, old, everyone) == top_k_agreement(new, old, 50) == 0
    assert top_overlap(old, old, everyone) == 1
    assert share_changed(1.0 * new, 1.0 * old, everyone, 0.05) == pytest.approx(0.8, abs=0.01)
    assert share_changed(1.0 * old, 1.0 * old, everyone, 0.05) == 0


def test_breaking_the_bases_ties_changes_nobody():
    scores = np.random.default_rng(0).random(1000)
    deciles, everyone = np.ceil(10 * scores), as_groups([0] * 1000)
    assert share_changed(scores, deciles, everyone, 0.05) == 0
    assert share_changed(-scores, deciles, everyone, 0.05) == 1


@pytest.mark.parametrize(("measure", "last"), [(top_k_agreement, 1), (top_overlap, ["a"] * 3)])
def test_series_in_different_orders_are_refused(measure, last):
    scores = pd.Series([1, 2, 3])
    with pytest.raises(InputError, match="different pandas indexes"):
        measure(scores, scores[::-1], last)
