"""An unused column whose values hold the same people is asked about, and no other is."""

import numpy as np
import pytest
from asking import answered, questions_of

from fairflag import tabulate
from fairflag.tabulation.questions.twins import find_twins

ROLES = {"protected": "sex", "count": "people", "flagged_count": "alerts"}


def two_models(people):
    sides = {"model": ["old", "old", "new", "new"], "sex": ["F", "M", "F", "M"]}
    return sides | {"people": people, "alerts": [61, 40, 47, 52]}


def test_two_models_of_the_same_people_are_asked_about():
    table = two_models([613, 587, 613, 587])
    [question] = questions_of(table, **ROLES)
    assert question.column == "model"
    assert answered(table, "new", **ROLES).flagged.tolist() == [47, 52]
    assert answered(table, "different", **ROLES).rows.sum() == 2400


def test_a_column_with_a_role_is_left_to_that_role():
    assert tabulate(two_models([613, 587, 613, 587]), controls="model", **ROLES).rows.sum() == 2400


@pytest.mark.parametrize("people", [[613, 587, 612, 588], [617] * 4, [900, 1100, 900, 1100]])
def test_near_sizes_and_sizes_by_design_are_no_evidence(people):
    assert tabulate(two_models(people), **ROLES).rows.sum() == sum(people)


@pytest.mark.parametrize("rounding", [1, 10])
@pytest.mark.parametrize("sizes", [[15, 25], [150, 60], [400, 30, 5, 5], [12] * 8])
def test_separate_samples_of_one_population_are_seldom_taken_for_twins(sizes, rounding):
    samples = np.random.default_rng(0).poisson(sizes, (2000, 2, len(sizes)))
    rounded = (samples / rounding).round() * rounding
    assert sum(find_twins(people) is not None for people in rounded) <= 6
