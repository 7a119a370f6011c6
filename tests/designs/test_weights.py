"""Rates are weighted, while sizes go by real people."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import fairflag
from fairflag.auditing.space import SearchSpace


def survey(size=6000, seed=0):
    rng = np.random.default_rng(seed)
    is_q = rng.random(size) < 0.3
    columns = {
        "group": np.where(is_q, "q", "p"),
        "band": rng.choice(["high", "low"], size),
        "flag": rng.random(size) < np.where(is_q, 0.15, 0.1),
        "fraud": rng.random(size) < 0.3,
        "weight": rng.lognormal(3, 0.7, size),
    }
    return pl.DataFrame(columns)


def audit(table, **more):
    return fairflag.audit(table, protected="group", flag="flag", **more)


def weighted_rate(table, column="flag"):
    return np.average(table[column], weights=table["weight"])


@pytest.mark.parametrize("controls", [[], ["band"]])
def test_equal_weights_change_nothing(controls):
    table = survey(1500).with_columns(weight=37.3)
    plain = audit(table, controls=controls).scorecard[0].gap
    gap = audit(table, controls=controls, weight="weight").scorecard[0].gap
    assert vars(gap.interval) == pytest.approx(vars(plain.interval), rel=1e-6)


def test_rates_are_weighted_and_counts_are_of_real_people():
    table = survey()
    result = audit(table, weight="weight", label="fraud")
    [finding] = result.findings
    own, other = (table.filter(pl.col("group") == value) for value in "qp")
    assert (finding.rows, finding.flagged) == (len(own), own["flag"].sum())
    assert finding.rate == pytest.approx(weighted_rate(own))
    assert finding.ratio == pytest.approx(weighted_rate(own) / weighted_rate(other))
    assert finding.raw_ratio == pytest.approx(finding.ratio)
    precision = weighted_rate(own.filter("flag"), "fraud")
    assert finding.outcomes.rate == pytest.approx(precision)
    assert result.rates["group"]["precision"][1].rate == pytest.approx(precision)


@pytest.mark.parametrize("sampled", ["at random", "all the flagged"])
def test_a_planned_range_is_as_wide_as_statsmodels(sampled):
    table = survey(30_000)
    if sampled == "all the flagged":
        table = table.filter(pl.col("flag") | (pl.int_range(pl.len()) % 10 == 0))
        table = table.with_columns(weight=pl.when("flag").then(1.0).otherwise(10.0))
    gap = audit(table, weight="weight").scorecard[0].gap
    model = sm.GEE(
        table["flag"].cast(float).to_numpy(),
        sm.add_constant((table["group"] == "q").cast(float).to_numpy()),
        groups=np.arange(len(table)),
        family=sm.families.Poisson(),
        weights=table["weight"].to_numpy(),
    ).fit()
    width = np.log(gap.ratio_high / gap.ratio_low)
    assert width == pytest.approx(np.ptp(model.conf_int()[1]), rel=0.15)


def test_one_heavy_respondent_makes_no_finding_and_no_group():
    table = survey(400).with_columns(group=pl.lit("p"))
    table[0, "group"] = "r"
    table[0, "flag"] = True
    table[0, "weight"] = 5000
    result = audit(table, weight="weight")
    assert (result.findings, result.attributes["group"][1].status) == ((), "too_small")


def test_a_weight_goes_for_each_of_a_count_and_0_leaves_a_row_out():
    table = survey(300).with_columns(people=3)
    table = table.with_columns(
        weight=pl.when(pl.int_range(pl.len()) >= 20).then("weight").otherwise(0)
    )
    counted = audit(table, weight="weight", count="people")
    assert counted.attributes == audit(pl.concat([table[20:]] * 3), weight="weight").attributes
    assert dict(counted.reading.reconciliation)["Left out: a weight of 0"] == 60


@pytest.mark.parametrize("weight", [-1.0, None])
def test_a_weight_that_cannot_be_is_refused(weight):
    table = survey(50)
    table[3, "weight"] = weight
    with pytest.raises(fairflag.InputError, match="needs a sampling weight"):
        audit(table, weight="weight")


@pytest.mark.parametrize("heavy", [0, 1])
def test_a_side_whose_flags_rest_on_heavy_people_has_its_own_variance(heavy):
    """Both sides have a weighted rate of a tenth. Only in q do the flagged weigh ten times more."""
    table = {"group": [*"ppqq"], "flag": [1, 0, 1, 0], "weight": [1, 1, 10, 1]}
    table["people"] = [10**6, 9 * 10**6, 1000, 90_000]
    cells = fairflag.tabulate(
        table, protected="group", flag="flag", weight="weight", count="people"
    )
    space = SearchSpace(cells, 10)
    evidence = space.examine(space.listed([space.named_group({"group": "pq"[heavy]}, {})]))
    # By linearisation, the variance of a weighted rate is Σw²(y - p)² / (Σw)².
    variance = (1000 * 10**2 * 0.9**2 + 90_000 * 0.1**2) / 100_000**2 + 0.09 / 10**7
    one_error = np.log(evidence.highest(critical=0.5) / evidence.lowest(critical=0.5)) / 2
    assert one_error == pytest.approx(np.sqrt(variance) / 0.1, rel=0.02)
