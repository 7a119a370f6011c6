import csv

import pages
import pytest
from pages import AUDITS, from_counts, result_of

import fairflag

ALL_RATES = {"base_rate": 0.25, "flag_rate": 0.5, "false_positive_rate": 0.4, "miss_rate": 0.2}


@pytest.mark.parametrize("case", AUDITS)
def test_frames_hold_the_figures_of_the_json(case):
    result = result_of(case)
    document = result.to_dict()
    values = [value for values in document["attributes"].values() for value in values]
    for table, expected in [("findings", document["findings"]), ("values", values)]:
        frame = result.to_frame(table)
        for column in ("flagged", "other_flagged", "ratio", "ratio_low", "ratio_high"):
            assert frame[column].to_list() == [item[column] for item in expected]


@pytest.mark.parametrize(
    ("case", "column", "value"),
    [
        (pages.controlled, "raw_ratio", 427 / 2537 / (130 / 4500)),
        (pages.by_unit, "rows_per_person", 12),
        (pages.misses, "complement_ratio", 3),
        (pages.sampled, "share_of_sample", 400 / 1030),
    ],
)
def test_each_design_adds_its_own_columns(case, column, value):
    assert result_of(case).to_frame()[column][0] == pytest.approx(value, abs=1e-3)
    assert column not in result_of(pages.intersection).to_frame().columns


def test_a_population_sample_has_no_column_of_rates():
    for table in ("findings", "values", "not_cleared", "minor_differences"):
        assert not {"rate", "other_rate", "rows"} & set(
            result_of(pages.sampled).to_frame(table).columns
        )


@pytest.mark.parametrize("case", AUDITS)
def test_the_scorecard_and_the_references_are_frames_too(case):
    result = result_of(case)
    lines = [
        (line.attribute, line.status, line.gap and line.gap.value, line.gap and line.gap.ratio)
        for line in result.scorecard
    ]
    assert (
        result.to_frame("scorecard").select("attribute", "status", "value", "ratio").rows() == lines
    )
    against = [v.against_reference for values in result.attributes.values() for v in values]
    assert result.to_frame("values")["against_reference_ratio"].to_list() == [
        r and r.ratio for r in against
    ]


@pytest.mark.parametrize(
    ("unflagged", "options", "rates"),
    [
        ((10, 90), {}, ALL_RATES),
        ((10, 90), {"metric": "miss-rate"}, ALL_RATES),
        ((10, 90), {"population_sample": True}, {"base_rate": 0.1}),
        ((1, 9), {}, {"flag_rate": 0.5}),
        ((0, 100), {}, {"flag_rate": 0.5}),
    ],
)
def test_only_the_rates_that_the_known_outcomes_allow_are_given(unflagged, options, rates):
    counts = [(1, 40, unflagged[0]), (0, 60, unflagged[1]), (None, 0, 100 - sum(unflagged))]
    lines = [(sex, *line) for sex in "FM" for line in counts]
    frame = from_counts(["sex", "fraud"], *lines, label="fraud", **options).to_frame("rates")
    assert frame.row(0, named=True) == {"attribute": "sex", "value": "F", **rates, "precision": 0.4}


def test_an_unknown_table_is_refused():
    with pytest.raises(fairflag.InputError, match="one of findings"):
        result_of(pages.within).to_frame("finding")


@pytest.mark.parametrize("name", ["=1+1", "+é", "-x", "@x", "\t=x", "x;=1+1", "\uff1dx"])
def test_a_spreadsheet_finds_no_formula(name, tmp_path):
    from_counts([name], ("a", 90, 910), ("b", 40, 960)).save_csv(tmp_path / "findings.csv")
    text = (tmp_path / "findings.csv").read_text(encoding="utf-8-sig")
    for separator in ",;":
        cells = [cell for row in csv.reader(text.splitlines(), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@\uff1d"))]
    [finding] = csv.DictReader(text.splitlines())
    assert (finding["flagged"], finding["other_rows"], finding["ratio"]) == ("90", "1000", "2.25")


def test_no_findings_give_a_file_with_only_a_header(tmp_path):
    result_of(pages.coin_flips).save_csv(tmp_path / "findings.csv")
    [header] = (tmp_path / "findings.csv").read_text(encoding="utf-8-sig").splitlines()
    assert header.startswith("group,rows,flagged,")
