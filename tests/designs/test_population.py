"""Events, set against a second table of residents."""

import numpy as np
import polars as pl
import pytest

import fairflag
from fairflag.settings.answers import with_answer

STOPS = pl.DataFrame(
    {"area": ["port", "port", "hill", "hill"], "group": [*"pqpq"], "stops": [200, 900, 600, 300]}
)
RESIDENTS = pl.DataFrame(
    {
        "area": ["port", "port", "hill", "hill"],
        "group": [*"pqpq"],
        "residents": [800, 600, 29_200, 9400],
    }
)
ROLES = {"protected": "group", "count": "stops", "population_count": "residents"}


def audit(stops=STOPS, residents=RESIDENTS, **more):
    return fairflag.audit(stops, **ROLES | more, population=residents)


def test_a_ratio_is_of_events_for_each_resident():
    result = audit()
    [finding] = result.findings
    assert (finding.rows, finding.flagged, finding.other_rows) == (10_000, 1200, 30_000)
    assert (finding.ratio, finding.raw_ratio, finding.rate) == pytest.approx((4.5, 4.5, 0.12))
    # Residents are counted in full, so only the events vary: the variance is 1/1200 + 1/800.
    half_width = np.log(finding.ratio_high / finding.ratio_low) / 2
    deviate = np.sqrt(2 * result.search.critical_scores["one condition"])
    assert half_width == pytest.approx(deviate * np.sqrt(1 / 1200 + 1 / 800), rel=0.002)
    assert result.reading.reconciliation[-1] == ("Events audited", 2000)
    assert "40,000 residents" in " ".join(str(result).split())


def test_an_area_may_have_more_events_than_residents():
    parts = audit(each="area").each
    ratios = {part.value: part.scorecard[0].gap.ratio for part in parts}
    assert ratios == pytest.approx({"port": 6, "hill": 300 / 9400 / (600 / 29_200)})
    assert audit(where="area=port").findings[0].rate == 1.5


def test_controls_give_the_mantel_haenszel_ratio_of_rates():
    numerator = 900 * 800 / 1400 + 300 * 29_200 / 38_600
    denominator = 200 * 600 / 1400 + 600 * 9400 / 38_600
    result = audit(controls="area")
    assert result.scorecard[0].gap.ratio == pytest.approx(numerator / denominator, rel=1e-4)
    assert {"area": "port"} in [finding.within for finding in result.findings]


def test_files_of_single_events_equal_frames_of_counts(tmp_path):
    events = STOPS.drop("stops")[np.repeat(range(4), STOPS["stops"])]
    events.with_columns(pl.col("group").str.to_uppercase()).write_csv(tmp_path / "stops.csv")
    RESIDENTS.write_csv(tmp_path / "residents.csv")
    result = audit(tmp_path / "stops.csv", tmp_path / "residents.csv", count=None)
    assert result.findings[0].interval == audit().findings[0].interval
    assert result.settings["population"].endswith("residents.csv")
    assert "sha256:" in " ".join(result.reading.notes)


def answers(stops, residents):
    with pytest.raises(fairflag.InputError) as raised:
        audit(stops, residents)
    [question] = raised.value.questions
    return [audit(stops, residents, **with_answer({}, choice)) for choice in question.choices]


def test_a_value_that_the_tables_spell_differently_is_a_question():
    residents = RESIDENTS.with_columns(pl.col("group").replace("q", "queue"))
    with pytest.raises(fairflag.InputError) as raised:
        audit(residents=residents)
    merged = with_answer({}, raised.value.questions[0].choices[0])
    assert audit(residents=residents, **merged).findings[0].ratio == pytest.approx(4.5)


def test_events_of_no_recorded_value_are_a_question():
    stops = pl.concat([STOPS, STOPS[0].with_columns(group=pl.lit(None, str))])
    [left_out] = answers(stops, RESIDENTS)
    assert left_out.flagged == 2000


def test_residents_with_no_events_are_a_question():
    residents = pl.concat([RESIDENTS, RESIDENTS[0].with_columns(group=pl.lit("r"))])
    kept, left_out = answers(STOPS, residents)
    assert (kept.rows, left_out.rows) == (40_800, 40_000)


def test_a_total_in_a_column_that_only_the_residents_have_is_a_question():
    by_sex = [
        RESIDENTS.with_columns(pl.col("residents") * share // 4, sex=pl.lit(sex))
        for sex, share in (("F", 1), ("M", 3), ("Total", 4))
    ]
    assert answers(STOPS, pl.concat(by_sex))[0].rows == 40_000


def test_people_with_several_events_widen_the_range():
    events = STOPS.drop("stops")[np.repeat(range(4), STOPS["stops"])].with_row_index("person")
    once = audit(events, count=None).findings[0]
    repeated = audit(pl.concat([events] * 4), count=None, cluster="person").findings[0]
    assert (repeated.ratio_low, repeated.ratio_high) == pytest.approx(
        (once.ratio_low, once.ratio_high), rel=0.03
    )


@pytest.mark.parametrize("counted_by_year", [False, True])
def test_a_trend_takes_the_residents_of_each_period(counted_by_year):
    is_q = pl.col("group") == "q"
    halved = STOPS.with_columns(stops=pl.when(is_q).then(pl.col("stops") // 2).otherwise("stops"))
    stops = pl.concat([STOPS.with_columns(year=2020), halved.with_columns(year=2021)])
    residents = RESIDENTS
    if counted_by_year:
        fewer = pl.when(is_q).then(pl.col("residents") // 2).otherwise("residents")
        later = RESIDENTS.with_columns(residents=fewer, year=2021)
        residents = pl.concat([RESIDENTS.with_columns(year=2020), later])
    result = fairflag.trend(stops, **ROLES, population=residents, by="year")
    ratios = [period.ratio for period in result.groups[0].by_period]
    assert ratios == pytest.approx([4.5, 4.5 if counted_by_year else 2.25])
    assert result.changed != counted_by_year


@pytest.mark.parametrize("other", ["flag", "label", "weight"])
def test_what_cannot_go_with_it_is_refused_by_name(other):
    with pytest.raises(fairflag.InputError) as raised:
        audit(**{other: "area"})
    assert set(raised.value.settings) == {"population", other}


def test_people_who_are_numbered_group_by_group_are_pooled_at_random():
    """Dealt into pools in turn, each group's people would fill every pool alike."""
    people = pl.DataFrame({"person": range(10_000, 14_000), "group": ["p"] * 1500 + ["q"] * 2500})
    once = audit(people, count=None).findings[0]
    repeated = audit(pl.concat([people] * 4), count=None, cluster="person").findings[0]
    width, expected = (np.log(each.ratio_high / each.ratio_low) for each in (repeated, once))
    assert width == pytest.approx(expected, rel=0.15)
