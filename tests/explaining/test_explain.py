"""What `explain` attributes to the columns, and what it must leave unexplained or refuse."""

import json

import numpy as np
import polars as pl
import pytest
from populations import proxied

from benchmarks.explaining import FEATURES, RACES
from fairflag import InputError, audit, explain
from fairflag.detectors import Deviation
from fairflag.explaining import sampling
from fairflag.explaining.shares import column_gaps

ROLES = {"protected": "sex", "flag": "flag"}


def counts(rates, people=(3000, 1000, 1000, 3000)):
    """Women in cash work and on a salary, and then men."""
    table = {"sex": list("FFMM"), "work": ["cash", "salary"] * 2, "people": people}
    return table | {"flags": [round(n * rate) for n, rate in zip(people, rates, strict=True)]}


COUNTS = {"protected": "sex", "count": "people", "flagged_count": "flags"}


def said(result):
    return " ".join(str(result).split())


def test_compas(data_folder):
    roles = {"protected": ["race", "age"], "flag": "score_text", "flagged": ["Medium", "High"]}
    file = data_folder / "compas/compas-scores-two-years.csv"
    result = explain(file, features=FEATURES, **roles, **RACES)
    [gap] = json.loads(json.dumps(result.to_dict(), allow_nan=False))["gaps"]
    assert (gap["group"], gap["against"]) == (
        {"race": ["African-American"]},
        {"race": ["Caucasian"]},
    )
    assert round(gap["ratio"], 2) == 1.69 and gap["adjusted_ratio"] == pytest.approx(1.2, abs=0.04)
    assert 1 < gap["adjusted_low"] < gap["adjusted_ratio"] < gap["adjusted_high"] < 1.4
    shares = {column["column"]: column["share"] for column in gap["columns"]}
    assert [shares["priors_count"], shares["age"]] == pytest.approx([1 / 3] * 2, abs=0.08)
    assert sum(shares.values()) + gap["unexplained"] == pytest.approx(1)
    text = said(result)
    assert "associated with" in text and "proxy" in text and "E-value" in text
    assert "cause" not in text


@pytest.mark.parametrize("direct", [1, 1.4])
def test_a_direct_effect_is_recovered_and_left_unexplained(direct):
    [gap] = explain(proxied(direct, 12_000), **ROLES).gaps
    assert gap.ratio > 1.6 * direct and gap.adjusted_ratio == pytest.approx(direct, rel=0.08)
    assert gap.adjusted_low < direct < gap.adjusted_high
    assert gap.columns[0].column == "proxy" and abs(gap.columns[1].share) < 0.1
    assert gap.unexplained == pytest.approx(np.log(direct) / np.log(gap.ratio), abs=0.1)


def test_the_order_and_format_of_the_rows_leave_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_IN_CLASS", 500)
    table = proxied(size=2_000)
    table.reverse().select(reversed(table.columns)).write_csv(tmp_path / "table.csv")
    first = explain(table, **ROLES)
    assert first.gaps[0].people_used < 2_000 and "were sampled" in said(first)
    assert explain(tmp_path / "table.csv", **ROLES).gaps == first.gaps
    assert explain(table.group_by(pl.all()).len(), count="len", **ROLES).gaps == first.gaps
    assert explain(table, seed=1, **ROLES).gaps != first.gaps


def test_huge_counts_are_sampled_and_weighted_back(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_IN_CLASS", 3_000)
    table = counts([0.006, 0.0015, 0.004, 0.001], [3 * 10**6, 10**6, 10**7, 9 * 10**7])
    [gap] = explain(table, **COUNTS).gaps
    assert gap.ratio == pytest.approx(3.75) and gap.adjusted_ratio == pytest.approx(1.5, rel=0.03)


def test_scores_identifiers_dates_and_restatements_explain_nothing():
    table = proxied(1.5, 2_000)
    noise = np.random.default_rng(0).normal(size=len(table))
    table = table.with_columns(
        id=pl.int_range(pl.len()),
        day=pl.date(2020, 1, pl.int_range(pl.len()) % 28 + 1),
        title=pl.col("sex").replace({"F": "Ms", "M": "Mr"}),
        output=pl.col("flag") + pl.Series(noise / 100),
        risk_score=pl.col("flag") + pl.Series(noise / 3),
        status=pl.col("flag").cast(pl.String),
        credit_score="proxy",
        tags=pl.concat_list("town"),
    ).drop("proxy")
    result = explain(table, **ROLES)
    assert set(result.features) == {"credit_score", "decoy", "town"}
    assert result.gaps[0].adjusted_low > 1 and "likely scores: output" in said(result)
    assert explain(table, features="output", **ROLES).gaps[0].columns[0].share > 0.9
    with pytest.raises(InputError, match="'flag' is the flag"):
        explain(table, features="flag", **ROLES)


def test_a_proxy_with_many_values_is_no_identifier():
    rng = np.random.default_rng(0)
    area = rng.integers(0, 150, 9_000)
    female = rng.random(9_000) < np.where(area % 2, 0.7, 0.3)
    flag = rng.random(9_000) < np.where(area % 2, 0.5, 0.1)
    table = {"sex": female, "flag": flag, "area": [f"area {code}" for code in area]}
    [gap] = explain(table, **ROLES).gaps
    assert gap.ratio > 1.6 and gap.adjusted_low < 1 < gap.adjusted_high and gap.unexplained < 0.2


def test_sides_that_do_not_overlap_get_no_adjusted_ratio():
    table = proxied(size=1_500).with_columns(pl.col("decoy") + 9 * (pl.col("sex") == "F"))
    result = explain(table, **ROLES)
    assert (result.gaps[0].status, result.gaps[0].adjusted_ratio) == ("no_overlap", None)
    assert "do not overlap enough" in said(result)


def test_even_rates_get_no_shares_but_may_hide_a_gap():
    result = explain(counts([0.2, 0.1, 0.4, 0.1]), **COUNTS, group={"sex": "m"})
    [gap] = result.gaps
    assert (gap.ratio, gap.columns, gap.unexplained) == (1, (), 1) and gap.adjusted_low > 1.25
    assert "Disparity found" not in said(result) and "could be chance" in said(result)


def test_the_range_of_a_gap_picked_from_many_allows_for_the_pick():
    table = proxied(size=3_000).with_columns(region=pl.int_range(pl.len()) % 15)
    roles = {"protected": "region", "flag": "flag", "features": "town"}
    [picked] = explain(table, **roles).gaps
    pair = [f"region={side['region'][0]}" for side in (picked.group, picked.against)]
    [planned] = explain(table, where=pair, **roles).gaps
    own, lone = (np.log(gap.adjusted_high / gap.adjusted_low) for gap in (picked, planned))
    assert own > 1.5 * lone and picked.adjusted_low < 1 == picked.e_value_bound


def test_a_gap_among_the_unflagged_is_adjusted_too():
    result = explain(counts([0.95, 0.95, 0.85, 0.85]), **COUNTS)
    assert result.gaps[0].adjusted_complement.ratio == pytest.approx(3, rel=0.05)
    assert "ratio for the share left unflagged is" in said(result)
    assert result.gaps[0].e_value == pytest.approx(3 + 6**0.5, rel=0.05)


def test_controls_are_always_adjusted_for():
    table = counts([0.3, 0.075, 0.2, 0.05])
    [gap] = explain(table, controls="work", **COUNTS).gaps
    assert gap.audited.ratio == pytest.approx(1.5) and gap.ratio > 2.5
    assert gap.adjusted_ratio == pytest.approx(1.5, rel=0.03)


def test_controls_that_leave_nobody_to_compare_are_adjusted_for_instead():
    noise = np.random.default_rng(0).integers(0, 40, (1_000, 4))
    table = proxied(1.6, 1_000).select("sex", "flag", "proxy").hstack(pl.DataFrame(noise))
    controls = table.columns[2:]
    assert audit(table, controls=controls, **ROLES).scorecard[0].gap is None
    result = explain(table, controls=controls, **ROLES)
    assert result.gaps[0].adjusted_low < 1.6 < result.gaps[0].adjusted_high < result.gaps[0].ratio
    assert result.settings["controls"] == controls


def test_a_labelled_rate_of_a_range_of_a_score():
    table = proxied(size=3_000).with_columns(
        age=pl.int_range(pl.len()) % 60 + 20, fraud=pl.int_range(pl.len()) % 7 == 0
    )
    roles = {"score": "decoy", "top": "30%", "label": "fraud", "metric": "miss-rate"}
    group = {"sex": "M", "age": ["under 40", "40 to 59"]}
    result = explain(table, protected=["sex", "age"], bins={"age": [40, 60]}, group=group, **roles)
    cases = table.filter("fraud")
    assert result.gaps[0].people_used == len(cases) and set(result.features) == {"proxy", "town"}
    assert result.gaps[0].audited.rows == len(cases.filter(pl.col("age") < 60, sex="M"))
    assert result.gaps[0].columns[0].column == "proxy" and result.gaps[0].columns[0].share > 0.3


def test_a_saved_model_is_shared_out_over_its_own_columns(tmp_path):
    table = proxied(size=1_500).with_columns(pl.col("proxy").exp())
    model = Deviation(contamination=0.1).fit(table["proxy", "town"])
    model.save(tmp_path / "model.fairflag")
    table = table.with_columns(flag=model.predict(table) < 0)
    result = explain(table, model=tmp_path / "model.fairflag", features="decoy", **ROLES)
    shares = {column.column: column.share for column in result.gaps[0].columns}
    assert shares == pytest.approx({"proxy": 1, "town": 0, "decoy": 0}, abs=0.1)
    assert shares["decoy"] == 0 and result.gaps[0].auc == 1 and "saved Deviation" in said(result)


def test_shares_of_an_additive_chance_are_the_differences_of_means():
    rng = np.random.default_rng(0)
    member, weight = np.arange(3_000) < 1_000, rng.random(3_000)
    table = rng.random((3_000, 3)) + member[:, None] * [0.5, -0.2, 0]
    parts = column_gaps(
        lambda rows: rows @ [0.1, 0.3, 0.2] + 0.1, table, member, weight, 3_000, rng
    )
    own, other = (np.average(table, 0, weight * side) for side in (member, ~member))
    assert parts == pytest.approx((own - other) * [0.1, 0.3, 0.2], abs=0.004)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population_sample": True}, "`population_sample`"),
        ({"unit": "owner"}, "one row for each person"),
        ({"group": {"sex": "X"}}, "'sex' has no 'X'. It has 'F' and 'M'"),
        ({"group": {"town": "a"}}, "town"),
        ({"group": {"sex": ["F", "M"]}}, "people on each side"),
        ({"group": {"sex": "F"}, "against": {"sex": "F"}}, "one other value"),
        ({"against": {"sex": "F"}}, "needs `group`"),
        ({"group": "F"}, "maps a column to a value"),
        ({"model": object()}, "fairflag detector"),
        ({"featurs": "town"}, "Unknown keyword"),
    ],
)
def test_refusals(options, message):
    table = proxied(size=200).with_columns(owner=pl.format("{}{}", "sex", "decoy"))
    with pytest.raises(InputError, match=message):
        explain(table, **ROLES, **options)
