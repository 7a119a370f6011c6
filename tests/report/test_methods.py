"""The rule for small groups over a comparison of methods."""

import numpy as np
import pages
import polars as pl

import fairflag
from fairflag.report.privacy.methods import method_disclosure


def compared(*lines, protected=("job",)):
    """Lines of values, then people, then how many of them each of two methods flags."""
    rows = [
        (*values, person < old, person < new)
        for *values, people, old, new in lines
        for person in np.arange(people)
    ]
    table = pl.DataFrame(rows, [*protected, "old", "new"], orient="row")
    return fairflag.compare(table, protected=protected, flag=["old", "new"])


def test_the_total_and_fairness_together_would_give_three_peoples_flags():
    comparison = compared(("a", 400, 60, 58), ("b", 340, 23, 37), ("c", 3, 2, 1))
    shown = method_disclosure(comparison)
    assert all(map(shown.shows_fairness, comparison.methods))
    assert [shown.shows("job", job) for job in "abc"] == [True, True, False]
    assert not shown.shows_total


def test_fairness_is_hidden_where_the_total_is_known_and_one_of_its_groups_is_cover():
    lines = [("a", "x", 200, 30, 29), ("a", "y", 200, 34, 29), ("b", "x", 170, 11, 18)]
    lines += [("b", "y", 170, 12, 20), ("c", "x", 3, 2, 1)]
    comparison = compared(*lines, protected=("job", "sex"))
    shown = method_disclosure(comparison)
    old = comparison.methods[0]
    assert not (shown.shows_total and shown.shows_fairness(old, "job"))
    assert not (shown.shows_fairness(old, "sex") and shown.shows_fairness(old, "job"))


def test_nothing_is_hidden_where_no_group_is_small():
    comparison = pages.result_of(pages.rescoring)
    shown = method_disclosure(comparison)
    assert shown.shows_total and shown.shows("sex", "F")
    for method in comparison.methods:
        assert all(shown.shows_fairness(method, division) for division in method.fairness_by)
        assert shown.audit_summary(method).tone == method.audit.verdict


def test_a_share_flagged_by_score_gives_the_total():
    rng = np.random.default_rng(0)
    table = {
        "job": np.repeat([*"abc"], [500, 497, 3]),
        "old": rng.random(1000),
        "new": rng.random(1000),
    }
    shown = method_disclosure(fairflag.compare(table, protected="job", score=["old", "new"]))
    assert shown.shows_total and not (shown.shows("job", "a") and shown.shows("job", "b"))
