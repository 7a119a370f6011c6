"""The audit's error rates and thresholds, against values that are worked out by other means."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import StratifiedTable

import fairflag
from fairflag.auditing.boxes import best_boxes, with_masked
from fairflag.auditing.candidates import Candidates
from fairflag.auditing.scanner import Scanner
from fairflag.auditing.space import SearchSpace
from fairflag.auditing.steps import search
from fairflag.settings.auditing import AuditSettings

ROLES = {"count": "people", "flagged_count": "alerts"}


def audit(people, alerts, **more):
    table = {"group": [f"v{place}" for place in range(len(people))]}
    return fairflag.audit(
        table | {"people": people, "alerts": alerts}, protected="group", **ROLES, **more
    )


def profile_bound(people, alerts, deviate):
    """The ratio of the first rate to the second at which the likelihood falls by `deviate`² / 2."""

    def log_likelihood(ratio):
        def misfit(rate):
            return -stats.binom.logpmf(alerts, people, [ratio * rate, rate]).sum()

        bounds = (1e-9, min(1, 1 / ratio))
        return -optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-12}).fun

    seen = alerts[0] / people[0] / (alerts[1] / people[1])
    lowest = log_likelihood(seen) - deviate**2 / 2
    return optimize.brentq(lambda ratio: log_likelihood(ratio) - lowest, seen, 3 * seen)


@pytest.mark.parametrize(
    ("confidence", "verdict"),
    [(0.8, "within_tolerance"), (0.95, "within_tolerance"), (0.99, "inconclusive")],
)
def test_clearing_takes_a_one_sided_bound_at_the_confidence(confidence, verdict):
    people, alerts = [4000, 4000], [210, 200]
    result = audit(people, alerts, confidence=confidence)
    expected = profile_bound(people, alerts, stats.norm.ppf(confidence))
    assert result.clearance.largest_ratio == pytest.approx(expected, rel=1e-5)
    assert result.verdict == verdict


def test_more_people_leave_room_for_the_bound_and_for_chance():
    """At a rate of 5%, n on each side give a log ratio the variance 38 / n."""
    standard_errors = stats.norm.ppf(0.95) + np.sqrt(2 * np.log(2))
    each_side = 38 * (standard_errors / np.log(1.25)) ** 2
    more_people = audit([1500, 1500], [75, 75]).clearance.more_people
    assert more_people == round(2 * each_side - 3000, -2)  # It is given to two digits.


def test_more_people_are_never_under_half_of_those_there():
    assert audit([8000, 8000], [448, 400]).clearance.more_people == 8000


@pytest.mark.parametrize(("size", "groups"), [(1000, 8), (990, 7)])
def test_an_intersection_of_a_twentieth_must_be_cleared(size, groups):
    table = {"a": [*"xxyy"], "b": [*"uvuv"], "people": [size, 6000, 6000, 7000], "alerts": [50] * 4}
    assert fairflag.audit(table, protected=["a", "b"], **ROLES).clearance.groups == groups


def test_the_strongest_of_many_pairs_must_pass_the_tolerance_after_shrinking():
    """Eight values gain log 4 by chance. A score of 9 then keeps 85% of the log ratio."""

    def status(highest):
        alerts = [highest, 600, *[round((highest + 600) / 2)] * 6]
        return audit([20_000] * 8, alerts).scorecard[0].status

    # 770 / 600 scores 10.9, and shrinks to 1.243. 780 / 600 scores 12.2, and shrinks to 1.262.
    assert (status(770), status(780)) == ("open", "disparity")


def test_an_audit_proves_its_best_box_only_with_a_budget():
    people, alerts = [1000, 2000, 3000], [90, 100, 120]
    unproved, proved = audit(people, alerts), audit(people, alerts, budget=10**6)
    assert (unproved.search.best_box.bound, unproved.complete) == (None, True)
    assert proved.search.best_box.proved
    assert proved.search.best_box.bound == pytest.approx(unproved.search.best_box.score)


def test_in_strata_the_root_of_the_odds_ratio_must_clear_too():
    """Both bands have an odds ratio of 3.06, and the pooled ratios of rates are 1.04."""
    table = {"band": [*"llhh"], "sex": [*"FMFM"], "people": [10**5] * 4}
    table["alerts"] = [3000, 1000, 99_000, 97_000]
    result = fairflag.audit(table, protected="sex", controls="band", **ROLES)
    bands = [[[3000, 97_000], [1000, 99_000]], [[99_000, 1000], [97_000, 3000]]]
    _, highest_odds = StratifiedTable(bands).oddsratio_pooled_confint(alpha=0.1)
    assert result.clearance.largest_ratio == pytest.approx(np.sqrt(highest_odds), rel=0.005)


@pytest.mark.parametrize(("side_by_side", "is_bounded"), [(9, False), (10, True)])
def test_a_bound_takes_ten_people_who_share_a_stratum_with_the_others(side_by_side, is_bounded):
    table = {"band": [*"aab"], "sex": [*"FMF"], "people": [side_by_side, 1000, 1000]}
    table["alerts"] = [5, 500, 500]
    result = fairflag.audit(table, protected="sex", controls="band", **ROLES)
    assert np.isfinite(result.clearance.largest_ratio) == is_bounded


@pytest.mark.slow
def test_up_to_a_thousand_values_are_cleared_pair_by_pair():
    cleared = audit([10**5] * 1000, [5000] * 1000)
    assert (cleared.verdict, cleared.clearance.pairs_cleared) == ("within_tolerance", 499_500)
    assert audit([10**5] * 1001, [5000] * 1001).verdict == "inconclusive"


def test_five_findings_are_chosen_and_five_more_gaps_are_added():
    """Each of twelve independent traits multiplies the rate by 1.4."""
    traits = np.array(list(product([0, 1], repeat=12)))
    table = {f"trait{number}": trait for number, trait in enumerate(traits.T)}
    table |= {"people": [1000] * len(traits), "alerts": np.rint(5 * 1.4 ** traits.sum(axis=1))}
    result = fairflag.audit(table, protected=list(table)[:12], **ROLES)
    assert {line.status for line in result.scorecard} == {"disparity"}
    assert sorted(found.against is None for found in result.findings) == [False] * 5 + [True] * 5


def test_no_group_is_a_candidate_unless_its_family_passed_in_the_search_that_shuffles_get():
    cells = audit([1000, 2000, 3000, 1000], [150, 100, 120, 140]).cells
    searched = search(cells, AuditSettings())
    assert len(Candidates(searched.scanner, searched.null, searched.boxes).family)
    failed = searched.null.with_observed(searched.null.critical - 0.01)
    assert not len(Candidates(searched.scanner, failed, searched.boxes).family)


def test_four_boxes_are_sought_behind_the_best():
    """In each of eight attributes, every second value multiplies the rate by 1.5."""
    rng = np.random.default_rng(0)
    codes = rng.integers(8, size=(8, 30_000))
    table = {f"a{place}": np.char.add("v", each.astype(str)) for place, each in enumerate(codes)}
    flag = rng.random(30_000) < 0.035 * 1.5 ** (codes % 2).sum(axis=0)
    cells = fairflag.tabulate(table, protected=list(table), flag=flag)
    scanner = Scanner(SearchSpace(cells, 10))
    boxes, _ = best_boxes(scanner, budget=None)
    optima = list(with_masked(scanner, boxes[:1], critical=10))
    assert len(optima) == 1 + 4


@pytest.mark.parametrize(("alerts", "is_split"), [(54_000, False), (56_000, True)])
def test_a_range_is_split_only_for_a_ratio_over_1_1(alerts, is_split):
    table = {"age": range(20, 70), "people": [10**6] * 50, "alerts": [50_000] * 49 + [alerts]}
    [ages] = fairflag.tabulate(table, protected="age", **ROLES).attributes
    assert len(ages.values) == 5 + is_split


@pytest.mark.parametrize(("reviewed", "has_miss_rate"), [(490, False), (500, True)])
def test_the_unflagged_must_be_reviewed_half_as_often_as_the_flagged(reviewed, has_miss_rate):
    kinds = [(1, "yes", 50), (1, "no", 50), (0, "yes", 20), (0, "no", reviewed - 20)]
    rows = [(sex, *kind) for sex in "FM" for kind in [*kinds, (0, None, 1000 - reviewed)]]
    table = pl.DataFrame(rows, schema=["sex", "alert", "fraud", "people"], orient="row")
    result = fairflag.audit(table, protected="sex", flag="alert", label="fraud", count="people")
    assert ("miss_rate" in result.rates["sex"]) == has_miss_rate
