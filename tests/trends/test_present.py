"""Where a gap stands now, which changes last, and which periods are not judged."""

import numpy as np
import polars as pl
import pytest
from histories import by_sex, said

from benchmarks.trends import ROLES, course, history
from fairflag import trend

BY_SEX = ROLES | {"protected": "sex"}


def of_ratios(ratios, people=20_000, **options):
    return by_sex([0.1 * ratio for ratio in ratios], [0.1] * len(ratios), people, **options)


def story(result):
    return [(each.first, each.direction, each.status) for each in result.groups[0].stretches]


def test_reversing_the_years_reverses_the_story():
    mended = of_ratios([2] * 5 + [1] * 4)
    worsened = of_ratios([1] * 4 + [2] * 5)
    assert story(mended) == [("0", None, "above"), ("5", "narrower", "within")]
    assert story(worsened) == [("0", None, "within"), ("4", "wider", "above")]
    assert (mended.now, worsened.now) == ("within", "above") and mended.alarm and worsened.alarm
    assert [each.fails("above-now") for each in (mended, worsened)] == [False, True]
    assert "has narrowed, from a ratio of 2.00 up to month 4 to 1.00 since month 5" in said(mended)
    assert "has widened, and is above the limit" in said(worsened)
    latest = worsened.to_dict()["groups"][0]["latest"]
    assert (latest["first"], latest["last"], latest["direction"]) == ("4", "8", "wider")
    assert [latest[key] for key in ("ratio", "rate", "other_rate")] == pytest.approx([2, 0.2, 0.1])
    assert 1.9 < latest["ratio_low"] < 2 < latest["ratio_high"] < 2.1


def test_a_relapse_after_a_mend_shows():
    result = of_ratios([2] * 7 + [1] * 10 + [1.8] * 3)
    assert story(result) == [
        ("0", None, "above"),
        ("7", "narrower", "within"),
        ("17", "wider", "above"),
    ]
    assert "has widened again" in said(result)


def test_a_spike_is_no_lasting_change_but_a_last_one_is_not_hidden():
    past = of_ratios([1] * 5 + [3] + [1] * 6)
    assert not past.changed and past.alarm and len(story(past)) == 1
    present = of_ratios([1] * 7 + [3])
    assert not present.changed and story(present)[-1] == ("7", "wider", "above")
    assert not present.groups[0].latest.lasting and "one period cannot show" in said(present)
    assert of_ratios([1] * 6 + [3]).changed  # With so few, periods are long.
    assert story(of_ratios([3] * 11 + [1])) == [("0", None, "above")]


def test_a_gradual_change_is_no_noise():
    result = of_ratios(np.linspace(1, 2, 6))
    assert result.changed and result.groups[0].latest.direction == "wider"


def test_a_gap_that_changes_sides_or_is_favourable():
    assert "has changed sides" in said(of_ratios([1.5] * 4 + [0.5] * 4))
    hired = of_ratios([1] * 4 + [0.5] * 4, favourable=True)
    assert story(hired)[-1] == ("4", "wider", "above") and "beyond the limit" in said(hired)


def test_a_gap_that_narrows_because_the_others_fare_worse_says_so():
    levelled_down = by_sex([0.2] * 8, [0.1] * 4 + [0.2] * 4)
    assert "narrowed mainly because things got worse" in said(levelled_down)
    assert [each.other_rate for each in levelled_down.groups[0].by_period[3:5]] == [0.1, 0.2]
    assert "narrowed partly" in said(by_sex([0.2] * 4 + [0.14] * 4, [0.1] * 4 + [0.14] * 4))
    assert "got worse" not in said(by_sex([0.2] * 4 + [0.12] * 4, [0.1] * 4 + [0.12] * 4))


@pytest.mark.parametrize(
    ("ratio", "status"), [(1.6, "above"), (1.3, "probably_above"), (1.2, "open"), (1, "within")]
)
def test_each_status_and_its_gate(ratio, status):
    result = of_ratios([ratio] * 2, 4_000)
    assert result.now == status
    assert result.fails("probably-above-now") == ("above" in status)


def test_an_average_does_not_speak_for_an_end_that_differs():
    assert of_ratios([1.15] * 23 + [1.55], 1_500).now == "open"
    assert story(of_ratios([2] * 6 + [1.2] * 2, 200)) == [("0", None, "probably_above")]
    assert story(of_ratios([2] * 5 + [1.2, 1.2, 1.4], 100))[0][2] != "within"


def test_swings_between_months_are_no_change_and_widen_the_range():
    noisy = [
        trend(history(course([1.2] * 24, seed, 0.1), seed, 50_000, months=24), **ROLES)
        for seed in range(12)
    ]
    assert sum(result.changed for result in noisy) <= 1
    swinging = of_ratios([1.1, 1.3] * 6, 10**6).groups[0].latest
    # The mean of twelve logs with a deviation of 0.084 is known to about 0.05.
    assert np.log(swinging.ratio_high / swinging.ratio) == pytest.approx(0.052, abs=0.006)
    doubled = course([1] * 18 + [2] * 6, 0, 0.1)
    assert trend(history(doubled, 0, 50_000, months=24), **ROLES).changed


def test_a_small_gap_follows_the_turn_of_a_related_one():
    def mended(cell):
        factor = np.where(cell["sex"] == 1, 2.6, 1.5)
        return np.where((cell["origin"] == 1) & (cell["month"] < 6), factor, 1)

    result = trend(history(mended, 0, 2_500, months=12), **ROLES | {"protected": ["origin", "sex"]})
    assert result.changed and result.now != "above"
    assert {group.latest.first for group in result.groups if "origin" in group.group} == {"6"}


def test_a_gap_that_is_above_now_is_not_crowded_out_by_an_old_one():
    def moved_on(cell):
        old = np.where((cell["origin"] == 1) & (cell["month"] < 30), 3, 1)
        return old * np.where((cell["origin"] == 3) & (cell["month"] > 33), 2, 1)

    result = trend(history(moved_on, 0, 20_000), **ROLES | {"protected": "origin"})
    [above] = [group for group in result.groups if group.latest.status == "above"]
    assert above.group == {"origin": ("3",)} and above.latest.first == "34"


def unrecorded(unflagged, flagged=None, people=20_000):
    """Even treatment, with these shares of the women's values missing in each month."""
    rows = []
    for month, shares in enumerate(zip(unflagged, flagged or [0] * len(unflagged), strict=True)):
        lost = [round(people * 0.9 * shares[0]), round(people * 0.1 * shares[1])]
        rows.append((month, "M", people, people // 10))
        rows.append((month, "F", people - sum(lost), people // 10 - lost[1]))
        rows.append((month, None, sum(lost), lost[1]))
    table = pl.DataFrame(rows, ["month", "sex", "people", "flags"], orient="row")
    return trend(table, accept="sex", **BY_SEX)


def test_months_that_are_not_yet_recorded_are_not_judged():
    result = unrecorded([0] * 6 + [0.5] * 2)
    [lapse] = result.lapses
    assert (lapse.attribute, lapse.periods, lapse.share) == ("sex", ("6", "7"), 0.225)
    assert not (result.alarm or result.changed) and result.now == "open"
    group = next(each for each in result.groups if each.group == {"sex": ("F",)})
    assert group.latest.last == "5" and group.latest.ratio == pytest.approx(1)
    assert [each.judged for each in group.by_period] == [True] * 6 + [False] * 2
    assert "Gaps by sex are not judged from month 6 to month 7" in said(result)


@pytest.mark.parametrize(
    ("unflagged", "flagged", "people", "lapses"),
    [
        ([0, 0, 0.05, 0], None, 20_000, [("2",)]),
        ([0, 0, 0.03, 0], None, 20_000, []),  # Of both sexes, that is under two in a hundred.
        ([0.4, 0.4, 0.56, 0.52], None, 20_000, [("2",)]),
        ([0, 0, 0, 0], [0, 0, 0, 0.3], 20_000, [("3",)]),
        ([0.1, 0.1, 0.2, 0.1], None, 100, []),
        ([0.5, 0.5, 0, 0], None, 20_000, []),
    ],
)
def test_what_counts_as_a_jump(unflagged, flagged, people, lapses):
    assert [each.periods for each in unrecorded(unflagged, flagged, people).lapses] == lapses


def test_a_named_reference_leads():
    table = history(course([2] * 4, 0), 0, months=4)
    result = trend(table, **ROLES, reference={"origin": "2"})
    assert (result.groups[0].group, result.groups[0].against) == (
        {"origin": ("1",)},
        {"origin": ("2",)},
    )
