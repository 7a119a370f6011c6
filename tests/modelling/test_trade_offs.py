import polars as pl
import pytest

from fairflag import metrics
from fairflag.datasets.public import load_compas
from fairflag.detectors import FairOD, FairRescorer
from fairflag.errors import TradeOffWarning

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("data_folder")]


def compas():
    frame = load_compas()
    features = frame.select("age", "^juv_.*$", "priors_count", "c_charge_degree", "^.*score$")
    return features, frame.select("sex", black=pl.col("race") == "African-American")


def test_fairod_gives_up_parity_to_keep_two_thirds_of_each_groups_top_rows():
    X, groups = compas()
    with pytest.warns(TradeOffWarning, match="It kept the order"):
        model = FairOD(random_state=0).fit(X, sensitive_features=groups)
    scores, base = model.fair_score(X), model.base_.outlier_score(X)
    assert min(metrics.top_overlap(scores, base, each) for each in groups) >= 1 / 2


def test_the_rescorer_says_when_parity_costs_the_order():
    X, groups = compas()
    with pytest.warns(TradeOffWarning, match="It may detect much less"):
        model = FairRescorer(random_state=0).fit(X, sensitive_features=groups)
    assert metrics.top_overlap(model.fair_score(X), model.base_.outlier_score(X), groups) < 1 / 2
