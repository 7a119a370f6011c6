"""What `explain` attributes to the columns, and what it must leave unexplained or refuse."""

import json
import re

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
NAMED = ROLES | {"features": ["proxy", "decoy", "town"]}


def counts(rates, people=(3000, 1000, 1000, 3000)):
    """Women in cash work and on a salary, and then men."""
    table = {"sex": list("FFMM"), "work": ["cash", "salary"] * 2, "people": people}
    return table | {"flags": [round(n * rate) for n, rate in zip(people, rates, strict=True)]}


COUNTS = {"protected": "sex", "count": "people", "flagged_count": "flags"}
BY_WORK = COUNTS | {"features": "work"}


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
    [gap] = explain(proxied(direct, 12_000), **NAMED).gaps
    assert gap.ratio > 1.6 * direct and gap.adjusted_ratio == pytest.approx(direct, rel=0.08)
    assert gap.adjusted_low < direct < gap.adjusted_high
    assert gap.columns[0].column == "proxy" and abs(gap.columns[1].share) < 0.1
    assert gap.unexplained == pytest.approx(np.log(direct) / np.log(gap.ratio), abs=0.1)


def test_the_order_and_format_of_the_rows_leave_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_IN_CLASS", 500)
    table = proxied(size=2_000)
    table.reverse().select(reversed(table.columns)).write_csv(tmp_path / "table.csv")
    first = explain(table, **NAMED)
    assert first.gaps[0].people_used < 2_000 and "were sampled" in said(first)
    assert explain(tmp_path / "table.csv", **NAMED).gaps == first.gaps
    assert explain(table.group_by(pl.all()).len(), count="len", **NAMED).gaps == first.gaps
    assert explain(table, seed=1, **NAMED).gaps != first.gaps


def test_huge_counts_are_sampled_and_weighted_back(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_IN_CLASS", 3_000)
    table = counts([0.006, 0.0015, 0.004, 0.001], [3 * 10**6, 10**6, 10**7, 9 * 10**7])
    [gap] = explain(table, **BY_WORK).gaps
    assert gap.ratio == pytest.approx(3.75) and gap.adjusted_ratio == pytest.approx(1.5, rel=0.03)


def test_scores_identifiers_dates_and_restatements_are_not_suggested():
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
    warnings = {lead.column: lead.warning for lead in result.gaps[0].candidates}
    assert warnings == {
        **dict.fromkeys(["credit_score", "decoy", "town"]),
        **dict.fromkeys(["output", "risk_score", "status"], "restates_flag"),
    }
    assert {"id", "day", "title", "output"} <= set(result.left_out)
    assert "Of the other columns, credit_score and decoy go with both" in said(result)
    assert explain(table, features="output", **ROLES).gaps[0].columns[0].share > 0.9
    with pytest.raises(InputError, match="'flag' is the flag"):
        explain(table, features="flag", **ROLES)


def test_a_proxy_with_many_values_is_no_identifier():
    rng = np.random.default_rng(0)
    area = rng.integers(0, 150, 9_000)
    female = rng.random(9_000) < np.where(area % 2, 0.7, 0.3)
    flag = rng.random(9_000) < np.where(area % 2, 0.5, 0.1)
    table = {"sex": female, "flag": flag, "area": [f"area {code}" for code in area]}
    [gap] = explain(table, features="area", **ROLES).gaps
    assert gap.ratio > 1.6 and gap.adjusted_low < 1 < gap.adjusted_high and gap.unexplained < 0.2
    assert explain(table, **ROLES).gaps[0].candidates[0].column == "area"


def test_sides_that_do_not_overlap_get_no_adjusted_ratio():
    table = proxied(size=1_500).with_columns(pl.col("decoy") + 9 * (pl.col("sex") == "F"))
    result = explain(table, **NAMED)
    assert (result.gaps[0].status, result.gaps[0].adjusted_ratio) == ("no_overlap", None)
    assert "do not overlap enough" in said(result)


def test_even_rates_get_no_shares_but_may_hide_a_gap():
    result = explain(counts([0.2, 0.1, 0.4, 0.1]), **BY_WORK, group={"sex": "m"})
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
    result = explain(counts([0.95, 0.95, 0.85, 0.85]), **BY_WORK)
    assert result.gaps[0].adjusted_complement.ratio == pytest.approx(3, rel=0.05)
    assert re.search(r"who are alike, the [^.]* is 0.3\d times as high", said(result))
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
    roles |= {"features": ["proxy", "town"]}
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
        ({"withheld": "1-9", "count": "n"}, "cannot take `withheld`"),
        ({"against_rest": True, "group": {"sex": "F"}, "against": {"sex": "M"}}, "`against_rest`"),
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
    table = proxied(size=200).with_columns(owner=pl.format("{}{}", "sex", "decoy"), n=1)
    with pytest.raises(InputError, match=message):
        explain(table, **ROLES, **options)


def test_with_no_column_named_nothing_is_adjusted():
    table = proxied(size=3_000).with_columns(wealth=-pl.col("proxy"))
    result = explain(table, **ROLES)
    [gap] = json.loads(json.dumps(result.to_dict(), allow_nan=False))["gaps"]
    assert (gap["status"], gap["adjusted_ratio"], gap["columns"]) == ("not_named", None, [])
    assert result.features == {} and gap["logistic"] is None
    leads = {lead.column: lead for lead in result.gaps[0].candidates}
    # Sides one deviation apart have an area of 0.76 under the curve.
    assert leads["proxy"].with_group == pytest.approx(2 * 0.76 - 1, abs=0.05)
    assert leads["proxy"].with_flag > leads["decoy"].with_flag > 0.1 > leads["town"].with_flag
    assert [leads[name].higher_in_group for name in ("proxy", "wealth")] == [True, False]
    assert [leads[name].higher_if_flagged for name in ("wealth", "town")] == [False, None]
    assert list(leads)[-1] == "town" and result.to_frame().height == 4
    assert "features=['" in said(result) and "Nothing is explained yet" in said(result)
    assert explain(table["sex", "flag"], **ROLES).gaps[0].status == "no_columns"


def test_a_column_that_only_follows_the_group_does_not_go_with_the_flag():
    [lead] = explain(counts([0.4, 0.4, 0.1, 0.1]), **COUNTS).gaps[0].candidates
    assert lead.with_group == pytest.approx(0.5, abs=0.01) and lead.with_flag < 0.03


@pytest.mark.parametrize(("empty", "is_asked"), [(0.92, True), (0.88, False)])
def test_a_named_column_that_is_empty_for_one_outcome_is_asked_about(empty, is_asked):
    rng = np.random.default_rng(0)
    place = pl.int_range(pl.len()).over("flag") / pl.len().over("flag")
    is_empty = pl.when("flag").then(place < empty).otherwise(place < 0.5)
    rate = pl.when(~is_empty).then(pl.Series(rng.random(1_000)))
    table = proxied(1.6, 1_000).with_columns(rate=rate)
    roles = ROLES | {"features": ["proxy", "rate"]}
    if not is_asked:
        assert "rate" in explain(table, **roles).features
        return
    with pytest.raises(InputError, match="empty for nearly everyone who was flagged") as raised:
        explain(table, **roles)
    [question] = raised.value.questions
    used = [set(explain(table, **roles, **each.settings).features) for each in question.choices]
    assert (question.column, used) == ("rate", [{"proxy"}, {"proxy", "rate"}])
    assert "empty for nearly all who were flagged" in explain(table, **ROLES).to_html()


def test_a_column_that_is_mostly_empty_for_everyone_is_not_asked_about():
    rare = pl.when(pl.int_range(pl.len()) % 20 == 0).then(pl.lit("yes"))
    table = proxied(size=600).with_columns(note=rare)
    assert explain(table, features="note", **ROLES).gaps[0].status == "adjusted"


def test_values_are_compared_with_their_reference():
    table = {"race": [*"ABC"] * 2, "work": ["cash"] * 3 + ["salary"] * 3, "people": [2_000] * 6}
    table |= {"flags": [600, 400, 200] * 2}
    roles = COUNTS | {"protected": "race"}

    def sides(**settings):
        gaps = explain(table, **roles, **settings).gaps
        return [(*gap.group["race"], gap.against and gap.against["race"][0]) for gap in gaps]

    assert sides()[0] == ("A", "C") and {other for _, other in sides()} == {"C"}
    assert sides(group={"race": "B"}) == [("B", "C")]
    assert sides(group={"race": "A"}, reference={"race": "B"}) == [("A", "B")]
    assert sides(reference={"race": "B"})[0] == ("A", "B")
    assert sides(group={"race": "B"}, against_rest=True) == [("B", None)]
    assert sides(group={"race": "C"}) == [("C", None)]
    assert "where race is C, which is the reference" in said(explain(table, **roles))


def test_an_unknown_group_prints_no_rare_values():
    names = [f"Person {number // 4}" for number in range(180)] + ["Smith"] * 20
    table = proxied(size=200).with_columns(name=pl.Series(names))
    with pytest.raises(InputError, match="no 'Bob'") as raised:
        explain(table, protected=["sex", "name"], flag="flag", group={"name": "Bob"})
    assert "Person" not in str(raised.value)


def test_what_the_flag_was_derived_from_is_no_candidate():
    table = proxied(size=500).rename({"flag": "weapon"})
    rules = ["hit=yes if weapon=true", "hit=no"]
    [gap] = explain(table, protected="sex", flag="hit", derive=rules).gaps
    assert {lead.column for lead in gap.candidates} == {"proxy", "decoy", "town"}
