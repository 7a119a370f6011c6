import pytest
from sklearn.neighbors import LocalOutlierFactor

from fairflag.modelling.comparing.lineup import line_up

AE, FOREST = "autoencoder", "isolation-forest"


def pairs(methods, base=None):
    return [(method.name, against.name) for method, against in line_up(methods, base)]


def test_the_default_has_fairod_and_no_rescorer():
    assert pairs(None) == [(AE, AE), ("fairod", AE), (FOREST, AE)]


def test_each_method_is_measured_against_what_it_starts_from():
    assert pairs(["fairod", "rescorer"], FOREST) == [
        (FOREST, FOREST),
        (AE, FOREST),
        ("fairod", AE),
        ("rescorer", FOREST),
    ]


@pytest.mark.parametrize(("methods", "base"), [("rescorer", FOREST), (["rescorer", "lof"], "lof")])
def test_no_autoencoder_is_trained_unless_it_is_needed(methods, base):
    assert pairs(methods) == [(base, base), ("rescorer", base)]


def test_a_method_asked_for_twice_runs_once():
    names = [name for name, _ in pairs(["LOF", "classic"])]
    assert names == ["lof", FOREST, "distance", "isodepth", "deviation", "oddball"]


def test_estimators_of_one_class_are_told_apart():
    names = [name for name, _ in pairs([LocalOutlierFactor(5), LocalOutlierFactor(50)])]
    assert names == ["LocalOutlierFactor", "LocalOutlierFactor 2"]
