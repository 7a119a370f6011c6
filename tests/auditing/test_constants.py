"""The audit's error rates and thresholds, against values that are worked out by other means."""

import numpy as np
import pytest
from scipy import optimize, stats

import fairflag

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
