import pytest
from sklearn.ensemble import IsolationForest

from fairflag import InputError
from fairflag.modelling.methods import METHODS, find_base, find_method


@pytest.mark.parametrize(
    ("spelt", "name"),
    [
        ("FairOD", "fairod"),
        ("fairod_c", "fairod-c"),
        ("IsolationForest", "isolation-forest"),
        ("iforest", "isolation-forest"),
        ("DistanceOutliers", "distance"),
        ("BASE", "autoencoder"),
    ],
)
def test_names_are_forgiving(spelt, name):
    assert find_method(spelt).name == name


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_each_method_is_described_as_its_detector_is(method):
    detector = method.build(contamination=0.1, seed=3)
    assert detector.contamination == 0.1
    assert getattr(detector, "random_state", 3) == 3
    assert hasattr(detector, "predict") == method.scores_new_rows
    assert getattr(detector, "needs_groups", False) == (method.uses_groups != "never")


def test_the_users_estimator_keeps_its_own_seed_and_is_not_changed():
    seeded, unseeded = IsolationForest(random_state=7), IsolationForest()
    assert find_method(seeded).build(0.05, 3).estimator.random_state == 7
    assert find_method(unseeded).build(0.05, 3).estimator.random_state == 3
    assert unseeded.random_state is None


def test_wrong_methods_are_refused():
    with pytest.raises(InputError, match="Choose from autoencoder, ensemble"):
        find_method("forest")
    with pytest.raises(InputError, match="scikit-learn or PyOD"):
        find_method(IsolationForest)
    with pytest.raises(InputError, match="ignores groups"):
        find_base("fairod")
    with pytest.raises(InputError, match="scores new rows"):
        METHODS["rescorer"].around(METHODS["oddball"])
