import math

import numpy as np
import pandas as pd
import pytest

from fairflag import InputError
from fairflag.metrics import ap_ratio, auc_ratio, roc_auc

# From the highest score down, the majority reads 1 0 1 0 0 and the minority 0 1 0.
LABELS = [0, 1, 0, 1, 0, 1, 0, 0]
SCORES = [3, 2, 1, 5, 4, 3, 2, 1]
GROUPS = list("aaabbbbb")


def test_auc_ratio_is_the_majority_over_the_minority():
    assert auc_ratio(LABELS, SCORES, GROUPS) == pytest.approx((5 / 6) / (1 / 2))


def test_ap_ratio_is_the_majority_over_the_minority():
    assert ap_ratio(LABELS, SCORES, GROUPS) == pytest.approx(((1 + 2 / 3) / 2) / (1 / 2))


def test_of_several_groups_the_furthest_from_even_is_given():
    labels, scores, groups = [*LABELS, 1, 0, 0], [*SCORES, 2, 1, 1], [*GROUPS, "c", "c", "d"]
    assert auc_ratio(labels, scores, groups) == pytest.approx(5 / 3)


def test_unknown_outcomes_are_left_out():
    assert roc_auc([0, 1, None], [1, 2, 3]) == 1
    assert roc_auc(pd.Series([False, True, None], dtype="boolean"), [1, 2, 3]) == 1


def test_one_kind_of_outcome_measures_nothing():
    assert math.isnan(roc_auc([0, 0], [1, 2]))
    assert math.isnan(auc_ratio([0, 1, 0], [1, 2, 3], list("aab")))


@pytest.mark.parametrize("labels", [[-1, 1], ["no", "yes"]])
def test_labels_of_unclear_meaning_are_refused(labels):
    with pytest.raises(InputError, match="labels must"):
        roc_auc(labels, [1, 2])


def test_a_masked_label_is_unknown_and_a_masked_score_is_refused():
    hide_last = {"mask": [0, 0, 0, 1]}
    assert roc_auc(np.ma.array([0, 0, 1, 0], **hide_last), [1, 2, 3, 4]) == 1
    with pytest.raises(InputError, match="finite"):
        roc_auc([0, 0, 1, 0], np.ma.array([1, 2, 3, 4], **hide_last))
