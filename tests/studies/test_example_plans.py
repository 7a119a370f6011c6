import runpy
from pathlib import Path

import pytest
from pages import visible

import fairflag

EXAMPLES = Path(__file__).parents[2] / "examples"


def first_page(study):
    return visible(study.to_html(), ".first-page")


def test_new_yorks_first_page_alone_gives_every_stage(data_folder):
    study = fairflag.study(EXAMPLES / "new-york-stops.toml", data_folder / "nypd/stages_2020.csv")
    first = first_page(study)
    for figure in (
        "Frisked 1.51 times",
        "For the same precinct, frisked 1.19 times",
        "Searched 0.96 times",
        "Arrested 0.92 times",
        "Successful 0.97 times",
    ):
        assert f"Race: Black, compared with White. {figure}" in first
    assert "755 of 3,109, against 82 of 329" in first and "Within each borough" in first
    assert "It is not the same gap in each." in first


def test_compas_shows_what_its_critics_and_its_makers_found(data_folder):
    table = data_folder / "compas/compas-scores-two-years.csv"
    first = first_page(fairflag.study(EXAMPLES / "compas.toml", table))
    # ProPublica published these counts, and Northpointe's 63% and 59% follow from the last.
    assert "805 of 1,795, against 349 of 1,488" in first
    assert "532 of 1,901, against 461 of 966" in first
    assert "1,369 of 2,174, against 505 of 854" in first


@pytest.mark.slow
def test_amsterdams_whole_table_is_one_study(data_folder):
    table = data_folder / "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx"
    study = fairflag.study(EXAMPLES / "amsterdam.toml", table)
    assert sum(len(part.result.each) for part in study.parts) == 60
    first = first_page(study)
    assert "Prepilot. Flagged 1.53 times" in first and "Prepilot. Flagged 1.30 times" in first


def test_the_hiring_audit_has_impact_ratios_by_sex_by_race_and_by_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "simulate_applicants.py"))
    study = fairflag.study(EXAMPLES / "hiring.toml", "applicants.csv")
    for part in study.to_dict()["parts"]:
        assert set(part["result"]["impact_ratios"]) == {"sex", "race", "sex & race"}
    page = visible(study.to_html())
    assert "Selected 0.70 times" in first_page(study)
    assert page.count("Applicants with no recorded sex or race or ethnicity: 1,526.") == 2
