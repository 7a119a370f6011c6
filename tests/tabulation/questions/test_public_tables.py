"""Published tables raise no question with their usual roles, and the right one with others."""

import pytest
from asking import answered, questions_of

from fairflag import InputError, InputFiles, audit, tabulate

ADULT = "age,work,fnlwgt,education,years,marital,job,relation,race,sex,gain,loss,hours,country,pay"
GERMAN = [f"a{number}" for number in range(1, 22)]
AMSTERDAM = "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx"
MATRIX = {"protected": "Feature_Value", "count": "Value", "flag": "Metric", "flagged": ["TP", "FP"]}
USUAL_ROLES = {
    "adult/adult.data": (
        [["race", "sex", "education", "marital", "relation"], ["race", "sex"], ["sex"]],
        {"names": ADULT.split(","), "flag": "pay", "flagged": ">50K"},
    ),
    "compas/compas-scores-two-years.csv": (
        [["race", "sex", "age"], ["age_cat"]],
        {"flag": "score_text", "flagged": ["High", "Medium"]},
    ),
    "credit/UCI_Credit_Card.csv": ([["X2", "X3", "X4", "X5"]], {"flag": "Y"}),
    "german/german.data": ([["a9", "a13", "a20"]], {"names": GERMAN, "flag": "a21", "flagged": 2}),
    "nypd/frisks_2020.csv": ([["race", "sex"], ["sex"]], {"flag": "frisked", "count": "stops"}),
    "nypd/stages_2020.csv": ([["race", "sex"]], {"flag": "frisked", "count": "stops"}),
    "duo/selections_2014.csv": (
        [["born", "origin"], ["origin"]],
        {"flag": "selected", "count": "students"},
    ),
}


@pytest.mark.parametrize("file", USUAL_ROLES)
def test_no_question_with_the_usual_roles(data_folder, file):
    choices_of_protected, roles = USUAL_ROLES[file]
    for protected in choices_of_protected:
        assert not tabulate(
            data_folder / file, protected=protected, **roles
        ).reading.possible_totals


def test_amsterdam_is_asked_about_only_where_its_tables_are_stacked(data_folder):
    files = InputFiles(data_folder / AMSTERDAM)
    for feature in ("geslacht", "IsNederlands", "Leeftijd<30"):
        for dataset in ("Pilot", "Prepilot", "TrainingTest"):
            where = [f"Feature={feature}", f"Dataset={dataset}", "Model=AR"]
            assert tabulate(files, where=where, **MATRIX).rows.sum() > 200
    [question] = questions_of(files, where=["Dataset=Prepilot", "Model=AR"], **MATRIX)
    assert question.column == "Feature"


@pytest.mark.parametrize("feature", ["geslacht", "IsNederlands", "Leeftijd<50"])
def test_amsterdams_two_models_are_not_added_up(data_folder, feature):
    path = data_folder / AMSTERDAM
    [question] = questions_of(path, where=f"Feature={feature}", **MATRIX)
    assert question.column == "Model"
    assert [choice.settings for choice in question.choices] == [
        {"where": ["Model=BR"]},
        {"where": ["Model=AR"]},
        {"accept": ["Model"]},
    ]


def test_amsterdams_whole_table_is_settled_in_one_round(data_folder):
    assert answered(data_folder / AMSTERDAM, **MATRIX).rows.sum() == 4881


def test_census_weights_that_pass_the_limit_on_people_are_pointed_out(data_folder):
    [protected, *_], roles = USUAL_ROLES["adult/adult.data"]
    with pytest.raises(InputError, match="'fnlwgt' is a survey's weight, name it as the `weight`"):
        tabulate(data_folder / "adult/adult.data", protected=protected, count="fnlwgt", **roles)


def test_only_swedens_random_cases_are_its_sample(data_folder):
    roles = {"protected": "Foreign Background", "flag": "Selection Method", "flagged": "High Risk"}
    path = data_folder / "sweden/data_english.xlsx"
    cells = answered(path, sheet="Foreign 1 Decimal", population_sample=True, **roles)
    odds = cells.flagged / (cells.rows - cells.flagged)
    assert round(odds.max() / odds.min(), 2) == 2.38


def test_precincts_are_codes_and_not_amounts(data_folder):
    roles = {"protected": "race", "flag": "frisked", "count": "stops", "controls": "precinct"}
    result = audit(data_folder / "nypd/stages_2020.csv", reference={"race": "WHITE"}, **roles)
    [black] = [value for value in result.attributes["race"] if value.value == "BLACK"]
    assert result.cells.strata.max() + 1 == 77
    assert round(black.against_reference.ratio, 2) == 1.19


def test_a_table_whose_first_values_are_all_withheld_is_read_to_the_end(data_folder):
    cells = tabulate(
        data_folder / "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx",
        protected="Feature_Value",
        where=["Feature=IsParttimeParent", "Model=BR"],
        count="Value",
        flag="Metric",
        flagged=["TP", "FP"],
        missing="Value=0",
        withheld="0-9",
    )
    assert len(cells) == 2
