"""A finding or a pass holds for every way to fill in the withheld counts."""

from itertools import product

import polars as pl
import pytest
from scipy import stats

import fairflag
from fairflag.auditing.space import SearchSpace

ROLES = {"protected": "group", "count": "pupils", "flagged_count": "barred"}


def schools(barred, pupils=("3000", "700", "80", "50")):
    columns = {"town": [*"aabb"], "group": [*"pqpq"], "pupils": pupils, "barred": barred}
    return pl.DataFrame(columns)


@pytest.mark.parametrize("controls", [[], ["town"]])
def test_the_span_and_the_range_are_those_of_the_extreme_fillings(controls):
    result = fairflag.audit(
        schools(["150", "70", "*", "<10"]), **ROLES, controls=controls, withheld="1-9"
    )
    gap = result.attributes["group"][1]
    filled = [
        fairflag.audit(schools(["150", "70", *counts]), **ROLES, controls=controls).attributes[
            "group"
        ][1]
        for counts in product("159", repeat=2)
    ]
    ratios = [each.ratio for each in filled]
    assert gap.withheld_span == pytest.approx((min(ratios), max(ratios)))
    assert gap.ratio_low == pytest.approx(min(each.ratio_low for each in filled), rel=0.02)
    assert gap.ratio_high == pytest.approx(max(each.ratio_high for each in filled), rel=0.02)
    assert result.verdict == "disparity"


def test_a_gap_that_one_filling_removes_is_no_finding_and_no_pass():
    def verdict(mark, **more):
        columns = {"group": ["p"] + ["q"] * 500, "pupils": ["50000"] + ["100"] * 500}
        table = pl.DataFrame(columns | {"barred": ["1000"] + [mark] * 500})
        return fairflag.audit(table, **ROLES, **more).verdict

    assert (verdict("2"), verdict("5")) == ("within_tolerance", "disparity")
    assert verdict("*", withheld="1-9") == verdict("*", withheld="1-3") == "inconclusive"
    assert verdict("*", withheld="4-9") == "disparity"


def test_the_people_of_a_row_may_be_withheld_too():
    columns = {"group": [*"ppqq"], "flag": [1, 0, 1, 0], "n": ["100", "900", "..", "45"]}
    result = fairflag.audit(columns, protected="group", flag="flag", count="n", withheld=(1, 9))
    assert result.attributes["group"][1].withheld_span == pytest.approx((10 / 46, 90 / 54))
    assert result.reading.reconciliation[1:] == (
        ("People, adding up 'n'", 1045),
        ("Added: people whose number was withheld", 5),
        ("People audited", 1050),
    )
    assert result.settings["withheld"] == "1-9"


def test_no_more_can_be_flagged_than_there_are():
    table = schools(["150", "70", "0", "*"], pupils=("3000", "700", "80", "3"))
    value = fairflag.audit(table, **ROLES, withheld="1-9").attributes["group"][1]
    assert value.withheld_span == pytest.approx([flags / 703 / (150 / 3080) for flags in (71, 73)])


@pytest.mark.parametrize(
    ("mark", "withheld", "message"),
    [
        ("<20", "1-9", "reaches beyond"),
        ("1o2", "1-9", "neither a count"),
        ("-1", "1-9", "'-1'. What does that stand for"),
        ("*", "9-1", "such as 1-9"),
    ],
)
def test_marks_that_do_not_fit_are_refused(mark, withheld, message):
    with pytest.raises(fairflag.InputError, match=message):
        fairflag.audit(schools(["150", "70", "*", mark]), **ROLES, withheld=withheld)


def test_the_look_for_totals_ends_where_every_value_has_a_withheld_count():
    columns = {"group": [*"ppqqrrss"], "pupils": ["*", 301, "*", 412, "*", 523, "*", 635]}
    table = pl.DataFrame(columns | {"barred": ["*", 30, "*", 41, "*", 52, "*", 63]}, strict=False)
    assert fairflag.tabulate(table, **ROLES, withheld="1-9").rows.tolist() == [306, 417, 528, 640]


def test_a_score_is_that_of_the_filling_with_the_narrowest_gap():
    def score(flags_of_p):
        table = {"group": [*"pq"], "pupils": ["9000", "200"], "barred": [str(flags_of_p), "*"]}
        return SearchSpace(fairflag.tabulate(table, **ROLES, withheld="3-9"), 10).screened.scores[0]

    def likelihood_ratio(flags_of_p, flags_of_q):
        table = [[flags_of_p, 9000 - flags_of_p], [flags_of_q, 200 - flags_of_q]]
        return stats.chi2_contingency(table, False, "log-likelihood").statistic / 2

    assert score(20) == pytest.approx(likelihood_ratio(20, 3), rel=1e-3)
    assert score(900) == pytest.approx(likelihood_ratio(900, 9), rel=1e-3)
    assert score(270) == 0  # 6 flags would give q the same rate.


def test_a_sure_gap_is_a_finding_only_if_every_filling_is_above_the_tolerance():
    """The ratio is from 1.18 to 2.35."""
    columns = {"group": ["p"] + ["q"] * 500, "pupils": ["50000"] + ["85"] * 500}
    table = pl.DataFrame(columns | {"barred": ["1000"] + ["*"] * 500})
    result = fairflag.audit(table, **ROLES, withheld="2-4")
    assert (result.verdict, len(result.minor_differences)) == ("inconclusive", 1)
    assert fairflag.audit(table, **ROLES, withheld="2-4", tolerance=1.15).verdict == "disparity"
