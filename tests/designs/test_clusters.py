"""Rows that share a cluster are not independent."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

import fairflag
from fairflag.auditing import observed
from fairflag.auditing.space import FREE, PAIRS, SINGLE, SearchSpace
from fairflag.auditing.steps import search
from fairflag.io import rows
from fairflag.settings.auditing import AuditSettings
from fairflag.tabulation import clusters


def offices(count, people=6000, seed=0, ratio=1.5):
    """Offices differ in their flag rates and in their share of group q."""
    rng = np.random.default_rng(seed)
    office = rng.integers(count, size=people)
    is_q = rng.random(people) < rng.beta(2, 3, count)[office]
    rate = 0.1 * rng.lognormal(0, 0.5, count)[office] * np.where(is_q, ratio, 1)
    columns = {
        "office": office,
        "group": np.where(is_q, "q", "p"),
        "age": rng.choice(["young", "middle", "old"], people),
        "band": rng.choice(["high", "low", "mid"], people),
        "flag": rng.random(people) < rate,
        "weight": rng.lognormal(0, 0.5, people),
    }
    return pl.DataFrame(columns)


def mantel_haenszel_rates(table, inside, outside, by):
    sums = np.zeros(3)
    for stratum in table.partition_by(by) if by else [table]:
        own, other = stratum.filter(inside)["flag"], stratum.filter(outside)["flag"]
        if len(own) and len(other):
            terms = len(own) * len(other), own.sum() * len(other), other.sum() * len(own)
            sums += np.array(terms) / (len(own) + len(other))
    return sums[1:] / sums[0]


@pytest.mark.parametrize("controls", [[], ["band"]])
@pytest.mark.parametrize("is_pair", [False, True])
def test_the_variance_is_that_of_leaving_each_cluster_out(controls, is_pair):
    table = offices(12, 1500).with_columns(age=pl.when(pl.col("office") < 5).then("age"))
    table = table.with_columns(pl.col("age").fill_null("old"))
    cells = fairflag.tabulate(
        table, protected="age", flag="flag", cluster="office", controls=controls
    )
    space = SearchSpace(cells, 10)
    group = space.named_group({"age": "old"}, {"age": "young"} if is_pair else {})
    evidence = space.examine(space.listed([group]))

    inside = pl.col("age") == "old"
    outside = pl.col("age") == "young" if is_pair else ~inside
    rates = mantel_haenszel_rates(table, inside, outside, controls)
    slopes = 1 / (rates * (1 - rates))
    without = (table.filter(pl.col("office") != office) for office in range(12))
    shifts = [
        slopes * [1, -1] @ mantel_haenszel_rates(rest, inside, outside, controls)
        for rest in without
    ]
    independent = slopes @ (1 / np.ravel(evidence.contrasts.effective_rows))
    assert 11 * np.var(shifts) > independent
    assert evidence.effect.inflation[0] == pytest.approx(11 * np.var(shifts) / independent)


def test_with_equal_clusters_a_range_is_students():
    """Both groups are spread evenly over 10 offices, so there are 9 degrees of freedom."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"office": np.repeat(range(10), 2), "group": ["p", "q"] * 10})
    flags = rng.integers(8000, 12000, 20)
    table = table.with_columns(people=10**6, flags=flags)
    roles = {"protected": "group", "count": "people", "flagged_count": "flags"}
    gap = fairflag.audit(table, **roles, cluster="office").attributes["group"][0]
    own, other = flags[::2], flags[1::2]
    error = stats.sem(own / own.mean() - other / other.mean())
    half_width = np.log(gap.ratio_high / gap.ratio_low) / 2
    assert half_width == pytest.approx(stats.t.ppf(0.975, 9) * error, rel=0.06)


@pytest.mark.parametrize(("count", "weight"), [(60, None), (3000, None), (60, "weight")])
def test_a_planned_range_is_as_wide_as_statsmodels(count, weight):
    table = offices(count, 12_000)
    result = fairflag.audit(table, protected="group", flag="flag", cluster="office", weight=weight)
    gap = result.scorecard[0].gap
    is_q = sm.add_constant((table["group"] == "q").cast(float).to_numpy())
    weights = table[weight].to_numpy() if weight else np.ones(len(table))
    model = sm.GEE(
        table["flag"].cast(float).to_numpy(),
        is_q,
        groups=table["office"].to_numpy(),
        family=sm.families.Poisson(),
        weights=weights,
    ).fit()
    assert gap.ratio == pytest.approx(np.exp(model.params[1]), rel=1e-5)
    width = np.log(gap.ratio_high / gap.ratio_low)
    assert width == pytest.approx(np.ptp(model.conf_int()[1]), rel=0.15)


def test_a_group_in_one_cluster_is_neither_found_nor_cleared():
    table = offices(20, 20_000, ratio=1).with_columns(is_odd=pl.col("office") == 0)
    table = table.with_columns(flag=pl.col("flag") | (pl.col("is_odd") & (pl.col("age") == "old")))
    assert fairflag.audit(table, protected="is_odd", flag="flag").verdict == "disparity"
    result = fairflag.audit(table, protected="is_odd", flag="flag", cluster="office")
    assert (result.verdict, result.scorecard[0].gap.ratio_high) == ("inconclusive", np.inf)


def test_repeating_every_row_within_its_cluster_adds_no_evidence():
    people = offices(1, 800).with_row_index("person")
    once = fairflag.audit(people, protected="group", flag="flag").scorecard[0].gap
    repeated = pl.concat([people] * 6)
    gap = (
        fairflag.audit(repeated, protected="group", flag="flag", cluster="person").scorecard[0].gap
    )
    assert (gap.ratio_low, gap.ratio_high) == pytest.approx((once.ratio_low, once.ratio_high), 0.03)


@pytest.mark.parametrize("most_listed", [100, 1000])
def test_pooled_clusters_do_not_depend_on_types_or_order(monkeypatch, most_listed):
    monkeypatch.setattr(rows, "MAX_VALUES", most_listed)
    monkeypatch.setattr(clusters, "MOST_POOLS", 16)
    table = offices(200, 2000)
    as_text = table.reverse().with_columns(office=" " + pl.col("office").cast(str))
    as_floats = table.with_columns(pl.col("office").cast(float))
    roles = {"protected": ["group", "age"], "flag": "flag", "cluster": "office"}
    first, *others = (fairflag.audit(each, **roles) for each in (table, as_text, as_floats))
    assert first.cells.tally.by_cluster.tally.cluster.max() == 15
    assert all(other.attributes == first.attributes for other in others)


@pytest.mark.parametrize(
    ("office", "message"),
    [(pl.lit(1), "All rows have the same"), (pl.when(pl.col("flag")).then("office"), "which one")],
)
def test_clusters_that_cannot_be_used_are_refused(office, message):
    table = offices(5, 200).with_columns(office=office)
    with pytest.raises(fairflag.InputError, match=message):
        fairflag.audit(table, protected="group", flag="flag", cluster="office")


def test_people_with_several_rows_may_lie_within_offices():
    people = offices(15, 900).with_row_index("person")
    roles = {"protected": "group", "flag": "flag", "cluster": "office"}
    by_unit = fairflag.audit(pl.concat([people] * 2), **roles, unit="person").scorecard[0].gap
    assert by_unit.interval == fairflag.audit(people, **roles).scorecard[0].gap.interval


@pytest.mark.parametrize("blank", [None, " ", "N/A"])
def test_a_blank_among_very_many_clusters_is_refused(monkeypatch, blank):
    monkeypatch.setattr(rows, "MAX_VALUES", 20)
    table = offices(100, 500).with_columns(office="o" + pl.col("office").cast(str))
    table[7, "office"] = blank
    with pytest.raises(fairflag.InputError, match="which one it is in"):
        fairflag.audit(table, protected="group", flag="flag", cluster="office")


def evidence_on_q(office, group, flags):
    table = {"office": office, "group": group, "people": [1000] * len(flags), "flags": flags}
    roles = {"protected": "group", "count": "people", "flagged_count": "flags"}
    space = SearchSpace(fairflag.tabulate(table, **roles, cluster="office"), 10)
    return space.examine(space.listed([space.named_group({"group": "q"}, {})]))


def test_offices_that_are_more_alike_than_chance_earn_no_discount():
    evidence = evidence_on_q(np.repeat(range(10), 2), [*"pq"] * 10, [100, 120] * 10)
    assert evidence.effect.inflation.tolist() == [1]


def test_a_group_in_a_few_offices_has_welchs_degrees_of_freedom():
    evidence = evidence_on_q(range(15), [*"q" * 3, *"p" * 12], range(100, 250, 10))
    welch = stats.ttest_ind(
        stats.zscore(range(3), ddof=1), stats.zscore(range(12), ddof=1), equal_var=False
    )
    assert evidence.effect.freedom == pytest.approx([welch.df])


def test_a_score_is_as_rare_as_its_students_t():
    evidence = evidence_on_q(np.repeat(range(6), 2), [*"pq"] * 6, [100, 130, 100, 220, 90, 150] * 2)
    student = np.sqrt(2 * evidence.contrasts.scores / evidence.effect.inflation)
    assert student > 4
    assert np.sqrt(2 * evidence.scores) == pytest.approx(stats.norm.isf(stats.t.sf(student, 5)))


@pytest.mark.parametrize("design", [{"cluster": "office"}, {"weight": "weight"}])
def test_it_is_the_designs_own_best_scores_that_are_ranked_among_the_shuffles(design, monkeypatch):
    monkeypatch.setattr(observed, "_FIRST_BATCH", 1)
    table = offices(12).with_columns(town=pl.format("t{}", pl.col("office") // 3))
    cells = fairflag.tabulate(table, protected=["group", "age", "town"], flag="flag", **design)
    searched = search(cells, AuditSettings())
    space = searched.space
    scores = space.examine(space.groups.comparisons()).scores
    by_depth = [scores[space.groups.span(family)].max() for family in range(3)]
    boxes = space.examine(space.listed(searched.boxes)).scores
    pairs = space.examine(space.values.comparisons(space.values.pairs)).scores
    expected = [*by_depth, max(*by_depth, *boxes), max(by_depth[0], *pairs)]
    assert searched.null.observed == pytest.approx(expected)


def test_a_box_from_extra_restarts_counts_for_no_more_than_the_shuffles_search_found():
    table = {"office": np.repeat(range(40), 4), "group": [*"pqrs"] * 40, "people": [1000] * 160}
    table["flags"] = [100, 120, 100, 120] * 40
    roles = {"protected": "group", "count": "people", "flagged_count": "flags"}
    searched = search(fairflag.tabulate(table, **roles, cluster="office"), AuditSettings())
    assert searched.null.observed[FREE] > searched.null.observed[PAIRS]
    assert searched.null.observed[PAIRS] > searched.null.observed[SINGLE]
    capped = observed.observed_scores(searched.space, searched.boxes, as_searched=np.zeros(5))
    assert capped[FREE] == capped[SINGLE]


def test_a_side_with_a_few_flags_takes_the_design_effect_of_the_whole_table():
    """Households of four are flagged as one, but q's only flag is of a person who lives alone."""
    rng = np.random.default_rng(0)
    households = {"group": ["p"] * 6000 + ["q"] * 100, "people": [4] * 6099 + [1]}
    households["flag"] = [*(rng.random(6000) < 0.1), *[False] * 99, True]
    table = pl.DataFrame(households, strict=False).with_row_index("home")
    cells = fairflag.tabulate(table, protected="group", flag="flag", count="people", cluster="home")
    space = SearchSpace(cells, 10)
    evidence = space.examine(space.listed([space.named_group({"group": "q"}, {})]))
    assert evidence.effect.inflation[0] == pytest.approx(4, rel=0.15)
