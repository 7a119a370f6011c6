"""What the report of a score says, and what it hides."""

import json
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from naive_privacy import exposed
from pages import visible, words

import fairflag
from fairflag.cli import main
from fairflag.report.privacy.document import under_one_rule
from fairflag.report.score.view import score_view

ROLES = {"protected": "sex", "score": "grade", "count": "n"}
LABELLED = ROLES | {"label": "fraud"}


def graded(rates=None, **people):
    """Each value's people by grade, and any `rates` of fraud other than a tenth of the grade."""
    lines = []
    for value, sizes in people.items():
        for grade, size in enumerate(sizes, 1):
            frauds = round(size * grade / 10 * (rates or {}).get(value, 1))
            lines += [(value, grade, 1, frauds), (value, grade, 0, size - frauds)]
    return pl.DataFrame(lines, ["sex", "grade", "fraud", "n"], orient="row").filter(pl.col("n") > 0)


def said(result):
    return words(str(result))


def test_page_one_gives_the_gap_its_course_and_the_trade_off():
    result = fairflag.audit_score(graded(F=[400, 300, 200, 100], M=[600, 250, 100, 50]), **LABELLED)
    for text in (said(result), visible(result.to_html())):
        assert "At every cut of grade, the gap by sex in how often people were flagged" in text
        assert "runs from 1.50 at “2 or more” to 2.00 at “4 or more”" in text
        assert "no imperfect score can both mean the same for everybody and have equal" in text


def test_even_gaps_with_uneven_outcomes_never_read_as_a_pass():
    table = graded({"F": 0.6}, F=[5_000] * 4, M=[5_000] * 4)
    result = fairflag.audit_score(table, **LABELLED, reference={"sex": "M"})
    summary = result.present("page").summary
    assert (result.verdict, summary.tone) == ("within_tolerance", "disparity")
    assert summary.title.endswith("but a score does not mean the same for everybody")
    assert "fraud was positive 0.60 times as often" in summary.statements[0].text
    assert summary.gist[1].endswith("Differs.") and summary.figures[0][1].endswith("the limit.")


def test_a_gap_is_told_where_it_is_surely_widest_and_not_where_its_evidence_is_strongest():
    table = graded(F=[24_000, 40_000, 23_000, 13_000], M=[9_000, 68_000, 18_000, 5_000])
    [gap] = fairflag.audit_score(table, **ROLES, reference={"sex": "M"}).gaps
    assert (gap.strongest, gap.crosses, gap.by_cut[0].ratio < 1) == (4, True, True)


def test_a_low_score_and_a_favourable_one_are_told_their_own_way():
    table = graded(F=[600, 250, 100, 50], M=[400, 300, 200, 100])
    assert "where grade is 1 or less. Flagged 1.50" in said(
        fairflag.audit_score(table, **ROLES, low_is_outlier=True)
    )
    text = said(fairflag.audit_score(table, **ROLES, favourable=True))
    assert "F, compared with M. The gap is clearest where grade is 3 or more. Selected 0.50" in text


def test_a_figure_in_short_is_of_a_cut_and_not_of_the_people_above_it():
    table = graded(F=[600, 250, 100, 50], M=[400, 300, 200, 100])
    summary = fairflag.audit_score(table, **ROLES, favourable=True).present("page").summary
    assert summary.figures[0][1].startswith("If grade were cut at “3 or more”, selected 0.50 times")


def test_a_gap_that_passes_is_told_at_a_cut_that_the_pass_covers():
    table = graded(F=[20_000, 20_000, 19_880, 120], M=[20_000, 20_000, 19_900, 100])
    result = fairflag.audit_score(table, **ROLES)
    [gap] = result.gaps
    assert gap.status == "cleared"
    assert result.central_cuts == (2, 3) and gap.strongest in (2, 3)


def test_two_cuts_that_differ_by_three_people_are_not_both_shown():
    result = fairflag.audit_score(graded(F=[400, 3, 200, 100], M=[600, 250, 100, 50]), **LABELLED)
    view = score_view(result)
    assert len(result.gaps[0].by_cut) == 3
    assert len({2, 3} & {cut.threshold for cut in view.shown_cuts(result.gaps[0])}) == 1
    assert "Some cuts are left out" in said(result)
    shown = [band.rows for band in result.calibration[0].bands if view.cuts["sex"].shows_band(band)]
    assert shown and min(shown) >= 10


@pytest.mark.parametrize("seed", range(6))
def test_no_sum_of_what_is_shown_tells_of_a_few_people(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 4, 30, 200], (4, 5), p=[0.15, 0.15, 0.3, 0.4])
    sizes[:, [0, -1]] = 50  # One cut alone may flag few, as in any audit.
    sizes[3] = [1, 0, 2, 0, 1]
    result = fairflag.audit_score(graded(**dict(zip("ABCD", sizes, strict=True))), **LABELLED)
    view = score_view(result)
    rule = view.cuts["sex"]
    value, grade = np.indices(sizes.shape).reshape(2, -1) + np.array([[0], [1]])
    totals = [value == at for at, name in enumerate("ABCD") if rule.shows_value(name)]
    totals += [value >= 0] * view.audit.disclosure.shows_total
    cuts = [grade >= cut for cut in result.thresholds if rule.shows_share(cut)]
    bands = []
    for at, name in enumerate("ABCD"):
        own = value == at
        cuts += [own & (grade >= cut) for cut in result.thresholds if rule.shows_cut(name, cut)]
        bands += [
            own & (grade == (band.first or 1))
            for band in result.calibration[0].bands
            if band.value == name and rule.shows_band(band)
        ]
    assert len(cuts) > 2
    is_held = sizes.ravel() > 0
    assert not exposed(sizes.ravel()[is_held], [each[is_held] for each in (*totals, *cuts, *bands)])


def test_a_rare_value_is_never_named_nor_its_score_given():
    table = graded(F=[400, 300, 200], M=[600, 250, 100], Zebedee=[0, 0, 0, 0, 0, 0, 1])
    result = fairflag.audit_score(table, **LABELLED)
    for text in (said(result), visible(result.to_html())):
        assert "Zebedee" not in text and "7.00" not in text


def test_in_a_study_another_parts_rows_are_not_subtracted_from_a_band():
    table = graded(F=[400, 300, 200], M=[600, 250, 100]).with_columns(desk=pl.lit("a"))
    table = pl.concat([table, pl.DataFrame([("F", 3, 1, 3, "b")], table.schema, orient="row")])
    top_grade = {"where": ["grade=3", "desk=a"], "protected": "sex", "count": "n", "flag": "fraud"}
    parts = [fairflag.audit(table, **top_grade), fairflag.audit_score(table, **LABELLED)]

    def shows_women_of_the_top_grade(result):
        [band] = [each for each in result.calibration[0].bands if each.rows == 203]
        return score_view(result).cuts["sex"].shows_band(band)

    assert shows_women_of_the_top_grade(parts[1])
    assert not shows_women_of_the_top_grade(under_one_rule(parts, table)[1])


@pytest.mark.parametrize("size", [4, 30, 150])
def test_a_tiny_table_gets_a_report_and_no_pass(size):
    rng = np.random.default_rng(size)
    table = {"sex": rng.choice([*"FM"], size), "grade": rng.random(size)}
    table["fraud"] = np.arange(size) % 2
    result = fairflag.audit_score(table, protected="sex", score="grade", label="fraud")
    assert "This is not a pass" in said(result) and "This is not a pass" in visible(
        result.to_html()
    )
    assert result.to_workbook().startswith(b"PK")


def test_the_plots_and_frames_hold_the_results_figures():
    result = fairflag.audit_score(graded(F=[400, 300, 200, 100], M=[600, 250, 100, 50]), **LABELLED)
    gap = result.plot(Figure().subplots())
    assert list(gap.lines[0].get_ydata()) == result.to_frame()["ratio"].to_list() == [1.5, 2, 2]
    calibration = result.plot(Figure().subplots(), kind="calibration")
    assert list(calibration.lines[0].get_ydata()) == pytest.approx([10, 20, 30, 40])
    areas = result.plot(Figure().subplots(), kind="auc")
    dots = [line.get_xdata()[0] for line in areas.lines if line.get_marker() == "o"]
    assert dots == result.to_frame("auc")["auc"].to_list()
    assert all(low < high for low, high in pairwise(result.to_frame("values")["mean"].reverse()))


def test_the_command_shares_the_audits_settings_file_and_gates_on_calibration(tmp_path):
    graded({"F": 0.6}, F=[5_000] * 4, M=[5_000] * 4).write_csv(tmp_path / "grades.csv")
    policy = 'protected = "sex"\nscore = "grade"\nthreshold = 3\ncount = "n"\nlabel = "fraud"\n'
    (tmp_path / "policy.toml").write_text(f'{policy}fail-on = ["disparity", "miscalibrated"]')
    arguments = [str(tmp_path / "grades.csv"), "--config", str(tmp_path / "policy.toml"), "--json"]
    one, every = (CliRunner().invoke(main, [verb, *arguments]) for verb in ("audit", "audit-score"))
    assert (one.exit_code, every.exit_code) == (0, 1)
    assert json.loads(every.stdout)["combinations"]["threshold"] == 3
