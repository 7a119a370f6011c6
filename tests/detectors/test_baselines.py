import numpy as np
import pytest
from scipy import sparse

from fairflag.datasets.synthetic import make_synth1
from fairflag.detectors import ARL, DIR, LFR, RW
from fairflag.detectors.dir import repair
from fairflag.detectors.networks.network import prototype_shares

X, _, GROUP = make_synth1()


def fitted(kind, rows=X, **settings):
    model = kind(random_state=0, **settings).fit(rows, sensitive_features=GROUP)
    return model.network_, model.encoder_.encode(X, "")


def gap(values):
    """How far apart the groups' means are, in standard deviations of all the columns together."""
    apart = values[GROUP == 0].mean(axis=0) - values[GROUP == 1].mean(axis=0)
    return np.linalg.norm(apart) / np.sqrt(values.var(axis=0).sum())


def test_rw_centres_on_both_groups_alike():
    network, rows = fitted(RW)
    midpoint = (rows[GROUP == 0].mean(axis=0) + rows[GROUP == 1].mean(axis=0)) / 2
    np.testing.assert_allclose(network.view.center, midpoint)


def test_repair_moves_each_quantile_to_the_median_of_the_groups():
    values = np.array([1.0, 2, 3, 30, 10, 20, 5, 5, 5])
    members = np.split(np.arange(9), 3)
    assert repair(values, members).tolist() == [5] * 9
    assert repair(values[:6], members[:2]).tolist() == [5.5, 11, 16.5, 16.5, 5.5, 11]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_dir_brings_the_groups_together_without_knowing_them(container):
    repaired, rows = fitted(DIR, container(X), repair_level=1)
    proxy = rows[:, :1]
    assert gap(proxy + np.interp(proxy, repaired.knots[0], repaired.moves[0])) < gap(proxy) / 2


def test_lfr_makes_the_groups_use_the_prototypes_alike():
    def usage(weight):
        model, rows = fitted(LFR, parity_weight=[weight] * 5)
        return model.view.apply(rows, lambda r: prototype_shares(model.prototypes, r, np)[0])

    assert gap(usage(0.9)) < gap(usage(0)) / 3


def test_arl_hides_the_group_from_the_code():
    def code(weight):
        model, rows = fitted(ARL, adversary_weight=[weight] * 5)
        return model.encoder.hidden(rows)

    assert gap(code(5)) < gap(code(0)) / 3


@pytest.mark.parametrize("kind", [DIR, LFR, ARL])
def test_the_fairest_setting_is_kept(kind):
    model = kind(random_state=0).fit(X, sensitive_features=GROUP)
    fairest = max(model.candidates_, key=lambda candidate: candidate["fairness"])
    assert len(model.candidates_) == 5
    assert model.best_params_.items() <= fairest.items()
