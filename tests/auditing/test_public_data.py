import pytest

import fairflag
from benchmarks.adult import FIVE, flagged_adult

COMPAS = "compas/compas-scores-two-years.csv"


def finding_for(result, group):
    (finding,) = (found for found in result.findings if found.group == group and not found.excepted)
    return finding


def test_compas_flags_african_american_defendants(data_folder):
    result = fairflag.audit(
        data_folder / COMPAS,
        protected=["race", "sex", "age_cat"],
        flag="score_text",
        flagged=["Medium", "High"],
    )
    finding = finding_for(result, {"race": ("African-American",)})
    assert (result.verdict, result.flagged, result.rows) == ("disparity", 3317, 7214)
    assert (finding.flagged, finding.rows, finding.beyond_tolerance) == (2174, 3696, True)


@pytest.mark.parametrize(("controls", "ratio"), [(None, 1.51), (["borough"], 1.42)])
@pytest.mark.parametrize("others", [[], ["sex"]])
def test_black_people_were_frisked_more_than_white_people(data_folder, others, controls, ratio):
    roles = {"protected": ["race", *others], "controls": controls, "count": "stops"}
    result = fairflag.audit(data_folder / "nypd/frisks_2020.csv", flag="frisked", **roles)
    line, finding = result.scorecard[0], finding_for(result, {"race": ("BLACK",)})
    assert (line.status, line.gap.value, line.gap.against) == ("disparity", "BLACK", "WHITE")
    assert round(line.gap.ratio, 2) == round(finding.ratio, 2) == ratio
    assert (finding.flagged, finding.rows) == (3109, 5367)
    assert (finding.other_flagged, finding.other_rows) == (329, 856)
    assert "cleared" not in [v.status for v in result.attributes["race"] if v.value == "BLACK"]
    assert all(len(values) == 1 for values in result.findings[0].group.values())


@pytest.mark.parametrize("others", [[], ["sex", "age"]])
def test_compas_gives_the_gap_and_both_sides_of_its_argument_in_one_run(data_folder, others):
    roles = {"score": "decile_score", "threshold": 5, "label": "two_year_recid"}
    result = fairflag.audit(data_folder / COMPAS, protected=["race", *others], **roles)
    (line,) = (line for line in result.scorecard if line.attribute == "race")
    assert (line.status, line.gap.value, line.reference) == (
        "disparity",
        "African-American",
        "Caucasian",
    )
    assert round(line.gap.ratio, 2) == 1.69
    text = " ".join(str(result).split())
    assert "African-American 51.4% 58.8% 44.8% 28.0% 63.0%" in text
    assert "Caucasian 39.4% 34.8% 23.5% 47.7% 59.1%" in text


def test_compas_false_positives_are_propublicas(data_folder):
    result = fairflag.audit(
        data_folder / COMPAS,
        protected=["race"],
        score="decile_score",
        threshold=5,
        label="two_year_recid",
        metric="false-positive-rate",
    )
    counts = {value.value: (value.flagged, value.rows) for value in result.attributes["race"]}
    assert counts["African-American"] == (805, 1795)
    assert counts["Caucasian"] == (349, 1488)
    assert finding_for(result, {"race": ("African-American",)}).flagged == 805


@pytest.mark.parametrize(("controls", "ratio"), [(None, 6.13), (["risk_category"], 3.53)])
def test_duo_selects_students_from_outside_europe(data_folder, controls, ratio):
    result = fairflag.audit(
        data_folder / "duo/selections_2014.csv",
        protected=["origin"],
        flag="selected",
        count="students",
        controls=controls,
    )
    finding = finding_for(result, {"origin": ("Outside Europe",)})
    assert (round(finding.ratio, 2), round(finding.raw_ratio, 2)) == (ratio, 6.13)


@pytest.mark.parametrize(
    ("sheet", "attribute", "value", "ratio"),
    [("Gender", "Gender", "K", 1.63), ("Foreign", "Foreign Background", "1", 2.44)],
)
def test_sweden_against_its_random_sample(data_folder, sheet, attribute, value, ratio):
    result = fairflag.audit(
        data_folder / "sweden/data_english.xlsx",
        sheet=f"{sheet} 1 Decimal",
        protected=[attribute],
        flag="Selection Method",
        flagged=["High Risk", "High High Risk", "Follow-up Control"],
        population_sample=True,
    )
    assert round(finding_for(result, {attribute: (value,)}).ratio, 2) == ratio


@pytest.mark.slow
def test_adults_best_free_box_is_proved(data_folder):
    result = fairflag.audit(flagged_adult(), protected=FIVE, flag="flag", budget=50_000_000)
    assert round(result.search.best_box.score, 2) == 379.94
    assert result.search.best_box.proved
    assert result.complete
