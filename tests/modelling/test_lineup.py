import pytest
from sklearn.neighbors import LocalOutlierFactor

from fairflag import InputError
from fairflag.modelling.comparing.lineup import line_up
from fairflag.modelling.methods import column_method

AE, FOREST = "autoencoder", "isolation-forest"


def names(methods, base=None, existing=()):
    return [method.name for method in line_up(methods, base, existing)]


def test_the_default_has_fairod_and_no_rescorer():
    assert names(None) == [AE, "fairod", FOREST]


def test_the_base_comes_first_and_is_what_is_evened_out():
    lineup = line_up(["fairod", "rescorer", "drop-columns"], FOREST)
    assert [method.name for method in lineup] == [FOREST, AE, "fairod", "rescorer", "drop-columns"]
    assert lineup[3].base is lineup[4].base is lineup[0]


def test_without_a_base_each_method_evens_out_what_it_does_in_fit():
    lineup = line_up(["fairod", "rescorer", "drop-columns", "lof"], None)
    assert [method.name for method in lineup[:3]] == [AE, "ensemble", FOREST]
    assert [method.base.name for method in lineup[4:6]] == ["ensemble", FOREST]
    assert names("rescorer") == ["ensemble", "rescorer"]


def test_group_thresholds_come_in_only_by_their_own_name():
    assert "group-thresholds" not in names("all")
    assert names("group-thresholds") == ["ensemble", "group-thresholds"]


def test_an_existing_score_is_the_base():
    assert names(["fairod"], existing=[column_method("risk")]) == ["risk", AE, "fairod"]
    with pytest.raises(InputError, match="leave `base` out"):
        names([], FOREST, [column_method("risk")])


def test_a_method_asked_for_twice_runs_once():
    assert names(["LOF", "classic"]) == [
        "lof",
        FOREST,
        "distance",
        "isodepth",
        "deviation",
        "oddball",
    ]


def test_estimators_of_one_class_are_told_apart():
    found = names([LocalOutlierFactor(5), LocalOutlierFactor(50)])
    assert found == ["LocalOutlierFactor", "LocalOutlierFactor 2"]
