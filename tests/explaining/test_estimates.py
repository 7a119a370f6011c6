"""The adjusted ratio, the shares and the regression, against known truths and statsmodels."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from populations import proxied
from scipy import stats

from benchmarks import explaining as cases
from fairflag import explain
from fairflag.explaining import fetching
from fairflag.explaining.adjustment import adjusted_ratio, overlap
from fairflag.explaining.encoding import EncodedColumns
from fairflag.explaining.interactions import with_interactions
from fairflag.explaining.learners import deal_folds
from fairflag.explaining.sampling import People
from fairflag.explaining.shares import agreeing_with

ROLES = {"protected": "sex", "flag": "flag"}
Z = stats.norm.ppf(0.975)


def people_of(member, hit, features=None, cluster=None):
    return People(pl.DataFrame(features), member, hit, np.ones(len(hit)), cluster)


@pytest.mark.parametrize(
    "case", [cases.postcodes, cases.product, cases.crossed_categories, cases.whole_rule]
)
def test_a_gap_that_the_columns_make_is_taken_out_whole(case):
    rng = np.random.default_rng(0)
    columns, chance, risk = case(rng, 8_000 if case is cases.whole_rule else 4_000)
    gap = cases.explain_simulated(columns, rng.random(len(risk)) < chance, risk, 0)
    assert gap.ratio > 1.6 and gap.adjusted_low <= 1 <= gap.adjusted_high < 1.35
    assert gap.unexplained_low <= 0 <= gap.unexplained_high


def test_a_column_that_tells_every_person_apart_leaves_nobody_to_compare():
    table = proxied(size=300).with_columns(case=pl.format("c{}", pl.int_range(pl.len())))
    assert explain(table, features="case", **ROLES).gaps[0].status == "no_overlap"


def test_only_a_pair_that_matters_together_becomes_a_column():
    rng = np.random.default_rng(0)
    columns, chance, risk = cases.product(rng)
    member = rng.random(len(risk)) < chance
    unrelated = rng.random(len(risk)) < 0.3

    def pairs(member, hit):
        people = people_of(member, hit, columns)
        found = with_interactions(EncodedColumns.of(people.features), people).interactions
        return [(each.first, each.second) for each in found]

    assert pairs(member, unrelated) == pairs(unrelated, member) == [(0, 1)]
    assert pairs(unrelated, rng.permutation(unrelated)) == []


def test_with_no_columns_the_range_is_katzs():
    member = np.repeat([True, False], [400, 600])
    hit = np.concatenate([np.arange(400) < 80, np.arange(600) < 60])
    span = adjusted_ratio(people_of(member, hit), member - 0.4, np.full(1_000, 0.1), Z**2 / 2)
    margin = Z * np.sqrt(1 / 80 - 1 / 400 + 1 / 60 - 1 / 600)
    assert list(vars(span).values()) == pytest.approx(2 * np.exp([0, -margin, margin]))


def test_the_margin_over_even_clusters_is_students():
    means = np.array([1.0, -1, 1, -1, 1, -1])
    cluster = np.repeat(np.arange(6), 50)
    people = people_of(cluster > 2, cluster > 2, cluster=cluster)
    expected = stats.t.ppf(0.975, 5) * stats.sem(means)
    assert people.margin(means[cluster] / 300, Z**2 / 2) == pytest.approx(expected)
    # Clusters that cancel out earn no discount.
    influence = np.tile([1.0, -1], 150)
    assert people.margin(influence, Z**2 / 2) == pytest.approx(Z * np.sqrt(300))


def test_overlap_is_the_share_of_members_within_nearly_all_the_others():
    member = np.repeat([False, True], [1_000, 4])
    chance = np.array([*np.arange(1, 1_001) / 1_000, 0.5, 0.994, 0.997, 0.999])
    assert overlap(people_of(member, member), chance) == 0.5


def test_households_stay_in_one_fold_but_a_few_offices_cannot():
    rng = np.random.default_rng(0)
    member, hit = rng.random((2, 3_000)) < 0.4
    households = np.arange(3_000) // 3
    folds = deal_folds(people_of(member, hit, cluster=households), rng)
    assert (folds.reshape(-1, 3) == folds[::3, None]).all()
    folds = deal_folds(people_of(member, hit, cluster=member.astype(int)), rng)
    assert np.ptp(np.bincount(folds[member & hit], minlength=3)) <= 1


def test_the_shares_leave_what_the_adjusted_ratio_does():
    [gap] = explain(proxied(1.4), features=["proxy", "town"], **ROLES).gaps
    own = gap.audited.flagged / gap.audited.rows
    other = gap.audited.other_flagged / gap.audited.other_rows
    ratios = np.array([gap.adjusted_low, gap.adjusted_ratio, gap.adjusted_high])
    left = (own * (1 - 1 / ratios) + other * (ratios - 1)) / 2 / (own - other)
    assert [gap.unexplained_low, gap.unexplained, gap.unexplained_high] == pytest.approx(left)
    proxy, town = gap.columns
    assert proxy.share + town.share + gap.unexplained == pytest.approx(1)
    assert 0.3 < proxy.share_low < proxy.share < proxy.share_high < 0.9
    assert -0.04 < town.share_low < -0.015 and 0.015 < town.share_high < 0.04


def test_a_shares_range_is_as_wide_as_its_spread_over_new_samples():
    rng = np.random.default_rng(0)

    def sample():
        member = rng.random(6_000) < 0.5
        cash = rng.random(6_000) < 0.3 + 0.3 * member
        return member, cash, 0.1 + 0.3 * cash + 0.08 * member

    def oaxaca_share():
        member, cash, risk = sample()
        hit = rng.random(6_000) < risk
        effect = np.linalg.lstsq(np.column_stack([np.ones(6_000), member, cash]), hit * 1.0)[0][2]
        in_cash, in_hits = (each[member].mean() - each[~member].mean() for each in (cash, hit))
        return effect * in_cash / in_hits

    member, cash, risk = sample()
    [column] = cases.explain_simulated({"cash": cash}, member, risk, 0).columns
    error = np.std([oaxaca_share() for _ in range(300)])
    assert (column.share_high - column.share_low) / 2 == pytest.approx(Z * error, rel=0.25)


def test_a_share_that_is_moved_gets_a_wider_range():
    shares, margins = agreeing_with(0.9, np.array([0.3, 0.0]), np.array([0.4, 0.0]))
    assert [*shares, *margins] == pytest.approx([0.9, 0, np.hypot(0.4, 0.6), 0])


@pytest.mark.parametrize("design", ["plain", "counts", "weight", "cluster"])
def test_the_logistic_table_is_that_of_statsmodels(design):
    rng = np.random.default_rng(0)
    table = proxied(1.4, 900).with_columns(
        pay=(pl.col("proxy") * 3).round() * 1_000 + 40_000,
        w=pl.Series(rng.integers(1, 9, 900)),
        office=pl.Series(rng.integers(0, 30, 900)),
        debt=pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.col("decoy").round()),
    )
    towns = table["town"].value_counts(sort=True)["town"]
    matrix = table.select(
        intercept=pl.lit(1),
        group=pl.col("sex") == "F",
        debt=pl.col("debt").fill_null(0),
        no_debt=pl.col("debt").is_null(),
        pay="pay",
        **{town: pl.col("town") == town for town in sorted(towns[1:])},
    )
    arguments = table["flag"].to_numpy() * 1.0, matrix.cast(pl.Float64).to_numpy()
    settings = {}
    expected = sm.Logit(*arguments).fit(disp=0)
    if design == "counts":
        table = table.group_by("sex", "flag", "pay", "debt", "town").len()
        settings = {"count": "len"}
    elif design == "weight":
        settings = {"weight": "w"}
        model = sm.GLM(*arguments, sm.families.Binomial(), var_weights=table["w"].to_numpy())
        expected = model.fit(cov_type="HC0")
    elif design == "cluster":
        settings = {"cluster": "office"}
        groups = {"groups": table["office"].to_numpy()}
        expected = sm.Logit(*arguments).fit(disp=0, cov_type="cluster", cov_kwds=groups, use_t=True)

    features = {"features": ["pay", "town"], "numeric": "debt"}
    found = explain(table, **features, **ROLES, **settings).gaps[0].logistic
    figures = [
        [term.coefficient, term.standard_error, term.p_value, np.log(term.low), np.log(term.high)]
        for term in found.terms
    ]
    wanted = np.column_stack([expected.params, expected.bse, expected.pvalues, expected.conf_int()])
    assert np.array(figures) == pytest.approx(wanted, rel=1e-5, abs=1e-9)
    assert found.odds_ratio == pytest.approx(np.exp(expected.params[1]))
    assert found.robust == (design in ("weight", "cluster"))


def test_terms_that_cannot_be_estimated_have_no_figures():
    place = pl.int_range(pl.len())
    table = proxied(1.4, 600).with_columns(
        twice=2 * pl.col("proxy"),
        desk=pl.when(~pl.col("flag") & (place < 40)).then(pl.lit("z")).otherwise("town"),
    )
    found = explain(table, features=["proxy", "twice", "desk"], **ROLES).gaps[0].logistic
    missing = [term.value or term.column for term in found.terms if term.coefficient is None]
    assert missing == ["z", "twice"] and 1 < found.odds_ratio < 4
    ruled = table.with_columns(flag=pl.col("proxy") > 1)
    result = explain(ruled, features="proxy", **ROLES)
    assert result.gaps[0].logistic is None and "no plain logistic regression" in str(result)


def test_a_regression_on_thinned_rows_stands_for_all_of_them(monkeypatch):
    table = proxied(1.4, 6_000)
    whole = explain(table, features="proxy", **ROLES).gaps[0].logistic
    monkeypatch.setattr(fetching, "MOST_ROWS", 100)
    monkeypatch.setattr(fetching, "MOST_IN_CLASS", 100)
    thinned = explain(table, features="proxy", **ROLES).gaps[0].logistic
    assert thinned.robust and thinned.low < whole.odds_ratio < thinned.high
    assert 1.5 < thinned.terms[1].standard_error / whole.terms[1].standard_error < 8


def test_weights_undo_a_sample_that_favours_one_sides_flags():
    is_rare = (pl.col("sex") == "M") & pl.col("flag")
    is_kept = ~is_rare | (pl.int_range(pl.len()) % 2 == 0)
    sample = proxied(1, 8_000).filter(is_kept).with_columns(w=1 + is_rare)
    plain, weighted = (
        explain(sample, features="proxy", weight=weight, **ROLES).gaps[0] for weight in (None, "w")
    )
    assert plain.adjusted_low > 1.3 and weighted.adjusted_low < 1 < weighted.adjusted_high


def test_repeating_each_person_in_a_cluster_adds_no_evidence():
    table = proxied(1.4, 800).with_row_index("person")
    widths = []
    for rows, cluster in ((table, None), (pl.concat([table] * 4), "person")):
        [gap] = explain(rows, features="town", cluster=cluster, **ROLES).gaps
        widths.append(np.log(gap.adjusted_high / gap.adjusted_low))
    assert widths[1] == pytest.approx(widths[0], rel=0.1)
