"""Published files, read as they are."""

import pytest
from naive_tables import counts

from fairflag import InputError, InputFiles, tabulate


def test_compas_false_positives_are_propublicas(data_folder):
    roles = {"label": "two_year_recid", "metric": "false-positive-rate"}
    path = data_folder / "compas/compas-scores-two-years.csv"
    found = counts(tabulate(path, protected="race", score="decile_score", threshold=5, **roles))
    assert (found["African-American",], found["Caucasian",]) == ((1795, 805), (1488, 349))


def test_sweden_needs_its_sheet_named(data_folder):
    path = data_folder / "sweden/data_english.xlsx"
    roles = {
        "protected": "Gender",
        "flag": "Selection Method",
        "flagged": ["High Risk", "High High Risk", "Follow-up Control"],
        "population_sample": True,
    }
    with pytest.raises(InputError, match="'Gender 1 Decimal' and 'Gender 2 Decimals'"):
        tabulate(path, **roles)
    cells = tabulate(path, sheet="Gender 1 Decimal", **roles)
    women, men = cells.flagged / (cells.rows - cells.flagged)
    assert (cells.flagged.sum(), round(women / men, 2)) == (5082, 1.63)


def test_files_with_no_header(data_folder):
    names = [str(place) for place in range(1, 22)]
    german = data_folder / "german/german.data"
    cells = tabulate(german, names=names, protected=["9", "13"], flag="21", flagged=2)
    assert (cells.rows.sum(), cells.flagged.sum()) == (1000, 300)
    adult = data_folder / "adult/adult.test"
    cells = tabulate(adult, names=names[:15], protected="10", flag="15", flagged=">50K")
    assert (cells.attributes[0].values, cells.rows.sum()) == (("Female", "Male"), 16_281)


def test_a_header_with_line_breaks_below_titles(data_folder):
    path = data_folder / "duo/DUO_CUB_Netherlands_Statistics.xlsx"
    table = InputFiles(path).table(["category", "Total (number)"], sheet="Table 1")
    columns = table.match(["category", "Total (number)"])
    assert table.raw.select(columns).collect().row(0) == ("Total", 248_650)


def test_amsterdams_confusion_matrices(data_folder):
    rows = InputFiles(data_folder / "amsterdam/20240308_CMs_LHR_SlimmeCheck.xlsx").table().raw
    cells = tabulate(
        rows.filter(Dataset="Pilot", Model="BR", Feature="geslacht"),
        protected="Feature_Value",
        count="Value",
        flag="Metric",
        flagged=["TP", "FP"],
        label="Metric",
        positive=["TP", "FN"],
        metric="false-positive-rate",
    )
    assert counts(cells)["M",] == (28 + 41, 41)
