import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy import sparse

from benchmarks.fairod_sets import credit
from fairflag import InputError, metrics
from fairflag.datasets.synthetic import make_synth1
from fairflag.detectors import AutoEncoder, FairOD
from fairflag.detectors.autoencoder import PAPER_SETTINGS
from fairflag.progress import listening

X, Y, GROUP = make_synth1()


def skewed(rows, shares, seed=0):
    """Groups of the given shares, each further from the centre than the last."""
    rng = np.random.default_rng(seed)
    group = rng.choice(len(shares), rows, p=shares)
    return np.column_stack([rng.normal(2.0 * group), rng.normal(size=rows)]), group


def test_the_autoencoder_finds_outliers_that_only_break_a_correlation():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 20))
    rows[:50] = rng.permuted(rows, axis=0)[:50]
    scores = AutoEncoder(random_state=0).fit(rows).outlier_score(rows)
    assert metrics.roc_auc(np.arange(2000) < 50, scores) > 0.95


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_evens_the_flags_and_keeps_the_order_and_the_outliers(container):
    model = FairOD(random_state=0).fit(container(X), sensitive_features=GROUP)
    scores, base = model.fair_score(X), model.base_.outlier_score(X)
    assert metrics.fairness(base > model.base_.threshold_, GROUP) < 0.75
    assert abs(GROUP[scores > model.threshold_].sum() - 24) <= 1
    assert metrics.group_fidelity(scores, base, GROUP) > 0.98
    assert metrics.roc_auc(Y, scores) > max(0.9, metrics.roc_auc(Y, base) - 0.02)
    unseen, _, group = make_synth1(24_000, seed=1)
    scores, base = model.outlier_score(unseen), model.base_.outlier_score(unseen)
    assert metrics.top_overlap(scores, base, group) > 0.75


def test_keeps_the_grid_point_nearest_to_full_fairness_and_fidelity():
    model = FairOD(random_state=1).fit(X, sensitive_features=GROUP)
    assert len({(point["alpha"], point["gamma"]) for point in model.candidates_}) == 9
    best = min(
        model.candidates_, key=lambda p: (1 - p["fairness"]) ** 2 + (1 - p["group_fidelity"]) ** 2
    )
    assert model.best_params_ == {"alpha": best["alpha"], "gamma": best["gamma"]}
    assert metrics.fairness(model.predict(X) == -1, GROUP) == best["fairness"]


@pytest.mark.slow
def test_on_credit_the_ablations_keep_less_of_each_groups_top(data_folder):
    rows, _, group = credit(seed=0)

    def overlap(fidelity):
        model = FairOD(alpha=0.01, gamma=0.1, fidelity=fidelity, random_state=0)
        scores = model.fit(rows, sensitive_features=group).outlier_score(rows)
        assert metrics.fairness(scores > model.threshold_, group) > 0.9
        return metrics.top_overlap(scores, model.base_.outlier_score(rows), group)

    assert overlap("ndcg") > max(0.7, overlap("correlation"), overlap(None))


@pytest.mark.slow
def test_evens_several_attributes_and_a_group_with_under_one_flag_a_batch():
    rows, group = skewed(40_000, [0.7, 0.29, 0.01])
    other = rows[:, 1] + np.random.default_rng(1).normal(size=40_000) > 1
    model = FairOD(random_state=0).fit(rows, sensitive_features={"one": group, "other": other})
    assert metrics.fairness(model.base_.predict(rows) == -1, group) < 0.2
    assert metrics.fairness(model.predict(rows) == -1, group) > 0.8
    assert metrics.fairness(model.predict(rows) == -1, other) > 0.8


@pytest.mark.slow
def test_the_papers_network_schedule_and_parity_are_reachable():
    steps = {}
    model = FairOD(**PAPER_SETTINGS, parity="scores", alpha=0.01, gamma=0.01, random_state=0)
    with listening(lambda task, done, total: steps.update({task: total})):
        model.fit(X, sensitive_features=GROUP)
    assert list(steps.values()) == [200 * 19] * 2
    assert [layer.shape for layer in model.network_.weights.layers] == [(2, 2), (2, 2)]
    assert abs(np.corrcoef(model.fair_score(X), GROUP)[0, 1]) < 0.05


def test_parity_is_not_bought_by_flagging_the_most_ordinary_people():
    # The minority is a narrower bell inside the majority's, so only the middle holds both alike.
    rows = np.random.default_rng(0).normal(size=X.shape) * np.where(GROUP, 0.3, 1)[:, None]
    with pytest.warns(UserWarning, match="kept the order, at a Fairness of"):
        model = FairOD(random_state=0).fit(rows, sensitive_features=GROUP)
    distance = np.linalg.norm(rows, axis=1)
    assert distance[model.predict(rows) == -1].min() > np.median(distance)


def test_nobody_is_flagged_from_outside_the_bases_top_quarter_unless_that_is_asked():
    rows = np.random.default_rng(0).normal(size=X.shape) * np.where(GROUP, 0.3, 1)[:, None]
    lowest = []
    for shortlist in (5, None):
        model = FairOD(alpha=[0.01] * 9, gamma=0, shortlist=shortlist, random_state=0)
        with pytest.warns(UserWarning):
            flags = model.fit_predict(rows, sensitive_features=GROUP) == -1
        base = model.base_.outlier_score(rows)
        lowest.append((base >= base[flags].min()).mean())
    assert lowest[0] <= 0.25 < lowest[1]


def test_outcomes_choose_the_network_that_catches_most_among_those_as_even():
    plain = FairOD(random_state=1).fit(X, sensitive_features=GROUP)
    cases = plain.predict(X) == 1  # Any other network catches some of these.
    model = FairOD(random_state=1).fit(X, sensitive_features=GROUP, labels=cases)
    least = metrics.fairness(plain.predict(X) == -1, GROUP) - 0.05
    most = max(found["caught"] for found in model.candidates_ if found["fairness"] >= least)
    assert cases[model.predict(X) == -1].sum() == most > 0


@pytest.mark.slow
def test_the_warning_quotes_the_worst_attribute():
    rows = np.random.default_rng(0).normal(size=X.shape) * np.where(GROUP, 0.3, 1)[:, None]
    groups = {"hard": GROUP, "easy": np.arange(len(X)) % 2}
    with pytest.warns(UserWarning, match="Fairness") as raised:
        flags = FairOD(random_state=0).fit_predict(rows, sensitive_features=groups) == -1
    assert f"Fairness of {metrics.fairness(flags, GROUP):.2f} " in str(raised[0].message)


def test_it_says_so_when_no_network_keeps_the_order():
    rows = np.random.default_rng(0).normal(size=X.shape) * np.where(GROUP, 0.3, 1)[:, None]
    with pytest.warns(UserWarning, match="Every FairOD network flags other people"):
        FairOD(alpha=[0.01] * 9, gamma=0, random_state=0).fit(rows, sensitive_features=GROUP)


def test_trains_in_full_precision_and_leaves_jax_settings_alone():
    seen = set()
    with listening(lambda *_: seen.add(jax.config.jax_default_matmul_precision)):
        AutoEncoder().fit(X)
    assert seen == {"highest"}
    assert jax.config.jax_default_matmul_precision is None


@pytest.mark.slow
def test_without_jax_scoring_works_and_fit_says_what_to_install(tmp_path):
    FairOD(random_state=0).fit(X, sensitive_features=GROUP).save(tmp_path / "model")
    script = """
import sys
sys.modules["jax"] = sys.modules["optax"] = None
from fairflag.detectors import load
model = load(sys.argv[1])
print(model.predict([[175, 1], [175, 30]]))
model.fit([[0], [1], [2], [3]], sensitive_features=[0, 0, 1, 1])
"""
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True
    )
    assert run.stdout == "[ 1 -1]\n"
    assert "pip install 'fairflag[train]'" in run.stderr


@pytest.mark.parametrize(
    "setting",
    [
        {"alpha": 2},
        {"alpha": []},
        {"gamma": "high"},
        {"gamma": -1},
        {"parity": "rates"},
        {"fidelity": "rank"},
        {"steps": 0},
        {"epochs": 1.5},
        {"penalty": -1},
        {"learning_rate": np.nan},
        {"hidden_layer_sizes": 3},
        {"hidden_layer_sizes": (3, 0)},
        {"scaling": "z"},
        {"contamination": 5},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        FairOD(**setting).fit(X, sensitive_features=GROUP)
